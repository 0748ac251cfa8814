// The decoder for one H that fits in shared memory, with or without structure, flooding or layered.
//
// The rows are dealt out in steps: in each, the first `nodes` threads take one row of the same degree. So are the
// columns. A thread gathers what it reads from addresses that it keeps in registers. Under flooding it writes messages
// and posteriors side by side with its neighbours; a layered row puts the posteriors back where it found them.
// gather_plan.cpp makes the steps and the table, which has a word for each thread in each of its lines: the rows'
// addresses, the columns' addresses, and each column step's column.
//
// Where registers are short (LDPC_TIGHT), two addresses share one, and messages are read back from shared memory.
//
// Where that is short too (LDPC_IN_PLACE, flooding), there are no posteriors: a column writes each edge's next q over
// its message, and keeps one bit for its decision. Rows then gather only to test, with addresses from further lines of
// the table: the word's place in the low half, and the bit's depth below the sign in the high.
//
// gather_plan.cpp defines these macros, besides those of slots.h; `tercet ldpc kernel` prints them.
//
//   LDPC_LAYERED, LDPC_TIGHT, LDPC_IN_PLACE
//   LDPC_SPAN, LDPC_COLUMN_SPAN           the largest degree of a row, and of a column
//   LDPC_ROW_EDGES, LDPC_COLUMN_EDGES, LDPC_COLUMN_STEPS    of one thread
//   LDPC_FOR_EACH_ROW_STEP                calls step(state, nodes, first, degree, place, stride), with literal numbers
//   LDPC_FOR_EACH_COLUMN_STEP             calls step(state, nodes, index, first, degree, place)
#include "ldpc/decoder/gpu/kernels/slots.h"

#define ROW_ADDRESSES (LDPC_IN_PLACE ? 0 : LDPC_ROW_EDGES)  // These three of one thread.
#define EDGES (ROW_ADDRESSES + LDPC_COLUMN_EDGES)
#define DECISION_WORDS ((LDPC_COLUMN_STEPS + 15) / 16)
#define DECISIONS_PLACE 32
#define ADDRESS_LINES (LDPC_TIGHT ? (EDGES + 1) / 2 : EDGES)

typedef struct {
  u32 addresses[ADDRESS_LINES];
  word messages[LDPC_ROW_EDGES];
  word memories[LDPC_ROW_EDGES / FLAG_PAIRS + 1];  // For self-correction.
  word inputs[LDPC_COLUMN_STEPS];
  word decisions[DECISION_WORDS];
  LOCAL word* memory;
  LOCAL word* own;   // memory + local_id()
  u32 address_bits;  // 16, kept opaque so that tight addresses are not unpacked once and for all.
  u32 zero;
  GLOBAL const u32* tables;
  const Numbers* numbers;

  // What the steps of one phase share.
  Inputs fresh;
  word read[LDPC_COLUMN_STEPS];
  word kept;  // The bits of the frames that go on.
  word unsatisfied;
  Outputs outputs;
  u32 output_columns;
} State;

DEVICE_FN LOCAL word* address(const State* state, u32 edge) {
  if (!LDPC_TIGHT) return at_byte(state->memory, state->addresses[edge]);
  const u32 both = state->addresses[edge / 2];
  return state->memory + (edge % 2 == 0 ? both & 0xFFFFFFFFu >> state->address_bits : both >> state->address_bits);
}

DEVICE_FN word gather(const State* state, u32 edge) { return *address(state, edge); }

// The opaque 0 keeps it from being loaded once and for all.
DEVICE_FN u32 table_word(const State* state, u32 line) {
  return (state->tables + (local_id() + (LDPC_IN_PLACE ? state->address_bits - 16 : 0)))[line * LDPC_THREADS];
}

DEVICE_FN bool takes_part(u32 nodes) { return nodes == LDPC_THREADS || local_id() < nodes; }

DEVICE_FN void synchronise(State* state) {
  group_sync();
  if (LDPC_TIGHT) state->address_bits = opaque(state->address_bits, state->zero);
}

