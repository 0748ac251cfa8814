// Montgomery powering on two or three limbs of 52 bits with AVX-512 IFMA, which Highway does not offer.
#include <algorithm>
#include <array>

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

// With R = 2^(52 kLimbs), the upper half of the columns is x; the lower half is scratch between the rounds of a step.
// The bits of x and q above a limb's 52nd are already counted in the next limb.
template <std::size_t kLimbs>
struct IfmaPower {
  std::array<Eight, 2 * kLimbs> column;
  std::array<Eight, kLimbs> q;
  Eight q_inverse;  // -1 / q mod 2^52
};

// One Montgomery round: adds the multiple of q that clears a column, and carries it into the next.
template <std::size_t kRound, std::size_t kLimbs>
TERCET_IFMA inline void clear_column(const IfmaPower<kLimbs>& x, std::array<Eight, 2 * kLimbs>& column) {
  const Eight multiple = add_low(Eight{}, column[kRound], x.q_inverse);
  column[kRound + 1] += (column[kRound] + kMask52) >> 52;
#pragma GCC unroll 3
  for (std::size_t i = 0; i < kLimbs; ++i) {
    if (i > 0) column[kRound + i] = add_low(column[kRound + i], multiple, x.q[i]);
    column[kRound + i + 1] = add_high(column[kRound + i + 1], multiple, x.q[i]);
  }
}

// The candidates, and the schedule's first power 2^e as 2^e R, less the first round of its reduction.
template <std::size_t kLimbs>
TERCET_IFMA inline void start_ifma(IfmaPower<kLimbs>& x, Eight index, const Survivors& survivors,
                                   const Schedule& schedule) {
  Eight carry{};
#pragma GCC unroll 3
  for (std::size_t i = 0; i < kLimbs; ++i) {
    const Eight stride = Eight{} + static_cast<u64>(survivors.stride >> (52 * i));
    x.q[i] = add_low(carry + (static_cast<u64>(survivors.first >> (52 * i)) & kMask52), index, stride);
    carry = add_high(x.q[i] >> 52, index, stride);
  }
  x.q_inverse = (x.q[0] + x.q[0] + x.q[0]) ^ 28;  // as in negative_inverse()
  for (int round = 0; round < 4; ++round) {
    x.q_inverse = add_low(Eight{}, x.q_inverse, add_low(Eight{} + 2, x.q_inverse, x.q[0]));
  }
  const std::size_t bit = 52 * kLimbs - 64 + schedule.start_bit;
#pragma GCC unroll 6
  for (std::size_t i = 0; i < 2 * kLimbs; ++i) x.column[i] = Eight{} + (i == bit / 52 ? u64{1} << (bit % 52) : 0);
  clear_column<0>(x, x.column);
}

// x^2 * 2^doubling, and the first round of its division by R.
// Needs: q < R / 8, and below 2^120; x < 2q, or x <= q + 2^e.  Gives, after the last round: less than 2q.
template <bool kDoubles, std::size_t kLimbs>
TERCET_IFMA inline void square_ifma(IfmaPower<kLimbs>& x) {
  const Eight low = x.column[kLimbs];
  const Eight top = x.column.back();
  const Eight twice_top = top + top;  // below 2^51
  std::array<Eight, 2 * kLimbs> column{add_low(Eight{}, low, low)};
  if constexpr (kLimbs == 2) {
    column[1] = add_low(add_high(Eight{}, low, low), low, twice_top);
    column[2] = add_low(add_high(Eight{}, low, twice_top), top, top);
    column[3] = add_high(Eight{}, top, top);
  } else {
    const Eight middle = x.column[4];
    column[1] = add_high(add_low(Eight{}, low, middle) << 1, low, low);
    column[2] = add_low(add_low(add_high(Eight{}, low, middle) << 1, middle, middle), low, twice_top);
    column[3] = add_low(add_high(add_high(Eight{}, middle, middle), low, twice_top), middle, twice_top);
    column[4] = add_low(add_high(Eight{}, middle, twice_top), top, top);  // top is below 2^17
  }
  if constexpr (kDoubles) {
#pragma GCC unroll 6
    for (Eight& sum : column) sum += sum;
  }
  clear_column<0>(x, column);
#pragma GCC unroll 6
  for (std::size_t i = 1; i < 2 * kLimbs; ++i) x.column[i] = column[i];
}

