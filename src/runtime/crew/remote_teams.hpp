// A crew's workers on the other MPI ranks, as rank 0 sees them.
#pragma once

#include <deque>

#include "runtime/crew/ledger.hpp"

namespace tercet {

class Cluster;

class RemoteTeams {
 public:
  /// Has every other rank build its workers. Null where the crew has to stay on this process.
  static std::unique_ptr<RemoteTeams> hire(const Execution& execution, const CrewPlan& plan);

  RemoteTeams(Cluster& cluster, const Execution& execution, const CrewPlan& plan);
  ~RemoteTeams();
  RemoteTeams(const RemoteTeams&) = delete;
  RemoteTeams& operator=(const RemoteTeams&) = delete;

  /// The device of each of their slots, rank after rank.
  [[nodiscard]] const std::vector<Post*>& slot_posts() const { return slot_posts_; }
  [[nodiscard]] int rank_count() const;
  /// False on any thread but the cluster's own, and while the ranks work for another crew.
  [[nodiscard]] bool are_available() const;

  /// Starts a task. Their slots are those of the ledger from `first_slot` on.
  void begin(std::string_view task, std::size_t first_slot);
  /// Passes their results to the ledger, and its pieces to them. Says whether any message had come.
  bool relay(Ledger& ledger);
  /// Returns once no rank works on the task.
  void end();

 private:
  struct Request {
    int rank = 0;
    std::uint32_t slot = 0;  // as that rank numbers them
    Appetite appetite;
  };

  [[nodiscard]] std::size_t ledger_slot(int rank, std::uint32_t slot) const;
  void dismiss();

  Cluster& cluster_;
  std::uint64_t crew_id_;
  std::deque<Post> posts_;
  std::vector<Post*> slot_posts_;
  std::vector<std::size_t> rank_offsets_;
  std::size_t first_slot_ = 0;
  std::vector<Request> unanswered_;
};

}  // namespace tercet
