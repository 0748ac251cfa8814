// The layered decoder for one quasi-cyclic code, with every block row written out.
//
// Each thread keeps one row of every block row, so its messages are its own: they stay in registers as far as those
// go, then in shared memory, then in the L2 cache, where they move four at a time. circulant_plan.cpp writes the
// lists LDPC_LOAD, LDPC_ITERATION, LDPC_PROBE, LDPC_SYNDROME and LDPC_STORE in the macros below. All their arguments
// are literal numbers, which keeps the arrays in registers and the build short. A block column has one of three homes:
//
//   SHARED    shared memory; its edge joins thread j to position j + shift
//   PRIVATE   a register, if all its shifts are 0
//   LEAF      none, if it has degree 1: its edge keeps the next q in place of the message, and one bit the decision
//
// `place` numbers the columns, or quads of messages, of each home. A column's bit j + turn is at position j, which for
// a SHARED one is given the other way round: bit j is at position j + shift.
#include "ldpc/decoder/gpu/kernels/slots.h"

// The lanes are interleaved, so a shift moves a thread by so many times LDPC_LANES words.
#define POSTERIOR(place, shift)                      \
  *at_byte(shared_posteriors + place * LDPC_THREADS, \
           shift == 0 ? own_byte : rotated(own_byte, 4 * LDPC_LANES * shift, 4 * LDPC_THREADS))
#define FORGET_ADDRESSES \
  if (!LDPC_KEEP_ADDRESSES) own_byte = opaque(own_byte, &batch);
#define POSITION (own_byte / (4 * LDPC_LANES))
#define OWN_BIT(column, turn) ((u64)(turn == 0 ? POSITION : rotated(POSITION, turn, LDPC_Z)) + column * LDPC_Z)
// Leaf i stands i % 16 places below the sign bits.
#define LEAF_DECISIONS(place) (leaves[place / 16] << place % 16)

DEVICE_FN word with_decisions(word leaves, word decisions, u32 depth) {
  const word mask = WORD_SIGNS >> depth;
  return (leaves & ~mask) | (decisions >> depth & mask);
}

// `quads` is shared_quads or global_quads.
#define FETCH(quads, place, edge)                       \
  {                                                     \
    const uint4 quad = quads[place * LDPC_THREADS];     \
    edges[edge] = quad.x, edges[edge + 1] = quad.y;     \
    edges[edge + 2] = quad.z, edges[edge + 3] = quad.w; \
  }
#define PUT(quads, place, edge)                                                          \
  {                                                                                      \
    const uint4 quad = {edges[edge], edges[edge + 1], edges[edge + 2], edges[edge + 3]}; \
    quads[place * LDPC_THREADS] = quad;                                                  \
  }

// Loading starts the fresh parts anew, and leaves the `kept` bits as they are.
#define INPUT(column, turn) load_input(&inputs, OWN_BIT(column, turn), &numbers)
#define LOAD_SHARED(place, column, shift) POSTERIOR(place, shift) = (POSTERIOR(place, shift) & kept) | INPUT(column, 0);
#define LOAD_PRIVATE(place, column, turn) posteriors[place] = (posteriors[place] & kept) | INPUT(column, turn);
#define LOAD_LEAF(edge, column, turn) edges[edge] |= INPUT(column, turn);
#define CLEAR(edge) edges[edge] &= kept, edges[edge + 1] &= kept, edges[edge + 2] &= kept, edges[edge + 3] &= kept;
#define FETCH_KEPT(quads, place, edge)                                   \
  edges[edge] = edges[edge + 1] = edges[edge + 2] = edges[edge + 3] = 0; \
  if (kept != 0) FETCH(quads, place, edge)

// SYNC stands before each layer that meets a posterior which another thread has touched since the last one.
#define SYNC    \
  group_sync(); \
  FORGET_ADDRESSES
#define LAYER(degree, reads, writes)             \
  {                                              \
    word q[degree];                              \
    word messages[degree];                       \
    reads;                                       \
    row_messages(q, messages, degree, &numbers); \
    writes;                                      \
  }
