// Flooding log-domain belief propagation as Savinkov and Naumenko lay it out: all messages in global memory, a launch
// for each half of an iteration, and a work-item for each node ("classic") or for each edge ("modified").
//
// A group is (edge of a node) x (node), the node layout having one item along x. Groups are (run of nodes) x (frame).
// Messages are stored frame by frame, in the order of H's rows.
#include "ldpc/link/kernels/channel.h"

// phi(x) = -ln tanh(x / 2), its own inverse. Needs: x >= 0. Gives: 100 for 0, and 0 from 87 on; so an erased input
// makes a check's other outputs exactly 0.
DEVICE_FN float phi(float x) {
  const float e = fast_exp2(-1.44269504F * x);
  // 1 - e cancels for small x, and the ratio rounds to 1 for large x: both ends take their series.
  const bool small = x < 0.03F;
  const float ratio = (small ? 2.0F : 1.0F + e) * fast_reciprocal(small ? x : 1.0F - e);
  if (x > 4.0F) return x < 87.0F ? e * fma(0.666666667F * e, e, 2.0F) : 0.0F;
  return fmin(0.693147181F * fast_log2(ratio), 100.0F);
}

DEVICE_FN float with_sign(float magnitude, u32 sign_word) {
  return float_from_bits(float_bits(magnitude) | (sign_word & 0x80000000U));
}

// A bit's message q is stored as sign(q) * phi(|q|), so either layout takes phi twice an edge and iteration.
DEVICE_FN float message_to_check(float q) { return with_sign(phi(fabs(q)), q < 0 ? 0x80000000U : 0); }

DEVICE_FN u32 node_id(void) { return group_id() * group_size_y() + local_id_y(); }

// failed_at[frame] is the last iteration whose decisions broke a check. A frame whose is below `active_from` is done.
#define PHASE_PARAMETERS \
  GLOBAL const u32 *RESTRICT starts, u32 nodes, u32 edges, GLOBAL const u32 *RESTRICT failed_at, u32 active_from
#define CHECK_PARAMETERS \
  PHASE_PARAMETERS, GLOBAL const float *RESTRICT to_checks, GLOBAL float *RESTRICT to_bits, float message_limit
#define BIT_PARAMETERS                                                                            \
  PHASE_PARAMETERS, GLOBAL const u32 *RESTRICT column_edges, GLOBAL const float *RESTRICT inputs, \
      GLOBAL const float *RESTRICT to_bits, GLOBAL float *RESTRICT to_checks, GLOBAL float *RESTRICT posteriors

KERNEL(256) checks_by_node(CHECK_PARAMETERS) {
  if (node_id() >= nodes || failed_at[group_id_y()] < active_from) return;
  const u64 base = (u64)group_id_y() * edges;
  const u32 begin = starts[node_id()];
  const u32 end = starts[node_id() + 1];
  // Taking a term back out of a total would lose the others if it were much the largest; so that one is kept apart.
  float largest = 0;
  float rest = 0;
  u32 signs = 0;
  for (u32 edge = begin; edge < end; ++edge) {
    const float term = to_checks[base + edge];
    signs ^= float_bits(term);
    rest += fmin(fabs(term), largest);
    largest = fmax(fabs(term), largest);
  }
  for (u32 edge = begin; edge < end; ++edge) {
    const float term = to_checks[base + edge];
    const float others = rest + (largest - fabs(term));
    to_bits[base + edge] = with_sign(fmin(phi(others), message_limit), signs ^ float_bits(term));
  }
}

// An item takes more than one edge only where a node has more edges than a group has items.
KERNEL(256) checks_by_edge(CHECK_PARAMETERS) {
  if (node_id() >= nodes || failed_at[group_id_y()] < active_from) return;
  const u64 base = (u64)group_id_y() * edges;
  const u32 begin = starts[node_id()];
  const u32 end = starts[node_id() + 1];
  for (u32 own = begin + local_id(); own < end; own += group_size()) {
    float others = 0;
    u32 signs = 0;
    for (u32 edge = begin; edge < end; ++edge) {
      const float term = edge == own ? 0.0F : to_checks[base + edge];
      signs ^= float_bits(term);
      others += fabs(term);
    }
    to_bits[base + own] = with_sign(fmin(phi(others), message_limit), signs);
  }
}

