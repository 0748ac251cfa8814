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
  static constexpr bool kIsShort = kDegree <= 10;  ///< Two of its arrays about fit the registers.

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
  static constexpr bool kIsShort = false;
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

/// Calls visit(row) with a FixedRow for a degree from 3 to kLongest. Longer rows spill their registers anyway.
template <std::size_t kLongest, std::size_t kDegree = 3, class Visit>
HWY_INLINE void with_row(std::size_t degree, void* room, const Visit& visit) {
  if constexpr (kPortable || kDegree > kLongest) {
    visit(AnyRow(degree, room));
  } else if (degree == kDegree) {
    visit(FixedRow<kDegree>());
  } else {
    with_row<kLongest, kDegree + 1>(degree, room, visit);
  }
}

/// A decoder's arrays, and how far an iteration has come in those that have an entry for each edge. A lane is a frame
/// to one kind of decoder, and a row of a circulant to the other; the kernels cannot tell.
template <class Format>
struct Cursor {
  using Lane = typename Format::Lane;
  using Tag = hn::ScalableTag<Lane>;
  using Values = typename Format::Values;
  static constexpr std::size_t kLanes = hn::MaxLanes(Tag());

  Lane* posteriors;
  typename Format::Total* totals;  ///< Flooding: the next posteriors, so far; null if the caller sums the messages.
  const Lane* keep;                ///< All ones, but 0 in the lanes whose edges still hold an earlier frame's values.
  Lane* room;                      ///< For a kernel's own use: row_room() vectors.
  /// Each edge's place in `posteriors`, which need not be aligned, and in `totals`.
  const std::uint32_t* sources;
  /// Layered: the place for its new posterior, while messages follow one another. Flooding: the place of its message.
  const std::uint32_t* targets;
  int place_shift;  ///< Places count in this power of two of values.
  Lane* messages;
  Lane* seen;  ///< Self-correction: what each check saw of each input.

  [[nodiscard]] HWY_INLINE std::size_t source(std::size_t j) const { return sources[j] << place_shift; }
  template <Schedule kSchedule>
  [[nodiscard]] HWY_INLINE std::size_t target(std::size_t j) const {
    // Only messages may have places of more than 32 bits, which take another instruction.
    return kSchedule == Schedule::layered ? targets[j] << place_shift : std::size_t{targets[j]} << place_shift;
  }
  [[nodiscard]] HWY_INLINE Values posterior(std::size_t j) const { return LoadU(Tag(), posteriors + source(j)); }

  template <Schedule kSchedule>
  [[nodiscard]] HWY_INLINE Values message(std::size_t j) const {
    return Load(Tag(), messages + (kSchedule == Schedule::layered ? j * kLanes : target<kSchedule>(j)));
  }

  /// Passes a check's new message on to the column of edge j, whose input to the check was `input`. A layered
  /// edge that `keeps` nothing stays as it was.
  template <Schedule kSchedule>
  HWY_INLINE void send(const Format& format, std::size_t j, Values input, Values message, bool keeps = true) const {
    if constexpr (kSchedule == Schedule::layered) {
      const Values sum = format.add(input, message);
      Store(sum, Tag(), posteriors + target<kSchedule>(j));
      if (keeps) Store(Format::kept(message, input, sum), Tag(), messages + j * kLanes);
    } else {
      Lane* const kept = messages + target<kSchedule>(j);
      Store(message, Tag(), kept);
      if (totals != nullptr) format.accumulate(kept, totals + source(j));
    }
  }

  /// The layered schedule in bytes, with a q that is not saturated. Two messages differ by at most 126.
  HWY_INLINE void exchange(std::size_t j, Values before, Values old_message, Values message, bool keeps = true) const {
    const Values after = SaturatedAdd(before, message - old_message);
    Store(after, Tag(), posteriors + target<Schedule::layered>(j));
    if (keeps) Store(old_message + (after - before), Tag(), messages + j * kLanes);
  }

  template <Schedule kSchedule>
  HWY_INLINE void advance(std::size_t edges) {
    sources += edges;
    targets += edges;
    if constexpr (kSchedule == Schedule::layered) messages += edges * kLanes;
  }
};

/// Updates the rows of these runs, which start at the cursor.
template <class Format>
using RowUpdate = void (*)(const Format& format, std::span<const RowRun> runs, const Cursor<Format>& cursor);

// In rows_simd.cpp.
template <class Format>
RowUpdate<Format> choose_row_kernel(const DecoderOptions& options, const Arithmetic& arithmetic);
std::size_t row_room(std::uint32_t max_degree);

}  // namespace tercet::ldpc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
