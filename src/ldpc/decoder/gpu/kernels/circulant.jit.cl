// The decoder for one quasi-cyclic code, with every block row written out.
//
// Each thread keeps one row of every block row, so its messages are its own: they stay in registers as far as those
// go, then in shared memory, then in the L2 cache, where they move four at a time. A block column has one of three
// homes, and a function for each step in each home:
//
//   shared    shared memory; its edge joins thread j to position j + shift
//   private   a register, if all its shifts are 0
//   leaf      none, if it has degree 1: its edge keeps the next q in place of the message, and one bit the decision
//
// Under flooding a column has a second place in its home, where its next posterior is summed, and its input is kept
// among the messages, as is a leaf's just after its edge.
//
// `place` numbers the columns, or quads of messages, of each home. A column's bit j + turn is at position j, which for
// a shared one is given the other way round: bit j is at position j + shift.
//
// circulant_plan.cpp defines these macros, besides those of slots.h; `tercet ldpc kernel` prints them.
//
//   LDPC_FLOODING
//   LDPC_Z, LDPC_SPAN      the circulants' size, and the largest degree of a row
//   LDPC_STRIDE            between a block column's bits: above 1 where H's circulants have been split
//   LDPC_KEEP_ADDRESSES    whether there are registers for every rotated address
//   LDPC_PROBES            whether the first block row is tested apart from the others
//   LDPC_SHARED_COLUMNS, LDPC_PRIVATE_COLUMNS, LDPC_LEAVES
//       how many block columns have those homes
//   LDPC_QUADS, LDPC_SHARED_QUADS, LDPC_GLOBAL_QUADS
//       of a thread's messages: all, and those that are not in registers
//   LDPC_LOAD, LDPC_ITERATION, LDPC_PROBE, LDPC_SYNDROME, LDPC_STORE
//       lists of calls of the functions below, with literal numbers, which keeps the arrays in registers
#include "ldpc/decoder/gpu/kernels/slots.h"

typedef struct {
  word edges[4 * LDPC_QUADS];
  word posteriors[LDPC_PRIVATE_COLUMNS + 1];
  word sums[LDPC_PRIVATE_COLUMNS + 1];
  word memories[4 * LDPC_QUADS / FLAG_PAIRS + 1];  // For self-correction.
  word leaves[LDPC_LEAVES / 16 + 1];               // Leaf i's decision stands i % 16 places below the sign bits.
  word q[LDPC_SPAN];                               // These three for the row in hand.
  word seen[LDPC_SPAN];
  word messages[LDPC_SPAN];
  word kept;         // While loading: the bits of the frames that go on.
  word parity;       // While testing: of the row in hand,
  word unsatisfied;  // and the OR of the rows so far.
  u32 own_byte;      // 4 * local_id()
  u32 zero;
  LOCAL word* shared_posteriors;
  LOCAL uint4* shared_quads;
  GLOBAL uint4* global_quads;
  const Numbers* numbers;
} Thread;

// Where a quad is kept.
enum { kShared, kGlobal };

// Addresses

// The lanes are interleaved, so a shift moves a thread by so many times LDPC_LANES words.
DEVICE_FN LOCAL word* shared_posterior(const Thread* t, u32 place, u32 shift) {
  const u32 byte = shift == 0 ? t->own_byte : rotated(t->own_byte, 4 * LDPC_LANES * shift, 4 * LDPC_THREADS);
  return at_byte(t->shared_posteriors + place * LDPC_THREADS, byte);
}

DEVICE_FN LOCAL word* shared_sum(const Thread* t, u32 place, u32 shift) {
  return shared_posterior(t, LDPC_SHARED_COLUMNS + place, shift);
}

// Other vendors' instructions hold short offsets only, so their compilers would keep an address for every quad.
DEVICE_FN GLOBAL uint4* global_quad(const Thread* t, u32 place) {
  return t->global_quads + (place * LDPC_THREADS + (TERCET_SM ? 0 : t->own_byte / 4));
}

// The column of H that this thread has of the block column that starts at `column`.
DEVICE_FN u64 own_bit(const Thread* t, u32 column, u32 turn) {
  const u32 position = t->own_byte / (4 * LDPC_LANES);
  return (u64)(turn == 0 ? position : rotated(position, turn, LDPC_Z)) * LDPC_STRIDE + column;
}

DEVICE_FN void forget_addresses(Thread* t) {
  if (!LDPC_KEEP_ADDRESSES) t->own_byte = opaque(t->own_byte, t->zero);
}

// Stands before each layer that meets a posterior which another thread has touched since the last one.
DEVICE_FN void synchronise(Thread* t) {
  group_sync();
  forget_addresses(t);
}

// Messages

DEVICE_FN void fetch_quad(Thread* t, u32 home, u32 place, u32 edge) {
  const uint4 quad = home == kShared ? t->shared_quads[place * LDPC_THREADS] : *global_quad(t, place);
  t->edges[edge] = quad.x;
  t->edges[edge + 1] = quad.y;
  t->edges[edge + 2] = quad.z;
  t->edges[edge + 3] = quad.w;
}

