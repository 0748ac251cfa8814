// Runs points to their stopping rules, and keeps the floor file.
#include "ldpc/floor/estimator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "ldpc/floor/floor_file.hpp"
#include "ldpc/floor/floor_sums.hpp"
#include "ldpc/floor/suspects.hpp"
#include "ldpc/sim/placement.hpp"
#include "ldpc/sim/results.hpp"
#include "runtime/clock.hpp"
#include "runtime/text.hpp"

namespace tercet::ldpc {
namespace {

constexpr FloorStop kDefaultFloorStop{.accuracy = 0.3, .runs = 1000};
constexpr std::uint64_t kMostFloorRuns = 1 << 30;
constexpr std::uint32_t kHostPopulation = 1024;
constexpr std::uint32_t kGpuPopulation = 16384;
/// The values of noise in a population: 16 bytes each on a GPU, and 8 on a thread.
constexpr std::uint64_t kUsualPopulationValues = 1 << 24;
/// Of a point's seconds, for the search of H, and for that and the mixture.
constexpr double kSuspectsTimeShare = 0.1;
constexpr double kMixtureTimeShare = 0.5;

void check_floor_options(const Code& code, const FloorOptions& options) {
  const auto& [accuracy, seconds, runs] = options.stop;
  if (options.points.empty() || options.points.size() > kMaxFloorPoints) {
    throw UsageError(fmt::format("a floor has 1 to {} points, not {}", kMaxFloorPoints, options.points.size()));
  }
  if (accuracy && !(*accuracy > 0 && *accuracy <= 1)) {
    throw UsageError(fmt::format(
        "the accuracy is a share, such as 0.3 for 30%, and must be above 0 and at most 1, not {}", *accuracy));
  }
  if (seconds && !(*seconds > 0)) throw UsageError(fmt::format("seconds must be above 0, not {}", *seconds));
  if (runs && (*runs < 1 || *runs > kMostFloorRuns))
    throw UsageError(fmt::format("runs must be from 1 to 2^30, not {}", *runs));
  const std::uint32_t most = most_population(code.n());
  if (options.population && (*options.population < kLeastPopulation || *options.population > most)) {
    throw UsageError(fmt::format("the population of this code must be from {} to {}, not {}", kLeastPopulation, most,
                                 *options.population));
  }
}

SimulationOptions simulation_options_of(const FloorOptions& options) {
  return {.decoder = options.decoder,
          .link = options.link,
          .axis = options.axis,
          .seed = options.seed,
          .zero_word = options.zero_word};
}

/// Splitting takes seconds on any CPU, so a GPU always pays, and `auto` need not try the CPU first.
Execution placed_for_floor(Execution execution) {
  if (DeviceChoice(execution.device).mode() == DeviceChoice::Mode::automatic) {
    Execution choosing = execution;
    choosing.on_message = [&](Severity severity, std::string_view text) {
      if (severity != Severity::detail) execution.say(severity, text);  // the pool names the device
    };
    execution.device = kind_of(select_devices(choosing).front());
  }
  return execution;
}

class FloorEstimator {
 public:
  FloorEstimator(const FloorMethod& method, const Code& code, const FloorOptions& options, const Execution& execution,
                 const FloorCallback& on_point)
      : method_(method),
        options_(options),
        stop_(options.stop.accuracy || options.stop.seconds || options.stop.runs ? options.stop : kDefaultFloorStop),
        on_point_(on_point),
        model_(code, simulation_options_of(options)),
        output_(options.output),
        execution_(placed_for_floor(execution)) {
    for (const double value : options.points) model_.experiment.check_value(value);
    // A run that is carried on keeps the precision that it began with, on whatever device it is now.
    const std::optional<FloorResults> saved = output_.saved();
    if (saved ? saved->conditions.decoder.precision == Precision::f16 : takes_halves(options.decoder, execution_)) {
      model_ = FloorModel(code, simulation_options_of(options), true);
    }
    results_ = {.conditions = model_.experiment.conditions(), .seed = options.seed};
    if (saved) carry_on(*saved);
  }

