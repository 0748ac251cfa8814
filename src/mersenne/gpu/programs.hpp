// The GPU's search kernels, each built when it is first needed and for groups that the device can run.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "mersenne/backend.hpp"
#include "runtime/gpu.hpp"

namespace tercet::mersenne {

struct SearchKernel {
  KernelRange range;
  int words = 0;       ///< Of a candidate.
  int radix_bits = 0;  ///< For make_schedule().
  bool needs_fp64 = false;
};

/// Integers come first, as they are fast on every card.
std::span<const SearchKernel> search_kernels();

struct LoadedKernel {
  const Kernel* kernel = nullptr;
  std::uint32_t group_size = 0;
};

/// Throws DeviceError if the device cannot run groups of 32 threads.
LoadedKernel load_search_kernel(Gpu& gpu, const SearchKernel& kernel);

/// A kernel of kernels/moduli.cl.
LoadedKernel load_table_kernel(Gpu& gpu, const std::string& name);

/// Changes with the kernels' source.
std::string search_source_digest();

}  // namespace tercet::mersenne
