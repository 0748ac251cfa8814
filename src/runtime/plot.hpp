// Line plots as self-contained SVG, fit for a paper: series differ in marker as well as colour.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tercet {

struct PlotAxis {
  std::string label;
  bool logarithmic = false;   ///< Points at or below 0 are then left out.
  std::optional<double> low;  ///< Default: from the series that are not guides.
  std::optional<double> high;
};

struct PlotPoint {
  double x = 0;
  double y = 0;
  std::optional<double> y_low;  ///< With y_high, an error bar.
  std::optional<double> y_high;
  bool upper_bound = false;  ///< Drawn as an arrow pointing down from y, and not joined to the line.
  bool lower_bound = false;  ///< Likewise, pointing up.
};

enum class PlotLine : std::uint8_t {
  solid,
  dashed,     ///< A companion of the solid series before it (BER beside FER): same colour, hollow markers.
  estimated,  ///< Such a companion that is not measured: dotted, with crosses.
  guide,      ///< Thin, grey, without markers, clipped to the frame: theory.
};

struct PlotSeries {
  std::string label;  ///< Empty: not in the legend.
  std::vector<PlotPoint> points;
  PlotLine line = PlotLine::solid;
  std::optional<PlotPoint> continues{};  ///< Where its line starts, if at a point of another series.
};

/// A labelled vertical line, such as a capacity limit. The x axis grows to hold it.
struct PlotMark {
  std::string label;
  double x = 0;
};

struct Plot {
  std::string title;
  PlotAxis x;
  PlotAxis y;
  std::vector<PlotSeries> series;
  std::vector<PlotMark> marks;
};

std::string to_svg(const Plot& plot);

/// Any bytes as XML text: markup is escaped, and control characters and invalid UTF-8 become U+FFFD.
std::string xml_text(std::string_view text);

}  // namespace tercet