DEVICE_FN void put_quad(const Thread* t, u32 home, u32 place, u32 edge) {
  const uint4 quad = {t->edges[edge], t->edges[edge + 1], t->edges[edge + 2], t->edges[edge + 3]};
  if (home == kShared) {
    t->shared_quads[place * LDPC_THREADS] = quad;
  } else {
    *global_quad(t, place) = quad;
  }
}

// Loading starts the fresh parts anew, and leaves the kept bits as they are.

DEVICE_FN void fetch_kept_quad(Thread* t, u32 home, u32 place, u32 edge) {
  t->edges[edge] = t->edges[edge + 1] = t->edges[edge + 2] = t->edges[edge + 3] = 0;
  if (t->kept != 0) fetch_quad(t, home, place, edge);
}

DEVICE_FN void clear_quad(Thread* t, u32 edge) {
  t->edges[edge] &= t->kept;
  t->edges[edge + 1] &= t->kept;
  t->edges[edge + 2] &= t->kept;
  t->edges[edge + 3] &= t->kept;
  if (edge % FLAG_PAIRS == 0) t->memories[edge / FLAG_PAIRS] &= t->kept;
}

DEVICE_FN void load_shared(Thread* t, const Inputs* inputs, u32 place, u32 column, u32 shift) {
  LOCAL word* posterior = shared_posterior(t, place, shift);
  *posterior = (*posterior & t->kept) | load_input(inputs, own_bit(t, column, 0), t->numbers);
}

DEVICE_FN void load_private(Thread* t, const Inputs* inputs, u32 place, u32 column, u32 turn) {
  t->posteriors[place] = (t->posteriors[place] & t->kept) | load_input(inputs, own_bit(t, column, turn), t->numbers);
}

DEVICE_FN void load_leaf(Thread* t, const Inputs* inputs, u32 edge, u32 column, u32 turn) {
  t->edges[edge] |= load_input(inputs, own_bit(t, column, turn), t->numbers);
}

// Under flooding an input is loaded as a leaf's is, and then starts its column.

DEVICE_FN void start_shared(Thread* t, u32 place, u32 input) {
  LOCAL word* posterior = shared_posterior(t, place, 0);
  *posterior = (*posterior & t->kept) | (t->edges[input] & ~t->kept);
  *shared_sum(t, place, 0) = t->edges[input];
}

DEVICE_FN void start_private(Thread* t, u32 place, u32 input) {
  t->posteriors[place] = (t->posteriors[place] & t->kept) | (t->edges[input] & ~t->kept);
  t->sums[place] = t->edges[input];
}

// A layer: read each edge, update the check, write each edge. `i` is the edge's number within its row.

DEVICE_FN void take_in(Thread* t, u32 i, u32 edge, word q) {
  t->q[i] = q;
  t->seen[i] = check_input(q, t->memories, edge);
}

DEVICE_FN void read_shared(Thread* t, u32 i, u32 edge, u32 place, u32 shift) {
  take_in(t, i, edge, extrinsic(*shared_posterior(t, place, shift), t->edges[edge], t->numbers));
}

DEVICE_FN void read_private(Thread* t, u32 i, u32 edge, u32 place, u32 shift) {
  take_in(t, i, edge, extrinsic(t->posteriors[place], t->edges[edge], t->numbers));
}

DEVICE_FN void read_leaf(Thread* t, u32 i, u32 edge, u32 place, u32 shift) { take_in(t, i, edge, t->edges[edge]); }

DEVICE_FN void update_check(Thread* t, u32 degree) { row_messages(t->seen, t->messages, degree, t->numbers); }

// Keeps the edge's new message, and returns its column's new posterior, or under flooding its new sum.
DEVICE_FN word send(Thread* t, u32 i, u32 edge, word sum) {
  t->edges[edge] = t->messages[i];
  return LDPC_FLOODING ? with_message(sum, t->messages[i], t->numbers)
                       : layered_posterior(t->q[i], &t->edges[edge], t->numbers);
}

DEVICE_FN void write_shared(Thread* t, u32 i, u32 edge, u32 place, u32 shift) {
  LOCAL word* target = LDPC_FLOODING ? shared_sum(t, place, shift) : shared_posterior(t, place, shift);
  *target = send(t, i, edge, LDPC_FLOODING ? *target : 0);
}

DEVICE_FN void write_private(Thread* t, u32 i, u32 edge, u32 place, u32 shift) {
  word* target = LDPC_FLOODING ? &t->sums[place] : &t->posteriors[place];
  *target = send(t, i, edge, *target);
}

