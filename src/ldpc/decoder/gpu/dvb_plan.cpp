// The tables and the shape of kernels/dvb.jit.cl.
#include <algorithm>
#include <cstring>
#include <numeric>
#include <set>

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

constexpr std::uint32_t kParityEdges = 2;
/// With fewer, a thread would fetch the last layer's record before its neighbour has put it back.
constexpr std::uint32_t kLeastDvbLayers = 4;

/// The information bits of a layer's row 1, which stands for all, since row 0 of the first lacks an edge.
struct DataColumns {
  DataColumns(const Code& graph, std::uint32_t layer) {
    const std::span<const std::uint32_t> row = graph.row(layer + graph.m() / kDvbGroup);
    const std::span<const std::uint32_t> data = row.first(row.size() - kParityEdges);
    const auto shares_block = [&](std::uint32_t column) {
      return std::ranges::count(data, column / kDvbGroup, [](std::uint32_t other) { return other / kDvbGroup; }) > 1;
    };
    columns.assign(data.begin(), data.end());
    phased = static_cast<std::uint32_t>(std::ranges::partition(columns, shares_block).begin() - columns.begin());
  }

  std::vector<std::uint32_t> columns;
  std::uint32_t phased;  ///< The first so many share their block with another.
};

/// The kernel's Layers, and its lines of phases: the first is all zeros, for the layers that have one phase.
std::vector<std::uint32_t> dvb_tables(const Code& graph, const Phases& phases, std::uint32_t data_span,
                                      std::uint32_t posterior_bytes) {
  const std::uint32_t layers = graph.m() / kDvbGroup;
  const std::size_t layer_words = round_up(2 * data_span + 4, 4);
  std::vector<std::uint32_t> tables(layers * layer_words + kDvbGroup / 4);
  std::set<std::uint32_t> touched;  // The block columns since the last barrier.
  for (std::uint32_t layer = 0; layer < layers; ++layer) {
    std::size_t line = layers * layer_words;
    if (phases.counts[layer] > 1) {
      line = tables.size();
      tables.resize(line + kDvbGroup / 4);
      std::memcpy(&tables[line], &phases.of_rows[std::size_t{layer} * kDvbGroup], kDvbGroup);
    }
    const std::span record = std::span(tables).subspan(layer * layer_words, 2 * data_span + 4);
    const std::vector<std::uint32_t> columns = DataColumns(graph, layer).columns;
    const bool needs_barrier = layer == 1 || std::ranges::any_of(columns, [&](std::uint32_t column) {
                                 return touched.contains(column / kDvbGroup);
                               });
    if (needs_barrier) touched.clear();
    for (std::size_t i = 0; i < columns.size(); ++i) {
      touched.insert(columns[i] / kDvbGroup);
      record[i] = posterior_bytes * (columns[i] - columns[i] % kDvbGroup);
      record[data_span + i] = posterior_bytes * ((columns[i] + kDvbGroup - 1) % kDvbGroup);
    }
    const auto degree = static_cast<std::uint32_t>(columns.size()) + kParityEdges;
    const std::array rest{degree, needs_barrier ? 1U : 0U, phases.counts[layer], static_cast<std::uint32_t>(4 * line)};
    std::ranges::copy(rest, record.last(rest.size()).begin());
  }
  tables.resize(round_up(static_cast<std::uint32_t>(tables.size()), 4));
  return tables;
}

}  // namespace

