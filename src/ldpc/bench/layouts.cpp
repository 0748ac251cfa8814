#include "ldpc/bench/layouts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ldpc/sim/trials.hpp"
#include "runtime/clock.hpp"
#include "runtime/devices.hpp"
#include "runtime/plot.hpp"

namespace tercet::ldpc {
namespace {

Plot plot_against_length(const Device& device, const PlotAxis& y) {
  return {.title = fmt::format("(N,3,6) codes, flooding sum-product, {} ({})", device.name, device.id),
          .x = {"Code length N", true, {}, {}},
          .y = y,
          .series = {},
          .marks = {}};
}

void add_both_modes(Plot& plot, const std::vector<LayoutSpeeds>& speeds, const std::string& prefix,
                    double (*value)(const LayoutSpeeds&, std::size_t)) {
  for (const std::size_t batches : {1, 0}) {
    PlotSeries& series = plot.series.emplace_back();
    series.label = prefix + (batches != 0 ? "batches" : "one frame at a time");
    series.line = batches != 0 ? PlotLine::solid : PlotLine::dashed;
    for (const LayoutSpeeds& row : speeds)
      series.points.push_back({1.0 * row.length, value(row, batches), {}, {}, false});
  }
}

}  // namespace

LayoutTiming time_paper_case(const Code& code, const Device& device, Layout layout, bool batches, double max_seconds) {
  const auto ebn0_db = [](int point) { return 0.1 + 0.25 * point; };
  SimulationOptions options;
  options.decoder.layout = layout;
  options.decoder.iterations = 10;
  options.decoder.early_stop = false;
  options.zero_word = true;
  const Experiment experiment(code, options, runs_kernels(device));
  const auto trials = std::move(make_trials(experiment, device, 1, kPaperFramesPerPoint * kPaperPoints).front());
  // A device that is really the CPU could take minutes over a GPU's batch.
  const std::uint32_t most = device.is_gpu ? kPaperFramesPerPoint : (1U << 18) / code.edges() + 1;
  const std::uint32_t batch = batches ? std::min({trials->batch_sizes().most, most, kPaperFramesPerPoint}) : 1;

  // The first call builds the kernel and warms it up, and the second shows that it decodes.
  trials->time_decoder(experiment.point(ebn0_db(0)), {0, batch});
  const Tally tally = trials->run(experiment.point(ebn0_db(kPaperPoints - 1)), {0, batch}, {});

  const bool in_full = batches && device.is_gpu;
  double seconds = 0;
  std::uint64_t frames = 0;
  const Stopwatch wall;
  for (int index = 0; index < kPaperPoints; ++index) {
    const Point point = experiment.point(ebn0_db(index));
    FrameRange range;
    do {
      range.count = std::min(batch, kPaperFramesPerPoint - static_cast<std::uint32_t>(range.first));
      seconds += trials->time_decoder(point, range);
      range.first += range.count;
    } while (range.first < kPaperFramesPerPoint &&
             (in_full || wall.seconds() < max_seconds * (index + 1) / kPaperPoints));
    frames += range.first;
  }
  std::string conditions =
      fmt::format("{}, {}, decoder alone, 0.1 to 2.35 dB, {} frames, {} at a time; {}", code.name(),
                  describe(experiment.conditions().decoder), frames, batch, tally.decoder);
  if (batches) conditions += fmt::format("; {} frame errors in {} at 2.35 dB", tally.failures.size(), batch);
  return {1e-6 * static_cast<double>(frames) * code.n() / seconds, conditions};
}

std::string layout_gain_svg(const std::vector<LayoutSpeeds>& speeds, const Device& device) {
  Plot plot = plot_against_length(device, {"Speed of the edge layout / node layout", false, {}, {}});
  add_both_modes(plot, speeds, "",
                 [](const LayoutSpeeds& row, std::size_t mode) { return row.edge.at(mode) / row.node.at(mode); });
  plot.series.push_back({"no gain", {{1, 1, {}, {}, false}, {1e8, 1, {}, {}, false}}, PlotLine::guide});
  return to_svg(plot);
}

std::string layout_speed_svg(const std::vector<LayoutSpeeds>& speeds, const Device& device) {
  Plot plot = plot_against_length(device, {"Coded Mb/s", true, {}, {}});
  add_both_modes(plot, speeds, "node layout, ",
                 [](const LayoutSpeeds& row, std::size_t mode) { return row.node.at(mode); });
  add_both_modes(plot, speeds, "edge layout, ",
                 [](const LayoutSpeeds& row, std::size_t mode) { return row.edge.at(mode); });
  add_both_modes(plot, speeds, "tuned kernels, ",
                 [](const LayoutSpeeds& row, std::size_t mode) { return row.tuned.at(mode); });
  PlotSeries& sequential = plot.series.emplace_back();
  sequential.label = "sequential, on one CPU core";
  for (const LayoutSpeeds& row : speeds) sequential.points.push_back({1.0 * row.length, row.sequential, {}, {}, false});
  return to_svg(plot);
}

}  // namespace tercet::ldpc
