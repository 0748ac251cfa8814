// The tables and the shape of kernels/general.cl.
#include <algorithm>
#include <bit>
#include <cstring>

#include "ldpc/decoder/gpu/kernels/general.cl.hpp"
#include "ldpc/decoder/gpu/numbers.hpp"
#include "ldpc/decoder/gpu/plan.hpp"

namespace tercet::ldpc::gpu {
namespace {

using Words = std::vector<std::uint32_t>;

struct GeneralShape {
  std::uint32_t lanes = 1;
  std::uint32_t workers = 1;  ///< Threads to a lane.
  std::uint32_t shared_words = 0;
};

/// `width` is the mean number of rows in a layer.
GeneralShape general_shape(const DecoderJob& job, const Hardware& hardware, std::uint32_t width,
                           std::uint32_t state_words) {
  const std::uint32_t most_threads = std::bit_floor(std::min(hardware.max_group_size, 512U));
  const std::uint32_t workers = std::min(std::bit_ceil(width), most_threads);
  // Indices within a group have 31 bits.
  const std::uint32_t most_lanes = std::min(std::bit_floor((1U << 31) / state_words), kWarp);
  if (!hardware.is_gpu) {  // One group size, since a CPU's driver compiles anew for each.
    const std::uint32_t threads = std::min(most_threads, 16U);
    const std::uint32_t lanes = std::min(threads / std::min(workers, threads), most_lanes);
    return {.lanes = lanes, .workers = threads / lanes};
  }

  // Shared memory, wherever what fits there keeps at least four warps at work.
  for (const std::uint32_t words : {state_words, job.graph.n()}) {
    const std::size_t frames = (hardware.shared_bytes / 4 - kVoteWords) / words;
    if (!hardware.is_cuda || frames * std::min(width, workers) < 4 * kWarp) continue;
    // Several small groups hide one another's barriers.
    const std::uint32_t enough = std::max(most_threads / std::bit_floor(static_cast<std::uint32_t>(frames)) * 2, kWarp);
    return {.lanes = ceil_div(kWarp, workers), .workers = std::min(workers, enough), .shared_words = words};
  }

  // Without structure, neighbouring rows read scattered columns, and only 8 lanes fill a 32-byte sector.
  const bool scattered = job.graph.quasi_cyclic() == nullptr && !has_dvb_structure(job.graph);
  const std::uint32_t lanes = std::min(std::max(ceil_div(kWarp, workers), scattered ? 8U : 1U), most_lanes);
  return {.lanes = lanes, .workers = std::clamp(workers, kWarp / lanes, most_threads / lanes)};
}

std::uint32_t append_table(Words& tables, const Words& table) {
  const auto start = static_cast<std::uint32_t>(tables.size());
  tables.insert(tables.end(), table.begin(), table.end());
  return start;
}

/// Lays bands out as the kernel's Band says, and keeps for each place the index that its edge has in `starts`.
struct BandList {
  Words bands;
  Words nodes;
  Words entries;

  void add(const NodeBand& band, std::span<const std::uint32_t> starts) {
    for (const std::size_t field : {nodes.size(), band.nodes.size(), std::size_t{band.degree}, entries.size()}) {
      bands.push_back(static_cast<std::uint32_t>(field));
    }
    append_table(nodes, band.nodes);
    for (std::uint32_t i = 0; i < band.degree; ++i) {
      for (const std::uint32_t node : band.nodes) entries.push_back(starts[node] + i);
    }
  }
  [[nodiscard]] std::uint32_t count() const { return static_cast<std::uint32_t>(bands.size() / 4); }
};

/// `row_edges` has the graph's edge for each of the kernel's.
void add_column_tables(const Code& graph, const Words& row_edges, GeneralLayout& layout, Words& tables) {
  Words place_of_edge(graph.edges());
  for (std::uint32_t place = 0; place < row_edges.size(); ++place) place_of_edge[row_edges[place]] = place;
  BandList columns;
  for (const NodeBand& band : bands_by_degree(graph.column_starts())) columns.add(band, graph.column_starts());
  const auto column_edges = graph.column_edges();
  for (std::uint32_t& entry : columns.entries) entry = place_of_edge[column_edges[entry]];
  layout.column_band_count = columns.count();
  layout.column_bands = append_table(tables, columns.bands);
  layout.band_columns = append_table(tables, columns.nodes);
  layout.column_edges = append_table(tables, columns.entries);
}

using BandsOfLayers = std::vector<std::vector<NodeBand>>;

Words general_tables(const Code& graph, const BandsOfLayers& layers, GeneralLayout layout) {
  BandList rows;
  Words layer_starts{0};
  for (const auto& layer : layers) {
    for (const NodeBand& band : layer) rows.add(band, graph.row_starts());
    layer_starts.push_back(rows.count());
  }
  Words tables(sizeof layout / 4);
  layout.row_bands = append_table(tables, rows.bands);
  layout.layer_starts = append_table(tables, layer_starts);
  if (layout.flooding != 0) add_column_tables(graph, rows.entries, layout, tables);
  const auto row_columns = graph.row_columns();
  for (std::uint32_t& entry : rows.entries) entry = row_columns[entry];
  layout.edge_columns = append_table(tables, rows.entries);
  std::memcpy(tables.data(), &layout, sizeof layout);
  return tables;
}

Plan general_plan(const DecoderJob& job, const Hardware& hardware, const std::shared_ptr<const BandsOfLayers>& layers) {
  const Code& graph = job.graph;
  GeneralLayout layout{};
  layout.flooding = job.options.schedule == Schedule::flooding ? 1 : 0;
  layout.edges = graph.edges();
  layout.layers = static_cast<std::uint32_t>(layers->size());
  layout.state_words = graph.n() * (1 + layout.flooding) + graph.edges() * (job.options.rule == Rule::scms ? 2 : 1);
  const std::uint32_t width = std::max(graph.m() / std::max(layout.layers, 1U), 1U);
  const GeneralShape shape = general_shape(job, hardware, width, layout.state_words);
  layout.shared_words = shape.shared_words;

  Plan plan;
  plan.name = "general";
  plan.source = &kernels::general;
  plan.make_tables = [&graph, layers, layout] { return general_tables(graph, *layers, layout); };
  plan.group_size = shape.lanes * shape.workers;
  plan.group_frames = shape.lanes;
  plan.shared_bytes = 4 * (kVoteWords + std::size_t{shape.shared_words} * shape.lanes);
  plan.scratch_bytes = std::size_t{4} * (layout.state_words - shape.shared_words) * shape.lanes;
  plan.pace = shape.shared_words == layout.state_words ? 1.5e9 : shape.shared_words != 0 ? 0.9e9 : 0.45e9;
  plan.barriers = layout.layers + layout.flooding;
  plan.barrier_seconds = 1e-6;
  return plan;
}

}  // namespace

std::optional<DeviceOffer> offer_general(const DecoderJob& job, const Hardware& hardware, bool /*soft*/) {
  const auto layers = std::make_shared<const BandsOfLayers>(row_bands_by_layer(job));
  DeviceOffer offer = offer_of(job, hardware, general_plan(job, hardware, layers));
  // Only the device knows how large a group this kernel can have.
  offer.start = [&job, hardware = Hardware(hardware), layers](Gpu& gpu) mutable {
    hardware.max_group_size = gpu.load(kernels::general).kernel("decode").max_group_size();
    return start_plan(job, general_plan(job, hardware, layers), gpu);
  };
  return offer;
}

}  // namespace tercet::ldpc::gpu