#define READ_SHARED(i, edge, place, shift) q[i] = extrinsic(POSTERIOR(place, shift), edges[edge], &numbers);
#define READ_PRIVATE(i, edge, place, shift) q[i] = extrinsic(posteriors[place], edges[edge], &numbers);
#define READ_LEAF(i, edge, place, shift) q[i] = edges[edge];
#define WRITE(posterior, i, edge)                              \
  posterior = layered_posterior(q[i], &messages[i], &numbers); \
  edges[edge] = messages[i];
#define WRITE_SHARED(i, edge, place, shift) WRITE(POSTERIOR(place, shift), i, edge)
#define WRITE_PRIVATE(i, edge, place, shift) WRITE(posteriors[place], i, edge)
#define WRITE_LEAF(i, edge, place, shift)                                                       \
  q[i] = layered_posterior(q[i], &messages[i], &numbers);                                       \
  leaves[place / 16] = with_decisions(leaves[place / 16], decided(q[i], &numbers), place % 16); \
  edges[edge] = next_extrinsic(q[i], messages[i], &numbers);

#define TEST(parity)       \
  unsatisfied |= 0 parity; \
  FORGET_ADDRESSES
#define PARITY_SHARED(i, edge, place, shift) ^decided(POSTERIOR(place, shift), &numbers)
#define PARITY_PRIVATE(i, edge, place, shift) ^decided(posteriors[place], &numbers)
#define PARITY_LEAF(i, edge, place, shift) ^LEAF_DECISIONS(place)

// The host asks for whole block columns.
#define STORE(store, value, column, turn)             \
  if (column * LDPC_Z >= batch.output_columns) break; \
  store(&outputs, OWN_BIT(column, turn), value, &numbers);
#define STORE_SHARED(place, column, shift) STORE(store_output, POSTERIOR(place, shift), column, 0)
#define STORE_PRIVATE(place, column, turn) STORE(store_output, posteriors[place], column, turn)
#define STORE_LEAF(place, column, turn) STORE(store_leaf, LEAF_DECISIONS(place), column, turn)

DEVICE_FN void store_leaf(const Outputs* outputs, u64 bit, word decisions, const Numbers* numbers) {
  store_decisions(outputs, bit, decisions);
}

SPECIALISED_KERNEL decode(DECODER_PARAMETERS) {
  Numbers numbers = specialised(given_numbers);
  Slots slots = empty_slots(LDPC_LANES, DYNAMIC_SHARED(u32));
  LOCAL uint4* shared_quads = DYNAMIC_SHARED(uint4) + VOTE_WORDS / 4 + local_id();
  LOCAL word* shared_posteriors = DYNAMIC_SHARED(word) + VOTE_WORDS + 4 * LDPC_SHARED_QUADS * LDPC_THREADS;
  GLOBAL uint4* global_quads =
      (GLOBAL uint4*)scratch + (u64)group_id() * (LDPC_GLOBAL_QUADS * LDPC_THREADS) + local_id();
  u32 own_byte = 4 * local_id();
  word edges[4 * LDPC_QUADS] = {0};
  word posteriors[LDPC_PRIVATE_COLUMNS + 1] = {0};
  word leaves[LDPC_LEAVES / 16 + 1] = {0};

  while (take_frames(&slots, &batch, ticket)) {
    FORGET_ADDRESSES
    if (LDPC_LANES == 1 || fresh_parts(&slots)) {
      const Inputs inputs = fresh_inputs(&slots, &batch, llrs);
      const word kept = LDPC_PACK == 1 ? 0 : ~word_mask(inputs.parts);
      LDPC_LOAD
    }
    SYNC                                                                    // orders the loading before the first layer
        if (LDPC_GLOBAL_QUADS == 0) announce_frames(&slots, &batch, llrs);  // Else the messages need the cache.
    word unsatisfied;
    do {
      do {
        begin_iteration(&numbers, &slots, corrections);
        LDPC_ITERATION
        SYNC  // orders the last layers before the syndrome, or the next iteration
      } while (!test_is_due(&slots, &batch));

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
    const Outputs outputs = ended_outputs(&slots, &batch, bits, soft);
    FORGET_ADDRESSES
    do {
      LDPC_STORE
    } while (false);
  }
}
