// What the environment tells of the launcher (mpirun, mpiexec, srun) that started this process.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/cluster/mpi.hpp"

namespace tercet {

struct Launcher {
  int ranks = 1;
  /// Those that can join under it, the likeliest first.
  std::vector<MpiFamily> families;
  /// Whether a script or a wrapper stands between it and this process.
  bool through_script = false;
};

/// Nothing unless a launcher started several ranks, and $TERCET_MPI is not "off". Throws UsageError for a bad value.
std::optional<Launcher> find_launcher();

/// False if an earlier program of this rank's script has used MPI, which a rank can start once. Marks it as used.
bool claim_mpi_start();

/// Where standard input comes from, if this rank's script has redirected it; otherwise empty.
std::string own_standard_input(const Launcher& launcher);

}  // namespace tercet
