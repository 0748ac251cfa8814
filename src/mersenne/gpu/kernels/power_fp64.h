// Powering in doubles, at 15 FP64 and 7 integer operations a step where a pure FP64 remainder takes 27.
//
// Divide everything by B = 2^32: a residue is x = a + beta, and the candidate Q = K + gamma, with whole a and K, and
// beta = b / B and gamma = c / B in [-1/2, 1/2). A step is
//
//   x' = x^2 + nu Q - m Q
//
// where the Montgomery multiple nu = n / B in [0, 1) clears the bits below 1 / B, and the Barrett quotient m takes off
// the top. Then b' is x' B mod B, which needs only low-word integer products; and since beta' is thus known exactly,
// a' = x' - beta' is known once x' is known to within 1/2, which doubles can do. The one large cancellation,
// a^2 - m K, is exact: each meets the same rounded H in a fused multiply-add. (An H below 2^53 need not be whole, but
// then a and m are so small that their roundings cost less than those spared.)
//
// Subnormal doubles serve as integers: n is one as it stands, and a product that lands among them is rounded to a whole
// m with no further operation. For that, a and 2 beta are held times 2^-64 and their products times 2^-128.
#pragma once

#include "mersenne/kernels/words.h"

#if TERCET_FP64

typedef struct {
  double whole;       // a
  double twice_part;  // 2 beta
  u64 whole_bits;     // a + 1.5 * 2^52 as a double, whose low word is a mod B
  u32 part_biased;    // b + 2^31, which serves for b in b^2 and 2ab mod B
} Fp64Residue;

// The doubles are scaled for their products with the subnormals m and n.
typedef struct {
  double m_whole;       // K
  double m_part;        // gamma
  double n_multiplier;  // Q, or K in the wide form
  double n_part;        // gamma
  double reciprocal;    // 1 / Q, within 2^-52 of itself
  u32 whole_low;        // K mod B
  u32 part_negated;     // -c
  u32 inverse;
  u32 bias;
} Fp64Modulus;

// Adding this rounds a value held times 2^-63 to a whole number, and puts that in the low bits.
#define FP64_ROUNDER 0x1.8p-11

// Needs: x normal.
DEVICE_FN double reciprocal_fp64(double x) {
#if TERCET_SM
  double guess;  // 20 right bits, which one cubic step makes 60
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
  const double error = fma(-x, guess, 1.0);
  return fma(guess, fma(error, error, error), guess);
#else
  return 1.0 / x;
#endif
}

// 2 beta from b + 2^31.
DEVICE_FN double unbias(u32 biased) { return double_from_bits(double_bits(0x1p-43) | biased) - (0x1p-43 + 0x1p-64); }

// The whole part of x / B, to the nearest.
DEVICE_FN u64 nearest_whole(Words x) { return join_words(x.word[1], x.word[2]) + (x.word[0] >> 31); }

DEVICE_FN Fp64Modulus to_fp64_modulus(Words q, u32 q_inverse, u32 bias, bool wide) {
  const u64 whole = nearest_whole(q);
  Fp64Modulus modulus;
  // Below 2^52, a whole number added to the bits of a power of two adds its units.
  modulus.m_whole = double_from_bits(double_bits(0x1p998) + whole) - 0x1p998;
  modulus.m_part = double_from_bits(double_bits(0x1p966) + (q.word[0] ^ 0x80000000U)) - (0x1p966 + 0x1p945);
  const double sum = modulus.m_whole + modulus.m_part;
  modulus.n_multiplier = (wide ? modulus.m_whole : sum) * 0x1p-32;
  modulus.n_part = modulus.m_part * (wide ? 0x1p-32 : 0x1p-30);
  modulus.reciprocal = reciprocal_fp64(sum);
  modulus.whole_low = (u32)whole;
  modulus.part_negated = 0 - q.word[0];
  modulus.inverse = q_inverse;
  modulus.bias = bias;
  return modulus;
}

DEVICE_FN Fp64Residue finish_fp64(u64 whole_bits, u32 part_biased, double twice_part) {
  const Fp64Residue x = {fma(double_from_bits(whole_bits), 0.5, -0.5 * FP64_ROUNDER), twice_part, whole_bits,
                         part_biased};
  return x;
}

DEVICE_FN Fp64Residue to_fp64_residue(Words x) {
  const u32 part_biased = x.word[0] ^ 0x80000000U;
  return finish_fp64(double_bits(FP64_ROUNDER) + nearest_whole(x), part_biased, unbias(part_biased));
}

DEVICE_FN Words from_fp64_residue(Fp64Residue x) {
  const u32 low = x.part_biased ^ 0x80000000U;
  const u64 high = x.whole_bits - double_bits(FP64_ROUNDER) - (low >> 31);
  const Words words = {{low, (u32)high, (u32)(high >> 32), 0 - (u32)(high >> 63)}};
  return words;
}

