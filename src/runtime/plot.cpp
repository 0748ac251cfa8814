#include "runtime/plot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

namespace tercet {
namespace {

constexpr double kPlotWidth = 720;
constexpr double kFrameLeft = 78;
constexpr double kFrameRight = kPlotWidth - 24;
constexpr double kFrameTop = 40;
constexpr double kFrameBottom = 440;
constexpr double kLegendTop = kFrameBottom + 70;
constexpr double kLegendPitch = 19;

// Okabe and Ito's colours, which readers with colour blindness tell apart.
constexpr std::array kColours = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"};
// Circle, square, triangle, diamond and star, as paths relative to their centre.
constexpr std::array kMarkers = {"m-3.6 0a3.6 3.6 0 1 0 7.2 0a3.6 3.6 0 1 0-7.2 0", "m-3.2-3.2h6.4v6.4h-6.4z",
                                 "m0-4.4l4.2 7.4h-8.4z", "m0-4.6l4.2 4.6-4.2 4.6-4.2-4.6z",
                                 "m0-5l1.4 3.6 3.6 1.4-3.6 1.4-1.4 3.6-1.4-3.6-3.6-1.4 3.6-1.4z"};

struct Tick {
  double position;
  std::string label;  // markup; empty for a minor tick
};

// Maps an axis's values, or their logarithms, onto pixels.
class Scale {
 public:
  Scale(const PlotAxis& axis, const std::vector<double>& values, double from_pixel, double to_pixel)
      : logarithmic_(axis.logarithmic), from_pixel_(from_pixel), to_pixel_(to_pixel) {
    for (const double value : values) {
      if (!shows(value)) continue;
      low_ = std::min(low_, warp(value));
      high_ = std::max(high_, warp(value));
    }
    if (low_ > high_) low_ = high_ = 0;
    if (axis.low && shows(*axis.low)) low_ = warp(*axis.low);
    if (axis.high && shows(*axis.high)) high_ = warp(*axis.high);
    if (high_ - low_ <= 1e-9 * std::max(std::abs(high_), 1.0)) {
      const double margin = std::max(std::abs(high_) / 10, 0.5);
      high_ = low_ + margin;
      low_ -= margin;
    }
    step_ = logarithmic_ ? 1 : round_step((high_ - low_) / 9);
    if (!axis.low) low_ = std::floor(low_ / step_ + 1e-9) * step_;
    if (!axis.high) high_ = std::ceil(high_ / step_ - 1e-9) * step_;
  }

  [[nodiscard]] bool shows(double value) const { return std::abs(value) < 1e300 && (!logarithmic_ || value > 0); }

  // Far outside the frame for a value that the axis cannot show, such as the foot of an error bar at 0.
  [[nodiscard]] double pixel(double value) const { return place(shows(value) ? warp(value) : -1e300); }

  [[nodiscard]] std::vector<Tick> ticks() const {
    std::vector<Tick> found;
    const auto add = [&](double at, std::string label) {
      if (at > low_ - 1e-9 && at < high_ + 1e-9) found.push_back({place(at), std::move(label)});
    };
    const auto decades_per_label = static_cast<std::int64_t>((high_ - low_) / 13) + 1;
    for (auto index = static_cast<std::int64_t>(std::floor(low_ / step_)); index <= std::llround(high_ / step_);
         ++index) {
      const double at = static_cast<double>(index) * step_;
      if (!logarithmic_) {
        add(at, fmt::format("{:.10g}", at));
      } else if (index % decades_per_label == 0) {
        add(at, fmt::format(R"(10<tspan dy="-6" font-size="10">{}{}</tspan>)", index < 0 ? "−" : "", std::abs(index)));
        for (int digit = 2; digit < 10 && decades_per_label == 1; ++digit) add(at + std::log10(digit), "");
      }
    }
    return found;
  }

 private:
  static double round_step(double least) {
    const double decade = std::pow(10.0, std::floor(std::log10(least)));
    for (const double multiple : {1.0, 2.0, 5.0}) {
      if (multiple * decade >= least) return multiple * decade;
    }
    return 10 * decade;
  }
  [[nodiscard]] double warp(double value) const { return logarithmic_ ? std::log10(value) : value; }
  [[nodiscard]] double place(double warped) const {
    return from_pixel_ + std::clamp((warped - low_) / (high_ - low_), -100.0, 100.0) * (to_pixel_ - from_pixel_);
  }

