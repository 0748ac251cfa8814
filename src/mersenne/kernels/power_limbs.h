// Montgomery powering on 32-bit integer units. Limbs are a little narrower than a word, so that a whole column of
// products fits in 64 bits and no carry flag is needed.
#pragma once

#include "mersenne/kernels/words.h"

#define kMaxLimbs 5

typedef struct {
  u32 limb[kMaxLimbs];
} Limbs;

DEVICE_FN Limbs to_limbs(Words x, int count, int width) {
  Limbs limbs = {{0, 0, 0, 0, 0}};
  UNROLL for (int i = 0; i < kMaxLimbs; ++i) {
    if (i < count) limbs.limb[i] = bits_from(x, i * width) & ((1U << width) - 1);
  }
  return limbs;
}

DEVICE_FN Words from_limbs(Limbs x, int count, int width) {
  Words words = {{0, 0, 0, 0}};
  UNROLL for (int i = 0; i < kMaxLimbs; ++i) {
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
  UNROLL for (int column = 0; column < 2 * kMaxLimbs - 1; ++column) {
    if (column >= 2 * count - 1) break;
    UNROLL for (int i = 0; i < kMaxLimbs; ++i) {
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

#define DEFINE_MONTGOMERY_POWER(name, words, count, width, for_each_step)                            \
  STATIC_ASSERT((width) <= 30 && 3 * (count) < 1 << (64 - 2 * (width)), name##_columns_fit);         \
  DEVICE_FN Words name(Words q, u32 q_inverse, const Schedule* schedule) {                           \
    const Limbs modulus = to_limbs(q, count, width);                                                 \
    Limbs x = to_limbs(first_power(q, q_inverse, schedule, words), count, width);                    \
    for_each_step(schedule, x = montgomery_step(x, modulus, q_inverse, step.doubling, count, width)) \
    return from_limbs(x, count, width);                                                              \
  }

// With 2 limbs the first power is never 2^e with e >= 0, so R < 2^61 does no harm.
DEFINE_MONTGOMERY_POWER(power_int32_57, 2, 2, 30, FOR_EACH_STEP)
DEFINE_MONTGOMERY_POWER(power_int32_87, 3, 3, 30, FOR_EACH_STEP_UNROLLED)
DEFINE_MONTGOMERY_POWER(power_int32_117, 4, 4, 30, FOR_EACH_STEP)
DEFINE_MONTGOMERY_POWER(power_general, 4, 5, 25, FOR_EACH_STEP)

// x^2 / R mod q on limbs of 31, 31 and 15 bits, with R = 2^(79 - doubling). The short top limb makes two of the
// fifteen wide products narrow, and the doubling costs nothing.
// Needs: q < 2^76, x < 2q or x <= 2^30.  Gives: less than 4 q^2 / R + q <= 2q.
DEVICE_FN Limbs short_top_step(Limbs x, Limbs q, u32 q_inverse, u32 doubling) {
  const u32 mask = 0x7FFFFFFF;
  const u32 top_bits = 17 - doubling;
  const u32 twice_low = 2 * x.limb[0];

  u64 sum = mad_wide(x.limb[0], x.limb[0], 0);
  const u32 n0 = (u32)sum * q_inverse & mask;
  sum = mad_wide(n0, q.limb[0], sum) >> 31;

  // The fullest column: four products of at most (2^31 - 1)^2 leave room for a carry below 2^32.
  sum = mad_wide(n0, q.limb[1], mad_wide(twice_low, x.limb[1], sum));
  const u32 n1 = (u32)sum * q_inverse & mask;
  sum = mad_wide(n1, q.limb[0], sum) >> 31;

  sum = mad_wide(x.limb[1], x.limb[1], mad_wide(twice_low, x.limb[2], sum));
  sum = mad_wide(n1, q.limb[1], mad_wide(n0, q.limb[2], sum));
  const u32 n2 = (u32)sum * q_inverse & ((1U << top_bits) - 1);
  sum = mad_wide(n2, q.limb[0], sum);
  const u32 low = (u32)sum << 1;

  sum = mad_wide(2 * x.limb[1], x.limb[2], sum >> 31);
  sum = mad_wide(n2, q.limb[1], mad_wide(n1, q.limb[2], sum));
  // The whole sum is below 2q R < 2^156, so its top column fits in a word.
  const u32 top = x.limb[2] * x.limb[2] + (n2 * q.limb[2] + (u32)(sum >> 31));

  const u32 shift = (top_bits + 1) & 31;
  const Limbs result = {{(u32)((sum << 32 | low) >> shift) & mask,
                         (u32)(((u64)top << 32 | (u32)sum << 1) >> shift) & mask, top >> top_bits, 0, 0}};
  return result;
}

DEVICE_FN Words power_int32_76(Words q, u32 q_inverse, const Schedule* schedule) {
  const Limbs modulus = to_limbs(q, 3, 31);
  Limbs x = to_limbs(first_power(q, q_inverse, schedule, 3), 3, 31);
  FOR_EACH_STEP_UNROLLED(schedule, x = short_top_step(x, modulus, q_inverse, step.doubling))
  return from_limbs(x, 3, 31);
}
