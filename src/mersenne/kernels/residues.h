// Where a small modulus divides the candidates q = first + j * stride. The host's sieve and the device's both use it.
#pragma once

#include "mersenne/kernels/words.h"

// The first moduli are products of the smallest primes, each with a ready pattern of strikes; the rest are primes.
enum { kPatternCount = 12 };

typedef struct __attribute__((aligned(8))) {
  u32 value;  // odd, and below 2^22
  u32 extra;  // for a prime, floor(2^32 / value); for a pattern, the index of its first word
} Modulus;

// Modulus i, unless p divides it and it would strike wrongly: then its neighbour stands in.  Needs: an even number of
// them.
DEVICE_FN Modulus usable_modulus(GLOBAL const Modulus* all, u32 i, u64 exponent) {
  return all[all[i].value % exponent == 0 ? i ^ 1 : i];
}

// 1 / x mod modulus.  Needs: x < modulus, and prime to it.
DEVICE_FN u32 small_inverse(u32 x, u32 modulus) {
  u32 before = modulus;
  i32 factor_before = 0;
  i32 factor = 1;
  while (x > 1) {
    const u32 quotient = before / x;
    const u32 rest = before - quotient * x;
    const i32 factor_next = factor_before - (i32)quotient * factor;
    before = x;
    x = rest;
    factor_before = factor;
    factor = factor_next;
  }
  return (u32)(factor < 0 ? factor + (i32)modulus : factor);
}

// Word i is 2^(32 i) / stride mod modulus, or for a pattern, which advances by whole words, 1/32 of that.
// Needs: p does not divide the modulus.
DEVICE_FN Words word_weights(u64 exponent, u32 modulus, bool is_pattern) {
  const u32 stride = (u32)(exponent % modulus * (is_pattern ? 32 * 9240 : 9240) % modulus);
  Words weights = {{small_inverse(stride, modulus), 0, 0, 0}};
  for (int i = 1; i < 4; ++i) weights.word[i] = (u32)(((u64)weights.word[i - 1] << 32) % modulus);
  return weights;
}

// A prime divides candidate j exactly when it divides j + phase; word w of the candidates is word w + phase of a
// pattern.
DEVICE_FN u32 phase_of(Words first, Words weights, u32 modulus) {
  u64 sum = 0;
  UNROLL
  for (int i = 0; i < 4; ++i) sum += (u64)first.word[i] * weights.word[i];
  return (u32)(sum % modulus);
}
