// The layered decoder for one quasi-cyclic code, with every block row written out.
//
// Each thread keeps one row of every block row, so its messages are its own: they stay in registers as far as those
// go, then in shared memory, then in the L2 cache. Posteriors are in shared memory, unless only one thread ever needs
// them. circulant_plan.cpp makes the tables:
//
//   kEdgeColumn, kEdgeShift   an edge of the base graph joins position j of its layer to j + shift of its column
//   kColumnTurn               position j of a block column holds its bit j + turn
//   kColumnHome, kColumnPlace where its posterior lives
//   kQuadHome, kQuadPlace     where the messages of edges 4 i .. 4 i + 3 live
#include "ldpc/decoder/gpu/kernels/slots.h"

enum {
  kHomeRegister,
  kHomeShared,
  kHomeGlobal,
  // A column of degree 1. Its edge keeps the next q in place of the message, and only the sign of P is kept.
  kHomeLeaf,
};

#define BLOCK_BYTES (4 * LDPC_THREADS)

typedef struct {
  word edges[4 * LDPC_QUADS];
  word posteriors[LDPC_REGISTER_COLUMNS + 1];
  word leaf_decisions[LDPC_LEAVES / 16 + 1];  // Leaf i stands i % 16 places below the sign bits.
  LOCAL word* shared_posteriors;
  LOCAL uint4* shared_quads;
  GLOBAL uint4* global_quads;
  u32 own_byte;
} State;

DEVICE_FN void fetch_quad(State* state, u32 quad) {
  if (kQuadHome[quad] == kHomeRegister) return;
  const u32 index = kQuadPlace[quad] * LDPC_THREADS;
  const uint4 words = kQuadHome[quad] == kHomeShared ? state->shared_quads[index] : state->global_quads[index];
  state->edges[4 * quad] = words.x;
  state->edges[4 * quad + 1] = words.y;
  state->edges[4 * quad + 2] = words.z;
  state->edges[4 * quad + 3] = words.w;
}

DEVICE_FN void put_quad(State* state, u32 quad) {
  const uint4 words = {state->edges[4 * quad], state->edges[4 * quad + 1], state->edges[4 * quad + 2],
                       state->edges[4 * quad + 3]};
  if (kQuadHome[quad] == kHomeShared) state->shared_quads[kQuadPlace[quad] * LDPC_THREADS] = words;
  if (kQuadHome[quad] == kHomeGlobal) state->global_quads[kQuadPlace[quad] * LDPC_THREADS] = words;
}

// The lanes are interleaved, so a shift moves a thread by so many times LDPC_LANES words.
DEVICE_FN LOCAL word* shared_posterior(const State* state, u32 column, u32 shift) {
  const u32 byte = shift == 0 ? state->own_byte : rotated(state->own_byte, 4 * LDPC_LANES * shift, BLOCK_BYTES);
  return at_byte(state->shared_posteriors + kColumnPlace[column] * LDPC_THREADS, byte);
}

// Needs: the column is no leaf.
DEVICE_FN word posterior(const State* state, u32 column, u32 shift) {
  if (kColumnHome[column] == kHomeRegister) return state->posteriors[kColumnPlace[column]];
  return *shared_posterior(state, column, shift);
}

DEVICE_FN void set_posterior(State* state, u32 column, u32 shift, word value) {
  if (kColumnHome[column] == kHomeRegister) {
    state->posteriors[kColumnPlace[column]] = value;
  } else {
    *shared_posterior(state, column, shift) = value;
  }
}

DEVICE_FN word decisions(const State* state, u32 column, u32 shift, const Numbers* numbers) {
  const u32 leaf = kColumnPlace[column];
  if (kColumnHome[column] == kHomeLeaf) return state->leaf_decisions[leaf / 16] << leaf % 16;
  return decided(posterior(state, column, shift), numbers);
}

DEVICE_FN void update_layer(State* state, u32 first, u32 degree, const Numbers* numbers) {
  word q[LDPC_SPAN];
  word messages[LDPC_SPAN];
  UNROLL
  for (u32 i = 0; i < LDPC_SPAN; ++i) {
    if (i >= degree) continue;
    const u32 column = kEdgeColumn[first + i];
    q[i] = state->edges[first + i];
    if (kColumnHome[column] != kHomeLeaf)
      q[i] = extrinsic(posterior(state, column, kEdgeShift[first + i]), q[i], numbers);
  }
  row_messages(q, messages, degree, numbers);
  UNROLL
  for (i32 i = LDPC_SPAN - 1; i >= 0; --i) {
    if (i >= degree) continue;
    const u32 column = kEdgeColumn[first + i];
    const word sum = layered_posterior(q[i], &messages[i], numbers);
    if (kColumnHome[column] == kHomeLeaf) {
      const u32 leaf = kColumnPlace[column];
      const word mask = WORD_SIGNS >> leaf % 16;
      state->leaf_decisions[leaf / 16] =
          (state->leaf_decisions[leaf / 16] & ~mask) | (decided(sum, numbers) >> leaf % 16 & mask);
      state->edges[first + i] = extrinsic(sum, messages[i], numbers);
    } else {
      set_posterior(state, column, kEdgeShift[first + i], sum);
      state->edges[first + i] = messages[i];
    }
  }
}

