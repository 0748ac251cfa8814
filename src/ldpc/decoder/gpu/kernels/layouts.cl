// Flooding log-domain belief propagation as Savinkov and Naumenko lay it out: all messages in global memory, a launch
// for each half of an iteration, and a work-item for each node ("classic") or for each edge ("modified").
//
// A group is (edge of a node) x (node), the node layout having one item along x. Groups are (run of nodes) x (frame).
// Messages are stored frame by frame, in the order of H's rows.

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

// The kernels below are the same for both layouts. They have items along x, and frames along y.

DEVICE_FN u32 decide(float posterior, u32 tie) { return posterior < 0 ? 1 : posterior == 0 ? tie : 0; }

KERNEL(256)
clamp_inputs(GLOBAL const float* RESTRICT llrs, u32 first_frame, u32 n, float limit, float known,
             GLOBAL float* RESTRICT inputs) {
  if (global_id() >= n) return;
  const u64 bit = (u64)group_id_y() * n + global_id();
  const float llr = llrs[(u64)first_frame * n + bit];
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

// The outputs may be null.
KERNEL(256)
store_results(GLOBAL const float* RESTRICT posteriors, GLOBAL const u32* RESTRICT failed_at, u32 n, u32 tie,
              u32 most_iterations, u32 early_stop, u32 first_frame, u32 columns, u32 stride, GLOBAL u8* bits,
              GLOBAL float* soft, GLOBAL u32* iterations, GLOBAL u8* converged) {
  if (global_id() >= columns) return;
  const u32 frame = first_frame + group_id_y();
  const float posterior = posteriors[(u64)group_id_y() * n + global_id()];
  if (bits) bits[(u64)frame * stride + global_id()] = decide(posterior, tie);
  if (soft) soft[(u64)frame * stride + global_id()] = posterior;
  if (global_id() != 0) return;
  const u32 last_failure = failed_at[group_id_y()];
  if (iterations) iterations[frame] = early_stop ? min(last_failure + 1, most_iterations) : most_iterations;
  if (converged) converged[frame] = last_failure < most_iterations;
}
