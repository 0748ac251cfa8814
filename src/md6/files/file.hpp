// One file, pipe or device.
#pragma once

#include "runtime/pool.hpp"

namespace tercet::md6 {

/// Lets another MPI rank reduce the pieces of a file that it can read too.
RemoteKind remote_file_kind();

}  // namespace tercet::md6
