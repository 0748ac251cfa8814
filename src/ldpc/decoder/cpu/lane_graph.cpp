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
  // The min-sum rules are defined to the bit, and so is the order of their sums.
  if (job.options.rule != Rule::spa) layers.starts = layers.rows;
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
