// Barrett powering on limbs of 24 bits, for devices whose 24-bit multiply is the fast one.
//
// With W = 2^(24 count), q is first shifted up to a modulus M in [W / 4, W / 2). Powers are taken modulo M, which is
// a multiple of q, and reduced modulo q once at the end.
#pragma once

#include "mersenne/gpu/kernels/power_limbs.h"

enum { kMask24 = 0xFFFFFF };

typedef struct {
  u32 limb[8];
} Product24;

typedef struct {
  Limbs modulus;
  Limbs reciprocal;      // at most W^2 / 4M, and less than 3 short of it
  float top_reciprocal;  // just below 1 / (the top limb of M, plus 1)
} Barrett24;

// The masks cost nothing where the multiplier ignores the top byte, and tell the compiler that it may be used.
DEVICE_FN u64 mul24_wide(u32 a, u32 b) { return (u64)(a & kMask24) * (b & kMask24); }

// The columns from `first` to before `end` of a * b, with no carry from those below.
DEVICE_FN Product24 multiply24(Limbs a, Limbs b, int count, int first, int end) {
  Product24 product = {{0, 0, 0, 0, 0, 0, 0, 0}};
  u64 sum = 0;
  UNROLL
  for (int column = 0; column < 8; ++column) {
    if (column < first || column >= end) continue;
    UNROLL
    for (int i = 0; i < 4; ++i) {
      const int j = column - i;
      if (i < count && j >= 0 && j < count) sum += mul24_wide(a.limb[i], b.limb[j]);
    }
    product.limb[column] = (u32)sum & kMask24;
    sum >>= 24;
  }
  return product;
}

// The `count` limbs from bit 24 count - below on.
DEVICE_FN Limbs upper_half24(Product24 x, int count, int below) {
  Limbs upper = {{0, 0, 0, 0, 0}};
  UNROLL
  for (int i = 0; i < 4; ++i) {
    if (i < count) upper.limb[i] = (x.limb[count + i] << below | x.limb[count + i - 1] >> (24 - below)) & kMask24;
  }
  return upper;
}

// Needs: M in [W / 4, W / 2).
DEVICE_FN Barrett24 prepare_barrett24(Limbs modulus, int count) {
  const float top_reciprocal = fast_reciprocal((float)(modulus.limb[count - 1] + 1)) * (1.0F - 0x1p-20F);
  const Limbs zero = {{0, 0, 0, 0, 0}};
  Barrett24 barrett;  // a nested initialiser crashes the compiler of Mesa 22
  barrett.modulus = modulus;
  barrett.reciprocal = zero;
  barrett.top_reciprocal = top_reciprocal;
  barrett.reciprocal.limb[count - 1] = (u32)(top_reciprocal * 0x1p46F);
  // Newton's method never overshoots, and doubles the 19 right bits each round until its two truncations (2 units)
  // show.
  UNROLL
  for (int round = 0; round < 3; ++round) {
    if (round >= count - 1) break;
    Limbs error = upper_half24(multiply24(barrett.reciprocal, modulus, count, 0, 2 * count), count, 2);
    UNROLL
    for (int i = 0; i < 4; ++i) error.limb[i] ^= kMask24;
    const Product24 correction = multiply24(barrett.reciprocal, error, count, 0, 2 * count);
    u32 sum = 0;
    UNROLL
    for (int i = 0; i < 4; ++i) {
      if (i >= count) break;
      sum = barrett.reciprocal.limb[i] + correction.limb[count + i] + (sum >> 24);
      barrett.reciprocal.limb[i] = sum & kMask24;
    }
  }
  return barrett;
}

