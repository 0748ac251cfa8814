// The steps, the shape and the addresses of kernels/gather.jit.cl.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "ldpc/decoder/gpu/kernels/gather.cl.hpp"
#include "ldpc/decoder/gpu/plan.hpp"

namespace tercet::ldpc::gpu {
namespace {

constexpr std::size_t kMostGatheredWords = 1 << 16;  ///< A tight address has 16 bits.

/// Up to a group of rows or columns, one to each thread.
struct NodeStep {
  std::uint32_t degree = 0;
  std::vector<std::uint32_t> nodes;
  std::uint32_t first = 0;  ///< Among a thread's edges.
  bool starts_layer = false;
  std::uint32_t place = 0;  ///< Of what it writes, in words. Each line of that starts in bank 0.

  [[nodiscard]] std::uint32_t stride() const { return round_up(static_cast<std::uint32_t>(nodes.size()), kWarp); }
};

struct Steps {
  std::vector<NodeStep> steps;
  std::uint32_t edges = 0;   ///< Of a thread.
  std::uint32_t degree = 0;  ///< The largest.
};

using BandsByLayer = std::vector<std::vector<NodeBand>>;

Steps deal_out(const BandsByLayer& layers, std::uint32_t threads) {
  Steps dealt;
  for (const std::vector<NodeBand>& bands : layers) {
    bool starts_layer = true;
    for (const NodeBand& band : bands) {
      for (std::size_t first = 0; first < band.nodes.size(); first += threads) {
        const auto nodes =
            std::span(band.nodes).subspan(first, std::min<std::size_t>(threads, band.nodes.size() - first));
        dealt.steps.push_back({.degree = band.degree,
                               .nodes = {nodes.begin(), nodes.end()},
                               .first = dealt.edges,
                               .starts_layer = std::exchange(starts_layer, false)});
        dealt.edges += band.degree;
        dealt.degree = std::max(dealt.degree, band.degree);
      }
    }
  }
  return dealt;
}

/// As the kernel describes them: each takes less room than the one before, and more time.
enum class Packing : std::uint8_t { loose, tight, in_place };

struct GatherShape {
  std::uint32_t threads = 0;
  std::uint32_t groups = 0;
  Packing packing = Packing::loose;

