// The sieve's second level. Primes far larger than a tile strike windows of a bitmap in global memory, from which the
// tiles of the next launch start. Groups run roughly in order, and neighbours strike the same window, which therefore
// stays in the L2 cache. A group strikes just before it powers, while the multiprocessor's other groups power.
//
// A prime keeps no state between windows. Finding its place anew costs 20 instructions, and spares a table for each
// class, its traffic, and any order among groups.
#pragma once

#include "mersenne/kernels/launch.h"

// The Montgomery rounds that shorten a candidate of so many words to one.  Needs: q < 2^(32 words - 1).
DEVICE_FN int deep_rounds(int words) { return words < 4 ? 2 : 3; }

// The weight is -2^(32 rounds + 32) / stride mod prime, or 0 if the prime is p and divides no candidate.
// Needs: 11 < prime < 2^31.
DEVICE_FN DeepPrime weigh_prime(u64 exponent, u32 prime, int rounds) {
  DeepPrime result = {prime, 0};
  if (exponent == prime) return result;
  u64 weight = prime - small_inverse((u32)(exponent % prime * 9240 % prime), prime);
  for (int round = 0; round <= rounds; ++round) weight = (weight << 32) % prime;
  result.weight = (u32)weight;
  return result;
}

// The least j for which the prime divides first + j * stride.  Needs: prime < 2^31, first < 2^(32 rounds + 31).
DEVICE_FN u32 first_multiple(Words first, DeepPrime prime, int rounds) {
  const u32 inverse = negative_inverse(prime.value);
  u32 carry = 0;
  u32 low = first.word[0];
  low = (u32)(mad_wide_carry(low * inverse, prime.value, join_words(low, first.word[1]), &carry) >> 32);
  u32 high = first.word[2] + carry;
  if (rounds == 3) {
    u32 top = first.word[3] + (high < carry ? 1 : 0);
    low = (u32)(mad_wide_carry(low * inverse, prime.value, join_words(low, high), &top) >> 32);
    high = top;
  }
  // With high <= 2^31 and the prime below that, neither sum overflows.
  const u64 product = mul_wide((u32)(mad_wide(low * inverse, prime.value, join_words(low, high)) >> 32), prime.weight);
  const u32 place = (u32)(mad_wide((u32)product * inverse, prime.value, product) >> 32);  // below twice the prime
  return min(place, place - prime.value);
}

#if !TERCET_HOST

enum { kDeepFetched = 4 };

// A load that the caches may drop first, so that the table does not push the windows out.
DEVICE_FN DeepPrime load_once(GLOBAL const DeepPrime* address) {
#if TERCET_SM
  DeepPrime prime;
  asm("ld.global.cs.v2.u32 {%0, %1}, [%2];" : "=r"(prime.value), "=r"(prime.weight) : "l"(address));
  return prime;
#else
  return *address;
#endif
}

typedef struct {
  GLOBAL const DeepPrime* primes;
  GLOBAL u32* bitmap;  // starts as zeros
  int rounds;
} DeepTables;

// Needs: the prime and the bitmap's size are below 2^31.
DEVICE_FN void strike_window(Row row, DeepPrime prime, const DeepTables* tables) {
  if (prime.weight == 0) return;
  const u32 begin = 32 * row.first_word;
  NO_UNROLL
  for (u32 bit = begin + first_multiple(row.first, prime, tables->rounds); bit < begin + row.count;
       bit += prime.value) {
    atomic_or32(&tables->bitmap[bit / 32], 1U << (bit % 32));
  }
}

// A share of one window gives each thread a prime from each slice of the table. It fetches several at once.
DEVICE_FN void strike_shares(const Launch* launch, GLOBAL const Row* rows, const DeepTables* tables) {
  const DeepLaunch* deep = &launch->deep;
  const u32 slice = deep->row_shares * kGroupSize;
  const u32 groups = group_count() * launch->row_count;
  for (u32 share = group_id_y() * group_count() + group_id(); share < deep->shares; share += groups) {
    const Row row = rows[launch->row_count + share / deep->row_shares];
    u32 index = deep->first_prime + share % deep->row_shares * kGroupSize + local_id();
    NO_UNROLL
    for (; index + (kDeepFetched - 1) * slice < deep->end_prime; index += kDeepFetched * slice) {
      DeepPrime primes[kDeepFetched];
      UNROLL
      for (int i = 0; i < kDeepFetched; ++i) primes[i] = load_once(tables->primes + (index + i * slice));
      UNROLL
      for (int i = 0; i < kDeepFetched; ++i) strike_window(row, primes[i], tables);
    }
    NO_UNROLL
    for (; index < deep->end_prime; index += slice) strike_window(row, load_once(tables->primes + index), tables);
  }
}

#endif