// x * 2^doubling mod M.  Needs: x < W^2 / 2.  Gives: less than 1.001 M.
DEVICE_FN Limbs reduce24(Product24 x, const Barrett24* barrett, u32 doubling, int count) {
  // The quotient is short by at most 6 for the reciprocal, 2 for the dropped half of x, and 3 for the truncated
  // product.
  const Product24 scaled = multiply24(upper_half24(x, count, 1), barrett->reciprocal, count, count - 2, 2 * count);
  const Limbs quotient = upper_half24(scaled, count, 1);
  const u32 quotient_top = scaled.limb[2 * count - 1] >> 23;
  const Product24 multiple = multiply24(quotient, barrett->modulus, count, 0, count + 1);

  // So the remainder is below 12 M, and twice it fits once the top limb has all 32 bits.
  Limbs rest = {{0, 0, 0, 0, 0}};
  i32 borrow = 0;
  UNROLL
  for (int i = 0; i < 4; ++i) {
    if (i >= count) break;
    borrow = (i32)x.limb[i] - (i32)multiple.limb[i] + (borrow >> 24);
    rest.limb[i] = i < count - 1 ? (u32)borrow & kMask24 : (u32)borrow;
  }
  rest.limb[count - 1] += (x.limb[count] - multiple.limb[count] - quotient_top * barrett->modulus.limb[0]) << 24;

  // One more quotient, of at most 24, from the top limbs alone.
  const u32 excess = (u32)((float)(rest.limb[count - 1] << doubling) * barrett->top_reciprocal);
  borrow = 0;
  UNROLL
  for (int i = 0; i < 4; ++i) {
    if (i >= count) break;
    borrow = (i32)((rest.limb[i] << doubling) - (u32)mul24_wide(excess, barrett->modulus.limb[i])) + (borrow >> 24);
    rest.limb[i] = (u32)borrow & kMask24;
  }
  return rest;
}

// x * 2^shift.  Needs: the result is below 2^96.
DEVICE_FN Words shift_up(Words x, int shift) {
  for (; shift >= 32; shift -= 32) {
    const Words moved = {{0, x.word[0], x.word[1], 0}};
    x = moved;
  }
  const u64 low = join_words(x.word[0], x.word[1]);
  const u64 high = join_words(x.word[1], x.word[2]);
  const Words result = {{x.word[0] << shift, (u32)(low << shift >> 32), (u32)(high << shift >> 32), 0}};
  return result;
}

// x / 2^shift.  Needs: x < 2^96.
DEVICE_FN Words shift_down(Words x, int shift) {
  for (; shift >= 32; shift -= 32) {
    const Words moved = {{x.word[1], x.word[2], 0, 0}};
    x = moved;
  }
  const u64 low = join_words(x.word[0], x.word[1]);
  const u64 high = join_words(x.word[1], x.word[2]);
  const Words result = {{(u32)(low >> shift), (u32)(high >> shift), x.word[2] >> shift, 0}};
  return result;
}

// Needs: q < W / 2.  Gives: less than 1.001 q.
DEVICE_FN Words power_barrett24(Words q, u32 q_inverse, const Schedule* schedule, int count) {
  const int top = q.word[2] != 0 ? 2 : q.word[1] != 0 ? 1 : 0;
  const u32 top_word = top == 2 ? q.word[2] : top == 1 ? q.word[1] : q.word[0];
  const int shift = 24 * count - 1 - (32 * top + 32 - (int)leading_zeros32(top_word));
  const Barrett24 barrett = prepare_barrett24(to_limbs(shift_up(q, shift), count, 24), count);

  Limbs x = to_limbs(first_power(q, q_inverse, schedule, 3), count, 24);
  FOR_EACH_STEP(schedule, x = reduce24(multiply24(x, x, count, 0, 2 * count), &barrett, step.doubling, count))

  // x 2^shift mod M is 2^shift (x mod q).
  const Words one = {{1, 0, 0, 0}};
  const Product24 scaled = multiply24(x, to_limbs(shift_up(one, shift), count, 24), count, 0, 2 * count);
  return shift_down(from_limbs(reduce24(scaled, &barrett, 0, count), count, 24), shift);
}

DEVICE_FN Words power_int24_71(Words q, u32 q_inverse, const Schedule* schedule) {
  return power_barrett24(q, q_inverse, schedule, 3);
}

DEVICE_FN Words power_int24_95(Words q, u32 q_inverse, const Schedule* schedule) {
  return power_barrett24(q, q_inverse, schedule, 4);
}
