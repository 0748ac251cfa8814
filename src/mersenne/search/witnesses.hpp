// The statistics of the audit. A prime candidate is a witness with probability 2^-witness_bits, so the witnesses of any
// part of a job are a Poisson count with a known mean.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "mersenne/search/classes.hpp"

namespace tercet::mersenne {

/// Below this, 2^p is not far enough above the candidates for their residues to be taken as random.
inline constexpr std::uint64_t kLeastAuditedExponent = 1000;

/// Throws UsageError unless it is within the limits.
void check_witness_count(std::optional<int> wanted);

/// The test that leaves about `wanted` witnesses among so many primes.
int witness_bits_for(double primes, double wanted);

/// The test that leaves about `wanted` witnesses, or by default a number that suits the job's size. 0: no audit.
int choose_witness_bits(const Layout& layout, std::optional<int> wanted);

/// The mean number of witnesses in pieces [first, end).
double expected_witnesses(const Layout& layout, int witness_bits, Uint128 first, Uint128 end);

/// Whether a residue is 1 modulo 2^witness_bits.
inline bool passes_witness_test(Uint128 residue, int witness_bits) {
  return ((residue - 1) & ((Uint128{1} << witness_bits) - 1)) == 0;
}

/// Chernoff's bound: a Poisson count is as low as `count` with probability at most exp(-shortfall).
double shortfall(double count, double mean);

/// Watches a running job for a loss of witnesses that may begin at any point (Page's CUSUM test).
class WitnessWatch {
 public:
  explicit WitnessWatch(double job_mean);

  /// Takes the next part of the job. False once the witnesses are too few.
  bool add(std::size_t count, double mean);

  /// Whether the latest witnesses speak for a device that is at work. After it stops finding any, they never do.
  [[nodiscard]] bool is_reassured() const { return evidence_.front() == 0; }

 private:
  /// The shares of its witnesses that a faulty device may still find. The first shows within a mean of 35 witnesses,
  /// the second within 200, and the last within 900.
  static constexpr std::array<double, 3> kFaultyYields{1.0 / 16, 1.0 / 2, 3.0 / 4};

  double threshold_;
  std::array<double, kFaultyYields.size()> evidence_{};  // logarithms of likelihood ratios
};

}  // namespace tercet::mersenne
