#include "ldpc/decoder/cpu/circulant_graph.hpp"

#include <algorithm>

namespace tercet::ldpc {
namespace {

/// With more turns than this, each has too few rows to be worth a pass over all of them.
constexpr std::uint32_t kMostTurns = 16;

CirculantGraph graph_of_circulants(const QuasiCyclic& blocks) {
  CirculantGraph graph{.z = blocks.z, .block_columns = blocks.block_columns};
  for (std::uint32_t row = 0; row < blocks.block_rows; ++row) graph.rows.push_back({.first_row = row * blocks.z});
  for (const auto& [row, column, shift] : blocks.circulants) graph.rows[row].edges.push_back({column, shift});
  return graph;
}

CirculantGraph graph_of_dvb(const Code& code) {
  const std::uint32_t k = code.n() - code.m();
  const std::uint32_t q = code.m() / kDvbGroup;
  CirculantGraph graph{.z = kDvbGroup, .block_columns = code.n() / kDvbGroup, .row_step = q, .dealt_columns = q};
  for (std::uint32_t row = 0; row < q; ++row) {
    std::vector<BlockEdge>& edges = graph.rows.emplace_back(BlockRow{.first_row = row}).edges;
    for (const std::uint32_t column : code.row(row)) {
      edges.push_back(column < k ? BlockEdge{column / kDvbGroup, column % kDvbGroup}
                                 : BlockEdge{k / kDvbGroup + column - k, 0});
    }
  }
  graph.rows[0].edges.push_back({graph.block_columns - 1, kDvbGroup - 1});
  return graph;
}

/// Returns false if the layers do not fit the blocks.
bool assign_turns(CirculantGraph& graph, const Layers& layers) {
  std::size_t at = 0;
  std::size_t layer = 0;
  for (BlockRow& row : graph.rows) {
    const bool takes_turns = std::ranges::any_of(row.edges, &BlockEdge::shares_column);
    if (takes_turns) row.turn_of.resize(graph.z);
    for (std::uint32_t count = 0; count < graph.z; ++count, ++at) {
      const bool starts_layer = at == layers.starts[layer];
      if (starts_layer) ++layer;
      const std::uint32_t distance = layers.rows[at] - row.first_row;
      if (distance % graph.row_step != 0 || distance / graph.row_step >= graph.z) return false;
      if (!takes_turns) continue;
      if (starts_layer && count != 0 && ++row.turns > kMostTurns) return false;
      row.turn_of[distance / graph.row_step] = static_cast<std::uint8_t>(row.turns - 1);
    }
  }
  return true;
}

}  // namespace

bool CirculantGraph::is_uniform() const {
  return !lacks_an_entry() && std::ranges::none_of(rows, [](const BlockRow& row) {
    return std::ranges::any_of(row.edges, &BlockEdge::shares_column);
  });
}

std::optional<CirculantGraph> find_circulant_graph(const DecoderJob& job) {
  const Code& code = job.graph;
  const bool is_dvb = code.m() > kDvbGroup && has_dvb_structure(code);
  if (!is_dvb && code.quasi_cyclic() == nullptr) return std::nullopt;
  CirculantGraph graph = is_dvb ? graph_of_dvb(code) : graph_of_circulants(*code.quasi_cyclic());
  for (BlockRow& row : graph.rows) {
    for (std::size_t j = 1; j < row.edges.size(); ++j) {
      if (row.edges[j].column == row.edges[j - 1].column)
        row.edges[j].shares_column = row.edges[j - 1].shares_column = true;
    }
    if (summarises_rows(job.options)) std::ranges::stable_partition(row.edges, &BlockEdge::shares_column);
  }
  if (job.options.schedule == Schedule::layered && !assign_turns(graph, job.layers)) return std::nullopt;
  std::erase_if(graph.rows, [](const BlockRow& row) { return row.edges.empty(); });
  return graph;
}

}  // namespace tercet::ldpc