  FloorResults run() {
    FloorResults asked{.conditions = results_.conditions, .seed = results_.seed};
    for (const double value : options_.points) {
      FloorPoint& point = point_at(value);
      point.ended_by = ending_of(point);
      try {
        if (point.ended_by == FloorEnding::running) work_on(point);
      } catch (...) {
        if (point.ended_by == FloorEnding::running) point.ended_by = FloorEnding::interrupted;
        output_.save(results_);
        throw;
      }
      output_.save_if_due(results_);
      announce(point);
      if (point.ended_by == FloorEnding::interrupted) break;
      asked.points.push_back(point);
    }
    output_.save(results_);
    if (asked.points.size() < options_.points.size()) throw Cancelled();
    return asked;
  }

 private:
  void carry_on(const FloorResults& saved) {
    std::string difference = first_difference(saved.conditions, results_.conditions);
    if (difference.empty() && saved.seed != results_.seed)
      difference = fmt::format("seed {}, not {}", saved.seed, results_.seed);
    const auto is_outside = [&](const FloorComponent& component) {
      return component.columns.back() >= model_.graph().n();
    };
    for (const FloorPoint& point : saved.points) {
      if (difference.empty() && std::ranges::any_of(point.mixture, is_outside)) difference = "other columns";
    }
    if (!difference.empty()) {
      throw InputError(fmt::format("{} holds a floor made under other conditions ({}), and is left as it is",
                                   output_.name(), difference));
    }
    results_.points = saved.points;
    execution_.say(Severity::notice, fmt::format("carrying on from {}", output_.name()));
  }

  [[nodiscard]] std::uint32_t population() const {
    if (options_.population) return *options_.population;
    const bool on_gpus = std::ranges::all_of(select_devices({.device = execution_.device}), &Device::is_gpu);
    const auto most = static_cast<std::uint32_t>(std::bit_floor(kUsualPopulationValues / model_.graph().n()));
    return std::min(on_gpus ? kGpuPopulation : kHostPopulation, most);
  }

  FloorPoint& point_at(double value) {
    for (FloorPoint& point : results_.points) {
      if (same_point(point.value, value)) return point;
    }
    if (results_.points.size() == kMaxFloorPoints)
      throw UsageError(fmt::format("a floor has {} points at most", kMaxFloorPoints));
    const PointResult blank = model_.experiment.blank_result(value);
    return results_.points.emplace_back(FloorPoint{.value = value,
                                                   .ebn0_db = blank.ebn0_db.value_or(0),
                                                   .esn0_db = blank.esn0_db.value_or(0),
                                                   .llr_scale = blank.llr_scale,
                                                   .population = population()});
  }

  [[nodiscard]] FloorEnding ending_of(const FloorPoint& point) const {
    const FloorEstimate estimate = point.estimate();
    if (stop_.accuracy && estimate.fer_high &&
        *estimate.fer_high - estimate.fer_low <= 2 * *stop_.accuracy * estimate.fer) {
      return FloorEnding::accuracy;
    }
    if (point.sums.remainder.count >= stop_.runs.value_or(kMostFloorRuns)) return FloorEnding::runs;
    return point.seconds >= stop_.seconds.value_or(INFINITY) ? FloorEnding::seconds : FloorEnding::running;
  }

  void work_on(FloorPoint& point) {
    announce(point);
    if (!pool_) pool_.emplace(execution_, floor_plan(model_, results_.seed, point.population));
    lap_.restart();
    if (point.cut == 0) prepare(point);
    // A point's batches and runs take turns, so their numbers say which piece is next.
    const bool is_sampled =
        point.sums.covered.count > point.sums.remainder.count * kSampledPopulations * point.population;
    const FloorTask task{.value = point.value,
                         .llr_scale = point.llr_scale,
                         .population = point.population,
                         .cut = point.cut,
                         .seconds = stop_.seconds.value_or(INFINITY) - point.seconds};
    run_stage(point, task, point.mixture, {.first = 2 * point.sums.remainder.count + (is_sampled ? 1 : 0)},
              [&](FloorPieceResult& result) {
                add_sums(point.sums, result.sums);
                const FloorEstimate estimate = point.estimate();
                for (Replay& frame : result.frames) {
                  if (!point.frame || share_of_class(estimate, frame) > share_of_class(estimate, *point.frame))
                    point.frame = std::move(frame);
                }
                if (result.sums.remainder.count != 0) point.ended_by = ending_of(point);
              });
    if (point.ended_by == FloorEnding::running) point.ended_by = FloorEnding::seconds;
  }

