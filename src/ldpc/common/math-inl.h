// Elementary functions on vectors of floats, with the same bits on every SIMD target: they use only operations that
// IEEE 754 defines exactly. Compiled once for each target.
#if defined(TERCET_LDPC_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCET_LDPC_MATH_INL_H
#undef TERCET_LDPC_MATH_INL_H
#else
#define TERCET_LDPC_MATH_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace tercet::ldpc::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr bool kPortable = HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128;

inline constexpr hn::ScalableTag<float> kFloats;
inline constexpr hn::ScalableTag<std::int32_t> kInts;
inline constexpr hn::ScalableTag<std::uint32_t> kWords;
inline constexpr std::size_t kFloatLanes = hn::MaxLanes(kFloats);
using Floats = hn::Vec<hn::ScalableTag<float>>;
using Ints = hn::Vec<hn::ScalableTag<std::int32_t>>;
using Words = hn::Vec<hn::ScalableTag<std::uint32_t>>;

/// Adding this to a float of magnitude below 2^22 rounds it to an integer, which then stands in the sum's low bits.
inline constexpr float kRounder = 0x1.8p23F;

HWY_INLINE Floats all(float value) { return Set(kFloats, value); }

/// a * b + c, rounded once even where the CPU has no such instruction.
HWY_INLINE Floats fused(Floats a, Floats b, Floats c) {
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
  std::array<std::array<float, kFloatLanes>, 3> lanes{};
  StoreU(a, kFloats, lanes[0].data());
  StoreU(b, kFloats, lanes[1].data());
  StoreU(c, kFloats, lanes[2].data());
  for (std::size_t i = 0; i < kFloatLanes; ++i) {
    // The product is exact, and rounding the sum twice can only go wrong half-way between two floats.
    const double sum = static_cast<double>(lanes[0][i]) * lanes[1][i] + lanes[2][i];
    const bool half_way = (std::bit_cast<std::uint64_t>(sum) & 0x1FFFFFFFU) == 0x10000000U;
    lanes[0][i] = half_way ? std::fma(lanes[0][i], lanes[1][i], lanes[2][i]) : static_cast<float>(sum);
  }
  return LoadU(kFloats, lanes[0].data());
#else
  return MulAdd(a, b, c);
#endif
}

/// lowest + x * (higher[0] + x * (higher[1] + ...))
template <class... Higher>
HWY_INLINE Floats polynomial([[maybe_unused]] Floats x, float lowest, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return all(lowest);
  } else {
    return fused(polynomial(x, higher...), x, all(lowest));
  }
}

/// Min for floats that are not both negative. As integers they keep their order, and leave the multipliers' ports free.
HWY_INLINE Floats least_of(Floats a, Floats b) { return BitCast(kFloats, Min(BitCast(kInts, a), BitCast(kInts, b))); }

/// exp(-min(x, 86.5)), which is never subnormal, as 2^whole * 2^fraction.  Needs: x >= 0.
class PowerOfTwo {
 public:
  explicit HWY_INLINE PowerOfTwo(Floats x)
      : x_(least_of(x, all(86.5F))), whole_(fused(x_, all(kMinusLog2E), all(kRounder))) {}

  /// Within +-1/2.
  [[nodiscard]] HWY_INLINE Floats fraction() const { return fused(x_, all(kMinusLog2E), all(kRounder) - whole_); }

  [[nodiscard]] HWY_INLINE Floats whole_times(Floats rest) const {
    return BitCast(kFloats, BitCast(kWords, rest) + hn::ShiftLeft<23>(BitCast(kWords, whole_)));
  }

 private:
  static constexpr float kMinusLog2E = -1.44269504F;

  Floats x_, whole_;
};

/// exp(-min(x, 86.5)).  Needs: x >= 0.  Gives: a relative error near 5 * 10^-6, and exactly 1 for x = 0.
HWY_INLINE Floats exp_negative(Floats x) {
  const PowerOfTwo power(x);
  return power.whole_times(
      polynomial(power.fraction(), 1.0F, 0.693124184F, 0.240240986F, 0.055906511F, 0.00958288656F));
}

/// ln(above / below).
/// Needs: both normal and positive.  Gives: an absolute error near 10^-7 besides that of
/// rounding the result, and exactly 0 for equal arguments.
HWY_INLINE Floats log_ratio(Floats above, Floats below) {
  // A float's bits are its binary logarithm to within 0.09, so `scaled` is within a factor of 1.5 of `above`.
  const Ints octaves = And(BitCast(kInts, above) - BitCast(kInts, below) + Set(kInts, 1 << 22), Set(kInts, -(1 << 23)));
  const Floats scaled = BitCast(kFloats, BitCast(kInts, below) + octaves);
  // ln(above / scaled) = 2 atanh(s), with |s| <= 0.2.
  const Floats s = (above - scaled) / (above + scaled);
  const Floats whole = ConvertTo(kFloats, octaves) * all(0.693147181F * 0x1p-23F);
  return fused(polynomial(s * s, 2.0F, 0.666416206F, 0.41776753F), s, whole);
}

}  // namespace tercet::ldpc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
