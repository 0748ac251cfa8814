// Montgomery powering on two limbs of 52 bits with AVX-512 IFMA, which Highway does not offer.
#include <algorithm>

#include "mersenne/cpu/kernels.hpp"
#include "runtime/simd.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace tercet::mersenne {

#ifdef __x86_64__
#define TERCET_IFMA __attribute__((target("avx512f,avx512dq,avx512ifma")))

namespace {

using Eight = u64 __attribute__((vector_size(64)));
constexpr std::size_t kIfmaLanes = 8;
constexpr std::size_t kIfmaBatch = 12;
constexpr u64 kMask52 = (u64{1} << 52) - 1;

// c plus the low, or the high, 52 bits of a * b. Only the low 52 bits of a and b count.
TERCET_IFMA inline Eight add_low(Eight c, Eight a, Eight b) {
  return Eight(_mm512_madd52lo_epu64(__m512i(c), __m512i(a), __m512i(b)));
}
TERCET_IFMA inline Eight add_high(Eight c, Eight a, Eight b) {
  return Eight(_mm512_madd52hi_epu64(__m512i(c), __m512i(a), __m512i(b)));
}

// A low limb's bits above the 52nd are already counted in the high limb.
struct IfmaPower {
  Eight low, high;
  Eight q_low, q_high;
  Eight q_inverse;      // -1 / q mod 2^52
  Eight second, third;  // columns of the square, between the halves of a step
};

// One Montgomery round: adds the multiple of q that clears `first`, and carries it into `second`.
TERCET_IFMA inline void clear_column(const IfmaPower& x, Eight first, Eight& second, Eight& third) {
  const Eight multiple = add_low(Eight{}, first, x.q_inverse);
  second = add_low(add_high(second + ((first + kMask52) >> 52), multiple, x.q_low), multiple, x.q_high);
  third = add_high(third, multiple, x.q_high);
}

// The candidates, and the schedule's first power 2^e as 2^(104 + e) / R.  Gives: at most q + 2^e.
TERCET_IFMA inline void start_ifma(IfmaPower& x, Eight index, const Survivors& survivors, const Schedule& schedule) {
  const Eight stride_low = Eight{} + static_cast<u64>(survivors.stride);
  x.q_low = add_low(Eight{} + (static_cast<u64>(survivors.first) & kMask52), index, stride_low);
  x.q_high = add_high((x.q_low >> 52) + static_cast<u64>(survivors.first >> 52), index, stride_low);
  x.q_high = add_low(x.q_high, index, Eight{} + static_cast<u64>(survivors.stride >> 52));
  x.q_inverse = (x.q_low + x.q_low + x.q_low) ^ 28;  // as in negative_inverse()
  for (int round = 0; round < 4; ++round) {
    x.q_inverse = add_low(Eight{}, x.q_inverse, add_low(Eight{} + 2, x.q_inverse, x.q_low));
  }
  x.second = Eight{} + (schedule.start_low >> 12);
  x.third = Eight{} + schedule.start_high;
  clear_column(x, Eight{} + (schedule.start_low << 40 & kMask52), x.second, x.third);
  x.high = Eight{};
}

// The first half of x^2 * 2^doubling / R mod q, with R = 2^104.
// Needs: q < 2^101, x < 2q or x <= 2^21.  Gives, after the second half: less than 8 q^2 / R + q <= 2q.
template <bool kDoubles>
TERCET_IFMA inline void square_ifma(IfmaPower& x) {
  const Eight twice_high = x.high + x.high;  // below 2^51
  Eight first = add_low(Eight{}, x.low, x.low);
  x.second = add_low(add_high(Eight{}, x.low, x.low), x.low, twice_high);
  x.third = add_low(add_high(Eight{}, x.low, twice_high), x.high, x.high);
  x.high = add_high(Eight{}, x.high, x.high);
  if constexpr (kDoubles) {
    first += first;
    x.second += x.second;
    x.third += x.third;
    x.high += x.high;
  }
  clear_column(x, first, x.second, x.third);
}

TERCET_IFMA inline void finish_ifma(IfmaPower& x) {
  clear_column(x, x.second, x.third, x.high);
  x.low = x.third;
  x.high += x.third >> 52;
}

TERCET_IFMA void run_ifma(const Survivors& survivors, const Schedule& schedule, u32 mask,
                          std::vector<Report>& reports) {
  std::array<IfmaPower, kIfmaBatch> batch{};
  std::array<u32, kIfmaBatch * kIfmaLanes> padded{};  // spare lanes repeat earlier candidates
  for (std::size_t first = 0; first < survivors.indices.size(); first += padded.size()) {
    const auto indices = survivors.indices.subspan(first, std::min(padded.size(), survivors.indices.size() - first));
    std::ranges::copy(indices, padded.begin());
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const __m256i narrow = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(&padded[i * kIfmaLanes]));
      start_ifma(batch[i], Eight(_mm512_maskz_cvtepu32_epi64(0xFF, narrow)), survivors, schedule);
    }
    for (IfmaPower& x : batch) finish_ifma(x);
    for (u32 left = schedule.steps; left > 0; --left) {
      const bool doubles = (schedule.doublings >> (left - 1) & 1) != 0;
      for (IfmaPower& x : batch) doubles ? square_ifma<true>(x) : square_ifma<false>(x);
      for (IfmaPower& x : batch) finish_ifma(x);
    }
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const IfmaPower& x = batch[i];
      const Eight offset = add_low(Eight{} + 2, x.low - schedule.target, x.q_inverse) & mask;  // as in may_be_witness()
      for (u32 lanes = _mm512_cmple_epu64_mask(__m512i(offset), _mm512_set1_epi64(4)); lanes != 0; lanes &= lanes - 1) {
        const u32 lane = trailing_zeros32(lanes);
        if (i * kIfmaLanes + lane >= indices.size()) break;
        reports.push_back(
            {0, indices[i * kIfmaLanes + lane], to_words(u128{x.high[lane]} << 52 | (x.low[lane] & kMask52))});
      }
    }
  }
}

}  // namespace

bool has_ifma() { return simd_target() == SimdTarget::avx512 && __builtin_cpu_supports("avx512ifma"); }

void power_ifma_101(const Survivors& survivors, const Schedule& schedule, u32 mask, std::vector<Report>& reports) {
  run_ifma(survivors, schedule, mask, reports);
}

#else

bool has_ifma() { return false; }

void power_ifma_101(const Survivors& /*survivors*/, const Schedule& /*schedule*/, u32 /*mask*/,
                    std::vector<Report>& /*reports*/) {
  throw DeviceError("the ifma kernel needs an x86 processor with AVX-512 IFMA");
}

#endif

}  // namespace tercet::mersenne
