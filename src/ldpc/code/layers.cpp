#include "ldpc/code/layers.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "ldpc/code/internals.hpp"

namespace tercet::ldpc {
namespace {

// Smaller block rows give a SIMD register or a warp less to do at once than a colouring does.
constexpr std::uint32_t kLeastGroupedCirculant = 16;

// A column of more ones than this keeps a set of its layers. For the others it is quicker to go through their rows.
constexpr std::size_t kHeavyColumn = 64;

// Sorts one group of rows into layers. Each row joins the smallest layer that it shares no column with, the first of
// equals, or opens another. Results depend on the order of the rows, so this rule must never change.
class RowColourer {
 public:
  // `layer_of` numbers the layers of all groups from 1, and this group's come after the first `earlier_layers`.
  RowColourer(const Code& code, std::vector<std::uint32_t>& layer_of, std::uint32_t earlier_layers)
      : code_(code), layer_of_(layer_of), first_layer_(earlier_layers + 1) {}

  void add(std::uint32_t row) {
    row_heavy_.clear();
    for (const std::uint32_t column : code_.row(row)) {
      if (code_.column(column).size() > kHeavyColumn) {
        row_heavy_.push_back(&heavy_[column]);
        continue;
      }
      for (const std::uint32_t other : code_.column(column)) {
        if (layer_of_[other] >= first_layer_) barred_for_[layer_of_[other] - first_layer_] = row;
      }
    }
    const std::uint32_t layer = smallest_free_layer(row);
    if (layer == members_.size()) {
      members_.emplace_back();
      barred_for_.push_back(row);
    }
    members_[layer].push_back(row);
    layer_of_[row] = first_layer_ + layer;
    for (Candidates* column : row_heavy_) column->taken.insert(layer);
  }

  [[nodiscard]] const std::vector<std::vector<std::uint32_t>>& members() const { return members_; }

 private:
  // The layers that lack some column, by size. They are brought up to date only as a search comes upon them.
  struct Candidates {
    std::unordered_set<std::uint32_t> taken;                  // the layers that have the column
    std::set<std::pair<std::size_t, std::uint32_t>> by_size;  // a layer may have grown since
    std::uint32_t layers_seen = 0;
  };

  std::uint32_t smallest_free_layer(std::uint32_t row) {
    const auto layers = static_cast<std::uint32_t>(members_.size());
    // A column that is in a good part of the layers searches only the others, or its rows would take quadratic time.
    Candidates* search = &all_;
    for (Candidates* column : row_heavy_) {
      if (column->taken.size() > std::max<std::size_t>(search->taken.size(), layers / 16)) search = column;
    }
    const auto& taken = search->taken;
    auto& by_size = search->by_size;
    for (std::uint32_t layer = search->layers_seen; layer < layers; ++layer)
      by_size.emplace(members_[layer].size(), layer);
    search->layers_seen = layers;
    for (auto entry = by_size.begin(); entry != by_size.end();) {
      const std::uint32_t layer = entry->second;
      const auto has_layer = [&](const Candidates* column) { return column->taken.contains(layer); };
      if (taken.contains(layer) || entry->first != members_[layer].size()) {
        if (!taken.contains(layer)) by_size.emplace(members_[layer].size(), layer);
        entry = by_size.erase(entry);
      } else if (barred_for_[layer] == row || std::ranges::any_of(row_heavy_, has_layer)) {
        ++entry;
      } else {
        return layer;
      }
    }
    return layers;
  }

  const Code& code_;
  std::vector<std::uint32_t>& layer_of_;
  std::uint32_t first_layer_;
  std::vector<std::vector<std::uint32_t>> members_;
  std::vector<std::uint32_t> barred_for_;  // for each layer, the last row that a light column kept out of it
  Candidates all_;
  std::unordered_map<std::uint32_t, Candidates> heavy_;
  std::vector<Candidates*> row_heavy_;  // of the row in hand
};

// Group g holds the rows g * group_step + i * row_step.
Layers layers_by_group(const Code& code, std::uint32_t size, std::uint32_t group_step, std::uint32_t row_step) {
  Layers layers;
  std::vector<std::uint32_t> layer_of(code.m());
  for (std::uint32_t group = 0; group < code.m() / size; ++group) {
    RowColourer colourer(code, layer_of, static_cast<std::uint32_t>(layers.starts.size() - 1));
    for (std::uint32_t i = 0; i < size; ++i) colourer.add(group * group_step + i * row_step);
    for (const auto& rows : colourer.members()) {
      layers.rows.insert(layers.rows.end(), rows.begin(), rows.end());
      layers.starts.push_back(static_cast<std::uint32_t>(layers.rows.size()));
    }
  }
  return layers;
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
