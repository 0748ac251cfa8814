// The search for a target FER. Cheap points bracket it. Full points then close in, until one lies surely above the
// target, one surely below, and one between them is too near it to tell. The answer is where the lines through these
// three meet the target, and its interval where the lines through their confidence limits do, so nothing is
// extrapolated. The lines are in ln(FER / (1 - FER)), which is ln FER for a small FER and stays straight near 1.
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
/// The most log-odds between the target and an end of the bracket: so little that the curve hardly bends.
constexpr double kMostDrop = 1.5;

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
    make_ends_sure();
    const std::optional<Sounding> middle = close_in();
    if (!middle) return estimate(crossing(poor_, poor_.odds(), good_, good_.odds()), poor_.level, good_.level);
    const Estimate fer = middle->counts.fer();
    if (fer.low == 0 || fer.high == 1) throw_too_uncertain();
    draw_near(poor_, *middle);
    draw_near(good_, *middle);
    const Sounding& end = is_poor(*middle) ? good_ : poor_;
    return estimate(crossing(*middle, middle->odds(), end, end.odds()),
                    crossing(*middle, log_odds(fer.low), poor_, log_odds(poor_.counts.fer().low)),
                    crossing(*middle, log_odds(fer.high), good_, log_odds(good_.counts.fer().high)));
  }

 private:
  [[nodiscard]] double level_of(double value) const {
    return axis_ == Axis::probability ? -10 * std::log10(value) : value;
  }
  [[nodiscard]] double value_of(double level) const {
    return axis_ == Axis::probability ? std::pow(10.0, -level / 10) : level;
  }

  [[nodiscard]] Estimate estimate(double level, double one_end, double other_end) const {
    const auto [low, high] = std::minmax({value_of(one_end), value_of(other_end)});
    return {.value = std::clamp(value_of(level), low, high), .low = low, .high = high};
  }
  /// The level at which the line through two points, taken to have these log-odds, meets the target.
  [[nodiscard]] double crossing(const Sounding& a, double a_odds, const Sounding& b, double b_odds) const {
    return std::lerp(a.level, b.level, std::clamp((a_odds - log_odds(target_)) / (a_odds - b_odds), 0.0, 1.0));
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
  [[nodiscard]] bool is_surely_poor(const Sounding& point) const { return point.counts.fer().low > target_; }
  [[nodiscard]] bool is_surely_good(const Sounding& point) const { return point.counts.fer().high < target_; }
  static bool has_room(const Sounding& a, const Sounding& b) {
    return std::abs(a.level - b.level) > 2.5 / kPointsPerDb;
  }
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
    while ((poor_.odds() - good_.odds() > 2 * kMostDrop || good_.counts.frame_errors < 4) && has_room(poor_, good_)) {
      Sounding middle = scout((poor_.level + good_.level) / 2);
      (is_poor(middle) ? poor_ : good_) = std::move(middle);
    }
  }

  /// Gives both ends their full count, and moves each outwards until its interval is clear of the target.
  void make_ends_sure() {
    const double first_step = std::max((good_.level - poor_.level) / 2, 2 / kPointsPerDb);
    poor_ = sound(poor_.level, stop_.errors);
    double step = first_step;
    while (!is_surely_poor(poor_)) {
      if (is_lowest(poor_)) throw_too_uncertain();
      if (is_surely_good(poor_)) good_ = poor_;
      poor_ = sound(poor_.level - step, stop_.errors);
      step *= 1.5;
    }
    good_ = sound(good_.level, stop_.errors);
    step = first_step;
    while (!is_surely_good(good_)) {
      if (good_.level >= kHighestLevel) throw_too_uncertain();
      if (is_surely_poor(good_)) poor_ = good_;
      good_ = sound(good_.level + step, stop_.errors);
      step *= 1.5;
    }
  }

  /// A point between the ends that is too near the target to tell; nothing if the ends meet first.
  std::optional<Sounding> close_in() {
    while (has_room(poor_, good_)) {
      const double margin = std::max((good_.level - poor_.level) / 20, 1 / kPointsPerDb);
      const double level = crossing(poor_, poor_.odds(), good_, good_.odds());
      Sounding middle = sound(std::clamp(level, poor_.level + margin, good_.level - margin), stop_.errors);
      if (!is_surely_poor(middle) && !is_surely_good(middle)) return middle;
      (is_surely_poor(middle) ? poor_ : good_) = std::move(middle);
    }
    return std::nullopt;
  }

  void draw_near(Sounding& end, const Sounding& middle) {
    while (std::abs(end.odds() - log_odds(target_)) > kMostDrop && has_room(end, middle)) {
      Sounding nearer = sound((end.level + middle.level) / 2, stop_.errors);
      if (is_surely_poor(end) ? !is_surely_poor(nearer) : !is_surely_good(nearer)) return;
      end = std::move(nearer);
    }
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
    simulator.carry_out([&] { value = ThresholdSearch(simulator, options.stop, target_fer).run(start); });
  } catch (const Error&) {
    simulator.finish();
    throw;
  }
  Threshold threshold{.value = value, .results = simulator.finish()};
  std::ranges::sort(threshold.results.points, {}, &PointResult::value);
  return threshold;
}

}  // namespace tercet::ldpc
