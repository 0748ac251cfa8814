#include "ldpc/floor/floor_sums.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tercet::ldpc {
namespace {

constexpr std::uint32_t kLargestDetectedClass = 40;
/// Student's t for kLeastFloorRuns at 95%, and a normal deviate for the test of agreement.
constexpr double kIntervalDeviate = 2.05;
constexpr double kAgreementDeviate = 3;
/// The fewest runs whose spread gives a lower limit, and Student's t for them.
constexpr std::uint64_t kFewRuns = 5;
constexpr double kFewRunsDeviate = 2.78;
/// A run that has this share of the whole FER, and a third of the remainder, shows a tail that was hardly sampled.
/// Tempered runs are so much more skewed that the first alone does.
constexpr double kLargestRunShare = 0.1;
/// In weak noise splitting meets light codewords by luck, so it may have met only a small part of them.
constexpr double kUncoveredWordsShare = 0.1;

std::pair<std::uint32_t, std::uint32_t> class_key(std::size_t wrong, std::size_t odd) {
  if (wrong > kLargestDetectedClass && odd != 0) return {0, 0};
  return {wrong, odd};
}

FloorSums::OfClass& sums_of_class(FloorSums& sums, std::pair<std::uint32_t, std::uint32_t> key) {
  const auto key_of = [](const FloorSums::OfClass& entry) { return std::pair(entry.a, entry.b); };
  const auto place = std::ranges::lower_bound(sums.classes, key, {}, key_of);
  if (place != sums.classes.end() && key_of(*place) == key) return *place;
  return *sums.classes.insert(place, {.a = key.first, .b = key.second});
}

void add_moments(Moments& sum, const Moments& part) {
  sum = {sum.count + part.count, sum.sum + part.sum, sum.squares + part.squares, std::max(sum.largest, part.largest)};
}

Moments moments_of(double value, std::uint64_t count) { return {count, value, value * value, value}; }

double mean_of(const Moments& values) { return values.sum / std::max(static_cast<double>(values.count), 1.0); }

/// Of the gamma distribution with this mean and variance, by Wilson and Hilferty's cube.
double gamma_quantile(double mean, double variance, double deviate) {
  if (mean == 0) return 0;
  const double spread = variance / mean / mean / 9;
  return mean * std::pow(std::max(1 - spread + deviate * std::sqrt(spread), 0.0), 3);
}

/// The values are skewed, and a sample that lacks the rare large ones has too small a variance as well. So the limits
/// are a gamma distribution's, and the upper allows for one more value of `unseen` (Fay and Feuer, 1997).
Estimate mean_with_interval(const Moments& values, double unseen, double deviate = kIntervalDeviate) {
  const auto count = static_cast<double>(values.count);
  const double mean = mean_of(values);
  if (values.count < 2) return {.value = mean, .low = 0, .high = 1};
  const double variance = std::max(values.squares / count - mean * mean, 0.0) / (count - 1);
  const double extra = unseen / count;
  return {.value = mean,
          .low = std::min(gamma_quantile(mean, variance, -deviate), mean),
          .high = std::max(gamma_quantile(mean + extra, variance + extra * extra, deviate), mean)};
}

/// Of independent parts: the distances to their limits add in squares.
Estimate sum_of_estimates(const Estimate& one, const Estimate& other) {
  const double value = one.value + other.value;
  return {.value = std::min(value, 1.0),
          .low = std::min(value - std::hypot(one.value - one.low, other.value - other.low), 1.0),
          .high = std::min(value + std::hypot(one.high - one.value, other.high - other.value), 1.0)};
}

Estimate mean_of_runs(const Moments& runs) {
  Estimate estimate = mean_with_interval(runs, runs.largest);
  if (runs.count >= kLeastFloorRuns) return estimate;
  // A mean of values that are not negative is below 40 times its expectation in 39 cases of 40, however few they are.
  const double by_spread = runs.count >= kFewRuns ? mean_with_interval(runs, 0, kFewRunsDeviate).low : 0;
  estimate.low = std::max(estimate.value / 40, by_spread);
  return estimate;
}

std::string doubt_about(const FloorPoint& point, double fer) {
  const FloorSums& sums = point.sums;
  if (sums.remainder.count < kLeastFloorRuns) {
    return fmt::format("only {} of the {} runs of splitting that an upper limit needs have ended", sums.remainder.count,
                       kLeastFloorRuns);
  }
  if (fer == 0) return "no failure was found";
  const Estimate sampled = mean_with_interval(sums.covered, point.cut, kAgreementDeviate);
  const Estimate split =
      mean_with_interval(sums.covered_by_splitting, sums.covered_by_splitting.largest, kAgreementDeviate);
  if (sampled.low > split.high || split.low > sampled.high) {
    return fmt::format("splitting finds {:.1e} of the covered part, and importance sampling {:.1e}", split.value,
                       sampled.value);
  }
  const double largest = sums.remainder.largest;
  const bool is_deep = fer < kLeastSplitFer;
  if ((is_deep || 3 * largest > sums.remainder.sum) &&
      largest > kLargestRunShare * fer * static_cast<double>(sums.remainder.count)) {
    return fmt::format("one run of splitting has {:.0f}% of the remainder", 100 * largest / sums.remainder.sum);
  }
  if (const double share = mean_of(sums.remainder_undetected) / fer; is_deep && share > kUncoveredWordsShare) {
    return fmt::format("{:.0f}% of it ends on codewords that only splitting has found", 100 * share);
  }
  return "";
}

}  // namespace

