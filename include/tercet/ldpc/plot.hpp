// Error-rate curves as a figure.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tercet/ldpc/floor.hpp"
#include "tercet/ldpc/simulation.hpp"

namespace tercet::ldpc {

struct PlotOptions {
  std::string title;  ///< By default, what all the runs have in common.
  /// One for each run or curve. By default, the conditions in which the runs differ, and a curve's name.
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

/// A line of a table of error rates. An Estimate with `high` 0 has no interval.
struct CurvePoint {
  std::optional<double> ebn0_db;
  std::optional<double> esn0_db;
  std::optional<double> probability;
  std::optional<Estimate> fer;
  std::optional<Estimate> ber;
};

/// Error rates from elsewhere: a paper, another simulator, a measurement.
struct Curve {
  std::string name;
  std::vector<CurvePoint> points;

  /// From a table whose first line names its columns: ebn0_db, esn0_db or probability; and fer, ber, or frames with
  /// frame_errors. Commas, semicolons, tabs or spaces part them. Throws InputError with `name`, line and cause.
  static Curve from_csv(std::string_view text, std::string name);
};

using PlotSource = std::variant<Results, Curve, FloorResults>;

/// A result file, a floor file or a table, told apart by content.
PlotSource load_plot_source(const std::filesystem::path& path);

/// As plot_svg(), for runs, curves and floors together. The axis is that of the first run or floor, if there is one.
/// A floor is dotted, with crosses, and continues the run of the same conditions.
std::string plot_sources_svg(std::span<const PlotSource> sources, const PlotOptions& options = {});

}  // namespace tercet::ldpc
