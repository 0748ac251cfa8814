// The random numbers of link_plan.hpp for a group of frames at once. Compiled once for each target.
#if defined(TERCET_LDPC_CPU_RANDOM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCET_LDPC_CPU_RANDOM_INL_H
#undef TERCET_LDPC_CPU_RANDOM_INL_H
#else
#define TERCET_LDPC_CPU_RANDOM_INL_H
#endif

#include "ldpc/common/frames.hpp"
#include "ldpc/common/math-inl.h"
#include "ldpc/link/link_plan.hpp"

HWY_BEFORE_NAMESPACE();
namespace tercet::ldpc::HWY_NAMESPACE {

using WordRow = GroupRow<std::uint32_t>;

/// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011) on a counter in each lane.
class Philox {
 public:
  using Block = std::array<Words, 4>;

  explicit Philox(const std::array<std::uint32_t, 2>& key) {
    for (std::uint32_t number = 0; number < kRounds; ++number) {
      keys_[number] = {Set(kWords, key[0] + number * 0x9E3779B9U), Set(kWords, key[1] + number * 0xBB67AE85U)};
    }
  }

  HWY_INLINE Block operator()(const Block& counter) const {
    // The first rounds stand apart so that the compiler can lift their unchanging parts out of the caller's loop.
    Block even = round(round(counter, 0), 1);
#if HWY_TARGET == HWY_SCALAR
    for (std::size_t number = 2; number < kRounds; ++number) even = round(even, number);
    return even;
#else
    Block odd = round(round({down(counter[0]), down(counter[1]), down(counter[2]), down(counter[3])}, 0), 1);
    // Unrolled in full, GCC would finish one half before it starts the other, and the CPU would wait on each product.
#pragma GCC unroll 1
    for (std::size_t number = 2; number < kRounds; number += 2) {
      even = round(round(even, number), number + 1);
      odd = round(round(odd, number), number + 1);
    }
    return {OddEven(up(odd[0]), even[0]), OddEven(up(odd[1]), even[1]), OddEven(up(odd[2]), even[2]),
            OddEven(up(odd[3]), even[3])};
#endif
  }

 private:
  static constexpr std::uint32_t kRounds = 10;
  static constexpr hn::ScalableTag<std::uint64_t> kProducts{};

#if HWY_TARGET != HWY_SCALAR
  static HWY_INLINE Words down(Words words) { return BitCast(kWords, hn::ShiftRight<32>(BitCast(kProducts, words))); }
  static HWY_INLINE Words up(Words words) { return BitCast(kWords, hn::ShiftLeft<32>(BitCast(kProducts, words))); }
#endif

  /// For the even lanes. The wide product reads no others, so they may hold anything from round to round.
  [[nodiscard]] HWY_INLINE Block round(const Block& state, std::size_t number) const {
    const auto first = MulEven(state[0], Set(kWords, 0xD2511F53U));
    const auto second = MulEven(state[2], Set(kWords, 0xCD9E8D57U));
    return {Xor(BitCast(kWords, hn::ShiftRight<32>(second)), Xor(state[1], keys_[number][0])), BitCast(kWords, second),
            Xor(BitCast(kWords, hn::ShiftRight<32>(first)), Xor(state[3], keys_[number][1])), BitCast(kWords, first)};
  }

  std::array<std::array<Words, 2>, kRounds> keys_;
};

/// -ln uniform(word)
HWY_INLINE Floats exponential_sample(Words words) {
  return log_ratio(all(0x1p31F), ConvertTo(kFloats, BitCast(kInts, hn::ShiftRight<1>(words))) + all(0.5F));
}

/// One stream of the frames of a group.
class GroupStream {
 public:
  GroupStream(const ChannelPoint& point, RandomStream stream, const std::array<std::uint64_t, kGroupFrames>& frames)
      : philox_(point.key), stream_(stream) {
    for (std::size_t lane = 0; lane < kGroupFrames; ++lane) {
      low_[lane] = static_cast<std::uint32_t>(frames[lane]);
      high_[lane] = static_cast<std::uint32_t>(frames[lane] >> 32U);
    }
  }

  /// Needs: `first` and rows.size() multiples of 4.
  void words(std::uint32_t first, std::span<WordRow> rows) const {
    const Words stream = Set(kWords, static_cast<std::uint32_t>(stream_));
    for (std::uint32_t frame = 0; frame < kGroupFrames; frame += kFloatLanes) {
      const Words low = Load(kWords, &low_[frame]);
      const Words high = Load(kWords, &high_[frame]);
      for (std::size_t row = 0; row < rows.size(); row += 4) {
        const Philox::Block block =
            philox_({Set(kWords, static_cast<std::uint32_t>(first + row) / 4), stream, low, high});
#pragma GCC unroll 4
        for (std::size_t i = 0; i < 4; ++i) Store(block[i], kWords, &rows[row + i][frame]);
      }
    }
  }

  /// Needs: as words(), and at most kChunkRows rows.
  void normals(std::uint32_t first, std::span<LlrRow> rows) const {
    std::array<WordRow, kChunkRows> random;
    words(first, std::span(random).first(rows.size()));
    // Two short loops, since the CPU overlaps more turns of each than it would of one long chain.
    for (std::size_t row = 0; row < rows.size(); row += 2) {
#pragma GCC unroll 2
      for (std::size_t frame = 0; frame < kGroupFrames; frame += kFloatLanes) {
        const Floats half_square = exponential_sample(Load(kWords, &random[row][frame]));
        Store(half_square + half_square, kFloats, &rows[row][frame]);
      }
    }
    for (std::size_t row = 0; row < rows.size(); row += 2) {
#pragma GCC unroll 2
      for (std::size_t frame = 0; frame < kGroupFrames; frame += kFloatLanes) {
        // The angle is pi * x, with |x| <= 1/2, and perhaps a half turn, which negates the radius.
        const Words angle = Load(kWords, &random[row + 1][frame]);
        const Floats x = ConvertTo(kFloats, BitCast(kInts, angle + angle)) * all(0x1p-32F);
        const Floats half_turn = And(BitCast(kFloats, angle + Set(kWords, 1U << 30U)), SignBit(kFloats));
        const Floats radius = Xor(Sqrt(Load(kFloats, &rows[row][frame])), half_turn);
        // Both are within 10^-6.
        const Floats cosine = polynomial(x * x, 1.0F, -4.93479552F, 4.0584513F, -1.33209356F, 0.220079928F);
        const Floats sine = x * polynomial(x * x, 3.14158202F, -5.1671427F, 2.54189808F, -0.554633643F);
        Store(radius * cosine, kFloats, &rows[row][frame]);
        Store(radius * sine, kFloats, &rows[row + 1][frame]);
      }
    }
  }

 private:
  Philox philox_;
  WordRow low_;  ///< The halves of each lane's frame.
  WordRow high_;
  RandomStream stream_;
};

}  // namespace tercet::ldpc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
