// The sieve's second level. Primes far larger than a tile strike windows of a bitmap in global memory, from which the
// tiles of the next launch start. Groups run roughly in order, and neighbours strike the same window, which therefore
// stays in the L2 cache. A thread takes one prime before each powering, and the cache's atomic units work meanwhile.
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

// A thread's way through its share of one window: a prime from each slice of the table.
typedef struct {
  Words first;
  u32 begin;  // these two count bits of the bitmap
  u32 end;
  u32 index;
  DeepPrime prime;  // it arrives while the thread powers
} Strikes;

// A share past the last has no primes.
DEVICE_FN Strikes start_strikes(u32 share, const Launch* launch, GLOBAL const Row* rows, const DeepTables* tables) {
  const DeepLaunch* deep = &launch->deep;
  const bool exists = share < deep->shares;
  const Row row = rows[exists ? launch->row_count + share / deep->row_shares : 0];
  Strikes strikes;
  strikes.first = row.first;
  strikes.begin = 32 * row.first_word;
  strikes.end = strikes.begin + row.count;
  strikes.index = exists ? deep->first_prime + share % deep->row_shares * kGroupSize + local_id() : deep->end_prime;
  strikes.prime.value = strikes.prime.weight = 0;
  if (strikes.index < deep->end_prime) strikes.prime = load_once(tables->primes + strikes.index);
  return strikes;
}

// Needs: index < end_prime, and the prime and the bitmap's size are below 2^31.
DEVICE_FN void strike_next_prime(Strikes* strikes, const DeepLaunch* deep, const DeepTables* tables) {
  const DeepPrime prime = strikes->prime;
  u32 position =
      prime.weight != 0 ? strikes->begin + first_multiple(strikes->first, prime, tables->rounds) : strikes->end;
  NO_UNROLL
  for (; position < strikes->end; position += prime.value) {
    atomic_or32(&tables->bitmap[position / 32], 1U << (position % 32));
  }
  strikes->index += deep->row_shares * kGroupSize;
  if (strikes->index < deep->end_prime) strikes->prime = load_once(tables->primes + strikes->index);
}

DEVICE_FN void finish_strikes(Strikes* strikes, const DeepLaunch* deep, const DeepTables* tables) {
  NO_UNROLL
  while (strikes->index < deep->end_prime) strike_next_prime(strikes, deep, tables);
}

// The share that a group strikes between its powerings.
DEVICE_FN u32 own_share(void) { return group_id_y() * group_count() + group_id(); }

// Those that no powering hides: the group's own if it has no tile, and its part of any beyond the number of groups.
DEVICE_FN void strike_spare_shares(bool has_tile, const Launch* launch, GLOBAL const Row* rows,
                                   const DeepTables* tables) {
  const u32 groups = group_count() * launch->row_count;
  for (u32 share = own_share() + (has_tile ? groups : 0); share < launch->deep.shares; share += groups) {
    Strikes strikes = start_strikes(share, launch, rows, tables);
    finish_strikes(&strikes, &launch->deep, tables);
  }
}

#endif
