// The kernels of Li, Ye and Yu (2010): 16 threads share a compression, one for each step of a round, over a circular
// array in shared memory. MD6's nearest tap is 17 words back, so the steps of a round never read one another.
// Part of tree.cl.

// The paper's three ways to find word i in the array.
enum { kByMask, kByModulo, kByTable };

enum { kMaskedWords = 128, kNodesInGroup = kMd6CooperativeGroup / kMd6Steps };

// i mod 89, for every i that a round reaches from a start below 89.
#define MD6_EIGHT(i) \
  (i) % 89, (i + 1) % 89, (i + 2) % 89, (i + 3) % 89, (i + 4) % 89, (i + 5) % 89, (i + 6) % 89, (i + 7) % 89
#define MD6_FORTY(i) MD6_EIGHT(i), MD6_EIGHT(i + 8), MD6_EIGHT(i + 16), MD6_EIGHT(i + 24), MD6_EIGHT(i + 32)
CONSTANT u32 kSlotTable[200] = {MD6_FORTY(0), MD6_FORTY(40), MD6_FORTY(80), MD6_FORTY(120), MD6_FORTY(160)};

DEVICE_FN u32 slot_of(u32 word, u32 indexing) {
  if (indexing == kByMask) return word % kMaskedWords;
  return indexing == kByModulo ? word % kMd6InputWords : kSlotTable[word];
}

// Puts the 25 words that precede the block into the array.
DEVICE_FN void load_header(LOCAL u64* words, Md6Setup setup, Md6Node node, u32 step) {
  if (step < 15) {
    words[step] = kMd6Q[step];
  } else {
#define TAKE_KEY_WORD(i) (words[15 + i] = setup.key[i])
    MD6_FOR_KEY_WORDS(TAKE_KEY_WORD);
#undef TAKE_KEY_WORD
    words[23] = node.id;
    words[24] = node.control;
  }
}

// Needs: the input words are in slots 0 to 88, and every thread of the group is here.
// Gives: word `step` of the chunk.
DEVICE_FN u64 compress_together(LOCAL u64* words, u32 rounds, u32 step, u32 indexing) {
  const u32 right = md6_right_shift(step);
  const u32 left = md6_left_shift(step);
  u64 constant_of_round = MD6_FIRST_ROUND_CONSTANT;
  u32 oldest = 0;  // the slot of the word 89 before this round's first
  group_sync();    // the first round reads input words that other threads wrote
  u64 x = words[kMd6InputWords - kMd6ChunkWords + step];
  for (u32 round = 0; round < rounds; ++round) {
#define TAP(distance) words[slot_of(oldest + step + kMd6InputWords - (distance), indexing)]
    x = constant_of_round ^ TAP(89) ^ TAP(17) ^ (TAP(18) & TAP(21)) ^ (TAP(31) & TAP(67));
    x ^= x >> right;
    x ^= x << left;
    TAP(0) = x;  // replaces a word 89 or more back, which no other thread reads in this round
#undef TAP
    oldest = slot_of(oldest + kMd6Steps, indexing);
    constant_of_round = md6_next_round_constant(constant_of_round);
    group_sync();  // the next round reads this one's words through taps 17, 18, 21 and 31
  }
  return x;
}

DEVICE_FN void compress_nodes_together(MD6_PARAMETERS, LOCAL u64* group_words, u32 indexing) {
  const u32 step = local_id() % kMd6Steps;
  LOCAL u64* words = group_words + local_id() / kMd6Steps * kMaskedWords;
  // Threads past the end repeat the last node, since all must reach the barriers.
  const u32 wanted = group_id() * kNodesInGroup + local_id() / kMd6Steps;
  const u32 index = min(wanted, (u32)row.count - 1);
  const Md6Node node = list ? list[first_listed + index] : node_of_row(setup.control, row, index);
  GLOBAL const u64* block = (GLOBAL const u64*)blocks + (first_block + node.block) * kMd6BlockWords;
  load_header(words, setup, node, step);
  for (u32 i = 0; i < kMd6BlockWords; i += kMd6Steps) words[kMd6HeaderWords + i + step] = swap_bytes(block[i + step]);
  const u64 word = compress_together(words, (u32)setup.rounds, step, indexing);
  if (wanted == index) ((GLOBAL u64*)chunks)[(first_chunk + node.chunk) * kMd6ChunkWords + step] = swap_bytes(word);
}

#define MD6_COOPERATIVE_KERNEL(name, indexing)                                                               \
  KERNEL(kMd6CooperativeGroup) name(MD6_PARAMETERS) {                                                        \
    SHARED u64 words[kNodesInGroup * kMaskedWords];                                                          \
    compress_nodes_together(setup, row, blocks, first_block, chunks, first_chunk, list, first_listed, words, \
                            indexing);                                                                       \
  }

// The mask is the fastest (docs/papers.md). The other two are only for the benchmark that shows it.
MD6_COOPERATIVE_KERNEL(md6_cooperative_mask, kByMask)
MD6_COOPERATIVE_KERNEL(md6_cooperative_modulo, kByModulo)
MD6_COOPERATIVE_KERNEL(md6_cooperative_table, kByTable)

// The sequential mode, for one group of 16 threads: each node's block is the chunk before it and 48 words of `input`.
// `input` starts with the chunk that came before the row, and that place receives the row's last chunk.
// The words of `skipped` nodes, which earlier launches took, lie between it and the row's own.
KERNEL(kMd6Steps) md6_chain(Md6Setup setup, Md6Row row, GLOBAL u64* input, u64 skipped) {
  SHARED u64 words[kMaskedWords];
  const u32 step = local_id();
  u64 word = swap_bytes(input[step]);
  for (u32 index = 0; index < row.count; ++index) {
    GLOBAL const u64* block = input + (skipped + index) * (kMd6BlockWords - kMd6ChunkWords);
    load_header(words, setup, node_of_row(setup.control, row, index), step);
    words[kMd6HeaderWords + step] = word;
    for (u32 i = kMd6ChunkWords; i < kMd6BlockWords; i += kMd6Steps) {
      words[kMd6HeaderWords + i + step] = swap_bytes(block[i + step]);
    }
    word = compress_together(words, (u32)setup.rounds, step, kByMask);
    group_sync();  // with no rounds, nothing else orders that read of the array before the next node's writes
  }
  input[step] = swap_bytes(word);
}
