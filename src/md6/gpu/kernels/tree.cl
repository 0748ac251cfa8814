// MD6 on a GPU. Blocks and chunks are big-endian in memory, so every level of the tree is alike.
// Needs: every block is whole (the host pads with zeros) and aligned to 16 bytes.
#include "md6/tree/compress.h"

#if TERCET_CUDA
typedef ulonglong2 WordPair;
#else
typedef ulong2 WordPair;
#endif

// What a kernel for the tree takes. Its nodes are those of `row`; or, where there is a `list`, row.count of its entries
// from `first_listed` on. Their blocks and chunks are counted from `first_block` and `first_chunk`.
#define MD6_PARAMETERS                                                                                 \
  Md6Setup setup, Md6Row row, GLOBAL const WordPair *blocks, u64 first_block, GLOBAL WordPair *chunks, \
      u64 first_chunk, GLOBAL const Md6Node *list, u32 first_listed

// A loop over the key's words, written out. A run-time index would move `setup` to slow memory, and Rusticl of Debian
// 13 miscompiles the loop even where it is marked to be unrolled.
#define MD6_FOR_KEY_WORDS(take) take(0), take(1), take(2), take(3), take(4), take(5), take(6), take(7)

DEVICE_FN Md6Node node_of_row(u64 control, Md6Row row, u32 index) {
  Md6Node node;
  node.id = row.first_id + index;
  node.control = index + 1 == row.count ? row.last_control : control;
  node.block = index;
  node.chunk = index;
  return node;
}

// Byte i of the result is the byte of (high, low) that hex digit i of `digits` numbers; 0 is the lowest of `low`.
DEVICE_FN u32 pick_bytes(u32 low, u32 high, u32 digits) {
  u32 picked = 0;
#if TERCET_SM
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(low), "r"(high), "r"(digits));
#else
  const u64 both = (u64)high << 32 | low;
  UNROLL
  for (u32 i = 0; i < 4; ++i) picked |= ((u32)(both >> 8 * ((digits >> 4 * i) & 7)) & 0xff) << 8 * i;
#endif
  return picked;
}

DEVICE_FN u64 swap_bytes(u64 x) {
  return (u64)pick_bytes((u32)x, 0, 0x0123) << 32 | pick_bytes((u32)(x >> 32), 0, 0x0123);
}

#include "md6/gpu/kernels/cooperative.h"
#include "md6/gpu/kernels/wide.h"
