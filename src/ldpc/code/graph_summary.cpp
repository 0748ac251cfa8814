// Degrees, girth and 4-cycles of a Tanner graph.
#include <algorithm>
#include <map>
#include <numeric>

#include "tercet/ldpc/matrices.hpp"

namespace tercet::ldpc {
namespace {

std::vector<DegreeCount> count_degrees(std::span<const std::uint32_t> starts) {
  std::map<std::uint32_t, std::uint32_t> counts;
  for (std::size_t i = 1; i < starts.size(); ++i) ++counts[starts[i] - starts[i - 1]];
  std::vector<DegreeCount> list;
  list.reserve(counts.size());
  for (const auto& [degree, count] : counts) list.push_back({degree, count});
  return list;
}

// Columns are nodes 0 .. n - 1 and rows follow. A search removes each node once it has dealt with the cycles through
// it. Taking heavy nodes first keeps a few of them from making the work quadratic (Chiba and Nishizeki).
class ShrinkingGraph {
 public:
  explicit ShrinkingGraph(const Code& code) : code_(code), degree_(code.n() + code.m()), order_(degree_.size()) {
    std::iota(order_.begin(), order_.end(), 0U);
    for (const std::uint32_t node : order_) degree_[node] = static_cast<std::uint32_t>(adjacent(node).size());
    std::ranges::stable_sort(order_, std::greater(), [&](std::uint32_t node) { return degree_[node]; });
    for (const std::uint32_t node : order_) {
      if (degree_[node] == 1) remove(node);
    }
  }

  [[nodiscard]] const std::vector<std::uint32_t>& heaviest_first() const { return order_; }
  [[nodiscard]] bool contains(std::uint32_t node) const { return degree_[node] != 0; }

  template <typename Visit>
  void for_neighbours(std::uint32_t node, Visit visit) const {
    const std::uint32_t offset = node < code_.n() ? code_.n() : 0;
    for (const std::uint32_t index : adjacent(node)) {
      if (contains(index + offset)) visit(index + offset);
    }
  }

  // Also removes whatever is left hanging, and so on no cycle.
  void remove(std::uint32_t first) {
    for (hanging_.assign(1, first); !hanging_.empty();) {
      const std::uint32_t node = hanging_.back();
      hanging_.pop_back();
      degree_[node] = 0;
      for_neighbours(node, [&](std::uint32_t next) {
        if (--degree_[next] == 1) hanging_.push_back(next);
      });
    }
  }

 private:
  [[nodiscard]] std::span<const std::uint32_t> adjacent(std::uint32_t node) const {
    return node < code_.n() ? code_.column(node) : code_.row(node - code_.n());
  }

  const Code& code_;
  std::vector<std::uint32_t> degree_;
  std::vector<std::uint32_t> order_;
  std::vector<std::uint32_t> hanging_;
};

std::uint64_t count_four_cycles(ShrinkingGraph graph) {
  std::uint64_t cycles = 0;
  std::vector<std::uint32_t> paths(graph.heaviest_first().size());  // of length 2, from the root
  std::vector<std::uint32_t> reached;
  for (const std::uint32_t root : graph.heaviest_first()) {
    if (!graph.contains(root)) continue;
    graph.for_neighbours(root, [&](std::uint32_t middle) {
      graph.for_neighbours(middle, [&](std::uint32_t far) {
        if (far == root) return;
        if (paths[far] == 0) reached.push_back(far);
        cycles += paths[far]++;
      });
    });
    for (const std::uint32_t far : reached) paths[far] = 0;
    reached.clear();
    graph.remove(root);
  }
  return cycles;
}

// Needs: no cycle of length 4.
std::optional<std::uint32_t> shortest_cycle(ShrinkingGraph graph) {
  constexpr std::uint32_t kFar = UINT32_MAX;
  std::uint32_t best = kFar;
  std::vector<std::uint32_t> depth(graph.heaviest_first().size(), kFar);
  std::vector<std::uint32_t> queue;
  for (const std::uint32_t root : graph.heaviest_first()) {
    if (best == 6) break;
    if (!graph.contains(root)) continue;
    queue.assign(1, root);
    depth[root] = 0;
    // The graph is bipartite, so a cycle shows as a node reached twice from the level above it.
    for (std::size_t head = 0; head < queue.size() && 2 * (depth[queue[head]] + 1) < best; ++head) {
      const std::uint32_t next_depth = depth[queue[head]] + 1;
      graph.for_neighbours(queue[head], [&](std::uint32_t next) {
        if (depth[next] == next_depth) best = 2 * next_depth;
        if (depth[next] != kFar) return;
        depth[next] = next_depth;
        queue.push_back(next);
      });
    }
    for (const std::uint32_t node : queue) depth[node] = kFar;
    graph.remove(root);
  }
  return best == kFar ? std::nullopt : std::optional(best);
}

}  // namespace

GraphSummary summarize_graph(const Code& code) {
  const ShrinkingGraph graph(code);
  const std::uint64_t cycles4 = count_four_cycles(graph);
  return {count_degrees(code.column_starts()), count_degrees(code.row_starts()),
          cycles4 != 0 ? 4 : shortest_cycle(graph), cycles4};
}

}  // namespace tercet::ldpc
