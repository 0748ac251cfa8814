// Check rules that work a row at a time, on vectors with a frame in each lane. Compiled once for each target.
//
// A rule is one function, update(format, row, inputs, send). It reads inputs[j] for each edge j of the row and calls
// send(j, message) for each. choose_kernel() in lanes_simd.cpp names it.
#if defined(TERCET_LDPC_CPU_RULES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCET_LDPC_CPU_RULES_INL_H
#undef TERCET_LDPC_CPU_RULES_INL_H
#else
#define TERCET_LDPC_CPU_RULES_INL_H
#endif

#include <type_traits>

#include "ldpc/decoder/cpu/rows-inl.h"
#include "ldpc/decoder/cpu/sum_product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercet::ldpc::HWY_NAMESPACE {

/// The array that a rule may use; RowKernel has those below.
inline constexpr std::size_t kRuleArray = 2;

/// Min-sum, plain, normalised or offset.
template <Correcting kCorrecting = Correcting::factor_and_offset>
struct MinSum {
  static constexpr bool kIsShort = true;  ///< Enough to be worth unrolling.
  static constexpr bool kHasFactor = kCorrecting != Correcting::offset;

  template <class Format, class Row, class Inputs, class Send>
  static HWY_INLINE void update(const Format& format, const Row& row, const Inputs& inputs, const Send& send) {
    auto magnitudes = row.template array<typename Format::Magnitudes>(kRuleArray);
    magnitudes[0] = Format::magnitude(inputs[0]);
    auto least = magnitudes[0];
    auto second_least = format.limit();
    auto signs = inputs[0];
    row.template each_edge<1>([&](std::size_t j) TERCET_LAMBDA {
      magnitudes[j] = Format::magnitude(inputs[j]);
      second_least = Min(second_least, Max(least, magnitudes[j]));
      least = Min(least, magnitudes[j]);
      signs = Xor(signs, inputs[j]);
    });
    const auto message = [&](auto magnitude) TERCET_LAMBDA {
      return Format::negated_where(signs, Format::as_values(format.template corrected<kCorrecting>(magnitude)));
    };
    const auto to_weakest = message(second_least);
    const auto to_others = message(Min(least, format.limit()));
    row.each_edge([&](std::size_t j) TERCET_LAMBDA {
      // Comparing values spares us an index: on a tie, the two messages are equal anyway.
      const auto is_weakest = Format::as_values(magnitudes[j]) == Format::as_values(least);
      send(j, Format::negated_where(inputs[j], IfThenElse(is_weakest, to_weakest, to_others)));
    });
  }
};

struct AMinStar {
  static constexpr bool kIsShort = false;
  static constexpr bool kHasFactor = false;

  template <class Row, class Inputs, class Send>
  static HWY_INLINE void update(const SingleFormat& format, const Row& row, const Inputs& inputs, const Send& send) {
    Floats least = Abs(inputs[0]);
    Floats signs = inputs[0];
    ParityWeights others{all(1), Zero(kFloats)};  // Of all but the weakest input so far.
    row.template each_edge<1>([&](std::size_t j) TERCET_LAMBDA {
      others = others.with(exp_negative(Max(least, Abs(inputs[j]))), j);
      least = Min(least, Abs(inputs[j]));
      signs = Xor(signs, inputs[j]);
    });
    const auto magnitude = [&](const ParityWeights& weights) TERCET_LAMBDA {
      return Min(log_ratio(weights.even, Max(weights.odd, all(0x1p-125F))), format.limit());
    };
    const Floats to_weakest = magnitude(others);
    const Floats to_others = magnitude(others.with(exp_negative(least), 1));
    row.each_edge([&](std::size_t j) TERCET_LAMBDA {
      const Floats message = IfThenElse(Abs(inputs[j]) == least, to_weakest, to_others);
      send(j, SingleFormat::negated_where(Xor(signs, inputs[j]), message));
    });
  }
};

/// Applies a rule to one row after another.
template <class Format, class Check, Schedule kSchedule, bool kSelfCorrected = false>
class RowKernel {
 public:
  static void update(const Format& format, const LaneGraph& graph, Cursor<Format> cursor) {
    // To keep the build short, only the decoders that are chosen for their speed are unrolled.
    constexpr bool kUnrolled =
        kSchedule == Schedule::layered && Check::kIsShort && !kSelfCorrected && !std::is_same_v<Format, HalfFormat>;
    for (const RowRun run : graph.runs) {
      with_row<kUnrolled>(run.degree, cursor.room,
                          [&](auto row) TERCET_LAMBDA { update_run(format, row, run.rows, cursor); });
    }
  }

 private:
  using Values = typename Format::Values;
  using Tag = typename Cursor<Format>::Tag;
  static constexpr std::size_t kLanes = Cursor<Format>::kLanes;

  static HWY_INLINE Values self_corrected(Values input, Values keep, typename Format::Lane* seen) {
    const Values zero = Zero(Tag());
    const Values previous = And(keep, Load(Tag(), seen));
    const auto flipped = Or(And(Lt(input, zero), Gt(previous, zero)), And(Gt(input, zero), Lt(previous, zero)));
    const Values corrected = IfThenZeroElse(flipped, input);
    Store(corrected, Tag(), seen);
    return corrected;
  }

  template <class Row>
  static HWY_NOINLINE void update_run(const Format& shared_format, const Row row, std::uint32_t rows,
                                      Cursor<Format>& cursor) {
    // Local copies, since a vector store could change anything that is in memory.
    const Format format = shared_format;
    Cursor<Format> at = cursor;
    const Values keep = Load(Tag(), at.keep);
    for (; rows > 0; --rows, at.advance(row.degree())) {
      auto inputs = row.template array<Values>(0);
      row.each_edge([&](std::size_t j)
                        TERCET_LAMBDA { inputs[j] = format.subtract(at.posterior(j), And(keep, at.message(j))); });
      const auto send = [&](std::size_t j, Values message) TERCET_LAMBDA {
        if constexpr (kSchedule == Schedule::layered && std::is_same_v<Format, ByteFormat> && !Check::kHasFactor) {
          at.exchange(j, And(keep, at.message(j)), message);
        } else {
          at.template send<kSchedule>(format, j, inputs[j], message);
        }
      };
      if constexpr (kSelfCorrected) {
        auto corrected = row.template array<Values>(1);
        row.each_edge([&](std::size_t j)
                          TERCET_LAMBDA { corrected[j] = self_corrected(inputs[j], keep, at.seen + j * kLanes); });
        at.seen += row.degree() * kLanes;
        Check::update(format, row, corrected, send);
      } else {
        Check::update(format, row, inputs, send);
      }
    }
    cursor = at;
  }
};

}  // namespace tercet::ldpc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