std::optional<DeviceOffer> offer_dvb(const DecoderJob& job, const Hardware& hardware, bool /*soft*/) {
  if (job.options.rule == Rule::scms || job.options.schedule != Schedule::layered) return std::nullopt;
  const Code& graph = job.graph;
  // Sum-product's rounding depends on the order of a row's edges, which here is not that of their columns.
  if (!is_min_sum(job.options.rule) || hardware.max_group_size < kDvbGroup || !has_dvb_structure(graph)) {
    return std::nullopt;
  }
  const std::uint32_t layers = graph.m() / kDvbGroup;
  if (layers < kLeastDvbLayers) return std::nullopt;
  const std::optional<Phases> phases = dvb_phases(job.layers, layers);
  if (!phases) return std::nullopt;

  std::vector<std::uint32_t> degrees(layers);
  std::uint32_t phased_edges = 1;
  for (std::uint32_t layer = 0; layer < layers; ++layer) {
    if (graph.row(layer + layers).size() > kMaxSpecialisedDegree) return std::nullopt;
    const DataColumns data(graph, layer);
    degrees[layer] = static_cast<std::uint32_t>(data.columns.size()) + kParityEdges;
    phased_edges = std::max(phased_edges, data.phased);
  }
  const auto [least_degree, span] = std::ranges::minmax(degrees);
  if (span == kParityEdges) return std::nullopt;

  // Two frames to a word if both fit.
  Plan plan;
  plan.halves = job.options.precision != Precision::f32;
  const std::uint32_t k = graph.n() - graph.m();
  const std::size_t table_words = dvb_tables(graph, *phases, span - kParityEdges, 0).size();
  const auto bytes_with = [&](std::size_t posterior_bytes) {
    return 4 * (kVoteWords + table_words) + posterior_bytes * k;
  };
  plan.group_frames = plan.halves && bytes_with(4) <= hardware.shared_bytes ? 2 : 1;
  const std::uint32_t posterior_bytes = plan.halves ? 2 * plan.group_frames : 4;
  const std::size_t fixed_bytes = bytes_with(posterior_bytes);
  if (fixed_bytes > hardware.shared_bytes) return std::nullopt;

  plan.name = plan.group_frames == 2 ? "dvb, 2 frames to a word" : "dvb";
  plan.source = &kernels::dvb;
  plan.group_size = kDvbGroup;
  const std::uint32_t message_words =
      job.options.precision == Precision::i8 ? ceil_div(span, 2) : 2 + ceil_div(span, plan.halves ? 8 : 16);
  const std::uint32_t row_quads = ceil_div(1 + message_words, 4);
  const std::uint32_t registers = working_registers(job.options.rule, span) + span + 8 * row_quads + 16;
  const bool two_fit = fixed_bytes <= hardware.shared_bytes_each(2) && registers <= registers_each(kDvbGroup, 2);
  plan.groups = two_fit ? 2 : 1;
  const std::size_t layer_bytes = std::size_t{16} * row_quads * kDvbGroup;
  const std::size_t shared_layers =
      std::min<std::size_t>(layers, (hardware.shared_bytes_each(plan.groups) - fixed_bytes) / layer_bytes);
  plan.shared_bytes = fixed_bytes + shared_layers * layer_bytes;
  plan.scratch_bytes = (layers - shared_layers) * layer_bytes;

  Specialiser text(plan, job, 1, true);
  text.define("LDPC_K", k);
  // One short layer does not hide a fetch from global memory.
  text.define("LDPC_RECORDS_AHEAD", span <= 16 && layers > kLeastDvbLayers ? 2 : 1);
  text.define("LDPC_LAYERS", layers);
  text.define("LDPC_GLOBAL_LAYERS", layers - shared_layers);
  text.define("LDPC_SPAN", span);
  text.define("LDPC_LEAST_DEGREE", least_degree);
  text.define("LDPC_PHASED_EDGES", phased_edges);
  text.define("LDPC_ROW_QUADS", row_quads);
  text.define("LDPC_TABLE_WORDS", table_words);
  plan.make_tables = [tables = dvb_tables(graph, *phases, span - kParityEdges, posterior_bytes)] { return tables; };
  plan.pace = 4e9 * plan.group_frames;
  plan.barriers = std::reduce(phases->counts.begin(), phases->counts.end());
  return offer_of(job, hardware, plan);
}

}  // namespace tercet::ldpc::gpu
