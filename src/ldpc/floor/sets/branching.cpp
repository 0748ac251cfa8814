#include "ldpc/floor/sets/branching.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <numeric>

namespace tercet::ldpc {
namespace {

constexpr std::uint32_t kBarred = 1 << 15;
constexpr std::uint64_t kWorkBetweenPolls = 1 << 16;

// Parts of a column, rounded down: kWholeColumn / t for a column that closes t checks.
constexpr int kWholeColumn = 1 << 12;
constexpr auto kColumnParts = [] {
  std::array<int, 64> parts{};
  for (std::size_t t = 1; t + 1 < parts.size(); ++t) parts[t] = kWholeColumn / static_cast<int>(t);
  return parts;  // the last stands for any more
}();

std::vector<std::uint32_t> blocks_by_falling_degree(const Code& code, std::uint32_t z) {
  std::vector<std::uint32_t> blocks(code.n() / z);
  std::iota(blocks.begin(), blocks.end(), 0);
  std::ranges::stable_sort(blocks, std::greater(), [&](std::uint32_t block) { return code.column(block * z).size(); });
  if (code.column(blocks[0] * z).size() >= kBarred) {
    throw UsageError(fmt::format("the search for sets takes columns of up to {} ones", kBarred - 1));
  }
  return blocks;
}

Code with_blocks_in_order(const Code& code, const std::vector<std::uint32_t>& blocks, std::uint32_t z) {
  std::vector<std::uint32_t> places(blocks.size());
  for (std::uint32_t place = 0; place < blocks.size(); ++place) places[blocks[place]] = place;
  std::vector<std::uint32_t> columns(code.row_columns().begin(), code.row_columns().end());
  for (std::uint32_t& column : columns) column = places[column / z] * z + column % z;
  return Code::from_rows(code.n(), {code.row_starts().begin(), code.row_starts().end()}, std::move(columns));
}

// Gives up, with the largest degree, where the exact answer would take over a second.
int column_overlap(const Code& sorted, std::uint32_t z) {
  constexpr std::uint64_t kMaxSteps = 1 << 26;
  std::vector<int> shared(sorted.n());
  std::uint64_t steps = 0;
  int most = 0;
  for (std::uint32_t column = 0; column < sorted.n(); column += z) {
    for (const std::uint32_t check : sorted.column(column)) {
      for (const std::uint32_t other : sorted.row(check)) {
        if (other != column) most = std::max(most, ++shared[other]);
      }
      steps += sorted.row(check).size();
    }
    if (steps > kMaxSteps) return static_cast<int>(sorted.column(0).size());
    for (const std::uint32_t check : sorted.column(column)) {
      for (const std::uint32_t other : sorted.row(check)) shared[other] = 0;
    }
  }
  return most;
}

// A child's part of its parent's pieces. Where there are too few, neighbours have the same one.
PieceRange share_of_child(PieceRange share, std::uint64_t child, std::uint64_t children) {
  if (share.size() == 1) return share;
  const std::uint64_t first = share.first + share.size() * child / children;
  return {first, std::max(share.first + share.size() * (child + 1) / children, first + 1)};
}

}  // namespace

BranchingGraph::BranchingGraph(const Code& code)
    : z(circulant_size_of(code)),
      original_blocks(blocks_by_falling_degree(code, z)),
      sorted(with_blocks_in_order(code, original_blocks, z)),
      overlap(column_overlap(sorted, z)) {}

// What a column must meet to be among those still to come.
struct Brancher::ColumnFilter {
  int least_degree;
  int most_opened;  // each check that it opens is left odd, or shared with one of the others
  int most_growth;  // of the open checks, of which each of the others closes no more than the root's degree

