// The tables that the sieve reads.
#include "mersenne/gpu/kernels/deep_sieve.h"

// Once for each exponent.
KERNEL(kGroupSize)
prepare_moduli(GLOBAL const Modulus* RESTRICT all, u64 exponent, u32 count, GLOBAL Modulus* RESTRICT moduli,
               GLOBAL Words* RESTRICT weights) {
  const u32 i = global_id();
  if (i >= count) return;
  moduli[i] = usable_modulus(all, i, exponent);
  weights[i] = word_weights(exponent, moduli[i].value, i < kPatternCount);
}

// Once for each row.
KERNEL(kGroupSize)
find_phases(GLOBAL const Row* RESTRICT rows, GLOBAL const Modulus* RESTRICT moduli,
            GLOBAL const Words* RESTRICT weights, u32 count, GLOBAL u32* RESTRICT phases) {
  const u32 i = global_id();
  if (i < count) phases[group_id_y() * count + i] = phase_of(rows[group_id_y()].first, weights[i], moduli[i].value);
}

// Once for each exponent, for a search kernel whose candidates have so many words.
KERNEL(kGroupSize)
weigh_primes(GLOBAL const u32* RESTRICT primes, u64 exponent, i32 words, u32 first, u32 end,
             GLOBAL DeepPrime* RESTRICT weighed) {
  const u32 i = first + global_id();
  if (i < end) weighed[i] = weigh_prime(exponent, primes[i], deep_rounds(words));
}
