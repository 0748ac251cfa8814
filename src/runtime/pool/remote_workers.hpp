// A pool's workers on the other MPI ranks, as rank 0 sees them.
#pragma once

#include <deque>

#include "runtime/pool/scheduler.hpp"

namespace tercet {

class Cluster;

class RemoteWorkers {
 public:
  /// Has every other rank build its workers. Null where the pool has to stay on this process.
  static std::unique_ptr<RemoteWorkers> hire(const Execution& execution, const PoolPlan& plan);

  RemoteWorkers(Cluster& cluster, const Execution& execution, const PoolPlan& plan);
  ~RemoteWorkers();
  RemoteWorkers(const RemoteWorkers&) = delete;
  RemoteWorkers& operator=(const RemoteWorkers&) = delete;

  /// The device of each of their slots, rank after rank.
  [[nodiscard]] const std::vector<DeviceState*>& slot_posts() const { return slot_posts_; }
  [[nodiscard]] int rank_count() const;
  /// False on any thread but the cluster's own, and while the ranks work for another pool.
  [[nodiscard]] bool are_available() const;

  /// Starts a task. Their slots are those of the scheduler from `first_slot` on.
  void begin(std::string_view task, std::size_t first_slot);
  /// Passes their results to the scheduler, and its pieces to them. Says whether any message had come.
  bool relay(Scheduler& scheduler);
  /// Returns once no rank works on the task.
  void end();

 private:
  struct Request {
    int rank = 0;
    std::uint32_t slot = 0;  // as that rank numbers them
    Grain grain;
  };

  [[nodiscard]] std::size_t scheduler_slot(int rank, std::uint32_t slot) const;
  void dismiss();

  Cluster& cluster_;
  std::uint64_t pool_id_;
  std::deque<DeviceState> posts_;
  std::vector<DeviceState*> slot_posts_;
  std::vector<std::size_t> rank_offsets_;
  std::size_t first_slot_ = 0;
  std::vector<Request> unanswered_;
};

}  // namespace tercet
