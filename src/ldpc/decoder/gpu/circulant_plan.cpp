// The tables, the shape and the steps of kernels/circulant.jit.cl.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <set>

#include "ldpc/code/internals.hpp"
#include "ldpc/decoder/gpu/kernels/circulant.cl.hpp"
#include "ldpc/decoder/gpu/plan.hpp"

namespace tercet::ldpc::gpu {
namespace {

/// More would take long to compile and overflow the instruction cache. NR's base graph 1 has 316.
constexpr std::size_t kMaxCirculants = 400;
/// A larger group would leave its threads too few registers.
constexpr std::uint32_t kLargestGroup = 512;
/// A frame's rows wait for one another at every layer; this many warps on a multiprocessor hide that.
constexpr std::uint32_t kLeastWarps = 12;
/// A message in global memory is asked for so many edges before it is needed.
constexpr std::uint32_t kFetchDistance = 20;

enum Home : std::uint8_t { kHomeRegister, kHomeShared, kHomeGlobal, kHomeLeaf };

/// The kernel's functions for a block column, by its home.
struct ColumnSteps {
  std::string_view load, start, read, write, settle, test, store;
};
constexpr std::array<ColumnSteps, 4> kColumnSteps{{
    {"load_private", "start_private", "read_private", "write_private", "settle_private", "test_private",
     "store_private"},
    {"load_shared", "start_shared", "read_shared", "write_shared", "settle_shared", "test_shared", "store_shared"},
    {},
    {"load_leaf", "", "read_leaf", "write_leaf", "", "test_leaf", "store_leaf"},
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
  std::uint32_t stride = 1;  ///< Each of H's block rows and columns is so many here, which take its lines in turn.
  std::vector<Circulant> edges;
  std::vector<BaseLayer> layers;
  std::vector<std::vector<std::uint32_t>> column_edges;
  std::vector<std::uint32_t> column_turns;
  std::uint32_t degree = 0;  ///< The largest of a layer.

  /// H's first column of a block column.
  [[nodiscard]] std::uint32_t first_bit(std::uint32_t column) const {
    return column / stride * stride * z + column % stride;
  }
};

/// The same matrix in circulants of z / stride.
std::vector<Circulant> split_circulants(const QuasiCyclic& blocks, std::uint32_t stride) {
  std::vector<Circulant> parts;
  for (const Circulant& whole : blocks.circulants) {
    for (std::uint32_t part = 0; part < stride; ++part) {
      parts.push_back({.block_row = whole.block_row * stride + part,
                       .block_column = whole.block_column * stride + (part + whole.shift) % stride,
                       .shift = (part + whole.shift) % blocks.z / stride});
    }
  }
  std::ranges::stable_sort(parts, {}, &Circulant::block_row);
  return parts;
}

/// None unless the layers are the block rows of single circulants, in order.
std::optional<BaseGraph> base_graph(const DecoderJob& job, std::uint32_t largest_z) {
  const QuasiCyclic* blocks = job.graph.quasi_cyclic();
  if (blocks == nullptr || !has_single_circulants(*blocks)) return std::nullopt;
  const auto block_row = [&](std::uint32_t row) { return row / blocks->z; };
  if (!std::ranges::is_sorted(job.layers.rows, {}, block_row)) return std::nullopt;

  BaseGraph base;
  while (blocks->z % base.stride != 0 || blocks->z / base.stride > largest_z) ++base.stride;
  if (std::max<std::size_t>(blocks->circulants.size(), blocks->block_columns) * base.stride > kMaxCirculants) {
    return std::nullopt;
  }
  base.z = blocks->z / base.stride;
  base.edges = split_circulants(*blocks, base.stride);
  base.column_edges.resize(std::size_t{blocks->block_columns} * base.stride);
  base.column_turns.resize(base.column_edges.size());
  for (std::uint32_t edge = 0; edge < base.edges.size(); ++edge) {
    if (edge == 0 || base.edges[edge].block_row != base.edges[edge - 1].block_row) {
      base.layers.push_back({.first = edge, .degree = 0});
    }
    base.degree = std::max(base.degree, ++base.layers.back().degree);
    base.column_edges[base.edges[edge].block_column].push_back(edge);
  }
  return base;
}

/// It does not matter which row of a layer a thread takes, nor where a block column starts in memory. Turning both
/// makes the shifts of a spanning forest 0: those edges need no address, and a column with no others no memory.
/// The heaviest columns gain most time by going first, and the lightest save most memory.
void cancel_shifts(BaseGraph& base, bool lightest_first) {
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
  std::vector<NodeBand> bands = bands_by_degree(starts);
  if (lightest_first) std::ranges::reverse(bands);
  for (const NodeBand& band : bands) {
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

/// Numbers the words that a thread keeps, in the order of their use: a message for each edge, and under flooding an
/// input for each block column.
struct KeptWords {
  static constexpr std::uint32_t kNoInput = UINT32_MAX;

  KeptWords(const BaseGraph& base, const Homes& columns, bool flooding) {
    for (const Circulant& edge : base.edges) {
      const bool is_leaf = columns.homes[edge.block_column] == kHomeLeaf;
      of_edges.push_back(count());
      inputs.insert(inputs.end(), is_leaf && flooding ? 2 : 1, is_leaf ? edge.block_column : kNoInput);
    }
    of_edges.push_back(count());
    for (std::uint32_t column = 0; flooding && column < columns.homes.size(); ++column) {
      if (columns.homes[column] != kHomeLeaf) inputs.push_back(column);
    }
  }

  [[nodiscard]] std::uint32_t count() const { return static_cast<std::uint32_t>(inputs.size()); }

  std::vector<std::uint32_t> of_edges;  ///< And then the first word after them.
  std::vector<std::uint32_t> inputs;    ///< For each word, the block column whose input it starts as.
};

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
  const KeptWords& words;
  const Homes& quads;
  bool flooding;

  [[nodiscard]] const ColumnSteps& steps_of(std::uint32_t column) const {
    return kColumnSteps.at(columns.homes[column]);
  }

  void add_edges(Lines& lines, std::string_view ColumnSteps::* step, BaseLayer layer) const {
    for (std::uint32_t count = 0; count < layer.degree; ++count) {
      const std::uint32_t i = step == &ColumnSteps::write ? layer.degree - 1 - count : count;
      const Circulant& edge = base.edges[layer.first + i];
      lines.push_back(fmt::format("{}(t, {}, {}, {}, {});", steps_of(edge.block_column).*step, i,
                                  words.of_edges[layer.first + i], columns.places[edge.block_column], edge.shift));
    }
  }

  void add_column(Lines& lines, std::string_view ColumnSteps::* step, std::uint32_t column, std::uint32_t place) const {
    const std::uint32_t turn = base.column_turns[column];
    lines.push_back(fmt::format("{}(t, io, {}, {}, {});", steps_of(column).*step, place, base.first_bit(column),
                                columns.homes[column] == kHomeShared ? (base.z - turn) % base.z : turn));
  }

  /// For a word that holds the input of a column other than a leaf.
  void add_input(Lines& lines, std::string_view ColumnSteps::* step, std::uint32_t word) const {
    const std::uint32_t column = words.inputs[word];
    lines.push_back(fmt::format("{}(t, {}, {});", steps_of(column).*step, columns.places[column], word));
  }

  /// Nothing for a quad that lives in registers.
  void add_quad(Lines& lines, std::string_view step, std::uint32_t quad) const {
    if (quads.homes[quad] == kHomeRegister) return;
    lines.push_back(fmt::format("{}(t, {}, {}, {});", step, quads.homes[quad] == kHomeShared ? "kShared" : "kGlobal",
                                quads.places[quad], 4 * quad));
  }

  [[nodiscard]] Lines load() const {
    Lines lines;
    for (std::uint32_t column = 0; column < columns.homes.size() && !flooding; ++column) {
      if (columns.homes[column] != kHomeLeaf) add_column(lines, &ColumnSteps::load, column, columns.places[column]);
    }
    for (std::uint32_t quad = 0; quad < quads.homes.size(); ++quad) {
      add_quad(lines, "fetch_kept_quad", quad);
      lines.push_back(fmt::format("clear_quad(t, {});", 4 * quad));
      for (std::uint32_t word = 4 * quad; word < 4 * quad + 4 && word < words.count(); ++word) {
        const std::uint32_t column = words.inputs[word];
        if (column == KeptWords::kNoInput) continue;
        lines.push_back(
            fmt::format("load_leaf(t, io, {}, {}, {});", word, base.first_bit(column), base.column_turns[column]));
        if (columns.homes[column] != kHomeLeaf) add_input(lines, &ColumnSteps::start, word);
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
    const auto fetch_before = [&](std::uint32_t end) {
      for (std::uint32_t quad = 0; quad < fetched.size(); ++quad) {
        if (fetched[quad] || 4 * quad >= end + (quads.homes[quad] == kHomeGlobal ? kFetchDistance : 0)) continue;
        fetched[quad] = true;
        add_quad(lines, "fetch_quad", quad);
      }
    };
    const std::uint32_t first_input = words.of_edges.back();
    for (const BaseLayer& layer : base.layers) {
      lines.push_back(fmt::format("/* block row {} */", base.edges[layer.first].block_row));
      const std::uint32_t end = words.of_edges[layer.first + layer.degree];
      fetch_before(end);
      const std::span edges = std::span(base.edges).subspan(layer.first, layer.degree);
      if (std::ranges::any_of(edges, needs_barrier)) {
        lines.emplace_back("synchronise(t);");
        touched.clear();
      }
      for (const Circulant& edge : edges) touched[edge.block_column] = edge.shift;
      add_edges(lines, &ColumnSteps::read, layer);
      lines.push_back(fmt::format("update_check(t, {});", layer.degree));
      add_edges(lines, &ColumnSteps::write, layer);
      for (; 4 * next_put < end && (4 * next_put + 4 <= end || end == first_input); ++next_put) {
        add_quad(lines, "put_quad", next_put);
      }
    }
    if (flooding) lines.insert(lines.end(), {"/* the columns */", "synchronise(t);"});
    for (std::uint32_t word = first_input; word < words.count(); ++word) {
      fetch_before(word + 1);
      add_input(lines, &ColumnSteps::settle, word);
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
      lines.push_back(fmt::format("if (columns <= {}) return;", base.first_bit(column)));
      add_column(lines, &ColumnSteps::store, column, columns.places[column]);
    }
    return lines;
  }

  void write(Specialiser& text) const {
    text.define("LDPC_FLOODING", flooding ? 1 : 0);
    text.define("LDPC_Z", base.z);
    text.define("LDPC_STRIDE", base.stride);
    text.define("LDPC_SHARED_COLUMNS", columns.counts[kHomeShared]);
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
  if (job.graph.edges() == 0) return std::nullopt;
  std::optional<BaseGraph> base = base_graph(job, std::min(hardware.max_group_size, kLargestGroup));
  if (!base || base->degree > kMaxSpecialisedDegree) return std::nullopt;
  const Rule rule = job.options.rule;
  const bool flooding = job.options.schedule == Schedule::flooding;
  const std::uint32_t places = flooding ? 2 : 1;  // Of a column, in its home.
  Homes columns;
  for (const bool lightest_first : {false, true}) {
    BaseGraph turned = *base;
    cancel_shifts(turned, lightest_first);
    columns = column_homes(turned, soft);
    if (!lightest_first && std::size_t{4} * base->z * places * columns.counts[kHomeShared] >= hardware.shared_bytes)
      continue;
    base = std::move(turned);
    break;
  }
  const KeptWords words(*base, columns, flooding);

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
  const std::uint32_t quads = ceil_div(words.count(), 4);
  const std::uint32_t other_registers =
      working_registers(rule, base->degree) + (rule == Rule::scms ? ceil_div(words.count(), 16 / pack) : 0) +
      places * columns.counts[kHomeRegister] + ceil_div(columns.counts[kHomeLeaf], 16);
  std::set<std::uint32_t> shifts;
  for (const Circulant& edge : base->edges) shifts.insert(edge.shift);
  for (const std::uint32_t turn : base->column_turns) shifts.insert((base->z - turn) % base->z);
  const std::size_t line_bytes = std::size_t{4} * plan.group_size;
  const std::size_t posterior_bytes = 4 * kVoteWords + line_bytes * places * columns.counts[kHomeShared];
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
  CirculantSteps{.base = *base, .columns = columns, .words = words, .quads = homes, .flooding = flooding}.write(text);
  plan.pace = (!is_min_sum(rule) ? 6e9
               : plan.halves     ? 18e9
                                 : 9e9) *
              (flooding ? 0.8 : 1) * (rule == Rule::scms ? 0.6 : 1);
  plan.barriers = static_cast<std::uint32_t>(base->layers.size());
  return offer_of(job, hardware, plan);
}

}  // namespace tercet::ldpc::gpu
