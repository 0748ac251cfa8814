// The tables, the shape and the steps of kernels/circulant.jit.cl.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <set>

#include "ldpc/decoder/gpu/kernels/circulant.cl.hpp"
#include "ldpc/decoder/gpu/plan.hpp"

namespace tercet::ldpc::gpu {
namespace {

/// More would take long to compile and overflow the instruction cache. NR's base graph 1 has 316.
constexpr std::size_t kMaxCirculants = 400;
/// A frame's rows wait for one another at every layer; this many warps on a multiprocessor hide that.
constexpr std::uint32_t kLeastWarps = 12;
/// A message in global memory is asked for so many edges before it is needed.
constexpr std::uint32_t kFetchDistance = 20;

enum Home : std::uint8_t { kHomeRegister, kHomeShared, kHomeGlobal, kHomeLeaf };

/// The kernel's functions for a block column, by its home.
struct ColumnSteps {
  std::string_view load, read, write, test, store;
};
constexpr std::array<ColumnSteps, 4> kColumnSteps{{
    {"load_private", "read_private", "write_private", "test_private", "store_private"},
    {"load_shared", "read_shared", "write_shared", "test_shared", "store_shared"},
    {},
    {"load_leaf", "read_leaf", "write_leaf", "test_leaf", "store_leaf"},
}};

/// Gives things their homes, and numbers those of each home.
struct Homes {
  std::vector<std::uint32_t> homes;
  std::vector<std::uint32_t> places;
  std::array<std::uint32_t, 4> counts{};

