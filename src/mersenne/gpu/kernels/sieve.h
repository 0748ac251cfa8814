// A group sieves one tile of candidates in shared memory, then deals the survivors out evenly among its threads.
#pragma once

#include "mersenne/kernels/launch.h"

// While the deep sieve loads the L2 cache, a prime takes longer to fetch than to use, so a thread fetches several at
// once. On an H200, 4 are 14% faster than 1, and 8 no faster than 4.
enum { kFetched = 4 };

// The last multiple in a tile of `length` candidates from `start` on, counted from there; negative if there is none.
// Needs: start < 2^31.
DEVICE_FN i32 last_strike(Modulus prime, u32 phase, u32 start, u32 length) {
  const u32 last = start + length - 1 + phase;
  const u32 rest = last - mul_hi32(last, prime.extra) * prime.value;  // the quotient is at most 1 short
  return (i32)(length - 1 - min(rest, rest - prime.value));
}

DEVICE_FN void strike_down(LOCAL u32* tile, i32 position, u32 prime) {
  NO_UNROLL
  for (; position >= 0; position -= (i32)prime) atomic_or32(&tile[(u32)position / 32], 1U << ((u32)position % 32));
}

// Every 32nd multiple falls on the same bit, `prime` words further on, so each of 32 threads takes one bit.
DEVICE_FN void strike_with_warp(LOCAL u32* tile, i32 last_position, u32 prime) {
  const i32 position = last_position - (i32)(local_id() % 32 * prime);
  const u32 bit = 1U << ((u32)position % 32);
  NO_UNROLL
  for (i32 byte = (position >> 5) * 4; byte >= 0; byte -= 4 * (i32)prime) {
    atomic_or32((LOCAL u32*)((LOCAL u8*)tile + byte), bit);
  }
}

// Sets the tile to the strikes of the patterns, and of the deep sieve's `window` if there is one. Both run on for a
// whole tile past their ends, so nothing wraps.
DEVICE_FN void merge_patterns(LOCAL u32* tile, LOCAL const u32* cursors, const Launch* launch,
                              GLOBAL const u32* RESTRICT patterns, GLOBAL const u32* RESTRICT window) {
  const u32 thread = local_id();
  NO_UNROLL
  for (int first = 0; first < kPatternCount; first += 6) {
    GLOBAL const u32* sources[6];
    UNROLL
    for (int i = 0; i < 6; ++i) sources[i] = patterns + (cursors[first + i] + thread);
#if TERCET_SM
#pragma unroll 4
#endif
    for (int n = 0; n < (int)launch->thread_words; ++n) {
      const int offset = n * kGroupSize;
      u32 struck = first != 0 ? (tile + thread)[offset] : launch->deep.end_prime != 0 ? (window + thread)[offset] : 0;
      UNROLL
      for (int i = 0; i < 6; ++i) struck |= sources[i][offset];
      (tile + thread)[offset] = struck;
    }
  }
}

// The primes from `i` to before `end`, in steps, with one thread to each or with a warp.
DEVICE_FN void strike_primes(LOCAL u32* tile, u32 start, u32 length, u32 i, u32 end, bool with_warp,
                             GLOBAL const Modulus* RESTRICT moduli, GLOBAL const u32* RESTRICT phases) {
  const u32 step = with_warp ? kGroupSize / 32 : kGroupSize;
  NO_UNROLL
  for (; i < end; i += kFetched * step) {
    u32 primes[kFetched];
    i32 positions[kFetched];
    UNROLL
    for (int n = 0; n < kFetched; ++n) {
      const u32 index = min(i + n * step, end - 1);
      primes[n] = moduli[index].value;
      positions[n] = last_strike(moduli[index], phases[index], start, length);
    }
    UNROLL
    for (int n = 0; n < kFetched; ++n) {
      if (i + n * step >= end) break;
      with_warp ? strike_with_warp(tile, positions[n], primes[n]) : strike_down(tile, positions[n], primes[n]);
    }
  }
}

// The same with one thread to each, which fetches its next primes while these strike. Returns where it stopped, some
// steps short of `end`.
DEVICE_FN u32 strike_most_primes(LOCAL u32* tile, u32 start, u32 length, u32 i, u32 end,
                                 GLOBAL const Modulus* RESTRICT moduli, GLOBAL const u32* RESTRICT phases) {
  const u32 reach = (2 * kFetched - 1) * kGroupSize;
  if (i + reach >= end) return i;
  Modulus fetched[kFetched];
  u32 fetched_phases[kFetched];
  UNROLL
  for (int n = 0; n < kFetched; ++n) {
    fetched[n] = (moduli + i)[n * kGroupSize];
    fetched_phases[n] = (phases + i)[n * kGroupSize];
  }
  NO_UNROLL
  for (; i + reach < end; i += kFetched * kGroupSize) {
    u32 primes[kFetched];
    i32 positions[kFetched];
    UNROLL
    for (int n = 0; n < kFetched; ++n) {
      primes[n] = fetched[n].value;
      positions[n] = last_strike(fetched[n], fetched_phases[n], start, length);
      fetched[n] = (moduli + i)[(kFetched + n) * kGroupSize];
      fetched_phases[n] = (phases + i)[(kFetched + n) * kGroupSize];
    }
    UNROLL
    for (int n = 0; n < kFetched; ++n) strike_down(tile, positions[n], primes[n]);
  }
  return i;
}

