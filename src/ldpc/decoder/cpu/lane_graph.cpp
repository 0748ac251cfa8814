#include "ldpc/decoder/cpu/lane_graph.hpp"

#include <algorithm>
#include <numeric>

namespace tercet::ldpc {
namespace {

std::vector<std::uint32_t> rows_by_degree(const Setup& setup) {
  const auto starts = setup.graph.row_starts();
  const auto degree = [&](std::uint32_t row) { return starts[row + 1] - starts[row]; };
  Layers layers = setup.layers;
  if (setup.options.schedule == Schedule::flooding) {
    layers = {std::vector<std::uint32_t>(setup.graph.m()), {0, setup.graph.m()}};
    std::iota(layers.rows.begin(), layers.rows.end(), 0U);
  }
  for (std::size_t layer = 0; layer + 1 < layers.starts.size(); ++layer) {
    std::ranges::stable_sort(layers.rows.begin() + layers.starts[layer], layers.rows.begin() + layers.starts[layer + 1],
                             {}, degree);
  }
  return layers.rows;
}

}  // namespace

LaneGraph::LaneGraph(const Setup& setup) : columns(setup.graph.n()) {
  const Code& graph = setup.graph;
  std::vector<std::uint32_t> first_edges(graph.m());
  edge_columns.reserve(graph.edges());
  for (const std::uint32_t row : rows_by_degree(setup)) {
    const auto row_columns = graph.row(row);
    const auto degree = static_cast<std::uint32_t>(row_columns.size());
    if (degree == 0) continue;
    if (runs.empty() || runs.back().degree != degree) runs.push_back({degree, 0});
    ++runs.back().rows;
    max_degree = std::max(max_degree, degree);
    first_edges[row] = static_cast<std::uint32_t>(edge_columns.size());
    edge_columns.insert(edge_columns.end(), row_columns.begin(), row_columns.end());
  }
  if (setup.options.schedule != Schedule::flooding) return;

  column_starts.assign(graph.column_starts().begin(), graph.column_starts().end());
  column_edges.assign(graph.column_edges().begin(), graph.column_edges().end());
  const auto rows = graph.column_rows();
  const auto row_starts = graph.row_starts();
  for (std::size_t i = 0; i < column_edges.size(); ++i) column_edges[i] += first_edges[rows[i]] - row_starts[rows[i]];
}

LaneMask unsatisfied_lanes(const LaneGraph& graph, const LaneMask* decisions, LaneMask lanes) {
  const std::uint32_t* column = graph.edge_columns.data();
  LaneMask satisfied = lanes;
  for (const RowRun& run : graph.runs) {
    for (std::uint32_t row = 0; row < run.rows && satisfied != 0; ++row, column += run.degree) {
      LaneMask parity = 0;
#pragma GCC unroll 8
      for (std::uint32_t j = 0; j < run.degree; ++j) parity ^= decisions[column[j]];
      satisfied &= ~parity;
    }
  }
  return lanes & ~satisfied;
}

}  // namespace tercet::ldpc
