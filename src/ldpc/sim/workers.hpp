// A simulation's side of a pool. A task is a packed PointTask, and piece i is its frame i.
#pragma once

#include "ldpc/sim/experiment.hpp"
#include "runtime/pool.hpp"

namespace tercet::ldpc {

struct PointTask {
  double value = 0;
  std::optional<double> llr_scale;
  /// A range that is still running after this time is given up, and reported with no frames.
  double seconds = 0;
};

/// `expected_frames` is a forecast for the whole job.
PoolPlan simulation_plan(const Experiment& experiment, std::uint64_t seed, double expected_frames);

/// What lets other MPI ranks join such a pool.
RemoteKind simulation_kind();

/// What a worker made of a range of frames.
struct RangeResult {
  PointResult counts;  ///< With the first kMaxLoggedFailures failures, and the worker's own seconds.
  std::string kernel;
};

RangeResult unpack_range(std::string_view bytes, std::uint64_t seed);

}  // namespace tercet::ldpc
