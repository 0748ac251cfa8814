// Uses each part of the kernel dialect.
#include "runtime/kernels/prelude.h"

#ifndef FACTOR
#define FACTOR 1
#endif

CONSTANT u32 kOffsets[2] = {100, 200};
STATIC_ASSERT(sizeof(u64) == 8, words_have_64_bits);

typedef struct {
  u64 multiplier;
  u64 count;
} Scaling;

KERNEL(64) scale(GLOBAL const u64* RESTRICT in, GLOBAL u64* RESTRICT out, Scaling scaling) {
  const u32 i = global_id();
  if (i < scaling.count) out[i] = FACTOR * mul_hi64(in[i], scaling.multiplier) + kOffsets[i & 1];
}

KERNEL_RESIDENT(64, 2) reverse_and_sum(GLOBAL u32* words, GLOBAL u32* total DYNAMIC_SHARED_PARAMETER) {
  SHARED u32 sum;
  LOCAL u32* staged = DYNAMIC_SHARED(u32);
  if (local_id() == 0) sum = 0;
  staged[local_id()] = words[global_id()];
  group_sync();  // each thread reads another's word, and adds to the cleared sum
  words[global_id()] = staged[group_size() - 1 - local_id()];
  atomic_add32(&sum, staged[local_id()]);
  group_sync();  // thread 0 reads the finished sum
  if (local_id() == 0) atomic_add32(total, sum);
}

KERNEL(64) number_rows(GLOBAL u32* out) {
  const u32 row = group_id_y() * group_size_y() + local_id_y();
  out[row * group_count() * group_size() + global_id()] = row;
}

KERNEL(1) arithmetic(GLOBAL float* out, float x, float near_one) {
  out[0] = fast_exp2(x);
  out[1] = fast_log2(x);
  out[2] = fast_reciprocal(x);
  out[3] = fast_sqrt(x);
  out[4] = fast_sin(x);
  out[5] = fast_cos(x);
  out[6] = near_one * near_one - 1.0f;
  out[7] = fma(near_one, near_one, -1.0f);
}
