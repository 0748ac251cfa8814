// Powering with the low 64 bits in integers and the top in floats, for cards whose doubles are slow. A step has 9 wide
// products where int32_78 has 13, and gives the rest of the work to the FP32 units.
//
// With B = 2^32 and u = 1 / B mod q, a step is
//
//   y = ((x^2 - l) / B + l u + n q) / B - m q
//
// where l is the low word of x^2, the Montgomery multiple n clears the next word, and the Barrett quotient m takes off
// the top. Integers give y mod B^2 exactly. So its top word follows once y / B^2 is known to within 1/2, which floats
// can do, just as doubles do in power_fp64.h. Below, capitals stand for a number divided by B^2.
#pragma once

#include "mersenne/kernels/words.h"

typedef struct {
  u64 low;
  u32 top;
  float whole;  // the top word, less 1
  float part;   // the middle word / B, plus 1; so X is whole + part
} Fp32Residue;

typedef struct {
  Words q;
  Words u;
  u64 q_negated;
  u32 inverse;
  float whole;         // the top word of q
  float part;          // Q - whole
  float n_multiplier;  // Q / B
  float l_multiplier;  // U / B
  float reciprocal;    // 1 / Q, within 2.1 * 2^-24 of itself
} Fp32Modulus;

// Adding this rounds to a whole number, and puts that in the low bits.
#define FP32_ROUNDER 0x1.8p23F

// The low word of (high * B + low) / 2^shift. As plain shifts, CUDA 13 makes it two or three instructions.
DEVICE_FN u32 funnel_shift(u32 low, u32 high, u32 shift) {
#if TERCET_SM
  u32 result;
  asm("shf.r.wrap.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(shift));
  return result;
#else
  return (u32)(join_words(low, high) >> shift);
#endif
}

// 1 + word / B, cut to 23 bits.
DEVICE_FN float one_point(u32 word) { return float_from_bits(funnel_shift(word, 0x7F, 9)); }

DEVICE_FN Fp32Modulus to_fp32_modulus(Words q, u32 q_inverse) {
  Fp32Modulus modulus;
  modulus.q = q;
  const u64 u_low = mad_wide(q_inverse, q.word[1], (u64)mul_hi32(q_inverse, q.word[0]) + 1);
  const u64 u_high = mad_wide(q_inverse, q.word[2], u_low >> 32);
  const Words u = {{(u32)u_low, (u32)u_high, (u32)(u_high >> 32), 0}};
  modulus.u = u;
  modulus.q_negated = 0 - join_words(q.word[0], q.word[1]);
  modulus.inverse = q_inverse;
  modulus.whole = (float)q.word[2];
  modulus.part = (float)q.word[1] * 0x1p-32F;
  const float sum = modulus.whole + modulus.part;
  modulus.n_multiplier = sum * 0x1p-32F;
  modulus.l_multiplier = fma((float)u.word[1], 0x1p-32F, (float)u.word[2]) * 0x1p-32F;
  const float guess = fast_reciprocal(sum);
  modulus.reciprocal = fma(guess, fma(-sum, guess, 1.0F), guess);
  return modulus;
}

// 2^doubling x^2 / B^2 mod q.  Needs: 2^57 <= q < 2^80, 0 <= x < 2.4 q.  Gives: the same.
//
// With Q < 2^16: H / Q < 5.76 Q + 2 is computed to within 4.1 * 2^-24 of itself, or 0.094, so that 0 <= Y < 1.2 Q.
// Errors in Y: 0.038 for the bits cut off `part`; 2^-5 each for the factor 2 whole + part, for the middle terms, which
// stay below 11.6 Q, and for the square less H; 2^-6 for H - m whole; 0.04 for all the others; in all 0.19. Doubled,
// and with the last rounding of 2^-7, the error is below 0.4 < 1/2.
DEVICE_FN Fp32Residue fp32_step(Fp32Residue x, const Fp32Modulus* q, Step step) {
  const u32 x0 = (u32)x.low;
  const u32 x1 = (u32)(x.low >> 32);
  const u64 square = mul_wide(x0, x0);
  const u32 l = (u32)square;
  u32 carries = mad_low(l, q->u.word[2], x.top * (2 * x1));
  // Doubling x1 drops its top bit, which joins the doubled top word below; at most 2^32 - 2, it leaves room for the
  // sum.
  u64 sum = mad_wide_carry(l, q->u.word[0], mad_wide(x0, 2 * x1, square >> 32), &carries);
  const u32 n = (u32)sum * q->inverse;
  sum = mad_wide_carry(n, q->q.word[0], sum, &carries);

  const float multiples = fma((float)n, q->n_multiplier, (float)l * q->l_multiplier);
  const float middle = fma(x.part, fma(x.whole, 2.0F, x.part), multiples);
  const float high = fma(x.whole, x.whole, middle);
  const u32 m = (u32)fma(high, q->reciprocal, -0.1F);  // never below -1, so rounded to 0 at the least
  const float rough = fma(-(float)m, q->part, fma(-(float)m, q->whole, high)) + (fma(x.whole, x.whole, -high) + middle);

  // From here on, whatever passes 2^64 is left to the floats.
  const u32 top = mad_low(m, (u32)(q->q_negated >> 32), mad_low(n, q->q.word[2], carries));
  sum = mad_wide(x0, funnel_shift(x1, x.top, 31), join_words((u32)(sum >> 32), top));
  sum = mad_wide(n, q->q.word[1], mad_wide(l, q->u.word[1], mad_wide(x1, x1, sum)));

  Fp32Residue y;
  y.low = mad_wide(m, (u32)q->q_negated, sum) << step.doubling;
  y.part = one_point((u32)(y.low >> 32));
  const float rounded = fma(rough, float_from_bits(step.fp32_factor), -y.part) + FP32_ROUNDER;
  y.whole = rounded - FP32_ROUNDER;
  y.top = float_bits(rounded) - float_bits(FP32_ROUNDER) + 1;
  return y;
}

// Gives: at least -q, and less than 1.4 q.
DEVICE_FN Words power_fp32_80(Words q, u32 q_inverse, const Schedule* schedule) {
  const Fp32Modulus modulus = to_fp32_modulus(q, q_inverse);
  const Words first = first_power(q, q_inverse, schedule, 3);
  Fp32Residue x = {join_words(first.word[0], first.word[1]), first.word[2], (float)first.word[2] - 1.0F,
                   one_point(first.word[1])};
  FOR_EACH_STEP_UNROLLED(schedule, x = fp32_step(x, &modulus, step))
  const u64 low = x.low + modulus.q_negated;
  const u32 top = x.top - q.word[2] - (low > x.low ? 1 : 0);
  const Words result = {{(u32)low, (u32)(low >> 32), top, 0 - (top >> 31)}};
  return result;
}
