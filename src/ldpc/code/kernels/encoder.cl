// Runs an EncodingPlan. A unit is 32 frames, one to each bit of its `word_count` words.

// One group to a unit.
KERNEL(256)
run_plan(GLOBAL u32* words, u32 word_count, GLOBAL const u32* RESTRICT level_starts, u32 levels,
         GLOBAL const u32* RESTRICT targets, GLOBAL const u32* RESTRICT source_starts,
         GLOBAL const u32* RESTRICT sources) {
  words += (u64)group_id() * word_count;
  for (u32 level = 0; level < levels; ++level) {
    for (u32 step = level_starts[level] + local_id(); step < level_starts[level + 1]; step += group_size()) {
      u32 sum = 0;
      for (u32 i = source_starts[step]; i < source_starts[step + 1]; ++i) sum ^= words[sources[i]];
      words[targets[step]] = sum;
    }
    group_sync();  // the next level reads what this one wrote, and may overwrite what it read
  }
}

// Message bits along x, and units along y. `not_bits` gathers the bytes other than 0 and 1.
KERNEL(256)
slice_messages(GLOBAL const u8* RESTRICT messages, u64 first_frame, u64 frames, u32 k,
               GLOBAL const u32* RESTRICT positions, GLOBAL u32* RESTRICT words, u32 word_count, GLOBAL u32* not_bits) {
  if (global_id() >= k) return;
  const u64 first = first_frame + 32 * (u64)group_id_y();
  u32 word = 0;
  for (u32 lane = 0; lane < 32 && first + lane < frames; ++lane) {
    const u32 bit = messages[(first + lane) * k + global_id()];
    if (bit > 1) atomic_or32(not_bits, bit);
    word |= bit << lane;
  }
  words[(u64)group_id_y() * word_count + positions[global_id()]] = word;
}

// Columns along x, and units along y.
KERNEL(256)
unslice_codewords(GLOBAL const u32* RESTRICT words, u32 word_count, u64 first_frame, u64 frames, u32 n,
                  GLOBAL u8* RESTRICT codewords) {
  if (global_id() >= n) return;
  const u64 first = first_frame + 32 * (u64)group_id_y();
  const u32 word = words[(u64)group_id_y() * word_count + global_id()];
  for (u32 lane = 0; lane < 32 && first + lane < frames; ++lane) {
    codewords[(first + lane) * n + global_id()] = (u8)(word >> lane & 1);
  }
}
