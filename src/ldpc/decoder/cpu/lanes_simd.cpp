// The frame-per-lane decoder: its arrays, and how frames enter and leave them.
#include <bit>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "ldpc/decoder/cpu/lanes.hpp"
#include "runtime/rounding.hpp"
#include "runtime/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ldpc/decoder/cpu/lanes_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "ldpc/common/transpose-inl.h"
#include "ldpc/decoder/cpu/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercet::ldpc::HWY_NAMESPACE {
namespace {

/// How many vectors each of a decoder's arrays has.
struct ArraySizes {
  ArraySizes(const LaneGraph& graph, const DecoderOptions& options)
      : inputs(options.schedule == Schedule::flooding ? graph.columns : 0),
        posteriors(graph.columns),
        messages(graph.edge_columns.size()),
        seen(options.rule == Rule::scms ? messages : 0),
        room(row_room(graph.max_degree)) {}

  std::size_t inputs, posteriors, messages, seen, room;
};

template <class Format>
class VectorDecoder final : public LaneDecoder {
  using Lane = typename Format::Lane;
  using Total = typename Format::Total;
  using Tag = hn::ScalableTag<Lane>;
  static constexpr std::size_t kLanes = hn::MaxLanes(Tag());
  static constexpr bool kHasByteVectors = sizeof(Lane) == 1 && kLanes >= kGroupFrames;
  /// The frames that one shuffle can deal out: a vector of floats, or the 16 bytes of a 128-bit block.
  static constexpr std::uint32_t kBlockFrames = std::min<std::size_t>(kGroupFrames, kLanes);
  using Source = std::conditional_t<std::is_same_v<Lane, float>, std::int32_t, std::int8_t>;

 public:
  static LaneLayout layout(const LaneGraph& graph, const DecoderOptions& options) {
    const ArraySizes sizes(graph, options);
    const std::size_t vectors = sizes.inputs + sizes.posteriors + sizes.messages + sizes.seen + sizes.room;
    const std::size_t lane_bytes = vectors * sizeof(Lane) + sizes.inputs * sizeof(Total);
    return {kLanes, graph.columns * sizeof(GroupRow<Lane>), kLanes * lane_bytes, {}, &make};
  }

  VectorDecoder(const LaneGraph& graph, const DecoderOptions& options, const ArraySizes& sizes)
      : graph_(graph),
        options_(options),
        flooding_(options.schedule == Schedule::flooding),
        inputs_(sizes.inputs * kLanes),
        posteriors_(sizes.posteriors * kLanes),
        messages_(sizes.messages * kLanes),
        seen_(sizes.seen * kLanes),
        room_(sizes.room * kLanes),
        totals_(sizes.inputs * kLanes) {}

  void begin(const Arithmetic& arithmetic) override {
    arithmetic_ = arithmetic;
    for (std::size_t lane = 0; lane < kLanes; ++lane) set_corrections(lane, 0);
    for (int value = -128; value < 128; ++value) {
      byte_llrs_[static_cast<std::uint8_t>(value)] = static_cast<float>(value) / arithmetic.llr_scale;
    }
    update_rows_ = choose_row_kernel<Format>(options_, arithmetic);
  }

  void quantise(FrameSource& source, FrameRange frames, std::byte* group) override {
    const InputRange range(arithmetic_);
    Lane* const rows = reinterpret_cast<Lane*>(group);
    const auto skipped = static_cast<std::uint32_t>(frames.first % kGroupFrames);
    if (source.makes_groups() || sizeof(Lane) != 1) {
      source.side_by_side({frames.first - skipped, frames.count + skipped}, [&](std::uint32_t first_column,
                                                                                std::span<const LlrRow> llrs) HWY_ATTR {
        quantise_llrs<Format>(range, {reinterpret_cast<const float*>(llrs.data()), llrs.size() * kGroupFrames},
                              rows + std::size_t{first_column} * kGroupFrames);
      });
      return;
    }
    // Bytes are four times as quick to transpose as floats.
    const std::size_t pitch = frame_pitch(graph_.columns);
    frames_.resize(std::max(frames_.size(), kGroupFrames * pitch));
    for (std::uint32_t i = 0; i < frames.count; ++i) {
      quantise_llrs<Format>(range, source.llrs({frames.first + i, 1}), &frames_[(skipped + i) * pitch]);
    }
    transpose(frames_.data(), pitch, rows, kGroupFrames, kGroupFrames, graph_.columns);
  }

  bool quantise_bytes(const std::int8_t* frames, float factor, std::byte* group) const override {
    return interleave_bytes(frames, kGroupFrames, factor, reinterpret_cast<Lane*>(group));
  }

  bool load_bytes(const std::int8_t* frames, float factor) override {
    if (!interleave_bytes(frames, kLanes, factor, posteriors_.data())) return false;
    if (flooding_) inputs_ = posteriors_;
    keep_.fill(0);
    return true;
  }

