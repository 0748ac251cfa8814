// The arithmetic of gpu/kernels/power_limbs.h on vectors; its bounds are argued there. A limb is the low half of its
// lane, and a column of products the whole lane.
#include <algorithm>
#include <array>

#include "mersenne/cpu/kernels.hpp"
#include "runtime/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "mersenne/cpu/power_limbs_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tercet::mersenne::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3

constexpr hn::ScalableTag<u64> kColumns;
using Column = hn::Vec<decltype(kColumns)>;
constexpr std::size_t kColumnLanes = hn::MaxLanes(kColumns);

HWY_INLINE Column column_of(u64 value) { return hn::Set(kColumns, value); }

HWY_INLINE Column limb_product(Column a, Column b) {
  const hn::ScalableTag<u32> halves;
  return hn::MulEven(hn::BitCast(halves, a), hn::BitCast(halves, b));
}

template <int kCount>
struct LimbPower {
  static constexpr int kWidth = kCount < 5 ? 30 : 25;
  static constexpr u64 kMask = (u64{1} << kWidth) - 1;
  using Limbs = std::array<Column, kCount>;
  using Product = std::array<Column, 2 * kCount - 1>;

  // The candidates, and the first power 2^e as 2^e R / R.  Gives: at most q + 2^e.
  HWY_INLINE void start(Column index, const Survivors& survivors, const Schedule& schedule) {
    Column sum = hn::Zero(kColumns);
#pragma GCC unroll 5
    for (int i = 0; i < kCount; ++i) {
      sum += limb_product(index, column_of(static_cast<u64>(survivors.stride >> (kWidth * i)) & kMask)) +
             column_of(static_cast<u64>(survivors.first >> (kWidth * i)) & kMask);
      q[i] = hn::And(sum, column_of(kMask));
      sum = hn::ShiftRight<kWidth>(sum);
    }
    inverse = hn::Xor(q[0] + q[0] + q[0], column_of(28));  // as in negative_inverse()
    for (int round = 0; round < 3; ++round) inverse = limb_product(inverse, limb_product(inverse, q[0]) + column_of(2));

    const int bit = kCount * kWidth - 64 + static_cast<int>(schedule.start_bit);
    Product power;
#pragma GCC unroll 9
    for (int i = 0; i < 2 * kCount - 1; ++i) power[i] = column_of(i == bit / kWidth ? u64{1} << (bit % kWidth) : 0);
    reduce(power);
  }

  HWY_INLINE void step(int doubling) {
    Product square{};
#pragma GCC unroll 5
    for (int i = 0; i < kCount; ++i) {
      const Column once = hn::ShiftLeftSame(x[i], doubling);
      square[2 * i] += limb_product(once, x[i]);
#pragma GCC unroll 4
      for (int j = i + 1; j < kCount; ++j) square[i + j] += limb_product(once + once, x[j]);
    }
    reduce(square);
  }

  // x = product / R mod q.
  HWY_INLINE void reduce(Product& product) {
    Column carry = hn::Zero(kColumns);
#pragma GCC unroll 5
    for (int i = 0; i < kCount; ++i) {
      const Column sum = product[i] + carry;
      const Column multiple = hn::And(limb_product(sum, inverse), column_of(kMask));
      carry = hn::ShiftRight<kWidth>(sum + limb_product(multiple, q[0]));
#pragma GCC unroll 4
      for (int j = 1; j < kCount; ++j) product[i + j] += limb_product(multiple, q[j]);
    }
#pragma GCC unroll 4
    for (int i = 0; i < kCount - 1; ++i) {
      const Column sum = product[kCount + i] + carry;
      x[i] = hn::And(sum, column_of(kMask));
      carry = hn::ShiftRight<kWidth>(sum);
    }
    x.back() = carry;
  }

  void report(std::span<const u32> indices, const Schedule& schedule, u32 mask, std::vector<Report>& reports) const {
    // As may_be_witness(), more generously: the inverse is right in one limb only.
    const Column offset = limb_product(x[0] - column_of(schedule.target), inverse) + column_of(2);
    const auto passes = hn::And(offset, column_of(mask & kMask & ~7U)) == hn::Zero(kColumns);
    if (hn::AllFalse(kColumns, passes)) return;
    std::array<std::array<u64, kColumnLanes>, kCount> x_lanes{};
    std::array<std::array<u64, kColumnLanes>, 2> q_lanes{};
    for (int i = 0; i < kCount; ++i) hn::StoreU(x[i], kColumns, x_lanes[i].data());
    for (int i = 0; i < 2; ++i) hn::StoreU(q[i], kColumns, q_lanes[i].data());
    for (std::size_t lane = 0; lane < std::min(kColumnLanes, indices.size()); ++lane) {
      u128 residue = 0;
      for (int i = kCount - 1; i >= 0; --i) residue = (residue << kWidth) + x_lanes[i][lane];
      const u32 q_inverse = negative_inverse(static_cast<u32>(q_lanes[1][lane] << kWidth | q_lanes[0][lane]));
      if (may_be_witness(static_cast<u32>(residue), q_inverse, mask, schedule.target)) {
        reports.push_back({0, indices[lane], to_words(residue)});
      }
    }
  }

  Limbs x, q;
  Column inverse;
};

template <int kCount>
void power_limbs(const Survivors& survivors, const Schedule& schedule, u32 mask, std::vector<Report>& reports) {
  const hn::Rebind<u32, decltype(kColumns)> narrow;
  std::array<LimbPower<kCount>, 8> batch;                 // independent chains, for the processor to overlap
  std::array<u32, batch.size() * kColumnLanes> padded{};  // spare lanes repeat earlier candidates
  for (std::size_t first = 0; first < survivors.indices.size(); first += padded.size()) {
    const auto indices = survivors.indices.subspan(first, std::min(padded.size(), survivors.indices.size() - first));
    std::ranges::copy(indices, padded.begin());
    for (std::size_t i = 0; i < batch.size(); ++i) {
      batch[i].start(hn::PromoteTo(kColumns, hn::LoadU(narrow, &padded[i * kColumnLanes])), survivors, schedule);
    }
    for (u32 left = schedule.steps; left > 0; --left) {
      for (auto& power : batch) power.step(static_cast<int>(schedule.doublings >> (left - 1) & 1));
    }
    for (std::size_t i = 0; i * kColumnLanes < indices.size(); ++i) {
      batch[i].report(indices.subspan(i * kColumnLanes), schedule, mask, reports);
    }
  }
}

#else

template <int kCount>
void power_limbs(const Survivors& /*survivors*/, const Schedule& /*schedule*/, u32 /*mask*/,
                 std::vector<Report>& /*reports*/) {
  throw DeviceError("the int32 kernels need a processor with AVX2");
}

#endif

}  // namespace tercet::mersenne::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercet::mersenne {

void power_int32_87_simd(const Survivors& survivors, const Schedule& schedule, u32 mask, std::vector<Report>& reports) {
  TERCET_SIMD_DISPATCH(power_limbs<3>)(survivors, schedule, mask, reports);
}

void power_int32_117_simd(const Survivors& survivors, const Schedule& schedule, u32 mask,
                          std::vector<Report>& reports) {
  TERCET_SIMD_DISPATCH(power_limbs<4>)(survivors, schedule, mask, reports);
}

void power_int32_120_simd(const Survivors& survivors, const Schedule& schedule, u32 mask,
                          std::vector<Report>& reports) {
  TERCET_SIMD_DISPATCH(power_limbs<5>)(survivors, schedule, mask, reports);
}

}  // namespace tercet::mersenne
#endif
