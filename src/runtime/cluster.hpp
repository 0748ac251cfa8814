// The processes that mpirun or srun started together. Rank 0 runs the program; the others serve its pools.
#pragma once

#include <memory>
#include <optional>

#include "runtime/pool.hpp"

namespace tercet {

class Mpi;

struct Message {
  int rank = 0;
  int tag = 0;
  Bytes bytes;
};

/// Only the thread that joined may use it. Pools made on that thread of rank 0 spread over all ranks.
class Cluster {
 public:
  using Notify = std::function<void(std::string_view)>;

  /// Joins the other ranks, if all have the same arguments, folder and input. Null, at no cost, unless a launcher
  /// started several; null, with a notice, where each is to do its own work. Throws DeviceError if all would do the
  /// same job. `notify` may be called on another thread.
  static std::unique_ptr<Cluster> join(const std::vector<std::string>& arguments, const Notify& notify);
  /// The cluster that this thread joined, or null.
  static Cluster* of_this_thread();

  explicit Cluster(std::unique_ptr<Mpi> mpi);
  /// On rank 0, lets the others go.
  ~Cluster();
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;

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
  std::unique_ptr<Mpi> mpi_;
};

}  // namespace tercet