void add_frames(FloorSums& sums, std::span<const WeighedFailure> failures, std::uint32_t frames) {
  sums.covered.count += frames;
  sums.covered_undetected.count += frames;
  for (const auto& [slot, word, verdict, value, is_covered] : failures) {
    add_moments(sums.covered, moments_of(value, 0));
    if (verdict.converged != 0) add_moments(sums.covered_undetected, moments_of(value, 0));
    sums_of_class(sums, class_key(verdict.wrong, verdict.odd)).covered += value;
  }
}

void add_run(FloorSums& sums, std::span<const WeighedFailure> failures) {
  double covered = 0;
  double remainder = 0;
  double undetected = 0;
  for (const auto& [slot, word, verdict, value, is_covered] : failures) {
    (is_covered ? covered : remainder) += value;
    if (is_covered) continue;
    if (verdict.converged != 0) undetected += value;
    sums_of_class(sums, class_key(verdict.wrong, verdict.odd)).remainder += value;
  }
  add_moments(sums.covered_by_splitting, moments_of(covered, 1));
  add_moments(sums.remainder, moments_of(remainder, 1));
  add_moments(sums.remainder_undetected, moments_of(undetected, 1));
}

void add_sums(FloorSums& sums, const FloorSums& part) {
  for (const auto member : {&FloorSums::covered, &FloorSums::covered_undetected, &FloorSums::remainder,
                            &FloorSums::remainder_undetected, &FloorSums::covered_by_splitting}) {
    add_moments(sums.*member, part.*member);
  }
  for (const FloorSums::OfClass& entry : part.classes) {
    FloorSums::OfClass& sum = sums_of_class(sums, {entry.a, entry.b});
    sum.covered += entry.covered;
    sum.remainder += entry.remainder;
  }
}

FloorEstimate FloorPoint::estimate() const {
  FloorEstimate result;
  const double heaviest = mixture.empty() ? 0 : cut;
  result.covered = mean_with_interval(sums.covered, heaviest);
  result.remainder = mean_of_runs(sums.remainder);
  // The upper limit also allows for a run of the mean size whose whole remainder is undetected.
  Estimate undetected = mean_of_runs(sums.remainder_undetected);
  undetected.high = mean_with_interval(sums.remainder_undetected,
                                       std::max(sums.remainder_undetected.largest, mean_of(sums.remainder)))
                        .high;
  result.undetected = sum_of_estimates(mean_with_interval(sums.covered_undetected, heaviest), undetected);
  const Estimate total = sum_of_estimates(result.covered, result.remainder);
  result.fer = total.value;
  result.fer_low = total.low;
  result.doubt = doubt_about(*this, total.value);
  if (result.doubt.empty()) result.fer_high = total.high;

  const double whole = result.covered.value + result.remainder.value;
  for (const FloorSums::OfClass& entry : sums.classes) {
    const double part = mean_of({sums.covered.count, entry.covered}) + mean_of({sums.remainder.count, entry.remainder});
    if (part > 0) result.classes.push_back({entry.a, entry.b, part / whole});
  }
  std::ranges::stable_sort(result.classes, std::greater(), &FloorClass::share);
  return result;
}

double share_of_class(const FloorEstimate& estimate, const Replay& frame) {
  const auto key = class_key(frame.wrong_columns.size(), frame.unsatisfied_checks.size());
  const auto found =
      std::ranges::find(estimate.classes, key, [](const FloorClass& entry) { return std::pair(entry.a, entry.b); });
  return found != estimate.classes.end() ? found->share : 0;
}

std::vector<std::string_view> words_of(FloorEnding) {
  return {"running", "accuracy", "runs", "seconds", "interrupted"};
}

}  // namespace tercet::ldpc
