// Random regular codes and progressive edge growth. Users cite a code by its seed, so the matrices must never change.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>
#include <utility>

#include "ldpc/code/internals.hpp"
#include "tercet/error.hpp"
#include "tercet/ldpc/matrices.hpp"

namespace tercet::ldpc {
namespace {

// The standard fixes mt19937_64's output, but not what its distributions make of it.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}
  std::uint32_t below(std::size_t bound) { return static_cast<std::uint32_t>(engine_() % bound); }

 private:
  std::mt19937_64 engine_;
};

// Edge e belongs to column e / column_degree for good; edges only ever exchange their rows, which keeps all degrees.
class RegularGraph {
 public:
  RegularGraph(std::uint32_t n, std::uint32_t column_degree, std::uint32_t row_degree, std::uint64_t seed)
      : column_degree_(column_degree),
        row_degree_(row_degree),
        edges_(n * column_degree),
        m_(edges_ / row_degree),
        row_of_(edges_),
        dice_(seed) {
    for (std::uint32_t edge = 0; edge < edges_; ++edge) row_of_[edge] = edge % m_;
    // A shuffle that skips the exchanges which would double an edge. The second pass makes up for those.
    for (int pass = 0; pass < 2; ++pass) {
      for (std::uint32_t edge = 0; edge < edges_; ++edge) {
        const std::uint32_t other = dice_.below(edge + 1);
        if (can_exchange(edge, other)) std::swap(row_of_[edge], row_of_[other]);
      }
    }
    columns_of_.resize(edges_);
    std::vector<std::uint32_t> filled(m_);
    for (std::uint32_t edge = 0; edge < edges_; ++edge) {
      columns_of(row_of_[edge])[filled[row_of_[edge]]++] = edge / column_degree_;
    }
  }

  // An exchange is kept only if neither edge is then on a 4-cycle, so each one lowers their number.
  void remove_four_cycles() {
    constexpr int kTriesPerEdge = 2000;
    int failures_left = 100;  // past this many, the code is too dense for the search to be worth its time
    for (std::uint32_t edge = 0; edge < edges_ && failures_left > 0; ++edge) {
      bool cured = !on_four_cycle(edge);
      for (int tries = 0; !cured && tries < kTriesPerEdge; ++tries) {
        const std::uint32_t other = dice_.below(edges_);
        if (!can_exchange(edge, other)) continue;
        exchange(edge, other);
        cured = !on_four_cycle(edge) && !on_four_cycle(other);
        if (!cured) exchange(edge, other);
      }
      if (!cured) --failures_left;
    }
  }

  Code finish(std::string name) && {
    std::vector<std::uint32_t> starts(m_ + 1);
    for (std::uint32_t row = 0; row <= m_; ++row) starts[row] = row * row_degree_;
    return Code::from_rows(edges_ / column_degree_, std::move(starts), std::move(columns_of_), std::move(name));
  }

 private:
  std::span<std::uint32_t> rows_of(std::uint32_t column) {
    return std::span(row_of_).subspan(std::size_t{column} * column_degree_, column_degree_);
  }
  std::span<std::uint32_t> columns_of(std::uint32_t row) {
    return std::span(columns_of_).subspan(std::size_t{row} * row_degree_, row_degree_);
  }
  bool joined(std::uint32_t column, std::uint32_t row) { return std::ranges::count(rows_of(column), row) != 0; }

  bool can_exchange(std::uint32_t a, std::uint32_t b) {
    return !joined(a / column_degree_, row_of_[b]) && !joined(b / column_degree_, row_of_[a]);
  }

  void exchange(std::uint32_t a, std::uint32_t b) {
    std::iter_swap(std::ranges::find(columns_of(row_of_[a]), a / column_degree_),
                   std::ranges::find(columns_of(row_of_[b]), b / column_degree_));
    std::swap(row_of_[a], row_of_[b]);
  }

  bool on_four_cycle(std::uint32_t edge) {
    const std::uint32_t column = edge / column_degree_;
    for (const std::uint32_t other : columns_of(row_of_[edge])) {
      if (other == column) continue;
      for (const std::uint32_t row : rows_of(other)) {
        if (row != row_of_[edge] && joined(column, row)) return true;
      }
    }
    return false;
  }

