#include "runtime/cluster/launcher.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>

#include "runtime/text.hpp"

namespace tercet {
namespace {

int number_in(const char* variable) { return parse_number<int>(environment(variable)).value_or(0); }

// The launcher's own processes have no rank.
bool parent_has_a_rank(const char* variable) {
  std::ifstream settings(fmt::format("/proc/{}/environ", getppid()));
  const std::string own = fmt::format("{}={}", variable, environment(variable));
  for (std::string setting; std::getline(settings, setting, '\0');) {
    if (setting == own) return true;
  }
  return false;
}

Launcher launcher_of_environment() {
  // An inner launcher inherits the variables of an outer one, such as Slurm's, and so is asked first.
  if (const int ranks = number_in("OMPI_COMM_WORLD_SIZE")) {
    return {ranks, {MpiFamily::open_mpi}, parent_has_a_rank("OMPI_COMM_WORLD_RANK")};
  }
  if (const int ranks = number_in("PMI_SIZE")) return {ranks, {MpiFamily::mpich}, parent_has_a_rank("PMI_RANK")};
  const int tasks = number_in("SLURM_STEP_NUM_TASKS");
  Launcher slurm{tasks, {}, tasks > 0 && parent_has_a_rank("SLURM_STEP_NUM_TASKS")};
  if (!environment("PMIX_RANK").empty()) slurm.families = {MpiFamily::open_mpi, MpiFamily::mpich};
  return slurm;
}

}  // namespace

std::optional<Launcher> find_launcher() {
  const std::string wish = to_lower(environment("TERCET_MPI"));
  if (wish == "off" || wish == "0") return std::nullopt;
  if (!wish.empty() && wish != "openmpi" && wish != "mpich") {
    throw UsageError(fmt::format("TERCET_MPI must be off, openmpi or mpich, not {}", excerpt(wish)));
  }
  Launcher launcher = launcher_of_environment();
  if (launcher.ranks < 2) return std::nullopt;
  if (!wish.empty()) launcher.families = {wish == "mpich" ? MpiFamily::mpich : MpiFamily::open_mpi};
  return launcher;
}

bool claim_mpi_start() {
  if (const std::optional<int> socket = parse_number<int>(environment("PMI_FD"))) {
    pollfd line{.fd = *socket, .events = POLLRDHUP};  // the launcher hangs up once MPI has ended
    return poll(&line, 1, 0) == 0;
  }
  const std::string folder = environment("PMIX_SERVER_TMPDIR");  // the launcher removes it with the job
  if (folder.empty()) return true;
  const std::string mark =
      fmt::format("{}/tercet.{}.{}", folder, environment("PMIX_NAMESPACE"), environment("PMIX_RANK"));
  const int file = open(mark.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (file < 0) return errno != EEXIST;
  close(file);
  return true;
}

std::string own_standard_input(const Launcher& launcher) {
  std::error_code unknown;
  const std::filesystem::path own = std::filesystem::read_symlink("/proc/self/fd/0", unknown);
  const bool is_redirected = std::filesystem::is_regular_file(own, unknown) ||
                             (launcher.through_script &&
                              own != std::filesystem::read_symlink(fmt::format("/proc/{}/fd/0", getppid()), unknown));
  return is_redirected && own != "/dev/null" ? own.string() : "";
}

}  // namespace tercet
