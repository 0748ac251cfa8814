// Check rules that work a row at a time, on vectors. Compiled once for each target.
//
// A rule is one function, update(format, row, inputs, send). It reads inputs[j] for each edge j of the row and calls
// send(j, message) for each. choose_kernel() in rows_simd.cpp names it.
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

/// All that min-sum needs to know of a row's inputs. A magnitude is taken twice, which for a long row is cheaper than
/// storing it.
template <class Format>
struct TwoLeast {
  using Values = typename Format::Values;

  typename Format::Magnitudes least, second_least;
  Values signs;

  HWY_INLINE void add(Values input) {
    const auto magnitude = Format::magnitude(input);
    second_least = Min(second_least, Max(least, magnitude));
    least = Min(least, magnitude);
    signs = Xor(signs, input);
  }

  /// The function from an edge's input to its message.
  template <Correcting kCorrecting>
  [[nodiscard]] HWY_INLINE auto messages(const Format& format) const {
    const auto message = [&](auto magnitude) TERCET_LAMBDA {
      return Format::negated_where(signs, Format::as_values(format.template corrected<kCorrecting>(magnitude)));
    };
    return [weakest = Format::as_values(least), to_weakest = message(second_least),
            to_others = message(Min(least, format.limit()))](Values input) TERCET_LAMBDA {
      // Comparing values spares us an index: on a tie, the two messages are equal anyway.
      const auto is_weakest = Format::as_values(Format::magnitude(input)) == weakest;
      return Format::negated_where(input, IfThenElse(is_weakest, to_weakest, to_others));
    };
  }
};

/// Min-sum, plain, normalised or offset.
template <Correcting kCorrecting = Correcting::factor_and_offset>
struct MinSum {
  static constexpr bool kIsShort = true;  ///< Enough to be worth unrolling.
  static constexpr bool kHasFactor = kCorrecting != Correcting::offset;

  template <class Format, class Row, class Inputs, class Send>
  static HWY_INLINE void update(const Format& format, const Row& row, const Inputs& inputs, const Send& send) {
    if constexpr (!kHasFactor && Row::kIsShort) {
      from_both_ends(format, row, inputs, send);
    } else {
      from_two_least(format, row, inputs, send);
    }
  }

 private:
  /// The least of the magnitudes before an edge and of those after it: two operations an edge fewer, in registers.
  template <class Format, class Row, class Inputs, class Send>
  static HWY_INLINE void from_both_ends(const Format& format, const Row& row, const Inputs& inputs, const Send& send) {
    const std::size_t last = row.degree() - 1;
    auto after = row.template array<typename Format::Magnitudes>(kRuleArray);
    after[last] = format.limit();
    auto signs = inputs[0];
    row.template each_edge<1>([&](std::size_t j) TERCET_LAMBDA {
      after[last - j] = Min(after[last - j + 1], Format::magnitude(inputs[last - j + 1]));
      signs = Xor(signs, inputs[j]);
    });
    auto before = Format::magnitude(inputs[0]);
    row.each_edge([&](std::size_t j) TERCET_LAMBDA {
      const auto least = j == 0 ? after[0] : Min(before, after[j]);
      if (j != 0) before = Min(before, Format::magnitude(inputs[j]));
      const auto magnitude = Format::as_values(format.template corrected<kCorrecting>(least));
      send(j, Format::negated_where(Xor(signs, inputs[j]), magnitude));
    });
  }

