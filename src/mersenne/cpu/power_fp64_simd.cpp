// The arithmetic of kernels/power_fp64.h on vectors; its bounds are argued there. Here m and n become doubles by way
// of a rounding constant, since subnormals are slow on CPUs, and so nothing is scaled. An integer is the low half of
// its lane, and the high half is ignored.
#include <algorithm>
#include <array>

#include "mersenne/cpu/kernels.hpp"
#include "runtime/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "mersenne/cpu/power_fp64_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tercet::mersenne::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

template <bool kWide>
void power_fp64(const Survivors& /*survivors*/, const Schedule& /*schedule*/, u32 /*mask*/,
                std::vector<Report>& /*reports*/) {
  throw DeviceError("the fp64 kernels need a processor with vector FMA");
}

#else

constexpr hn::ScalableTag<double> kReals;
constexpr hn::ScalableTag<std::uint64_t> kInts;
constexpr hn::ScalableTag<std::uint32_t> kHalves;
using Real = hn::Vec<decltype(kReals)>;
using Int = hn::Vec<decltype(kInts)>;
constexpr std::size_t kLanes = hn::MaxLanes(kReals);

// A step has a latency of about 40 cycles and work for 8. So it is cut in halves, each done for a batch of vectors in
// memory: the processor overlaps those, where interleaving them by hand would run out of registers.
constexpr std::size_t kBatchVectors = 24;  // 12 to 64 do equally well on Zen 3

constexpr double kWholeRounder = 0x1.8p52;
constexpr std::uint64_t kBias = std::uint64_t{1} << 31;

HWY_INLINE Real real(double x) { return hn::Set(kReals, x); }
HWY_INLINE Int integer(std::uint64_t x) { return hn::Set(kInts, x); }
HWY_INLINE Int bits_of(Real x) { return hn::BitCast(kInts, x); }
HWY_INLINE Int times(Int a, Int b) { return hn::MulEven(hn::BitCast(kHalves, a), hn::BitCast(kHalves, b)); }

// x * unit - offset.  Needs: unit is a power of two.
HWY_INLINE Real to_real(Int x, double unit, double offset = 0) {
  const double base = unit * 0x1p52;
  return hn::BitCast(kReals, hn::OddEven(hn::BitCast(kHalves, real(base)), hn::BitCast(kHalves, x))) -
         real(base + offset);
}

struct Lanes {
  Lanes() {}  // an implicit constructor would lack the target's attributes, which NEON's vectors need

  Real value;  // x, roughly; between the halves of a step, the middle terms
  Int part;    // b + 2^31
  Real whole;  // a, between the halves
  Real q_whole, q_part, n_multiplier, n_part, reciprocal;
  Int q_whole_low, q_low, inverse;
};

// a + 1.5 * 2^52, whose low bits are a.
HWY_INLINE Real rounded_whole(const Lanes& x, Real twice_part) {
  return hn::NegMulAdd(twice_part, real(0.5), x.value) + real(kWholeRounder);
}

template <bool kWide>
HWY_INLINE void start_candidates(Lanes& x, Int index, const Survivors& survivors) {
  const Words stride = to_words(survivors.stride);
  const Int q0 = times(index, integer(stride.word[0])) + integer(static_cast<u32>(survivors.first));
  const Int q1 = times(index, integer(stride.word[1])) + hn::ShiftLeft<32>(times(index, integer(stride.word[2]))) +
                 integer(static_cast<u64>(survivors.first >> 32)) + hn::ShiftRight<32>(q0);
  x.q_low = q0;
  x.q_whole_low = q1 + hn::And(hn::ShiftRight<31>(q0), integer(1));
  x.q_whole = hn::BitCast(kReals, x.q_whole_low + bits_of(real(0x1p52))) - real(0x1p52);
  x.q_part = to_real(q0 + integer(kBias), 0x1p-32, 0.5);
  const Real q = x.q_whole + x.q_part;
  x.n_multiplier = kWide ? x.q_whole : q;
  x.n_part = kWide ? x.q_part : x.q_part * real(4);
  x.reciprocal = real(1) / q;

  x.inverse = hn::Xor(q0 + q0 + q0, integer(28));  // as in negative_inverse()
  for (int round = 0; round < 3; ++round) x.inverse = times(x.inverse, times(x.inverse, q0) + integer(2));
}

