// The tables and the shape of kernels/dvb.jit.cl.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "ldpc/decoder/gpu/kernels/dvb.cl.hpp"
#include "ldpc/decoder/gpu/plan.hpp"

namespace tercet::ldpc::gpu {
namespace {

struct Phases {
  std::vector<std::uint32_t> counts;  ///< For each group of rows.
  std::vector<std::uint8_t> of_rows;  ///< By group, and within it.
};

/// None unless the layers take the groups of 360 rows in turn.
std::optional<Phases> dvb_phases(const Layers& layers, std::uint32_t groups) {
  if (!std::ranges::is_sorted(layers.rows, {}, [&](std::uint32_t row) { return row % groups; })) return std::nullopt;
  Phases phases{.counts = std::vector<std::uint32_t>(groups), .of_rows = std::vector<std::uint8_t>(layers.rows.size())};
  for (std::size_t layer = 0; layer + 1 < layers.starts.size(); ++layer) {
    const std::uint32_t group = layers.rows[layers.starts[layer]] % groups;
    for (std::uint32_t index = layers.starts[layer]; index < layers.starts[layer + 1]; ++index) {
      if (layers.rows[index] % groups != group) return std::nullopt;
      phases.of_rows[group * kDvbGroup + layers.rows[index] / groups] = static_cast<std::uint8_t>(phases.counts[group]);
    }
    if (++phases.counts[group] > 256) return std::nullopt;
  }
  return phases;
}

/// The kernel's Layers, and its lines of phases: the first is all zeros, for the layers that have one phase.
std::vector<std::uint32_t> dvb_tables(const Code& graph, const Phases& phases, std::uint32_t span,
                                      std::uint32_t cell_bytes) {
  const std::uint32_t layers = graph.m() / kDvbGroup;
  const std::uint32_t k = graph.n() - graph.m();
  const std::size_t layer_words = round_up(2 * span + 2, 4);
  std::vector<std::uint32_t> tables(layers * layer_words + kDvbGroup / 4);
  for (std::uint32_t layer = 0; layer < layers; ++layer) {
    std::size_t line = layers * layer_words;
    if (phases.counts[layer] > 1) {
      line = tables.size();
      tables.resize(line + kDvbGroup / 4);
      std::memcpy(&tables[line], &phases.of_rows[std::size_t{layer} * kDvbGroup], kDvbGroup);
    }
    const std::span record = std::span(tables).subspan(layer * layer_words, 2 * span + 2);
    const auto columns = graph.row(layer + layers);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      // The edge to the previous row's parity bit, last but one, comes first.
      const std::uint32_t column = columns[(i + columns.size() - 2) % columns.size()];
      const std::uint32_t place = column < k ? column : k + (column - k) % layers * kDvbGroup + (column - k) / layers;
      record[i] = cell_bytes * (place - place % kDvbGroup);
      record[span + i] = cell_bytes * ((place + kDvbGroup - 1) % kDvbGroup);
    }
    record[record.size() - 2] = static_cast<std::uint32_t>(columns.size()) | phases.counts[layer] << 16;
    record.back() = static_cast<std::uint32_t>(4 * line);
  }
  tables.resize(round_up(static_cast<std::uint32_t>(tables.size()), 4));
  return tables;
}

}  // namespace

std::optional<DeviceOffer> offer_dvb(const DecoderJob& job, const Hardware& hardware, bool /*soft*/) {
  if (!can_specialise(job) || job.options.schedule != Schedule::layered) return std::nullopt;
  const Code& graph = job.graph;
  // Sum-product's rounding depends on the order of a row's edges, which here is not that of their columns.
  if (!is_min_sum(job.options.rule) || hardware.max_group_size < kDvbGroup || !has_dvb_structure(graph)) {
    return std::nullopt;
  }
  const std::uint32_t layers = graph.m() / kDvbGroup;
  const std::optional<Phases> phases = dvb_phases(job.layers, layers);
  if (!phases) return std::nullopt;

  // Row 1 of each group stands for it, since row 0 of the first lacks an edge.
  std::vector<std::uint32_t> degrees(layers);
  for (std::uint32_t layer = 0; layer < layers; ++layer)
    degrees[layer] = static_cast<std::uint32_t>(graph.row(layer + layers).size());
  const auto [least_degree, span] = std::ranges::minmax(degrees);

  Plan plan;
  plan.halves = job.options.precision != Precision::f32;
  const std::uint32_t cell_bytes = plan.halves ? 2 : 4;
  std::vector<std::uint32_t> tables = dvb_tables(graph, *phases, span, cell_bytes);
  const std::size_t fixed_bytes = 4 * (kVoteWords + tables.size()) + std::size_t{cell_bytes} * graph.n();
  if (span > kMaxSpecialisedDegree || fixed_bytes > hardware.shared_bytes) return std::nullopt;

  plan.name = "dvb";
  plan.source = &kernels::dvb;
  plan.group_size = kDvbGroup;
  plan.group_frames = 1;
  const bool two_fit = fixed_bytes <= hardware.shared_bytes_each(2) &&
                       working_registers(job.options.rule, span) + 2 * span <= registers_each(kDvbGroup, 2);
  plan.groups = two_fit ? 2 : 1;
  const std::uint32_t row_quads = ceil_div(std::size_t{cell_bytes} * span, 16);
  const std::size_t layer_bytes = std::size_t{16} * row_quads * kDvbGroup;
  const std::size_t shared_layers =
      std::min<std::size_t>(layers, (hardware.shared_bytes_each(plan.groups) - fixed_bytes) / layer_bytes);
  plan.shared_bytes = fixed_bytes + shared_layers * layer_bytes;
  plan.scratch_bytes = (layers - shared_layers) * layer_bytes;

  Specialiser text(plan, job, 1, true);
  text.define("LDPC_K", graph.n() - graph.m());
  text.define("LDPC_LAYERS", layers);
  text.define("LDPC_SHARED_LAYERS", shared_layers);
  text.define("LDPC_SPAN", span);
  text.define("LDPC_LEAST_DEGREE", least_degree);
  text.define("LDPC_ROW_QUADS", row_quads);
  text.define("LDPC_TABLE_WORDS", tables.size());
  plan.make_tables = [tables] { return tables; };
  plan.pace = 5e9;
  plan.barriers = std::reduce(phases->counts.begin(), phases->counts.end());
  return offer_of(job, hardware, plan);
}

}  // namespace tercet::ldpc::gpu
