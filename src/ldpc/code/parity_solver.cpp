#include "ldpc/code/parity_solver.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "ldpc/code/internals.hpp"

namespace tercet::ldpc {
namespace {

// The dense system takes time cubic in the spare rows: some seconds at this limit.
constexpr std::size_t kMaxSpareRows = 8192;
constexpr std::uint64_t kMaxInfluenceBits = std::uint64_t{1} << 32;
constexpr std::uint32_t kMaxFreedBlock = 1024;

// Orders the rows so that each has one unknown column left. Columns before `first_column` are known from the start;
// where no row is ready, more are declared known ("free").
class Triangulator {
 public:
  Triangulator(const Code& code, std::uint32_t first_column)
      : code_(code), first_column_(first_column), unknown_(code.n(), true), open_(code.m(), true), degree_(code.m()) {
    std::fill_n(unknown_.begin(), first_column, false);
    const QuasiCyclic* blocks = code.quasi_cyclic();
    if (first_column != 0 && blocks != nullptr && blocks->z <= kMaxFreedBlock && has_single_circulants(*blocks)) {
      first_block_ = blocks->z;
    }
  }

  ParitySolution run() && {
    solution_.first_column = first_column_;
    const std::vector<Entry> last = strip_lone_columns();
    for (std::uint32_t row = code_.m(); row-- > 0;) {
      if (!open_[row]) continue;
      for (const std::uint32_t column : code_.row(row)) degree_[row] += unknown_[column] ? 1 : 0;
      enqueue(row);
    }
    // Rows that are ready go first in, first out, which keeps the chains of dependence short.
    for (std::size_t next = 0;;) {
      if (next < ready_.size()) {
        close(ready_[next++]);
      } else if (const auto row = lightest_row()) {
        free_all_but_lightest(*row);
      } else {
        break;
      }
    }
    solution_.pivots.insert(solution_.pivots.end(), last.rbegin(), last.rend());
    return std::move(solution_);
  }

 private:
  // A column in only one open row can be solved last, whatever else that row holds: 5G's extension, DVB's staircase.
  std::vector<Entry> strip_lone_columns() {
    std::vector<std::uint32_t> open_rows(code_.n());
    std::vector<std::uint32_t> lone;
    for (std::uint32_t column = code_.n(); column-- > first_column_;) {
      open_rows[column] = static_cast<std::uint32_t>(code_.column(column).size());
      if (open_rows[column] == 1) lone.push_back(column);
    }
    std::vector<Entry> stripped;
    for (std::size_t next = 0; next < lone.size(); ++next) {
      const std::uint32_t column = lone[next];
      if (open_rows[column] != 1) continue;
      const std::uint32_t row = *std::ranges::find_if(code_.column(column), [&](auto r) -> bool { return open_[r]; });
      stripped.push_back({row, column});
      open_[row] = false;
      unknown_[column] = false;
      for (const std::uint32_t other : code_.row(row)) {
        if (other >= first_column_ && --open_rows[other] == 1) lone.push_back(other);
      }
    }
    return stripped;
  }

  // A row is queued again each time its degree falls; stale entries are skipped when they come up.
  void enqueue(std::uint32_t row) {
    const std::uint32_t degree = degree_[row];
    if (degree <= 1) {
      ready_.push_back(row);
      return;
    }
    if (waiting_.size() <= degree) waiting_.resize(degree + 1);
    waiting_[degree].push_back(row);
    least_degree_ = std::min<std::size_t>(least_degree_, degree);
  }

  std::optional<std::uint32_t> lightest_row() {
    for (; least_degree_ < waiting_.size(); ++least_degree_) {
      for (auto& rows = waiting_[least_degree_]; !rows.empty(); rows.pop_back()) {
        if (open_[rows.back()] && degree_[rows.back()] == least_degree_) return rows.back();
      }
    }
    return std::nullopt;
  }

  void free_all_but_lightest(std::uint32_t row) {
    std::vector<std::uint32_t> columns;
    for (const std::uint32_t column : code_.row(row)) {
      if (unknown_[column]) columns.push_back(column);
    }
    std::ranges::stable_sort(columns, std::greater(), [&](auto column) { return code_.column(column).size(); });
    // In Wi-Fi, WiMAX and 5G one free bit would do, but the rest would then follow in a single chain. A whole block
    // column of them gives z short chains side by side.
    if (const std::uint32_t z = std::exchange(first_block_, 0); z != 0) {
      for (std::uint32_t i = 0, first = columns.front() / z * z; i < z; ++i) {
        if (unknown_[first + i]) make_known(first + i);
      }
      return;
    }
    columns.pop_back();
    for (const std::uint32_t column : columns) make_known(column);
  }

  void make_known(std::uint32_t column) {
    unknown_[column] = false;
    for (const std::uint32_t row : code_.column(column)) {
      if (!open_[row]) continue;
      --degree_[row];
      enqueue(row);
    }
  }

