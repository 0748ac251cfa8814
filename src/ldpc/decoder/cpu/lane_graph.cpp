#include "ldpc/decoder/cpu/lane_graph.hpp"

#include <algorithm>
#include <numeric>

namespace tercet::ldpc {
namespace {

/// Sets of rows that may be taken in any order.
Layers free_layers(const DecoderJob& job) {
  if (job.options.schedule == Schedule::layered) return job.layers;
  Layers layers{std::vector<std::uint32_t>(job.graph.m())};
  std::iota(layers.rows.begin(), layers.rows.end(), 0U);
  if (!sorts_rows_by_degree(job.options)) layers.starts = layers.rows;
  layers.starts.push_back(job.graph.m());
  return layers;
}

}  // namespace

LaneGraph::LaneGraph(const DecoderJob& job) : columns(job.graph.n()) {
  const auto degree_of = [&](std::uint32_t row) { return static_cast<std::uint32_t>(job.graph.row(row).size()); };
  const bool short_runs = job.options.rule == Rule::spa;
  Layers layers = free_layers(job);
  edge_columns.reserve(job.graph.edges() + kSumProductBundle);
  for (std::size_t layer = 0; layer + 1 < layers.starts.size(); ++layer) {
    const std::span rows(layers.rows.begin() + layers.starts[layer], layers.rows.begin() + layers.starts[layer + 1]);
    if (rows.size() > 1) std::ranges::stable_sort(rows, {}, degree_of);
    bool run_is_open = !runs.empty() && !short_runs;
    for (const std::uint32_t row : rows) {
      const std::uint32_t degree = degree_of(row);
      if (degree == 0) continue;
      if (!run_is_open || runs.back().degree != degree) runs.push_back({degree, 0});
      ++runs.back().rows;
      run_is_open = !short_runs || (runs.back().rows + 1) * degree <= kSumProductRunEdges;
      max_degree = std::max(max_degree, degree);
      std::ranges::copy(job.graph.row(row), std::back_inserter(edge_columns));
    }
  }
  edge_columns.resize(edge_columns.size() + kSumProductBundle);
  if (job.options.schedule == Schedule::flooding) edge_numbers.resize(edge_columns.size());
  std::iota(edge_numbers.begin(), edge_numbers.end(), 0U);
}

// On Zen 4, with 1 MiB of second-level cache for each core and 32 MiB of third-level for all. Only the ratios count.
double edge_vector_seconds(const DecoderOptions& options, std::size_t decoder_bytes, int threads) {
  const double in_cache = is_min_sum(options.rule) ? 2.5e-9 : 8e-9;
  if (decoder_bytes <= 2 << 20) return in_cache;
  return in_cache + (decoder_bytes * threads <= 20 << 20 ? 3e-9 : 12e-9);
}

LaneMask unsatisfied_lanes(const LaneGraph& graph, const LaneMask* decisions, LaneMask lanes) {
  const std::uint32_t* column = graph.edge_columns.data();
  LaneMask satisfied = lanes;
  for (const RowRun run : graph.runs) {
    const std::size_t degree = run.degree;
    for (std::uint32_t row = 0; row < run.rows && satisfied != 0; ++row, column += degree) {
      LaneMask parity = 0;
#pragma GCC unroll 8
      for (std::size_t j = 0; j < degree; ++j) parity ^= decisions[column[j]];
      satisfied &= ~parity;
    }
  }
  return lanes & ~satisfied;
}

}  // namespace tercet::ldpc
