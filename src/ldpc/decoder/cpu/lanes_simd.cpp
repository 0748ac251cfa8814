// The schedules of the frame-per-lane decoder, for every rule and precision.
#include <bit>
#include <cstring>
#include <type_traits>

#include "ldpc/decoder/cpu/lanes.hpp"
#include "runtime/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ldpc/decoder/cpu/lanes_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "ldpc/decoder/cpu/rules-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercet::ldpc::HWY_NAMESPACE {
namespace {

/// Rows of these degrees get unrolled loops. Longer ones spill their registers anyway.
constexpr std::size_t kLeastFixedDegree = 3;
constexpr std::size_t kMostFixedDegree = 8;

/// How far an iteration has come.
template <class Lane>
struct Cursor {
  Lane* posteriors;
  const Lane* keep;  ///< All ones, but 0 in the lanes whose edges still hold the previous frame's values.
  void* row_room;
  const std::uint32_t* columns;
  Lane* messages;
  Lane* seen;  ///< Self-correction: what each check saw of each input.
};

template <class Format, class Check, bool kLayered, bool kSelfCorrected = false>
struct RowKernel {
  using Lane = typename Format::Lane;
  using Values = typename Format::Values;
  using Tag = hn::ScalableTag<Lane>;
  static constexpr std::size_t kLanes = hn::MaxLanes(Tag());

  static HWY_INLINE Values self_corrected(Values input, Values keep, Lane* seen) {
    const Values zero = Zero(Tag());
    const Values previous = And(keep, Load(Tag(), seen));
    const auto flipped = Or(And(input < zero, previous > zero), And(input > zero, previous < zero));
    const Values corrected = IfThenZeroElse(flipped, input);
    Store(corrected, Tag(), seen);
    return corrected;
  }

  template <class Row>
  static HWY_NOINLINE void update(const Format& shared_format, const Row row, std::uint32_t rows, Cursor<Lane>& cursor) {
    // Local copies, since a store of bytes could change anything that is in memory.
    const Format format = shared_format;
    Cursor<Lane> at = cursor;
    const Values keep = Load(Tag(), at.keep);
    for (; rows > 0; --rows) {
      const auto posterior = [&](std::size_t j) TERCET_EDGE_LAMBDA { return at.posteriors + at.columns[j] * kLanes; };
      auto inputs = row.template array<Values>(0);
      row.each_edge([&](std::size_t j) TERCET_EDGE_LAMBDA {
        inputs[j] = format.subtract(Load(Tag(), posterior(j)), And(keep, Load(Tag(), at.messages + j * kLanes)));
      });
      const auto send = [&](std::size_t j, Values message) TERCET_EDGE_LAMBDA {
        if constexpr (kLayered) {
          const Values sum = format.add(inputs[j], message);
          Store(sum, Tag(), posterior(j));
          message = Format::kept(message, inputs[j], sum);
        }
        Store(message, Tag(), at.messages + j * kLanes);
      };
      if constexpr (kSelfCorrected) {
        auto corrected = row.template array<Values>(1);
        row.each_edge([&](std::size_t j) TERCET_EDGE_LAMBDA {
          corrected[j] = self_corrected(inputs[j], keep, at.seen + j * kLanes);
        });
        at.seen += row.degree() * kLanes;
        Check::update(format, row, corrected, send);
      } else {
        Check::update(format, row, inputs, send);
      }
      at.columns += row.degree();
      at.messages += row.degree() * kLanes;
    }
    cursor = at;
  }

  /// To keep the build short, only the decoders that are chosen for speed or by default are unrolled.
  static constexpr bool kUnrolled =
      !kPortable && !kSelfCorrected &&
      (std::is_same_v<Check, SumProduct> || (kLayered && !std::is_same_v<Format, HalfFormat>));

