// Montgomery powering on two limbs of 62 bits, for processors without a faster kernel.
#include <algorithm>
#include <array>

#include "mersenne/cpu/kernels.hpp"

namespace tercet::mersenne {
namespace {

constexpr int kLimbBits = 62;
constexpr u64 kLimbMask = (u64{1} << kLimbBits) - 1;

struct TwoLimbPower {
  u64 low, high;
  u64 q_low, q_high;
  u64 q_inverse;  // -1 / q mod 2^64
};

TwoLimbPower start_two_limbs(u128 q, const Schedule& schedule) {
  const u64 rough = negative_inverse(static_cast<u32>(q));
  const u128 x = from_words(first_power(to_words(q), static_cast<u32>(rough), &schedule, 4));
  return {static_cast<u64>(x) & kLimbMask, static_cast<u64>(x >> kLimbBits), static_cast<u64>(q) & kLimbMask,
          static_cast<u64>(q >> kLimbBits), rough * (2 + rough * static_cast<u64>(q))};
}

// x^2 * 2^doubling / 2^124 mod q.  Needs: q < 2^121, x < 2q or x <= 2^30.  Gives: less than 8 q^2 / 2^124 + q <= 2q.
// No column exceeds six products of 124 bits.
void step_two_limbs(TwoLimbPower& x, u32 doubling) {
  const u64 low_doubled = x.low << doubling;
  u128 sum = u128{low_doubled} * x.low;
  const u64 n0 = static_cast<u64>(sum) * x.q_inverse & kLimbMask;
  sum = (sum + u128{n0} * x.q_low) >> kLimbBits;
  sum += u128{low_doubled << 1} * x.high + u128{n0} * x.q_high;
  const u64 n1 = static_cast<u64>(sum) * x.q_inverse & kLimbMask;
  sum = (sum + u128{n1} * x.q_low) >> kLimbBits;
  sum += u128{x.high << doubling} * x.high + u128{n1} * x.q_high;
  x.low = static_cast<u64>(sum) & kLimbMask;
  x.high = static_cast<u64>(sum >> kLimbBits);
}

}  // namespace

void power_general_scalar(const Survivors& survivors, const Schedule& schedule, u32 mask,
                          std::vector<Report>& reports) {
  std::array<TwoLimbPower, 8> storage{};  // independent chains, for the processor to overlap
  for (std::size_t first = 0; first < survivors.indices.size(); first += storage.size()) {
    const auto indices = survivors.indices.subspan(first, std::min(storage.size(), survivors.indices.size() - first));
    const auto powers = std::span(storage).first(indices.size());
    std::ranges::transform(indices, powers.begin(), [&](u32 index) {
      return start_two_limbs(survivors.first + index * survivors.stride, schedule);
    });
    FOR_EACH_STEP(&schedule, for (TwoLimbPower& x : powers) step_two_limbs(x, step.doubling))
    for (std::size_t i = 0; i < powers.size(); ++i) {
      const TwoLimbPower& x = powers[i];
      if (may_be_witness(static_cast<u32>(x.low), static_cast<u32>(x.q_inverse), mask, schedule.target)) {
        reports.push_back({0, indices[i], to_words(u128{x.high} << kLimbBits | x.low)});
      }
    }
  }
}

}  // namespace tercet::mersenne
