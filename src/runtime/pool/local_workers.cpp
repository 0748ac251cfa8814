#include "runtime/pool/local_workers.hpp"

#include <fmt/core.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>

#include "runtime/background.hpp"
#include "runtime/clock.hpp"
#include "runtime/threads.hpp"

namespace tercet {
namespace {

// oneTBB orders a task after its spawning and before its join, but inside a library that ThreadSanitizer cannot see.
// This states the same order where it can.
void mark_hand_over() {
  static std::atomic<unsigned> hand_overs;
  ++hand_overs;
}

int threads_to_use(const Execution& execution) {
  const int wanted = thread_count(execution);
  const int obtainable = obtainable_threads(wanted);
  static std::atomic<bool> has_told = false;
  if (obtainable < wanted && !has_told.exchange(true)) {
    execution.say(Severity::notice, fmt::format("using {} of {} threads: the limit on processes or on address space "
                                                "(ulimit -u, -v) allows no more",
                                                obtainable, wanted));
  }
  return obtainable;
}

}  // namespace

DeviceWorkers::DeviceWorkers(const Device& device, const WorkerFactory& make, const Execution& execution)
    : device_(device) {
  const StopScope scope(execution.stop);
  workers_ = make(device, threads_to_use(execution));
  state = {.label = device.id, .workers = workers_.size()};
  state.fills_the_cores = !runs_kernels(device) && size() > 1 && std::ssize(workers_) >= usable_threads();
}

void DeviceWorkers::work(std::size_t worker, std::size_t slot, std::string_view task, WorkQueue& queue) {
  const std::stop_token stop = queue.stop_token();
  const StopScope scope(stop);
  try {
    if (stop.stop_requested()) return;
    const Grain grain = workers_[worker]->begin(task);
    std::optional<PieceRange> pieces = queue.exchange(slot, grain, std::nullopt);
    while (pieces) {
      const Stopwatch watch;
      Bytes bytes = workers_[worker]->run(*pieces, stop);
      pieces = queue.exchange(slot, grain, Finished{std::move(bytes), watch.seconds()});
    }
  } catch (...) {
    queue.fail(slot, std::current_exception());
  }
}

void DeviceWorkers::start(std::size_t first_slot, std::string_view task, WorkQueue& queue,
                          std::vector<std::jthread>& threads) {
  const std::size_t before = threads.size();
  try {
    // Workers that mostly sleep must not take oneTBB's threads.
    if (runs_kernels(device_) && !workers_.front()->keeps_a_core_busy()) {
      for (std::size_t worker = 0; worker < size(); ++worker) {
        threads.emplace_back([=, this, &queue] { work(worker, first_slot + worker, task, queue); });
      }
    } else {
      // This thread joins the arena, so the task moves even while the host program keeps oneTBB's own threads busy.
      threads.emplace_back([=, this, &queue] { work_on_cpu_threads(first_slot, task, queue); });
    }
  } catch (const std::system_error& error) {
    if (threads.size() > before) return;
    queue.fail(first_slot,
               std::make_exception_ptr(DeviceError(fmt::format("cannot start a thread: {}", error.what()))));
  }
}

void DeviceWorkers::work_on_cpu_threads(std::size_t first_slot, std::string_view task, WorkQueue& queue) {
  const int count = static_cast<int>(size());
  if (count == 1) return work(0, first_slot, task, queue);
  std::optional<tbb::global_control> more_than_the_hardware;
  if (count > tbb::info::default_concurrency()) {
    more_than_the_hardware.emplace(tbb::global_control::max_allowed_parallelism, count);
  }
  const auto work_in_slot = [&](int worker) {
    mark_hand_over();
    work(worker, first_slot + worker, task, queue);
    mark_hand_over();
  };
  mark_hand_over();
  tbb::task_arena(count).execute([&] { tbb::parallel_for(0, count, work_in_slot, tbb::simple_partitioner()); });
  mark_hand_over();
}

LocalWorkers make_local_workers(const std::vector<Device>& devices, const WorkerFactory& make,
                                const Execution& execution) {
  LocalWorkers all;
  for (const Device& device : devices) {
    if (all.emplace_back(device, make, execution).size() == 0) all.pop_back();
  }
  if (all.empty()) throw DeviceError("none of the selected devices can do this job");
  return all;
}

}  // namespace tercet
