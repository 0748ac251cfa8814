// The search for a target FER. Cheap points bracket it; two full points on either side give the curve's slope; a full
// point where that line meets the target then corrects for the curve's bend, and its interval gives the uncertainty.
// The line is fitted to ln(FER / (1 - FER)), which is ln FER for a small FER and stays straight near 1.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "ldpc/sim/simulator.hpp"

namespace tercet::ldpc {
namespace {

constexpr std::uint64_t kScoutErrors = 16;
/// Points lie on a grid, so that a search that is run again finds them in its result file.
constexpr double kPointsPerDb = 1000;
constexpr double kHighestLevel = 90;
/// The two ends of the line differ by this much in log-odds: enough for a slope, too little to bend.
constexpr double kLeastDrop = 1.2;
constexpr double kMostDrop = 3;

double log_odds(double share) { return std::log(share / (1 - share)); }

/// A point of the search. `level` is in dB and rises with the channel's quality, also for a probability.
struct Sounding {
  double level = 0;
  PointResult counts;

  /// Half an error and half a pass are added, which keeps it finite.
  [[nodiscard]] double odds() const {
    return log_odds((static_cast<double>(counts.frame_errors) + 0.5) / (static_cast<double>(counts.frames) + 1));
  }
};

class ThresholdSearch {
 public:
  ThresholdSearch(Simulator& simulator, const StopRule& stop, double target)
      : simulator_(simulator), axis_(simulator.experiment().conditions().axis), stop_(stop), target_(target) {
    const Channel channel = simulator.experiment().conditions().link.channel;
    if (axis_ == Axis::probability) lowest_ = channel == Channel::bsc ? 3.011 : 0;
  }

  Estimate run(std::optional<double> start_value) {
    bracket(start_value ? level_of(*start_value) : level_of(simulator_.experiment().easy_value()) - 3.5);
    narrow();
    const double slope = measure_slope();
    const Sounding middle = sound(poor_.level + (log_odds(target_) - poor_.odds()) / slope, stop_.errors);
    const Estimate fer = middle.counts.fer();
    if (fer.low == 0 || fer.high == 1) throw_too_uncertain();
    const auto crossing = [&](double share) {
      return value_of(middle.level + (log_odds(target_) - log_odds(share)) / slope);
    };
    const double one_end = crossing(fer.low);
    const double other_end = crossing(fer.high);
    return {.value = crossing(fer.value), .low = std::min(one_end, other_end), .high = std::max(one_end, other_end)};
  }

 private:
  [[nodiscard]] double level_of(double value) const {
    return axis_ == Axis::probability ? -10 * std::log10(value) : value;
  }
  [[nodiscard]] double value_of(double level) const {
    return axis_ == Axis::probability ? std::pow(10.0, -level / 10) : level;
  }

  /// Frames enough for that many errors somewhat below the target, and no more: a point far below it ends without.
  Sounding sound(double level, std::uint64_t errors) {
    level = std::round(std::clamp(level, lowest_, kHighestLevel) * kPointsPerDb) / kPointsPerDb;
    StopRule stop = stop_;
    // Near a FER of 1 it is the passes that are scarce.
    stop.errors = static_cast<std::uint64_t>(static_cast<double>(errors) * std::max(1.0, target_ / (1 - target_)));
    const double frames = std::min(2 * static_cast<double>(stop.errors) / target_, 1e18);
    stop.frames = std::min(stop_.frames.value_or(UINT64_MAX), static_cast<std::uint64_t>(frames));
    return {.level = level, .counts = simulator_.run(value_of(level), stop)};
  }
  Sounding scout(double level) { return sound(level, std::min(kScoutErrors, stop_.errors)); }
  [[nodiscard]] bool is_poor(const Sounding& point) const { return point.odds() > log_odds(target_); }
  [[nodiscard]] bool is_lowest(const Sounding& point) const { return point.level <= lowest_ + 1 / kPointsPerDb; }

  void bracket(double start) {
    poor_ = good_ = scout(start);
    double step = 0.5;
    while (is_poor(good_)) {
      if (good_.level >= kHighestLevel) throw Error(fmt::format("the FER stays above {} on the best channel", target_));
      poor_ = std::exchange(good_, scout(good_.level + step));
      step *= 1.3;
    }
    while (!is_poor(poor_)) {
      if (is_lowest(poor_)) throw Error(fmt::format("the FER stays below {} on the worst channel", target_));
      good_ = std::exchange(poor_, scout(poor_.level - step));
      step *= 1.3;
    }
  }

  void narrow() {
    while ((poor_.odds() - good_.odds() > kMostDrop || good_.counts.frame_errors < 4) &&
           good_.level - poor_.level > 2.5 / kPointsPerDb) {
      Sounding middle = scout((poor_.level + good_.level) / 2);
      (is_poor(middle) ? poor_ : good_) = std::move(middle);
    }
  }

  /// In log-odds for a dB; negative. Moves the poor end, whose frames are cheap, out until the drop is clear.
  double measure_slope() {
    good_ = sound(good_.level, stop_.errors);
    poor_ = sound(poor_.level, stop_.errors);
    while (poor_.odds() - good_.odds() < kLeastDrop) {
      if (is_lowest(poor_)) throw_too_uncertain();
      poor_ = sound(2 * poor_.level - good_.level, stop_.errors);
    }
    return (good_.odds() - poor_.odds()) / (good_.level - poor_.level);
  }

  [[noreturn]] void throw_too_uncertain() const {
    throw Error(fmt::format("the points around FER {} are too uncertain to place it: allow more errors, frames or time",
                            target_));
  }

  Simulator& simulator_;
  Axis axis_;
  StopRule stop_;
  double target_;
  double lowest_ = -60;
  Sounding poor_;  ///< Its FER is above the target.
  Sounding good_;
};

}  // namespace

Threshold find_threshold(const Code& code, const SimulationOptions& options, double target_fer,
                         const Execution& execution, const PointCallback& on_point) {
  check_stop_rule(options.stop);
  if (!(target_fer >= 1e-15 && target_fer <= 0.99)) {
    throw UsageError(fmt::format("the target FER must be from 1e-15 to 0.99, not {}", target_fer));
  }
  if (options.stop.errors < 10 || options.stop.errors > 1'000'000'000) {
    throw UsageError(fmt::format("a search needs 10 to 10^9 errors a point, not {}", options.stop.errors));
  }
  if (options.stop.frames && static_cast<double>(*options.stop.frames) * target_fer < 10) {
    throw UsageError(fmt::format("{} frames cannot show a FER of {}: allow {:.0f} or more", *options.stop.frames,
                                 target_fer, std::ceil(10 / target_fer)));
  }
  if (options.points.size() > 1) throw UsageError("a search starts from one point, not a sweep");

  Simulator simulator(code, options, execution, on_point, 8 * static_cast<double>(options.stop.errors) / target_fer);
  std::optional<double> start;
  if (!options.points.empty()) simulator.experiment().check_value(start.emplace(options.points[0]));
  Estimate value;
  try {
    value = ThresholdSearch(simulator, options.stop, target_fer).run(start);
  } catch (const Error&) {
    simulator.finish();
    throw;
  }
  Threshold threshold{.value = value, .results = simulator.finish()};
  std::ranges::sort(threshold.results.points, {}, &PointResult::value);
  return threshold;
}

}  // namespace tercet::ldpc
