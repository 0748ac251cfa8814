// The processes that mpirun or srun started together. Rank 0 runs the program; the others serve its pools.
#pragma once

#include <memory>
#include <optional>

#include "runtime/pool.hpp"

namespace tercet {

struct Message {
  int rank = 0;
  int tag = 0;
  Bytes bytes;
};

/// Only the thread that joined may use it. Pools made on that thread of rank 0 spread over all ranks.
class Cluster {
 public:
  /// Loads Open MPI and joins the other ranks. Null, at no cost, unless a launcher started several.
  static std::unique_ptr<Cluster> join();
  /// The cluster that this thread joined, or null.
  static Cluster* of_this_thread();

  Cluster();
  /// On rank 0, lets the others go.
  ~Cluster();
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  /// For ranks other than 0: works for rank 0's pools until it leaves.
  void serve(const std::vector<RemoteKind>& kinds);

  /// Never waits for the receiver. Messages between two ranks arrive in order.
  void send(int rank, int tag, Bytes bytes);
  void send_to_others(int tag, const Bytes& bytes);
  std::optional<Message> try_receive();
  /// Sleeps between looks, where MPI's own wait would keep a core busy.
  Message receive();

  /// Whether the other ranks are at work on a task.
  bool busy = false;

 private:
  struct Mpi;
  std::unique_ptr<Mpi> mpi_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace tercet
