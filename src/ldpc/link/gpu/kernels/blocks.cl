// What a standard link adds to chain.cl: outer codes, and channel and comparison for any list of blocks.
//
// `words` has each bundle's places (frame_plan.hpp), with a bit for each of its 32 frames.
#include "ldpc/link/gpu/kernels/block_arguments.h"
#include "ldpc/link/kernels/channel.h"

// One block of the round.
typedef struct {
  u64 frame;
  u32 block;
  u64 bundle_start;  // In `words`.
} BlockPlace;

DEVICE_FN BlockPlace block_at(Blocks blocks, GLOBAL const u32* list, u32 index) {
  const u32 offset = blocks.listed != 0 ? list[2 * index] : index / blocks.frame_blocks;
  BlockPlace place;
  place.frame = ((u64)blocks.first_high << 32 | blocks.first_low) + offset;
  place.block = blocks.listed != 0 ? list[2 * index + 1] : index % blocks.frame_blocks;
  place.bundle_start = (u64)((blocks.first_low % 32 + offset) / 32) * blocks.frame_blocks * blocks.stride;
  return place;
}

// A thread to one check bit of one CheckRun of a bundle. No run holds a target.
KERNEL(256)
add_check_bits(u32 bundles, u32 places, u32 run_count, GLOBAL const uint4* RESTRICT runs, u32 bits, u32 length,
               GLOBAL const u32* RESTRICT masks, GLOBAL const u32* RESTRICT targets, GLOBAL u32* words) {
  const u32 bit = global_id() % bits;
  const u32 bundle = global_id() / bits / run_count;
  if (bundle >= bundles) return;
  const uint4 run = runs[global_id() / bits % run_count];  // first_place, count, first_bit, first_target
  words += (u64)bundle * places;
  masks += (u64)(bit / 32) * length + run.z;
  u32 sum = 0;
  for (u32 i = 0; i < run.y; ++i) sum ^= words[run.x + i] & (0 - (masks[i] >> bit % 32 & 1));
  atomic_xor32(words + run.w + targets[bit], sum);
}

// A direct round; a thread to 4 columns of a block. `kinds` has a byte for each place.
KERNEL(256)
send_blocks_directly(Blocks blocks, ChannelSettings link, GLOBAL const u32* RESTRICT list,
                     GLOBAL const u32* RESTRICT kinds, GLOBAL const u32* RESTRICT words, GLOBAL float* RESTRICT llrs) {
  const u32 fours = (blocks.columns + 3) / 4;
  const u32 index = global_id() / fours;
  const u32 column = 4 * (global_id() % fours);
  if (index >= blocks.count) return;
  const BlockPlace own = block_at(blocks, list, index);
  const u32 place = own.block * blocks.stride + column;
  const uint4 four_words = *(GLOBAL const uint4*)(words + own.bundle_start + place);
  const u32 sent[4] = {four_words.x, four_words.y, four_words.z, four_words.w};
  const u32 four_kinds = kinds[place / 4];

  const u32 slot = own.block * blocks.direct_stride + column;
  const RandomWords random = random_words(link.key0, link.key1, STREAM_NOISE, own.frame, slot / 4);
  const NormalPair low = normal_pair(random.x, random.y);
  const NormalPair high = normal_pair(random.z, random.w);
  float values[4] = {low.first, low.second, high.first, high.second};
  UNROLL
  for (u32 i = 0; i < 4; ++i) {
    const u32 kind = four_kinds >> 8 * i & 0xFF;
    const float unsent = float_from_bits(kind == COLUMN_KNOWN ? 0x7F800000u : 0);
    values[i] = kind == COLUMN_SENT ? direct_llr(link, sent[i] >> (u32)own.frame % 32 & 1, values[i]) : unsent;
  }
  store_four_llrs(llrs + (u64)index * blocks.columns, blocks.columns, column, values);
}

