// A pool's workers on the other MPI ranks, as rank 0 sees them.
#pragma once

#include <deque>

#include "runtime/pool/scheduler.hpp"

namespace tercet {

class Cluster;
struct Message;

class RemoteWorkers {
 public:
  /// False where a pool has to stay on this process.
  static bool can_join(const PoolPlan& plan);

  /// Has every other rank build its workers. Under "all", each card goes to one of the ranks that see it: those that
  /// go to others are taken out of `own_devices`.
  RemoteWorkers(const Execution& execution, const RemotePlan& plan, std::vector<Device>& own_devices);
  ~RemoteWorkers();
  RemoteWorkers(const RemoteWorkers&) = delete;
  RemoteWorkers& operator=(const RemoteWorkers&) = delete;

  [[nodiscard]] int rank_count() const;
  /// False on any thread but the cluster's own, and while the ranks work for another pool.
  [[nodiscard]] bool are_available() const;

  void begin(std::string_view task, Scheduler& scheduler);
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
  std::vector<Message> ask_each(int tag, const std::function<Bytes(int rank)>& question);
  std::vector<std::string> deal_cards(std::vector<Device>& own_devices);
  void tear_down();

  Cluster& cluster_;
  std::uint64_t pool_id_;
  std::deque<DeviceState> devices_;
  std::vector<std::size_t> rank_offsets_;
  std::size_t first_slot_ = 0;
  std::vector<Request> unanswered_;
};

}  // namespace tercet
