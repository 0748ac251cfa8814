// What the SIMD code and the GPU kernels share: MD6's constants, and how the host describes work to them.
#ifndef TERCET_MD6_COMPRESS_H
#define TERCET_MD6_COMPRESS_H

enum {
  kMd6InputWords = 89,   // Q, key, U, V, block; also how far back the farthest tap reaches
  kMd6HeaderWords = 25,  // those before the block
  kMd6BlockWords = 64,
  kMd6ChunkWords = 16,
  kMd6Steps = 16,  // in a round
  // The least multiple of a round that holds the 89 live words: unrolled by six rounds, every index is a constant.
  kMd6RingWords = 96,
  kMd6RingRounds = 6,
  kMd6WideGroup = 64,        // threads
  kMd6CooperativeGroup = 32  // threads
};

// The first 960 fraction bits of the square root of 6.
CONSTANT u64 kMd6Q[15] = {0x7311c2812425cfa0UL, 0x6432286434aac8e7UL, 0xb60450e9ef68b7c1UL, 0xe8fb23908d9f06f1UL,
                          0xdd2e76cba691e5bfUL, 0x0cd0d63b2c30bc41UL, 0x1f8ccf6823058f8aUL, 0x54e5ed5b88e3775dUL,
                          0x4ad12aae0a6d6031UL, 0x3e7f16bb88222e0dUL, 0x8af8671d3fb50c2cUL, 0x995ad1178bd25c31UL,
                          0xc878c1dd04c4b633UL, 0x3b72066c7a1552acUL, 0x0d6f3522631effcbUL};

// The shift distances of the 16 steps, a byte each from the top down, so that a constant step gives a constant.
DEVICE_FN u32 md6_distance(u64 first_eight, u64 last_eight, u32 step) {
  return (u32)((step < 8 ? first_eight : last_eight) >> (56 - 8 * (step % 8))) & 0xff;
}
// 10 5 13 10 11 12 2 7, 14 15 7 13 11 7 6 12
DEVICE_FN u32 md6_right_shift(u32 step) { return md6_distance(0x0a050d0a0b0c0207UL, 0x0e0f070d0b07060cUL, step); }
// 11 24 9 16 15 9 27 15, 6 2 29 8 15 5 31 9
DEVICE_FN u32 md6_left_shift(u32 step) { return md6_distance(0x0b1809100f091b0fUL, 0x06021d080f051f09UL, step); }

#define MD6_FIRST_ROUND_CONSTANT 0x0123456789abcdefUL
#define MD6_ROUND_CONSTANT_MASK 0x7311c2812425cfa0UL
// The halves of the rotation stand apart, or they would become an LLVM intrinsic that Oclgrind cannot run.
DEVICE_FN u64 md6_next_round_constant(u64 previous) {
  return previous << 1 ^ (previous & MD6_ROUND_CONSTANT_MASK) ^ previous >> 63;
}

// What all compressions of a hash have in common.
typedef struct {
  u64 key[8];
  u64 control;  // the word V with z = 0 and p = 0
  u64 rounds;
} Md6Setup;

// Neighbouring nodes of one level: node i compresses block i into chunk i.
typedef struct {
  u64 first_id;      // the word U of the first node
  u64 last_control;  // the word V of the last; only that one can be padded, or be the root
  u64 count;
} Md6Row;

// A node of a batch, whose blocks and chunks all lie in one arena.
typedef struct {
  u64 id;
  u64 control;
  u32 block;  // where its input is, counted in blocks
  u32 chunk;  // where its output goes, counted in chunks
} Md6Node;

#endif  // TERCET_MD6_COMPRESS_H
