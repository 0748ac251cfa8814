#include "ldpc/decoder/cpu/circulant_plan.hpp"

#include <algorithm>
#include <bit>
#include <cassert>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "runtime/rounding.hpp"

namespace tercet::ldpc {
namespace {

/// A slot, and how far its reader is ahead of it.
struct RotatedSlot {
  std::uint32_t slot = 0;
  std::uint32_t rotation = 0;
};

/// What both schedules' planners write with.
class StepWriter {
 public:
  StepWriter(const DecoderJob& decoder_job, const CirculantGraph& circulants, CirculantPlan& result)
      : job(decoder_job), graph(circulants), plan(result) {}

  [[nodiscard]] std::uint32_t home(std::uint32_t column) const { return column * plan.slot_size; }
  [[nodiscard]] std::uint32_t ahead(std::uint32_t shift, std::uint32_t of) const {
    return (shift + plan.z - of) % plan.z;
  }

  void append_places(std::span<const RotatedSlot> slots, std::vector<std::uint32_t>& places) const {
    for (std::uint32_t vector = 0; vector < plan.vectors; ++vector) {
      for (const auto& [slot, rotation] : slots) places.push_back(slot + (rotation + vector * plan.lanes) % plan.z);
    }
  }

  /// Whether a reader at this rotation goes past the vectors that a writer stores.
  [[nodiscard]] bool reads_repeat(std::uint32_t rotation) const {
    for (std::uint32_t vector = 0; vector < plan.vectors; ++vector) {
      if ((rotation + vector * plan.lanes) % plan.z > (plan.vectors - 1) * plan.lanes) return true;
    }
    return false;
  }

  std::uint32_t take_messages(std::size_t count) {
    return static_cast<std::uint32_t>(std::exchange(plan.message_count, plan.message_count + count));
  }

  RowsStep rows_step(std::span<const RotatedSlot> sources, std::span<const RotatedSlot> targets, std::uint32_t messages,
                     std::span<const std::uint32_t> repeated) {
    const auto degree = static_cast<std::uint32_t>(sources.size());
    RowsStep step{.first_run = static_cast<std::uint32_t>(plan.runs.size()),
                  .first_edge = static_cast<std::uint32_t>(plan.sources.size()),
                  .messages = messages,
                  .first_repeated = static_cast<std::uint32_t>(plan.repeated.size()),
                  .repeated = static_cast<std::uint32_t>(repeated.size())};
    step.runs = job.options.rule == Rule::spa ? divide_up(plan.vectors, std::max(kSumProductRunEdges / degree, 1U)) : 1;
    for (std::uint32_t run = 0; run < step.runs; ++run) plan.runs.push_back({degree, (plan.vectors + run) / step.runs});
    append_places(sources, plan.sources);
    append_places(targets, plan.targets);
    plan.repeated.insert(plan.repeated.end(), repeated.begin(), repeated.end());
    plan.max_degree = std::max(plan.max_degree, degree);
    return step;
  }

  /// Of the entry that H lacks, where its column lies at this rotation.
  [[nodiscard]] HideStep hiding(std::uint32_t slot, std::uint32_t rotation, bool restores = false) const {
    return {slot, ahead(plan.z - 1, rotation), restores};
  }

  void plan_syndrome() {
    for (const BlockRow& row : graph.rows) {
      std::vector<RotatedSlot> sources;
      for (const BlockEdge& edge : row.edges) {
        sources.push_back({home(edge.column), ahead(edge.shift, plan.home_rotations[edge.column])});
      }
      append_places(sources, plan.check_sources);
      plan.check_degrees.push_back(static_cast<std::uint32_t>(sources.size()));
    }
    if (!graph.lacks_an_entry()) return;
    plan.hidden_from_first_check = hiding(home(graph.block_columns - 1), plan.home_rotations.back());
  }

