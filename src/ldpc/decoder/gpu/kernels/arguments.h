// What the host passes to the kernels. It compiles as C++ too; every field is 32 bits wide, so the layouts agree.
#ifndef TERCET_LDPC_ARGUMENTS_H
#define TERCET_LDPC_ARGUMENTS_H

// NOLINTBEGIN(modernize-use-using,performance-enum-size): this is C.

// As in the enumerations Rule and Precision.
enum { kRuleSpa, kRuleMs, kRuleNms, kRuleOms, kRuleScms, kRuleAmin, kRuleCount };
enum { kPrecisionF32, kPrecisionF16, kPrecisionI8 };

// The decoder's arithmetic. A specialised kernel has constants for the first four fields, and
// knows whether the fifth is 0.
typedef struct {
  u32 rule;
  u32 is_min_sum;
  u32 precision;
  u32 zero_decides_one;
  u32 last_correction;  // The last iteration, from 0, that has a factor or offset of its own.
  float input_scale;    // Sum-product works in powers of 2, so its scale is log2(e).
  float input_limit;    // These two for fixed point only.
  float known;
  float inverse_scale;
  // These are words (words.h), in the kernel's format.
  u32 cap;           // No check's message is larger, before factor or offset.
  u32 weight;        // A message counts this many times in a posterior: the factor in fp16, and otherwise 1.
  u32 minus_weight;  // Of the iteration before, whose messages are taken out again.
  u32 correction;    // The factor of nms, or the offset of oms.
} Numbers;

typedef struct {
  u32 frames;
  u32 columns;         // LLRs of a frame.
  u32 output_columns;  // The first so many columns of a frame are written out.
  u32 output_stride;   // From one frame's output to the next one's.
  u32 iterations;      // At most.
  u32 early_stop;
  u32 budget;  // A group that has run so many iterations in this launch takes no more frames.
  u32 zero;    // See opaque().
} BatchShape;

// NOLINTEND(modernize-use-using,performance-enum-size)

#endif