  void add(Home home) {
    homes.push_back(home);
    places.push_back(counts.at(home)++);
  }
};

struct BaseLayer {
  std::uint32_t first = 0;  ///< Edge.
  std::uint32_t degree = 0;
};

/// The base graph, its shifts being those between the kernel's positions.
struct BaseGraph {
  std::uint32_t z = 0;
  std::vector<Circulant> edges;
  std::vector<BaseLayer> layers;
  std::vector<std::vector<std::uint32_t>> column_edges;
  std::vector<std::uint32_t> column_turns;
  std::uint32_t degree = 0;  ///< The largest of a layer.
};

/// None unless the layers are the block rows of single circulants, in order.
std::optional<BaseGraph> base_graph(const DecoderJob& job) {
  const QuasiCyclic* blocks = job.graph.quasi_cyclic();
  if (blocks == nullptr || blocks->circulants.size() > kMaxCirculants || blocks->block_columns > kMaxCirculants) {
    return std::nullopt;
  }
  const auto block_row = [&](std::uint32_t row) { return row / blocks->z; };
  if (!std::ranges::is_sorted(job.layers.rows, {}, block_row)) return std::nullopt;

  BaseGraph base;
  base.z = blocks->z;
  base.edges = blocks->circulants;
  base.column_edges.resize(blocks->block_columns);
  base.column_turns.resize(blocks->block_columns);
  for (std::uint32_t edge = 0; edge < base.edges.size(); ++edge) {
    if (edge == 0 || base.edges[edge].block_row != base.edges[edge - 1].block_row) {
      base.layers.push_back({.first = edge, .degree = 0});
    } else if (base.edges[edge].block_column == base.edges[edge - 1].block_column) {
      return std::nullopt;
    }
    base.degree = std::max(base.degree, ++base.layers.back().degree);
    base.column_edges[base.edges[edge].block_column].push_back(edge);
  }
  return base;
}

/// It does not matter which row of a layer a thread takes, nor where a block column starts in memory. Turning both
/// makes the shifts of a spanning forest 0: those edges need no address, and a column with no others no memory.
/// The heaviest columns go first, since they gain most.
void cancel_shifts(BaseGraph& base) {
  // Block rows, then block columns. Nodes of one tree are turned together.
  const std::uint32_t rows = base.edges.back().block_row + 1;
  std::vector<std::uint32_t> trees(rows + base.column_edges.size());
  std::iota(trees.begin(), trees.end(), 0U);
  std::vector<std::uint32_t> turns(trees.size());
  const auto shift = [&](const Circulant& edge) {
    return (edge.shift + turns[edge.block_row] + base.z - turns[rows + edge.block_column]) % base.z;
  };
  std::vector<std::uint32_t> starts{0};
  for (const auto& edges : base.column_edges)
    starts.push_back(starts.back() + static_cast<std::uint32_t>(edges.size()));
  for (const NodeBand& band : bands_by_degree(starts)) {
    for (const std::uint32_t column : band.nodes) {
      for (const std::uint32_t edge : base.column_edges[column]) {
        const std::uint32_t row_tree = trees[base.edges[edge].block_row];
        const std::uint32_t column_tree = trees[rows + column];
        if (row_tree == column_tree) continue;
        const std::uint32_t turn = shift(base.edges[edge]);
        for (std::size_t node = 0; node < trees.size(); ++node) {
          if (trees[node] != column_tree) continue;
          trees[node] = row_tree;
          turns[node] = (turns[node] + turn) % base.z;
        }
      }
    }
  }
  for (Circulant& edge : base.edges) edge.shift = shift(edge);
  base.column_turns.assign(turns.begin() + rows, turns.end());
}

Homes column_homes(const BaseGraph& base, bool soft) {
  Homes columns;
  for (const auto& edges : base.column_edges) {
    const bool unshifted = std::ranges::all_of(edges, [&](std::uint32_t edge) { return base.edges[edge].shift == 0; });
    if (edges.size() == 1 && !soft) {
      columns.add(kHomeLeaf);
    } else {
      columns.add(unshifted && edges.size() > 1 ? kHomeRegister : kHomeShared);
    }
  }
  return columns;
}

/// The first quads stay in registers. The rest are shared out evenly, which keeps the traffic to the cache steady.
Homes quad_homes(std::uint32_t quads, std::uint32_t in_registers, std::uint32_t in_shared) {
  Homes homes;
  for (std::uint32_t quad = 0; quad < in_registers; ++quad) homes.add(kHomeRegister);
  const std::uint32_t rest = quads - in_registers;
  for (std::uint32_t index = 0; index < rest; ++index) {
    homes.add(homes.counts[kHomeShared] * rest < (index + 1) * in_shared ? kHomeShared : kHomeGlobal);
  }
  return homes;
}

/// Frames side by side, so that a small circulant fills its warps.
std::uint32_t interleaved_lanes(std::uint32_t z, std::uint32_t most) {
  std::uint32_t lanes = 1;
  while (lanes < most && 5 * z * lanes < 4 * round_up(z * lanes, kWarp)) ++lanes;
  return lanes;
}

/// Writes the kernel's steps.
struct CirculantSteps {
  using Lines = std::vector<std::string>;

  const BaseGraph& base;
  const Homes& columns;
  const Homes& quads;

  [[nodiscard]] const ColumnSteps& steps_of(std::uint32_t column) const {
    return kColumnSteps.at(columns.homes[column]);
  }

  void add_edges(Lines& lines, std::string_view ColumnSteps::* step, BaseLayer layer) const {
    for (std::uint32_t count = 0; count < layer.degree; ++count) {
      const std::uint32_t i = step == &ColumnSteps::write ? layer.degree - 1 - count : count;
      const Circulant& edge = base.edges[layer.first + i];
      lines.push_back(fmt::format("{}(t, {}, {}, {}, {});", steps_of(edge.block_column).*step, i, layer.first + i,
                                  columns.places[edge.block_column], edge.shift));
    }
  }

  void add_column(Lines& lines, std::string_view ColumnSteps::* step, std::uint32_t column, std::uint32_t place) const {
    const std::uint32_t turn = base.column_turns[column];
    lines.push_back(fmt::format("{}(t, io, {}, {}, {});", steps_of(column).*step, place, column,
                                columns.homes[column] == kHomeShared ? (base.z - turn) % base.z : turn));
  }

  /// Nothing for a quad that lives in registers.
  void add_quad(Lines& lines, std::string_view step, std::uint32_t quad) const {
    if (quads.homes[quad] == kHomeRegister) return;
    lines.push_back(fmt::format("{}(t, {}, {}, {});", step, quads.homes[quad] == kHomeShared ? "kShared" : "kGlobal",
                                quads.places[quad], 4 * quad));
  }

