// What passes between the host and sampler.cl. It compiles as C++ too; every field is 32 bits wide, so the layouts
// agree. sampler.hpp defines what they mean.
#ifndef TERCET_LDPC_SAMPLER_ARGUMENTS_H
#define TERCET_LDPC_SAMPLER_ARGUMENTS_H

// NOLINTBEGIN(modernize-use-using,performance-enum-size): this is C.

// How to make one frame.
typedef struct {
  unsigned from;  // Slots.
  unsigned to;
  unsigned word;  // Which of the 32 codewords it sends.
  unsigned mean;  // A component of the mixture, unless the gain is 0.
  unsigned shift;
  float gain;
} Draw;

// What the frames of a batch share.
typedef struct {
  unsigned key0;
  unsigned key1;
  unsigned first;  // The number of its first frame under that key.
  float keep;
  float fresh;
} Move;

// What the decoder made of a frame.
typedef struct {
  unsigned iterations;
  unsigned converged;
  unsigned failed;  // 1 if a data column is wrong.
  // The least posterior, signed by the bit sent: of the judged columns if it has converged, else of the data.
  float least;
  unsigned wrong;  // If it failed: the wrong columns, and the checks that they leave odd. Otherwise 0.
  unsigned odd;
} DrawVerdict;

typedef struct {
  unsigned frames;
  unsigned columns;
  unsigned pitch;  // From one slot to the next.
  unsigned rows;
  unsigned z;
  unsigned ties_decide_one;
} SamplerSizes;

enum {
  kNoiseLanes = 16,
  kNoiseBlock = 4 * kNoiseLanes,
  kJudgedColumn = 1,  // The roles of a column.
  kDataColumn = 2,
  kSamplerGroup = 64,
};

// NOLINTEND(modernize-use-using,performance-enum-size)

#endif
