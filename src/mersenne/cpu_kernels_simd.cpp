// The arithmetic of kernels/power_fp64.h on vectors; its bounds are argued there. Here m and n become doubles by way
// of a rounding constant, since subnormals are slow on CPUs, and so nothing is scaled. An integer is the low half of
// its lane, and the high half is ignored.
#include "mersenne/cpu_kernels.hpp"
#include "runtime/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "mersenne/cpu_kernels_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tercet::mersenne::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

void merge_patterns(const std::array<const std::uint32_t*, kPatternCount>& patterns, std::span<std::uint32_t> tile) {
  const hn::ScalableTag<std::uint32_t> tag;
  const auto sources = patterns;  // a copy, which the stores cannot alias
  for (std::size_t i = 0; i < tile.size(); i += hn::Lanes(tag)) {
    auto struck = hn::Zero(tag);
#pragma GCC unroll 12
    for (const std::uint32_t* pattern : sources) struck = hn::Or(struck, hn::LoadU(tag, pattern + i));
    hn::StoreU(struck, tag, &tile[i]);
  }
}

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

// A step has a latency of about 36 cycles and work for 8, so several vectors go through it side by side.
#ifndef WAYS
#define WAYS 4
#endif
constexpr std::size_t kWays = WAYS;
#undef FOR_EACH_WAY
#define FOR_EACH_WAY _Pragma("GCC unroll 8") for (std::size_t w = 0; w < kWays; ++w)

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
  Real whole, twice_part;  // a, 2 beta
  Int whole_bits, part_biased;
  Real q_whole, q_part, n_multiplier, n_part, reciprocal;
  Int q_whole_low, q_low, inverse;
};
using Ways = std::array<Lanes, kWays>;

// Sets x from x / B within 1/4 (given times 2) and its low word.
HWY_INLINE void settle(Lanes& x, Real value, Real twice_factor, Int part_biased) {
  x.part_biased = part_biased;
  x.twice_part = to_real(part_biased, 0x1p-31, 1);
  const Real rounded = hn::MulSub(value, twice_factor, x.twice_part) + real(2 * kWholeRounder);
  x.whole_bits = bits_of(rounded);
  x.whole = hn::MulSub(rounded, real(0.5), real(kWholeRounder));
}

// The candidates, and the schedule's first power, within Q / 2 of zero.
template <bool kWide>
HWY_INLINE void start(Lanes& x, Int index, const Survivors& survivors, const Schedule& schedule) {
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

  Int inverse = hn::Xor(q0 + q0 + q0, integer(2));
  for (int round = 0; round < 3; ++round) inverse = times(inverse, integer(2) - times(inverse, q0));
  x.inverse = hn::Zero(kInts) - inverse;

  // Two Montgomery steps: exactly in the low words, and roughly, as a multiple of Q, in the rest.
  const Int n1 = times(integer(schedule.start_low), x.inverse);
  const Int halfway = hn::ShiftRight<32>(times(n1, q0) + integer(static_cast<u32>(schedule.start_low))) +
                      integer(schedule.start_low >> 32) + times(n1, q1) +
                      hn::ShiftLeft<32>(times(n1, hn::ShiftRight<32>(q1)));
  const Int n2 = times(halfway, x.inverse);
  const Int overshoot = hn::And(hn::ShiftRight<31>(n2), integer(1));
  const Int part = hn::ShiftRight<32>(times(n2, q0) + halfway) + times(n2, q1) - times(overshoot, q0);
  const Real fraction = to_real(n2 + integer(kBias), 0x1p-32, 0.5) + to_real(n1, 0x1p-64);
  settle(x, fraction * q, real(2), part + integer(kBias));
}

