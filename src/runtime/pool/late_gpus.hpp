// "auto" and "all" inside a pool that began on the CPU: when GPUs start and join, and who then stands by.
#pragma once

#include "runtime/clock.hpp"
#include "runtime/gpu_starter.hpp"
#include "runtime/pool/local_workers.hpp"

namespace tercet {

class LateGpus {
 public:
  /// `local` has the CPU's workers, and gets the others. All three must outlive this.
  LateGpus(DeviceChoice::Mode mode, const Execution& execution, const PoolPlan& plan, LocalWorkers& local);
  ~LateGpus();
  LateGpus(const LateGpus&) = delete;
  LateGpus& operator=(const LateGpus&) = delete;

  void begin_task();
  void end_task();

  /// For the calling thread, every few milliseconds of a task. Returns the devices that are to join it now.
  std::vector<DeviceWorkers*> review(Scheduler& scheduler, std::string_view task);

  /// Whether review() has anything to wait for but results.
  [[nodiscard]] bool is_undecided() const { return !has_started_ || starter_; }

  /// Whether it is known that the job is long, and not that the CPU is much faster: other ranks then use their GPUs.
  [[nodiscard]] bool favours_gpus() const { return favours_gpus_; }

  /// After the CPU has refused a task, as one that names a GPU's kernel: waits for a GPU that takes it.
  bool replace_cpu(std::string_view task);
  /// After the only working device has failed: puts the CPU back to work, if it stood by.
  bool fall_back(const DeviceError& cause);

 private:
  void start(std::string_view task);
  std::vector<DeviceWorkers*> take_ready();
  void compare(Scheduler& scheduler, DeviceWorkers& gpu);

  DeviceChoice::Mode mode_;
  const Execution& execution_;
  const PoolPlan& plan_;
  LocalWorkers& local_;
  Stopwatch in_task_;
  double spent_ = 0;      // in earlier tasks
  double joined_at_ = 0;  // on the same clock
  bool joined_in_task_ = false;
  bool has_started_ = false;
  bool favours_gpus_ = false;
  std::mutex mutex_;
  LocalWorkers ready_;
  std::optional<GpuStarter> starter_;
};

}  // namespace tercet
