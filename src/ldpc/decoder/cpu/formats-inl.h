// The arithmetic of each precision on whole vectors, as job.hpp defines it. Compiled once for each target.
//
// A format has Values (posteriors and messages) and Magnitudes. Where a Values serves as signs, only each lane's top
// bit counts.
#if defined(TERCET_LDPC_CPU_FORMATS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCET_LDPC_CPU_FORMATS_INL_H
#undef TERCET_LDPC_CPU_FORMATS_INL_H
#else
#define TERCET_LDPC_CPU_FORMATS_INL_H
#endif

#include <algorithm>
#include <array>
#include <limits>
#include <span>

#include "ldpc/common/math-inl.h"
#include "ldpc/decoder/job.hpp"
#include "runtime/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace tercet::ldpc::HWY_NAMESPACE {

/// The decoder's input, but for rounding.
class InputRange {
 public:
  explicit InputRange(const Arithmetic& arithmetic)
      : scale_(all(arithmetic.llr_scale)),
        high_(all(arithmetic.llr_limit)),
        low_(all(-arithmetic.llr_limit)),
        known_(all(arithmetic.known)) {}

  [[nodiscard]] HWY_INLINE Floats fit(Floats llrs) const {
    const auto is_known = Abs(llrs) == all(std::numeric_limits<float>::infinity());
    return IfThenElse(is_known, CopySignToAbs(known_, llrs), Min(Max(llrs * scale_, low_), high_));
  }

 private:
  Floats scale_, high_, low_, known_;
};

/// How a min-sum rule corrects a magnitude. The last two are short ways to the same bits.
enum class Correcting : std::uint8_t { factor_and_offset, offset, three_quarters };

/// f32, and with kHalf f16, whose values are kept in floats and rounded after each operation.
template <bool kHalf>
class FloatFormat {
 public:
  using Lane = float;
  using Total = float;
  using Values = Floats;
  using Magnitudes = Floats;

  /// Each lane's, since each is at an iteration of its own.
  struct Corrections {
    std::array<float, kFloatLanes> factors{}, last_factors{}, offsets{};

    void set(std::size_t lane, Correction now, Correction before) {
      factors[lane] = now.factor;
      last_factors[lane] = before.factor;
      offsets[lane] = now.offset;
    }
  };

  FloatFormat(const Arithmetic& arithmetic, const Corrections& lanes)
      : limit_(all(arithmetic.message_limit)),
        factor_(LoadU(kFloats, lanes.factors.data())),
        last_factor_(LoadU(kFloats, lanes.last_factors.data())),
        offset_(LoadU(kFloats, lanes.offsets.data())) {}

  /// Stores kFloatLanes inputs, with no -0 among them. No sum or difference of the decoder's makes one later.
  static HWY_INLINE void store_input(Floats fitted, Lane* to) { Store(rounded(fitted) + Zero(kFloats), kFloats, to); }

  static HWY_INLINE Magnitudes magnitude(Values values) { return Abs(values); }
  static HWY_INLINE Values as_values(Magnitudes magnitudes) { return magnitudes; }
  static HWY_INLINE Values negated_where(Values signs, Values values) {
    return Xor(values, And(signs, SignBit(kFloats)));
  }
  [[nodiscard]] HWY_INLINE Magnitudes limit() const { return limit_; }

  /// Applies factor and offset. A rule has at most one of them, and the other changes no bit.
  template <Correcting>
  [[nodiscard]] HWY_INLINE Magnitudes corrected(Magnitudes least) const {
    return rounded(Max((kHalf ? least : least * factor_) - offset_, Zero(kFloats)));
  }

  [[nodiscard]] HWY_INLINE Values subtract(Values posterior, Values message) const {
    return rounded(posterior - scaled(message, last_factor_));
  }
  [[nodiscard]] HWY_INLINE Values add(Values input, Values message) const {
    return rounded(input + scaled(message, factor_));
  }
  /// What an edge keeps of its message in the layered schedule.
  static HWY_INLINE Values kept(Values message, Values /*input*/, Values /*posterior*/) { return message; }

  // The sums of the flooding schedule.
  static void start_totals(const AlignedVector<Lane>& inputs, AlignedVector<Total>& totals) { totals = inputs; }
  HWY_INLINE void accumulate(const Lane* message, Total* total) const {
    Store(add(Load(kFloats, total), Load(kFloats, message)), kFloats, total);
  }
  static void take_totals(AlignedVector<Total>& totals, AlignedVector<Lane>& posteriors) { posteriors.swap(totals); }
  /// The same for one vector at once, from the messages at these places. Nothing need be aligned.
  HWY_INLINE void sum(const Lane* input, const Lane* messages, std::span<const std::uint32_t> places, Lane* to) const {
    Values total = LoadU(kFloats, input);
    for (const std::uint32_t place : places) total = add(total, LoadU(kFloats, messages + place));
    StoreU(total, kFloats, to);
  }

