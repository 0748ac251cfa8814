// The random streams and the channel of link_plan.hpp, for kernels and for tuned host code.
#ifndef TERCET_LDPC_CHANNEL_H
#define TERCET_LDPC_CHANNEL_H

// The values of RandomStream, Channel, ColumnKind and kIdleSlot.
#define STREAM_DATA 0U
#define STREAM_NOISE 1U
#define STREAM_FADING 2U
#define CHANNEL_AWGN 0U
#define CHANNEL_RAYLEIGH 1U
#define CHANNEL_BSC 2U
#define CHANNEL_BEC 3U
#define COLUMN_SENT 0U
#define COLUMN_KNOWN 2U
#define IDLE_SLOT 0xFFFFFFFFU

// A ChannelPoint and the numbers of a LinkPlan: one kernel argument.
typedef struct {
  u32 key0;
  u32 key1;
  float sigma;
  float llr_of_signal;  // 2 / sigma^2
  float llr_of_noise;   // 2 / sigma
  u32 threshold;
  float hard_llr;
  u32 channel;
  u32 max_log;
  u32 symbol_bits;
  u32 dimensions;
  u32 symbols_per_gain;
} ChannelSettings;

// The vectors of a LinkPlan.
typedef struct {
  GLOBAL const float* points;
  GLOBAL const u32* slot_columns;
  GLOBAL const u32* column_slot_starts;
  GLOBAL const u32* column_slots;
  GLOBAL const u8* slot_flips;  // Or null.
} LinkTables;

typedef struct {
  u32 x, y, z, w;
} RandomWords;

typedef struct {
  float first, second;
} NormalPair;

// Words 4 * block .. 4 * block + 3 of a stream: Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
DEVICE_FN RandomWords random_words(u32 key0, u32 key1, u32 stream, u64 unit, u32 block) {
  RandomWords state = {block, stream, (u32)unit, (u32)(unit >> 32)};
  UNROLL
  for (int turn = 0; turn < 10; ++turn) {
    const u64 product_x = (u64)state.x * 0xD2511F53U;
    const u64 product_z = (u64)state.z * 0xCD9E8D57U;
    state.x = (u32)(product_z >> 32) ^ state.y ^ key0;
    state.y = (u32)product_z;
    state.z = (u32)(product_x >> 32) ^ state.w ^ key1;
    state.w = (u32)product_x;
    key0 += 0x9E3779B9U;
    key1 += 0xBB67AE85U;
  }
  return state;
}

DEVICE_FN u32 random_word(ChannelSettings link, u32 stream, u64 unit, u32 index) {
  const RandomWords words = random_words(link.key0, link.key1, stream, unit, index / 4);
  if ((index & 2) != 0) return (index & 1) != 0 ? words.w : words.z;
  return (index & 1) != 0 ? words.y : words.x;
}

// -log2 of the word's uniform number. Near 1 an approximate logarithm may have either sign.
DEVICE_FN float minus_log2_uniform(u32 word) {
  return fabs(fast_log2((float)(word | 1) * 2.32830644e-10F));  // (word | 1) / 2^32
}

DEVICE_FN NormalPair normal_pair(u32 radius_word, u32 angle_word) {
  const float radius = fast_sqrt(1.38629436F * minus_log2_uniform(radius_word));  // 2 ln 2
  const float angle = (float)(i32)angle_word * 1.46291808e-9F;                    // pi / 2^31
  const NormalPair pair = {radius * fast_cos(angle), radius * fast_sin(angle)};
  return pair;
}

// Samples 2 * index and 2 * index + 1 of a frame's noise.
DEVICE_FN NormalPair noise_pair(ChannelSettings link, u64 frame, u32 index) {
  const RandomWords words = random_words(link.key0, link.key1, STREAM_NOISE, frame, index / 2);
  const bool upper = (index & 1) != 0;
  return normal_pair(upper ? words.z : words.x, upper ? words.w : words.y);
}

// The LLR of a sent bit (0 or 1) on a direct link.
DEVICE_FN float direct_llr(ChannelSettings link, u32 bit, float sample) {
  return fma(link.llr_of_noise, sample, bit != 0 ? -link.llr_of_signal : link.llr_of_signal);
}

// What the demapper knows of one symbol.
typedef struct {
  float real, imaginary, gain;
} ReceivedSymbol;

DEVICE_FN float squared_distance(ChannelSettings link, LinkTables tables, ReceivedSymbol symbol, u32 label) {
  GLOBAL const float* point = tables.points + (u64)label * link.dimensions;
  const float real = symbol.real - symbol.gain * point[0];
  const float imaginary = link.dimensions == 2 ? symbol.imaginary - symbol.gain * point[1] : 0.0F;
  return real * real + imaginary * imaginary;
}

