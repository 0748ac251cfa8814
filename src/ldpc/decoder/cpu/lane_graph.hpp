// H in the order in which the CPU decoder walks it.
#pragma once

#include <cstdint>
#include <vector>

#include "ldpc/decoder/backend.hpp"

namespace tercet::ldpc {

/// Rows in a row that have the same degree, and so take the same unrolled loop.
struct RowRun {
  std::uint32_t degree = 0;  ///< Never 0.
  std::uint32_t rows = 0;
};

/// Rows are sorted by degree wherever their order does not change the result. Edges are numbered in that order.
struct LaneGraph {
  explicit LaneGraph(const Setup& setup);

  std::uint32_t columns = 0;
  std::uint32_t max_degree = 0;
  std::vector<RowRun> runs;
  std::vector<std::uint32_t> edge_columns;

  /// Flooding only: column c has the edges column_edges[column_starts[c] .. column_starts[c + 1]), by rising row of H.
  std::vector<std::uint32_t> column_starts;
  std::vector<std::uint32_t> column_edges;
};

/// Bit l stands for SIMD lane l.
using LaneMask = std::uint64_t;

/// Those of `lanes` whose decisions, one mask a column, fail a check.
LaneMask unsatisfied_lanes(const LaneGraph& graph, const LaneMask* decisions, LaneMask lanes);

}  // namespace tercet::ldpc
