// What the host passes to frames.cl. It compiles as C++ too; every field is 32 bits wide, so the layouts agree.
#ifndef TERCET_LDPC_FRAME_ARGUMENTS_H
#define TERCET_LDPC_FRAME_ARGUMENTS_H

// NOLINTBEGIN(modernize-use-using,performance-enum-size): this is C.

// A FrameMap's numbers.
typedef struct {
  u32 frames;
  u32 inputs;
  u32 columns;
  u32 syndrome_bits;
  u32 least_informed;
  float input_factor;
} MapShape;

// Frames of bits, in and out.
typedef struct {
  u32 frames;
  u32 from_bytes;  // Of a frame.
  u32 from_packed;
  u32 count;  // The bits that are picked from each.
  u32 to_packed;
} PickShape;

enum {
  kGatherRun = 8,  // Columns that a thread of gather_llrs makes.
  // The words of `status`: the complement of the first NaN's index, or 0; whether a syndrome has a byte that is no
  // bit; and then for each frame how many of its LLRs are not 0.
  kStatusNan = 0,
  kStatusNoBit = 1,
  kStatusFrames = 2,
};

// NOLINTEND(modernize-use-using,performance-enum-size)

#endif
