// The workers of one process, and the threads that they run on.
#pragma once

#include <thread>

#include "runtime/pool/work_queue.hpp"

namespace tercet {

class LocalWorkers {
 public:
  /// Selects the devices and makes their workers. Slots are numbered from 0 in the order of the devices.
  LocalWorkers(const Execution& execution, const Workload& workload, WorkerFactory make_workers);

  [[nodiscard]] const std::vector<Device>& devices() const { return devices_; }
  /// For each slot, an index into devices().
  [[nodiscard]] const std::vector<std::uint32_t>& slot_devices() const { return slot_devices_; }

  /// Works until the queue has no more for this slot.
  void work(std::size_t slot, std::string_view task, WorkQueue& queue);

  /// Sets every worker going. Destroying the result waits for them.
  [[nodiscard]] std::vector<std::jthread> start(std::string_view task, WorkQueue& queue);

 private:
  void work_on_cpu_threads(const std::vector<std::size_t>& slots, std::string_view task, WorkQueue& queue);

  WorkerFactory factory_;  // kept, since it may own what the workers refer to
  std::vector<Device> devices_;
  Workers workers_;
  std::vector<std::uint32_t> slot_devices_;
};

}  // namespace tercet
