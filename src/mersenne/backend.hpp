// What the search asks of a device: sieve and power runs of candidates, and return the few that matter.
//
// Every kernel computes the residue r = 2^-p mod q of a candidate q = 2kp + 1, with 0 <= r < q. The candidate divides
// 2^p - 1 when r = 1, and is a witness when r = 1 (mod 2^witness_bits). For a Wagstaff number q - r takes r's place.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "tercet/mersenne.hpp"

namespace tercet::mersenne {

using u128 = __uint128_t;

/// The distance between neighbouring k of one class.
inline constexpr std::uint32_t kClassStride = 4620;

/// A witness test that in practice only divisors pass, for a search without an audit.
inline constexpr int kMaxWitnessBits = 64;

/// The candidates k = first_k + 4620 j, for 0 <= j < count. Any class will do; first_k is at least 1.
struct Stretch {
  u128 first_k = 1;
  std::uint64_t count = 0;
};

/// A candidate that passed the witness test, as every divisor does. Its q may be composite.
struct Hit {
  u128 k = 0;
  bool divides = false;

  bool operator==(const Hit&) const = default;
};

/// What the stretches of one job have in common.
struct Task {
  std::uint64_t exponent = 3;          ///< An odd prime.
  int bit_lo = 0;                      ///< Every q of every stretch lies in [2^bit_lo, 2^bit_hi).
  int bit_hi = 120;                    ///< At most 120.
  int witness_bits = kMaxWitnessBits;  ///< 0 to 64. Meant to leave some thousands of hits, not millions.
  std::string kernel;                  ///< Empty: the fastest for each bit level, by a cached measurement.
  double k_count = 0;  ///< The size of the job, in k of all classes. A small job is not worth a measurement.
  Form form = Form::mersenne;
};

/// How a back end will do a task.
struct Approach {
  std::string kernel;       ///< The kernel of the top bit level, for result lines.
  std::string description;  ///< Kernels, sieve depth and sizes, and how they were chosen; for --verbose.
  /// The sum of Stretch::count that a call of search() should at least have, and its rough rate in the same unit.
  std::uint64_t least_count = 1;
  double count_per_second = 0;
  double call_seconds = 0.1;  ///< How long a call should take, in a long job.
};

/// One CPU thread, or one stream of a GPU.
class Searcher {
 public:
  virtual ~Searcher() = default;

  /// Chooses kernels, and proves each on known answers the first time that this device uses it (DeviceError).
  /// Throws UsageError if Task::kernel is unknown, does not run on this device, or does not cover the bit range.
  /// Takes microseconds once the kernels are known.
  virtual Approach begin(const Task& task) = 0;

  /// The hits of these stretches, by rising k. Every prime q is tested, even one that the sieve uses; a composite q
  /// may be skipped. Stretches may be many, of any length, and cross kernel borders: they are cut into short launches.
  /// Returns within some tens of milliseconds of a stop request, with an incomplete list.
  virtual std::vector<Hit> search(std::span<const Stretch> stretches, const std::stop_token& stop) = 0;
};

/// The sieve's second level, on a GPU: the primes after the moduli and below 2^prime_bits strike windows of
/// 2^window_bits candidates.
struct DeepConfig {
  int prime_bits = 0;  ///< 0: no deep sieve. At most 31.
  int window_bits = 0;

  auto operator<=>(const DeepConfig&) const = default;
};

/// `threads` searchers for the `cpu` device, or as many as keep a CUDA or OpenCL device busy. Tests may force a deep
/// sieve on the latter, however short the job.
std::vector<std::unique_ptr<Searcher>> make_searchers(const Device& device, int threads, DeepConfig forced_deep = {});

/// A kernel is valid for 2^bit_lo <= q < 2^bit_hi, and every exponent.
struct KernelRange {
  std::string_view name;
  int bit_lo = 0;
  int bit_hi = 0;
};

}  // namespace tercet::mersenne