  template <class Format, class Row, class Inputs, class Send>
  static HWY_INLINE void from_two_least(const Format& format, const Row& row, const Inputs& inputs, const Send& send) {
    TwoLeast<Format> summary{Format::magnitude(inputs[0]), format.limit(), inputs[0]};
    row.template each_edge<1>([&](std::size_t j) TERCET_LAMBDA { summary.add(inputs[j]); });
    const auto message_to = summary.template messages<kCorrecting>(format);
    row.each_edge([&](std::size_t j) TERCET_LAMBDA { send(j, message_to(inputs[j])); });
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
  static void update(const Format& format, std::span<const RowRun> runs, const Cursor<Format>& cursor) {
    if constexpr (kExchanges) {
      if (AllTrue(Tag(), Load(Tag(), cursor.keep) != Zero(Tag()))) return update_runs<false>(format, runs, cursor);
    }
    update_runs<true>(format, runs, cursor);
  }

 private:
  using Values = typename Format::Values;
  using Tag = typename Cursor<Format>::Tag;
  static constexpr std::size_t kLanes = Cursor<Format>::kLanes;

  static constexpr bool kExchanges =
      kSchedule == Schedule::layered && std::is_same_v<Format, ByteFormat> && !Check::kHasFactor;

  /// To keep the build short, only the decoders that are chosen for their speed are unrolled, and only the fastest
  /// has a form without Cursor::keep, which is an eighth of its work.
  template <bool kMasked>
  static HWY_INLINE void update_runs(const Format& format, std::span<const RowRun> runs, const Cursor<Format>& cursor) {
    [[maybe_unused]] constexpr bool kUnrolled =
        kSchedule == Schedule::layered && Check::kIsShort && !kSelfCorrected && !std::is_same_v<Format, HalfFormat>;
    std::size_t edge = 0;
    for (const RowRun run : runs) {
      const auto update = [&](auto row) TERCET_LAMBDA { update_run<kMasked>(format, row, run.rows, cursor, edge); };
      if constexpr (kMasked || kPortable) {
        with_row<kUnrolled ? 8 : 0>(run.degree, cursor.room, update);
      } else if (run.degree == 19) {  // nearly all of a 5G code of high rate
        update(FixedRow<19>());
      } else {
        with_row<10>(run.degree, cursor.room, update);
      }
      edge += std::size_t{run.degree} * run.rows;
    }
  }

  static HWY_INLINE Values self_corrected(Values input, Values keep, typename Format::Lane* seen) {
    const Values zero = Zero(Tag());
    const Values previous = And(keep, Load(Tag(), seen));
    const auto flipped = Or(And(Lt(input, zero), Gt(previous, zero)), And(Gt(input, zero), Lt(previous, zero)));
    const Values corrected = IfThenZeroElse(flipped, input);
    Store(corrected, Tag(), seen);
    return corrected;
  }

#if HWY_TARGET == HWY_AVX2
  /// MinSum::from_both_ends() and Cursor::exchange(), in 16 registers. Those hold no inputs, only their magnitudes; a
  /// sign is found again from the posterior and the message, which the exchange loads anyway.
  template <class Row, class OldMessage>
  static HWY_INLINE void exchange_short_row(const Format& format, const Cursor<Format>& at, const OldMessage& old) {
    constexpr std::size_t kLast = Row::degree() - 1;
    std::array<typename Format::Magnitudes, kLast + 1> magnitudes;
    std::array<typename Format::Magnitudes, kLast + 1> after;
    std::array<std::size_t, kLast + 1> places;
    Values signs;
    Row::each_edge([&](std::size_t count) TERCET_LAMBDA {
      const std::size_t j = kLast - count;
      places[j] = at.source(j);
      const Values input = format.subtract(LoadU(Tag(), at.posteriors + places[j]), old(j));
      signs = j == kLast ? input : Xor(signs, input);
      asm("" : "+x"(signs.raw));  // or GCC regroups the sum, and keeps every input for it
      magnitudes[j] = Format::magnitude(input);
      after[j] = j == kLast ? format.limit() : Min(after[j + 1], magnitudes[j + 1]);
    });
    // The same signs, but never 0 even if negated.
    signs.raw = _mm256_avg_epu8(signs.raw, _mm256_set1_epi8(127));
    auto before = Min(magnitudes[0], format.limit());
    Row::each_edge([&](std::size_t j) TERCET_LAMBDA {
      const auto least = j == 0 ? after[0] : j == kLast ? before : Min(before, after[j]);
      if (j != 0) before = Min(before, magnitudes[j]);
      const Values posterior = LoadU(Tag(), at.posteriors + places[j]);
      const Values sign = Xor(signs, VecFromMask(Tag(), posterior < old(j)));
      const auto magnitude = format.template corrected<Correcting::offset>(least);
      at.exchange(j, posterior, old(j), Values{_mm256_sign_epi8(magnitude.raw, sign.raw)});
    });
  }
#endif

  template <bool kMasked, class Row>
  static HWY_NOINLINE void update_run(const Format& shared_format, const Row row, std::uint32_t rows,
                                      const Cursor<Format>& cursor, std::size_t first_edge) {
    // Local copies, since a vector store could change anything that is in memory.
    const Format format = shared_format;
    Cursor<Format> at = cursor;
    at.template advance<kSchedule>(first_edge);
    if constexpr (kSelfCorrected) at.seen += first_edge * kLanes;
    const Values keep = Load(Tag(), at.keep);
    const auto old_message = [&](std::size_t j) TERCET_LAMBDA {
      const Values message = at.template message<kSchedule>(j);
      return kMasked ? And(keep, message) : message;
    };
    for (; rows > 0; --rows, at.template advance<kSchedule>(row.degree())) {
#if HWY_TARGET == HWY_AVX2
      if constexpr (kExchanges && !kSelfCorrected && Row::kIsShort) {
        exchange_short_row<Row>(format, at, old_message);
        continue;
      }
#endif
      auto inputs = row.template array<Values>(0);
      row.each_edge([&](std::size_t j) TERCET_LAMBDA { inputs[j] = format.subtract(at.posterior(j), old_message(j)); });
      const auto send = [&](std::size_t j, Values message) TERCET_LAMBDA {
        if constexpr (kExchanges) {
          at.exchange(j, at.posterior(j), old_message(j), message);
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
  }
};

}  // namespace tercet::ldpc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
