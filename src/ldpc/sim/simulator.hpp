// Runs points to their stopping rules, and keeps the result file.
#pragma once

#include <set>

#include "ldpc/sim/experiment.hpp"
#include "ldpc/sim/result_output.hpp"
#include "runtime/clock.hpp"
#include "runtime/gpu_trial.hpp"

namespace tercet::ldpc {

inline constexpr std::uint64_t kDefaultFrameLimit = 1'000'000'000;

/// Throws UsageError.
void check_stop_rule(const StopRule& stop);

class Simulator {
 public:
  /// Takes hold of options.output, and reads it if it exists. Starts no device until a point needs frames.
  Simulator(const Code& code, const SimulationOptions& options, const Execution& execution, PointCallback on_point,
            double expected_frames);

  [[nodiscard]] const Experiment& experiment() const { return experiment_; }

  /// Calls `job`, which calls run(). Under "auto" it begins on the CPU, and if a GPU turns out faster, the counts are
  /// dropped and it is called again. Until that is settled, nothing is saved and `on_point` is kept waiting.
  /// `sweep` has the points that it will run, in order, if they are known.
  void carry_out(const std::function<void()>& job, std::vector<double> sweep = {});

  /// Carries a point on from the frames that it has. A requested stop saves the counts and throws Cancelled.
  PointResult run(double value, const StopRule& stop);

  /// Saves the counts, and returns those of the points that run() was asked for, in that order.
  Results finish();

 private:
  Simulator(const Code& code, const SimulationOptions& options, const Execution& execution, PointCallback on_point,
            double expected_frames, RunFile file);

  struct StartAgain {
    std::string device;
    WorkerFactory workers;
  };

  void start_pool();
  /// Throws StartAgain if the GPU has won.
  void follow_trial();
  void end_trial();
  [[nodiscard]] double expected_frames_left(const PointResult& point, const StopRule& stop) const;
  [[nodiscard]] bool is_on_trial() const { return trial_ && may_start_again_; }
  PointResult& point_at(double value);
  /// Adds frames up to `end`, or until a limit is reached. If the last error that the point may have falls inside a
  /// worker's range, that range is dropped, and the result is an `end` for the next call that cuts it short.
  std::optional<std::uint64_t> advance(PointResult& point, std::uint64_t end, const StopRule& stop);
  void announce(const PointResult& point, const StopRule& stop);
  void save_if_due();
  void save();

  Execution execution_;
  PointCallback on_point_;
  std::optional<ResultOutput> output_;
  double expected_frames_;
  SimulationOptions options_;
  Experiment experiment_;
  Results results_;  ///< With the file's other points.
  std::vector<std::size_t> asked_;
  bool may_start_again_ = false;
  std::vector<double> sweep_;
  WorkerFactory moved_to_;     ///< Set once the run has started again on a GPU.
  std::stop_source cpu_stop_;  ///< Requested with Execution::stop, and when the GPU has won its trial.
  std::stop_callback<std::function<void()>> pass_stop_{execution_.stop, [this] { cpu_stop_.request_stop(); }};
  std::optional<GpuTrial> trial_;
  std::vector<PointResult> held_back_;
  std::unique_ptr<WorkerPool> pool_;
  std::set<std::string> kernels_named_;
  Stopwatch since_save_;
  double save_interval_ = 0;
  bool unsaved_ = false;
};

}  // namespace tercet::ldpc
