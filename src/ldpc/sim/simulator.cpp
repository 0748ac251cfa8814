#include "ldpc/sim/simulator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "ldpc/sim/placement.hpp"
#include "ldpc/sim/results.hpp"
#include "ldpc/sim/workers.hpp"

namespace tercet::ldpc {
namespace {

constexpr std::uint64_t kMaxFrameLimit = std::uint64_t{1} << 60;
/// How long after a point's time is up its frames in hand may still end and be counted.
constexpr double kSecondsOfGrace = 0.5;
constexpr double kSecondsBetweenSaves = 1;
constexpr double kSecondsBetweenReports = 0.05;

std::uint64_t frame_limit(const StopRule& stop) {
  return stop.frames.value_or(stop.seconds ? kMaxFrameLimit : kDefaultFrameLimit);
}

Ending ending_of(const PointResult& point, const StopRule& stop) {
  if (stop.errors != 0 && point.frame_errors >= stop.errors) return Ending::errors;
  if (point.frames >= frame_limit(stop)) return Ending::frames;
  if (stop.seconds && point.frames != 0 && point.seconds >= *stop.seconds) return Ending::seconds;
  return Ending::running;
}

/// A run that is carried on keeps the precision that it began with, on whatever device it is now.
bool takes_gpu_precision(const Code& code, const DecoderOptions& options, const Execution& execution,
                         const std::optional<Results>& saved) {
  resolve_options(code, options, false);  // Wrong usage is reported before a missing device.
  return saved ? saved->conditions.decoder.precision == Precision::f16 : takes_halves(options, execution);
}

/// The frames at which a point will end, if `errors` of its frames so far have failed.
double expected_end(const PointResult& point, std::uint64_t errors, const StopRule& stop) {
  const auto frames = static_cast<double>(point.frames);
  auto total = static_cast<double>(frame_limit(stop));
  if (stop.errors != 0 && errors != 0) {
    total = std::min(total, frames * static_cast<double>(stop.errors) / static_cast<double>(errors));
  }
  if (stop.seconds && point.seconds > 0) total = std::min(total, frames * *stop.seconds / point.seconds);
  return std::max(total, frames);
}

bool is_below_floor(const PointResult& point, const StopRule& stop) {
  const auto frames = static_cast<double>(point.frames);
  return static_cast<double>(point.frame_errors) < stop.min_fer.value_or(0) * frames ||
         static_cast<double>(point.bit_errors) < stop.min_ber.value_or(0) * frames * point.info_bits;
}

/// How many of a range's frames to keep, when a point may take `wanted` more errors. The frames after the last of
/// those must not count, not even in the histogram of iterations.
std::uint64_t frames_to_keep(const PointResult& range, std::uint64_t first, std::uint64_t wanted) {
  if (range.frame_errors < wanted) return range.frames;
  return wanted <= range.failed_frames.size() ? range.failed_frames[wanted - 1].index + 1 - first : range.frames / 2;
}

}  // namespace

void check_stop_rule(const StopRule& stop) {
  if (frame_limit(stop) < 1 || frame_limit(stop) > kMaxFrameLimit) {
    throw UsageError(fmt::format("frames must be from 1 to 2^60, not {}", frame_limit(stop)));
  }
  if (stop.seconds && !(*stop.seconds > 0))
    throw UsageError(fmt::format("seconds must be above 0, not {}", *stop.seconds));
  for (const std::optional<double>& rate : {stop.min_fer, stop.min_ber}) {
    if (rate && !(*rate > 0 && *rate <= 1)) {
      throw UsageError(fmt::format("the error rate that ends a sweep must be above 0 and at most 1, not {}", *rate));
    }
  }
}

Simulator::Simulator(const Code& code, const SimulationOptions& options, const Execution& execution,
                     PointCallback on_point, double expected_frames)
    : Simulator(code, options, execution, std::move(on_point), expected_frames, RunFile(options.output, execution)) {}

Simulator::Simulator(const Code& code, const SimulationOptions& options, const Execution& execution,
                     PointCallback on_point, double expected_frames, RunFile file)
    : execution_(execution),
      on_point_(std::move(on_point)),
      output_(std::move(file.output)),
      expected_frames_(expected_frames),
      options_(options),
      experiment_(file.code_to_run(code, execution), options,
                  takes_gpu_precision(code, options.decoder, execution, file.saved)),
      results_{.conditions = experiment_.conditions(), .seeds = {options.seed}, .points = {}} {
  check_device_text(execution.device);
  std::optional<Results>& saved = file.saved;
  if (!saved) return;
  std::string difference = first_difference(saved->conditions, results_.conditions);
  if (difference.empty() && saved->seeds != results_.seeds) {
    difference = fmt::format("seed {}, not {}", fmt::join(saved->seeds, " and "), options.seed);
  }
  if (!difference.empty()) {
    throw InputError(fmt::format("{} holds a run made under other conditions ({}), and is left as it is",
                                 output_->name(), difference));
  }
  results_.points = std::move(saved->points);
  execution_.say(Severity::notice, fmt::format("carrying on from {}", output_->name()));
}

void Simulator::carry_out(const std::function<void()>& job, std::vector<double> sweep) {
  sweep_ = std::move(sweep);
  may_start_again_ = results_.points.empty();
  for (;;) {
    try {
      job();
      return end_trial();
    } catch (const StartAgain& move) {
      pool_.reset();
      trial_.reset();
      moved_to_ = move.workers;
      execution_.device = move.device;
      experiment_ = Experiment(experiment_.code(), options_, takes_halves(options_.decoder, execution_));
      results_ = {.conditions = experiment_.conditions(), .seeds = results_.seeds, .points = {}};
      asked_.clear();
      held_back_.clear();
    } catch (...) {
      end_trial();
      throw;
    }
  }
}

void Simulator::start_pool() {
  Execution placed = execution_;
  if (DeviceChoice(placed.device).mode() == DeviceChoice::Mode::automatic) {
    const bool needs_gpu = options_.decoder.layout != Layout::tuned;
    placed.device = device_that_made(results_, execution_).value_or(needs_gpu ? "" : "cpu");
    if (placed.device.empty()) placed.device = kind_of(select_devices({}).front());
    if (placed.device == "cpu") {
      const auto gpu_workers = [this, code = experiment_.code()](const Execution& on_card) {
        return simulation_plan(Experiment(code, options_, takes_halves(options_.decoder, on_card)), options_.seed,
                               kDefaultFrameLimit)
            .make_workers;
      };
      trial_.emplace(execution_, gpu_workers, may_start_again_ ? cpu_stop_ : std::stop_source());
      placed.stop = cpu_stop_.get_token();
    }
  }
  PoolPlan plan = simulation_plan(experiment_, results_.seeds[0], expected_frames_);
  if (moved_to_) plan.make_workers = moved_to_;
  try {
    pool_ = std::make_unique<WorkerPool>(placed, plan);
  } catch (const DeviceError& error) {
    if (!moved_to_) throw;
    execution_.say(Severity::notice, fmt::format("back to the CPU: {}", error.what()));  // as when a rank has no card
    throw StartAgain{"cpu"};
  }
}

void Simulator::follow_trial() {
  const GpuTrial::Verdict verdict = trial_ ? trial_->poll() : GpuTrial::Verdict::open;
  if (verdict == GpuTrial::Verdict::open) return;
  if (verdict == GpuTrial::Verdict::gpu && !execution_.stop.stop_requested()) {
    const std::string kind = kind_of(trial_->winner());
    const std::string lead = fmt::format("{} is {:.1f} times as fast", trial_->winner().id, trial_->speed_ratio());
    if (may_start_again_) {
      execution_.say(Severity::detail, lead + ", so the run starts again there");
      throw StartAgain{kind, trial_->winners_workers()};
    }
    execution_.say(Severity::notice,
                   fmt::format("{}, but the stored counts are the CPU's: --device {} would add to them", lead, kind));
  }
  end_trial();
}

void Simulator::end_trial() {
  trial_.reset();
  may_start_again_ = false;
  for (const PointResult& point : std::exchange(held_back_, {})) on_point_(results_.conditions, point);
}

// A waterfall only steepens, so the slope from the point before gives the least that the later ones will take.
double Simulator::expected_frames_left(const PointResult& point, const StopRule& stop) const {
  const double own = expected_end(point, point.frame_errors + 1, stop);
  constexpr double kLaterFrameCost = 0.5;  // They need fewer iterations.
  double left = own - static_cast<double>(point.frames);
  if (asked_.size() < 2 || stop.min_fer || stop.min_ber) return left;
  const PointResult& before = results_.points[asked_[asked_.size() - 2]];
  const double slope =
      std::log(own / static_cast<double>(std::max<std::uint64_t>(before.frames, 1))) / (point.value - before.value);
  for (const double value : sweep_ | std::views::drop(asked_.size())) {
    left += kLaterFrameCost *
            std::min(own * std::exp(slope * (value - point.value)), static_cast<double>(frame_limit(stop)));
  }
  return left;
}

PointResult& Simulator::point_at(double value) {
  std::vector<PointResult>& points = results_.points;
  const std::size_t index =
      std::ranges::find_if(points, [&](const PointResult& point) { return same_point(point.value, value); }) -
      points.begin();
  if (index == kMaxPoints) throw UsageError(fmt::format("a run may have {} points at most", kMaxPoints));
  if (index == points.size()) points.push_back(experiment_.blank_result(value));
  if (std::ranges::find(asked_, index) == asked_.end()) asked_.push_back(index);
  return points[index];
}

PointResult Simulator::run(double value, const StopRule& stop) {
  PointResult& point = point_at(value);
  point.ended_by = ending_of(point, stop);
  if (point.ended_by == Ending::running) {
    if (!pool_) start_pool();
    unsaved_ = true;
    save_if_due();  // At once for the first point, so that an unwritable file costs no work.
    try {
      announce(point, stop);
      for (std::optional<std::uint64_t> cut; point.ended_by == Ending::running;) {
        cut = advance(point, cut.value_or(frame_limit(stop)), stop);
      }
    } catch (const StartAgain&) {
      throw;
    } catch (...) {
      if (point.ended_by == Ending::running) point.ended_by = Ending::interrupted;
      save();
      throw;
    }
  }
  if (point.ended_by == Ending::interrupted) {
    save();
    announce(point, stop);
    throw Cancelled();
  }
  save_if_due();
  announce(point, stop);
  return point;
}

std::optional<std::uint64_t> Simulator::advance(PointResult& point, std::uint64_t end, const StopRule& stop) {
  const Bytes task = pack(PointTask{.value = point.value,
                                    .llr_scale = point.llr_scale,
                                    .seconds = stop.seconds.value_or(INFINITY) - point.seconds + kSecondsOfGrace});
  constexpr double kMostLanes = 64;
  const int threads = thread_count(execution_);
  if (trial_) trial_->begin_task(pack(PointTask{.value = point.value, .seconds = INFINITY}), kMostLanes * threads);
  double timed_frames = 0;
  double worker_seconds = 0;
  std::optional<std::uint64_t> cut;
  Stopwatch lap;
  Stopwatch since_report;
  const Outcome outcome = pool_->run(task, {.first = point.frames, .end = end}, [&](const PieceResult& result) {
    auto [part, kernel] = unpack_range(result.bytes, results_.seeds[0]);
    const double seconds = lap.seconds();
    lap.restart();
    point.seconds += seconds;
    if (part.frames == 0) {
      if (point.frames == 0) execution_.say(Severity::warning, "the time ran out before the first frames were decoded");
      point.ended_by = Ending::seconds;
      unsaved_ = true;
      return false;
    }
    const std::string kernel_note = fmt::format("{} runs the kernel \"{}\"", result.device, kernel);
    if (kernels_named_.insert(kernel_note).second) execution_.say(Severity::detail, kernel_note);
    const std::uint64_t wanted = stop.errors == 0 ? UINT64_MAX : stop.errors - point.frame_errors;
    if (const std::uint64_t kept = frames_to_keep(part, point.frames, wanted); kept < part.frames) {
      cut = point.frames + kept;
      return false;
    }
    if (part.decoder_seconds && part.seconds > 0) {
      // Workers overlap, so the decoder gets the share of the wall time that it had of this worker's.
      const double share = std::min(*part.decoder_seconds / part.seconds, 1.0);
      point.decoder_seconds = point.decoder_seconds.value_or(0) + seconds * share;
    }
    part.device = pool_->description();
    add_counts(point, part);
    unsaved_ = true;
    point.ended_by = ending_of(point, stop);
    if (trial_) {
      timed_frames += static_cast<double>(part.frames);
      worker_seconds += part.seconds;
      const double pace = threads * timed_frames / worker_seconds;
      trial_->note_pace(pace, expected_frames_left(point, stop) / pace);
      follow_trial();
    }
    if (point.ended_by != Ending::running) return false;
    save_if_due();
    if (since_report.seconds() >= kSecondsBetweenReports) {
      since_report.restart();
      announce(point, stop);
    }
    return true;
  });
  follow_trial();
  if (outcome == Outcome::cancelled && point.ended_by == Ending::running) {
    point.ended_by = Ending::interrupted;
    unsaved_ = true;
  }
  return cut;
}

void Simulator::announce(const PointResult& point, const StopRule& stop) {
  execution_.report({.done = static_cast<double>(point.frames),
                     .total = expected_end(point, point.frame_errors, stop),
                     .unit = "frames",
                     .seconds = point.seconds});
  if (!on_point_) return;
  if (!is_on_trial()) {
    on_point_(results_.conditions, point);
  } else if (point.ended_by != Ending::running || point.frames == 0) {
    held_back_.push_back(point);
  }
}

void Simulator::save_if_due() {
  if (output_ && output_->is_replaced() && !is_on_trial() && since_save_.seconds() >= save_interval_) save();
}

void Simulator::save() {
  if (!output_ || !unsaved_) return;
  since_save_.restart();
  output_->save(results_);
  unsaved_ = false;
  save_interval_ = std::max(kSecondsBetweenSaves, 20 * since_save_.seconds());  // At most 5% of the time.
  since_save_.restart();
}

Results Simulator::finish() {
  save();
  Results asked{.conditions = results_.conditions, .seeds = results_.seeds, .points = {}};
  for (const std::size_t index : asked_) asked.points.push_back(results_.points[index]);
  return asked;
}

Results simulate(const Code& code, const SimulationOptions& options, const Execution& execution,
                 const PointCallback& on_point) {
  check_stop_rule(options.stop);
  if (options.points.empty() || options.points.size() > kMaxPoints) {
    throw UsageError(fmt::format("a sweep has 1 to {} points, not {}", kMaxPoints, options.points.size()));
  }
  const double most_frames =
      static_cast<double>(frame_limit(options.stop)) * static_cast<double>(options.points.size());
  Simulator simulator(code, options, execution, on_point, most_frames);
  for (const double value : options.points) simulator.experiment().check_value(value);
  bool ends_early = false;
  const auto sweep = [&] {
    ends_early = std::ranges::any_of(
        options.points, [&](double value) { return is_below_floor(simulator.run(value, options.stop), options.stop); });
  };
  simulator.carry_out(sweep, options.points);
  if (ends_early)
    execution.say(Severity::notice, "the sweep ends here: the error rate is below the least that was asked for");
  return simulator.finish();
}

}  // namespace tercet::ldpc