  bool logarithmic_;
  double from_pixel_;
  double to_pixel_;
  double low_ = std::numeric_limits<double>::infinity();
  double high_ = -std::numeric_limits<double>::infinity();
  double step_ = 1;
};

struct Pen {
  PlotLine line;
  std::size_t index;  // of the solid series that it is or accompanies

  [[nodiscard]] const char* colour() const {
    return line == PlotLine::guide ? "#666" : kColours.at(index % kColours.size());
  }
  [[nodiscard]] std::string stroke(std::string_view path) const {
    const std::array dashes = {"none", "6 4", "1.5 3", index % 2 == 0 ? "2 3" : "8 3 2 3"};
    return fmt::format(R"(<path d="{}" fill="none" stroke="{}" stroke-width="{}" stroke-dasharray="{}"/>)"
                       "\n",
                       path, colour(), line == PlotLine::guide ? 1.1 : 1.6, dashes.at(static_cast<std::size_t>(line)));
  }
  [[nodiscard]] std::string shape(double x, double y, std::string_view path, bool filled) const {
    return fmt::format(R"(<path d="M{:.1f} {:.1f}{}" fill="{}" stroke="{}"/>)"
                       "\n",
                       x, y, path, filled ? colour() : "white", colour());
  }
  [[nodiscard]] std::string marker(double x, double y) const {
    if (line == PlotLine::estimated) return shape(x, y, "m-4-4l8 8m0-8l-8 8", false);
    return line == PlotLine::guide ? "" : shape(x, y, kMarkers.at(index % kMarkers.size()), line == PlotLine::solid);
  }
};

std::string svg_text(double x, double y, std::string_view attributes, std::string_view markup) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" {}>{}</text>)"
                     "\n",
                     x, y, attributes, markup);
}

std::string draw_axes(const Plot& plot, const Scale& x, const Scale& y) {
  constexpr std::string_view kCentred = R"(text-anchor="middle")";
  const auto rule = [](const Tick& tick, const std::string& path) {
    return fmt::format("<path d=\"{}\" stroke=\"{}\"/>\n", path, tick.label.empty() ? "#f0f0f0" : "#d4d4d4");
  };
  std::string svg;
  for (const Tick& tick : x.ticks()) {
    svg += rule(tick, fmt::format("M{:.1f} {}V{}", tick.position, kFrameTop, kFrameBottom));
    if (!tick.label.empty()) svg += svg_text(tick.position, kFrameBottom + 20, kCentred, tick.label);
  }
  for (const Tick& tick : y.ticks()) {
    svg += rule(tick, fmt::format("M{} {:.1f}H{}", kFrameLeft, tick.position, kFrameRight));
    if (!tick.label.empty()) svg += svg_text(kFrameLeft - 8, tick.position + 4, R"(text-anchor="end")", tick.label);
  }
  svg += fmt::format("<path d=\"M{0} {1}H{2}V{3}H{0}z\" fill=\"none\" stroke=\"black\"/>\n", kFrameLeft, kFrameTop,
                     kFrameRight, kFrameBottom);
  const double centre = (kFrameLeft + kFrameRight) / 2;
  svg += svg_text(centre, 25, R"(text-anchor="middle" font-size="15")", xml_text(plot.title));
  svg += svg_text(centre, kFrameBottom + 44, kCentred, xml_text(plot.x.label));
  svg += svg_text(-(kFrameTop + kFrameBottom) / 2, 20, R"svg(text-anchor="middle" transform="rotate(-90)")svg",
                  xml_text(plot.y.label));
  return svg;
}

std::string draw_series(const PlotSeries& series, const Pen& pen, const Scale& x, const Scale& y) {
  std::string path;
  if (series.continues)
    path = fmt::format("M{:.1f} {:.1f}", x.pixel(series.continues->x), y.pixel(series.continues->y));
  std::string bars;
  std::string symbols;
  for (const PlotPoint& point : series.points) {
    if (!x.shows(point.x) || !y.shows(point.y)) continue;
    const double left = x.pixel(point.x);
    const double top = y.pixel(point.y);
    const bool is_bound = point.upper_bound || point.lower_bound;
    if (!is_bound) path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L', left, top);
    if (left < kFrameLeft - 1 || left > kFrameRight + 1 || top < kFrameTop - 1 || top > kFrameBottom + 1) continue;
    const std::string_view arrow = point.upper_bound ? "m-4 0h8m-4 0v9h-3l3 6 3-6h-3" : "m-4 0h8m-4 0v-9h-3l3-6 3 6h-3";
    symbols += is_bound ? pen.shape(left, top, arrow, point.upper_bound) : pen.marker(left, top);
    if (point.y_low && point.y_high && !is_bound) {
      const double head = std::max(y.pixel(*point.y_high), kFrameTop);
      const double foot = std::min(y.pixel(*point.y_low), kFrameBottom);
      bars += pen.shape(left, head, fmt::format("m-3 0h6m-3 0V{:.1f}m-3 0h6", foot), false);
    }
  }
  return fmt::format("<g clip-path=\"url(#frame)\">{}</g>\n{}{}", pen.stroke(path), bars, symbols);
}