// 2^doubling x^2 / B mod q, doubling last.  Needs: 2^40 <= q < 2^79, |x| <= 1.12 Q.  Gives: the same.
//
// With Q < 2^47: H / Q < 1.26 Q + 2 is computed to within 3 * 2^-53 of itself, or 0.06, so that |x'| <= 2 * 0.56 Q.
// Roundings: 2^-5 for the middle terms, which stay below 2.2 Q; 2^-7 each for Q, nu Q, H - m Q and the sum; less than
// 2^-11 for what H left out; in all 0.063. The term beta^2 is replaced by 1/8, which is within 1/8. Doubled, and with
// the last rounding of 2^-6, the error is below 0.4 < 1/2.
DEVICE_FN Fp64Residue fp64_step(Fp64Residue x, const Fp64Modulus* q, Step step) {
  const u32 n = x.part_biased * x.part_biased * q->inverse;
  const double nu = double_from_bits(n);
  // (b^2 + n c) / B is whole. As no square is 2^31 mod B, the inner rounding is never a tie, and the outer undoes it.
  const u32 carry = (u32)double_bits(fma(x.twice_part, x.twice_part, fma(nu, q->n_part, 0x1.8p-106)));

  const double middle = fma(x.whole, x.twice_part, fma(nu, q->n_multiplier, 0x1p-131));
  const double high = fma(x.whole, x.whole, middle);
  const double m = high * q->reciprocal;  // never below -0, as H >= -1/8
  const double sum = fma(-m, q->m_part, fma(-m, q->m_whole, high)) + (fma(x.whole, x.whole, -high) + middle);

  const u32 part = mad_low(2 * (u32)x.whole_bits, x.part_biased, mad_low(n, q->whole_low, carry));
  const u32 part_biased = mad_low(mad_low((u32)double_bits(m), q->part_negated, part), step.factor, q->bias);
  const double twice_part = unbias(part_biased);
  const double whole = fma(sum, double_from_bits(step.fp64_rescale), -twice_part);
  return finish_fp64(double_bits(whole + FP64_ROUNDER), part_biased, twice_part);
}

// The same, doubling first and keeping beta^2, for three more operations.
// Needs: 2^40 <= q < 2^81, |x| <= 0.67 Q.  Gives: the same.
//
// With Q < 2^49: H / Q < 0.9 Q + 2 is computed to within 0.17, so that |x'| <= 0.67 Q. Roundings: 2^-3 for the middle
// terms, which stay below 2.4 Q; 2^-4 for nu K; 2^-5 each for H - m Q and the last two sums; 2^-8 for what H left out;
// in all below 0.3 < 1/2.
DEVICE_FN Fp64Residue fp64_wide_step(Fp64Residue x, const Fp64Modulus* q, Step step) {
  const double factor = double_from_bits(step.fp64_factor);
  const u32 part_doubled = x.part_biased * step.factor;
  const u32 n = part_doubled * x.part_biased * q->inverse;
  const double nu = double_from_bits(n);
  const double low = fma(x.twice_part * double_from_bits(step.fp64_quarter), x.twice_part, nu * q->n_part);
  const u32 carry = (u32)double_bits(low + (0x1.8p-108 + 0x1p-129));  // with the bias

  const double whole_doubled = x.whole * factor;
  const double middle = fma(whole_doubled, x.twice_part, fma(nu, q->n_multiplier, low));
  const double high = fma(whole_doubled, x.whole, middle);
  const double m = high * q->reciprocal;
  const double sum = fma(-m, q->m_part, fma(-m, q->m_whole, high)) + (fma(whole_doubled, x.whole, -high) + middle);

  const u32 part = mad_low(2 * (u32)x.whole_bits, part_doubled, mad_low(n, q->whole_low, carry));
  const u32 part_biased = mad_low((u32)double_bits(m), q->part_negated, part);
  const double twice_part = unbias(part_biased);
  return finish_fp64(double_bits(fma(sum, 0x1p65, -twice_part) + FP64_ROUNDER), part_biased, twice_part);
}

DEVICE_FN Words power_fp64_79(Words q, u32 q_inverse, const Schedule* schedule) {
  const Fp64Modulus modulus = to_fp64_modulus(q, q_inverse, schedule->bias, false);
  Fp64Residue x = to_fp64_residue(first_power(q, q_inverse, schedule, 3));
  FOR_EACH_STEP_UNROLLED(schedule, x = fp64_step(x, &modulus, step))
  return from_fp64_residue(x);
}

DEVICE_FN Words power_fp64_81(Words q, u32 q_inverse, const Schedule* schedule) {
  const Fp64Modulus modulus = to_fp64_modulus(q, q_inverse, schedule->bias, true);
  Words first = first_power(q, q_inverse, schedule, 3);
  // Takes q off a first power in the upper half.
  if (nearest_whole(first) > nearest_whole(q) / 2) {
    const u64 high = join_words(first.word[1], first.word[2]) - join_words(q.word[1], q.word[2]) -
                     (first.word[0] < q.word[0] ? 1 : 0);
    const Words negative = {{first.word[0] - q.word[0], (u32)high, (u32)(high >> 32), 0}};
    first = negative;
  }
  Fp64Residue x = to_fp64_residue(first);
  FOR_EACH_STEP_UNROLLED(schedule, x = fp64_wide_step(x, &modulus, step))
  return from_fp64_residue(x);
}

#endif