  std::uint32_t column_degree_;
  std::uint32_t row_degree_;
  std::uint32_t edges_;
  std::uint32_t m_;
  std::vector<std::uint32_t> row_of_;
  std::vector<std::uint32_t> columns_of_;
  Dice dice_;
};

// Joins each column to the row that is farthest from it in the graph so far; of several, to one of the least degree.
class EdgeGrower {
 public:
  EdgeGrower(std::uint32_t n, std::uint32_t m, std::size_t horizon, std::uint64_t seed)
      : rows_of_(n),
        columns_of_(m),
        by_degree_(1, std::vector<std::uint32_t>(m)),
        place_(m),
        row_seen_(m),
        column_seen_(n),
        horizon_(horizon),
        dice_(seed) {
    std::iota(place_.begin(), place_.end(), 0U);
    by_degree_[0] = place_;
  }

  void add_edge(std::uint32_t column) {
    const std::uint32_t row = farthest_row(column);
    const std::size_t degree = columns_of_[row].size();
    if (by_degree_.size() == degree + 1) by_degree_.emplace_back();
    auto& peers = by_degree_[degree];
    place_[peers.back()] = place_[row];
    peers[place_[row]] = peers.back();
    peers.pop_back();
    place_[row] = static_cast<std::uint32_t>(by_degree_[degree + 1].size());
    by_degree_[degree + 1].push_back(row);
    rows_of_[column].push_back(row);
    columns_of_[row].push_back(column);
    ones_.push_back({row, column});
  }

  [[nodiscard]] const std::vector<Entry>& ones() const { return ones_; }

 private:
  std::uint32_t farthest_row(std::uint32_t column) {
    ++search_;
    queue_.clear();
    visit(column);
    const std::size_t own_rows = queue_.size();  // always followed, so that no horizon lets in a needless 4-cycle
    std::size_t level_start = 0;
    for (std::size_t head = 0, level_end = 0; head < queue_.size() && queue_.size() < columns_of_.size(); ++head) {
      if (head >= own_rows && queue_.size() >= horizon_) break;
      if (head == level_end) level_start = level_end = queue_.size();
      for (const std::uint32_t next : columns_of_[queue_[head]]) visit(next);
    }
    return queue_.size() < columns_of_.size() ? lightest_unseen() : lightest_of(std::span(queue_).subspan(level_start));
  }

  void visit(std::uint32_t column) {
    if (std::exchange(column_seen_[column], search_) == search_) return;
    for (const std::uint32_t row : rows_of_[column]) {
      if (std::exchange(row_seen_[row], search_) != search_) queue_.push_back(row);
    }
  }

  std::uint32_t lightest_of(std::span<std::uint32_t> rows) {
    const std::size_t start = dice_.below(rows.size());
    std::rotate(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(start), rows.end());
    return *std::ranges::min_element(rows, {}, [&](std::uint32_t row) { return columns_of_[row].size(); });
  }

  // Needs: some row is unseen.
  std::uint32_t lightest_unseen() {
    for (std::size_t degree = 0;; ++degree) {
      const auto& rows = by_degree_[degree];
      const std::size_t start = rows.empty() ? 0 : dice_.below(rows.size());
      for (std::size_t i = 0; i < rows.size(); ++i) {
        if (const std::uint32_t row = rows[(start + i) % rows.size()]; row_seen_[row] != search_) return row;
      }
    }
  }