 private:
  /// The product of two halves is exact in a float, so this is as good as fused with what follows.
  static HWY_INLINE Values scaled(Values message, Floats factor) { return kHalf ? message * factor : message; }

  static HWY_INLINE Floats rounded(Floats x) {
    if constexpr (!kHalf) return x;
    // The last place of `rounder` is that of x as a half, whose exponent is at least -14.
    const Floats octave = Max(And(x, all(std::numeric_limits<float>::infinity())), all(0x1p-14F));
    const Floats rounder = octave * all(0x1.8p13F);
    return (x + rounder) - rounder;
  }

  Floats limit_, factor_, last_factor_, offset_;
};

using SingleFormat = FloatFormat<false>;
using HalfFormat = FloatFormat<true>;

/// i8. Magnitudes are unsigned, so that of -128 is 128.
class ByteFormat {
  static constexpr hn::ScalableTag<std::int8_t> kSigned{};
  static constexpr hn::ScalableTag<std::uint8_t> kUnsigned{};
  static constexpr hn::ScalableTag<std::int16_t> kPairs{};
  static constexpr hn::Rebind<std::int8_t, hn::ScalableTag<std::int16_t>> kHalfVector{};

 public:
  using Lane = std::int8_t;
  using Total = std::int16_t;
  using Values = hn::Vec<hn::ScalableTag<std::int8_t>>;
  using Magnitudes = hn::Vec<hn::ScalableTag<std::uint8_t>>;

  /// Each lane's, since each is at an iteration of its own.
  struct Corrections {
    std::array<std::uint8_t, hn::MaxLanes(kUnsigned)> offsets{};
    std::array<std::array<std::int16_t, hn::MaxLanes(kPairs)>, 2> factors{};  ///< Of the even lanes, and of the odd.

    void set(std::size_t lane, Correction now, Correction /*before*/) {
      offsets[lane] = static_cast<std::uint8_t>(now.offset);
      // For magnitudes this small, 32767 / 32768 rounds as 1 does.
      factors[lane % 2][lane / 2] = static_cast<std::int16_t>(std::min(now.factor * 32768, 32767.0F));
    }
  };

  ByteFormat(const Arithmetic& arithmetic, const Corrections& lanes)
      : limit_(Set(kUnsigned, static_cast<std::uint8_t>(arithmetic.message_limit))),
        offset_(LoadU(kUnsigned, lanes.offsets.data())),
        even_factor_(LoadU(kPairs, lanes.factors[0].data())),
        odd_factor_(LoadU(kPairs, lanes.factors[1].data())) {}

  /// Stores kFloatLanes inputs.
  static HWY_INLINE void store_input(Floats fitted, Lane* to) {
    const hn::Rebind<std::uint8_t, decltype(kWords)> narrow;
    StoreU(TruncateTo(narrow, BitCast(kWords, fitted + all(kRounder))), narrow, reinterpret_cast<std::uint8_t*>(to));
  }

  static HWY_INLINE Magnitudes magnitude(Values values) { return BitCast(kUnsigned, Abs(values)); }
  static HWY_INLINE Values as_values(Magnitudes magnitudes) { return BitCast(kSigned, magnitudes); }
  static HWY_INLINE Values negated_where(Values signs, Values values) {
#if HWY_TARGET == HWY_AVX2
    // Highway lacks this instruction. It gives 0 for a sign of 0, hence the low bit.
    return Values{_mm256_sign_epi8(values.raw, Or(signs, Set(kSigned, 1)).raw)};
#else
    return IfNegativeThenElse(signs, Zero(kSigned) - values, values);
#endif
  }
  [[nodiscard]] HWY_INLINE Magnitudes limit() const { return limit_; }

  /// Needs: least <= 63.
  template <Correcting kCorrecting>
  [[nodiscard]] HWY_INLINE Magnitudes corrected(Magnitudes least) const {
    if constexpr (kCorrecting == Correcting::three_quarters) {
      // avg(m, avg(m - 1, 0)) is 3m / 4 with ties up, and with m - 2 ties go down. They fall at m = 2, 6, 10, ...
      alignas(16) static constexpr std::array<std::uint8_t, 16> kLess{2, 2, 2, 2, 1, 1, 1, 1, 2, 2, 2, 2, 1, 1, 1, 1};
#if HWY_TARGET == HWY_SCALAR
      const Magnitudes less = Set(kUnsigned, kLess[GetLane(least) % 16]);
#elif HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
      const Magnitudes less = TableLookupBytes(LoadDup128(kUnsigned, kLess.data()), least);  // Reads four bits.
#else
      const Magnitudes less = TableLookupBytes(LoadDup128(kUnsigned, kLess.data()), And(least, Set(kUnsigned, 15)));
#endif
      return AverageRound(least, AverageRound(SaturatedSub(least, less), Zero(kUnsigned)));
    }
    if constexpr (kCorrecting == Correcting::offset) return SaturatedSub(least, offset_);
    // For magnitudes this small, a factor less 1 / 32768 rounds ties down and moves nothing else.
    const Magnitudes ties_down = scaled(least, even_factor_ - Set(kPairs, 1), odd_factor_ - Set(kPairs, 1));
    return SaturatedSub(Or(ties_down, And(scaled(least, even_factor_, odd_factor_), Set(kUnsigned, 1))), offset_);
  }

