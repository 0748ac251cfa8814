// What the host passes to blocks.cl. It compiles as C++ too; every field is 32 bits wide, so the layouts agree.
#ifndef TERCET_LDPC_BLOCK_ARGUMENTS_H
#define TERCET_LDPC_BLOCK_ARGUMENTS_H

// NOLINTBEGIN(modernize-use-using,performance-enum-size): this is C.

// The blocks that a round sends: those of a list of BlockId, or with no list all of each frame in turn.
typedef struct {
  u32 first_low;  // The number of the batch's first frame.
  u32 first_high;
  u32 count;
  u32 listed;
  u32 frame_blocks;
  u32 stride;
  u32 direct_stride;
  u32 columns;  // Of the round's graph.
  u32 slots;
  u32 first_column;
} Blocks;

// A BlockLayout.
typedef struct {
  u32 first_bit;
  u32 bits;
  u32 columns;
  u32 payload;
} BlockShape;

// The rest of a BlockFault.
typedef struct {
  u32 wrong_payload;
  u32 block_syndrome;
  u32 frame_syndrome;
  u32 any_one;
} FaultDetails;

enum {
  kBlockThreads = 32,  // That compare one block.
  kCheckRun = 256,     // The most places that a thread of add_check_bits sums.
};

// NOLINTEND(modernize-use-using,performance-enum-size)

#endif
