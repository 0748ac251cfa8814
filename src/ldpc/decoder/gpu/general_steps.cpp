#include "ldpc/decoder/gpu/general_steps.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "ldpc/decoder/gpu/plan.hpp"

namespace tercet::ldpc::gpu {
namespace {

struct Chains {
  std::vector<std::uint32_t> rows;
  std::vector<std::uint32_t> flags;
  std::vector<std::uint32_t> starts{0};

  /// The layers that would take about as long.
  [[nodiscard]] std::size_t cost() const { return 2 * starts.size() + rows.size() / 8; }
};

/// Cuts the rows, in their order, into runs in which a column recurs only as the last of one row and the last but one
/// of the next.
Chains find_chains(const Code& graph, std::span<const std::uint32_t> order, std::uint32_t most_rows) {
  Chains chains;
  std::vector<std::size_t> last_chain(graph.n());  // From 1.
  std::span<const std::uint32_t> before;
  for (const std::uint32_t row : order) {
    const std::span<const std::uint32_t> columns = graph.row(row);
    if (columns.empty()) continue;
    bool follows =
        std::min(before.size(), columns.size()) >= kTailEdges && columns[columns.size() - 2] == before.back();
    const auto recurs = [&](std::uint32_t column) {
      return last_chain[column] == chains.starts.size() && !(follows && column == before.back());
    };
    if (chains.rows.size() - chains.starts.back() == most_rows || std::ranges::any_of(columns, recurs)) {
      chains.starts.push_back(static_cast<std::uint32_t>(chains.rows.size()));
      follows = false;
    }
    if (follows) chains.flags.back() |= kRowLeads;
    chains.rows.push_back(row);
    chains.flags.push_back(follows ? kRowFollows : 0);
    for (const std::uint32_t column : columns) last_chain[column] = chains.starts.size();
    before = columns;
  }
  chains.starts.push_back(static_cast<std::uint32_t>(chains.rows.size()));
  return chains;
}

}  // namespace

GeneralSteps::GeneralSteps(const DecoderJob& job, std::uint32_t chain_rows, bool may_compress)
    : job_(job),
      // Flooding's columns read the messages one by one, and in fixed point saturation may change any of them.
      compresses_(may_compress && is_min_sum(job.options.rule) && job.options.schedule == Schedule::layered &&
                  job.options.precision != Precision::i8) {
  const std::vector<std::uint32_t> starts = order_rows(chain_rows);
  const auto row_degree = [&](std::uint32_t row) { return rows_[row].degree_and_flags & kRowDegreeMask; };
  const auto begin = [&](u32& index) { index = static_cast<u32>(steps_.size()); };

  add_transposing_steps(kStepLoad);
  begin(layout_.first_update);
  for (std::size_t layer = 0; layer + 1 < starts.size(); ++layer) {
    add_steps(chained_ ? kStepChain : kStepRows, starts[layer], starts[layer + 1], row_degree);
  }
  if (job.options.schedule == Schedule::flooding) {
    const auto column_starts = job.graph.column_starts();
    add_steps(kStepColumns, 0, job.graph.n(),
              [&](std::uint32_t column) { return column_starts[column + 1] - column_starts[column]; });
  }
  begin(layout_.first_test);
  add_steps(kStepTest, 0, starts.back(), row_degree);
  begin(layout_.first_store);
  add_transposing_steps(kStepStore);
  begin(layout_.steps);
  lay_out();
}

/// Returns where each layer or chain starts, and where the last ends. There is at least one.
std::vector<std::uint32_t> GeneralSteps::order_rows(std::uint32_t chain_rows) {
  std::vector<std::uint32_t> starts{0};
  for (const std::vector<NodeBand>& layer : row_bands_by_layer(job_)) {
    for (const NodeBand& band : layer) order_.insert(order_.end(), band.nodes.begin(), band.nodes.end());
    starts.push_back(static_cast<std::uint32_t>(order_.size()));
  }
  if (starts.size() == 1) starts.push_back(0);
  std::vector<std::uint32_t> flags(order_.size());
  if (job_.options.schedule == Schedule::layered) {
    Chains chains = find_chains(job_.graph, job_.layers.rows, chain_rows);
    chained_ = chains.cost() < starts.size();
    if (chained_) {
      order_ = std::move(chains.rows);
      flags = std::move(chains.flags);
      starts = std::move(chains.starts);
    }
  }
  for (std::size_t index = 0; index < order_.size(); ++index) {
    rows_.push_back({.degree_and_flags = static_cast<u32>(job_.graph.row(order_[index]).size()) | flags[index]});
  }
  return starts;
}

/// At least one. A chain is never cut.
template <class Degree>
void GeneralSteps::add_steps(u32 kind, std::uint32_t first, std::uint32_t end, const Degree& degree) {
  do {
    Step step{.kind = kind, .first_node = first, .nodes = 0, .edges = 0};
    std::uint32_t largest = 0;
    for (; first < end && (kind == kStepChain || step.nodes == 0 || step.edges + degree(first) < kMostStepEdges);
         ++first) {
      ++step.nodes;
      step.edges += std::max(degree(first), 1U);
      largest = std::max(largest, degree(first));
    }
    steps_.push_back(step);
    // A row's spans are read twice but for the last, and a column's messages are read half a span at a time.
    turns_.push_back(1 + 2 * (std::max(largest, 1U) - 1) / kSpanEdges);
  } while (first < end);
}

void GeneralSteps::add_transposing_steps(u32 kind) {
  constexpr std::uint32_t kMostNodes = kMostStepEdges / kNodeColumns;
  const std::uint32_t all = round_up(job_.graph.n(), kNodeColumns * kChunkNodes) / kNodeColumns;
  for (std::uint32_t first = 0; first < all; first += kMostNodes) {
    const std::uint32_t nodes = std::min(all - first, kMostNodes);
    steps_.push_back({.kind = kind, .first_node = first, .nodes = nodes, .edges = nodes * kNodeColumns});
    turns_.push_back(1);
  }
}

/// Those of a row that are not its tail.
std::uint32_t GeneralSteps::body_edges(std::uint32_t degree) const {
  return chained_ && degree >= kTailEdges ? degree - kTailEdges : degree;
}

void GeneralSteps::lay_out() {
  Row next{};
  for (Row& row : rows_) {
    next.degree_and_flags = row.degree_and_flags;
    row = next;
    const u32 degree = row.degree_and_flags & kRowDegreeMask;
    const u32 spans = ceil_div(body_edges(degree), kSpanEdges);
    span_size_ = std::clamp<u32>(body_edges(degree), span_size_, kSpanEdges);
    next.first_edge += degree;
    next.first_span += spans + (body_edges(degree) != degree ? 1 : 0);
    next.first_fold += std::max(spans, 2U) - 2;
  }
  const Code& graph = job_.graph;
  const bool flooding = job_.options.schedule == Schedule::flooding;
  layout_.rows = layout_.steps * sizeof(Step) / sizeof(u32);
  layout_.span_columns = layout_.rows + rows_.size() * sizeof(Row) / sizeof(u32);
  layout_.column_starts = layout_.span_columns + kSpanEdges * next.first_span;
  layout_.column_edges = layout_.column_starts + graph.n() + 1;

  const u32 tails = chained_ ? static_cast<u32>(rows_.size()) : 0;  // About. They leave one of their lines unused.
  compresses_ =
      compresses_ && span_size_ > kCompressedLines && kCompressedLines * next.first_span < graph.edges() + tails;
  const u32 message_lines = compresses_ ? kCompressedLines * next.first_span : graph.edges();
  layout_.messages = graph.n();
  layout_.inputs = flooding ? layout_.messages + message_lines : 0;
  layout_.memories = layout_.messages + message_lines + (flooding ? graph.n() : 0);
  layout_.folds = layout_.memories + (job_.options.rule == Rule::scms ? next.first_span : 0);
  layout_.lines = layout_.folds + kFoldLines * next.first_fold;
}

std::uint32_t GeneralSteps::width() const {
  const std::size_t nodes = rows_.size() + (layout_.inputs != 0 ? job_.graph.n() : 0);
  return std::max(ceil_div(nodes, updates()), 1U);
}

std::vector<std::uint32_t> GeneralSteps::tables() const {
  const Code& graph = job_.graph;
  std::vector<std::uint32_t> words(layout_.column_starts, NO_COLUMN);
  std::memcpy(words.data(), steps_.data(), sizeof(Step) * steps_.size());
  if (!rows_.empty()) std::memcpy(&words[layout_.rows], rows_.data(), sizeof(Row) * rows_.size());
  std::vector<std::uint32_t> own_edges(graph.edges());  // By the graph's number.
  for (std::size_t index = 0; index < order_.size(); ++index) {
    const std::span<const std::uint32_t> columns = graph.row(order_[index]);
    const std::uint32_t body = body_edges(static_cast<std::uint32_t>(columns.size()));
    const auto spans = words.begin() + layout_.span_columns + kSpanEdges * rows_[index].first_span;
    std::ranges::copy(columns.first(body), spans);
    std::ranges::copy(columns.subspan(body), spans + round_up(body, kSpanEdges));
    const auto edges = own_edges.begin() + graph.row_starts()[order_[index]];
    std::iota(edges, edges + std::ssize(columns), rows_[index].first_edge);
  }
  if (layout_.inputs == 0) return words;
  words.insert(words.end(), graph.column_starts().begin(), graph.column_starts().end());
  for (const std::uint32_t edge : graph.column_edges()) words.push_back(own_edges[edge]);
  return words;
}

}  // namespace tercet::ldpc::gpu
