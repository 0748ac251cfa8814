// A FrameMap on the device: from a user's frames to a decoder's, and back. A batch has fewer than 2^32 values.
#include "ldpc/arrays/kernels/frame_arguments.h"

#define NO_SOURCE 0xFFFFFFFFu     // Selection::kNone
#define KNOWN_COLUMN 0x80000000u  // In `starts`.
#define INFINITY_BITS 0x7F800000u

// A group takes kGatherRun columns of one frame for each of its threads. Column c has the inputs
// sources[starts[c] .. starts[c + 1]), from `floats` or else from `bytes`. If `llrs` is null, the floats are the LLRs
// already, and are only looked at.
KERNEL(256)
gather_llrs(MapShape map, GLOBAL const u32* RESTRICT starts, GLOBAL const u32* RESTRICT sources,
            GLOBAL const float* RESTRICT floats, GLOBAL const i8* RESTRICT bytes, GLOBAL const u8* RESTRICT syndromes,
            GLOBAL float* RESTRICT llrs, GLOBAL u32* status) {
  SHARED u32 group_informed;
  if (local_id() == 0) group_informed = 0;
  group_sync();  // orders that before the adding

  const u32 groups_each = group_count() / map.frames;
  const u32 frame = group_id() / groups_each;
  const u32 first = group_id() % groups_each * kGatherRun * group_size() + local_id();
  const u32 first_syndrome = map.columns - map.syndrome_bits;
  u32 informed = 0;
  u32 nan = 0;
  UNROLL
  for (u32 i = 0; i < kGatherRun; ++i) {
    const u32 column = first + i * group_size();
    if (column >= map.columns) continue;
    float sum = 0;
    if (!llrs) {
      sum = floats[frame * map.inputs + column];
      if (isnan(sum)) nan = max(nan, ~(frame * map.inputs + column));
    } else if (column >= first_syndrome) {
      const u32 bit = syndromes[frame * map.syndrome_bits + column - first_syndrome];
      if (bit > 1) status[kStatusNoBit] = 1;
      sum = float_from_bits(INFINITY_BITS | bit << 31);
    } else if (starts[column] & KNOWN_COLUMN) {
      sum = float_from_bits(INFINITY_BITS);
    } else {
      for (u32 entry = starts[column]; entry < (starts[column + 1] & ~KNOWN_COLUMN); ++entry) {
        const u32 index = frame * map.inputs + sources[entry];
        const float llr = (floats ? floats[index] : (float)bytes[index]) * map.input_factor;
        if (isnan(llr)) nan = max(nan, ~index);
        sum = sum == -llr ? 0.0f : sum + llr;  // Infinities may cancel.
      }
    }
    if (llrs) llrs[frame * map.columns + column] = sum;
    informed += sum != 0 ? 1 : 0;
  }
  if (nan != 0) atomic_max32(status + kStatusNan, nan);
  atomic_add32(&group_informed, informed);
  group_sync();  // orders the adding before the reading
  if (local_id() == 0) atomic_add32(status + kStatusFrames + frame, group_informed);
}

// A thread to each bit of a syndrome, or without those to each frame. Takes back the convergence of a frame that knows
// too little, or whose decisions, `stride` bytes a frame, have changed its syndrome.
KERNEL(256)
amend_convergence(MapShape map, GLOBAL const u32* RESTRICT status, GLOBAL const u8* RESTRICT syndromes,
                  GLOBAL const u8* RESTRICT decisions, u32 stride, GLOBAL u8* converged) {
  const u32 each = max(map.syndrome_bits, 1u);
  const u32 frame = global_id() / each;
  const u32 column = map.columns - map.syndrome_bits + global_id() % each;
  if (frame >= map.frames) return;
  const bool changed = map.syndrome_bits != 0 && decisions[frame * stride + column] != syndromes[global_id()];
  if (changed || status[kStatusFrames + frame] < map.least_informed) converged[frame] = 0;
}

DEVICE_FN u32 picked_bit(PickShape shape, GLOBAL const u32* sources, GLOBAL const u8* frame, u32 index) {
  const u32 source = index < shape.count ? sources[index] : NO_SOURCE;
  if (source == NO_SOURCE) return 0;
  return shape.from_packed ? frame[source / 8] >> (7 - source % 8) & 1 : frame[source];
}

// A thread to each byte of `to`.
KERNEL(256)
pick_bits(PickShape shape, GLOBAL const u32* RESTRICT sources, GLOBAL const u8* RESTRICT from, GLOBAL u8* RESTRICT to) {
  const u32 to_bytes = shape.to_packed ? (shape.count + 7) / 8 : shape.count;
  const u32 frame = global_id() / to_bytes;
  const u32 index = global_id() % to_bytes;
  if (frame >= shape.frames) return;
  from += frame * shape.from_bytes;
  u32 byte = 0;
  if (shape.to_packed) {
    UNROLL
    for (u32 i = 0; i < 8; ++i) byte = 2 * byte + picked_bit(shape, sources, from, 8 * index + i);
  } else {
    byte = picked_bit(shape, sources, from, index);
  }
  to[global_id()] = (u8)byte;
}

// A thread to each of `count` posteriors of each frame. Either output may be null.
KERNEL(256)
pick_posteriors(u32 frames, u32 count, u32 stride, float sign, float llr_scale, GLOBAL const u32* RESTRICT sources,
                GLOBAL const float* RESTRICT from, GLOBAL float* RESTRICT floats, GLOBAL i8* RESTRICT integers) {
  if (global_id() / count >= frames) return;
  const float posterior = from[global_id() / count * stride + sources[global_id() % count]];
  if (floats) floats[global_id()] = sign * posterior + 0.0f;
  if (integers) integers[global_id()] = (i8)(i32)rint(posterior * llr_scale);
}
