// Montgomery powering on 32-bit integer units. Limbs are a little narrower than a word, so that a whole column of
// products fits in 64 bits and no carry flag is needed.
#pragma once

#include "mersenne/kernels/words.h"

enum { kMaxLimbs = 5 };

typedef struct {
  u32 limb[kMaxLimbs];
} Limbs;

DEVICE_FN Limbs to_limbs(Words x, int count, int width) {
  Limbs limbs = {{0, 0, 0, 0, 0}};
  UNROLL
  for (int i = 0; i < kMaxLimbs; ++i) {
    if (i < count) limbs.limb[i] = bits_from(x, i * width) & ((1U << width) - 1);
  }
  return limbs;
}

DEVICE_FN Words from_limbs(Limbs x, int count, int width) {
  Words words = {{0, 0, 0, 0}};
  UNROLL
  for (int i = 0; i < kMaxLimbs; ++i) {
    if (i < count) put_bits(&words, i * width, x.limb[i]);
  }
  return words;
}

// x^2 * 2^doubling / R mod q, with R = 2^(count width).
// Needs: q < R / 8, x < 2q (or x <= 2^30 with R >= 2^61), width <= 30, and 3 count 2^(2 width) <= 2^64 less a carry:
// a column holds up to 2 count products' worth of the square, and count of the multiple of q.
// Gives: less than 8 q^2 / R + q <= 2q.
DEVICE_FN Limbs montgomery_step(Limbs x, Limbs q, u32 q_inverse, u32 doubling, int count, int width) {
  const u32 mask = (1U << width) - 1;
  Limbs multiple = {{0, 0, 0, 0, 0}};
  Limbs result = {{0, 0, 0, 0, 0}};
  u64 sum = 0;
  UNROLL
  for (int column = 0; column < 2 * kMaxLimbs - 1; ++column) {
    if (column >= 2 * count - 1) break;
    UNROLL
    for (int i = 0; i < kMaxLimbs; ++i) {
      const int j = column - i;
      if (i >= count || j < 0 || j >= count) continue;
      if (i <= j) sum = mad_wide(x.limb[i] << doubling << (i < j ? 1 : 0), x.limb[j], sum);
      if (i < column) sum = mad_wide(multiple.limb[i], q.limb[j], sum);
    }
    if (column < count) {
      multiple.limb[column] = (u32)sum * q_inverse & mask;
      sum = mad_wide(multiple.limb[column], q.limb[0], sum);  // clears the column's low bits
    } else {
      result.limb[column - count] = (u32)sum & mask;
    }
    sum >>= width;
  }
  result.limb[count - 1] = (u32)sum;
  return result;
}

#define DEFINE_MONTGOMERY_POWER(name, words, count, width)                                           \
  STATIC_ASSERT((width) <= 30 && 3 * (count) < 1 << (64 - 2 * (width)), name##_columns_fit);         \
  DEVICE_FN Words name(Words q, u32 q_inverse, const Schedule* schedule) {                           \
    const Limbs modulus = to_limbs(q, count, width);                                                 \
    Limbs x = to_limbs(first_power(q, q_inverse, schedule, words), count, width);                    \
    FOR_EACH_STEP(schedule, x = montgomery_step(x, modulus, q_inverse, step.doubling, count, width)) \
    return from_limbs(x, count, width);                                                              \
  }

// With 2 limbs the first power is never 2^e with e >= 0, so R < 2^61 does no harm.
DEFINE_MONTGOMERY_POWER(power_int32_57, 2, 2, 30)
DEFINE_MONTGOMERY_POWER(power_int32_117, 4, 4, 30)
DEFINE_MONTGOMERY_POWER(power_general, 4, 5, 25)
