// The simulation around the decoder: source and encoder, channel, and counting.
//
// Codewords are bit-sliced. A bundle is the 32 frames that share their words: frames 32 b .. 32 b + 31 of the point.
// A batch may start and end inside a bundle.
#include "ldpc/link/gpu/kernels/chain_arguments.h"
#include "ldpc/link/kernels/channel.h"

DEVICE_FN u64 first_frame(Chain chain) { return (u64)chain.first_high << 32 | chain.first_low; }
DEVICE_FN u32 bundle_count(Chain chain) { return (chain.first_low % 32 + chain.frames + 31) / 32; }

// A group to a bundle. Runs an EncodingPlan on random data; `words` must be zero where an information bit is known.
KERNEL(1024)
encode(Chain chain, ChannelSettings link, GLOBAL const u32* RESTRICT data_columns, u32 levels,
       GLOBAL const u32* RESTRICT level_starts, GLOBAL const EncoderStep* RESTRICT steps,
       GLOBAL const u32* RESTRICT sources, GLOBAL u32* all_words) {
  GLOBAL u32* words = all_words + (u64)group_id() * chain.words;
  const u64 bundle = first_frame(chain) / 32 + group_id();
  for (u32 first = 4 * local_id(); first < chain.data_columns; first += 4 * group_size()) {
    const RandomWords data = random_words(link.key0, link.key1, STREAM_DATA, bundle, first / 4);
    words[data_columns[first]] = data.x;
    if (first + 1 < chain.data_columns) words[data_columns[first + 1]] = data.y;
    if (first + 2 < chain.data_columns) words[data_columns[first + 2]] = data.z;
    if (first + 3 < chain.data_columns) words[data_columns[first + 3]] = data.w;
  }
  for (u32 level = 0; level < levels; ++level) {
    group_sync();  // a level reads the words that earlier ones wrote
    for (u32 index = level_starts[level] + local_id(); index < level_starts[level + 1]; index += group_size()) {
      const EncoderStep step = steps[index];
      u32 sum = 0;
      for (u32 i = 0; i < step.count; ++i) sum ^= words[sources[step.first + i * step.stride]];
      words[step.target] = sum;
    }
  }
}

// A thread to 4 columns of kDirectRun frames. `kinds` is padded to whole fours.
KERNEL(256)
send_directly(Chain chain, ChannelSettings link, GLOBAL const u8* RESTRICT kinds, GLOBAL const u32* RESTRICT words,
              GLOBAL float* RESTRICT llrs) {
  const u32 blocks = (chain.columns + 3) / 4;
  const u32 block = global_id() % blocks;
  const u32 position = global_id() / blocks * kDirectRun;  // From the start of the first bundle.
  const u32 bundle = position / 32;
  if (bundle >= bundle_count(chain)) return;

  // An LLR is noise * sample + (signal with the bit's sign). That also makes 0 and infinity for columns not sent.
  u32 sent[4];
  float signal[4];
  float noise[4];
  UNROLL
  for (u32 i = 0; i < 4; ++i) {
    const u32 column = 4 * block + i;
    const u32 kind = kinds[column];
    sent[i] = kind == COLUMN_SENT && chain.words != 0 ? words[(u64)bundle * chain.words + column] : 0;
    signal[i] = kind == COLUMN_SENT ? link.llr_of_signal : float_from_bits(kind == COLUMN_KNOWN ? 0x7F800000u : 0);
    noise[i] = kind == COLUMN_SENT ? link.llr_of_noise : 0.0f;
  }

  const u32 skipped = chain.first_low % 32;
  const u32 end = min(position + kDirectRun - min(skipped, position + kDirectRun), chain.frames);
  for (u32 index = position - min(skipped, position); index < end; ++index) {
    const u64 frame = first_frame(chain) + index;
    const RandomWords random = random_words(link.key0, link.key1, STREAM_NOISE, frame, block);
    const NormalPair low = normal_pair(random.x, random.y);
    const NormalPair high = normal_pair(random.z, random.w);
    float values[4] = {low.first, low.second, high.first, high.second};
    UNROLL
    for (u32 i = 0; i < 4; ++i) {
      const u32 sign = sent[i] << (31 - (u32)frame % 32) & 0x80000000u;
      values[i] = fma(noise[i], values[i], float_from_bits(float_bits(signal[i]) ^ sign));
    }
    store_four_llrs(llrs + (u64)index * chain.columns, chain.columns, 4 * block, values);
  }
}