  template <std::size_t kDegree = kLeastFixedDegree>
  static HWY_INLINE void update_run(const Format& format, RowRun run, Cursor<Lane>& cursor) {
    if constexpr (!kUnrolled || kDegree > kMostFixedDegree) {
      update(format, AnyRow(run.degree, cursor.row_room), run.rows, cursor);
    } else if (run.degree == kDegree) {
      update(format, FixedRow<kDegree>(), run.rows, cursor);
    } else {
      update_run<kDegree + 1>(format, run, cursor);
    }
  }

  static void update_all(const Format& format, const LaneGraph& graph, Cursor<Lane> cursor) {
    for (const RowRun run : graph.runs) update_run(format, run, cursor);
  }
};

template <class Format, bool kLayered>
auto row_kernel(Rule rule) {
  if constexpr (std::is_same_v<Format, SingleFormat>) {
    if (rule == Rule::spa) return &RowKernel<Format, SumProduct, kLayered>::update_all;
  }
  if (rule == Rule::scms) return &RowKernel<Format, MinSum, kLayered, true>::update_all;
  return &RowKernel<Format, MinSum, kLayered>::update_all;
}

/// How many vectors each of a decoder's arrays has.
struct ArraySizes {
  ArraySizes(const LaneGraph& graph, const DecoderOptions& options)
      : inputs(options.schedule == Schedule::flooding ? graph.columns : 0),
        posteriors(graph.columns),
        messages(graph.edge_columns.size()),
        seen(options.rule == Rule::scms ? messages : 0),
        row_room(AnyRow::kArrays * graph.max_degree) {}

  [[nodiscard]] std::size_t total() const { return inputs + posteriors + messages + seen + row_room; }

  std::size_t inputs, posteriors, messages, seen, row_room;
};

template <class Format>
class Lanes final : public LaneDecoder {
  using Lane = typename Format::Lane;
  using Tag = hn::ScalableTag<Lane>;
  static constexpr std::size_t kLanes = hn::MaxLanes(Tag());
  /// The frames in 128 bits.
  static constexpr std::uint32_t kBlockFrames = std::min(16 / sizeof(Lane), kLanes);

 public:
  static LaneLayout layout(const LaneGraph& graph, const DecoderOptions& options) {
    return {kLanes, graph.columns * sizeof(GroupRow<Lane>), ArraySizes(graph, options).total() * kLanes * sizeof(Lane),
            {}, &make};
  }

  Lanes(const LaneGraph& graph, const DecoderOptions& options, const ArraySizes& sizes)
      : graph_(graph),
        flooding_(options.schedule == Schedule::flooding),
        update_rows_(flooding_ ? row_kernel<Format, false>(options.rule) : row_kernel<Format, true>(options.rule)),
        inputs_(sizes.inputs * kLanes),
        posteriors_(sizes.posteriors * kLanes),
        messages_(sizes.messages * kLanes),
        seen_(sizes.seen * kLanes),
        row_room_(sizes.row_room * kLanes) {}

  void begin(const Arithmetic& arithmetic) override { arithmetic_ = arithmetic; }

  void quantise(std::uint32_t first_column, std::span<const LlrRow> llrs, std::byte* group) const override {
    const InputRange range(arithmetic_);
    Lane* to = reinterpret_cast<Lane*>(group) + std::size_t{first_column} * kGroupFrames;
    for (const LlrRow& row : llrs) {
      for (std::size_t frame = 0; frame < kGroupFrames; frame += kFloatLanes, to += kFloatLanes) {
        Format::store_input(range.fit(Load(kFloats, &row[frame])), to);
      }
    }
  }

  void load(const std::byte* group, std::uint32_t frame, LaneMask lanes) override {
    while (lanes != 0) {
      const Lane* block = reinterpret_cast<const Lane*>(group) + frame - frame % kBlockFrames;
      HWY_ALIGN std::array<std::uint8_t, kLanes * sizeof(Lane)> source_bytes{};
      HWY_ALIGN std::array<Lane, kLanes> taken{};
      do {
        const std::size_t lane = std::countr_zero(lanes);
        for (std::size_t byte = 0; byte < sizeof(Lane); ++byte) {
          source_bytes[lane * sizeof(Lane) + byte] = frame % kBlockFrames * sizeof(Lane) + byte;
        }
        taken[lane] = 1;
        keep_[lane] = 0;
        lanes &= lanes - 1;
      } while (++frame % kBlockFrames != 0 && lanes != 0);
      deal(block, source_bytes.data(), taken.data());
    }
  }

