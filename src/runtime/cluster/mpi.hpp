// The few calls of MPI that we make, on a library that is loaded at run time. MPI ends the job itself when one fails.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "runtime/cluster.hpp"

namespace tercet {

/// The two binary interfaces. Intel MPI, Cray MPICH and MVAPICH have MPICH's.
enum class MpiFamily : bool { open_mpi, mpich };

class Mpi {
 public:
  struct Place {
    int rank = 0;
    int size = 1;
  };

  /// Loads the library and joins the other ranks, which a process can do once. Throws NoDevice if it is not installed.
  static std::unique_ptr<Mpi> start(MpiFamily family);
  /// Waits for the other ranks to end theirs.
  virtual ~Mpi() = default;

  Place in_world;
  Place on_machine;

  /// Every rank's bytes, one after the other. Needs: all ranks call it, with equally many.
  virtual Bytes gather_all(std::string_view own) = 0;
  virtual void send(int rank, int tag, Bytes bytes) = 0;
  virtual std::optional<Message> try_receive() = 0;
};

}  // namespace tercet
