// The layer under Searcher: runs one kernel with given sizes, and makes no choices.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "mersenne/kernel_types.hpp"
#include "mersenne/numbers.hpp"

namespace tercet::mersenne {

struct KernelConfig {
  KernelRange kernel;
  std::uint32_t moduli = 0;     ///< The sieve's depth: even, and at most kMaxModuli. 0: no sieve.
  std::uint32_t tile_size = 1;  ///< In KiB, which is 8192 candidates; odd.
  DeepConfig deep{};            ///< Needs: moduli > 0.
};

/// A candidate with its exact_residue().
struct Residue {
  u128 k = 0;
  u128 value = 0;

  auto operator<=>(const Residue&) const = default;
};

/// What a device offers. In each list, the first that applies is the choice until a measurement is made.
struct Capabilities {
  std::vector<KernelRange> kernels;  ///< Of one kind, the narrower first.
  std::vector<std::uint32_t> depths;
  std::vector<std::uint32_t> tile_sizes;
  DeepConfig deepest;    ///< The most that fits in memory; none where it cannot pay.
  std::string identity;  ///< Everything that a measurement depends on.
};

class Runner {
 public:
  virtual ~Runner() = default;

  [[nodiscard]] virtual Capabilities capabilities() const = 0;

  /// In any order, the survivors of the sieve that pass the witness test, and a few that do not.
  /// Needs: every q lies in the kernel's range.
  virtual std::vector<Residue> run(std::uint64_t exponent, int witness_bits, const KernelConfig& config,
                                   std::span<const Stretch> stretches, const std::stop_token& stop,
                                   Form form = Form::mersenne) = 0;
};

std::unique_ptr<Runner> make_cpu_runner();
std::unique_ptr<Runner> make_gpu_runner(const Device& device);

inline std::unique_ptr<Runner> make_runner(const Device& device) {
  return device.backend == Backend::cpu ? make_cpu_runner() : make_gpu_runner(device);
}

inline bool covers(const KernelRange& kernel, int bit_lo, int bit_hi) {
  return kernel.bit_lo <= bit_lo && bit_hi <= kernel.bit_hi;
}

/// Finishes the reduction that a kernel left loose.
inline Residue residue_of(std::uint64_t exponent, u128 first_k, const Report& report, Form form) {
  const u128 k = first_k + u128{report.index} * kClassStride;
  const auto candidate = static_cast<__int128_t>(candidate_of(exponent, k));
  const auto power = static_cast<__int128_t>(from_words(report.residue));
  const __int128_t rest = (form == Form::wagstaff ? -power : power) % candidate;
  return {k, static_cast<u128>(rest < 0 ? rest + candidate : rest)};
}

}  // namespace tercet::mersenne