  const DecoderJob& job;
  const CirculantGraph& graph;
  CirculantPlan& plan;
};

/// A block row whose rows share columns, and must see one another's results. Turn by turn, trials find the posteriors
/// that later rows will read, in the vectors that have any. Then every input is known, and the whole is updated once.
class TurnPlanner : StepWriter {
 public:
  /// By edge. One that shares its column has a target of its own, and a slot to gather its inputs in.
  TurnPlanner(const StepWriter& writer, const BlockRow& row, std::span<const RotatedSlot> sources,
              std::span<const RotatedSlot> targets, std::span<const std::uint32_t> gathered)
      : StepWriter(writer), row_(row), sources_(sources), targets_(targets), gathered_(gathered), is_read_(plan.z) {
    for (std::uint32_t j = 0; j < row.edges.size(); ++j) {
      if (!row.edges[j].shares_column) continue;
      ++shared_;
      for (std::uint32_t i = 0; i < plan.z; ++i) {
        if (const auto write = last_write(j, i, row.turn_of[i])) is_read_[write->row] = true;
      }
    }
    if (!summarises_rows(job.options)) shared_ = 0;
  }

  /// `spare` is a slot for what trials need not keep.
  void run(const RowsStep& whole, std::uint32_t spare) {
    if (shared_ != 0) plan.steps.emplace_back(SummaryStep{whole, shared_});
    for (std::uint32_t turn = 0; turn + 1 < row_.turns; ++turn) plan_trial(whole, turn, spare);

    TurnStep real{.rows = whole, .shared = shared_};
    for (std::uint32_t vector = 0, at = whole.first_edge; vector < plan.vectors; ++vector) {
      real.vectors.push_back(vector);
      for (std::uint32_t j = 0; j < row_.edges.size(); ++j, ++at) {
        if (row_.edges[j].shares_column) plan.sources[at] = gather_input(j, vector, row_.turns);
      }
    }
    add_step(shared_ != 0 ? CirculantStep(real) : whole);

    for (std::uint32_t j = 0; j < row_.edges.size(); ++j) {
      if (row_.edges[j].shares_column && (j == 0 || row_.edges[j - 1].column != row_.edges[j].column)) merge_column(j);
    }
    plan.steps.emplace_back(std::move(blends_));
  }

 private:
  struct Write {
    std::uint32_t row;
    std::uint32_t place;
  };
  /// The places of some vectors, each with the lanes that are wanted of it.
  using Parts = std::map<std::uint32_t, LaneMask>;

  /// The last before a turn, to the posterior that row i has on edge j.
  [[nodiscard]] std::optional<Write> last_write(std::uint32_t j, std::uint32_t i, std::uint32_t turn) const {
    std::optional<Write> last;
    const std::uint32_t column = row_.edges[j].column;
    std::uint32_t k = j;
    while (k > 0 && row_.edges[k - 1].column == column) --k;
    for (; k < row_.edges.size() && row_.edges[k].column == column; ++k) {
      const std::uint32_t other = ahead(i + row_.edges[j].shift, row_.edges[k].shift);
      if (row_.turn_of[other] < turn && (!last || row_.turn_of[other] > row_.turn_of[last->row]))
        last = {other, targets_[k].slot + other};
    }
    return last;
  }

  /// Returns `to`, or a sole part's own place if that will do.
  std::uint32_t gather(const Parts& parts, std::uint32_t to, bool must_move = false) {
    std::uint32_t place = parts.begin()->first;
    for (const auto& [from, mask] : parts | std::views::drop(parts.size() == 1 && must_move ? 0 : 1)) {
      blends_.push_back({to, from, std::exchange(place, to), std::bit_cast<decltype(Blend::mask)>(mask)});
      plan.edge_vectors += 0.6;
    }
    return place;
  }