// As first_power(), but within Q / 2 of zero: exactly in the low word, and roughly, as a multiple of Q, in the rest.
template <bool kWide>
HWY_INLINE void start_power(Lanes& x, const Schedule& schedule) {
  const Int q0 = x.q_low;
  const Int q1 = x.q_whole_low - hn::And(hn::ShiftRight<31>(q0), integer(1));
  const Int n1 = times(integer(schedule.start_low), x.inverse);
  const Int halfway = hn::ShiftRight<32>(times(n1, q0) + integer(static_cast<u32>(schedule.start_low))) +
                      integer(schedule.start_low >> 32) + times(n1, q1) +
                      hn::ShiftLeft<32>(times(n1, hn::ShiftRight<32>(q1)));
  const Int n2 = times(halfway, x.inverse);
  const Int overshoot = hn::And(hn::ShiftRight<31>(n2), integer(1));
  const Int part = hn::ShiftRight<32>(times(n2, q0) + halfway) + times(n2, q1) - times(overshoot, q0);
  const Real fraction = to_real(n2 + integer(kBias), 0x1p-32, 0.5) + to_real(n1, 0x1p-64);
  x.value = fraction * (kWide ? x.q_whole + x.q_part : x.n_multiplier);
  x.part = part + integer(kBias);
}

template <bool kDoubles, class Vector>
HWY_INLINE Vector doubled_if(Vector x) {
  return kDoubles ? x + x : x;
}

// The steps take vectors two at a time, so that one vector holds the low words of both.
using Packed = hn::Vec<decltype(kHalves)>;

struct Pair {
  Pair() {}

  std::array<Lanes, 2> half;
  Packed part, q_whole_low, q_low, inverse;
};

// Each block of 128 bits gets the low words of that block of a, then of b.
HWY_INLINE Packed pack_low(Int a, Int b) {
#if HWY_TARGET == HWY_AVX3
  return {_mm512_castps_si512(_mm512_shuffle_ps(_mm512_castsi512_ps(a.raw), _mm512_castsi512_ps(b.raw), 0x88))};
#elif HWY_TARGET == HWY_AVX2
  return {_mm256_castps_si256(_mm256_shuffle_ps(_mm256_castsi256_ps(a.raw), _mm256_castsi256_ps(b.raw), 0x88))};
#else
  static_assert(kLanes == 2);
  return hn::ConcatEven(kHalves, hn::BitCast(kHalves, b), hn::BitCast(kHalves, a));
#endif
}

// The low words of one half, under the high word of `base`.
HWY_INLINE Real unpack_low(Packed x, std::size_t half, double base) {
  const Packed high = hn::Set(kHalves, static_cast<u32>(double_bits(base) >> 32));
  return hn::BitCast(kReals, half == 0 ? hn::InterleaveLower(kHalves, x, high) : hn::InterleaveUpper(kHalves, x, high));
}

template <bool kWide, bool kDoubles>
HWY_INLINE void step(std::span<Pair> batch) {
  constexpr bool kFirst = kDoubles && kWide;
  constexpr bool kLast = kDoubles && !kWide;
  for (Pair& pair : batch) {
    const Packed part = pair.part;
    const Packed b = doubled_if<kFirst>(part);
    const Packed n = b * part * pair.inverse;
    const auto first_half = [&](std::size_t half, Int& carry_bits) HWY_ATTR {
      Lanes& x = pair.half[half];
      const Real nu = unpack_low(n, half, 0x1p20) - real(0x1p20);
      const Real beta = unpack_low(part, half, 0x1p21) - real(0x1p21 + 1);
      const Real rounded = rounded_whole(x, beta);
      x.whole = rounded - real(kWholeRounder);

      // The constants that round the carry also add the bias.
      const Real low = kWide ? hn::MulAdd(beta * real(kDoubles ? 0.5 : 0.25), beta, nu * x.n_part) : real(0.125);
      const Real carry = kWide ? low + real(0x1.8p20 + 0.5)
                               : hn::MulAdd(beta, beta, hn::MulAdd(nu, x.n_part, real(0x1.8p22 + (kLast ? 1 : 2))));
      x.value = hn::MulAdd(doubled_if<kFirst>(x.whole), beta, hn::MulAdd(nu, x.n_multiplier, low));
      carry_bits = bits_of(carry);
      return bits_of(rounded);
    };
    Int carry0;
    Int carry1;
    const Int whole0 = first_half(0, carry0);
    const Int whole1 = first_half(1, carry1);
    pair.part = pack_low(whole0, whole1) * (b + b) + (n * pair.q_whole_low + pack_low(carry0, carry1));
  }
  for (Pair& pair : batch) {
    const auto second_half = [](Lanes& x) HWY_ATTR {
      const Real whole = doubled_if<kFirst>(x.whole);
      const Real high = hn::MulAdd(whole, x.whole, x.value);
      const Real rounded = hn::MulAdd(high, x.reciprocal, real(kWholeRounder));
      const Real m = rounded - real(kWholeRounder);
      const Real top = hn::NegMulAdd(m, x.q_part, hn::NegMulAdd(m, x.q_whole, high));
      x.value = doubled_if<kLast>(top + (hn::MulSub(whole, x.whole, high) + x.value));
      return bits_of(rounded);
    };
    pair.part =
        doubled_if<kLast>(pair.part - pack_low(second_half(pair.half[0]), second_half(pair.half[1])) * pair.q_low);
  }
}

