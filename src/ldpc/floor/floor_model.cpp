#include "ldpc/floor/floor_model.hpp"

#include <fmt/core.h>

#include <cmath>

#include "ldpc/common/gpu_support.hpp"
#include "ldpc/floor/sets/orbits.hpp"
#include "ldpc/link/modem.hpp"
#include "ldpc/names.hpp"

namespace tercet::ldpc {
namespace {

SimulationOptions fit_for_a_floor(const Code& code, const SimulationOptions& options) {
  const LinkOptions& link = options.link;
  if (!link.standard.name.empty()) {
    throw UsageError(fmt::format("{} is a whole link, and a floor is estimated for a code alone", link.standard.name));
  }
  if (link.channel != Channel::awgn) {
    throw UsageError(fmt::format("a floor is estimated by moving Gaussian noise, so the channel must be awgn, not {}",
                                 name_of(link.channel)));
  }
  if (bits_per_symbol(link.modulation) > 2) {
    throw UsageError(
        fmt::format("a floor is estimated for bpsk and qpsk, whose bits each have their own noise, not for {}",
                    name_of(link.modulation)));
  }
  if (code.n() > kMaxFloorLength) {
    throw UsageError(fmt::format("a floor is estimated for up to {} columns, not {}", kMaxFloorLength, code.n()));
  }
  return options;
}

}  // namespace

FloorModel::FloorModel(const Code& code, const SimulationOptions& options, bool on_gpu)
    : experiment(code, fit_for_a_floor(code, options), on_gpu), jobs{experiment.job()}, z(circulant_size_of(graph())) {
  DecoderOptions stopping = jobs[0]->options;
  if (std::exchange(stopping.early_stop, true)) return;
  jobs.insert(jobs.begin(), make_decoder_job(graph(), stopping, jobs[0]->ties_decide_one));
}

// The LLRs of a bit that is sent r times add up to that of one with r times the power.
NoiseChannel FloorModel::channel(const Point& point) const {
  const LinkPlan& link = experiment.link();
  NoiseChannel channel{.pitch = gpu::round_up(graph().n(), kNoiseBlock), .arithmetic = point.arithmetic};
  for (std::uint32_t column = 0; column < graph().n(); ++column) {
    const bool is_known = link.column_kinds[column] == ColumnKind::known;
    const double repeats = link.column_slot_starts[column + 1] - link.column_slot_starts[column];
    const double amplitude = std::sqrt(repeats) / point.channel.sigma;
    channel.signals.push_back(is_known ? INFINITY : static_cast<float>(2 * amplitude * amplitude));
    channel.slopes.push_back(static_cast<float>(2 * amplitude));
    channel.roles.push_back(!is_known && (repeats > 0 || !graph().column(column).empty()) ? kJudgedColumn : 0);
  }
  for (const std::uint32_t column : link.data_columns) channel.roles[column] = kJudgedColumn | kDataColumn;
  channel.signals.resize(channel.pitch);
  channel.slopes.resize(channel.pitch);
  channel.roles.resize(channel.pitch);
  return channel;
}

}  // namespace tercet::ldpc
