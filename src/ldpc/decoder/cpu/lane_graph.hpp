// H in the order in which the CPU decoder walks it.
#pragma once

#include <cstdint>
#include <vector>

#include "ldpc/common/frames.hpp"
#include "ldpc/decoder/job.hpp"

namespace tercet::ldpc {

/// Consecutive rows that have the same degree, and so take the same unrolled loop.
struct RowRun {
  std::uint32_t degree = 0;  ///< Never 0.
  std::uint32_t rows = 0;
};

/// Under sum-product a run of several rows has at most this many edges (24 to 144 do about equally well on Zen 3), and
/// its rows do not depend on one another.
inline constexpr std::uint32_t kSumProductRunEdges = 72;
/// Sum-product takes edges this many at a time (the best of 1 to 6 there).
inline constexpr std::uint32_t kSumProductBundle = 3;

/// Whether the flooding schedule takes rows, and so adds their messages, by rising degree. The min-sum rules are
/// defined to the bit, and so is the order of their sums.
inline bool sorts_rows_by_degree(const DecoderOptions& options) { return options.rule == Rule::spa; }

/// Rows are sorted by degree within a layer, and under flooding sum-product throughout. Edges are numbered in that
/// order.
struct LaneGraph {
  explicit LaneGraph(const DecoderJob& job);

  std::uint32_t columns = 0;
  std::uint32_t max_degree = 0;
  std::vector<RowRun> runs;
  std::vector<std::uint32_t> edge_columns;  ///< Padded, so that a bundle may start at any edge.
  std::vector<std::uint32_t> edge_numbers;  ///< Flooding: 0, 1, 2, ..., as many.
};

/// About how long a row kernel takes for one vector of one edge, where so many threads have a decoder of this size.
double edge_vector_seconds(const DecoderOptions& options, std::size_t decoder_bytes, int threads);

/// Those of `lanes` whose decisions, one mask a column, fail a check.
LaneMask unsatisfied_lanes(const LaneGraph& graph, const LaneMask* decisions, LaneMask lanes);

}  // namespace tercet::ldpc
