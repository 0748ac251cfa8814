// H as blocks of circulants, for a decoder that takes the rows of a block together.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ldpc/decoder/job.hpp"

namespace tercet::ldpc {

/// Joins row i of its block row to element (i + shift) mod z of a block column.
struct BlockEdge {
  std::uint32_t column = 0;
  std::uint32_t shift = 0;
  bool shares_column = false;  ///< With another edge of its block row.
};

struct BlockRow {
  std::uint32_t first_row = 0;  ///< Its row i is row first_row + i * CirculantGraph::row_step of H.
  /// By rising column of H; but if summarises_rows(), those that share a column come first.
  std::vector<BlockEdge> edges;
  /// Where edges share a column, the layered schedule takes the rows in several turns. This is then each row's turn.
  std::vector<std::uint8_t> turn_of;
  std::uint32_t turns = 1;
};

/// A DVB code has this form once its rows, and its parity columns, are dealt out in turn to m / 360 blocks. One entry
/// is then missing: row 0 lacks the last edge of its block row, which would join it to the last column.
struct CirculantGraph {
  std::uint32_t z = 0;
  std::uint32_t block_columns = 0;
  std::uint32_t row_step = 1;
  std::uint32_t dealt_columns = 0;  ///< DVB: the blocks of parity, which come last.
  std::vector<BlockRow> rows;       ///< In the order of the job's layers. None is empty.

  [[nodiscard]] bool lacks_an_entry() const { return dealt_columns != 0; }
  /// Whether all the rows of a block have their columns in the same order.
  [[nodiscard]] bool is_uniform() const;
};

/// Whether rows that take turns need only the two least magnitudes and the sign of the edges that they do not share.
inline bool summarises_rows(const DecoderOptions& options) {
  return options.schedule == Schedule::layered && is_min_sum(options.rule) && options.rule != Rule::scms;
}

/// Nothing unless H has this form, and the job's layers take one block row after another.
std::optional<CirculantGraph> find_circulant_graph(const DecoderJob& job);

}  // namespace tercet::ldpc
