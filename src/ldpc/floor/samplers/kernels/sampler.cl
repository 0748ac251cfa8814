// The floor estimator's steps around the decoder, as sampler.hpp defines them.
#include "ldpc/floor/samplers/kernels/sampler_arguments.h"
#include "ldpc/link/kernels/channel.h"

DEVICE_FN float signed_by_bit(float value, u32 bits, u32 word) {
  return float_from_bits(float_bits(value) ^ (bits >> word << 31));
}

DEVICE_FN u32 shifted_column(u32 block, u32 offset, u32 shift, u32 z) {
  return block + offset + shift - (offset + shift >= z ? z : 0);
}

// A thread to the four values that one block of random words gives. They lie kNoiseLanes apart.
KERNEL(256)
draw_frames(SamplerSizes sizes, Move move, GLOBAL const Draw* RESTRICT draws, GLOBAL const float* RESTRICT signals,
            GLOBAL const float* RESTRICT slopes, GLOBAL const u32* RESTRICT words, GLOBAL float* slots,
            GLOBAL float* RESTRICT llrs) {
  const u32 frame = global_id() / (sizes.pitch / 4);
  if (frame >= sizes.frames) return;
  const u32 block = global_id() % (sizes.pitch / 4) / kNoiseLanes;
  const u32 lane = global_id() % kNoiseLanes;
  const Draw draw = draws[frame];
  const RandomWords random =
      random_words(move.key0, move.key1, STREAM_NOISE, (u64)(move.first + frame) * kNoiseLanes + lane, block);
  const NormalPair low = normal_pair(random.x, random.y);
  const NormalPair high = normal_pair(random.z, random.w);
  const float samples[4] = {low.first, low.second, high.first, high.second};
  UNROLL
  for (u32 i = 0; i < 4; ++i) {
    const u32 column = block * kNoiseBlock + i * kNoiseLanes + lane;
    float noise = move.fresh * samples[i];
    if (move.keep != 0) noise = fma(move.keep, slots[(u64)draw.from * sizes.pitch + column], noise);
    slots[(u64)draw.to * sizes.pitch + column] = noise;
    if (column >= sizes.columns) continue;
    llrs[(u64)frame * sizes.columns + column] =
        signed_by_bit(fma(-slopes[column], noise, signals[column]), words[column], draw.word);
  }
}

// kNoiseLanes threads to a frame, after draw_frames. A mean has each column once.
KERNEL(256)
add_means(SamplerSizes sizes, GLOBAL const Draw* RESTRICT draws, GLOBAL const float* RESTRICT signals,
          GLOBAL const float* RESTRICT slopes, GLOBAL const u32* RESTRICT words, GLOBAL const u32* RESTRICT starts,
          GLOBAL const u32* RESTRICT blocks, GLOBAL const u32* RESTRICT offsets, GLOBAL const float* RESTRICT means,
          GLOBAL float* RESTRICT slots, GLOBAL float* RESTRICT llrs) {
  const u32 frame = global_id() / kNoiseLanes;
  if (frame >= sizes.frames) return;
  const Draw draw = draws[frame];
  if (draw.gain == 0) return;
  for (u32 entry = starts[draw.mean] + global_id() % kNoiseLanes; entry < starts[draw.mean + 1]; entry += kNoiseLanes) {
    const u32 column = shifted_column(blocks[entry], offsets[entry], draw.shift, sizes.z);
    GLOBAL float* noise = slots + (u64)draw.to * sizes.pitch + column;
    *noise = fma(draw.gain, means[entry], *noise);
    llrs[(u64)frame * sizes.columns + column] =
        signed_by_bit(fma(-slopes[column], *noise, signals[column]), words[column], draw.word);
  }
}

DEVICE_FN u32 is_wrong(float posterior, u32 bits, u32 word, u32 role, u32 ties_decide_one) {
  const u32 decision = posterior < 0 || (posterior == 0 && ties_decide_one != 0) ? 1 : 0;
  return role != 0 ? decision ^ (bits >> word & 1) : 0;
}

// Between a float's bits and a number that keeps the floats' order.
DEVICE_FN u32 rank_of_float(float value) {
  const u32 bits = float_bits(value);
  return bits >> 31 != 0 ? ~bits : bits | 0x80000000U;
}
DEVICE_FN float float_of_rank(u32 rank) { return float_from_bits(rank >> 31 != 0 ? rank & 0x7FFFFFFFU : ~rank); }

