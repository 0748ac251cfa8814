// Finds a point's mixture and cut. Nothing that it draws enters the estimate, so it may adapt as it likes: a poor
// mixture costs time, and no bias.
#pragma once

#include <set>

#include "ldpc/floor/floor_workers.hpp"
#include "tercet/ldpc/sets.hpp"

namespace tercet::ldpc {

/// Sets the cut: after kLeastFloorRuns, no frame of importance sampling has more than this share of the FER, as far as
/// that is known. It so bounds the covered part's relative variance too.
inline constexpr double kLargestFrameShare = 0.01;

/// The cut is this many times a pilot's FER, which is kNoPilotFer while no failure is known.
inline double cut_factor(double frame_share, std::uint32_t population) {
  return frame_share * static_cast<double>(kLeastFloorRuns * kSampledPopulations * population);
}
inline constexpr double kNoPilotFer = 1e-100;

/// Runs so many pieces of a task, and passes on their results in order, as far as its time goes.
using RunFloorStage = std::function<void(FloorTask, std::span<const FloorComponent>, std::uint64_t pieces,
                                         const std::function<void(FloorPieceResult&)>&)>;

/// Sets the point's `mixture` and `cut`, in so many seconds at most.
void find_mixture(const FloorModel& model, const std::set<SetOrbit>& suspects, double frame_share, double seconds,
                  const RunFloorStage& run, FloorPoint& point);

}  // namespace tercet::ldpc