template <bool kWide, bool kDoubles>
HWY_INLINE void step(Ways& x) {
  constexpr bool kDoublesFirst = kWide && kDoubles;
  const auto doubled_first = [](auto value) HWY_ATTR { return kDoublesFirst ? value + value : value; };
  // NOLINTBEGIN(*-avoid-c-arrays): std::array drops a vector's alignment attributes
  Int part[kWays];
  Real middle[kWays];
  Real high[kWays];
  Real m[kWays];
  // NOLINTEND(*-avoid-c-arrays)
  FOR_EACH_WAY {
    const Int b = doubled_first(x[w].part_biased);
    const Int n = times(times(b, x[w].part_biased), x[w].inverse);
    part[w] = hn::ShiftLeft<1>(times(x[w].whole_bits, b)) + times(n, x[w].q_whole_low);
    middle[w] = to_real(n, 0x1p-32);
  }
  FOR_EACH_WAY {
    const Real nu = middle[w];
    const Real beta = x[w].twice_part;
    Real low = real(0.125);
    if constexpr (kWide) {
      low = hn::MulAdd(beta * real(kDoubles ? 0.5 : 0.25), beta, nu * x[w].n_part);
      part[w] += bits_of(low + real(0x1.8p20));
    } else {
      part[w] += bits_of(hn::MulAdd(beta, beta, hn::MulAdd(nu, x[w].n_part, real(0x1.8p22))));
    }
    middle[w] = hn::MulAdd(doubled_first(x[w].whole), beta, hn::MulAdd(nu, x[w].n_multiplier, low));
  }
  FOR_EACH_WAY high[w] = hn::MulAdd(doubled_first(x[w].whole), x[w].whole, middle[w]);
  FOR_EACH_WAY m[w] = hn::MulAdd(high[w], x[w].reciprocal, real(kWholeRounder));
  FOR_EACH_WAY {
    part[w] -= times(bits_of(m[w]), x[w].q_low);
    m[w] -= real(kWholeRounder);
  }
  FOR_EACH_WAY {
    high[w] = hn::NegMulAdd(m[w], x[w].q_whole, high[w]) + hn::MulSub(doubled_first(x[w].whole), x[w].whole, high[w]);
    middle[w] = hn::NegMulAdd(m[w], x[w].q_part, middle[w]);
  }
  constexpr bool kDoublesLast = kDoubles && !kWide;
  FOR_EACH_WAY {
    settle(x[w], high[w] + middle[w], real(kDoublesLast ? 4 : 2),
           (kDoublesLast ? part[w] + part[w] : part[w]) + integer(kBias));
  }
}

HWY_INLINE void report_lanes(const Lanes& x, std::span<const std::uint32_t> indices, u32 mask,
                             std::vector<Report>& reports) {
  std::array<std::uint64_t, kLanes> whole{};
  std::array<std::uint64_t, kLanes> part{};
  std::array<std::uint64_t, kLanes> inverse{};
  hn::StoreU(x.whole_bits - bits_of(real(2 * kWholeRounder)), kInts, whole.data());
  hn::StoreU(x.part_biased - integer(kBias), kInts, part.data());
  hn::StoreU(x.inverse, kInts, inverse.data());
  for (std::size_t lane = 0; lane < std::min(kLanes, indices.size()); ++lane) {
    if (!may_be_witness(static_cast<u32>(part[lane]), static_cast<u32>(inverse[lane]), mask)) continue;
    const __int128_t residue = __int128_t{static_cast<i64>(whole[lane])} * (i64{1} << 32) + static_cast<i32>(part[lane]);
    reports.push_back({0, indices[lane], to_words(residue)});
  }
}

template <bool kWide>
void power_fp64(const Survivors& survivors, const Schedule& schedule, u32 mask, std::vector<Report>& reports) {
  const hn::Rebind<std::uint32_t, decltype(kInts)> narrow;
  const std::span<const std::uint32_t> indices = survivors.indices;
  for (std::size_t first = 0; first < indices.size(); first += kWays * kLanes) {
    std::array<std::uint32_t, kWays * kLanes> padded;  // NOLINT(*-member-init): only the last batch uses it
    const std::uint32_t* batch = &indices[first];
    if (indices.size() - first < padded.size()) {
      padded.fill(*batch);
      std::ranges::copy(indices.subspan(first), padded.begin());
      batch = padded.data();
    }
    Ways x;
    FOR_EACH_WAY start<kWide>(x[w], hn::PromoteTo(kInts, hn::LoadU(narrow, batch + w * kLanes)), survivors, schedule);
    for (u32 left = schedule.steps; left > 0; --left) {
      if ((schedule.doublings >> (left - 1) & 1) != 0) {
        step<kWide, true>(x);
      } else {
        step<kWide, false>(x);
      }
    }
    FOR_EACH_WAY {
      const Int offset = hn::And(times(x[w].part_biased - integer(kBias + 1), x[w].inverse) + integer(2), integer(mask));
      if (hn::AllFalse(kInts, hn::Eq(hn::ShiftRight<3>(offset), hn::Zero(kInts)))) continue;
      report_lanes(x[w], indices.subspan(std::min(first + w * kLanes, indices.size())), mask, reports);
    }
  }
}

#endif

}  // namespace tercet::mersenne::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercet::mersenne {

void merge_patterns(const std::array<const std::uint32_t*, kPatternCount>& patterns, std::span<std::uint32_t> tile) {
  TERCET_SIMD_DISPATCH(merge_patterns)(patterns, tile);
}

void power_fp64_79_simd(const Survivors& survivors, const Schedule& schedule, u32 mask, std::vector<Report>& reports) {
  TERCET_SIMD_DISPATCH(power_fp64<false>)(survivors, schedule, mask, reports);
}

void power_fp64_81_simd(const Survivors& survivors, const Schedule& schedule, u32 mask, std::vector<Report>& reports) {
  TERCET_SIMD_DISPATCH(power_fp64<true>)(survivors, schedule, mask, reports);
}

}  // namespace tercet::mersenne
#endif
