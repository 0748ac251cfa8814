// Finds every set of one size by branching on checks.
//
// A set grows from a root, the first column of a block, and takes no column of an earlier block. A check is *open*
// while it is odd and undecided. One open check is chosen, and either gets one more column or is left odd for good.
// So each set that holds the root is reached once, and of its shifts that hold the root, the least is counted.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "ldpc/common/frames.hpp"
#include "ldpc/floor/sets/orbits.hpp"
#include "runtime/pool.hpp"

namespace tercet::ldpc {

/// H with its blocks of columns in order of falling degree: no column that a root may take has more checks than it.
struct BranchingGraph {
  /// Throws UsageError for a column of 2^15 ones or more.
  explicit BranchingGraph(const Code& code);

  /// The search tree of each root is cut into this many pieces.
  static constexpr std::uint64_t kPiecesPerRoot = 1 << 20;
  [[nodiscard]] std::uint64_t pieces() const { return original_blocks.size() * kPiecesPerRoot; }

  std::uint32_t z;
  std::vector<std::uint32_t> original_blocks;
  Code sorted;
  int overlap;  ///< No two columns share more checks.
};

struct BranchingTask {
  SetKind kind = SetKind::leafless;
  int size = 0;
  int max_odd = 0;
  int least_weight = 1;  ///< No codeword is lighter.
  std::uint64_t max_work = std::numeric_limits<std::uint64_t>::max();
};

class Brancher {
 public:
  explicit Brancher(std::shared_ptr<const BranchingGraph> graph);

  struct Effort {
    std::uint64_t work = 0;  ///< Ones of H looked at. Its sum does not depend on how the pieces are grouped.
    bool is_cut_short = false;
  };
  /// Adds the sets of these pieces to `found`, in an order that does not depend on their grouping either.
  Effort run(const BranchingTask& task, PieceRange pieces, const StopSignal& stop, ClassCounts& found);

 private:
  struct ColumnFilter;
  struct Choice;

  // `share` is the pieces that a node's subtree is spread over. The node itself belongs to the first.
  void visit(PieceRange share);
  [[nodiscard]] Choice choose_check(const ColumnFilter& filter, std::uint64_t& work) const;
  void branch(PieceRange share, std::size_t first_candidate, const std::uint32_t* check_to_leave);
  void visit_with(std::uint32_t column, PieceRange share);
  void visit_leaving_odd(std::uint32_t check, PieceRange share);
  void record();

  void add_to_row(std::uint32_t check, std::uint32_t amount);
  [[nodiscard]] int degree(std::uint32_t column) const;
  [[nodiscard]] std::span<const std::uint32_t> row(std::uint32_t check) const;

  std::shared_ptr<const BranchingGraph> graph_;
  std::span<const std::uint32_t> row_starts_, row_columns_, column_starts_, column_rows_;

  BranchingTask task_;
  PieceRange pieces_;
  const StopSignal* stop_ = nullptr;
  ClassCounts* found_ = nullptr;
  Effort effort_;
  std::uint64_t work_since_poll_ = 0;

  std::uint32_t root_ = 0;
  int open_ = 0;
  int left_odd_ = 0;
  std::vector<std::uint32_t> members_;
  std::vector<int> spare_checks_;            // of each member: how many more may be left odd
  std::vector<std::uint32_t> touched_;       // the members' checks, oldest first
  std::vector<std::uint32_t> candidates_;    // of every node on the path
  std::vector<std::uint32_t> column_state_;  // its open checks, plus kBarred for each reason not to take it
  std::vector<std::uint16_t> check_count_;   // its members, plus 1 if left odd: so it is open when this is odd
  std::vector<std::uint16_t> check_member_;  // the place in members_ of the first
};

}  // namespace tercet::ldpc