// Any round; a thread to an LLR.
KERNEL(256)
send_blocks(Blocks blocks, ChannelSettings link, GLOBAL const u32* RESTRICT list, GLOBAL const u8* RESTRICT kinds,
            GLOBAL const float* RESTRICT points, GLOBAL const u32* RESTRICT slot_columns,
            GLOBAL const u32* RESTRICT column_slot_starts, GLOBAL const u32* RESTRICT column_slots,
            GLOBAL const u8* RESTRICT slot_flips, GLOBAL const u32* RESTRICT words, GLOBAL float* RESTRICT llrs) {
  const u32 index = global_id() / blocks.columns;
  if (index >= blocks.count) return;
  const BlockPlace own = block_at(blocks, list, index);
  const u32 place = own.block * blocks.stride + global_id() % blocks.columns;
  const LinkTables tables = {points, slot_columns, column_slot_starts, column_slots, slot_flips};
  llrs[global_id()] = kinds[place] == COLUMN_KNOWN
                          ? float_from_bits(0x7F800000u)
                          : column_llr(link, tables, words + own.bundle_start, own.frame, place, blocks.slots);
}

// kBlockThreads threads to a block, which has `fours` words of `decisions`, with a byte to a column.
KERNEL(256)
count_block_errors(Blocks blocks, GLOBAL const u32* RESTRICT list, GLOBAL const BlockShape* RESTRICT shapes, u32 fours,
                   GLOBAL const u32* RESTRICT words, GLOBAL const u32* RESTRICT decisions, GLOBAL u32* bit_errors) {
  const u32 index = global_id() / kBlockThreads;
  if (index >= blocks.count) return;
  const BlockPlace own = block_at(blocks, list, index);
  const u32 columns = shapes[own.block].columns;
  const u32 shift = (u32)own.frame % 32;
  GLOBAL const uint4* sent = (GLOBAL const uint4*)(words + own.bundle_start + own.block * blocks.stride);
  u32 count = 0;
  for (u32 four = global_id() % kBlockThreads; 4 * four < blocks.first_column + columns; four += kBlockThreads) {
    const uint4 right = sent[four];
    const u32 bytes = (right.x >> shift & 1) | (right.y >> shift & 1) << 8 | (right.z >> shift & 1) << 16 |
                      (right.w >> shift & 1) << 24;
    for (u32 wrong = (bytes ^ decisions[(u64)index * fours + four]) & 0x01010101u; wrong != 0; wrong &= wrong - 1) {
      count += 4 * four + trailing_zeros32(wrong) / 8 - blocks.first_column < columns ? 1 : 0;
    }
  }
  if (count != 0) atomic_add32(bit_errors + index, count);
}

// kBlockThreads threads to each of chain.cl's failures. The masks are those of the CRCs, or null.
KERNEL(256)
describe_faults(Blocks blocks, GLOBAL const u32* RESTRICT list, GLOBAL const BlockShape* RESTRICT shapes, u32 fours,
                GLOBAL const u32* RESTRICT words, GLOBAL const u8* RESTRICT decisions, u32 failure_count,
                GLOBAL const u32* RESTRICT failures, GLOBAL const u32* RESTRICT block_masks,
                GLOBAL const u32* RESTRICT frame_masks, GLOBAL FaultDetails* details) {
  const u32 failure = global_id() / kBlockThreads;
  if (failure >= failure_count) return;
  const u32 index = failures[3 * failure];
  const BlockPlace own = block_at(blocks, list, index);
  const BlockShape shape = shapes[own.block];
  words += own.bundle_start + own.block * blocks.stride + blocks.first_column;
  decisions += (u64)index * 4 * fours + blocks.first_column;
  FaultDetails part = {0, 0, 0, 0};
  for (u32 i = global_id() % kBlockThreads; i < shape.columns; i += kBlockThreads) {
    part.any_one |= decisions[i];
    if (decisions[i] == (words[i] >> (u32)own.frame % 32 & 1)) continue;
    if (i < shape.payload) ++part.wrong_payload;
    if (block_masks != 0) part.block_syndrome ^= block_masks[i];
    if (frame_masks != 0 && i < shape.bits) part.frame_syndrome ^= frame_masks[shape.first_bit + i];
  }
  atomic_add32(&details[failure].wrong_payload, part.wrong_payload);
  atomic_xor32(&details[failure].block_syndrome, part.block_syndrome);
  atomic_xor32(&details[failure].frame_syndrome, part.frame_syndrome);
  atomic_or32(&details[failure].any_one, part.any_one);
}