  void load(const std::byte* group, std::uint32_t frame, LaneMask lanes) override {
    while (lanes != 0) {
      const Lane* block = reinterpret_cast<const Lane*>(group) + frame - frame % kBlockFrames;
      HWY_ALIGN std::array<Source, kLanes> sources{};
      HWY_ALIGN std::array<Lane, kLanes> taken{};
      do {
        const std::size_t lane = std::countr_zero(lanes);
        sources[lane] = static_cast<Source>(frame % kBlockFrames);
        taken[lane] = 1;
        keep_[lane] = 0;
        lanes &= lanes - 1;
      } while (++frame % kBlockFrames != 0 && lanes != 0);
      deal(block, sources.data(), taken.data());
    }
  }

  void iterate(std::span<const std::uint32_t> done) override {
    if (arithmetic_.corrections.size() > 1) {
      for (std::size_t lane = 0; lane < kLanes; ++lane) set_corrections(lane, done[lane]);
    }
    if (flooding_) Format::start_totals(inputs_, totals_);
    update_rows_(Format(arithmetic_, corrections_), graph_.runs,
                 {.posteriors = posteriors_.data(),
                  .totals = totals_.data(),
                  .keep = keep_.data(),
                  .room = room_.data(),
                  .sources = graph_.edge_columns.data(),
                  .targets = (flooding_ ? graph_.edge_numbers : graph_.edge_columns).data(),
                  .place_shift = std::countr_zero(kLanes),
                  .messages = messages_.data(),
                  .seen = seen_.data()});
    if (flooding_) Format::take_totals(totals_, posteriors_);
    std::memset(keep_.data(), 0xFF, sizeof keep_);
  }

  void decide(bool zero_decides_one, std::span<LaneMask> decisions) const override {
    // As integers, floats keep their order against 0, there being no -0.
    const hn::RebindToSigned<Tag> integers;
    const auto bound = Set(integers, zero_decides_one ? 1 : 0);
    const Lane* posterior = posteriors_.data();
    for (LaneMask& decision : decisions) {
      LaneMask ones = 0;
      static_assert(std::endian::native == std::endian::little);
      StoreMaskBits(integers, BitCast(integers, Load(Tag(), posterior)) < bound,
                    reinterpret_cast<std::uint8_t*>(&ones));
      decision = ones;
      posterior += kLanes;
    }
  }

  /// Eight columns, an eighth of the frame apart, share a byte while they are transposed.
  bool transpose_decisions([[maybe_unused]] bool zero_decides_one) override {
    if constexpr (kHasByteVectors) {
      const std::size_t columns = graph_.columns;
      const std::size_t eighth = divide_up(columns, 8U);
      frames_.resize(std::max(frames_.size(), 2 * kLanes * (eighth + 1)));
      Lane* const packed = &frames_[kLanes * (eighth + 1)];
      const Lane* const posteriors = posteriors_.data();
      const auto bound = Set(Tag(), zero_decides_one ? 1 : 0);
      for (std::size_t i = 0; i < eighth; ++i) {
        auto bits = Zero(Tag());
#pragma GCC unroll 8
        for (std::size_t bit = 8; bit > 0; --bit) {
          const std::size_t column = std::min((bit - 1) * eighth + i, columns - 1);
          bits = bits + bits - VecFromMask(Tag(), Load(Tag(), posteriors + column * kLanes) < bound);
        }
        Store(bits, Tag(), packed + i * kLanes);
      }
      transpose(packed, kLanes, frames_.data(), eighth, eighth, kLanes);
    }
    return kHasByteVectors;
  }

  std::span<const std::uint8_t> take_decisions([[maybe_unused]] std::uint32_t lane) override {
    const std::size_t eighth = divide_up(std::size_t{graph_.columns}, 8U);
    decisions_.resize(8 * eighth + kLanes);
    if constexpr (kHasByteVectors) {
      const hn::RebindToUnsigned<Tag> bytes;
      const auto* const packed = reinterpret_cast<const std::uint8_t*>(&frames_[lane * eighth]);
      std::uint8_t* to = decisions_.data();
      for (std::uint32_t bit = 0; bit < 8; ++bit, to += eighth) {
        const auto wanted = Set(bytes, static_cast<std::uint8_t>(1U << bit));
        for (std::size_t i = 0; i < eighth; i += kLanes)
          StoreU(Min(And(LoadU(bytes, packed + i), wanted), Set(bytes, 1)), bytes, to + i);
      }
    }
    return {decisions_.data(), graph_.columns};
  }

  void posteriors(std::uint32_t lane, std::span<float> llrs) const override {
    const Lane* const from = posteriors_.data() + lane;
    for (std::size_t column = 0; column < llrs.size(); ++column) {
      if constexpr (std::is_same_v<Lane, float>) {
        llrs[column] = from[column * kLanes];
      } else {
        llrs[column] = byte_llrs_[static_cast<std::uint8_t>(from[column * kLanes])];
      }
    }
  }

