// The inner loops of the `cpu` back end.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "mersenne/kernel_types.hpp"

namespace tercet::mersenne {

/// The survivors of one tile: q = first + index * stride.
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

/// Montgomery on two limbs of 52 bits, with AVX-512 IFMA. Radix 104.
CpuKernel power_ifma_101;
bool has_ifma();

/// Montgomery on two limbs of 62 bits. Radix 124.
CpuKernel power_general_scalar;

/// tile = the union of the patterns.  Needs: the tile's size is a multiple of 16.
void merge_patterns(const std::array<const std::uint32_t*, kPatternCount>& patterns, std::span<std::uint32_t> tile);

}  // namespace tercet::mersenne