  void iterate() override {
    const Format format(arithmetic_);
    update_rows_(format, graph_,
                 {posteriors_.data(), keep_.data(), row_room_.data(), graph_.edge_columns.data(), messages_.data(),
                  seen_.data()});
    if (flooding_) update_columns(format);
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
      StoreMaskBits(integers, BitCast(integers, Load(Tag(), posterior)) < bound, reinterpret_cast<std::uint8_t*>(&ones));
      decision = ones;
      posterior += kLanes;
    }
  }

  void posteriors(std::uint32_t lane, std::span<float> llrs) const override {
    const float scale = arithmetic_.llr_scale;
    for (std::size_t column = 0; column < llrs.size(); ++column) {
      llrs[column] = static_cast<float>(posteriors_[column * kLanes + lane]) / scale;
    }
  }

 private:
  static std::unique_ptr<LaneDecoder> make(const LaneGraph& graph, const DecoderOptions& options) {
    return std::make_unique<Lanes>(graph, options, ArraySizes(graph, options));
  }

  /// Shuffles the frames of one 128-bit block of each column into the lanes for which `taken` is 1.
  void deal(const Lane* block, [[maybe_unused]] const std::uint8_t* source_bytes, const Lane* taken) {
    const auto is_taken = Load(Tag(), taken) == Set(Tag(), 1);
    Lane* const posteriors = posteriors_.data();
    Lane* const inputs = flooding_ ? inputs_.data() : nullptr;
    const std::size_t end = posteriors_.size();
#if HWY_TARGET != HWY_SCALAR
    const hn::Repartition<std::uint8_t, Tag> bytes;
    const auto sources = Load(bytes, source_bytes);
#endif
    for (std::size_t at = 0; at < end; at += kLanes, block += kGroupFrames) {
#if HWY_TARGET == HWY_SCALAR
      const auto dealt = Load(Tag(), block);
#else
      const auto dealt = BitCast(Tag(), TableLookupBytes(BitCast(bytes, LoadDup128(Tag(), block)), sources));
#endif
      Store(IfThenElse(is_taken, dealt, Load(Tag(), posteriors + at)), Tag(), posteriors + at);
      if (inputs != nullptr) Store(IfThenElse(is_taken, dealt, Load(Tag(), inputs + at)), Tag(), inputs + at);
    }
  }

  void update_columns(const Format format) {
    const std::uint32_t* const starts = graph_.column_starts.data();
    const std::uint32_t* const edges = graph_.column_edges.data();
    const Lane* const inputs = inputs_.data();
    const Lane* const messages = messages_.data();
    Lane* const posteriors = posteriors_.data();
    for (std::size_t column = 0, end = graph_.columns; column < end; ++column) {
      format.sum(inputs + column * kLanes, messages, {edges + starts[column], edges + starts[column + 1]},
                 posteriors + column * kLanes);
    }
  }

  HWY_ALIGN std::array<Lane, kLanes> keep_{};
  const LaneGraph& graph_;
  bool flooding_;
  void (*update_rows_)(const Format&, const LaneGraph&, Cursor<Lane>);
  Arithmetic arithmetic_;
  AlignedVector<Lane> inputs_, posteriors_, messages_, seen_, row_room_;
};

}  // namespace

LaneLayout target_lane_layout(const LaneGraph& graph, const DecoderOptions& options) {
  if (options.precision == Precision::i8) return Lanes<ByteFormat>::layout(graph, options);
  if (options.precision == Precision::f16) return Lanes<HalfFormat>::layout(graph, options);
  return Lanes<SingleFormat>::layout(graph, options);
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