  [[nodiscard]] bool is_tight() const { return packing != Packing::loose; }
  [[nodiscard]] bool is_in_place() const { return packing == Packing::in_place; }
};

constexpr std::uint32_t kDecisionsInAWord = 16;

/// Gives the steps their places, and returns the words of shared memory. A column writes one line, or one bit of one.
std::uint32_t place_steps(Steps& rows, Steps& columns, const GatherShape& shape, bool flooding) {
  std::uint32_t place = kWarp;  // After the votes.
  for (std::uint32_t index = 0; NodeStep & step : columns.steps) {
    step.place = shape.is_in_place() ? kWarp + index++ / kDecisionsInAWord * shape.threads : place;
    place = step.place + (shape.is_in_place() ? shape.threads : step.stride());
  }
  if (!flooding && !shape.is_tight()) return place;
  for (NodeStep& step : rows.steps) step.place = std::exchange(place, place + step.degree * step.stride());
  return place;
}

/// The group size that leaves fewest threads idle, among those whose registers and shared memory suffice.
std::optional<GatherShape> gather_shape(const BandsByLayer& row_bands, const BandsByLayer& column_bands,
                                        const DecoderOptions& options, const Hardware& hardware, bool soft) {
  std::optional<GatherShape> best;
  double least_cost = 0;
  const bool flooding = options.schedule == Schedule::flooding;
  for (std::uint32_t threads = kWarp; threads <= std::min(hardware.max_group_size, 1024U); threads += kWarp) {
    Steps rows = deal_out(row_bands, threads);
    Steps columns = deal_out(column_bands, threads);
    if (rows.degree > kMaxSpecialisedDegree) break;
    // A column step keeps its input, or under the layered schedule needs a register to load it.
    const auto kept = static_cast<std::uint32_t>(columns.steps.size());
    const std::uint32_t memories = options.rule == Rule::scms ? ceil_div(rows.edges, 8) : 0;
    for (const Packing packing : {Packing::loose, Packing::tight, Packing::in_place}) {
      GatherShape shape{.threads = threads, .packing = packing};
      const bool tight = shape.is_tight();
      if (shape.is_in_place() && (soft || !flooding || columns.degree > kMaxSpecialisedDegree)) continue;
      const std::uint32_t addresses = (shape.is_in_place() ? 0 : rows.edges) + columns.edges;
      const std::size_t words = place_steps(rows, columns, shape, flooding);
      const std::size_t shared_bytes = 4 * words;
      if (words > kMostGatheredWords || shared_bytes > hardware.shared_bytes) continue;
      const std::uint32_t registers = working_registers(options.rule, rows.degree) + kept + memories +
                                      (tight ? addresses / 2 : addresses + rows.edges);
      std::uint32_t groups = 0;
      while (groups < 32 && (groups + 1) * threads <= 2048 && registers <= registers_each(threads, groups + 1) &&
             shared_bytes <= hardware.shared_bytes_each(groups + 1)) {
        ++groups;
      }
      // A few spilled registers are still far better than the general kernel.
      const bool spills = groups == 0;
      if (spills && (!tight || 2 * registers > 3 * registers_each(threads, 1))) continue;
      groups = std::max(groups, 1U);
      // A row's edge is about three times the work of a column's. Few warps or groups leave barriers unhidden.
      const double work = threads * (3.0 * rows.edges + columns.edges + kept);
      const double stalls = 1 + 128.0 / (threads * groups) + 0.25 / groups;
      const double cost = work * stalls *
                          (shape.is_in_place() ? 1.7
                           : tight             ? 1.3
                                               : 1) *
                          (spills ? 1.0 * registers / registers_each(threads, 1) + 0.5 : 1);
      if (!best || cost < least_cost) {
        shape.groups = groups;
        best = shape;
        least_cost = cost;
      }
    }
  }
  return best;
}

/// A node's lane is the bank of all that it writes, and a warp's gather takes as long as its most wanted bank.
/// Trading lanes within a warp spreads those gathers out, and leaves the writers' own gathers as they are.
/// The writers' entries are their edges, from `starts`; `gathers` says for each entry which gather reads it.
void spread_banks(Steps& writers, std::span<const std::uint32_t> starts, const std::vector<std::uint32_t>& gathers) {
  std::vector<std::array<int, kWarp>> demand(*std::ranges::max_element(gathers) + 1);
  // Moves a node in or out of a bank, and returns what that adds to the sum of the demands' cubes.
  const auto shift = [&](std::uint32_t node, std::size_t lane, int change) {
    int added = 0;
    for (std::uint32_t entry = starts[node]; entry < starts[node + 1]; ++entry) {
      int& count = demand[gathers[entry]].at(lane % kWarp);
      added -= count * count * count;
      count += change;
      added += count * count * count;
    }
    return added;
  };
  const auto trade = [&](NodeStep& step, std::size_t a, std::size_t b) {
    int added = shift(step.nodes[a], a, -1);
    added += shift(step.nodes[b], b, -1);
    std::swap(step.nodes[a], step.nodes[b]);
    added += shift(step.nodes[a], a, 1);
    return added + shift(step.nodes[b], b, 1);
  };
  for (const NodeStep& step : writers.steps) {
    for (std::size_t lane = 0; lane < step.nodes.size(); ++lane) shift(step.nodes[lane], lane, 1);
  }
  constexpr int kPasses = 4;
  for (int pass = 0; pass < kPasses; ++pass) {
    for (NodeStep& step : writers.steps) {
      for (std::size_t a = 0; a < step.nodes.size(); ++a) {
        for (std::size_t b = a / kWarp * kWarp; b < a; ++b) {
          if (trade(step, a, b) > 0) trade(step, a, b);
        }
      }
    }
  }
}

/// Calls visit(step, thread, i, entry) for edge i of each node, `entry` being its index in `starts`.
template <class Visit>
void for_each_edge(const Steps& dealt, std::span<const std::uint32_t> starts, const Visit& visit) {
  for (const NodeStep& step : dealt.steps) {
    for (std::uint32_t thread = 0; thread < step.nodes.size(); ++thread) {
      for (std::uint32_t i = 0; i < step.degree; ++i) visit(step, thread, i, starts[step.nodes[thread]] + i);
    }
  }
}

void spread_all_banks(const Code& graph, Steps& rows, Steps& columns, const GatherShape& shape) {
  const auto column_edges = graph.column_edges();
  const auto gather = [&](const NodeStep& step, std::uint32_t thread, std::uint32_t i) {
    return ((step.first + i) * shape.threads + thread) / kWarp;
  };
  std::vector<std::uint32_t> by_edge(graph.edges());
  for_each_edge(columns, graph.column_starts(), [&](const NodeStep& step, auto thread, auto i, auto entry) {
    by_edge[column_edges[entry]] = gather(step, thread, i);
  });
  if (columns.edges != 0) spread_banks(rows, graph.row_starts(), by_edge);
  if (shape.is_in_place()) return;
  for_each_edge(rows, graph.row_starts(),
                [&](const NodeStep& step, auto thread, auto i, auto edge) { by_edge[edge] = gather(step, thread, i); });
  std::vector<std::uint32_t> by_entry(graph.edges());
  std::ranges::transform(column_edges, by_entry.begin(), [&](std::uint32_t edge) { return by_edge[edge]; });
  spread_banks(columns, graph.column_starts(), by_entry);
}

std::vector<std::uint32_t> gather_tables(const Code& graph, const Steps& rows, const Steps& columns,
                                         const GatherShape& shape) {
  const std::uint32_t row_addresses = shape.is_in_place() ? 0 : rows.edges;
  const std::uint32_t lines = ceil_div(row_addresses + columns.edges, shape.is_tight() ? 2 : 1);
  std::vector<std::uint32_t> tables((lines + columns.steps.size() + rows.edges - row_addresses) * shape.threads);
  const auto set_address = [&](std::uint32_t edge, std::uint32_t thread, std::uint32_t place) {
    if (shape.is_tight()) {
      tables[edge / 2 * shape.threads + thread] |= place << (edge % 2 * 16);
    } else {
      tables[edge * shape.threads + thread] = 4 * place;
    }
  };

  std::vector<std::uint32_t> posterior_places(graph.n());
  std::size_t line = lines;
  for (const NodeStep& step : columns.steps) {
    const std::uint32_t depth = shape.is_in_place() ? (line - lines) % kDecisionsInAWord : 0;
    for (std::uint32_t thread = 0; thread < step.nodes.size(); ++thread) {
      posterior_places[step.nodes[thread]] = (step.place + thread) | depth << 16;
      tables[line * shape.threads + thread] = step.nodes[thread];
    }
    ++line;
  }
  std::vector<std::uint32_t> message_places(graph.edges());
  for_each_edge(rows, graph.row_starts(), [&](const NodeStep& step, auto thread, auto i, auto edge) {
    message_places[edge] = step.place + i * step.stride() + thread;
    const std::uint32_t place = posterior_places[graph.row_columns()[edge]];
    if (shape.is_in_place()) {
      tables[(line + step.first + i) * shape.threads + thread] = place;
    } else {
      set_address(step.first + i, thread, place);
    }
  });
  for_each_edge(columns, graph.column_starts(), [&](const NodeStep& step, auto thread, auto i, auto entry) {
    set_address(row_addresses + step.first + i, thread, message_places[graph.column_edges()[entry]]);
  });
  return tables;
}

void write_steps(Specialiser& text, const Steps& rows, const Steps& columns) {
  text.define("LDPC_SPAN", rows.degree);
  text.define("LDPC_COLUMN_SPAN", columns.degree);
  text.define("LDPC_ROW_EDGES", rows.edges);
  text.define("LDPC_COLUMN_EDGES", columns.edges);
  text.define("LDPC_COLUMN_STEPS", columns.steps.size());
  std::vector<std::string> lines;
  for (const NodeStep& step : rows.steps) {
    if (step.starts_layer && !lines.empty()) lines.emplace_back("between_layers(state);");
    lines.push_back(fmt::format("step(state, {}, {}, {}, {}, {});", step.nodes.size(), step.first, step.degree,
                                step.place, step.stride()));
  }
  text.define_steps("LDPC_FOR_EACH_ROW_STEP(step, between_layers, state)", lines);
  lines.clear();
  for (const NodeStep& step : columns.steps) {
    lines.push_back(fmt::format("step(state, {}, {}, {}, {}, {});", step.nodes.size(), lines.size(), step.first,
                                step.degree, step.place));
  }
  text.define_steps("LDPC_FOR_EACH_COLUMN_STEP(step, state)", lines);
}

}  // namespace

std::optional<DeviceOffer> offer_gather(const DecoderJob& job, const Hardware& hardware, bool soft) {
  const Code& graph = job.graph;
  if (graph.edges() == 0 || graph.n() > kMostGatheredWords || graph.edges() > kRegisters) return std::nullopt;
  const bool flooding = job.options.schedule == Schedule::flooding;
  const BandsByLayer row_bands = row_bands_by_layer(job);
  BandsByLayer column_bands{bands_by_degree(graph.column_starts())};
  if (!flooding) {  // Columns are only loaded and stored.
    column_bands[0] = {{.degree = 0, .nodes = std::vector<std::uint32_t>(graph.n())}};
    std::iota(column_bands[0][0].nodes.begin(), column_bands[0][0].nodes.end(), 0U);
  }
  const auto shape = gather_shape(row_bands, column_bands, job.options, hardware, soft);
  if (!shape) return std::nullopt;
  Steps rows = deal_out(row_bands, shape->threads);
  Steps columns = deal_out(column_bands, shape->threads);
  const std::size_t words = place_steps(rows, columns, *shape, flooding);

  Plan plan;
  plan.source = &kernels::gather;
  plan.halves = works_in_halves(job, hardware);
  plan.name = plan.halves ? "gather, 2 frames to a word" : "gather";
  plan.group_size = shape->threads;
  plan.group_frames = plan.halves ? 2 : 1;
  plan.groups = shape->groups;
  plan.shared_bytes = 4 * words;
  plan.make_tables = [&graph, rows, columns, shape]() mutable {
    spread_all_banks(graph, rows, columns, *shape);
    return gather_tables(graph, rows, columns, *shape);
  };
  Specialiser text(plan, job, 1, true);
  text.define("LDPC_LAYERED", flooding ? 0 : 1);
  text.define("LDPC_TIGHT", shape->is_tight() ? 1 : 0);
  text.define("LDPC_IN_PLACE", shape->is_in_place() ? 1 : 0);
  write_steps(text, rows, columns);
  plan.pace = (!is_min_sum(job.options.rule) ? 5e9
               : plan.halves                 ? 15e9
                                             : 7.5e9) *
              (shape->is_tight() ? 0.9 : 1) * (job.options.rule == Rule::scms ? 0.6 : 1);
  plan.barriers = static_cast<std::uint32_t>(row_bands.size() + 1);
  return offer_of(job, hardware, plan);
}

}  // namespace tercet::ldpc::gpu