  static HWY_INLINE Values subtract(Values posterior, Values message) { return SaturatedSub(posterior, message); }
  static HWY_INLINE Values add(Values input, Values message) { return SaturatedAdd(input, message); }
  /// What an edge keeps of its message in the layered schedule.
  static HWY_INLINE Values kept(Values /*message*/, Values input, Values posterior) { return posterior - input; }

  // The sums of the flooding schedule.
  static void start_totals(const AlignedVector<Lane>& inputs, AlignedVector<Total>& totals) {
    for (std::size_t i = 0; i < inputs.size(); i += hn::MaxLanes(kPairs)) {
      Store(PromoteTo(kPairs, Load(kHalfVector, &inputs[i])), kPairs, &totals[i]);
    }
  }
  static HWY_INLINE void accumulate(const Lane* message, Total* total) {
    constexpr std::size_t kLanes = hn::MaxLanes(kSigned);
#pragma GCC unroll 2
    for (std::size_t i = 0; i < kLanes; i += hn::MaxLanes(kPairs)) {
      Store(Load(kPairs, total + i) + PromoteTo(kPairs, Load(kHalfVector, message + i)), kPairs, total + i);
    }
  }
  static void take_totals(const AlignedVector<Total>& totals, AlignedVector<Lane>& posteriors) {
    for (std::size_t i = 0; i < totals.size(); i += hn::MaxLanes(kPairs)) {
      Store(DemoteTo(kHalfVector, Load(kPairs, &totals[i])), kHalfVector, &posteriors[i]);
    }
  }
  static HWY_INLINE void sum(const Lane* input, const Lane* messages, std::span<const std::uint32_t> places, Lane* to) {
    for (std::size_t i = 0; i < hn::MaxLanes(kSigned); i += hn::MaxLanes(kPairs)) {
      auto total = PromoteTo(kPairs, LoadU(kHalfVector, input + i));
      for (const std::uint32_t place : places) total += PromoteTo(kPairs, LoadU(kHalfVector, messages + place + i));
      StoreU(DemoteTo(kHalfVector, total), kHalfVector, to + i);
    }
  }

 private:
  using Pairs = hn::Vec<hn::ScalableTag<std::int16_t>>;

  static HWY_INLINE Magnitudes scaled(Magnitudes least, Pairs even_factor, Pairs odd_factor) {
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
    std::array<std::uint8_t, hn::MaxLanes(kUnsigned)> lanes{};
    StoreU(least, kUnsigned, lanes.data());
    std::array<std::array<std::int16_t, hn::MaxLanes(kPairs)>, 2> factors{};
    StoreU(even_factor, kPairs, factors[0].data());
    StoreU(odd_factor, kPairs, factors[1].data());
    for (std::size_t i = 0; i < lanes.size(); ++i) {
      lanes[i] = static_cast<std::uint8_t>((lanes[i] * factors[i % 2][i / 2] + (1 << 14)) >> 15);
    }
    return LoadU(kUnsigned, lanes.data());
#else
    // There is no product of bytes, so even and odd ones take turns in 16 bits.
    const auto pairs = BitCast(kPairs, least);
    const auto even = MulFixedPoint15(And(pairs, Set(kPairs, 0xFF)), even_factor);
    const auto odd = MulFixedPoint15(hn::ShiftRight<8>(pairs), odd_factor);
    return BitCast(kUnsigned, Or(even, hn::ShiftLeft<8>(odd)));
#endif
  }

  Magnitudes limit_, offset_;
  Pairs even_factor_, odd_factor_;
};

/// Brings LLRs into a format. Needs: `to` is aligned, and has room for a vector more.
template <class Format>
void quantise_llrs(const InputRange& shared_range, std::span<const float> llrs, typename Format::Lane* to) {
  const InputRange range = shared_range;  // which a store of bytes cannot change
  std::size_t i = 0;
  for (; i + kFloatLanes <= llrs.size(); i += kFloatLanes)
    Format::store_input(range.fit(LoadU(kFloats, &llrs[i])), to + i);
  if (i == llrs.size()) return;
  std::array<float, kFloatLanes> rest{};
  std::ranges::copy(llrs.subspan(i), rest.begin());
  Format::store_input(range.fit(LoadU(kFloats, rest.data())), to + i);
}

/// Room for one of several such frames: an odd number of cache lines, which spreads the frames over the cache.
constexpr std::size_t frame_pitch(std::size_t n) { return ((n / 64 + 2) | 1U) * 64; }

}  // namespace tercet::ldpc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