  [[nodiscard]] Lines load() const {
    Lines lines;
    for (std::uint32_t column = 0; column < columns.homes.size(); ++column) {
      if (columns.homes[column] != kHomeLeaf) add_column(lines, &ColumnSteps::load, column, columns.places[column]);
    }
    for (std::uint32_t quad = 0; quad < quads.homes.size(); ++quad) {
      add_quad(lines, "fetch_kept_quad", quad);
      lines.push_back(fmt::format("clear_quad(t, {});", 4 * quad));
      for (std::uint32_t edge = 4 * quad; edge < 4 * quad + 4 && edge < base.edges.size(); ++edge) {
        const std::uint32_t column = base.edges[edge].block_column;
        if (columns.homes[column] == kHomeLeaf) add_column(lines, &ColumnSteps::load, column, edge);
      }
      add_quad(lines, "put_quad", quad);
    }
    return lines;
  }

  [[nodiscard]] Lines iteration() const {
    Lines lines;
    std::vector<bool> fetched(quads.homes.size());
    std::uint32_t next_put = 0;
    std::map<std::uint32_t, std::uint32_t> touched;  // Since the last barrier: column, shift.
    const auto needs_barrier = [&](const Circulant& edge) {
      const auto found = touched.find(edge.block_column);
      return found != touched.end() && found->second != edge.shift;
    };
    for (const BaseLayer& layer : base.layers) {
      lines.push_back(fmt::format("/* block row {} */", base.edges[layer.first].block_row));
      const std::uint32_t end = layer.first + layer.degree;
      for (std::uint32_t quad = 0; quad < fetched.size(); ++quad) {
        if (fetched[quad] || 4 * quad >= end + (quads.homes[quad] == kHomeGlobal ? kFetchDistance : 0)) continue;
        fetched[quad] = true;
        add_quad(lines, "fetch_quad", quad);
      }
      const std::span edges = std::span(base.edges).subspan(layer.first, layer.degree);
      if (std::ranges::any_of(edges, needs_barrier)) {
        lines.emplace_back("synchronise(t);");
        touched.clear();
      }
      for (const Circulant& edge : edges) touched[edge.block_column] = edge.shift;
      add_edges(lines, &ColumnSteps::read, layer);
      lines.push_back(fmt::format("update_check(t, {});", layer.degree));
      add_edges(lines, &ColumnSteps::write, layer);
      for (; next_put < fetched.size() && (4 * next_put + 4 <= end || end == base.edges.size()); ++next_put) {
        add_quad(lines, "put_quad", next_put);
      }
    }
    return lines;
  }

  [[nodiscard]] Lines syndrome(std::span<const BaseLayer> layers) const {
    Lines lines;
    for (const BaseLayer& layer : layers) {
      add_edges(lines, &ColumnSteps::test, layer);
      lines.emplace_back("end_test(t);");
    }
    return lines;
  }

  [[nodiscard]] Lines store() const {
    Lines lines;
    for (std::uint32_t column = 0; column < columns.homes.size(); ++column) {
      lines.push_back(fmt::format("if (columns <= {}) return;", column * base.z));
      add_column(lines, &ColumnSteps::store, column, columns.places[column]);
    }
    return lines;
  }

