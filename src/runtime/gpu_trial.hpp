// "auto" for a job whose results depend on the kind of device, and which can so move to a GPU only by starting again.
// While the CPU works, a GPU starts when that may pay, and runs the same task for a moment, only to be timed.
#pragma once

#include <atomic>

#include "runtime/clock.hpp"
#include "runtime/gpu_starter.hpp"
#include "runtime/pool.hpp"

namespace tercet {

class GpuTrial {
 public:
  using FactoryOnCard = std::function<WorkerFactory(const Execution&)>;
  enum class Verdict : std::uint8_t { open, cpu, gpu };

  /// `gpu_workers` is called on another thread, if at all. `cpu_stop` is requested as soon as the GPU has won.
  GpuTrial(Execution execution, FactoryOnCard gpu_workers, std::stop_source cpu_stop);

  /// The CPU has begun this task, and its workers together hold no more than `first_pieces` until its first result.
  void begin_task(Bytes task, double first_pieces);
  /// The CPU's pace at that task, and about how long it will go on.
  void note_pace(double pieces_per_second, double seconds_left);

  /// Also passes on the trial's messages.
  Verdict poll();

  /// These three are for Verdict::gpu.
  [[nodiscard]] const Device& winner() const { return winner_; }
  [[nodiscard]] double speed_ratio() const { return speed_ratio_; }
  /// Gives the workers that were timed, which are set up and proven, to the next pool on that card.
  [[nodiscard]] const WorkerFactory& winners_workers() const { return winners_workers_; }

 private:
  struct CpuWork {
    Bytes task;
    Stopwatch since_begin;
    double first_pieces = 0;
    double pace = 0;
    std::optional<double> seconds_left;
  };

  CpuWork cpu_work();
  void time_card(const Device& card, const Execution& on_card);

  Execution execution_;
  FactoryOnCard gpu_workers_;
  std::stop_source cpu_stop_;
  Stopwatch since_start_;
  std::mutex mutex_;
  CpuWork cpu_;
  Device winner_;
  double speed_ratio_ = 0;
  WorkerFactory winners_workers_;
  std::atomic<bool> gpu_won_ = false;
  std::optional<GpuStarter> starter_;
};

}  // namespace tercet
