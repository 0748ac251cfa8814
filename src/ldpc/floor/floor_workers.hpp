// The estimator's side of a pool.
#pragma once

#include "ldpc/floor/floor_piece.hpp"
#include "runtime/pool.hpp"

namespace tercet::ldpc {

/// What piece i of a task is.
enum class FloorStage : std::uint8_t {
  placing,     ///< Places the i-th run of population / kPlacementBackgrounds components.
  scouting,    ///< A run of splitting that reports where its uncovered failures end.
  learning,    ///< Learns component i.
  estimating,  ///< For even i some populations from the mixture, and for odd i a run of splitting.
};

/// In a piece of importance sampling, which so costs about a fifth of a run.
inline constexpr std::uint64_t kSampledPopulations = 16;

struct FloorTask {
  FloorStage stage = FloorStage::estimating;
  std::uint32_t round = 0;  ///< Tells a point's tasks of one stage apart, which so get different noise.
  double value = 0;
  std::optional<double> llr_scale;
  std::uint32_t population = 0;
  double cut = 0;
  double inflation = 1;
  double seconds = 0;  ///< A piece that is still running after this time is given up.
};

Bytes pack_floor_task(const FloorTask& task, std::span<const FloorComponent> components);

/// What a worker made of one piece. Each stage fills in its own.
struct FloorPieceResult {
  bool is_cut_short = false;
  std::uint64_t decodings = 0;
  std::vector<Placement> placements;
  FloorComponent learned;
  FloorSums sums;
  std::vector<Replay> frames;  ///< At most one, but from scouting.
};

FloorPieceResult unpack_floor_piece(std::string_view bytes);

/// Each range of its workers is one piece.
PoolPlan floor_plan(const FloorModel& model, std::uint64_t seed, std::uint32_t population);

/// What lets other MPI ranks join such a pool.
RemoteKind floor_kind();

}  // namespace tercet::ldpc
