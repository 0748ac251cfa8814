#include "ldpc/floor/suspects.hpp"

#include <algorithm>
#include <numeric>

#include "ldpc/floor/sets/branching.hpp"
#include "ldpc/floor/sets/stern.hpp"

namespace tercet::ldpc {
namespace {

constexpr std::size_t kSuspectCodewords = 256;
constexpr std::size_t kSuspectSetsPerOddCount = 96;
constexpr int kLargestSuspect = 64;
/// Each about a tenth of a second: ones of H that branching looks at, and trials times n^2 of Stern's search.
constexpr std::uint64_t kSuspectBranchingWork = 1 << 23;
constexpr double kSuspectSternWork = 2e8;

/// The graph without the blocks of columns that are known or unused, which keeps its circulants.
struct OpenGraph {
  explicit OpenGraph(const FloorModel& model) : columns(open_columns(model)), graph(cut_to(model.graph(), columns)) {}

  static std::vector<std::uint32_t> open_columns(const FloorModel& model) {
    const std::vector<std::uint8_t> roles = model.channel({}).roles;
    std::vector<std::uint32_t> columns;
    for (std::uint32_t column = 0; column < model.graph().n(); ++column) {
      const auto block = std::span(roles).subspan(column - column % model.z, model.z);
      if (std::ranges::any_of(block, std::identity())) columns.push_back(column);
    }
    return columns;
  }

  static Code cut_to(const Code& whole, const std::vector<std::uint32_t>& columns) {
    std::vector<Entry> ones;
    for (std::uint32_t place = 0; place < columns.size(); ++place) {
      for (const std::uint32_t row : whole.column(columns[place])) ones.push_back({row, place});
    }
    return ones.empty() ? whole : Code::from_entries(whole.m(), static_cast<std::uint32_t>(columns.size()), ones);
  }

  std::vector<std::uint32_t> columns;  ///< In the whole graph.
  Code graph;
};

/// The weight that is asked for rises until there are enough, and then falls as lighter ones come.
std::vector<SetOrbit> light_codewords(const Code& graph, const StopSignal& stop) {
  if (!fits_stern(graph) || graph.k() == 0) return {};
  SternSearch search(graph);
  const auto lighter = [](const SetOrbit& one, const SetOrbit& other) {
    return one.columns.size() != other.columns.size() ? one.columns.size() < other.columns.size() : one < other;
  };
  std::set<SetOrbit, decltype(lighter)> found;
  const double trials = std::min(kSuspectSternWork / graph.n() / graph.n(), 1000.0);
  std::uint32_t weight = 8;
  for (std::uint64_t trial = 0; static_cast<double>(trial) < trials && !stop.is_set(); ++trial) {
    found.merge(search.run(1, trial, weight, stop));
    while (found.size() > kSuspectCodewords) found.erase(std::prev(found.end()));
    weight = found.size() == kSuspectCodewords ? static_cast<std::uint32_t>(found.rbegin()->columns.size())
                                               : std::min<std::uint32_t>(weight + 2, kLargestSuspect);
  }
  return {found.begin(), found.end()};
}

/// For each number of odd checks, the smallest sets; but none with as many odd checks as a column alone leaves.
std::vector<SetOrbit> small_trapping_sets(const Code& graph, const StopSignal& stop) {
  const auto branching = std::make_shared<const BranchingGraph>(graph);
  Brancher brancher(branching);
  std::vector<SetOrbit> all;
  for (const int odd : {0, 1, 2, 3, 4, 6, 8}) {
    const std::size_t end = all.size() + kSuspectSetsPerOddCount;
    BranchingTask task{
        .kind = odd <= 2 ? SetKind::elementary : SetKind::leafless, .max_odd = odd, .max_work = kSuspectBranchingWork};
    for (task.size = 1; task.size <= std::min<int>(kLargestSuspect, graph.n()) && all.size() < end; ++task.size) {
      ClassCounts found(kSuspectSetsPerOddCount);
      const Brancher::Effort effort = brancher.run(task, {0, branching->pieces()}, stop, found);
      std::vector<SetClass> classes;
      found.move_to(classes, true);
      for (const SetClass& kind : classes) {
        const bool is_new = static_cast<int>(kind.b) > (odd <= 4 ? odd - 1 : odd - 2);
        if (is_new && (kind.a >= kind.b || kind.b <= 2)) all.insert(all.end(), kind.listed.begin(), kind.listed.end());
      }
      if (effort.is_cut_short || effort.work >= task.max_work) break;
      task.max_work -= effort.work;
    }
  }
  return all;
}

}  // namespace

std::set<SetOrbit> find_suspects(const FloorModel& model, const StopSignal& stop) {
  const OpenGraph open(model);
  std::set<SetOrbit> suspects;
  for (const auto search : {light_codewords, small_trapping_sets}) {
    for (SetOrbit& orbit : search(open.graph, stop)) {
      if (open.graph.n() != model.graph().n()) {
        for (std::uint32_t& column : orbit.columns) column = open.columns[column];
      }
      suspects.insert(orbit_of(orbit.columns, model.z));
    }
  }
  return suspects;
}

}  // namespace tercet::ldpc
