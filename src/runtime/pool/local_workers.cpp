#include "runtime/pool/local_workers.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>

#include "runtime/clock.hpp"

namespace tercet {
namespace {

// oneTBB orders a task after its spawning and before its join, but inside a library that ThreadSanitizer cannot see.
// This states the same order where it can.
void mark_hand_over() {
  static std::atomic<unsigned> hand_overs;
  ++hand_overs;
}

}  // namespace

LocalWorkers::LocalWorkers(const Execution& execution, const Workload& workload, WorkerFactory make_workers)
    : factory_(std::move(make_workers)), devices_(select_devices(execution, workload)) {
  for (std::uint32_t index = 0; index < devices_.size(); ++index) {
    for (std::unique_ptr<Worker>& worker : factory_(devices_[index], thread_count(execution))) {
      workers_.push_back(std::move(worker));
      slot_devices_.push_back(index);
    }
  }
  if (workers_.empty()) throw DeviceError("none of the selected devices can do this job");
}

void LocalWorkers::work(std::size_t slot, std::string_view task, WorkQueue& queue) {
  Worker& worker = *workers_[slot];
  const std::stop_token stop = queue.stop_token();
  try {
    if (stop.stop_requested()) return;
    const Grain grain = worker.begin(task);
    std::optional<PieceRange> pieces = queue.exchange(slot, grain, std::nullopt);
    while (pieces) {
      const Stopwatch watch;
      Bytes bytes = worker.run(*pieces, stop);
      pieces = queue.exchange(slot, grain, Finished{std::move(bytes), watch.seconds()});
    }
  } catch (...) {
    queue.fail(slot, std::current_exception());
  }
}

std::vector<std::jthread> LocalWorkers::start(std::string_view task, WorkQueue& queue) {
  std::vector<std::jthread> threads;
  std::vector<std::size_t> cpu_slots;
  try {
    for (std::size_t slot = 0; slot < workers_.size(); ++slot) {
      // A GPU's worker mostly sleeps, so it must not take one of oneTBB's threads.
      if (runs_kernels(devices_[slot_devices_[slot]])) {
        threads.emplace_back([this, slot, task, &queue] { work(slot, task, queue); });
      } else {
        cpu_slots.push_back(slot);
      }
    }
    // This thread joins the arena, so the task moves even while the host program keeps oneTBB's own threads busy.
    if (!cpu_slots.empty()) {
      threads.emplace_back([this, cpu_slots, task, &queue] { work_on_cpu_threads(cpu_slots, task, queue); });
    }
  } catch (...) {
    queue.fail(0, std::current_exception());  // out of threads
  }
  return threads;
}

void LocalWorkers::work_on_cpu_threads(const std::vector<std::size_t>& slots, std::string_view task, WorkQueue& queue) {
  const int count = static_cast<int>(slots.size());
  std::optional<tbb::global_control> more_than_the_hardware;
  if (count > tbb::info::default_concurrency()) {
    more_than_the_hardware.emplace(tbb::global_control::max_allowed_parallelism, count);
  }
  const auto work_in_slot = [&](int index) {
    mark_hand_over();
    work(slots[index], task, queue);
    mark_hand_over();
  };
  mark_hand_over();
  tbb::task_arena(count).execute([&] { tbb::parallel_for(0, count, work_in_slot, tbb::simple_partitioner()); });
  mark_hand_over();
}

}  // namespace tercet
