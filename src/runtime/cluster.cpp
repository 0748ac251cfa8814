// Cluster on Open MPI, which is loaded at run time. The types below are its binary interface, libmpi.so.40, which
// releases 3 to 5 share. MPI ends the job itself when a call fails, so no status is checked.
#include "runtime/cluster.hpp"

#include <algorithm>
#include <chrono>
#include <limits>
#include <list>
#include <thread>

#include "runtime/pool/protocol.hpp"
#include "runtime/shared_library.hpp"
#include "runtime/text.hpp"

namespace tercet {
namespace {

thread_local Cluster* joined_cluster = nullptr;

}  // namespace

#define TERCET_MPI_FUNCTION(name, ...) int (*name)(__VA_ARGS__) = library.function<int(__VA_ARGS__)>("MPI_" #name)

struct Cluster::Mpi {
  using Handle = void*;
  struct Status {
    int source, tag, error, cancelled;
    std::size_t count;
  };
  struct Sending {
    Bytes bytes;
    Handle request = nullptr;
  };
  static constexpr int kAny = -1;
  static constexpr int kThreadFunneled = 1;
  static constexpr int kSplitByMachine = 0;

  // Open MPI's own plug-ins need its symbols to be global.
  SharedLibrary library{"Open MPI", {"libmpi.so.40"}, SharedLibrary::Scope::global};
  Handle world = library.address("ompi_mpi_comm_world");
  Handle byte = library.address("ompi_mpi_byte");
  Handle no_info = library.address("ompi_mpi_info_null");

  TERCET_MPI_FUNCTION(Init_thread, int*, char***, int, int*);
  TERCET_MPI_FUNCTION(Finalize, void);
  TERCET_MPI_FUNCTION(Comm_rank, Handle, int*);
  TERCET_MPI_FUNCTION(Comm_size, Handle, int*);
  TERCET_MPI_FUNCTION(Comm_split_type, Handle, int, int, Handle, Handle*);
  TERCET_MPI_FUNCTION(Isend, const void*, int, Handle, int, int, Handle, Handle*);
  TERCET_MPI_FUNCTION(Test, Handle*, int*, Status*);
  TERCET_MPI_FUNCTION(Iprobe, int, int, Handle, int*, Status*);
  TERCET_MPI_FUNCTION(Get_count, const Status*, Handle, int*);
  TERCET_MPI_FUNCTION(Recv, void*, int, Handle, int, int, Handle, Status*);

  std::list<Sending> sending;

  void drop_sent() {
    sending.remove_if([&](Sending& message) {
      int sent = 0;
      Test(&message.request, &sent, nullptr);
      return sent != 0;
    });
  }
};

std::unique_ptr<Cluster> Cluster::join() {
  // mpirun sets the first; srun --mpi=pmix sets the other two.
  std::string ranks = environment("OMPI_COMM_WORLD_SIZE");
  if (ranks.empty() && !environment("PMIX_RANK").empty()) ranks = environment("SLURM_STEP_NUM_TASKS");
  return parse_number<int>(ranks).value_or(1) > 1 ? std::make_unique<Cluster>() : nullptr;
}

Cluster* Cluster::of_this_thread() { return joined_cluster; }

Cluster::Cluster() : mpi_(std::make_unique<Mpi>()) {
  int provided = 0;
  mpi_->Init_thread(nullptr, nullptr, Mpi::kThreadFunneled, &provided);
  mpi_->Comm_rank(mpi_->world, &rank_);
  mpi_->Comm_size(mpi_->world, &size_);

  Mpi::Handle machine = nullptr;
  int machine_rank = 0;
  int machine_size = 1;
  mpi_->Comm_split_type(mpi_->world, Mpi::kSplitByMachine, rank_, mpi_->no_info, &machine);
  mpi_->Comm_rank(machine, &machine_rank);
  mpi_->Comm_size(machine, &machine_size);
  share_machine(machine_rank, machine_size);
  joined_cluster = this;
}

Cluster::~Cluster() {  // NOLINT(bugprone-exception-escape): only a huge message throws
  joined_cluster = nullptr;
  if (rank_ == 0) send_to_others(kLeave, {});
  while (!mpi_->sending.empty()) mpi_->drop_sent();
  mpi_->Finalize();
}

void Cluster::send(int rank, int tag, Bytes bytes) {
  if (bytes.size() > std::numeric_limits<int>::max())
    throw InputError("the job is too large for an MPI message (2 GiB)");
  Mpi::Sending& message = mpi_->sending.emplace_back(Mpi::Sending{std::move(bytes)});
  mpi_->Isend(message.bytes.data(), static_cast<int>(message.bytes.size()), mpi_->byte, rank, tag, mpi_->world,
              &message.request);
}

void Cluster::send_to_others(int tag, const Bytes& bytes) {
  for (int other = 0; other < size_; ++other) {
    if (other != rank_) send(other, tag, bytes);
  }
}

std::optional<Message> Cluster::try_receive() {
  mpi_->drop_sent();
  int arrived = 0;
  Mpi::Status status{};
  // A probe that finds nothing moves the network on, and only the next one sees what that brought.
  for (int look = 0; look < 2 && arrived == 0; ++look)
    mpi_->Iprobe(Mpi::kAny, Mpi::kAny, mpi_->world, &arrived, &status);
  if (arrived == 0) return std::nullopt;
  int size = 0;
  mpi_->Get_count(&status, mpi_->byte, &size);
  Message message{status.source, status.tag, Bytes(size, '\0')};
  mpi_->Recv(message.bytes.data(), size, mpi_->byte, status.source, status.tag, mpi_->world, nullptr);
  return message;
}

Message Cluster::receive() {
  constexpr std::chrono::microseconds kLongestSleep(2000);
  for (std::chrono::microseconds sleep(20);; sleep = std::min(sleep + sleep / 4, kLongestSleep)) {
    if (std::optional<Message> message = try_receive()) return std::move(*message);
    std::this_thread::sleep_for(sleep);
  }
}

}  // namespace tercet
