// Trial factoring of many small jobs in one launch. A group does all that one tile of one exponent needs: it finds
// where each prime strikes, sieves in shared memory, and powers the survivors.
#include "mersenne/gpu/kernels/power_limbs.h"
#include "mersenne/gpu/kernels/power_words.h"
#include "mersenne/sweep/kernels/tile.h"

// The primes below 32 strike every word, so they are applied as masks. So many threads share each of the others.
enum { kMaskPrimes = 10, kStrikeTeam = 8, kNoStrike = 0xFFFF };

// The least j whose candidate the prime divides.  Needs: an odd prime below 2^15.
DEVICE_FN u32 first_strike(u64 exponent, u32 first_k, u32 prime) {
  const u32 rest = (u32)(exponent % prime);
  if (rest == 0) return kNoStrike;
  const u32 first = (2 * (first_k % prime) * rest + 1) % prime;
  return (prime - first) * small_inverse(8 * rest % prime, prime) % prime;
}

// The bits of a word that a prime below 32 strikes.
DEVICE_FN u32 strike_mask(u32 word, u32 first, u32 prime) {
  u32 pattern = 0;
  UNROLL
  for (u32 bit = 0; bit < 32; bit += prime) pattern |= 1U << bit;
  return first == kNoStrike ? 0 : pattern << (first + 32 * (prime - 1) * word) % prime;
}

// Sets the bits of the candidates that a prime divides, and those beyond the last.
DEVICE_FN void sieve_sweep_tile(const SweepTile* tile, GLOBAL const u32* RESTRICT primes, LOCAL u16* firsts,
                                LOCAL u32* struck) {
  for (u32 i = local_id(); i < max(tile->prime_count, (u32)kMaskPrimes); i += group_size()) {
    firsts[i] = (u16)(i < tile->prime_count ? first_strike(tile->exponent, tile->first_k, primes[i]) : (u32)kNoStrike);
  }
  group_sync();  // every thread reads the first strikes that others found

  for (u32 word = local_id(); 32 * word < tile->count; word += group_size()) {
    const u32 left = tile->count - 32 * word;
    struck[word] = (left < 32 ? ~0U << left : 0) | strike_mask(word, firsts[0], 3) | strike_mask(word, firsts[1], 5) |
                   strike_mask(word, firsts[2], 7) | strike_mask(word, firsts[3], 11) |
                   strike_mask(word, firsts[4], 13) | strike_mask(word, firsts[5], 17) |
                   strike_mask(word, firsts[6], 19) | strike_mask(word, firsts[7], 23) |
                   strike_mask(word, firsts[8], 29) | strike_mask(word, firsts[9], 31);
  }
  group_sync();  // those plain writes precede the atomic ones

  for (u32 i = kMaskPrimes + local_id() / kStrikeTeam; i < tile->prime_count; i += group_size() / kStrikeTeam) {
    if (firsts[i] == kNoStrike) continue;
    const u32 prime = primes[i];
    for (u32 j = firsts[i] + local_id() % kStrikeTeam * prime; j < tile->count; j += kStrikeTeam * prime) {
      atomic_or32(&struck[j / 32], 1U << j % 32);
    }
  }
  group_sync();  // all strikes precede the reading of survivors
}

// The next survivor among a thread's words, or the tile's count. Each thread has some 70, so they end nearly together.
DEVICE_FN u32 next_sweep_survivor(LOCAL const u32* struck, u32 count, u32* next_word, u32* alive) {
  for (; *alive == 0 && 32 * *next_word < count; *next_word += group_size()) *alive = ~struck[*next_word];
  if (*alive == 0) return count;
  const u32 bit = trailing_zeros32(*alive);
  *alive &= *alive - 1;
  return 32 * (*next_word - group_size()) + bit;
}

// The powering reads nothing else of a schedule that has no unrolled step.
DEVICE_FN void read_schedule(Schedule* schedule, const SweepTile* tile) {
  schedule->doublings = tile->doublings;
  schedule->start_low = tile->start_low;
  schedule->start_high = tile->start_high;
  schedule->steps = tile->steps;
  schedule->rolled_steps = tile->steps;
}

// Needs: groups of a multiple of kStrikeTeam threads. A report's row is its tile.
#define DEFINE_SWEEP(name, words)                                                                     \
  KERNEL(256)                                                                                         \
  sweep_##name(GLOBAL const SweepTile* RESTRICT tiles, GLOBAL const u32* RESTRICT primes, u32 target, \
               u32 report_capacity, GLOBAL Report* RESTRICT reports) {                                \
    SHARED u16 firsts[kSweepPrimes];                                                                  \
    SHARED u32 struck[kSweepTileWords];                                                               \
    const SweepTile tile = tiles[group_id()];                                                         \
    sieve_sweep_tile(&tile, primes, firsts, struck);                                                  \
    Schedule schedule;                                                                                \
    read_schedule(&schedule, &tile);                                                                  \
    u32 next_word = local_id();                                                                       \
    u32 alive = 0;                                                                                    \
    for (u32 j; (j = next_sweep_survivor(struck, tile.count, &next_word, &alive)) < tile.count;) {    \
      const Words q = candidate_at(tile.first, tile.stride, j, words);                                \
      const u32 q_inverse = negative_inverse(q.word[0]);                                              \
      const Report found = {group_id(), j, power_##name(q, q_inverse, &schedule)};                    \
      if (may_be_witness(found.residue.word[0], q_inverse, tile.filter_mask, target)) {               \
        const u32 slot = atomic_add32(&reports[0].row, 1);                                            \
        if (slot < report_capacity) reports[1 + slot] = found;                                        \
      }                                                                                               \
    }                                                                                                 \
  }

DEFINE_SWEEP(int32_57, 2)
DEFINE_SWEEP(int32_78, 3)
DEFINE_SWEEP(int32_117, 4)