std::pair<Scale, Scale> scales_for(const Plot& plot) {
  std::vector<double> xs;
  std::vector<double> ys;
  for (const PlotMark& mark : plot.marks) xs.push_back(mark.x);
  for (const PlotSeries& series : plot.series) {
    if (series.line == PlotLine::guide) continue;
    for (const PlotPoint& point : series.points) {
      xs.push_back(point.x);
      ys.insert(ys.end(), {point.y, point.y_high.value_or(point.y), point.upper_bound ? point.y / 2 : point.y});
    }
  }
  return {Scale(plot.x, xs, kFrameLeft, kFrameRight), Scale(plot.y, ys, kFrameBottom, kFrameTop)};
}

}  // namespace

std::string xml_text(std::string_view text) {
  using nlohmann::json;
  const std::string valid = json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace));
  std::string escaped;
  for (const char c : valid) {
    if (c == '<' || c == '>' || c == '&' || c == '"') {
      escaped += fmt::format("&#{};", static_cast<int>(c));
    } else if (static_cast<unsigned char>(c) < ' ') {
      escaped += "\uFFFD";
    } else {
      escaped += c;
      // XML also forbids U+FFFE and U+FFFF.
      if (escaped.ends_with("\xEF\xBF\xBE") || escaped.ends_with("\xEF\xBF\xBF")) escaped.back() = '\xBD';
    }
  }
  return escaped;
}

std::string to_svg(const Plot& plot) {
  const auto [x, y] = scales_for(plot);
  std::string body = draw_axes(plot, x, y);
  for (const PlotMark& mark : plot.marks) {
    const double left = x.pixel(mark.x);
    if (left < kFrameLeft - 1 || left > kFrameRight + 1) continue;
    body += fmt::format("<path d=\"M{:.1f} {}V{}\" stroke=\"#444\"/>\n", left, kFrameTop, kFrameBottom);
    body +=
        svg_text(8 - kFrameBottom, left + 14, R"svg(font-size="11" transform="rotate(-90)")svg", xml_text(mark.label));
  }

  // The legend goes under the frame, where it hides no point; in two columns if the labels are short.
  const bool narrow = std::ranges::all_of(plot.series, [](const PlotSeries& one) { return one.label.size() <= 38; });
  const std::size_t columns = narrow ? 2 : 1;
  std::size_t solids = 0;
  std::size_t guides = 0;
  std::size_t entries = 0;
  double height = kLegendTop - 12;
  for (const PlotSeries& series : plot.series) {
    if (series.line == PlotLine::solid) ++solids;
    const Pen pen{series.line, series.line == PlotLine::guide ? guides++ : std::max<std::size_t>(solids, 1) - 1};
    body += draw_series(series, pen, x, y);
    if (series.label.empty()) continue;
    const std::size_t row = entries / columns;
    const double left = kFrameLeft + static_cast<double>(entries++ % columns) * (kFrameRight - kFrameLeft) / 2;
    const double top = kLegendTop + static_cast<double>(row) * kLegendPitch;
    body += pen.stroke(fmt::format("M{} {}h32", left, top)) + pen.marker(left + 16, top) +
            svg_text(left + 40, top + 4, R"(font-size="12")", xml_text(series.label));
    height = top + 16;
  }

  return fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
                     R"(font-family="Helvetica, Arial, sans-serif" font-size="13">
<clipPath id="frame"><path d="M{2} {3}H{4}V{5}H{2}z"/></clipPath>
<rect width="100%" height="100%" fill="white"/>
{6}</svg>
)",
                     kPlotWidth, height, kFrameLeft, kFrameTop, kFrameRight, kFrameBottom, body);
}

}  // namespace tercet