HWY_INLINE void report_lanes(const Lanes& x, std::span<const std::uint32_t> indices, u32 mask, u32 target,
                             std::vector<Report>& reports) {
  std::array<std::uint64_t, kLanes> whole{};
  std::array<std::uint64_t, kLanes> part{};
  std::array<std::uint64_t, kLanes> inverse{};
  const Real rounded = rounded_whole(x, to_real(x.part, 0x1p-31, 1));
  hn::StoreU(bits_of(rounded) - bits_of(real(kWholeRounder)), kInts, whole.data());
  hn::StoreU(x.part - integer(kBias), kInts, part.data());
  hn::StoreU(x.inverse, kInts, inverse.data());
  for (std::size_t lane = 0; lane < std::min(kLanes, indices.size()); ++lane) {
    if (!may_be_witness(static_cast<u32>(part[lane]), static_cast<u32>(inverse[lane]), mask, target)) continue;
    const __int128_t residue =
        __int128_t{static_cast<i64>(whole[lane])} * (i64{1} << 32) + static_cast<i32>(part[lane]);
    reports.push_back({0, indices[lane], to_words(residue)});
  }
}

template <bool kWide>
void power_fp64(const Survivors& survivors, const Schedule& schedule, u32 mask, std::vector<Report>& reports) {
  const hn::Rebind<std::uint32_t, decltype(kInts)> narrow;
  std::array<Pair, kBatchVectors / 2> storage;
  const auto lanes = [&](std::size_t i) -> Lanes& { return storage[i / 2].half[i % 2]; };
  std::array<std::uint32_t, kBatchVectors * kLanes> padded{};  // spare lanes repeat earlier candidates
  for (std::size_t first = 0; first < survivors.indices.size(); first += padded.size()) {
    const auto indices = survivors.indices.subspan(first, std::min(padded.size(), survivors.indices.size() - first));
    std::ranges::copy(indices, padded.begin());
    const auto batch = std::span(storage).first((indices.size() + 2 * kLanes - 1) / (2 * kLanes));
    for (std::size_t i = 0; i < 2 * batch.size(); ++i) {
      start_candidates<kWide>(lanes(i), hn::PromoteTo(kInts, hn::LoadU(narrow, &padded[i * kLanes])), survivors);
    }
    for (Pair& pair : batch) {
      auto& [x, y] = pair.half;
      start_power<kWide>(x, schedule);
      start_power<kWide>(y, schedule);
      pair.part = pack_low(x.part, y.part);
      pair.q_whole_low = pack_low(x.q_whole_low, y.q_whole_low);
      pair.q_low = pack_low(x.q_low, y.q_low);
      pair.inverse = pack_low(x.inverse, y.inverse);
    }

    for (u32 left = schedule.steps; left > 0; --left) {
      (schedule.doublings >> (left - 1) & 1) != 0 ? step<kWide, true>(batch) : step<kWide, false>(batch);
    }

    for (std::size_t i = 0; i * kLanes < indices.size(); ++i) {
      Lanes& x = lanes(i);
      x.part = bits_of(unpack_low(storage[i / 2].part, i % 2, 0));
      // As may_be_witness(), a little more generously.
      const Int offset = times(x.part - integer(kBias + schedule.target), x.inverse) + integer(2);
      if (hn::AllFalse(kInts, hn::Eq(hn::And(offset, integer(mask & ~7U)), hn::Zero(kInts)))) continue;
      report_lanes(x, indices.subspan(i * kLanes), mask, schedule.target, reports);
    }
  }
}

#endif

}  // namespace tercet::mersenne::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercet::mersenne {

void power_fp64_79_simd(const Survivors& survivors, const Schedule& schedule, u32 mask, std::vector<Report>& reports) {
  TERCET_SIMD_DISPATCH(power_fp64<false>)(survivors, schedule, mask, reports);
}

void power_fp64_81_simd(const Survivors& survivors, const Schedule& schedule, u32 mask, std::vector<Report>& reports) {
  TERCET_SIMD_DISPATCH(power_fp64<true>)(survivors, schedule, mask, reports);
}

}  // namespace tercet::mersenne
#endif