// Sets the bit of each candidate that a modulus divides, or that is set in `window`. `cursors` is scratch.
DEVICE_FN void strike_tile(LOCAL u32* tile, LOCAL u32* cursors, u32 start, const Launch* launch,
                           GLOBAL const Modulus* RESTRICT moduli, GLOBAL const u32* RESTRICT phases,
                           GLOBAL const u32* RESTRICT patterns, GLOBAL const u32* RESTRICT window) {
  const u32 length = 32 * launch->thread_words * kGroupSize;
  const u32 thread = local_id();
  if (thread < kPatternCount) {
    cursors[thread] = moduli[thread].extra + (start / 32 + phases[thread]) % moduli[thread].value;
  }
  group_sync();  // every thread reads every cursor
  merge_patterns(tile, cursors, launch, patterns, window);
  group_sync();  // the plain writes above precede other threads' atomic ones

  const u32 end = launch->modulus_count;
  strike_primes(tile, start, length, kPatternCount + thread / 32, launch->shared_moduli_end, true, moduli, phases);
  const u32 rest = strike_most_primes(tile, start, length, launch->shared_moduli_end + thread, end, moduli, phases);
  strike_primes(tile, start, length, rest, end, false, moduli, phases);
}

// The bits of the word at `position` that lie before `end`.
DEVICE_FN u32 bits_before(u32 end, u32 position) {
  if (end <= position) return 0;
  return end - position >= 32 ? 0xFFFFFFFFU : (1U << (end - position)) - 1;
}

// Turns strikes into survivors, and leaves in ranks[t] how many lie in the words of threads 0 to t.
DEVICE_FN void rank_survivors(LOCAL u32* tile, LOCAL u32* ranks, u32 start, Row row, const Launch* launch) {
  const u32 thread = local_id();
  const u32 first_word = thread * launch->thread_words;
  const u32 end_word = first_word + launch->thread_words;
  const u32 spared = launch->modulus_count == 0 ? row.count : row.spared;
  if (start < spared || start + 32 * kGroupSize * launch->thread_words > row.count) {
    NO_UNROLL
    for (u32 word = first_word; word < end_word; ++word) {
      const u32 position = start + 32 * word;
      const u32 struck = launch->modulus_count == 0 ? 0 : tile[word] & ~bits_before(spared, position);
      tile[word] = struck | ~bits_before(row.count, position);
    }
  }
  u32 count = 0;
  NO_UNROLL
  for (u32 word = first_word; word < end_word; ++word) {
    tile[word] = ~tile[word];
    count += popcount32(tile[word]);
  }
  for (u32 distance = 1;; distance *= 2) {
    ranks[thread] = count;
    group_sync();  // this round's sums, and after the last the whole tile, are read by other threads
    if (distance == kGroupSize) break;
    if (thread >= distance) count += ranks[thread - distance];
    group_sync();  // they are read before the next round replaces them
  }
}

// A thread's run of survivors: `left` of them, starting with the set bits of `bits`, which is what remains of `word`.
typedef struct {
  u32 word;
  u32 bits;
  u32 left;
} Survivors;

DEVICE_FN u32 next_survivor(Survivors* own, LOCAL const u32* tile) {
  while (own->bits == 0) own->bits = tile[++own->word];
  const u32 bit = 31 - leading_zeros32(own->bits);
  own->bits ^= 1U << bit;
  return 32 * own->word + bit;
}

// Equal shares keep every lane busy with no list of survivors to build.
DEVICE_FN Survivors own_survivors(LOCAL const u32* tile, LOCAL const u32* ranks, u32 thread_words) {
  const u32 total = ranks[kGroupSize - 1];
  const u32 length = (total + kGroupSize - 1) / kGroupSize;
  u32 rank = local_id() * length;
  Survivors own = {0, 0, 0};
  if (rank >= total) return own;
  own.left = min(length, total - rank);

  u32 owner = 0;
  for (u32 half_span = kGroupSize / 2; half_span > 0; half_span /= 2) {
    if (ranks[owner + half_span - 1] <= rank) owner += half_span;
  }
  if (owner > 0) rank -= ranks[owner - 1];
  for (own.word = owner * thread_words; popcount32(tile[own.word]) <= rank; ++own.word) {
    rank -= popcount32(tile[own.word]);
  }
  own.bits = tile[own.word];
  for (; rank > 0; --rank) next_survivor(&own, tile);
  return own;
}
