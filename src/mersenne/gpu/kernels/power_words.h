// Montgomery powering on three whole 32-bit words: the kernels for the sizes that GIMPS searches, on cards whose
// doubles are slow. The last of the three reduction rounds is short, and one bit shorter still where the step doubles.
#pragma once

#include "mersenne/kernels/words.h"

// x^2 / R mod q, with R = 2^(64 + top_bits - doubling). With top_bits = 17 two of the wide products become narrow.
// Needs: top_bits is 17 or 31, q < 2^(61 + top_bits), x < 2q.  Gives: less than 4 q^2 / R + q <= 2q.
DEVICE_FN Words three_word_step(Words x, Words q, u32 q_inverse, u32 doubling, int top_bits) {
  const u32 shift = top_bits - doubling;
  const u32 twice_middle = 2 * x.word[1];
  const u32 twice_top = 2 * x.word[2];

  // Each column is a 64-bit sum and a count of carries, which with the sum's high word start the next.
  u32 carries = 0;
  u64 sum = mul_wide(x.word[0], x.word[0]);
  const u32 n0 = (u32)sum * q_inverse;
  sum = mad_wide_carry(n0, q.word[0], sum, &carries);

  sum =
      mad_wide(x.word[0], twice_middle, join_words((u32)(sum >> 32), carries));  // twice_middle <= 2^32 - 2 leaves room
  carries = 0;
  sum = mad_wide_carry(n0, q.word[1], sum, &carries);
  const u32 n1 = (u32)sum * q_inverse;
  sum = mad_wide_carry(n1, q.word[0], sum, &carries);

  // The top words are below 2^30, so their products need no carry if they come first.
  sum = mad_wide(x.word[0], twice_top | x.word[1] >> 31, join_words((u32)(sum >> 32), carries));
  sum = mad_wide(n0, q.word[2], sum);
  carries = 0;
  sum = mad_wide_carry(x.word[1], x.word[1], sum, &carries);
  sum = mad_wide_carry(n1, q.word[1], sum, &carries);
  const u32 n2 = (u32)sum * q_inverse & ((1U << shift) - 1);
  sum = mad_wide_carry(n2, q.word[0], sum, &carries);
  const u32 low = (u32)sum;

  // The whole is below 2q R, which for top_bits = 17 is at most 2^160: then there is no sixth word.
  if (top_bits == 17) carries = mad_low(x.word[2], x.word[2], mad_low(n2, q.word[2], carries));
  sum = mad_wide(x.word[1], twice_top, join_words((u32)(sum >> 32), carries));
  sum = mad_wide(n2, q.word[1], mad_wide(n1, q.word[2], sum));
  const u32 middle = (u32)sum;
  sum >>= 32;
  if (top_bits != 17) sum = mad_wide(x.word[2], x.word[2], mad_wide(n2, q.word[2], sum));

  const Words result = {
      {(u32)(join_words(low, middle) >> shift), (u32)(join_words(middle, (u32)sum) >> shift), (u32)(sum >> shift), 0}};
  return result;
}

DEVICE_FN Words power_three_words(Words q, u32 q_inverse, const Schedule* schedule, int top_bits) {
  // A first power of 2^e with e >= 0 may exceed 2q, but is below 2^16 and so has a square far below R.
  Words x = first_power(q, q_inverse, schedule, 3);
  FOR_EACH_STEP_UNROLLED(schedule, x = three_word_step(x, q, q_inverse, step.doubling, top_bits))
  return x;
}

DEVICE_FN Words power_int32_78(Words q, u32 q_inverse, const Schedule* schedule) {
  return power_three_words(q, q_inverse, schedule, 17);
}

DEVICE_FN Words power_int32_92(Words q, u32 q_inverse, const Schedule* schedule) {
  return power_three_words(q, q_inverse, schedule, 31);
}
