// One frame of a simulation again: the device makes the LLRs and decodes them, so they are the very ones that failed.
#include <algorithm>

#include "ldpc/decoder/known_answer.hpp"
#include "ldpc/decoder/reference.hpp"
#include "ldpc/link/reference_link.hpp"
#include "ldpc/sim/simulator.hpp"

namespace tercet::ldpc {
namespace {

/// Among the code's rows that the decoder uses.
std::vector<std::uint32_t> unsatisfied_checks(const Setup& setup, std::span<const std::uint8_t> decisions) {
  const auto is_decoded = [&](std::uint32_t column) {
    return column < setup.graph.n() && !setup.graph.column(column).empty();
  };
  std::vector<std::uint32_t> rows;
  for (std::uint32_t row = 0; row < setup.code.m(); ++row) {
    const std::span<const std::uint32_t> columns = setup.code.row(row);
    if (!std::ranges::all_of(columns, is_decoded)) continue;
    if (std::ranges::count_if(columns, [&](std::uint32_t column) { return decisions[column] != 0; }) % 2 != 0) {
      rows.push_back(row);
    }
  }
  return rows;
}

DecodedFrame decode_one(FrameEngine& engine, const Arithmetic& arithmetic, std::span<const float> llrs) {
  DecodedFrame frame;
  frame.bits.resize(llrs.size());
  frame.posteriors.resize(llrs.size());
  std::uint8_t converged = 0;
  engine.decode(arithmetic, llrs,
                {.bits = frame.bits,
                 .posteriors = frame.posteriors,
                 .iterations = {&frame.iterations, 1},
                 .converged = {&converged, 1}});
  frame.converged = converged != 0;
  return frame;
}

}  // namespace

Replay replay(const Code& code, const SimulationOptions& options, std::uint64_t index, const Execution& execution) {
  if (options.points.size() != 1) throw UsageError("a replay needs exactly one point");
  if (index >> 60 != 0) throw UsageError("a frame's index is below 2^60");
  resolve_options(code, options.decoder, false);
  // "auto" must choose as it did for the run.
  const auto frames = static_cast<double>(options.stop.frames.value_or(kDefaultFrameLimit));
  const Device device = select_devices(execution, forecast(code, options.decoder, frames)).front();
  const Experiment experiment(code, options, device.is_gpu);
  const Setup& setup = *experiment.setup();
  const Point point = experiment.point(options.points[0]);
  const FrameEngines engines = make_engines(experiment.setup(), device, 1, 1);
  FrameEngine& engine = *engines.front();
  ProvenKernels(device).prove(engine, [&] { check_chain(engine, experiment); });

  Replay frame;
  frame.codeword = reference_codeword(code, setup.link, point.channel, index);
  frame.llrs = engine.receive(point, {.first = index, .count = 1});
  // Outside a simulation, only the reference decoder lets ties decide 1.
  DecodedFrame decoded = options.zero_word ? reference_decode(setup, point.arithmetic, frame.llrs, true)
                                           : decode_one(engine, point.arithmetic, frame.llrs);
  frame.decisions = std::move(decoded.bits);
  frame.posteriors = std::move(decoded.posteriors);
  frame.iterations = decoded.iterations;
  frame.converged = decoded.converged;
  frame.bit_errors = count_bit_errors(setup.link, frame.codeword, frame.decisions);
  frame.unsatisfied_checks = unsatisfied_checks(setup, frame.decisions);
  for (std::uint32_t column = 0; column < setup.graph.n(); ++column) {
    const bool takes_part = !setup.graph.column(column).empty() || setup.link.column_kinds[column] == ColumnKind::sent;
    if (takes_part && frame.decisions[column] != frame.codeword[column]) frame.wrong_columns.push_back(column);
  }
  frame.llrs.resize(code.n());
  frame.decisions.resize(code.n());
  frame.posteriors.resize(code.n());
  return frame;
}

}  // namespace tercet::ldpc