// Both layouts: with one item along x it takes all of a bit's edges, and otherwise each item sums for itself.
KERNEL(256) update_bits(BIT_PARAMETERS) {
  if (node_id() >= nodes || failed_at[group_id_y()] < active_from) return;
  const u64 base = (u64)group_id_y() * edges;
  const u64 bit = (u64)group_id_y() * nodes + node_id();
  const u32 begin = starts[node_id()];
  const u32 end = starts[node_id() + 1];
  if (local_id() != 0 && begin + local_id() >= end) return;
  float posterior = inputs[bit];
  for (u32 entry = begin; entry < end; ++entry) posterior += to_bits[base + column_edges[entry]];
  if (local_id() == 0) posteriors[bit] = posterior;
  for (u32 entry = begin + local_id(); entry < end; entry += group_size()) {
    const u64 edge = base + column_edges[entry];
    to_checks[edge] = message_to_check(posterior - to_bits[edge]);
  }
}

// The kernels below are the same for both layouts. They have items along x, and frames (or units of 32) along y.

DEVICE_FN u32 decide(float posterior, u32 tie) { return posterior < 0 ? 1 : posterior == 0 ? tie : 0; }

KERNEL(256)
clamp_inputs(GLOBAL const float* RESTRICT llrs, u32 n, float limit, float known, GLOBAL float* RESTRICT inputs) {
  if (global_id() >= n) return;
  const u64 bit = (u64)group_id_y() * n + global_id();
  const float llr = llrs[bit];
  inputs[bit] = with_sign(fabs(llr) > 3.40282347e38F ? known : fmin(fabs(llr), limit), float_bits(llr)) + 0.0F;
}

KERNEL(256)
send_inputs(GLOBAL const u32* RESTRICT row_columns, u32 edges, u32 n, GLOBAL const float* RESTRICT inputs,
            GLOBAL float* RESTRICT to_checks) {
  if (global_id() >= edges) return;
  to_checks[(u64)group_id_y() * edges + global_id()] =
      message_to_check(inputs[(u64)group_id_y() * n + row_columns[global_id()]]);
}

KERNEL(256)
test_checks(GLOBAL const u32* RESTRICT row_starts, GLOBAL const u32* RESTRICT row_columns, u32 m, u32 n,
            GLOBAL const float* RESTRICT posteriors, u32 tie, u32 iteration, GLOBAL u32* failed_at) {
  if (global_id() >= m) return;
  u32 parity = 0;
  for (u32 edge = row_starts[global_id()]; edge < row_starts[global_id() + 1]; ++edge) {
    parity ^= decide(posteriors[(u64)group_id_y() * n + row_columns[edge]], tie);
  }
  if (parity != 0) atomic_max32(failed_at + group_id_y(), iteration);
}

// The words of frame f's codeword, where `words` begins with the unit that holds `first_frame`.
DEVICE_FN u64 codeword_offset(u64 first_frame, u64 frame, u32 word_count) {
  return (frame / 32 - first_frame / 32) * word_count;
}

KERNEL(256)
draw_data(ChannelSettings link, u64 first_frame, GLOBAL const u32* RESTRICT data_columns, u32 count,
          GLOBAL u32* RESTRICT words, u32 word_count) {
  if (global_id() >= count) return;
  words[(u64)group_id_y() * word_count + data_columns[global_id()]] =
      random_word(link, STREAM_DATA, first_frame / 32 + group_id_y(), global_id());
}

KERNEL(256)
transmit(ChannelSettings link, u64 first_frame, GLOBAL const float* points, GLOBAL const u32* slot_columns,
         GLOBAL const u32* column_slot_starts, GLOBAL const u32* column_slots, GLOBAL const u8* RESTRICT column_kinds,
         u32 known_kind, GLOBAL const u32* words, u32 word_count, u32 n, GLOBAL float* RESTRICT llrs) {
  if (global_id() >= n) return;
  const LinkTables tables = {points, slot_columns, column_slot_starts, column_slots};
  const u64 frame = first_frame + group_id_y();
  llrs[(u64)group_id_y() * n + global_id()] =
      column_kinds[global_id()] == known_kind
          ? float_from_bits(0x7F800000U)
          : column_llr(link, tables, words + codeword_offset(first_frame, frame, word_count), frame, global_id());
}

KERNEL(256)
count_errors(u64 first_frame, GLOBAL const u32* RESTRICT data_columns, u32 count, GLOBAL const u32* RESTRICT words,
             u32 word_count, GLOBAL const float* RESTRICT posteriors, u32 n, u32 tie, GLOBAL u32* bit_errors) {
  if (global_id() >= count) return;
  const u64 frame = first_frame + group_id_y();
  const u32 column = data_columns[global_id()];
  const u32 sent = words[codeword_offset(first_frame, frame, word_count) + column] >> ((u32)frame & 31) & 1;
  if (decide(posteriors[(u64)group_id_y() * n + column], tie) != sent) atomic_add32(bit_errors + group_id_y(), 1U);
}