DEVICE_FN word layer_parity(const State* state, u32 first, u32 degree, const Numbers* numbers) {
  word parity = 0;
  UNROLL
  for (u32 i = 0; i < LDPC_SPAN; ++i) {
    if (i < degree) parity ^= decisions(state, kEdgeColumn[first + i], kEdgeShift[first + i], numbers);
  }
  return parity;
}

// The bit of the codeword at this thread's position of a block column.
DEVICE_FN u64 own_bit(u32 position, u32 column) {
  return (u64)(kColumnTurn[column] == 0 ? position : rotated(position, kColumnTurn[column], LDPC_Z)) + column * LDPC_Z;
}

// Starts the fresh parts anew, and leaves the others as they are.
DEVICE_FN void load_frames(State* state, Inputs inputs, const Numbers* numbers) {
  const word kept = LDPC_PACK == 1 ? 0 : ~word_mask(inputs.parts);
  const u32 position = opaque(local_id() / LDPC_LANES);
  UNROLL
  for (u32 column = 0; column < LDPC_COLUMNS; ++column) {
    if (kColumnHome[column] == kHomeLeaf) continue;
    const word input = load_input(&inputs, own_bit(position, column), numbers);
    set_posterior(state, column, 0, (posterior(state, column, 0) & kept) | input);
  }
  UNROLL
  for (u32 quad = 0; quad < LDPC_QUADS; ++quad) {
    UNROLL
    for (u32 edge = 4 * quad; edge < 4 * quad + 4; ++edge) {
      if (kQuadHome[quad] != kHomeRegister) state->edges[edge] = 0;
    }
    if (kept != 0) fetch_quad(state, quad);
    UNROLL
    for (u32 edge = 4 * quad; edge < 4 * quad + 4; ++edge) {
      state->edges[edge] &= kept;
      if (edge < LDPC_EDGES && kColumnHome[kEdgeColumn[edge]] == kHomeLeaf) {
        state->edges[edge] |= load_input(&inputs, own_bit(position, kEdgeColumn[edge]), numbers);
      }
    }
    put_quad(state, quad);
  }
}

DEVICE_FN void store_frames(const State* state, Outputs outputs, u32 columns, const Numbers* numbers) {
  const u32 position = opaque(local_id() / LDPC_LANES);
  UNROLL
  for (u32 column = 0; column < LDPC_COLUMNS; ++column) {
    if (column * LDPC_Z >= columns) break;  // The host asks for whole block columns.
    if (kColumnHome[column] == kHomeLeaf) {
      store_decisions(&outputs, own_bit(position, column), decisions(state, column, 0, numbers));
    } else {
      store_output(&outputs, own_bit(position, column), posterior(state, column, 0), numbers);
    }
  }
}

// The steps of LDPC_ITERATION and LDPC_SYNDROME. SYNC stands before each layer that meets a posterior which another
// thread has touched since the last one.
#define FETCH(quad) fetch_quad(&state, quad);
#define PUT(quad) put_quad(&state, quad);
#define SYNC group_sync();
#define LAYER(first, degree) update_layer(&state, first, degree, &numbers);
#define TEST(first, degree) unsatisfied |= layer_parity(&state, first, degree, &numbers);

SPECIALISED_KERNEL decode(DECODER_PARAMETERS) {
  specialise(&numbers);
  Slots slots = empty_slots(LDPC_LANES, DYNAMIC_SHARED(u32));
  State state = {{0}};
  state.shared_quads = DYNAMIC_SHARED(uint4) + VOTE_WORDS / 4 + local_id();
  state.shared_posteriors = DYNAMIC_SHARED(word) + VOTE_WORDS + 4 * LDPC_SHARED_QUADS * LDPC_THREADS;
  state.global_quads = (GLOBAL uint4*)scratch + (u64)group_id() * (LDPC_GLOBAL_QUADS * LDPC_THREADS) + local_id();
  state.own_byte = 4 * local_id();

  while (take_frames(&slots, &batch, ticket)) {
    if (fresh_parts(&slots)) load_frames(&state, fresh_inputs(&slots, &batch, llrs), &numbers);
    group_sync();  // orders the loading before the first layer
    word unsatisfied;
    do {
      do {
        if (!LDPC_KEEP_ADDRESSES) state.own_byte = opaque(state.own_byte);
        LDPC_ITERATION
        group_sync();  // orders the last layers before the syndrome, or the next iteration
      } while (!test_is_due(&slots, &batch));

      if (!LDPC_KEEP_ADDRESSES) state.own_byte = opaque(state.own_byte);
      unsatisfied = 0;
#ifdef LDPC_PROBE
      // In a long code, one layer nearly always shows that a frame has not converged.
      LDPC_PROBE
      const bool hopeful = (slots.busy & ~failing_slots(&slots, unsatisfied)) != 0;
#else
      const bool hopeful = true;
#endif
      if (hopeful && needs_syndrome(&batch, converged)) {
        LDPC_SYNDROME
      }
    } while (!end_frames(&slots, &batch, unsatisfied, iterations, converged));
    store_frames(&state, ended_outputs(&slots, &batch, bits, soft), batch.output_columns, &numbers);
  }
}