  void close(std::uint32_t row) {
    if (!open_[row]) return;
    open_[row] = false;
    if (degree_[row] == 0) {
      if (!code_.row(row).empty()) solution_.spare_rows.push_back(row);
      return;
    }
    const std::uint32_t column = *std::ranges::find_if(code_.row(row), [&](auto c) -> bool { return unknown_[c]; });
    solution_.pivots.push_back({row, column});
    make_known(column);
  }

  const Code& code_;
  std::uint32_t first_column_;
  std::uint32_t first_block_ = 0;  // if not 0, the size of the block column to free when first stuck
  std::vector<bool> unknown_;
  std::vector<bool> open_;
  std::vector<std::uint32_t> degree_;  // unknown columns in each open row
  std::vector<std::uint32_t> ready_;
  std::vector<std::vector<std::uint32_t>> waiting_;  // by degree
  std::size_t least_degree_ = 2;
  ParitySolution solution_;
};

void add_bits(std::span<std::uint64_t> sum, std::span<const std::uint64_t> term) {
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] ^= term[i];
}

bool dot_bits(std::span<const std::uint64_t> a, std::span<const std::uint64_t> b) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum ^= a[i] & b[i];
  return std::popcount(sum) % 2 != 0;
}

void trace_influence(const Code& code, ParitySolution& solution) {
  const std::uint32_t first = solution.first_column;
  BitMatrix influence(code.n() - first, solution.spare_rows.size());
  for (std::size_t i = 0; i < solution.spare_rows.size(); ++i) {
    for (const std::uint32_t column : code.row(solution.spare_rows[i])) {
      if (column >= first) influence.set(column - first, i);
    }
  }
  for (auto pivot = solution.pivots.rbegin(); pivot != solution.pivots.rend(); ++pivot) {
    for (const std::uint32_t column : code.row(pivot->row)) {
      if (column >= first && column != pivot->column) {
        add_bits(influence.row(column - first), influence.row(pivot->column - first));
      }
    }
  }
  solution.influence = std::move(influence);
}

// Gauss-Jordan elimination that keeps only the row operations, and takes the free columns from the right. A column
// that depends on those already taken costs one product for each row not yet used: little, once few are left.
void choose_gap_columns(const Code& code, ParitySolution& solution) {
  const std::size_t spare = solution.spare_rows.size();
  BitMatrix operations(spare, spare);
  for (std::size_t i = 0; i < spare; ++i) operations.set(i, i);
  std::vector<bool> is_pivot(code.n());
  for (const Entry& pivot : solution.pivots) is_pivot[pivot.column] = true;

  std::size_t used = 0;
  for (std::uint32_t column = code.n(); used < spare && column-- > solution.first_column;) {
    if (is_pivot[column]) continue;
    const auto influence = solution.influence.row(column - solution.first_column);
    if (std::ranges::all_of(influence, [](std::uint64_t word) { return word == 0; })) continue;
    std::size_t found = used;
    while (found < spare && !dot_bits(operations.row(found), influence)) ++found;
    if (found == spare) continue;
    if (found != used) std::ranges::swap_ranges(operations.row(used), operations.row(found));
    for (std::size_t i = 0; i < spare; ++i) {
      if (i != used && dot_bits(operations.row(i), influence)) add_bits(operations.row(i), operations.row(used));
    }
    solution.gap_columns.push_back(column);
    ++used;
  }
  solution.gap_from_sums = std::move(operations);
}

// As many independent columns as there are among the last `count`; nothing if they are plainly fewer than `wanted`.
std::optional<ParitySolution> solve_within(const Code& code, std::uint32_t count, std::size_t wanted) {
  const std::uint32_t first_column = code.n() - count;
  std::size_t rows_reached = 0;
  for (std::uint32_t row = 0; row < code.m(); ++row) {
    if (!code.row(row).empty() && code.row(row).back() >= first_column) ++rows_reached;
  }
  if (rows_reached < wanted) return std::nullopt;

  ParitySolution solution = Triangulator(code, first_column).run();
  const std::size_t spare = solution.spare_rows.size();
  if (spare > kMaxSpareRows || std::uint64_t{count} * spare > kMaxInfluenceBits) return std::nullopt;
  trace_influence(code, solution);
  choose_gap_columns(code, solution);
  if (solution.rank() < wanted) return std::nullopt;
  return solution;
}

}  // namespace

std::optional<ParitySolution> solve_parity(const Code& code) {
  const std::uint32_t full_rank = std::min(code.m(), code.n());
  if (auto at_end = solve_within(code, full_rank, full_rank)) return at_end;

  auto anywhere = solve_within(code, code.n(), 0);
  if (!anywhere || anywhere->rank() == full_rank) return anywhere;

  // H has dependent rows. The message still comes first if it can, or else all but a few bits of it (CCSDS C2).
  const auto rank = static_cast<std::uint32_t>(anywhere->rank());
  for (const std::uint32_t count : {rank, full_rank}) {
    if (auto at_end = solve_within(code, count, rank)) return at_end;
  }
  return anywhere;
}

}  // namespace tercet::ldpc