  /// The place of edge j's inputs, for the rows of a vector whose turn is at most this.
  std::uint32_t gather_input(std::uint32_t j, std::uint32_t vector, std::uint32_t turn) {
    const std::uint32_t first = vector * plan.lanes;
    const std::uint32_t untouched = sources_[j].slot + (sources_[j].rotation + first) % plan.z;
    if (!row_.edges[j].shares_column) return untouched;
    Parts parts;
    for (std::uint32_t lane = 0; lane < plan.lanes; ++lane) {
      const std::uint32_t i = (first + lane) % plan.z;
      if (turn < row_.turns && (first + lane >= plan.z || row_.turn_of[i] > turn || !is_read_[i])) continue;
      const std::optional<Write> write = last_write(j, i, row_.turn_of[i]);
      parts[write ? write->place - lane : untouched] |= LaneMask{1} << lane;
    }
    return gather(parts, gathered_[j] + first);
  }

  /// The rows of earlier turns that lie in the same vectors get their results again.
  void plan_trial(const RowsStep& whole, std::uint32_t turn, std::uint32_t spare) {
    TurnStep trial{.rows = whole, .shared = shared_, .is_trial = true};
    trial.rows.first_edge = static_cast<std::uint32_t>(plan.sources.size());
    for (std::uint32_t i = 0; i < plan.z; ++i) {
      const std::uint32_t vector = i / plan.lanes;
      if (row_.turn_of[i] != turn || !is_read_[i] || (!trial.vectors.empty() && trial.vectors.back() == vector))
        continue;
      trial.vectors.push_back(vector);
      for (std::uint32_t j = 0; j < (shared_ != 0 ? shared_ : row_.edges.size()); ++j) {
        plan.sources.push_back(gather_input(j, vector, turn));
        plan.targets.push_back(row_.edges[j].shares_column ? targets_[j].slot + vector * plan.lanes : spare);
        plan.edge_vectors += 1;
      }
    }
    add_step(trial);
  }

  /// Brings the last results back to the column of edge j, and repeats its start.
  void merge_column(std::uint32_t j) {
    for (std::uint32_t first = 0; first <= plan.vectors * plan.lanes; first += plan.lanes) {
      Parts parts;
      for (std::uint32_t lane = 0; lane < plan.lanes; ++lane) {
        const std::uint32_t i = ahead(first + lane, sources_[j].rotation);
        parts[last_write(j, i, row_.turns).value().place - lane] |= LaneMask{1} << lane;
      }
      gather(parts, sources_[j].slot + first, true);
    }
  }

  void add_step(CirculantStep step) {
    if (!blends_.empty()) plan.steps.emplace_back(std::exchange(blends_, {}));
    plan.steps.push_back(std::move(step));
  }

  const BlockRow& row_;
  std::span<const RotatedSlot> sources_, targets_;
  std::span<const std::uint32_t> gathered_;
  std::vector<bool> is_read_;  ///< By row: whether a later one reads a result of it.
  std::uint32_t shared_ = 0;   ///< As in TurnStep.
  BlendStep blends_;           ///< For the next step.
};

class LayeredPlanner : StepWriter {
 public:
  using StepWriter::StepWriter;

  void run() {
    columns_.resize(graph.block_columns);
    for (const BlockRow& row : graph.rows) {
      for (const BlockEdge& edge : row.edges) {
        columns_[edge.column].edges.push_back(edge);
        if (!edge.shares_column) plan.home_rotations[edge.column] = edge.shift;
      }
    }
    for (std::uint32_t column = 0; column < graph.block_columns; ++column) {
      columns_[column].slot = home(column);
      columns_[column].rotation = plan.home_rotations[column];
    }
    for (const BlockRow& row : graph.rows) {
      const bool hides = graph.lacks_an_entry() && &row == &graph.rows.front();
      if (hides) plan.steps.emplace_back(hiding(columns_.back().slot, columns_.back().rotation));
      plan_row(row);
      if (hides) plan.steps.emplace_back(hiding(columns_.back().slot, columns_.back().rotation, true));
      free_.insert(free_.end(), released_.begin(), released_.end());
      released_.clear();
    }
    plan_syndrome();
  }

