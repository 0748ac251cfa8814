#include "ldpc/code/layers.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "ldpc/code/internals.hpp"

namespace tercet::ldpc {
namespace {

// Smaller block rows give a SIMD register or a warp less to do at once than a colouring does.
constexpr std::uint32_t kLeastGroupedCirculant = 16;

// Sorts groups of rows into layers. Results depend on the order of the rows, so this rule must never change.
class RowColourer {
 public:
  explicit RowColourer(const Code& code) : code_(code), layer_of_(code.m(), kUnplaced) {}

  // Each row joins the smallest of the group's layers that it shares no column with, or opens another.
  void add_group(std::span<const std::uint32_t> rows) {
    const std::size_t first_layer = layers_.starts.size() - 1;
    std::vector<std::vector<std::uint32_t>> members;
    std::vector<std::uint32_t> barred_for;  // for each layer, the last row that could not join it
    for (const std::uint32_t row : rows) {
      for (const std::uint32_t column : code_.row(row)) {
        for (const std::uint32_t other : code_.column(column)) {
          const std::uint32_t layer = layer_of_[other];
          if (layer != kUnplaced && layer >= first_layer) barred_for[layer - first_layer] = row;
        }
      }
      std::size_t best = members.size();
      for (std::size_t i = 0; i < members.size(); ++i) {
        if (barred_for[i] != row && (best == members.size() || members[i].size() < members[best].size())) best = i;
      }
      if (best == members.size()) {
        members.emplace_back();
        barred_for.push_back(kUnplaced);
      }
      members[best].push_back(row);
      layer_of_[row] = static_cast<std::uint32_t>(first_layer + best);
    }
    for (const auto& layer : members) {
      layers_.rows.insert(layers_.rows.end(), layer.begin(), layer.end());
      layers_.starts.push_back(static_cast<std::uint32_t>(layers_.rows.size()));
    }
  }

  Layers finish() && { return std::move(layers_); }

 private:
  static constexpr std::uint32_t kUnplaced = UINT32_MAX;

  const Code& code_;
  std::vector<std::uint32_t> layer_of_;
  Layers layers_;
};

// Group g holds the rows g * group_step + i * row_step.
Layers layers_by_group(const Code& code, std::uint32_t size, std::uint32_t group_step, std::uint32_t row_step) {
  RowColourer colourer(code);
  std::vector<std::uint32_t> rows(size);
  for (std::uint32_t group = 0; group < code.m() / size; ++group) {
    for (std::uint32_t i = 0; i < size; ++i) rows[i] = group * group_step + i * row_step;
    colourer.add_group(rows);
  }
  return std::move(colourer).finish();
}

}  // namespace

Layers natural_layers(const Code& code) {
  const QuasiCyclic* blocks = code.quasi_cyclic();
  const std::uint32_t step = blocks != nullptr && has_single_circulants(*blocks) ? blocks->z : 1;
  const auto starts = code.row_starts();
  Layers layers;
  layers.rows.resize(code.m());
  std::iota(layers.rows.begin(), layers.rows.end(), 0U);
  std::vector<std::size_t> last_layer(code.n());  // from 1: the last layer that holds each column
  for (std::uint32_t row = 0; row < code.m(); row += step) {
    const auto columns = code.row_columns().subspan(starts[row], starts[row + step] - starts[row]);
    if (std::ranges::any_of(columns, [&](auto column) { return last_layer[column] == layers.starts.size(); })) {
      layers.starts.push_back(row);
    }
    for (const std::uint32_t column : columns) last_layer[column] = layers.starts.size();
  }
  layers.starts.push_back(code.m());
  return layers;
}

Layers grouped_layers(const Code& code) {
  if (has_dvb_structure(code)) return layers_by_group(code, kDvbGroup, 1, code.m() / kDvbGroup);
  if (const QuasiCyclic* blocks = code.quasi_cyclic(); blocks != nullptr && blocks->z >= kLeastGroupedCirculant) {
    return layers_by_group(code, blocks->z, blocks->z, 1);
  }
  return layers_by_group(code, code.m(), 0, 1);
}

}  // namespace tercet::ldpc