// Any link; a thread to an LLR. Where only zeros are sent, `words` is one bundle of them.
KERNEL(256)
send(Chain chain, ChannelSettings link, GLOBAL const u8* RESTRICT kinds, GLOBAL const float* RESTRICT points,
     GLOBAL const u32* RESTRICT slot_columns, GLOBAL const u32* RESTRICT column_slot_starts,
     GLOBAL const u32* RESTRICT column_slots, GLOBAL const u32* RESTRICT words, GLOBAL float* RESTRICT llrs) {
  const u32 index = global_id() / chain.columns;
  const u32 column = global_id() % chain.columns;
  if (index >= chain.frames) return;
  const LinkTables tables = {points, slot_columns, column_slot_starts, column_slots, 0};
  GLOBAL const u32* codeword = words + (u64)((chain.first_low % 32 + index) / 32) * chain.words;
  llrs[global_id()] = kinds[column] == COLUMN_KNOWN
                          ? float_from_bits(0x7F800000u)
                          : column_llr(link, tables, codeword, first_frame(chain) + index, column, IDLE_SLOT);
}

// A thread to 4 columns of a bundle. Adds to each frame's bit errors. A frame has `fours` words of `decisions`, with a
// byte to a column, as has `counted`, which is 1 for a data column.
KERNEL(256)
count_errors(Chain chain, u32 fours, GLOBAL const u32* RESTRICT counted, GLOBAL const u32* RESTRICT words,
             GLOBAL const u32* RESTRICT decisions, GLOBAL u32* bit_errors) {
  const u32 bundle = global_id() / fours;
  const u32 four = global_id() % fours;
  if (bundle >= bundle_count(chain)) return;
  const u32 first = 32 * bundle - chain.first_low % 32;  // Frames before the batch wrap round, and are huge.
  u32 octets[4] = {0, 0, 0, 0};                          // A column's byte takes the decisions of 8 frames.
  u32 in_batch = 0;
  UNROLL
  for (u32 i = 0; i < 32; ++i) {
    const bool inside = first + i < chain.frames;
    octets[i / 8] += (inside ? decisions[(first + i) * fours + four] : 0) << i % 8;
    in_batch |= (u32)inside << i;
  }
  for (u32 byte = 0; byte < 4; ++byte) {
    if ((counted[four] >> 8 * byte & 1) == 0) continue;
    u32 wrong = chain.words == 0 ? 0 : words[(u64)bundle * chain.words + 4 * four + byte];
    UNROLL
    for (u32 i = 0; i < 4; ++i) wrong ^= (octets[i] >> 8 * byte & 0xFF) << 8 * i;
    for (wrong &= in_batch; wrong != 0; wrong &= wrong - 1) {
      atomic_add32(bit_errors + (first + trailing_zeros32(wrong)), 1u);
    }
  }
}

// `totals` is the number of failures and then the histogram of iterations; a failure is three words, as in Failure.
KERNEL(256)
tally(u32 frames, GLOBAL const u32* RESTRICT iterations, GLOBAL const u8* RESTRICT converged,
      GLOBAL const u32* RESTRICT bit_errors, GLOBAL u32* totals, GLOBAL u32* failures) {
  SHARED u32 histogram[256];
  for (u32 bin = local_id(); bin < 256; bin += group_size()) histogram[bin] = 0;
  group_sync();  // orders the clearing before the counting
  for (u32 frame = global_id(); frame < frames; frame += group_count() * group_size()) {
    if (iterations[frame] < 256) {
      atomic_add32(histogram + iterations[frame], 1u);
    } else {
      atomic_add32(totals + 1 + iterations[frame], 1u);
    }
    if (bit_errors[frame] != 0) {
      GLOBAL u32* failure = failures + 3 * atomic_add32(totals, 1u);
      failure[0] = frame;
      failure[1] = bit_errors[frame];
      failure[2] = converged[frame];
    }
  }
  group_sync();  // orders the counting before the reading
  for (u32 bin = local_id(); bin < 256; bin += group_size()) {
    if (histogram[bin] != 0) atomic_add32(totals + 1 + bin, histogram[bin]);
  }
}
