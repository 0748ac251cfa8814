// What the check kernels share: rows of fixed and of any degree, and the two schedules. Compiled once for each target.
#if defined(TERCET_LDPC_CPU_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCET_LDPC_CPU_ROWS_INL_H
#undef TERCET_LDPC_CPU_ROWS_INL_H
#else
#define TERCET_LDPC_CPU_ROWS_INL_H
#endif

#include "ldpc/decoder/cpu/formats-inl.h"
#include "ldpc/decoder/cpu/lane_graph.hpp"

// Lambdas need the target's attributes too, and a row's vectors stay in registers only if all of them are inlined.
#define TERCET_LAMBDA HWY_ATTR __attribute__((always_inline))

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
  static constexpr std::size_t kArrays = 3;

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

/// Calls visit(row) with a FixedRow where there is one for this degree. Longer rows spill their registers anyway.
template <bool kUnrolled, std::size_t kDegree = 3, class Visit>
HWY_INLINE void with_row(std::size_t degree, void* room, const Visit& visit) {
  if constexpr (!kUnrolled || kPortable || kDegree > 8) {
    visit(AnyRow(degree, room));
  } else if (degree == kDegree) {
    visit(FixedRow<kDegree>());
  } else {
    with_row<kUnrolled, kDegree + 1>(degree, room, visit);
  }
}

/// A decoder's arrays, and how far an iteration has come in those that have a vector for each edge.
template <class Format>
struct Cursor {
  using Lane = typename Format::Lane;
  using Tag = hn::ScalableTag<Lane>;
  using Values = typename Format::Values;
  static constexpr std::size_t kLanes = hn::MaxLanes(Tag());

  Lane* posteriors;
  typename Format::Total* totals;  ///< Flooding: the next posteriors, so far.
  const Lane* keep;                ///< All ones, but 0 in the lanes whose edges still hold an earlier frame's values.
  Lane* room;                      ///< For a kernel's own use.
  const std::uint32_t* columns;
  Lane* messages;
  Lane* seen;  ///< Self-correction: what each check saw of each input.

  [[nodiscard]] HWY_INLINE Values posterior(std::size_t j) const {
    return Load(Tag(), posteriors + columns[j] * kLanes);
  }
  [[nodiscard]] HWY_INLINE Values message(std::size_t j) const { return Load(Tag(), messages + j * kLanes); }

  /// Passes a check's new message on to the column of edge j, whose input to the check was `input`.
  template <Schedule kSchedule>
  HWY_INLINE void send(const Format& format, std::size_t j, Values input, Values message) const {
    if constexpr (kSchedule == Schedule::layered) {
      const Values sum = format.add(input, message);
      Store(sum, Tag(), posteriors + columns[j] * kLanes);
      Store(Format::kept(message, input, sum), Tag(), messages + j * kLanes);
    } else {
      Store(message, Tag(), messages + j * kLanes);
      format.accumulate(messages + j * kLanes, totals + columns[j] * kLanes);
    }
  }

  /// The layered schedule in bytes, with a q that is not saturated. Two messages differ by at most 126.
  HWY_INLINE void exchange(std::size_t j, Values old_message, Values message) const {
    const Values before = posterior(j);
    const Values after = SaturatedAdd(before, message - old_message);
    Store(after, Tag(), posteriors + columns[j] * kLanes);
    Store(old_message + (after - before), Tag(), messages + j * kLanes);
  }

  HWY_INLINE void advance(std::size_t edges) {
    columns += edges;
    messages += edges * kLanes;
  }
};

}  // namespace tercet::ldpc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
