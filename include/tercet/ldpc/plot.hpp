// Error-rate curves as a figure.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tercet/ldpc/simulation.hpp"

namespace tercet::ldpc {

struct PlotOptions {
  std::string title;  ///< By default, what all the runs have in common.
  /// One for each run. By default, the conditions in which the runs differ.
  std::vector<std::string> labels;
  bool fer = true;
  bool ber = true;
  bool uncoded = true;   ///< The BER of each modulation and channel without a code; shown with `ber`.
  bool capacity = true;  ///< The point at which each link's capacity equals the code rate.
  std::optional<double> x_min;
  std::optional<double> x_max;
  std::optional<double> y_min;
  std::optional<double> y_max;
};

/// An SVG picture of the runs' error rates with their 95% intervals. A point without errors shows as an upper bound.
/// Runs swept by Eb/N0 and by Es/N0 share the axis of the first; throws UsageError if dB and probability are mixed.
std::string plot_svg(std::span<const Results> runs, const PlotOptions& options = {});

}  // namespace tercet::ldpc
