// Measures a device, and chooses among kernels, sieve depths, tile sizes and windows.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "mersenne/runner.hpp"

namespace tercet::mersenne {

/// The exponent of the yardstick job, on which every measurement is made.
inline constexpr std::uint64_t kYardstickExponent = 189503747;

/// A deep sieve to less than this adds little to the moduli, which reach 2^21.8.
inline constexpr int kLeastDeepBits = 23;

struct Choice {
  KernelConfig config;
  double count_per_second = 0;  ///< 0 if nothing was measured.
};

/// For the level from 2^bit on: of each kind ("fp64", "int32") the narrowest that is valid, and `general` if none is.
std::vector<KernelRange> kernels_to_measure(const Capabilities& capabilities, int bit);

/// The sizes to use until a measurement is made.
inline KernelConfig first_config(const Capabilities& capabilities, const KernelRange& kernel) {
  return {kernel, capabilities.depths[0], capabilities.tile_sizes[0]};
}

/// Candidates a second of these runners together, counted before the sieve, from 2^(bits - 1) on. Takes up to twice
/// `seconds` with one runner, and six times with more.
double measure_rate(std::span<Runner* const> runners, const KernelConfig& config, int bits, double seconds);

/// The fastest of these kernels, with its best depth and tile size, and no deep sieve. Takes about half a second, and
/// is cached on disk. The kernels take turns for so many `rounds`, and the best of each counts.
Choice measure_choice(Runner& runner, const Capabilities& capabilities, std::span<const KernelRange> kernels,
                      int rounds = 1);

/// What measure_choice() found in this or an earlier run.
std::optional<Choice> cached_choice(const Capabilities& capabilities, std::span<const KernelRange> kernels);

/// The best sizes for the same kernel with a deep sieve, or without if that gains nothing. Its launches are short, so
/// it needs two runners to keep a card as busy as a job does. Takes about a second, and is cached on disk.
Choice measure_deep_choice(std::span<Runner* const> runners, const Capabilities& capabilities,
                           const KernelConfig& shallow);

std::optional<Choice> cached_deep_choice(const Capabilities& capabilities, const KernelRange& kernel);

/// "fp64_79, up to 65536 sieve primes, tiles of 31 KiB", and perhaps ", then primes to 2^28 in windows of 16384 KiB"
std::string describe(const KernelConfig& config);

}  // namespace tercet::mersenne
