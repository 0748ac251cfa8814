// How weighed failures add up. FloorPoint::estimate() turns the sums into intervals.
#pragma once

#include <string_view>

#include "ldpc/floor/floor_piece.hpp"

namespace tercet::ldpc {

/// Splitting runs in noise that is inflated to give about this FER, if the true one is lower.
inline constexpr double kLeastSplitFer = 1e-8;

/// So many frames of importance sampling, of which these failed and are covered.
void add_frames(FloorSums& sums, std::span<const WeighedFailure> failures, std::uint32_t frames);
/// One run of splitting.
void add_run(FloorSums& sums, std::span<const WeighedFailure> failures);
void add_sums(FloorSums& sums, const FloorSums& part);

/// The share of the FER that this frame's class has.
double share_of_class(const FloorEstimate& estimate, const Replay& frame);

/// As in names.hpp.
std::vector<std::string_view> words_of(FloorEnding);

}  // namespace tercet::ldpc
