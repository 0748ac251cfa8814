// estimate_floor(), with what the tests change to show that its results do not rest on it.
#pragma once

#include "ldpc/floor/mixture_search.hpp"

namespace tercet::ldpc {

struct FloorMethod {
  /// In place of those that the search of H finds.
  std::optional<std::set<SetOrbit>> suspects;
  double frame_share = kLargestFrameShare;
  /// Splitting runs in noise that is inflated to give about this FER, if the true one is lower.
  double least_split_fer = 1e-8;
};

FloorResults estimate_floor_by(const FloorMethod& method, const Code& code, const FloorOptions& options,
                               const Execution& execution, const FloorCallback& on_point = {});

}  // namespace tercet::ldpc
