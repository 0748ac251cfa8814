// One compression to a thread, with its history in registers. Part of tree.cl.
//
// The logic unit is the limit. A word is held as its even and its odd bits, so that a 64-bit shift is two plain 32-bit
// shifts, and both halves of a left shift can run on the idle multiplier. That leaves 12 logic instructions a step,
// against 13 for a word held as its high and low half.

typedef struct {
  u32 even;  // bits 0, 2, 4, ... of the word
  u32 odd;
} SplitWord;

// `mask` picks from a, and its complement from b.
DEVICE_FN u32 pick_bits(u32 mask, u32 a, u32 b) {
#if TERCET_SM
  asm("lop3.b32 %0, %0, %1, %2, 0xe4;" : "+r"(a) : "r"(b), "r"(mask));  // the compiler would spend two instructions
  return a;
#else
  return (a & mask) | (b & ~mask);
#endif
}

// Both halves are cut into fields of `width` bits, of which `mask` marks every other. The odd half's marked fields
// change places with the even half's unmarked ones. It is its own inverse.
DEVICE_FN SplitWord exchange_fields(SplitWord x, u32 width, u32 mask) {
  const SplitWord result = {pick_bits(mask, x.even, x.odd << width), pick_bits(mask, x.even >> width, x.odd)};
  return result;
}

// From a word's even and odd bytes to its even and odd nibbles, pairs of bits, and bits.
DEVICE_FN SplitWord split_word(u64 word, bool big_endian) {
  const SplitWord bytes = {pick_bytes((u32)word, (u32)(word >> 32), big_endian ? 0x1357 : 0x6420),
                           pick_bytes((u32)word, (u32)(word >> 32), big_endian ? 0x0246 : 0x7531)};
  return exchange_fields(exchange_fields(exchange_fields(bytes, 4, 0x0f0f0f0f), 2, 0x33333333), 1, 0x55555555);
}

DEVICE_FN u64 join_big_endian(SplitWord x) {
  const SplitWord bytes =
      exchange_fields(exchange_fields(exchange_fields(x, 1, 0x55555555), 2, 0x33333333), 4, 0x0f0f0f0f);
  return (u64)pick_bytes(bytes.even, bytes.odd, 0x0415) << 32 | pick_bytes(bytes.even, bytes.odd, 0x2637);
}

// The same as split_word(), in a form that the compiler works out for a constant.
DEVICE_FN SplitWord split_constant(u64 word) {
  SplitWord x = {0, 0};
  UNROLL
  for (u32 i = 0; i < 32; ++i) {
    x.even |= (u32)(word >> 2 * i & 1) << i;
    x.odd |= (u32)(word >> (2 * i + 1) & 1) << i;
  }
  return x;
}

// x ^= x >> right; x ^= x << left. A shift by an odd distance moves each half into the other.
DEVICE_FN SplitWord diffuse(SplitWord x, u32 right, u32 left) {
  const SplitWord y = {x.even ^ (right % 2 ? x.odd : x.even) >> right / 2,
                       x.odd ^ (right % 2 ? x.even : x.odd) >> (right + 1) / 2};
  const SplitWord z = {y.even ^ (left % 2 ? y.odd : y.even) << (left + 1) / 2, y.odd ^ (left % 2 ? y.even : y.odd)
                                                                                           << left / 2};
  return z;
}

// Round `turn` of the six after which the ring has come full circle. Returns the next round's constant.
DEVICE_FN SplitWord round_in_ring(SplitWord* ring, u32 turn, SplitWord round_constant) {
  UNROLL
  for (u32 step = 0; step < kMd6Steps; ++step) {
#define TAP(distance) ring[(kMd6InputWords + turn * kMd6Steps + step - (distance)) % kMd6RingWords]
#define FEEDBACK(bits) \
  (round_constant.bits ^ TAP(89).bits ^ TAP(17).bits ^ (TAP(18).bits & TAP(21).bits) ^ (TAP(31).bits & TAP(67).bits))
    const SplitWord x = {FEEDBACK(even), FEEDBACK(odd)};
    TAP(0) = diffuse(x, md6_right_shift(step), md6_left_shift(step));
#undef FEEDBACK
#undef TAP
  }
  // md6_next_round_constant() for a split word.
  const SplitWord mask = split_constant(MD6_ROUND_CONSTANT_MASK);
  const SplitWord next = {round_constant.odd << 1 ^ (round_constant.even & mask.even) ^ round_constant.odd >> 31,
                          round_constant.even ^ (round_constant.odd & mask.odd)};
  return next;
}

KERNEL(kMd6WideGroup) md6_wide(MD6_PARAMETERS) {
  const u32 index = global_id();
  if (index >= row.count) return;
  const Md6Node node = list ? list[first_listed + index] : node_of_row(setup.control, row, index);
  GLOBAL const WordPair* block = blocks + (first_block + node.block) * (kMd6BlockWords / 2);
  GLOBAL WordPair* chunk = chunks + (first_chunk + node.chunk) * (kMd6ChunkWords / 2);

  SplitWord ring[kMd6RingWords];
  UNROLL
  for (u32 i = 0; i < 15; ++i) ring[i] = split_constant(kMd6Q[i]);
#define TAKE_KEY_WORD(i) (ring[15 + i] = split_word(setup.key[i], false))
  MD6_FOR_KEY_WORDS(TAKE_KEY_WORD);
#undef TAKE_KEY_WORD
  ring[23] = split_word(node.id, false);
  ring[24] = split_word(node.control, false);
  UNROLL
  for (u32 pair = 0; pair < kMd6BlockWords / 2; ++pair) {
    const WordPair words = block[pair];
    ring[kMd6HeaderWords + 2 * pair] = split_word(words.x, true);
    ring[kMd6HeaderWords + 2 * pair + 1] = split_word(words.y, true);
  }

  SplitWord round_constant = split_constant(MD6_FIRST_ROUND_CONSTANT);
  u32 rounds_left = (u32)setup.rounds;
  NO_UNROLL
  for (; rounds_left >= kMd6RingRounds; rounds_left -= kMd6RingRounds) {
    UNROLL
    for (u32 turn = 0; turn < kMd6RingRounds; ++turn) round_constant = round_in_ring(ring, turn, round_constant);
  }
  // Up to five more rounds, each moving the live words back to the start. An index that depended on r would take the
  // ring out of the registers.
  NO_UNROLL
  for (; rounds_left > 0; --rounds_left) {
    round_constant = round_in_ring(ring, 0, round_constant);
    SplitWord live[kMd6InputWords];
    UNROLL
    for (u32 i = 0; i < kMd6InputWords; ++i) live[i] = ring[(kMd6Steps + i) % kMd6RingWords];
    UNROLL
    for (u32 i = 0; i < kMd6InputWords; ++i) ring[i] = live[i];
  }

  UNROLL
  for (u32 pair = 0; pair < kMd6ChunkWords / 2; ++pair) {
    WordPair words;
    words.x = join_big_endian(ring[kMd6InputWords - kMd6ChunkWords + 2 * pair]);
    words.y = join_big_endian(ring[kMd6InputWords - kMd6ChunkWords + 2 * pair + 1]);
    chunk[pair] = words;
  }
}
