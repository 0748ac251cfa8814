// What the host passes to chain.cl. It compiles as C++ too; every field is 32 bits wide, so the layouts agree.
#ifndef TERCET_LDPC_CHAIN_ARGUMENTS_H
#define TERCET_LDPC_CHAIN_ARGUMENTS_H

// NOLINTBEGIN(modernize-use-using,performance-enum-size): this is C.

typedef struct {
  u32 first_low;  // The number of the batch's first frame.
  u32 first_high;
  u32 frames;
  u32 columns;
  u32 data_columns;
  u32 words;  // Of the encoder, for each 32 frames; 0 if only zeros are sent.
} Chain;

// A step of the encoder: word `target` is the XOR of the words sources[first + i * stride], i < count.
typedef struct {
  u32 target;
  u32 first;
  u32 count;
  u32 stride;
} EncoderStep;

enum {
  kDirectRun = 16,  // Frames for which a thread of send_directly makes its LLRs. It divides 32.
};

// NOLINTEND(modernize-use-using,performance-enum-size)

#endif
