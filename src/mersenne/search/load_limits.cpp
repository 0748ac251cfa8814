#include "mersenne/search/load_limits.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "runtime/clock.hpp"
#include "runtime/process.hpp"

namespace tercet::mersenne {
namespace {

class LimitedWorker : public Worker {
 public:
  LimitedWorker(std::unique_ptr<Worker> worker, const LoadLimits& limits)
      : worker_(std::move(worker)), limits_(limits) {}

  Grain begin(std::string_view task) override {
    Grain grain = worker_->begin(task);
    grain.seconds = std::min(grain.seconds, 0.1);  // a desktop is better served by many short pauses
    return grain;
  }

  // The pool counts the pause in the worker's pace, so a call and its pause together take the grain's time.
  Bytes run(PieceRange pieces, const std::stop_token& stop) override {
    if (limits_.niceness > 0) lower_thread_priority(limits_.niceness);
    const Stopwatch busy;
    Bytes result = worker_->run(pieces, stop);
    if (limits_.gpu_share < 1) sleep_unless_stopped(busy.seconds() * (1 / limits_.gpu_share - 1), stop);
    return result;
  }

 private:
  std::unique_ptr<Worker> worker_;
  LoadLimits limits_;
};

}  // namespace

LoadLimits load_limits_of(const Options& options) {
  if (!(options.gpu_share >= 0.01 && options.gpu_share <= 1)) {
    throw UsageError("the GPU's share of the time must be from 0.01 to 1, which is 1% to 100%");
  }
  if (options.niceness < 0 || options.niceness > 19) throw UsageError("the nice value must be from 0 to 19");
  return {options.gpu_share, options.niceness};
}

WorkerFactory with_limits(WorkerFactory make_workers, const LoadLimits& limits) {
  return [make_workers = std::move(make_workers), limits](const Device& device, int threads) {
    // A GPU's host threads keep their priority, lest the card wait for them.
    const LoadLimits own = runs_kernels(device) ? LoadLimits{limits.gpu_share, 0} : LoadLimits{1, limits.niceness};
    Workers workers = make_workers(device, threads);
    if (own.gpu_share == 1 && own.niceness == 0) return workers;
    if (own.gpu_share < 1 && workers.size() > 1) workers.resize(1);  // other streams would fill the pauses
    for (auto& worker : workers) worker = std::make_unique<LimitedWorker>(std::move(worker), own);
    return workers;
  };
}

RemotePlan remote_with_limits(const RemoteKind& kind, const LoadLimits& limits) {
  return {kind.kind, [limits] { return pack(limits); }};
}

RemoteKind with_limits(const RemoteKind& kind) {
  return {kind.kind, [make_factory = kind.make_factory](std::string_view setup) {
            return with_limits(make_factory({}), Unpacker(setup).next<LoadLimits>());
          }};
}

bool sleep_unless_stopped(double seconds, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, std::chrono::duration<double>(seconds), [] { return false; });
  return !stop.stop_requested();
}

}  // namespace tercet::mersenne
