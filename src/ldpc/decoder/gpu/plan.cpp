#include "ldpc/decoder/gpu/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace tercet::ldpc::gpu {
namespace {

/// The rows in as few layers as their order allows: each goes just after the last one that shares a column with it.
std::vector<std::vector<std::uint32_t>> earliest_layers(const Code& graph, std::span<const std::uint32_t> order) {
  std::vector<std::vector<std::uint32_t>> layers;
  std::vector<std::uint32_t> free_from(graph.n());
  for (const std::uint32_t row : order) {
    std::uint32_t layer = 0;
    for (const std::uint32_t column : graph.row(row)) layer = std::max(layer, free_from[column]);
    for (const std::uint32_t column : graph.row(row)) free_from[column] = layer + 1;
    if (layer == layers.size()) layers.emplace_back();
    layers[layer].push_back(row);
  }
  return layers;
}

}  // namespace

std::uint64_t scratch_allowance(const Gpu& gpu) {
  const std::uint64_t most = gpu.device().is_gpu ? gpu.traits().max_buffer_bytes : std::size_t{1} << 27;
  return std::min(gpu.free_bytes() / 4, most);
}

std::uint32_t registers_each(std::uint32_t group_size, std::uint32_t groups) {
  // Each of the four schedulers has a quarter of the registers, and gives them out 8 at a time.
  const std::uint32_t warps_each = ceil_div(std::uint64_t{ceil_div(group_size, kWarp)} * groups, 4);
  return std::min(kRegisters / 4 / kWarp / warps_each / 8 * 8, 255U);
}

std::uint32_t working_registers(Rule rule, std::uint32_t degree) { return 22 + (is_min_sum(rule) ? 2 : 4) * degree; }

bool sums_fit_halves(const DecoderJob& job) {
  if (job.options.schedule == Schedule::layered) return true;
  const std::uint32_t largest_message = (1U << (job.options.message_bits.value_or(7) - 1)) - 1;
  const auto starts = job.graph.column_starts();
  const auto overflows = [&](std::uint32_t start, std::uint32_t end) {
    return 128 + (end - start) * largest_message > 2048;
  };
  return std::ranges::adjacent_find(starts, overflows) == starts.end();
}

std::vector<NodeBand> bands_by_degree(std::vector<std::uint32_t> nodes, std::span<const std::uint32_t> starts) {
  const auto degree = [&](std::uint32_t node) { return starts[node + 1] - starts[node]; };
  std::ranges::stable_sort(nodes, std::greater{}, degree);
  std::vector<NodeBand> bands;
  for (const std::uint32_t node : nodes) {
    if (bands.empty() || bands.back().degree != degree(node)) bands.push_back({.degree = degree(node), .nodes = {}});
    bands.back().nodes.push_back(node);
  }
  return bands;
}

std::vector<NodeBand> bands_by_degree(std::span<const std::uint32_t> starts) {
  std::vector<std::uint32_t> nodes(starts.size() - 1);
  std::iota(nodes.begin(), nodes.end(), 0U);
  return bands_by_degree(std::move(nodes), starts);
}

std::vector<std::vector<NodeBand>> row_bands_by_layer(const DecoderJob& job) {
  const auto starts = job.graph.row_starts();
  const Layers& given = job.layers;
  std::vector<std::vector<NodeBand>> layers;
  if (job.options.schedule == Schedule::flooding) {
    layers.push_back(bands_by_degree(starts));
  } else if (auto earliest = earliest_layers(job.graph, given.rows); 5 * earliest.size() < 4 * given.starts.size()) {
    for (auto& rows : earliest) layers.push_back(bands_by_degree(std::move(rows), starts));
  } else {  // About as few, and more even.
    for (std::size_t layer = 0; layer + 1 < given.starts.size(); ++layer) {
      layers.push_back(bands_by_degree(
          {given.rows.begin() + given.starts[layer], given.rows.begin() + given.starts[layer + 1]}, starts));
    }
  }
  for (auto& bands : layers) std::erase_if(bands, [](const NodeBand& band) { return band.degree == 0; });
  return layers;
}

Specialiser::Specialiser(std::string& text, const DecoderJob& job) : text_(&text) {
  define("LDPC_RULE", static_cast<std::uint64_t>(job.options.rule));
  define("LDPC_IS_MIN_SUM", is_min_sum(job.options.rule) ? 1 : 0);
  define("LDPC_PRECISION", static_cast<std::uint64_t>(job.options.precision));
  define("LDPC_ZERO_DECIDES_ONE", job.ties_decide_one ? 1 : 0);
  define("LDPC_CORRECTIONS_VARY", job.corrections_vary() ? 1 : 0);
}

Specialiser::Specialiser(Plan& plan, const DecoderJob& job, std::uint32_t lanes, bool soft)
    : Specialiser(plan.specialisation, job) {
  define("LDPC_SOFT", soft ? 1 : 0);
  define("LDPC_HALVES", plan.halves ? 1 : 0);
  define("LDPC_PACK", plan.group_frames / lanes);
  define("LDPC_LANES", lanes);
  define("LDPC_THREADS", plan.group_size);
  define("LDPC_GROUPS", plan.groups);
}

void Specialiser::define(std::string_view name, std::uint64_t value) {
  *text_ += fmt::format("#define {} {}\n", name, value);
}

void Specialiser::define_steps(std::string_view name, const std::vector<std::string>& lines) {
  *text_ += fmt::format("\n#define {}", name);
  for (const std::string& line : lines) *text_ += fmt::format(" \\\n  {}", line);
  *text_ += "\n";
}

}  // namespace tercet::ldpc::gpu