DEVICE_FN void go_straight_on(State* state) {}

// Row steps. Message i of this thread's row is at own[place + i * stride].

DEVICE_FN void reset_rows(State* state, u32 nodes, u32 first, u32 degree, u32 place, u32 stride) {
  if (!takes_part(nodes)) return;
  UNROLL
  for (u32 i = 0; i < LDPC_SPAN; ++i) {
    if (i >= degree) continue;
    state->memories[(first + i) / FLAG_PAIRS] &= state->kept;
    if (LDPC_IN_PLACE) continue;
    if (LDPC_TIGHT) {
      state->own[place + i * stride] &= state->kept;
    } else {
      state->messages[first + i] &= state->kept;
    }
  }
}

DEVICE_FN void update_rows(State* state, u32 nodes, u32 first, u32 degree, u32 place, u32 stride) {
  if (!takes_part(nodes)) return;
  word q[LDPC_SPAN];
  word seen[LDPC_SPAN];
  word messages[LDPC_SPAN];
  UNROLL
  for (u32 i = 0; i < LDPC_SPAN; ++i) {
    if (i >= degree) continue;
    const word message = LDPC_TIGHT ? state->own[place + i * stride] : state->messages[first + i];
    q[i] = LDPC_IN_PLACE ? message : extrinsic(gather(state, first + i), message, state->numbers);
    seen[i] = check_input(q[i], state->memories, first + i);
  }
  row_messages(seen, messages, degree, state->numbers);
  UNROLL
  for (u32 i = 0; i < LDPC_SPAN; ++i) {
    if (i >= degree) continue;
    if (LDPC_LAYERED) *address(state, first + i) = layered_posterior(q[i], &messages[i], state->numbers);
    if (LDPC_TIGHT || !LDPC_LAYERED) state->own[place + i * stride] = messages[i];
    state->messages[first + i] = messages[i];
  }
}

// In the sign bits.
DEVICE_FN word gather_decision(const State* state, u32 edge) {
  if (!LDPC_IN_PLACE) return decided(gather(state, edge), state->numbers);
  const u32 entry = table_word(state, ADDRESS_LINES + LDPC_COLUMN_STEPS + edge);
  return state->memory[entry & 0xFFFF] << (entry >> 16);
}

DEVICE_FN void test_rows(State* state, u32 nodes, u32 first, u32 degree, u32 place, u32 stride) {
  if (!takes_part(nodes)) return;
  word parity = 0;
  UNROLL
  for (u32 i = 0; i < LDPC_SPAN; ++i) {
    if (i < degree) parity ^= gather_decision(state, first + i);
  }
  state->unsatisfied |= parity;
}

// Column steps

DEVICE_FN u32 own_column(const State* state, u32 index) { return table_word(state, ADDRESS_LINES + index); }

// Apart from load_columns(), and in every thread, so that all the loads are in flight together.
DEVICE_FN void read_columns(State* state, u32 nodes, u32 index, u32 first, u32 degree, u32 place) {
  state->read[index] = load_input(&state->fresh, own_column(state, index), state->numbers);
}

DEVICE_FN void load_columns(State* state, u32 nodes, u32 index, u32 first, u32 degree, u32 place) {
  if (!takes_part(nodes)) return;
  state->inputs[index] = (state->inputs[index] & state->kept) | state->read[index];
  if (!LDPC_IN_PLACE) state->own[place] = (state->own[place] & state->kept) | state->read[index];
  UNROLL
  for (u32 i = 0; i < LDPC_COLUMN_SPAN; ++i) {
    if (!LDPC_IN_PLACE || i >= degree) continue;
    LOCAL word* q = address(state, first + i);
    *q = LDPC_PACK == 1 ? state->read[index] : (*q & state->kept) | state->read[index];
  }
}

