// The kernels' data types and set-up arithmetic, as the host sees them.
#pragma once

#include <cassert>
#include <cstdint>

#include "mersenne/backend.hpp"
#include "runtime/kernels/prelude.h"

namespace tercet::mersenne {

#include "mersenne/kernels/launch.h"

inline Words to_words(u128 value) {
  return {{static_cast<u32>(value), static_cast<u32>(value >> 32), static_cast<u32>(value >> 64),
           static_cast<u32>(value >> 96)}};
}

inline u128 from_words(const Words& words) {
  return u128{words.word[3]} << 96 | u128{words.word[2]} << 64 | u128{words.word[1]} << 32 | words.word[0];
}

/// The distance between neighbouring q of one class.
inline u128 candidate_stride(std::uint64_t exponent) { return u128{exponent} * kClassStride * 2; }

/// The steps that lead to 2^-p, for a kernel whose step takes 2^e to 2^(2e + doubling - radix_bits).
/// The first e is at least -64, and below (radix_bits - 64) / 2.  first_power() needs radix_bits <= 128.
inline Schedule make_schedule(std::uint64_t exponent, int radix_bits, Form form) {
  assert(radix_bits >= 0 && radix_bits <= 192);
  Schedule schedule{};
  schedule.bias = u32{1} << 31;
  schedule.target = form == Form::wagstaff ? ~u32{0} : 1;
  __int128_t power = -static_cast<__int128_t>(exponent);
  for (; power < -64; ++schedule.steps) {
    power += radix_bits;
    schedule.doublings |= static_cast<u64>(power & 1) << schedule.steps;
    power >>= 1;
  }
  schedule.start_bit = static_cast<u32>(64 + power);
  const u128 start = u128{1} << schedule.start_bit;
  schedule.start_low = static_cast<u64>(start);
  schedule.start_high = static_cast<u32>(start >> 64);
  const u32 shorter_unrolled = schedule.steps >= 16 ? 16 : 0;
  schedule.rolled_steps = schedule.steps - (schedule.steps >= kUnrolledSteps ? u32{kUnrolledSteps} : shorter_unrolled);
  for (int i = 0; i < kUnrolledSteps; ++i) schedule.unrolled[i] = step_with(schedule.doublings >> i & 1);
  return schedule;
}

/// The mask for may_be_witness().
inline u32 filter_mask(int witness_bits) { return witness_bits >= 32 ? ~u32{0} : (u32{1} << witness_bits) - 1; }

}  // namespace tercet::mersenne