DEVICE_FN void write_leaf(Thread* t, u32 i, u32 edge, u32 place, u32 shift) {
  word posterior = send(t, i, edge, t->edges[edge + LDPC_FLOODING]);
  if (LDPC_FLOODING) posterior = saturated(posterior, t->numbers);
  t->leaves[place / 16] = with_decisions(t->leaves[place / 16], decided(posterior, t->numbers), place % 16);
  t->edges[edge] = next_extrinsic(posterior, t->edges[edge], t->numbers);
}

// The end of a flooding iteration

DEVICE_FN void settle_shared(Thread* t, u32 place, u32 input) {
  *shared_posterior(t, place, 0) = saturated(*shared_sum(t, place, 0), t->numbers);
  *shared_sum(t, place, 0) = t->edges[input];
}

DEVICE_FN void settle_private(Thread* t, u32 place, u32 input) {
  t->posteriors[place] = saturated(t->sums[place], t->numbers);
  t->sums[place] = t->edges[input];
}

// The syndrome

DEVICE_FN word leaf_decisions(const Thread* t, u32 place) { return t->leaves[place / 16] << place % 16; }

DEVICE_FN void test_shared(Thread* t, u32 i, u32 edge, u32 place, u32 shift) {
  t->parity ^= decided(*shared_posterior(t, place, shift), t->numbers);
}

DEVICE_FN void test_private(Thread* t, u32 i, u32 edge, u32 place, u32 shift) {
  t->parity ^= decided(t->posteriors[place], t->numbers);
}

DEVICE_FN void test_leaf(Thread* t, u32 i, u32 edge, u32 place, u32 shift) { t->parity ^= leaf_decisions(t, place); }

DEVICE_FN void end_test(Thread* t) {
  t->unsatisfied |= t->parity;
  t->parity = 0;
  forget_addresses(t);
}

// Results

DEVICE_FN void store_shared(const Thread* t, const Outputs* outputs, u32 place, u32 column, u32 shift) {
  store_output(outputs, own_bit(t, column, 0), *shared_posterior(t, place, shift), t->numbers);
}

DEVICE_FN void store_private(const Thread* t, const Outputs* outputs, u32 place, u32 column, u32 turn) {
  store_output(outputs, own_bit(t, column, turn), t->posteriors[place], t->numbers);
}

DEVICE_FN void store_leaf(const Thread* t, const Outputs* outputs, u32 place, u32 column, u32 turn) {
  store_decisions(outputs, own_bit(t, column, turn), leaf_decisions(t, place));
}

// Needs: `columns` is a whole number of block columns.
DEVICE_FN void store_frames(const Thread* t, const Outputs* outputs, u32 columns) { LDPC_STORE(t, outputs, columns); }

SPECIALISED_KERNEL decode(DECODER_PARAMETERS) {
  Numbers numbers = specialised(given_numbers);
  Slots slots = empty_slots(LDPC_LANES, DYNAMIC_SHARED(u32));
  Thread thread = {{0}};
  Thread* const t = &thread;
  t->own_byte = 4 * local_id();
  t->zero = batch.zero;
  t->shared_quads = DYNAMIC_SHARED(uint4) + VOTE_WORDS / 4 + local_id();
  t->shared_posteriors = DYNAMIC_SHARED(word) + VOTE_WORDS + 4 * LDPC_SHARED_QUADS * LDPC_THREADS;
  t->global_quads =
      (GLOBAL uint4*)scratch + (u64)group_id() * (LDPC_GLOBAL_QUADS * LDPC_THREADS) + (TERCET_SM ? local_id() : 0);
  t->numbers = &numbers;

  while (take_frames(&slots, &batch, ticket)) {
    forget_addresses(t);
    if (LDPC_LANES == 1 || fresh_parts(&slots)) {
      const Inputs inputs = fresh_inputs(&slots, &batch, llrs);
      t->kept = LDPC_PACK == 1 ? 0 : ~word_mask(inputs.parts);
      LDPC_LOAD(t, &inputs);
    }
    synchronise(t);  // orders the loading before the first layer
    // Where messages are in the cache, they need all of it.
    if (LDPC_GLOBAL_QUADS == 0) announce_frames(&slots, &batch, llrs);
    do {
      do {
        begin_iteration(&numbers, &slots, corrections);
        LDPC_ITERATION(t);
        synchronise(t);  // orders the last layers before the syndrome, or the next iteration
      } while (!test_is_due(&slots, &batch));

      // In a long code, one layer nearly always shows that a frame has not converged.
      t->parity = t->unsatisfied = 0;
      LDPC_PROBE(t);
      const bool hopeful = !LDPC_PROBES || (slots.busy & ~failing_slots(&slots, t->unsatisfied)) != 0;
      if (hopeful && needs_syndrome(&batch, converged)) {
        LDPC_SYNDROME(t);
      }
    } while (!end_frames(&slots, &batch, t->unsatisfied, iterations, converged));
    const Outputs outputs = ended_outputs(&slots, &batch, bits, soft);
    forget_addresses(t);
    store_frames(t, &outputs, batch.output_columns);
  }
}
