// The powering kernels of the `cpu` back end.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "mersenne/kernel_types.hpp"

namespace tercet::mersenne {

/// Survivors of the sieve: q = first + index * stride.
struct Survivors {
  u128 first = 0;
  u128 stride = 0;
  std::span<const std::uint32_t> indices;
};

/// Appends a Report (with no row) for each candidate that may be a witness.
using CpuKernel = void(const Survivors& survivors, const Schedule& schedule, u32 mask, std::vector<Report>& reports);

/// As the GPU kernels of the same names. Radix 32. Not for the portable target, which has no fused multiply-add.
CpuKernel power_fp64_79_simd;
CpuKernel power_fp64_81_simd;

/// Montgomery on two and three limbs of 52 bits, with AVX-512 IFMA. Radix 104 and 156.
CpuKernel power_ifma_101;
CpuKernel power_ifma_120;
bool has_ifma();

/// Montgomery on vectors of 32-bit products: 3 and 4 limbs of 30 bits, and 5 of 25. Radix 90, 120 and 125. Only for
/// AVX2 and AVX-512, as two lanes are no faster than the scalar kernel.
CpuKernel power_int32_87_simd;
CpuKernel power_int32_117_simd;
CpuKernel power_int32_120_simd;

/// Montgomery on two limbs of 62 bits. Radix 124.
CpuKernel power_general_scalar;

}  // namespace tercet::mersenne
