#include "mersenne/search/witnesses.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tercet::mersenne {

void check_witness_count(std::optional<int> wanted) {
  if (wanted && (*wanted < 0 || *wanted > kMaxWitnesses)) {
    throw UsageError(fmt::format("the number of witnesses must be from 0 to {}", kMaxWitnesses));
  }
}

int witness_bits_for(double primes, double wanted) {
  // Checking a witness takes as long as a core needs for some 20,000 values of k; a looser test would show in the time.
  constexpr double kLeastBits = 8;
  const double bits = std::round(std::log2(std::max(primes, 1.0) / wanted));
  return static_cast<int>(std::clamp<double>(bits, kLeastBits, kMaxWitnessBits));
}

int choose_witness_bits(const Layout& layout, std::optional<int> wanted) {
  check_witness_count(wanted);
  if (wanted == 0 || layout.exponent() < kLeastAuditedExponent) return 0;

  // 200 for the 1e10 values of k that a large GPU does in 20 ms, and the full number from 6e11 on.
  const double by_size = std::clamp(std::sqrt(static_cast<double>(size_of(layout.range()))) / 512, 64.0, 1500.0);
  return witness_bits_for(layout.expected_primes(0, layout.piece_count()), wanted ? *wanted : by_size);
}

double expected_witnesses(const Layout& layout, int witness_bits, Uint128 first, Uint128 end) {
  return witness_bits == 0 ? 0 : std::ldexp(layout.expected_primes(first, end), -witness_bits);
}

double shortfall(double count, double mean) {
  if (count >= mean) return 0;
  return mean - count + (count > 0 ? count * std::log(count / mean) : 0);
}

// On a sound device each likelihood ratio is a martingale, so from any one start it ever reaches exp(threshold) with
// probability exp(-threshold) at most (Ville). The evidence falls only at a witness, so the only starts that count are
// the beginning and each witness: job_mean + 1 on average. A job has one watch on the whole and one on each device,
// which makes at most 2 job_mean + 1 + devices starts for each yield.
WitnessWatch::WitnessWatch(double job_mean) {
  constexpr double kFalseAlarmsPerJob = 1e-9;
  constexpr double kMostDevices = 4096;
  threshold_ = std::log((2 * job_mean + 1 + kMostDevices) * kFaultyYields.size() / kFalseAlarmsPerJob);
}

bool WitnessWatch::add(std::size_t count, double mean) {
  for (std::size_t index = 0; index < kFaultyYields.size(); ++index) {
    const double yield = kFaultyYields[index];
    const double gain = (1 - yield) * mean + static_cast<double>(count) * std::log(yield);
    evidence_[index] = std::max(evidence_[index] + gain, 0.0);
  }
  return std::ranges::max(evidence_) < threshold_;
}

}  // namespace tercet::mersenne
