// The decoder for one H that fits in shared memory, with or without structure, flooding or layered.
//
// The rows are dealt out in steps: in each, the first `nodes` threads take one row of the same degree. So are the
// columns. A thread gathers what it reads from addresses that it keeps in registers. Under flooding it writes messages
// and posteriors side by side with its neighbours; a layered row puts the posteriors back where it found them.
// gather_plan.cpp makes the steps and the table, which has a word for each thread in each of its lines: the rows'
// addresses, the columns' addresses, and each column step's column.
//
// Where registers are short (LDPC_TIGHT), two addresses share one, and messages are read back from shared memory.
#include "ldpc/decoder/gpu/kernels/slots.h"

#define EDGES (LDPC_ROW_EDGES + LDPC_COLUMN_EDGES)  // Of one thread.
#define ADDRESS_LINES (LDPC_TIGHT ? (EDGES + 1) / 2 : EDGES)

typedef struct {
  u32 addresses[ADDRESS_LINES];
  word messages[LDPC_ROW_EDGES];
  word inputs[LDPC_COLUMN_STEPS];
  LOCAL word* memory;
  LOCAL word* own;   // memory + local_id()
  u32 address_bits;  // 16, kept opaque so that tight addresses are not unpacked once and for all.
} State;

DEVICE_FN LOCAL word* address(const State* state, u32 edge) {
  if (!LDPC_TIGHT) return at_byte(state->memory, state->addresses[edge]);
  const u32 both = state->addresses[edge / 2];
  return state->memory + (edge % 2 == 0 ? both & 0xFFFFFFFFu >> state->address_bits : both >> state->address_bits);
}

DEVICE_FN word gather(const State* state, u32 edge) { return *address(state, edge); }

DEVICE_FN bool takes_part(u32 nodes) { return nodes == LDPC_THREADS || local_id() < nodes; }

// Message i of this thread's row is at own[place + i * stride].
DEVICE_FN void update_rows(State* state, u32 first, u32 degree, u32 place, u32 stride, const Numbers* numbers) {
  word q[LDPC_SPAN];
  word messages[LDPC_SPAN];
  UNROLL
  for (u32 i = 0; i < LDPC_SPAN; ++i) {
    if (i >= degree) continue;
    const word message = LDPC_TIGHT ? state->own[place + i * stride] : state->messages[first + i];
    q[i] = extrinsic(gather(state, first + i), message, numbers);
  }
  row_messages(q, messages, degree, numbers);
  UNROLL
  for (u32 i = 0; i < LDPC_SPAN; ++i) {
    if (i >= degree) continue;
    if (LDPC_LAYERED) *address(state, first + i) = layered_posterior(q[i], &messages[i], numbers);
    if (LDPC_TIGHT || !LDPC_LAYERED) state->own[place + i * stride] = messages[i];
    state->messages[first + i] = messages[i];
  }
}

DEVICE_FN void reset_rows(State* state, u32 first, u32 degree, u32 place, u32 stride, word kept) {
  UNROLL
  for (u32 i = 0; i < LDPC_SPAN; ++i) {
    if (i >= degree) continue;
    if (LDPC_TIGHT) {
      state->own[place + i * stride] &= kept;
    } else {
      state->messages[first + i] &= kept;
    }
  }
}

DEVICE_FN word row_parity(const State* state, u32 first, u32 degree, const Numbers* numbers) {
  word parity = 0;
  UNROLL
  for (u32 i = 0; i < LDPC_SPAN; ++i) {
    if (i < degree) parity ^= decided(gather(state, first + i), numbers);
  }
  return parity;
}

DEVICE_FN void update_columns(State* state, u32 step, u32 first, u32 degree, u32 place, const Numbers* numbers) {
  word sum = state->inputs[step];
  UNROLL
  for (u32 i = 0; i < LDPC_COLUMN_SPAN; ++i) {
    if (i < degree) sum = with_message(sum, gather(state, LDPC_ROW_EDGES + first + i), numbers);
  }
  state->own[place] = saturated(sum, numbers);
}

