// One frame of a simulation again: the device makes the LLRs and decodes them, so they are the very ones that failed.
#include "ldpc/sim/replay.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ldpc/arrays/array_decoder.hpp"
#include "ldpc/link/block_link.hpp"
#include "ldpc/link/reference_link.hpp"
#include "ldpc/sim/checks.hpp"
#include "ldpc/sim/placement.hpp"
#include "ldpc/sim/results.hpp"
#include "ldpc/sim/simulator.hpp"

namespace tercet::ldpc {
namespace {

/// Under "auto", the kind of device that the stored run had, or else the one that a long run would have.
Execution placed_as(const std::optional<Results>& run, Execution execution) {
  if (DeviceChoice(execution.device).mode() != DeviceChoice::Mode::automatic) return execution;
  const std::optional<std::string> recorded = run ? device_that_made(*run, execution) : std::nullopt;
  execution.device = recorded ? *recorded : kind_of(select_devices({}).front());
  if (!recorded && execution.device != "cpu") {
    execution.say(Severity::notice,
                  fmt::format("replaying under {}: if the run was on the CPU, give its --output file, or --device cpu",
                              execution.device));
  }
  return execution;
}

}  // namespace

std::vector<std::uint32_t> unsatisfied_checks(const Code& code, const Code& graph,
                                              std::span<const std::uint8_t> decisions) {
  const auto is_decoded = [&](std::uint32_t column) { return column < graph.n() && !graph.column(column).empty(); };
  std::vector<std::uint32_t> rows;
  for (std::uint32_t row = 0; row < code.m(); ++row) {
    const std::span<const std::uint32_t> columns = code.row(row);
    if (!std::ranges::all_of(columns, is_decoded)) continue;
    if (std::ranges::count_if(columns, [&](std::uint32_t column) { return decisions[column] != 0; }) % 2 != 0) {
      rows.push_back(row);
    }
  }
  return rows;
}

Replay replay(const Code& code, const SimulationOptions& options, std::uint64_t index, const Execution& execution) {
  if (options.points.size() != 1) throw UsageError("a replay needs exactly one point");
  if (index >> 60 != 0) throw UsageError("a frame's index is below 2^60");
  resolve_options(code, options.decoder, false);
  std::optional<Results> run;
  if (std::filesystem::is_regular_file(options.output)) run = Results::load(options.output);
  const Execution placed = placed_as(run, execution);
  const std::vector<Device> devices = select_devices(placed);
  const Device& device = *std::ranges::max_element(devices, {}, &Device::is_gpu);  // It had most of the frames.
  const Experiment experiment(
      code, options, run ? run->conditions.decoder.precision == Precision::f16 : takes_halves(options.decoder, placed));
  std::optional<double> llr_scale;
  if (run) {
    if (const std::string difference = first_difference(run->conditions, experiment.conditions());
        !difference.empty()) {
      throw InputError(
          fmt::format("{} holds a run made under other conditions ({})", options.output.string(), difference));
    }
    for (const PointResult& stored : run->points) {
      if (same_point(stored.value, options.points[0])) llr_scale = stored.llr_scale;
    }
  }
  const Code& graph = experiment.job()->graph;
  const LinkPlan& link = experiment.link();
  const Point point = experiment.point(options.points[0], llr_scale);
  const std::unique_ptr<Trials> trials = std::move(make_trials(experiment, device, 1, 1).front());
  if (device.backend != Backend::reference) prove_trials(*trials, experiment);

  // A standard link shows its first transmission, with the blocks one after the other.
  const FramePlan* const plan = experiment.frame_plan();
  const std::uint32_t blocks = experiment.conditions().blocks;
  const std::size_t stride = plan != nullptr ? plan->stride : code.n();
  const std::vector<std::uint8_t> sent = plan != nullptr ? reference_frame(*plan, point.channel, index)
                                                         : reference_codeword(code, link, point.channel, index);
  const std::vector<float> llrs = trials->receive(point, {.first = index, .count = 1});
  const std::unique_ptr<ArrayDecoder> decoder = std::move(make_array_decoders(experiment.job(), device, 1, 1).front());

  Replay frame{.converged = true};
  std::vector<std::uint8_t> decided(blocks * stride);
  for (std::uint32_t block = 0; block < blocks; ++block) {
    const auto received = std::span(llrs).subspan(std::size_t{block} * graph.n(), graph.n());
    const auto decisions = std::span(decided).subspan(block * stride, code.n());
    const auto codeword = std::span(sent).subspan(block * stride, code.n());
    std::vector<float> posteriors(graph.n());
    std::uint32_t iterations = 0;
    std::uint8_t converged = 0;
    decoder->decode(point.arithmetic,
                    {.frames = 1,
                     .floats = received,
                     .output = {decisions.first(graph.n()), posteriors, {&iterations, 1}, {&converged, 1}}},
                    StopSignal(execution.stop));
    if (execution.stop.stop_requested()) throw Cancelled();
    if (guesses_erasures(link)) {
      const auto guesses = wrong_guesses(point.channel, index, count_bit_errors(link, codeword, decisions));
      auto guess = guesses.begin();
      for (const std::uint32_t column : link.data_columns) {
        if (decisions[column] != 0) decisions[column] = *guess++;
      }
    }
    frame.iterations = std::max(frame.iterations, iterations);
    frame.converged = frame.converged && converged != 0;
    for (const std::uint32_t row : unsatisfied_checks(code, graph, decisions)) {
      frame.unsatisfied_checks.push_back(block * code.m() + row);
    }
    for (std::uint32_t column = 0; column < graph.n(); ++column) {
      const bool takes_part =
          !graph.column(column).empty() || link.column_kinds[block * stride + column] == ColumnKind::sent;
      if (takes_part && decisions[column] != codeword[column]) frame.wrong_columns.push_back(block * code.n() + column);
    }
    const auto append = [&](auto& all, const auto& own) {
      all.insert(all.end(), own.begin(), own.end());
      all.resize(std::size_t{block + 1} * code.n());
    };
    append(frame.codeword, codeword);
    append(frame.llrs, received);
    append(frame.decisions, decisions);
    append(frame.posteriors, posteriors);
  }
  frame.bit_errors = count_bit_errors(link, sent, decided);
  return frame;
}

}  // namespace tercet::ldpc
