// The check rules on vectors, a frame to a lane. Compiled once for each target.
//
// A rule is one function, update(format, row, inputs, send). It reads inputs[j] for each edge j of the row and calls
// send(j, message) for each.
#if defined(TERCET_LDPC_CPU_RULES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCET_LDPC_CPU_RULES_INL_H
#undef TERCET_LDPC_CPU_RULES_INL_H
#else
#define TERCET_LDPC_CPU_RULES_INL_H
#endif

#include <utility>

#include "ldpc/decoder/cpu/formats-inl.h"

// Lambdas need the target's attributes too, and a row's vectors stay in registers only if all of them are inlined.
#define TERCET_EDGE_LAMBDA HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace tercet::ldpc::HWY_NAMESPACE {

/// A row whose degree the compiler knows: loops are unrolled, and arrays are registers.
template <std::size_t kDegree>
struct FixedRow {
  static constexpr std::size_t degree() { return kDegree; }

  /// A vector for each edge. Arrays that are in use together have different numbers.
  template <class Vector>
  static HWY_INLINE std::array<Vector, kDegree> array(std::size_t /*number*/) {
    return {};
  }

  /// Calls visit(j) for first <= j < degree, rising.
  template <std::size_t kFirst = 0, class Visit>
  static HWY_INLINE void each_edge(const Visit& visit) {
    if constexpr (kFirst < kDegree) {
      visit(kFirst);
      each_edge<kFirst + 1>(visit);
    }
  }
};

/// The same for any degree.
class AnyRow {
 public:
  static constexpr std::size_t kArrays = 5;

  /// Needs: aligned room for kArrays * degree vectors.
  AnyRow(std::size_t degree, void* room) : degree_(degree), room_(room) {}

  [[nodiscard]] std::size_t degree() const { return degree_; }

  template <class Vector>
  [[nodiscard]] HWY_INLINE Vector* array(std::size_t number) const {
    return static_cast<Vector*>(room_) + number * degree_;
  }

  template <std::size_t kFirst = 0, class Visit>
  HWY_INLINE void each_edge(const Visit& visit) const {
    for (std::size_t j = kFirst; j < degree_; ++j) visit(j);
  }

 private:
  std::size_t degree_;
  void* room_;
};

/// The caller of a rule has the arrays below this number.
inline constexpr std::size_t kRuleArray = 2;

/// Min-sum, plain, normalised or offset.
struct MinSum {
  template <class Format, class Row, class Inputs, class Send>
  static HWY_INLINE void update(const Format& format, const Row& row, const Inputs& inputs, const Send& send) {
    auto magnitudes = row.template array<typename Format::Magnitudes>(kRuleArray);
    magnitudes[0] = Format::magnitude(inputs[0]);
    auto least = magnitudes[0];
    auto second_least = format.limit();
    auto signs = inputs[0];
    row.template each_edge<1>([&](std::size_t j) TERCET_EDGE_LAMBDA {
      magnitudes[j] = Format::magnitude(inputs[j]);
      second_least = Min(second_least, Max(least, magnitudes[j]));
      least = Min(least, magnitudes[j]);
      signs = Xor(signs, inputs[j]);
    });
    const auto to_weakest = Format::negated_where(signs, Format::as_values(format.corrected(second_least)));
    const auto to_others = Format::negated_where(signs, Format::as_values(format.corrected(Min(least, format.limit()))));
    row.each_edge([&](std::size_t j) TERCET_EDGE_LAMBDA {
      // Comparing values spares us an index: on a tie, the two messages are equal anyway.
      const auto is_weakest = Format::as_values(magnitudes[j]) == Format::as_values(least);
      send(j, Format::negated_where(inputs[j], IfThenElse(is_weakest, to_weakest, to_others)));
    });
  }
};

/// Sum-product. An input q is wrong with odds exp(-|q|). A set of inputs is summed up in the weights of an even and
/// of an odd number of them being wrong, and the message is the logarithm of their ratio. All terms are positive, so
/// nothing cancels at any magnitude.
struct SumProduct {
  struct Weights {
    Floats even, odd;
  };

  static HWY_INLINE Weights joined(Weights set, Floats odds, std::size_t size) {
    const Weights both{fused(set.odd, odds, set.even), fused(set.even, odds, set.odd)};
    // An input can double the weights, and only their ratio counts.
    if (size % 32 == 0) return {all(1), both.odd / both.even};
    return both;
  }

  template <class Row, class Inputs, class Send>
  static HWY_INLINE void update(const SingleFormat& format, const Row& row, const Inputs& inputs, const Send& send) {
    const std::size_t last = row.degree() - 1;
    if (last == 0) return send(0, format.limit());

    auto odds = row.template array<Floats>(kRuleArray);
    Floats signs = Zero(kFloats);
    row.each_edge([&](std::size_t j) TERCET_EDGE_LAMBDA {
      odds[j] = exp_negative(Abs(inputs[j]));
      signs = Xor(signs, inputs[j]);
    });

    const auto send_weights = [&](std::size_t j, Weights others) TERCET_EDGE_LAMBDA {
      // Rounding can part weights that should be equal by a last place or two, and an erasure must give exactly 0.
      const Floats magnitude = Max(log_ratio(others.even, others.odd, -0x1p-21F), Zero(kFloats));
      send(j, SingleFormat::negated_where(Xor(signs, inputs[j]), Min(magnitude, format.limit())));
    };

    // The weights of the inputs after each edge, and then of those before it.
    auto even_after = row.template array<Floats>(kRuleArray + 1);
    auto odd_after = row.template array<Floats>(kRuleArray + 2);
    Weights after{all(1), odds[last]};
    row.template each_edge<2>([&](std::size_t size) TERCET_EDGE_LAMBDA {
      const std::size_t j = last + 1 - size;
      even_after[j] = after.even;
      odd_after[j] = after.odd;
      after = joined(after, odds[j], size);
    });
    send_weights(0, after);

    Weights before{all(1), odds[0]};
    row.template each_edge<2>([&](std::size_t size) TERCET_EDGE_LAMBDA {
      const std::size_t j = size - 1;
      send_weights(j, {fused(before.odd, odd_after[j], before.even * even_after[j]),
                       fused(before.odd, even_after[j], before.even * odd_after[j])});
      before = joined(before, odds[j], size);
    });
    send_weights(last, before);
  }
};

}  // namespace tercet::ldpc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