  void write(Specialiser& text) const {
    text.define("LDPC_Z", base.z);
    text.define("LDPC_SPAN", base.degree);
    text.define("LDPC_PRIVATE_COLUMNS", columns.counts[kHomeRegister]);
    text.define("LDPC_LEAVES", columns.counts[kHomeLeaf]);
    text.define("LDPC_QUADS", quads.homes.size());
    text.define("LDPC_SHARED_QUADS", quads.counts[kHomeShared]);
    text.define("LDPC_GLOBAL_QUADS", quads.counts[kHomeGlobal]);
    const bool probes = base.z >= 2 * kWarp;
    text.define("LDPC_PROBES", probes ? 1 : 0);
    text.define_steps("LDPC_LOAD(t, io)", load());
    text.define_steps("LDPC_ITERATION(t)", iteration());
    text.define_steps("LDPC_PROBE(t)", syndrome(std::span(base.layers).first(probes ? 1 : 0)));
    text.define_steps("LDPC_SYNDROME(t)", syndrome(std::span(base.layers).subspan(probes ? 1 : 0)));
    text.define_steps("LDPC_STORE(t, io, columns)", store());
  }
};

}  // namespace

std::optional<DeviceOffer> offer_circulant(const DecoderJob& job, const Hardware& hardware, bool soft) {
  if (!can_specialise(job) || job.options.schedule != Schedule::layered) return std::nullopt;
  std::optional<BaseGraph> base = base_graph(job);
  if (!base || base->degree > kMaxSpecialisedDegree) return std::nullopt;
  cancel_shifts(*base);
  const Homes columns = column_homes(*base, soft);

  Plan plan;
  plan.source = &kernels::circulant;
  plan.halves = works_in_halves(job, hardware);
  plan.name = fmt::format("circulant{}{}", plan.halves ? ", 2 frames to a word" : "", soft ? ", soft output" : "");
  const std::uint32_t pack = plan.halves ? 2 : 1;
  const std::uint32_t lanes = interleaved_lanes(base->z, 32 / pack);
  plan.group_size = base->z * lanes;
  plan.group_frames = lanes * pack;
  if (plan.group_size > hardware.max_group_size) return std::nullopt;

  // As many groups as keep all their messages in registers, and at least enough to be busy.
  const std::uint32_t quads = ceil_div(base->edges.size(), 4);
  const std::uint32_t other_registers = working_registers(job.options.rule, base->degree) +
                                        columns.counts[kHomeRegister] + ceil_div(columns.counts[kHomeLeaf], 16);
  std::set<std::uint32_t> shifts;
  for (const Circulant& edge : base->edges) shifts.insert(edge.shift);
  for (const std::uint32_t turn : base->column_turns) shifts.insert((base->z - turn) % base->z);
  const std::size_t line_bytes = std::size_t{4} * plan.group_size;
  const std::size_t posterior_bytes = 4 * kVoteWords + line_bytes * columns.counts[kHomeShared];
  plan.groups = std::max(kLeastWarps / ceil_div(plan.group_size, kWarp), 1U);
  const std::size_t all_registers = other_registers + 4 * quads + shifts.size();
  const bool keeps_addresses =
      all_registers <= std::min(registers_each(plan.group_size, plan.groups), hardware.most_registers);
  const std::size_t wanted = keeps_addresses ? all_registers : other_registers + 4 * quads;
  while (plan.groups < 32 && wanted <= registers_each(plan.group_size, plan.groups + 1)) ++plan.groups;
  while (plan.groups > 1 && posterior_bytes > hardware.shared_bytes_each(plan.groups)) --plan.groups;
  const std::uint32_t registers = std::min(registers_each(plan.group_size, plan.groups), hardware.most_registers);
  if (posterior_bytes > hardware.shared_bytes) return std::nullopt;

  const std::uint32_t in_registers = std::min(quads, (registers - std::min(other_registers, registers)) / 4);
  const std::size_t room = (hardware.shared_bytes_each(plan.groups) - posterior_bytes) / (4 * line_bytes);
  const auto in_shared = static_cast<std::uint32_t>(std::min<std::size_t>(quads - in_registers, room));
  const Homes homes = quad_homes(quads, in_registers, in_shared);
  plan.shared_bytes = posterior_bytes + 4 * line_bytes * homes.counts[kHomeShared];
  plan.scratch_bytes = 4 * line_bytes * homes.counts[kHomeGlobal];

  Specialiser text(plan, job, lanes, soft);
  text.define("LDPC_KEEP_ADDRESSES", keeps_addresses ? 1 : 0);
  CirculantSteps{.base = *base, .columns = columns, .quads = homes}.write(text);
  plan.pace = !is_min_sum(job.options.rule) ? 6e9 : plan.halves ? 18e9 : 9e9;
  plan.barriers = static_cast<std::uint32_t>(base->layers.size());
  return offer_of(job, hardware, plan);
}

}  // namespace tercet::ldpc::gpu