 private:
  static std::unique_ptr<LaneDecoder> make(const LaneGraph& graph, const DecoderOptions& options) {
    return std::make_unique<VectorDecoder>(graph, options, ArraySizes(graph, options));
  }

  void set_corrections(std::size_t lane, std::uint32_t iteration) {
    corrections_.set(lane, arithmetic_.correction(iteration), arithmetic_.correction(std::max(iteration, 1U) - 1));
  }

  /// quantise_bytes() for any multiple of kGroupFrames.
  bool interleave_bytes([[maybe_unused]] const std::int8_t* frames, [[maybe_unused]] std::size_t count,
                        [[maybe_unused]] float factor, [[maybe_unused]] Lane* rows) const {
    if constexpr (kHasByteVectors) {
      // So near a whole number, no product within the limit rounds to another.
      const float gain = std::round(factor * arithmetic_.llr_scale);
      if (std::abs(gain) > 127 || std::abs(factor * arithmetic_.llr_scale - gain) > 1e-3F) return false;
      const hn::CappedTag<std::int16_t, kGroupFrames> wide;
      const hn::Rebind<Lane, decltype(wide)> narrow;
      const auto times = Set(wide, static_cast<std::int16_t>(gain));
      const auto high = Set(narrow, static_cast<Lane>(arithmetic_.llr_limit));
      const auto low = Zero(narrow) - high;
      transpose(frames, graph_.columns, rows, count, count, graph_.columns);
      for (std::size_t i = 0, end = graph_.columns * count; i < end; i += Lanes(wide)) {
        const auto steps = DemoteTo(narrow, PromoteTo(wide, Load(narrow, rows + i)) * times);
        Store(Min(Max(steps, low), high), narrow, rows + i);
      }
    }
    return kHasByteVectors;
  }

  /// Lane l gets frame sources[l] of the block.
  static HWY_INLINE auto shuffled(const Lane* block, const Source* sources) {
    if constexpr (kLanes == 1) {
      return Load(Tag(), block);
    } else if constexpr (std::is_same_v<Lane, float>) {
      return TableLookupLanes(Load(Tag(), block), SetTableIndices(Tag(), sources));
    } else {
      return TableLookupBytes(LoadDup128(Tag(), block), Load(Tag(), sources));
    }
  }

  /// Shuffles one block of each column into the lanes for which `taken` is 1.
  void deal(const Lane* block, const Source* sources, const Lane* taken) {
    const auto is_taken = Load(Tag(), taken) == Set(Tag(), 1);
    Lane* const posteriors = posteriors_.data();
    Lane* const inputs = flooding_ ? inputs_.data() : nullptr;
    for (std::size_t at = 0, end = posteriors_.size(); at < end; at += kLanes, block += kGroupFrames) {
      const auto dealt = shuffled(block, sources);
      Store(IfThenElse(is_taken, dealt, Load(Tag(), posteriors + at)), Tag(), posteriors + at);
      if (inputs != nullptr) Store(IfThenElse(is_taken, dealt, Load(Tag(), inputs + at)), Tag(), inputs + at);
    }
  }

  HWY_ALIGN std::array<Lane, kLanes> keep_{};
  const LaneGraph& graph_;
  const DecoderOptions& options_;
  bool flooding_;
  RowUpdate<Format> update_rows_ = nullptr;
  Arithmetic arithmetic_;
  typename Format::Corrections corrections_;
  std::array<float, 256> byte_llrs_{};  ///< What each i8 posterior stands for.
  AlignedVector<Lane> inputs_, posteriors_, messages_, seen_, room_;
  AlignedVector<Total> totals_;
  AlignedVector<Lane> frames_;  ///< A group, or packed decisions, one frame after another.
  std::vector<std::uint8_t> decisions_;
};

}  // namespace

LaneLayout target_lane_layout(const LaneGraph& graph, const DecoderOptions& options) {
  if (options.precision == Precision::i8) return VectorDecoder<ByteFormat>::layout(graph, options);
  if (options.precision == Precision::f16) return VectorDecoder<HalfFormat>::layout(graph, options);
  return VectorDecoder<SingleFormat>::layout(graph, options);
}

}  // namespace tercet::ldpc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercet::ldpc {

LaneLayout lane_layout(const LaneGraph& graph, const DecoderOptions& options, std::size_t most_bytes) {
  LaneLayout layout = TERCET_SIMD_DISPATCH(target_lane_layout)(graph, options);
  layout.target = simd_name(simd_target());
  if (layout.decoder_bytes > most_bytes) {
    layout = (HWY_CHOOSE_FALLBACK(target_lane_layout))(graph, options);
    layout.target = simd_name(SimdTarget::portable);
  }
  return layout;
}

}  // namespace tercet::ldpc
#endif