// The other rounds. Each is a loop of its own, in which the processor overlaps the vectors.
template <std::size_t kLimbs>
TERCET_IFMA inline void finish_ifma(std::span<IfmaPower<kLimbs>, kIfmaBatch> batch) {
  if constexpr (kLimbs == 3) {
    for (IfmaPower<kLimbs>& x : batch) clear_column<1>(x, x.column);
  }
  for (IfmaPower<kLimbs>& x : batch) {
    clear_column<kLimbs - 1>(x, x.column);
#pragma GCC unroll 2
    for (std::size_t i = kLimbs + 1; i < 2 * kLimbs; ++i) x.column[i] += x.column[i - 1] >> 52;
  }
}

template <std::size_t kLimbs>
TERCET_IFMA void run_ifma(const Survivors& survivors, const Schedule& schedule, u32 mask,
                          std::vector<Report>& reports) {
  std::array<IfmaPower<kLimbs>, kIfmaBatch> batch{};
  std::array<u32, kIfmaBatch * kIfmaLanes> padded{};  // spare lanes repeat earlier candidates
  for (std::size_t first = 0; first < survivors.indices.size(); first += padded.size()) {
    const auto indices = survivors.indices.subspan(first, std::min(padded.size(), survivors.indices.size() - first));
    std::ranges::copy(indices, padded.begin());
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const __m256i narrow = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(&padded[i * kIfmaLanes]));
      start_ifma(batch[i], Eight(_mm512_maskz_cvtepu32_epi64(0xFF, narrow)), survivors, schedule);
    }
    finish_ifma<kLimbs>(batch);
    for (u32 left = schedule.steps; left > 0; --left) {
      const bool doubles = (schedule.doublings >> (left - 1) & 1) != 0;
      for (IfmaPower<kLimbs>& x : batch) doubles ? square_ifma<true>(x) : square_ifma<false>(x);
      finish_ifma<kLimbs>(batch);
    }
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const IfmaPower<kLimbs>& x = batch[i];
      // As in may_be_witness().
      const Eight offset = add_low(Eight{} + 2, x.column[kLimbs] - schedule.target, x.q_inverse) & mask;
      for (u32 lanes = _mm512_cmple_epu64_mask(__m512i(offset), _mm512_set1_epi64(4)); lanes != 0; lanes &= lanes - 1) {
        const u32 lane = trailing_zeros32(lanes);
        if (i * kIfmaLanes + lane >= indices.size()) break;
        u128 residue = 0;
        for (std::size_t limb = 2 * kLimbs; limb-- > kLimbs;)
          residue = residue << 52 | (x.column[limb][lane] & kMask52);
        reports.push_back({0, indices[i * kIfmaLanes + lane], to_words(residue)});
      }
    }
  }
}

}  // namespace

bool has_ifma() { return simd_target() == SimdTarget::avx512 && __builtin_cpu_supports("avx512ifma"); }

void power_ifma_101(const Survivors& survivors, const Schedule& schedule, u32 mask, std::vector<Report>& reports) {
  run_ifma<2>(survivors, schedule, mask, reports);
}

void power_ifma_120(const Survivors& survivors, const Schedule& schedule, u32 mask, std::vector<Report>& reports) {
  run_ifma<3>(survivors, schedule, mask, reports);
}

#else

bool has_ifma() { return false; }

void power_ifma_101(const Survivors& /*survivors*/, const Schedule& /*schedule*/, u32 /*mask*/,
                    std::vector<Report>& /*reports*/) {
  throw DeviceError("the ifma kernels need an x86 processor with AVX-512 IFMA");
}

void power_ifma_120(const Survivors& survivors, const Schedule& schedule, u32 mask, std::vector<Report>& reports) {
  power_ifma_101(survivors, schedule, mask, reports);
}

#endif

}  // namespace tercet::mersenne
