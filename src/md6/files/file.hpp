// One file, pipe or device.
#pragma once

#include "md6/tree/tree.hpp"
#include "runtime/input_file.hpp"
#include "runtime/pool.hpp"

namespace tercet::md6 {

struct HashedInput {
  Digest digest;
  std::uint64_t byte_count = 0;
};

/// hash_file() into a new tree, which may have an observer.
HashedInput hash_input(const Config& config, Tree tree, InputFile& file, const Execution& execution);

/// Lets another MPI rank reduce the pieces of a file that it can read too.
RemoteKind remote_file_kind();

}  // namespace tercet::md6
