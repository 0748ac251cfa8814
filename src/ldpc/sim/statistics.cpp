// Confidence intervals of error rates.
#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <cmath>

#include "ldpc/link/modem.hpp"
#include "runtime/rounding.hpp"
#include "tercet/ldpc/simulation.hpp"

namespace tercet::ldpc {
namespace {

constexpr double kMissed = 0.05;

/// The p at which the regularised incomplete beta function reaches `level`. Bisection on ln p serves for counts of
/// any size, whole or not.
double beta_quantile(double a, double b, double level) {
  using NoPromotion = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  double low = -700;
  double high = 0;
  for (int step = 0; step < 60; ++step) {
    const double middle = (low + high) / 2;
    (boost::math::ibeta(a, b, std::exp(middle), NoPromotion()) < level ? low : high) = middle;
  }
  return std::exp(high);
}

Estimate clopper_pearson(double errors, double trials) {
  if (trials == 0) return {.value = 0, .low = 0, .high = 1};
  if (errors == 0) return {.value = 0, .low = 0, .high = -std::expm1(std::log(kMissed) / trials)};
  const double share = errors / trials;
  const double passes = trials - errors;
  if (std::min(errors, passes) > 1e7) {  // The normal interval has the same first six digits.
    const double margin = 1.959964 * std::sqrt(share * (1 - share) / trials);
    return {.value = share, .low = share - margin, .high = share + margin};
  }
  return {.value = share,
          .low = beta_quantile(errors, std::max(passes, 0.0) + 1, kMissed / 2),
          .high = passes <= 0 ? 1 : beta_quantile(errors + 1, passes, 1 - kMissed / 2)};
}

}  // namespace

Estimate PointResult::fer() const {
  return clopper_pearson(static_cast<double>(frame_errors), static_cast<double>(frames));
}

// Bit errors come in clusters, so the bits are worth fewer independent trials: as many as would give the variance that
// is seen from frame to frame. For many errors this is the normal interval, and for few it stays positive and skewed.
Estimate PointResult::ber() const {
  if (bit_errors == 0) return fer();  // A BER cannot exceed its FER.
  const auto count = static_cast<double>(frames);
  const double bits = count * info_bits;
  const double mean = static_cast<double>(bit_errors) / count;
  const double share = mean / info_bits;
  double trials = count;
  if (frames > 1) {
    const double variance = std::max(bit_errors_squared - count * mean * mean, 0.0) / (count - 1);
    trials = variance > 0 ? std::clamp(share * (1 - share) * bits * info_bits / variance, count, bits) : bits;
  }
  Estimate estimate = clopper_pearson(share * trials, trials);
  estimate.value = static_cast<double>(bit_errors) / bits;
  return estimate;
}

double PointResult::mean_iterations() const {
  double sum = 0;
  double decodings = 0;
  for (std::size_t count = 0; count < iteration_histogram.size(); ++count) {
    sum += static_cast<double>(count) * static_cast<double>(iteration_histogram[count]);
    decodings += static_cast<double>(iteration_histogram[count]);
  }
  return sum / std::max(decodings, 1.0);
}

Estimate PointResult::fer_after(std::size_t transmission) const {
  const std::uint64_t errors = transmission < link.errors_after.size() ? link.errors_after[transmission] : frame_errors;
  return clopper_pearson(static_cast<double>(errors), static_cast<double>(frames));
}

double PointResult::mean_transmissions() const {
  return static_cast<double>(link.transmissions) / std::max(static_cast<double>(frames), 1.0);
}

double PointResult::throughput(const Conditions& conditions) const {
  const double symbols = divide_up(conditions.sent_bits, bits_per_symbol(conditions.link.modulation));
  const auto delivered = static_cast<double>(frames - link.rejected_frames - undetected_errors);
  return link.transmissions == 0 ? 0 : delivered * info_bits / (static_cast<double>(link.transmissions) * symbols);
}

}  // namespace tercet::ldpc
