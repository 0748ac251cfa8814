// A group sieves one tile of candidates in shared memory, then deals the survivors out evenly among its threads.
#pragma once

#include "mersenne/kernels/launch.h"

// The first multiple at or after `start`, counted from there.  Needs: start < 2^31.
DEVICE_FN u32 first_strike(Modulus prime, u32 phase, u32 start) {
  const u32 before = start + phase + prime.value - 1;
  const u32 rest = before - mul_hi32(before, prime.extra) * prime.value;  // the quotient is at most 1 short
  return prime.value - 1 - min(rest, rest - prime.value);
}

// Sets the bit of each candidate that a modulus divides. `cursors` is scratch.
DEVICE_FN void strike_tile(LOCAL u32* tile, LOCAL u32* cursors, u32 start, const Launch* launch,
                           GLOBAL const Modulus* RESTRICT moduli, GLOBAL const u32* RESTRICT phases,
                           GLOBAL const u32* RESTRICT patterns) {
  const u32 words = launch->thread_words * kGroupSize;
  const u32 thread = local_id();
  if (thread < kPatternCount) {
    cursors[thread] = moduli[thread].extra + (start / 32 + phases[thread]) % moduli[thread].value;
  }
  group_sync();  // every thread reads every cursor

  // A pattern runs on for a whole tile past its period, so nothing wraps.
  NO_UNROLL
  for (int first = 0; first < kPatternCount; first += 6) {
    GLOBAL const u32* sources[6];
    UNROLL
    for (int i = 0; i < 6; ++i) sources[i] = patterns + (cursors[first + i] + thread);
    NO_UNROLL
    for (u32 word = thread; word < words; word += kGroupSize) {
      u32 struck = first == 0 ? 0 : tile[word];
      UNROLL
      for (int i = 0; i < 6; ++i) {
        struck |= *sources[i];
        sources[i] += kGroupSize;
      }
      tile[word] = struck;
    }
  }
  group_sync();  // the plain writes above precede other threads' atomic ones

  // Every 32nd multiple falls on the same bit, `prime` words further on.
  for (u32 i = kPatternCount + thread / 32; i < launch->shared_moduli_end; i += kGroupSize / 32) {
    const Modulus prime = moduli[i];
    const u32 position = first_strike(prime, phases[i], start) + thread % 32 * prime.value;
    const u32 bit = 1U << (position % 32);
    NO_UNROLL
    for (u32 word = position / 32; word < words; word += prime.value) atomic_or32(&tile[word], bit);
  }
  for (u32 i = launch->shared_moduli_end + thread; i < launch->modulus_count; i += kGroupSize) {
    const Modulus prime = moduli[i];
    NO_UNROLL
    for (u32 position = first_strike(prime, phases[i], start); position < 32 * words; position += prime.value) {
      atomic_or32(&tile[position / 32], 1U << (position % 32));
    }
  }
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
} Walk;

DEVICE_FN u32 next_survivor(Walk* walk, LOCAL const u32* tile) {
  while (walk->bits == 0) walk->bits = tile[++walk->word];
  const u32 bit = 31 - leading_zeros32(walk->bits);
  walk->bits ^= 1U << bit;
  return 32 * walk->word + bit;
}

// Equal shares keep every lane busy with no list of survivors to build.
DEVICE_FN Walk start_walk(LOCAL const u32* tile, LOCAL const u32* ranks, u32 thread_words) {
  const u32 total = ranks[kGroupSize - 1];
  const u32 share = (total + kGroupSize - 1) / kGroupSize;
  u32 rank = local_id() * share;
  Walk walk = {0, 0, 0};
  if (rank >= total) return walk;
  walk.left = min(share, total - rank);

  u32 owner = 0;
  for (u32 half_span = kGroupSize / 2; half_span > 0; half_span /= 2) {
    if (ranks[owner + half_span - 1] <= rank) owner += half_span;
  }
  if (owner > 0) rank -= ranks[owner - 1];
  for (walk.word = owner * thread_words; popcount32(tile[walk.word]) <= rank; ++walk.word) {
    rank -= popcount32(tile[walk.word]);
  }
  walk.bits = tile[walk.word];
  for (; rank > 0; --rank) next_survivor(&walk, tile);
  return walk;
}
