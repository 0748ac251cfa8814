// Trial factoring. A search kernel sieves and powers in one launch: while some groups of a multiprocessor sieve, on
// its logic units, shared memory and the L2 cache, the others keep its multipliers busy.
//
// The host may define GROUP_SIZE, and ONLY_SEARCH as one of the last lines, to build that kernel alone.
#include "mersenne/gpu/kernels/deep_sieve.h"
#include "mersenne/gpu/kernels/power_barrett24.h"
#include "mersenne/gpu/kernels/power_fp32.h"
#include "mersenne/gpu/kernels/power_fp64.h"
#include "mersenne/gpu/kernels/power_limbs.h"
#include "mersenne/gpu/kernels/power_words.h"
#include "mersenne/gpu/kernels/sieve.h"

DEVICE_FN void report(GLOBAL Report* reports, u32 capacity, u32 index, Words residue) {
  const u32 slot = atomic_add32(&reports[0].row, 1);
  const Report found = {group_id_y(), index, residue};
  if (slot < capacity) reports[1 + slot] = found;
}

// The shared memory holds a rank for each thread, then the tile.
#define DEFINE_SEARCH(name, words)                                                                             \
  KERNEL_RESIDENT(kGroupSize, 4)                                                                               \
  search_##name(Launch launch, Schedule schedule, GLOBAL const Row* RESTRICT rows,                             \
                GLOBAL const Modulus* RESTRICT moduli, GLOBAL const u32* RESTRICT phases,                      \
                GLOBAL const u32* RESTRICT patterns, GLOBAL const DeepPrime* RESTRICT deep_primes,             \
                GLOBAL const u32* RESTRICT bitmap, GLOBAL u32* RESTRICT next_bitmap,                           \
                GLOBAL Report* RESTRICT reports DYNAMIC_SHARED_PARAMETER) {                                    \
    LOCAL u32* ranks = DYNAMIC_SHARED(u32);                                                                    \
    LOCAL u32* tile = ranks + kGroupSize;                                                                      \
    const Row row = rows[group_id_y()];                                                                        \
    const u32 start = group_id() * 32 * kGroupSize * launch.thread_words;                                      \
    const DeepTables deep = {deep_primes, next_bitmap, deep_rounds(words)};                                    \
    if (start >= row.count) {                                                                                  \
      strike_shares(&launch, rows, &deep);                                                                     \
      return;                                                                                                  \
    }                                                                                                          \
    if (launch.modulus_count != 0) {                                                                           \
      strike_tile(tile, ranks, start, &launch, moduli, phases + group_id_y() * launch.modulus_count, patterns, \
                  bitmap + (row.first_word + start / 32));                                                     \
    }                                                                                                          \
    group_sync(); /* all strikes precede the count */                                                          \
    rank_survivors(tile, ranks, start, row, &launch);                                                          \
    strike_shares(&launch, rows, &deep);                                                                       \
    for (Survivors own = own_survivors(tile, ranks, launch.thread_words); own.left > 0; --own.left) {          \
      const u32 index = start + next_survivor(&own, tile);                                                     \
      const Words q = candidate_at(row.first, launch.stride, index, words);                                    \
      const u32 q_inverse = negative_inverse(q.word[0]);                                                       \
      const Words residue = power_##name(q, q_inverse, &schedule);                                             \
      if (may_be_witness(residue.word[0], q_inverse, launch.filter_mask, schedule.target)) {                   \
        report(reports, launch.report_capacity, index, residue);                                               \
      }                                                                                                        \
    }                                                                                                          \
  }

#ifdef ONLY_SEARCH
ONLY_SEARCH
#else
DEFINE_SEARCH(int32_57, 2)
DEFINE_SEARCH(int32_78, 3)
DEFINE_SEARCH(int32_92, 3)
DEFINE_SEARCH(int32_117, 4)
DEFINE_SEARCH(general, 4)
DEFINE_SEARCH(fp32_80, 3)
DEFINE_SEARCH(int24_71, 3)
DEFINE_SEARCH(int24_95, 3)
#if TERCET_FP64
DEFINE_SEARCH(fp64_79, 3)
DEFINE_SEARCH(fp64_81, 3)
#endif
#endif
