// estimate_floor(), with what the tests change to show that its results do not rest on it.
#pragma once

#include "ldpc/floor/floor_sums.hpp"
#include "ldpc/floor/mixture_search.hpp"

namespace tercet::ldpc {

struct FloorMethod {
  /// In place of those that the search of H finds.
  std::optional<std::set<SetOrbit>> suspects;
  double frame_share = kLargestFrameShare;
  double least_split_fer = kLeastSplitFer;
};

FloorResults estimate_floor_by(const FloorMethod& method, const Code& code, const FloorOptions& options,
                               const Execution& execution, const FloorCallback& on_point = {});

}  // namespace tercet::ldpc
