// Proves a kernel on a device, measures it, and chooses among kernels, sieve depths and tile sizes.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "mersenne/runner.hpp"

namespace tercet::mersenne {

/// The exponent of the yardstick job, on which every measurement is made.
inline constexpr std::uint64_t kYardstickExponent = 189503747;

struct Choice {
  KernelConfig config;
  double count_per_second = 0;  ///< 0 if nothing was measured.
};

/// The kernels worth measuring for the level from 2^bit on: of each kind ("fp64", "int32") the narrowest that is valid.
std::vector<KernelRange> rivals_for(const Capabilities& capabilities, int bit);

/// The sizes to use until a measurement is made.
inline KernelConfig first_config(const Capabilities& capabilities, const KernelRange& kernel) {
  return {kernel, capabilities.depths[0], capabilities.tile_sizes[0]};
}

/// Checks the sieve and some hundred residues at the top of the kernel's range. Throws DeviceError.
void prove_kernel(Runner& runner, const KernelRange& kernel, const std::string& device_id);

/// Candidates a second, counted before the sieve, from 2^(bits - 1) on. Takes about three times `seconds`.
double measure_rate(Runner& runner, const KernelConfig& config, int bits, double seconds);

/// The fastest of these kernels, with its best depth and tile size. Takes about a second, and is cached on disk.
Choice measure_choice(Runner& runner, const Capabilities& capabilities, std::span<const KernelRange> kernels);

/// What measure_choice() found in this or an earlier run.
std::optional<Choice> cached_choice(const Capabilities& capabilities, std::span<const KernelRange> kernels);

/// "fp64_79, up to 65536 sieve primes, tiles of 31 KiB"
std::string describe(const KernelConfig& config);

}  // namespace tercet::mersenne