// The LLR of the label's bit that `mask` has set.
DEVICE_FN float demap_bit(ChannelSettings link, LinkTables tables, ReceivedSymbol symbol, u32 mask) {
  const u32 labels = 1U << link.symbol_bits;
  const float weight = 0.25F * link.llr_of_signal;  // 1 / (2 sigma^2)
  float nearest_zero = 3e38F;
  float nearest_one = 3e38F;
  for (u32 label = 0; label < labels; ++label) {
    const float distance = squared_distance(link, tables, symbol, label);
    if ((label & mask) != 0) {
      nearest_one = fmin(nearest_one, distance);
    } else {
      nearest_zero = fmin(nearest_zero, distance);
    }
  }
  const float max_log = weight * (nearest_one - nearest_zero);
  if (link.max_log != 0) return max_log;

  // Each sum is taken relative to its own largest term, so it lies in [1, 128] at any SNR.
  float zeros = 0;
  float ones = 0;
  for (u32 label = 0; label < labels; ++label) {
    const bool is_one = (label & mask) != 0;
    const float excess = squared_distance(link, tables, symbol, label) - (is_one ? nearest_one : nearest_zero);
    const float term = fast_exp2(-1.44269504F * weight * excess);
    zeros += is_one ? 0.0F : term;
    ones += is_one ? term : 0.0F;
  }
  return max_log + 0.693147181F * (fast_log2(zeros) - fast_log2(ones));
}

// Of the bit that the slot sends, which for a flipped one is its column's complement.
DEVICE_FN float slot_llr(ChannelSettings link, LinkTables tables, GLOBAL const u32* codeword, u64 frame, u32 slot) {
  const u32 index = slot / link.symbol_bits;
  const u32 first_slot = index * link.symbol_bits;
  u32 label = 0;
  for (u32 bit = 0; bit < link.symbol_bits; ++bit) {
    const u32 column = tables.slot_columns[first_slot + bit];
    label = 2 * label + (column == IDLE_SLOT ? 0 : (codeword[column] >> ((u32)frame & 31)) & 1);
    if (tables.slot_flips) label ^= tables.slot_flips[first_slot + bit];
  }

  if (link.channel == CHANNEL_BSC || link.channel == CHANNEL_BEC) {
    const float llr = label != 0 ? -link.hard_llr : link.hard_llr;
    if (random_word(link, STREAM_NOISE, frame, slot) >= link.threshold) return llr;
    return link.channel == CHANNEL_BSC ? -llr : 0.0F;
  }

  ReceivedSymbol symbol = {0, 0, 1};
  if (link.channel == CHANNEL_RAYLEIGH) {
    const u32 word = random_word(link, STREAM_FADING, frame, index / link.symbols_per_gain);
    symbol.gain = fast_sqrt(0.693147181F * minus_log2_uniform(word));
  }
  const u32 sample = index * link.dimensions;
  const NormalPair noise = noise_pair(link, frame, sample / 2);
  const float first_noise = (sample & 1) != 0 ? noise.second : noise.first;
  if (link.symbol_bits == 1) {  // At gain 1 this is direct_llr() to the last bit.
    const float signal = symbol.gain * (label != 0 ? -link.llr_of_signal : link.llr_of_signal);
    return symbol.gain * fma(link.llr_of_noise, first_noise, signal);
  }
  GLOBAL const float* point = tables.points + (u64)label * link.dimensions;
  symbol.real = symbol.gain * point[0] + link.sigma * first_noise;
  if (link.dimensions == 2) symbol.imaginary = symbol.gain * point[1] + link.sigma * noise.second;
  return demap_bit(link, tables, symbol, 1U << (link.symbol_bits - 1 - (slot - first_slot)));
}

// The LLR of a column that is not a known one, from the first so many slots of any link. Bit frame % 32 of codeword[c]
// is the frame's column c.
// Each slot makes its whole symbol anew, so that columns are independent and need no scratch memory.
DEVICE_FN float column_llr(ChannelSettings link, LinkTables tables, GLOBAL const u32* codeword, u64 frame, u32 column,
                           u32 slots) {
  float sum = 0;
  for (u32 entry = tables.column_slot_starts[column]; entry < tables.column_slot_starts[column + 1]; ++entry) {
    const u32 slot = tables.column_slots[entry];
    if (slot >= slots) break;
    const float llr = slot_llr(link, tables, codeword, frame, slot);
    sum += tables.slot_flips && tables.slot_flips[slot] != 0 ? -llr : llr;
  }
  return sum;
}

#if !TERCET_HOST
// Columns `first` to `first` + 3 of a frame of `columns`, as far as it has them. Needs: `first` a multiple of 4.
DEVICE_FN void store_four_llrs(GLOBAL float* frame, u32 columns, u32 first, const float* values) {
  if (columns % 4 == 0) {
    const float4 four = {values[0], values[1], values[2], values[3]};
    *(GLOBAL float4*)(frame + first) = four;
  } else {
    UNROLL
    for (u32 i = 0; i < 4; ++i) {
      if (first + i < columns) frame[first + i] = values[i];
    }
  }
}
#endif

#endif  // TERCET_LDPC_CHANNEL_H