// A group to a frame.
KERNEL(kSamplerGroup)
judge_frames(SamplerSizes sizes, GLOBAL const Draw* RESTRICT draws, GLOBAL const u8* RESTRICT roles,
             GLOBAL const u32* RESTRICT words, GLOBAL const u32* RESTRICT row_starts,
             GLOBAL const u32* RESTRICT row_columns, GLOBAL const float* RESTRICT all_posteriors,
             GLOBAL const u32* RESTRICT iterations, GLOBAL const u8* RESTRICT converged,
             GLOBAL DrawVerdict* RESTRICT verdicts) {
  SHARED u32 least_rank;
  SHARED u32 wrong_data;
  SHARED u32 wrong_columns;
  SHARED u32 odd_rows;
  const u32 frame = group_id();
  const u32 word = draws[frame].word;
  GLOBAL const float* posteriors = all_posteriors + (u64)frame * sizes.columns;
  if (local_id() == 0) {
    least_rank = 0xFFFFFFFFU;
    wrong_data = wrong_columns = odd_rows = 0;
  }
  group_sync();  // orders the clearing before the sums

  const u32 ranked = converged[frame] != 0 ? kJudgedColumn : kDataColumn;
  float least = float_from_bits(0x7F800000U);
  u32 wrong = 0;
  u32 failed = 0;
  for (u32 column = local_id(); column < sizes.columns; column += group_size()) {
    const u32 role = roles[column];
    if ((role & ranked) != 0) least = fmin(least, signed_by_bit(posteriors[column], words[column], word));
    const u32 error = is_wrong(posteriors[column], words[column], word, role, sizes.ties_decide_one);
    wrong += error;
    failed |= (role & kDataColumn) != 0 ? error : 0;
  }
  atomic_min32(&least_rank, rank_of_float(least));
  if (wrong != 0) atomic_add32(&wrong_columns, wrong);
  if (failed != 0) atomic_or32(&wrong_data, 1U);
  group_sync();  // orders those sums before the test of wrong_data

  u32 odd = 0;
  for (u32 row = wrong_data != 0 ? local_id() : sizes.rows; row < sizes.rows; row += group_size()) {
    u32 parity = 0;
    for (u32 edge = row_starts[row]; edge < row_starts[row + 1]; ++edge) {
      const u32 column = row_columns[edge];
      parity ^= is_wrong(posteriors[column], words[column], word, roles[column], sizes.ties_decide_one);
    }
    odd += parity;
  }
  if (odd != 0) atomic_add32(&odd_rows, odd);
  group_sync();  // orders the last sum before the verdict

  if (local_id() != 0) return;
  GLOBAL DrawVerdict* verdict = verdicts + frame;
  verdict->iterations = iterations[frame];
  verdict->converged = converged[frame];
  verdict->failed = wrong_data;
  verdict->least = float_of_rank(least_rank);
  verdict->wrong = wrong_data != 0 ? wrong_columns : 0;
  verdict->odd = odd_rows;
}

// A group to a frame, from number `first` of those chosen. Each thread sums its share of the components' shifts,
// relative to the largest term so far. Exponents are binary.
KERNEL(kSamplerGroup)
weigh_frames(SamplerSizes sizes, u32 components, u32 first, GLOBAL const u32* RESTRICT chosen,
             GLOBAL const u32* RESTRICT starts, GLOBAL const u32* RESTRICT blocks, GLOBAL const u32* RESTRICT offsets,
             GLOBAL const float* RESTRICT means, GLOBAL const float* RESTRICT biases,
             GLOBAL const float* RESTRICT slots, GLOBAL float* RESTRICT log_ratios) {
  SHARED float all_largest[kSamplerGroup];
  SHARED float all_sums[kSamplerGroup];
  const u32 frame = first + group_id();
  GLOBAL const float* noise = slots + (u64)chosen[frame] * sizes.pitch;
  float largest = -1e30F;
  float sum = 0;
  for (u32 term = local_id(); term < components * sizes.z; term += group_size()) {
    const u32 mean = term / sizes.z;
    const u32 shift = term % sizes.z;
    float exponent = biases[mean];
    for (u32 entry = starts[mean]; entry < starts[mean + 1]; ++entry) {
      exponent = fma(means[entry], noise[shifted_column(blocks[entry], offsets[entry], shift, sizes.z)], exponent);
    }
    exponent *= 1.44269504F;
    const float ratio = fast_exp2(fmax(-fabs(exponent - largest), -100.0F));
    sum = exponent > largest ? fma(sum, ratio, 1.0F) : sum + ratio;
    largest = fmax(largest, exponent);
  }
  all_largest[local_id()] = largest;
  all_sums[local_id()] = sum;
  group_sync();  // orders those writes before the first thread's reads

  if (local_id() != 0) return;
  for (u32 thread = 1; thread < group_size(); ++thread) largest = fmax(largest, all_largest[thread]);
  sum = 0;
  for (u32 thread = 0; thread < group_size(); ++thread) {
    sum = fma(all_sums[thread], fast_exp2(fmax(all_largest[thread] - largest, -100.0F)), sum);
  }
  log_ratios[frame] = 0.693147181F * (largest + fast_log2(sum));
}

// A group to a frame.
KERNEL(kSamplerGroup)
sum_squares(SamplerSizes sizes, GLOBAL const u32* RESTRICT chosen, GLOBAL const float* RESTRICT slots,
            GLOBAL float* RESTRICT energies) {
  SHARED float all_sums[kSamplerGroup];
  GLOBAL const float* noise = slots + (u64)chosen[group_id()] * sizes.pitch;
  float sum = 0;
  for (u32 at = local_id(); at < sizes.pitch; at += group_size()) sum = fma(noise[at], noise[at], sum);
  all_sums[local_id()] = sum;
  group_sync();  // orders those writes before the first thread's reads

  if (local_id() != 0) return;
  for (u32 thread = 1; thread < group_size(); ++thread) sum += all_sums[thread];
  energies[group_id()] = sum;
}

// A thread to a value.
KERNEL(256)
gather_noise(SamplerSizes sizes, GLOBAL const u32* RESTRICT chosen, GLOBAL const float* RESTRICT slots,
             GLOBAL float* RESTRICT gathered) {
  const u32 frame = global_id() / sizes.pitch;
  if (frame >= sizes.frames) return;
  gathered[global_id()] = slots[(u64)chosen[frame] * sizes.pitch + global_id() % sizes.pitch];
}
