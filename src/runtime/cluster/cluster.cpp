#include "runtime/cluster.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <thread>

#include "runtime/cluster/launcher.hpp"
#include "runtime/pool/protocol.hpp"
#include "runtime/shared_library.hpp"
#include "runtime/text.hpp"

namespace tercet {
namespace {

thread_local Cluster* joined_cluster = nullptr;

// MPI waits for ever for a rank that runs another program, and says nothing.
std::jthread remind_while_waiting(const Cluster::Notify& notify) {
  return std::jthread([&notify](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, std::chrono::seconds(20), [] { return false; });
    if (!stop.stop_requested())
      notify("still waiting for the other ranks; if they do not run tercet, set TERCET_MPI=off");
  });
}

// Throws NoDevice, with the reason, if the launcher's ranks cannot be joined.
std::unique_ptr<Mpi> join_ranks(const Launcher& launcher, const Cluster::Notify& notify) {
  std::string reason = "it offers neither PMI nor PMIx (give srun --mpi=pmix or --mpi=pmi2)";
  for (const MpiFamily family : launcher.families) {
    try {
      const std::jthread reminder = remind_while_waiting(notify);
      std::unique_ptr<Mpi> mpi = Mpi::start(family);
      if (mpi->in_world.size > 1) return mpi;
      reason = "the MPI library does not belong to it, and sees one rank (TERCET_MPI=openmpi or mpich names another)";
      break;
    } catch (const NoDevice& missing) {
      reason = missing.what();
    }
  }
  throw NoDevice(fmt::format("cannot join the {} ranks of this launcher: {}", launcher.ranks, reason));
}

std::string fingerprint(const std::vector<std::string>& arguments, const Launcher& launcher) {
  std::error_code unknown;
  Bytes job = pack(version(), std::filesystem::current_path(unknown).native(), own_standard_input(launcher));
  for (const std::string& argument : arguments) pack_into(job, argument);
  return sha256_hex(job);
}

}  // namespace

std::unique_ptr<Cluster> Cluster::join(const std::vector<std::string>& arguments, const Notify& notify) {
  const std::optional<Launcher> launcher = find_launcher();
  if (!launcher) return nullptr;
  const auto work_alone = [&](std::string_view reason) {
    notify(fmt::format("{}, so each rank does its own work (TERCET_MPI=off asks for that)", reason));
    return nullptr;
  };
  if (!claim_mpi_start()) return work_alone("an earlier command of this script has used MPI, which starts only once");

  std::unique_ptr<Mpi> mpi;
  try {
    mpi = join_ranks(*launcher, notify);
  } catch (const NoDevice& error) {
    if (launcher->through_script) return work_alone(error.what());
    throw DeviceError(fmt::format("{}; each would run the whole job, which TERCET_MPI=off allows", error.what()));
  }
  share_machine(mpi->on_machine.rank, mpi->on_machine.size);

  const std::string own = fingerprint(arguments, *launcher);
  const Bytes all = mpi->gather_all(own);
  for (std::size_t at = 0; at < all.size(); at += own.size()) {
    if (all.compare(at, own.size(), own) == 0) continue;
    return mpi->in_world.rank != 0 ? nullptr
                                   : work_alone("the ranks differ in their arguments, folder, input or version");
  }
  return std::make_unique<Cluster>(std::move(mpi));
}

Cluster* Cluster::of_this_thread() { return joined_cluster; }

Cluster::Cluster(std::unique_ptr<Mpi> mpi) : mpi_(std::move(mpi)) { joined_cluster = this; }

Cluster::~Cluster() {  // NOLINT(bugprone-exception-escape): only a huge message throws
  joined_cluster = nullptr;
  if (rank() == 0) send_to_others(kLeave, {});
}

int Cluster::rank() const { return mpi_->in_world.rank; }

int Cluster::size() const { return mpi_->in_world.size; }

void Cluster::send(int rank, int tag, Bytes bytes) { mpi_->send(rank, tag, std::move(bytes)); }

void Cluster::send_to_others(int tag, const Bytes& bytes) {
  for (int other = 0; other < size(); ++other) {
    if (other != rank()) send(other, tag, bytes);
  }
}

std::optional<Message> Cluster::try_receive() { return mpi_->try_receive(); }

Message Cluster::receive() {
  constexpr std::chrono::microseconds kLongestSleep(2000);
  for (std::chrono::microseconds sleep(20);; sleep = std::min(sleep + sleep / 4, kLongestSleep)) {
    if (std::optional<Message> message = try_receive()) return std::move(*message);
    std::this_thread::sleep_for(sleep);
  }
}

}  // namespace tercet