  [[nodiscard]] bool passes(std::uint32_t state, int degree) const {
    const int closed = static_cast<int>(state);
    return state < kBarred && degree - closed <= most_opened && degree - 2 * closed <= most_growth &&
           degree >= least_degree;
  }
};

struct Brancher::Choice {
  bool is_dead_end = true;
  std::uint32_t check = 0;
  bool may_stay_odd = false;
};

Brancher::Brancher(std::shared_ptr<const BranchingGraph> graph)
    : graph_(std::move(graph)),
      row_starts_(graph_->sorted.row_starts()),
      row_columns_(graph_->sorted.row_columns()),
      column_starts_(graph_->sorted.column_starts()),
      column_rows_(graph_->sorted.column_rows()),
      column_state_(graph_->sorted.n()),
      check_count_(graph_->sorted.m()),
      check_member_(graph_->sorted.m()) {}

inline int Brancher::degree(std::uint32_t column) const {
  return static_cast<int>(column_starts_[column + 1] - column_starts_[column]);
}

inline std::span<const std::uint32_t> Brancher::row(std::uint32_t check) const {
  return row_columns_.subspan(row_starts_[check], row_starts_[check + 1] - row_starts_[check]);
}

inline void Brancher::add_to_row(std::uint32_t check, std::uint32_t amount) {
  for (const std::uint32_t column : row(check)) column_state_[column] += amount;
}

Brancher::Effort Brancher::run(const BranchingTask& task, PieceRange pieces, const StopSignal& stop,
                               ClassCounts& found) {
  assert(task.size >= 1 && task.size <= static_cast<int>(kMaxSetSize) && pieces.end <= graph_->pieces());
  task_ = task;
  pieces_ = pieces;
  stop_ = &stop;
  found_ = &found;
  effort_ = {.is_cut_short = stop.is_set()};
  constexpr std::uint64_t kPieces = BranchingGraph::kPiecesPerRoot;
  for (std::uint64_t block = pieces.first / kPieces; block * kPieces < pieces.end && !effort_.is_cut_short; ++block) {
    root_ = static_cast<std::uint32_t>(block) * graph_->z;
    if (task.kind == SetKind::leafless && degree(root_) < 2) break;
    column_state_[root_] += kBarred;
    visit_with(root_, {block * kPieces, (block + 1) * kPieces});
    column_state_[root_] -= kBarred;
  }
  return effort_;
}

void Brancher::visit(PieceRange share) {
  const bool is_ours = share.first >= pieces_.first;
  const int to_come = task_.size - static_cast<int>(members_.size());
  const int slack = task_.max_odd - left_odd_;
  const ColumnFilter filter{.least_degree = task_.kind == SetKind::leafless ? 2 : 0,
                            .most_opened = to_come == 0 ? -1 : slack + (to_come - 1) * graph_->overlap,
                            .most_growth = slack + (to_come - 1) * degree(root_) - open_};
  const std::size_t first_candidate = candidates_.size();
  const auto consider = [&](std::uint32_t column) {
    if (column > root_ && filter.passes(column_state_[column], degree(column))) candidates_.push_back(column);
  };

  std::uint64_t work = 1;
  Choice choice;
  if (open_ > 0) {
    choice = choose_check(filter, work);
    if (!choice.is_dead_end) std::ranges::for_each(row(choice.check), consider);
  } else if (to_come == 0) {
    if (is_ours) record();
  } else if (task_.kind == SetKind::codeword && to_come >= task_.least_weight) {
    // The rest is another codeword, which may start anywhere.
    for (std::uint32_t column = root_; column < column_state_.size(); ++column) consider(column);
    work += column_state_.size() - root_;
  }

  if (is_ours) effort_.work += work;
  work_since_poll_ += work;
  if (work_since_poll_ >= kWorkBetweenPolls) {
    work_since_poll_ = 0;
    effort_.is_cut_short = effort_.work > task_.max_work || stop_->is_set();
  }
  branch(share, first_candidate, choice.may_stay_odd ? &choice.check : nullptr);
}

// Takes the open check with the fewest branches, unless a bound rules out the node. If no column at a check closes more
// than t open checks, closing it uses up at least 1/t of a column; only the dearest few can be left odd.
Brancher::Choice Brancher::choose_check(const ColumnFilter& filter, std::uint64_t& work) const {
  int slack = task_.max_odd - left_odd_;
  Choice choice;
  std::uint32_t least_rank = std::numeric_limits<std::uint32_t>::max();
  std::int64_t parts = 0;
  std::array<int, 5> may_stay_odd_by_t{};  // the last stands for any more
  for (const std::uint32_t check : touched_) {
    if (check_count_[check] % 2 == 0) continue;
    std::uint32_t columns = 0;
    std::uint32_t t = 0;
    for (const std::uint32_t column : row(check)) {
      const std::uint32_t state = column_state_[column];
      const bool passes = column > root_ && filter.passes(state, degree(column));
      columns += passes;
      t = std::max(t, passes ? state : 0);
    }
    work += row(check).size();
    const bool may_stay_odd = slack > 0 && spare_checks_[check_member_[check]] > 0;
    if (columns == 0) {
      if (!may_stay_odd) return {};
      --slack;
    } else {
      parts += kColumnParts[std::min<std::size_t>(t, kColumnParts.size() - 1)];
      may_stay_odd_by_t[std::min<std::size_t>(t, may_stay_odd_by_t.size() - 1)] += may_stay_odd;
    }
    const std::uint32_t rank = (columns + may_stay_odd) * 8 + std::min(t, 7U);
    if (rank < least_rank) {
      least_rank = rank;
      choice = {.is_dead_end = false, .check = check, .may_stay_odd = may_stay_odd};
    }
  }
  for (std::size_t t = 1; t < may_stay_odd_by_t.size(); ++t) {
    const int left_odd = std::min(slack, may_stay_odd_by_t[t]);
    parts -= left_odd * kColumnParts[t];
    slack -= left_odd;
  }
  const int to_come = task_.size - static_cast<int>(members_.size());
  return parts <= to_come * kWholeColumn ? choice : Choice{};
}

// Each candidate in turn is the first of them that the set holds. Then they are taken off the list.
void Brancher::branch(PieceRange share, std::size_t first_candidate, const std::uint32_t* check_to_leave) {
  const std::size_t columns = candidates_.size() - first_candidate;
  const std::size_t children = columns + (check_to_leave != nullptr ? 1 : 0);
  for (std::size_t child = 0; child < children; ++child) {
    if (child < columns) column_state_[candidates_[first_candidate + child]] += kBarred;
    const PieceRange part = share_of_child(share, child, children);
    if (effort_.is_cut_short || part.end <= pieces_.first || part.first >= pieces_.end) continue;
    if (child < columns) {
      visit_with(candidates_[first_candidate + child], part);
    } else {
      visit_leaving_odd(*check_to_leave, part);
    }
  }
  for (; candidates_.size() > first_candidate; candidates_.pop_back()) column_state_[candidates_.back()] -= kBarred;
}

void Brancher::visit_with(std::uint32_t column, PieceRange share) {
  // In an elementary set a closed check bars its other columns.
  const std::uint32_t on_closing = (task_.kind == SetKind::codeword ? 0 : kBarred) - 1;
  const auto checks = column_rows_.subspan(column_starts_[column], static_cast<std::size_t>(degree(column)));
  const int open_before = open_;
  const std::size_t touched_before = touched_.size();
  for (const std::uint32_t check : checks) {
    if (check_count_[check] == 0) {
      touched_.push_back(check);
      check_member_[check] = static_cast<std::uint16_t>(members_.size());
    }
    const bool opens = ++check_count_[check] % 2 == 1;
    open_ += opens ? 1 : -1;
    add_to_row(check, opens ? 1 : on_closing);
  }
  members_.push_back(column);
  spare_checks_.push_back(degree(column) - (task_.kind == SetKind::leafless ? 2 : 0));

  visit(share);

  spare_checks_.pop_back();
  members_.pop_back();
  for (const std::uint32_t check : checks) add_to_row(check, -(check_count_[check]-- % 2 == 1 ? 1 : on_closing));
  touched_.resize(touched_before);
  open_ = open_before;
}

void Brancher::visit_leaving_odd(std::uint32_t check, PieceRange share) {
  const auto leave = [&](int step) {
    check_count_[check] = static_cast<std::uint16_t>(check_count_[check] + step);
    add_to_row(check, static_cast<std::uint32_t>(step) * (kBarred - 1));
    spare_checks_[check_member_[check]] -= step;
    open_ -= step;
    left_odd_ += step;
  };
  leave(1);
  visit(share);
  leave(-1);
}

void Brancher::record() {
  const std::uint32_t z = graph_->z;
  SetOrbit orbit = orbit_of(members_, z);
  if (!std::ranges::is_permutation(orbit.columns, members_)) return;
  for (std::uint32_t& column : orbit.columns) column = graph_->original_blocks[column / z] * z + column % z;
  found_->add(orbit_of(orbit.columns, z), static_cast<std::uint32_t>(left_odd_));
}

}  // namespace tercet::ldpc