DEVICE_FN void update_columns(State* state, u32 nodes, u32 index, u32 first, u32 degree, u32 place) {
  if (!takes_part(nodes)) return;
  word messages[LDPC_COLUMN_SPAN + 1];
  word sum = state->inputs[index];
  UNROLL
  for (u32 i = 0; i < LDPC_COLUMN_SPAN; ++i) {
    if (i >= degree) continue;
    messages[i] = gather(state, ROW_ADDRESSES + first + i);
    sum = with_message(sum, messages[i], state->numbers);
  }
  const word posterior = saturated(sum, state->numbers);
  if (!LDPC_IN_PLACE) state->own[place] = posterior;
  UNROLL
  for (u32 i = 0; i < LDPC_COLUMN_SPAN; ++i) {
    if (LDPC_IN_PLACE && i < degree)
      *address(state, first + i) = next_extrinsic(posterior, messages[i], state->numbers);
  }
  word* decisions = &state->decisions[index / 16];
  *decisions = with_decisions(*decisions, decided(posterior, state->numbers), index % 16);
}

DEVICE_FN void share_decisions(State* state) {
  UNROLL
  for (u32 index = 0; index < DECISION_WORDS; ++index) {
    if (LDPC_IN_PLACE) state->own[DECISIONS_PLACE + index * LDPC_THREADS] = state->decisions[index];
  }
}

DEVICE_FN void store_columns(State* state, u32 nodes, u32 index, u32 first, u32 degree, u32 place) {
  if (!takes_part(nodes)) return;
  const u32 column = own_column(state, index);
  if (column >= state->output_columns) return;
  if (LDPC_IN_PLACE) {
    store_decisions(&state->outputs, column, state->decisions[index / 16] << index % 16);
  } else {
    store_output(&state->outputs, column, state->own[place], state->numbers);
  }
}

SPECIALISED_KERNEL decode(DECODER_PARAMETERS) {
  Numbers numbers = specialised(given_numbers);
  Slots slots = empty_slots(1, DYNAMIC_SHARED(u32));
  State state = {{0}};
  state.memory = DYNAMIC_SHARED(word);  // The places leave room for the votes.
  state.own = state.memory + local_id();
  state.address_bits = 16;
  state.zero = batch.zero;
  state.tables = tables;
  state.numbers = &numbers;
  state.output_columns = batch.output_columns;
  UNROLL
  for (u32 line = 0; line < ADDRESS_LINES; ++line) state.addresses[line] = tables[line * LDPC_THREADS + local_id()];

  while (take_frames(&slots, &batch, ticket)) {
    state.fresh = fresh_inputs(&slots, &batch, llrs);
    state.kept = LDPC_PACK == 1 ? 0 : ~word_mask(state.fresh.parts);
    LDPC_FOR_EACH_COLUMN_STEP(read_columns, &state);
    LDPC_FOR_EACH_COLUMN_STEP(load_columns, &state);
    LDPC_FOR_EACH_ROW_STEP(reset_rows, go_straight_on, &state);
    synchronise(&state);  // orders the loading before the rows
    do {
      do {
        begin_iteration(&numbers, &slots, corrections);
        LDPC_FOR_EACH_ROW_STEP(update_rows, synchronise, &state);
        synchronise(&state);  // what follows reads what the rows wrote, and may overwrite what they read
#if !LDPC_LAYERED
        LDPC_FOR_EACH_COLUMN_STEP(update_columns, &state);
        share_decisions(&state);
        synchronise(&state);  // and likewise for the columns
#endif
      } while (!test_is_due(&slots, &batch));
      state.unsatisfied = 0;
      if (needs_syndrome(&batch, converged)) {
        LDPC_FOR_EACH_ROW_STEP(test_rows, go_straight_on, &state);
      }
    } while (!end_frames(&slots, &batch, state.unsatisfied, iterations, converged));
    state.outputs = ended_outputs(&slots, &batch, bits, soft);
    LDPC_FOR_EACH_COLUMN_STEP(store_columns, &state);
  }
}