 private:
  struct Column {
    std::vector<BlockEdge> edges;  ///< In the order of their use.
    std::size_t used = 0;
    std::uint32_t slot = 0;
    std::uint32_t rotation = 0;
  };

  /// The slot that was last given up is the likeliest to be in the first-level cache.
  std::uint32_t take_slot() {
    if (free_.empty()) {
      return static_cast<std::uint32_t>(std::exchange(plan.posterior_count, plan.posterior_count + plan.slot_size));
    }
    const std::uint32_t slot = free_.back();
    free_.pop_back();
    return slot;
  }
  /// For the row in hand.
  std::uint32_t borrow_slot() { return released_.emplace_back(take_slot()); }

  /// Chooses the slot for an edge's new posteriors. A rotated read must not meet its own writes.
  void move_column(const BlockEdge& edge) {
    Column& column = columns_[edge.column];
    const std::uint32_t rotation = edge.shares_column ? column.rotation : edge.shift;
    const auto is_rotated = [&](const BlockEdge& later) { return !later.shares_column && later.shift != rotation; };
    const bool turns_again = std::ranges::any_of(std::span(column.edges).subspan(++column.used), is_rotated);
    const bool at_home = column.slot == home(edge.column);
    if (rotation == column.rotation) return;
    // It left home at its first rotation, and home's is that of its last.
    assert(turns_again || !at_home);
    if (!at_home) released_.push_back(column.slot);
    column.slot = turns_again ? take_slot() : home(edge.column);
    column.rotation = rotation;
  }

  [[nodiscard]] bool needs_repeat(const Column& column) const {
    const auto reads_it = [&](const BlockEdge& edge) { return reads_repeat(ahead(edge.shift, column.rotation)); };
    if (column.used == column.edges.size()) return std::ranges::any_of(column.edges, reads_it);
    return reads_it(column.edges[column.used]) || column.edges[column.used].shares_column;
  }

  void plan_row(const BlockRow& row) {
    std::vector<RotatedSlot> sources;
    std::vector<RotatedSlot> targets;
    std::vector<std::uint32_t> repeated;
    for (const BlockEdge& edge : row.edges) {
      const Column& column = columns_[edge.column];
      sources.push_back({column.slot, ahead(edge.shift, column.rotation)});
      move_column(edge);
      targets.push_back({edge.shares_column ? borrow_slot() : column.slot});
      if (!edge.shares_column && needs_repeat(column)) repeated.push_back(column.slot);
    }
    const std::uint32_t messages = take_messages(row.edges.size() * plan.vectors * plan.lanes);
    const RowsStep whole = rows_step(sources, targets, messages, repeated);
    plan.edge_vectors += static_cast<double>(row.edges.size() * plan.vectors);
    if (row.turn_of.empty()) {
      plan.steps.emplace_back(whole);
      return;
    }
    std::vector<std::uint32_t> gathered;
    for (const BlockEdge& edge : row.edges) gathered.push_back(edge.shares_column ? borrow_slot() : 0);
    TurnPlanner(*this, row, sources, targets, gathered).run(whole, borrow_slot());
  }

  std::vector<Column> columns_;
  std::vector<std::uint32_t> free_;
  std::vector<std::uint32_t> released_;  ///< Free after the row in hand.
};

class FloodingPlanner : StepWriter {
 public:
  using StepWriter::StepWriter;

