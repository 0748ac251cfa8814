// Trial factoring. A search kernel sieves and powers in one launch: while some groups of a multiprocessor sieve, on
// its logic units and shared memory, the others keep its multipliers busy.
#include "mersenne/gpu/kernels/power_barrett24.h"
#include "mersenne/gpu/kernels/power_fp64.h"
#include "mersenne/gpu/kernels/power_limbs.h"
#include "mersenne/gpu/kernels/power_words.h"
#include "mersenne/gpu/kernels/sieve.h"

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

DEVICE_FN void report(GLOBAL Report* reports, u32 capacity, u32 index, Words residue) {
  const u32 slot = atomic_add32(&reports[0].row, 1);
  const Report found = {group_id_y(), index, residue};
  if (slot < capacity) reports[1 + slot] = found;
}

// The shared memory holds a rank for each thread, then the tile.
#define DEFINE_SEARCH(name, words)                                                                               \
  KERNEL_RESIDENT(kGroupSize, 4)                                                                                 \
  search_##name(Launch launch, Schedule schedule, GLOBAL const Row* RESTRICT rows,                               \
                GLOBAL const Modulus* RESTRICT moduli, GLOBAL const u32* RESTRICT phases,                        \
                GLOBAL const u32* RESTRICT patterns, GLOBAL Report* RESTRICT reports DYNAMIC_SHARED_PARAMETER) { \
    LOCAL u32* ranks = DYNAMIC_SHARED(u32);                                                                      \
    LOCAL u32* tile = ranks + kGroupSize;                                                                        \
    const Row row = rows[group_id_y()];                                                                          \
    const u32 start = group_id() * 32 * kGroupSize * launch.thread_words;                                        \
    if (start >= row.count) return;                                                                              \
    if (launch.modulus_count != 0) {                                                                             \
      strike_tile(tile, ranks, start, &launch, moduli, phases + group_id_y() * launch.modulus_count, patterns);  \
    }                                                                                                            \
    group_sync(); /* all strikes precede the count */                                                            \
    rank_survivors(tile, ranks, start, row, &launch);                                                            \
    for (Walk walk = start_walk(tile, ranks, launch.thread_words); walk.left > 0; --walk.left) {                 \
      const u32 index = start + next_survivor(&walk, tile);                                                      \
      const Words q = candidate_at(row.first, launch.stride, index, words);                                      \
      const u32 q_inverse = negative_inverse(q.word[0]);                                                         \
      const Words residue = power_##name(q, q_inverse, &schedule);                                               \
      if (may_be_witness(residue.word[0], q_inverse, launch.filter_mask, schedule.target)) {                     \
        report(reports, launch.report_capacity, index, residue);                                                 \
      }                                                                                                          \
    }                                                                                                            \
  }

DEFINE_SEARCH(int32_57, 2)
DEFINE_SEARCH(int32_78, 3)
DEFINE_SEARCH(int32_92, 3)
DEFINE_SEARCH(int32_117, 4)
DEFINE_SEARCH(general, 4)
DEFINE_SEARCH(int24_71, 3)
DEFINE_SEARCH(int24_95, 3)
#if TERCET_FP64
DEFINE_SEARCH(fp64_79, 3)
DEFINE_SEARCH(fp64_81, 3)
#endif
