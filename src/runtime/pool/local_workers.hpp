// The workers of one process, and the threads that they run on.
#pragma once

#include <deque>
#include <thread>

#include "runtime/pool/scheduler.hpp"

namespace tercet {

/// The workers of one device.
class DeviceWorkers {
 public:
  /// Makes fewer CPU workers, with a notice, where threads are scarce. `make` must outlive them.
  DeviceWorkers(const Device& device, const WorkerFactory& make, const Execution& execution);

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] std::size_t size() const { return workers_.size(); }

  /// Has one worker begin the task, so that the device is proven and its kernels are loaded.
  void prepare(std::string_view task) { workers_.front()->begin(task); }

  /// Works until the queue has no more for this slot.
  void work(std::size_t worker, std::size_t slot, std::string_view task, WorkQueue& queue);

  /// Sets every worker going, in the slots from `first_slot` on. Destroying the threads waits for them.
  void start(std::size_t first_slot, std::string_view task, WorkQueue& queue, std::vector<std::jthread>& threads);

  DeviceState state;

 private:
  void work_on_cpu_threads(std::size_t first_slot, std::string_view task, WorkQueue& queue);

  Device device_;
  Workers workers_;
};

using LocalWorkers = std::deque<DeviceWorkers>;

/// Those of the devices that have workers for this job. Throws DeviceError if none has.
LocalWorkers make_local_workers(const std::vector<Device>& devices, const WorkerFactory& make,
                                const Execution& execution);

}  // namespace tercet