  void prepare(FloorPoint& point) {
    const double seconds = stop_.seconds.value_or(INFINITY) - point.seconds;
    if (!suspects_) {
      suspects_ = find_suspects(model_, StopSignal(execution_.stop, kSuspectsTimeShare * seconds));
      execution_.say(Severity::detail,
                     fmt::format("{} orbits of sets found in {}", suspects_->size(), format_duration(lap_.seconds())));
    }
    const auto run = [&](const FloorTask& task, std::span<const FloorComponent> components, std::uint64_t pieces,
                         const auto& take) {
      if (pieces != 0) run_stage(point, task, components, {0, pieces}, take);
    };
    FloorPoint found = point;
    find_mixture(model_, *suspects_, method_.frame_share, kMixtureTimeShare * seconds - lap_.seconds(), run, found);
    if (point.ended_by == FloorEnding::interrupted) return;
    point.mixture = std::move(found.mixture);
    point.cut = found.cut;
    execution_.say(Severity::detail,
                   fmt::format("a mixture of {} means, cut at {:.2e}, after {} decodings and {}", point.mixture.size(),
                               point.cut, point.decodings, format_duration(point.seconds)));
  }

  /// Until the pieces, the task's time or the point end.
  void run_stage(FloorPoint& point, FloorTask task, std::span<const FloorComponent> components, PieceRange pieces,
                 const std::function<void(FloorPieceResult&)>& take) {
    if (point.ended_by != FloorEnding::running) return;
    // The logarithm of a low FER goes as the reciprocal of the noise's variance.
    const double pilot_fer = task.cut / cut_factor(method_.frame_share, task.population);
    if (pilot_fer < method_.least_split_fer && pilot_fer > 2 * kNoPilotFer) {
      task.inflation = std::sqrt(std::log(pilot_fer) / std::log(method_.least_split_fer));
    }
    const auto count_time = [&] { point.seconds += std::exchange(lap_, {}).seconds(); };
    const Outcome outcome = pool_->run(pack_floor_task(task, components), pieces, [&](const PieceResult& piece) {
      FloorPieceResult result = unpack_floor_piece(piece.bytes);
      count_time();
      if (result.is_cut_short) return false;
      point.decodings += result.decodings;
      add_device(point.device, pool_->description());
      take(result);
      if (point.ended_by != FloorEnding::running) return false;
      output_.save_if_due(results_);
      announce(point);
      return true;
    });
    count_time();
    if (outcome == Outcome::cancelled && point.ended_by == FloorEnding::running)
      point.ended_by = FloorEnding::interrupted;
  }

  void announce(const FloorPoint& point) const {
    execution_.report({.done = static_cast<double>(point.decodings), .unit = "frames", .seconds = point.seconds});
    if (on_point_) on_point_(results_.conditions, point);
  }

  const FloorMethod& method_;
  const FloorOptions& options_;
  FloorStop stop_;
  const FloorCallback& on_point_;
  FloorModel model_;
  FloorOutput output_;
  Execution execution_;
  FloorResults results_;  ///< With the file's other points.
  std::optional<std::set<SetOrbit>> suspects_ = method_.suspects;
  std::optional<WorkerPool> pool_;
  Stopwatch lap_;
};

}  // namespace

FloorResults estimate_floor_by(const FloorMethod& method, const Code& code, const FloorOptions& options,
                               const Execution& execution, const FloorCallback& on_point) {
  check_floor_options(code, options);
  return FloorEstimator(method, code, options, execution, on_point).run();
}

FloorResults estimate_floor(const Code& code, const FloorOptions& options, const Execution& execution,
                            const FloorCallback& on_point) {
  return estimate_floor_by({}, code, options, execution, on_point);
}

}  // namespace tercet::ldpc
