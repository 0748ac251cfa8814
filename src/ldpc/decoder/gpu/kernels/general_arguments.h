// What the host passes to the general kernels. It compiles as C++ too.
#ifndef TERCET_LDPC_GENERAL_ARGUMENTS_H
#define TERCET_LDPC_GENERAL_ARGUMENTS_H

// NOLINTBEGIN(modernize-use-using,performance-enum-size): this is C.

enum {
  kVectorWords = 2,  // That a thread loads at once. With one, too few bytes are on their way to keep memory busy.
  kSpanEdges = 8,    // Of a row, that a thread holds in registers.
  kTailEdges = 2,    // The last of a row in a chain.
  kFoldLines = 3,
  kCompressedLines = 3,  // For the messages of a span, where they are compressed (rules.h). A tail's never are.
  kMostLanes = 32,
  kNodeColumns = 4,  // In loading and storing, a node is so many columns, and kChunkNodes nodes interleave theirs.
  kChunkNodes = 8,
};

#define NO_COLUMN 0xFFFFFFFFu

enum { kStepLoad, kStepRows, kStepChain, kStepColumns, kStepTest, kStepStore };

// Nodes that may be taken together.
typedef struct __attribute__((aligned(16))) {
  u32 kind;
  u32 first_node;
  u32 nodes;
  u32 edges;  // For the host: the work that one frame has in it.
} Step;

// In a chain, a row that follows takes the posterior of its last column but one from the row before, which leads.
enum { kRowLeads = 1 << 29, kRowFollows = 1 << 30, kRowDegreeMask = kRowLeads - 1 };

typedef struct __attribute__((aligned(16))) {
  u32 first_edge;
  u32 degree_and_flags;
  u32 first_span;
  u32 first_fold;
} Row;

typedef struct {
  // The steps are those that load, then update, then test, then store.
  u32 first_update;
  u32 first_test;
  u32 first_store;
  u32 steps;
  // Where each table starts, in words. The steps come first.
  u32 rows;
  u32 span_columns;   // kSpanEdges for each span, filled up with NO_COLUMN.
  u32 column_starts;  // These two for flooding only.
  u32 column_edges;
  // Where each part of the state starts, in lines. The posteriors come first.
  u32 messages;
  u32 inputs;    // Flooding only; otherwise 0.
  u32 memories;  // Self-correction: a line for each span.
  u32 folds;     // Of the edges before each inner span of a long row.
  u32 lines;
} GeneralLayout;

// Frames that start together. A tile has `lanes` vectors in each line, and a slot for each value of a line.
typedef struct {
  u32 first_frame;  // Of the batch.
  u32 frames;
  u32 lanes;
  u32 busy_lane_bits;  // Only the first 2^busy_lane_bits lanes of a tile hold frames.
  u32 wants_syndrome;
} Wave;

typedef struct {
  u32 iteration;  // From 1.
  u32 step;
} Position;

// One launch's work. With several steps, or a chain, a tile has one group.
typedef struct {
  Position start;
  u32 steps;
  u32 first_tile;
} Stretch;

// NOLINTEND(modernize-use-using,performance-enum-size)

// Without early stop only the last iteration is tested and stored.
DEVICE_FN Position next_position(Position at, const GeneralLayout* layout, const BatchShape* batch, const Wave* wave) {
  ++at.step;
  if (at.step == layout->first_test && !batch->early_stop) {
    at.step = at.iteration < batch->iterations ? layout->steps : wave->wants_syndrome ? at.step : layout->first_store;
  }
  if (at.step == layout->steps) {
    ++at.iteration;
    at.step = layout->first_update;
  }
  return at;
}

#endif
