// The one mechanism behind threads, several devices, MPI ranks and cancellation.
//
// A task is a range of independent numbered pieces. Workers take runs of pieces in rising order, each at its own
// pace, and turn them into small results. The calling thread combines the results in piece order.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "runtime/bytes.hpp"
#include "runtime/devices.hpp"

namespace tercet {

struct PieceRange {
  std::uint64_t first = 0;
  std::uint64_t end = std::numeric_limits<std::uint64_t>::max();  ///< One past the last.

  [[nodiscard]] std::uint64_t size() const { return end - first; }
  bool operator==(const PieceRange&) const = default;
};

/// How many pieces a worker takes at once: `least` at first, then the multiple of `least`, up to `most`, that its
/// measured pace does in `seconds`. A range is shorter only at the task's end, or where a failed device left a gap.
struct Grain {
  std::uint64_t least = 1;
  std::uint64_t most = 1;
  double seconds = 0.05;
};

/// One CPU thread, or one stream of a GPU. Its calls never overlap, but may come from different threads.
class Worker {
 public:
  virtual ~Worker() = default;

  /// Prepares for a task, before the first of its pieces. The place for a device's known-answer check. It may be called
  /// again for the same task, and for a GPU that is about to join, after that task has ended: it must not touch the
  /// caller's data. A wait for a driver or a kernel's build throws Cancelled once the worker is not needed.
  virtual Grain begin(std::string_view task) = 0;

  /// Returns the result of these pieces. Once `stop` is requested the result is discarded, so a long call should
  /// return early with anything.
  ///
  /// A DeviceError, here or in begin(), retires the whole device with a warning and gives the pieces to the others;
  /// it ends the task only if no device is left. Any other exception ends the task. Both reach WorkerPool::run's
  /// caller.
  virtual Bytes run(PieceRange pieces, const std::stop_token& stop) = 0;

  /// Whether a GPU's worker spends its time on the host, as the CPU's do. It then runs on their threads, which are kept
  /// from task to task. Needs: the device has no more such workers than it was given threads.
  [[nodiscard]] virtual bool keeps_a_core_busy() const { return false; }
};

using Workers = std::vector<std::unique_ptr<Worker>>;

/// The workers for one device. Return `threads` of them for the CPU, and for a GPU as many as keep it busy (each
/// has a host thread, so two with a stream each overlap their launches and copies). May be called on any thread.
using WorkerFactory = std::function<Workers(const Device& device, int threads)>;

/// How another MPI rank builds the same workers: it looks up `kind` among its RemoteKinds and gives it the set-up.
struct RemotePlan {
  std::string kind;              ///< Empty keeps the pool on this process: for a pipe, say, or data in memory.
  std::function<Bytes()> setup;  ///< Called only when there are other ranks.
};

struct RemoteKind {
  std::string kind;
  std::function<WorkerFactory(std::string_view setup)> make_factory;
};

struct PoolPlan {
  WorkerFactory make_workers;
  RemotePlan remote;
  /// For "auto": false while a GPU would wait as the CPU does, as for a pipe or a slow disk. By default true.
  std::function<bool()> gpu_could_help;
};

/// A finished range, as the combiner gets it.
struct PieceResult {
  PieceRange pieces;
  std::string_view bytes;
  std::string_view device;  ///< Who made it: "cpu", "cuda:0", "cuda:0@rank2".
};

/// Called on the calling thread, with ranges that follow one another. Returning false ends the task there.
using Combiner = std::function<bool(const PieceResult&)>;

enum class Outcome : std::uint8_t {
  finished,   ///< Every piece was combined.
  ended,      ///< The combiner returned false.
  cancelled,  ///< Execution::stop was requested. What was combined is a whole prefix of the task.
};

/// The workers of every selected device and rank. It serves any number of tasks, one at a time.
///
/// Under "auto" and "all" the work starts on the CPU, and GPUs join it when they are ready. "auto" starts one only
/// when the measured pace leaves more work than that takes, and then lets the much slower of the two stand by.
class WorkerPool {
 public:
  WorkerPool(const Execution& execution, const PoolPlan& plan);
  ~WorkerPool();
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  /// This process's devices that are at work.
  [[nodiscard]] std::vector<Device> devices() const;
  /// All of them as text: "cuda:0", "cpu,cuda:0", "cuda:0 on 4 ranks".
  [[nodiscard]] std::string description() const;

  /// No worker is running when this returns or throws. Workers are held back while the results that wait for their
  /// turn exceed 16 MiB. A lone worker runs on the calling thread.
  Outcome run(std::string_view task, PieceRange pieces, const Combiner& combine);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace tercet