DEVICE_FN void load_columns(State* state, u32 step, u32 place, word input, word kept) {
  state->inputs[step] = (state->inputs[step] & kept) | input;
  state->own[place] = (state->own[place] & kept) | input;
}

#define SYNC    \
  group_sync(); \
  if (LDPC_TIGHT) state.address_bits = opaque(state.address_bits, &batch);

// What LDPC_ROWS and LDPC_COLUMNS do for each of their steps. LDPC_ROWS puts its second argument between layers.
#define OWN_COLUMN(step) tables[(ADDRESS_LINES + step) * LDPC_THREADS + local_id()]
#define RESET_ROWS(nodes, first, degree, place, stride) \
  if (takes_part(nodes)) reset_rows(&state, first, degree, place, stride, kept);
#define UPDATE_ROWS(nodes, first, degree, place, stride) \
  if (takes_part(nodes)) update_rows(&state, first, degree, place, stride, &numbers);
#define TEST_ROWS(nodes, first, degree, place, stride) \
  if (takes_part(nodes)) unsatisfied |= row_parity(&state, first, degree, &numbers);
#define READ_COLUMNS(nodes, step, first, degree, place) read[step] = load_input(&inputs, OWN_COLUMN(step), &numbers);
#define LOAD_COLUMNS(nodes, step, first, degree, place) \
  if (takes_part(nodes)) load_columns(&state, step, place, read[step], kept);
#define UPDATE_COLUMNS(nodes, step, first, degree, place) \
  if (takes_part(nodes)) update_columns(&state, step, first, degree, place, &numbers);
#define STORE_COLUMNS(nodes, step, first, degree, place)                                           \
  if (takes_part(nodes)) {                                                                         \
    const u32 column = OWN_COLUMN(step);                                                           \
    if (column < batch.output_columns) store_output(&outputs, column, state.own[place], &numbers); \
  }

SPECIALISED_KERNEL decode(DECODER_PARAMETERS) {
  Numbers numbers = specialised(given_numbers);
  Slots slots = empty_slots(1, DYNAMIC_SHARED(u32));
  State state = {{0}};
  state.memory = DYNAMIC_SHARED(word);  // The places leave room for the votes.
  state.own = state.memory + local_id();
  state.address_bits = 16;
  UNROLL
  for (u32 line = 0; line < ADDRESS_LINES; ++line) state.addresses[line] = tables[line * LDPC_THREADS + local_id()];

  while (take_frames(&slots, &batch, ticket)) {
    const Inputs inputs = fresh_inputs(&slots, &batch, llrs);
    const word kept = LDPC_PACK == 1 ? 0 : ~word_mask(inputs.parts);
    word read[LDPC_COLUMN_STEPS];
    LDPC_COLUMNS(READ_COLUMNS)
    LDPC_COLUMNS(LOAD_COLUMNS)
    LDPC_ROWS(RESET_ROWS, )
    SYNC  // orders the loading before the rows
        word unsatisfied;
    do {
      do {
        begin_iteration(&numbers, &slots, corrections);
        LDPC_ROWS(UPDATE_ROWS, SYNC)
        SYNC  // what follows reads what the rows wrote, and may overwrite what they read
#if !LDPC_LAYERED
        LDPC_COLUMNS(UPDATE_COLUMNS) SYNC  // and likewise for the columns
#endif
      } while (!test_is_due(&slots, &batch));
      unsatisfied = 0;
      if (needs_syndrome(&batch, converged)) {
        LDPC_ROWS(TEST_ROWS, )
      }
    } while (!end_frames(&slots, &batch, unsatisfied, iterations, converged));
    const Outputs outputs = ended_outputs(&slots, &batch, bits, soft);
    LDPC_COLUMNS(STORE_COLUMNS)
  }
}
