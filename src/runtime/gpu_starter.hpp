// Brings up a GPU beside a job that the CPU has begun, and says when that is worth its time.
#pragma once

#include <mutex>
#include <thread>

#include "runtime/devices.hpp"

namespace tercet {

/// What a GPU costs before it is of use, and at the process's exit: as last measured on this machine, or little when
/// one is open already.
double gpu_start_seconds();

/// Whether to start a GPU, after the CPU has worked `spent` seconds, and needs `left` more for the task at hand
/// (nothing before its first result). The tasks to come are not known, so it also pays once as much time has gone as a
/// start takes: that loses a start at most.
bool gpu_start_pays(double spent, std::optional<double> left);

/// Whether a GpuStarter is at work. With every core busy it takes twice as long, so half of the CPU's workers pause.
/// On 16 Xeon cores that ended a job 0.06 s sooner than 2 or 15 did.
bool is_starting_gpu();

/// Runs start_gpus() on a thread of its own. Destroying it waits for no driver and no kernel's build.
class GpuStarter {
 public:
  /// `start` gets an open card, and an Execution for it whose messages and stop are this object's.
  using Start = std::function<void(const Device&, const Execution&)>;

  /// If there is an `is_due`, the thread first asks it every few milliseconds until it agrees.
  GpuStarter(DeviceChoice::Mode mode, int threads, Start start, std::function<bool()> is_due = {});

  /// Passes on the messages so far, and says whether the thread has ended.
  bool poll(const Execution& execution);

 private:
  void run(DeviceChoice::Mode mode, const Execution& execution, const Start& start);

  std::mutex mutex_;
  std::vector<std::pair<Severity, std::string>> messages_;
  bool over_ = false;
  std::jthread thread_;
};

}  // namespace tercet
