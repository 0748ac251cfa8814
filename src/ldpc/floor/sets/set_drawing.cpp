// Draws a set as its part of the Tanner graph, with distances on the page as near as may be to those in the graph.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <map>
#include <random>

#include "runtime/plot.hpp"
#include "tercet/ldpc/sets.hpp"

namespace tercet::ldpc {
namespace {

constexpr std::size_t kMaxDrawnNodes = 1000;
constexpr double kPixelsPerEdge = 58;
constexpr double kSetMargin = 40;
constexpr double kSetHeading = 44;

using Spot = std::complex<double>;

// The columns come first, and then their checks.
struct Subgraph {
  std::vector<std::uint32_t> labels;
  std::vector<std::vector<std::size_t>> neighbours;
};

Subgraph subgraph_of(const Code& code, std::span<const std::uint32_t> columns) {
  Subgraph graph{{columns.begin(), columns.end()}, std::vector<std::vector<std::size_t>>(columns.size())};
  std::map<std::uint32_t, std::size_t> nodes_of_checks;
  for (std::size_t node = 0; node < columns.size(); ++node) {
    for (const std::uint32_t check : code.column(columns[node])) {
      const auto [entry, is_new] = nodes_of_checks.emplace(check, graph.labels.size());
      if (is_new) {
        graph.labels.push_back(check);
        graph.neighbours.emplace_back();
      }
      graph.neighbours[node].push_back(entry->second);
      graph.neighbours[entry->second].push_back(node);
    }
  }
  return graph;
}

// In edges. Separate parts lie a little further apart than any two joined nodes.
std::vector<std::vector<int>> node_distances(const Subgraph& graph) {
  const std::size_t nodes = graph.labels.size();
  std::vector distances(nodes, std::vector(nodes, -1));
  int longest = 0;
  for (std::size_t from = 0; from < nodes; ++from) {
    std::vector<int>& distance = distances[from];
    distance[from] = 0;
    std::vector<std::size_t> queue{from};
    for (std::size_t i = 0; i < queue.size(); ++i) {
      for (const std::size_t next : graph.neighbours[queue[i]]) {
        if (distance[next] >= 0) continue;
        distance[next] = distance[queue[i]] + 1;
        queue.push_back(next);
      }
    }
    longest = std::max(longest, distance[queue.back()]);
  }
  for (std::vector<int>& distance : distances) std::ranges::replace(distance, -1, longest + 1);
  return distances;
}

double dot_of_spots(Spot a, Spot b) { return a.real() * b.real() + a.imag() * b.imag(); }

Spot nearest_on_edge(Spot spot, Spot from, Spot to) {
  const Spot edge = to - from;
  return from + edge * std::clamp(dot_of_spots(spot - from, edge) / (dot_of_spots(edge, edge) + 1e-12), 0.0, 1.0);
}

// One round of stress majorisation: each node moves to the weighted mean of where the others want it. Returns the
// stress that it met. With `keeps_clear`, a node is also pushed off other nodes, and off edges that are not its own.
double relax_spots(std::vector<Spot>& spots, const Subgraph& graph, const std::vector<std::vector<int>>& distances,
                   bool keeps_clear) {
  constexpr double kNodeClearance = 0.7;
  constexpr double kEdgeClearance = 0.45;
  constexpr double kClearanceWeight = 8;
  double stress = 0;
  for (std::size_t node = 0; node < spots.size(); ++node) {
    Spot sum;
    double weights = 0;
    const auto want = [&](Spot from, double wanted, double weight, bool at_least) {
      const Spot away = spots[node] - from;
      const double length = std::sqrt(dot_of_spots(away, away));
      if (length == 0 || (at_least && length >= wanted)) return;
      sum += weight * (from + away * (wanted / length));
      weights += weight;
      stress += weight * (length - wanted) * (length - wanted);
    };
    for (std::size_t other = 0; other < spots.size(); ++other) {
      if (other == node) continue;
      const double distance = distances[node][other];
      want(spots[other], distance, 1 / (distance * distance), false);
      if (!keeps_clear) continue;
      want(spots[other], kNodeClearance, kClearanceWeight, true);
      for (const std::size_t end : graph.neighbours[other]) {
        if (end < other || end == node || distance > 6) continue;
        want(nearest_on_edge(spots[node], spots[other], spots[end]), kEdgeClearance, kClearanceWeight, true);
      }
    }
    if (weights > 0) spots[node] = sum / weights;
  }
  return stress;
}

// The best of a few starts, in edge lengths.
std::vector<Spot> lay_out_subgraph(const Subgraph& graph) {
  constexpr int kRounds = 120;
  const auto distances = node_distances(graph);
  const std::size_t nodes = graph.labels.size();
  std::mt19937 random(1);
  const auto coordinate = [&] { return static_cast<double>(random()) * 0x1p-30; };
  std::vector<Spot> best;
  double least_stress = std::numeric_limits<double>::infinity();
  for (std::size_t starts = std::clamp<std::size_t>(50'000 / (nodes * nodes), 1, 16); starts > 0; --starts) {
    std::vector<Spot> spots(nodes);
    for (Spot& spot : spots) spot = {coordinate(), coordinate()};
    double stress = 0;
    for (int round = 0; round < kRounds; ++round) stress = relax_spots(spots, graph, distances, round >= kRounds / 2);
    if (stress < least_stress) {
      least_stress = stress;
      best = std::move(spots);
    }
  }
  return best;
}

// To pixels, centred below the heading. Returns the size of the page.
Spot fit_to_page(std::vector<Spot>& spots, double least_width) {
  const auto [left, right] = std::ranges::minmax(spots, {}, [](Spot spot) { return spot.real(); });
  const auto [top, bottom] = std::ranges::minmax(spots, {}, [](Spot spot) { return spot.imag(); });
  const Spot corner(left.real(), top.imag());
  const Spot size = (Spot(right.real(), bottom.imag()) - corner) * kPixelsPerEdge;
  const double width = std::max(size.real() + 2 * kSetMargin, least_width);
  const Spot origin((width - size.real()) / 2, kSetHeading + kSetMargin);
  for (Spot& spot : spots) spot = origin + (spot - corner) * kPixelsPerEdge;
  return {width, size.imag() + kSetHeading + 2 * kSetMargin};
}

std::string node_svg(Spot spot, std::uint32_t label, bool is_column, bool is_odd) {
  const std::string shape =
      is_column ? R"(<circle r="16" fill="#cfe6f5" stroke="#0072b2"/>)"
                : fmt::format(R"(<rect x="-14" y="-10" width="28" height="20" fill="{}" stroke="#555"/>)",
                              is_odd ? "#d55e00" : "white");
  return fmt::format(R"svg(<g transform="translate({:.1f} {:.1f})">{}<text y="3.5" fill="{}">{}</text></g>)svg"
                     "\n",
                     spot.real(), spot.imag(), shape, !is_column && is_odd ? "white" : "black", label);
}

}  // namespace

std::string set_svg(const Code& code, std::span<const std::uint32_t> columns) {
  const std::size_t odd = odd_checks(code, columns).size();
  const Subgraph graph = subgraph_of(code, columns);
  if (columns.empty() || graph.labels.size() > kMaxDrawnNodes) {
    throw UsageError(fmt::format("a drawing holds 1 to {} columns and checks, and this set has {}", kMaxDrawnNodes,
                                 graph.labels.size()));
  }
  std::vector<Spot> spots = lay_out_subgraph(graph);
  const Spot page =
      fit_to_page(spots, std::max(440.0, 140 + 8.5 * static_cast<double>(code.name().size())));  // the heading

  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}" )"
      R"(font-family="sans-serif" font-size="10" text-anchor="middle">
<rect width="100%" height="100%" fill="white"/>
<text x="50%" y="22" font-size="15">({2},{3}) set of {4}</text>
<text x="50%" y="40" font-size="11" fill="#555">Circles are columns, and boxes checks. Odd checks are filled.</text>
)",
      page.real(), page.imag(), columns.size(), odd, xml_text(code.name()));
  for (std::size_t node = 0; node < columns.size(); ++node) {
    for (const std::size_t check : graph.neighbours[node]) {
      svg += fmt::format("<path d=\"M{:.1f} {:.1f}L{:.1f} {:.1f}\" stroke=\"#555\"/>\n", spots[node].real(),
                         spots[node].imag(), spots[check].real(), spots[check].imag());
    }
  }
  for (std::size_t node = 0; node < spots.size(); ++node) {
    svg += node_svg(spots[node], graph.labels[node], node < columns.size(), graph.neighbours[node].size() % 2 == 1);
  }
  return svg + "</svg>\n";
}

}  // namespace tercet::ldpc
