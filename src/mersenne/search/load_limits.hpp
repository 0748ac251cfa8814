// Leaves a desktop to its user: a GPU pauses between its calls, and CPU threads run at low priority.
#pragma once

#include "runtime/pool.hpp"
#include "tercet/mersenne.hpp"

namespace tercet::mersenne {

/// As in Options.
struct LoadLimits {
  double gpu_share = 1;
  int niceness = 0;
};

/// Throws UsageError if they are out of range.
LoadLimits load_limits_of(const Options& options);

/// The same workers, held to the limits.
WorkerFactory with_limits(WorkerFactory make_workers, const LoadLimits& limits);

/// How other ranks are told of the limits, and how they apply them to workers that need no other set-up.
RemotePlan remote_with_limits(const RemoteKind& kind, const LoadLimits& limits);
RemoteKind with_limits(const RemoteKind& kind);

/// False if the stop came first.
bool sleep_unless_stopped(double seconds, const std::stop_token& stop);

}  // namespace tercet::mersenne