  void run() {
    std::vector<std::vector<Term>> columns(graph.block_columns);
    for (const BlockRow& row : graph.rows) {
      const bool hides = graph.lacks_an_entry() && &row == &graph.rows.front();
      std::vector<RotatedSlot> sources;
      std::vector<RotatedSlot> targets;
      std::vector<std::uint32_t> repeated;
      for (const BlockEdge& edge : row.edges) {
        sources.push_back({home(edge.column), edge.shift});
        const std::uint32_t slot = repeated.emplace_back(take_messages(plan.slot_size));
        targets.push_back({slot});
        columns[edge.column].push_back({&row, slot, edge.shift, hides && &edge == &row.edges.back()});
      }
      if (hides) plan.steps.emplace_back(hiding(home(graph.block_columns - 1), 0));
      plan.steps.emplace_back(rows_step(sources, targets, repeated.front(), repeated));
      if (hides) plan.steps.emplace_back(hiding(home(graph.block_columns - 1), 0, true));
    }
    for (std::uint32_t column = 0; column < graph.block_columns; ++column) plan_column(column, columns[column]);
    plan.edge_vectors = static_cast<double>(plan.sources.size());
    plan_syndrome();
  }

 private:
  /// The messages of a circulant.
  struct Term {
    const BlockRow* row;
    std::uint32_t slot;
    std::uint32_t shift;
    bool lacks_last;  ///< To the column's last element.
  };

  /// The messages to one element of a column, in the order in which the kind "lanes" adds them where that matters.
  [[nodiscard]] std::vector<const Term*> terms_at(const std::vector<Term>& terms, std::uint32_t element) const {
    std::vector<const Term*> ordered;
    for (const Term& term : terms) {
      if (!term.lacks_last || element + 1 < plan.z) ordered.push_back(&term);
    }
    const bool by_degree = sorts_rows_by_degree(job.options);
    if (job.options.precision == Precision::i8 || (!is_min_sum(job.options.rule) && !graph.is_uniform()))
      return ordered;
    std::ranges::sort(ordered, {}, [&](const Term* term) {
      return std::pair(by_degree ? term->row->edges.size() : 0,
                       term->row->first_row + ahead(element, term->shift) * graph.row_step);
    });
    return ordered;
  }

  /// The order can change only where a circulant wraps. A stretch runs on past its end, and the next overwrites that.
  void plan_column(std::uint32_t column, const std::vector<Term>& terms) {
    std::set<std::uint32_t> ends{plan.z - 1, plan.z};
    for (const Term& term : terms) ends.insert(term.shift);
    std::uint32_t first = 0;
    std::vector<const Term*> ordered = terms_at(terms, 0);
    for (const std::uint32_t end : ends) {
      std::vector<const Term*> next = terms_at(terms, end % plan.z);
      if (end < plan.z && next == ordered) continue;
      const SumStep step{.place = home(column) + first,
                         .vectors = divide_up(end - first, plan.lanes),
                         .terms = static_cast<std::uint32_t>(ordered.size()),
                         .first_term = static_cast<std::uint32_t>(plan.terms.size()),
                         .ends_slot = end == plan.z};
      for (; first < end; first += plan.lanes) {
        for (const Term* term : ordered) plan.terms.push_back(term->slot + ahead(first, term->shift));
      }
      plan.steps.emplace_back(step);
      first = end;
      ordered = std::move(next);
    }
  }
};

}  // namespace

CirculantPlan::CirculantPlan(const DecoderJob& job, const CirculantGraph& graph, std::uint32_t vector_lanes)
    : z(graph.z),
      lanes(vector_lanes),
      vectors(divide_up(z, lanes)),
      slot_size((vectors + (z < lanes ? 2 : 1)) * lanes),
      dealt_columns(graph.dealt_columns),
      home_rotations(graph.block_columns),
      posterior_count(std::size_t{graph.block_columns} * slot_size) {
  if (job.options.schedule == Schedule::layered) {
    LayeredPlanner(job, graph, *this).run();
  } else {
    FloodingPlanner(job, graph, *this).run();
  }
  // Sum-product loads whole bundles of edges.
  sources.resize(sources.size() + kSumProductBundle);
  targets.resize(sources.size());
  message_count += std::size_t{kSumProductBundle} * lanes;
}

}  // namespace tercet::ldpc