  std::vector<std::vector<std::uint32_t>> rows_of_;
  std::vector<std::vector<std::uint32_t>> columns_of_;
  std::vector<std::vector<std::uint32_t>> by_degree_;  // the rows of each degree
  std::vector<std::uint32_t> place_;                   // of each row in its list there
  std::vector<std::uint32_t> row_seen_;                // the last search that reached it
  std::vector<std::uint32_t> column_seen_;
  std::vector<std::uint32_t> queue_;
  std::vector<Entry> ones_;
  std::uint32_t search_ = 0;
  std::size_t horizon_;  // a search ends once it has seen this many rows, and all others count as equally far
  Dice dice_;
};

// Rounding the running total, not each share, makes the counts add up to n.
std::vector<DegreeCount> apportion_columns(std::uint32_t n, std::uint32_t m, const std::vector<DegreeShare>& shares) {
  std::map<std::uint32_t, double> by_degree;
  for (const auto& [degree, share] : shares) {
    if (degree < 1 || degree > std::min(m, kMaxMadeDegree)) {
      throw UsageError(
          fmt::format("a column degree must be from 1 to {}, not {}", std::min(m, kMaxMadeDegree), degree));
    }
    if (!(share >= 0))
      throw UsageError(fmt::format("degree {} has the share {}, which is not 0 or more", degree, share));
    if (!by_degree.emplace(degree, share).second) throw UsageError(fmt::format("degree {} is given twice", degree));
  }
  double total = 0;
  for (const auto& entry : by_degree) total += entry.second;
  if (total == 0 || !std::isfinite(total)) throw UsageError("the degrees' shares must have a finite sum above 0");
  std::vector<DegreeCount> counts;
  double running = 0;
  std::uint32_t placed = 0;
  for (const auto& [degree, share] : by_degree) {
    running += share;
    const auto until = static_cast<std::uint32_t>(std::llround(running / total * n));
    counts.push_back({degree, until - placed});
    placed = until;
  }
  return counts;
}

}  // namespace

Code make_regular(std::uint32_t n, std::uint32_t column_degree, std::uint32_t row_degree, std::uint64_t seed) {
  if (column_degree < 1 || column_degree >= row_degree || row_degree > std::min(n, kMaxMadeDegree)) {
    throw UsageError(fmt::format("a regular code needs 1 <= column degree < row degree <= {}, not {} and {}",
                                 std::min(n, kMaxMadeDegree), column_degree, row_degree));
  }
  const std::uint64_t edges = std::uint64_t{n} * column_degree;
  if (edges % row_degree != 0) {
    throw UsageError(fmt::format("the length of a ({},{}) code must be a multiple of {}, which {} is not",
                                 column_degree, row_degree, row_degree / std::gcd(column_degree, row_degree), n));
  }
  check_matrix_size(edges / row_degree, n, edges);
  RegularGraph graph(n, column_degree, row_degree, seed);
  graph.remove_four_cycles();
  return std::move(graph).finish(fmt::format("regular-{}-{}-{}-seed{}", n, column_degree, row_degree, seed));
}

std::vector<DegreeShare> from_edge_perspective(std::vector<DegreeShare> edge_shares) {
  for (auto& [degree, share] : edge_shares) share /= std::max(degree, 1U);
  return edge_shares;
}

Code make_peg(std::uint32_t n, std::uint32_t m, const std::vector<DegreeShare>& column_degrees, std::uint64_t seed,
              const std::stop_token& stop) {
  check_matrix_size(m, n, 0);
  if (m >= n) throw UsageError(fmt::format("a code needs fewer rows than columns, not {} and {}", m, n));
  const std::vector<DegreeCount> counts = apportion_columns(n, m, column_degrees);
  std::uint64_t edges = 0;
  for (const auto& [degree, count] : counts) edges += std::uint64_t{degree} * count;
  check_matrix_size(m, n, edges);

  // Full searches take edges * m steps. Bounding the total keeps long codes to seconds, and leaves exact those up
  // to about 16,000 bits.
  constexpr std::uint64_t kSearchSteps = 400'000'000;
  EdgeGrower grower(n, m, kSearchSteps / edges, seed);
  std::uint32_t column = n;
  for (const auto& [degree, count] : counts) {
    for (std::uint32_t i = 0; i < count; ++i) {
      if (stop.stop_requested()) throw Cancelled();
      --column;
      for (std::uint32_t edge = 0; edge < degree; ++edge) grower.add_edge(column);
    }
  }
  return Code::from_entries(m, n, grower.ones(), fmt::format("peg-{}-{}-seed{}", n, m, seed));
}

}  // namespace tercet::ldpc
