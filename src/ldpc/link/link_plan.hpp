// A link as plain data, and the exact definition of the random numbers that pass through it.
//
// Random words. All come from Philox4x32-10 under the point's key. Word i of a stream is word i % 4 of the output for
// the counter (i / 4, stream, low half of `unit`, high half of `unit`).
//
//   Stream::data    unit = frame / 32. Bit frame % 32 of word j is the frame's j-th information bit.
//   Stream::noise   unit = frame. Words 2p and 2p + 1 give the normal samples 2p and 2p + 1:
//                     radius = sqrt(-2 ln uniform(word 2p)), angle = pi * int32(word 2p + 1) / 2^31,
//                     sample 2p = radius * cos(angle), sample 2p + 1 = radius * sin(angle).
//   Stream::fading  unit = frame. Gain g is sqrt(-ln uniform(word g)).
//
// uniform(w) = ((w >> 1) + 0.5) / 2^31, so the largest radius is 6.66. A back end may round these functions in its
// own way, to within 10^-3 of a sample, but in one way only: all its kernels give the same bits.
//
// Slots. The channel carries slots, each one bit of the codeword or an idle 0. Symbol t is labelled by the slots
// t * bits .. t * bits + bits - 1, the first being the label's highest bit. Its coordinate d arrives as
//
//   y[d] = gain * points[label * dimensions + d] + sigma * sample(t * dimensions + d)
//
// with gain 1, or under fading gain number t / symbols_per_gain. QPSK and QAM appear as twice as many real symbols.
// With metric(x) = -|y - gain * x|^2 / (2 sigma^2), a slot's LLR is ln sum exp(metric) over the points whose label
// has a 0 there, less the same over those with a 1; max-log takes the largest metric for each sum.
// On BSC and BEC slot s is flipped, or erased to LLR 0, when noise word s is below the point's threshold.
//
// A column's LLR is the sum over its slots in rising order, a flipped one's negated, which is 0 if it has none.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "tercet/ldpc/link.hpp"

namespace tercet::ldpc {

enum class RandomStream : std::uint8_t { data, noise, fading };

inline constexpr std::uint32_t kFramesPerDataWord = 32;
inline constexpr std::uint32_t kIdleSlot = 0xFFFFFFFF;

enum class ColumnKind : std::uint8_t {
  sent,
  unsent,  ///< LLR 0.
  known,   ///< A zero that the receiver knows. It enters the decoder as Arithmetic::known.
};

inline constexpr std::uint32_t kMostSymbolBits = 8;

struct Constellation {
  std::uint32_t bits = 1;            ///< 1 to kMostSymbolBits.
  std::uint32_t dimensions = 1;      ///< 1 or 2.
  std::vector<float> points{1, -1};  ///< Always these two where bits == 1.
};

struct SymbolRange {
  std::uint32_t first = 0;
  std::uint32_t end = 0;
};

/// The vectors by column have an entry for each column of the decoding graph.
struct LinkPlan {
  Channel channel = Channel::awgn;
  Demapper demapper = Demapper::exact;
  Constellation constellation;
  std::uint32_t symbols_per_gain = 1;

  /// The case to make fast: BPSK or QPSK on AWGN with no bit sent twice. Slot c is then column c, or idle, so a sent
  /// column's LLR is (2 / sigma^2) * (1 - 2 * bit) + (2 / sigma) * sample(c).
  bool direct = true;

  std::vector<std::uint32_t> data_columns;  ///< Rising. They take the data words, and errors are counted on them.
  std::vector<ColumnKind> column_kinds;
  std::vector<std::uint32_t> slot_columns;  ///< A column or kIdleSlot; a whole number of symbols.
  /// Column c has the slots column_slots[column_slot_starts[c] .. column_slot_starts[c + 1]), rising.
  std::vector<std::uint32_t> column_slot_starts;
  std::vector<std::uint32_t> column_slots;
  std::vector<std::uint8_t> slot_flips;  ///< The scrambler, if any: 1 where a slot sends its bit's complement.

  /// Every bit is 0 and no encoder runs. The decoder then needs DecoderJob::ties_decide_one.
  bool zero_word = false;
};

/// The channel at one point of a sweep.
struct ChannelPoint {
  std::array<std::uint32_t, 2> key{};
  float sigma = 1;
  std::uint32_t threshold = 0;  ///< BSC and BEC.
  float hard_llr = 0;           ///< BSC and BEC: the LLR of a received 0.

  bool operator==(const ChannelPoint&) const = default;
};

}  // namespace tercet::ldpc
