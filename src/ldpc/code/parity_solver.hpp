// Chooses the parity columns of H, and finds out how to solve for them.
//
// Most parity bits follow from one check each, in turn (Richardson and Urbanke's approximate triangulation). The
// checks left over, the "spare" rows, fix a few "gap" bits through a small dense system.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "tercet/ldpc/code.hpp"

namespace tercet::ldpc {

class BitMatrix {
 public:
  BitMatrix() = default;
  BitMatrix(std::size_t rows, std::size_t columns)
      : words_per_row_((columns + 63) / 64), words_(rows * words_per_row_) {}

  [[nodiscard]] std::span<std::uint64_t> row(std::size_t index) {
    return std::span(words_).subspan(index * words_per_row_, words_per_row_);
  }
  [[nodiscard]] std::span<const std::uint64_t> row(std::size_t index) const {
    return std::span(words_).subspan(index * words_per_row_, words_per_row_);
  }
  [[nodiscard]] bool get(std::size_t index, std::size_t column) const {
    return (row(index)[column / 64] >> (column % 64) & 1) != 0;
  }
  void set(std::size_t index, std::size_t column) { row(index)[column / 64] |= std::uint64_t{1} << (column % 64); }

 private:
  std::size_t words_per_row_ = 0;
  std::vector<std::uint64_t> words_;
};

struct ParitySolution {
  // In solving order: a pivot's row holds no column of a later pivot.
  std::vector<Entry> pivots;
  std::vector<std::uint32_t> spare_rows;

  // Row c - first_column: which spare checks change when bit c flips and the later pivots follow.
  BitMatrix influence;
  std::uint32_t first_column = 0;

  // Solve the pivots with the gap bits at 0, and let s be the spare checks' sums. Gap bit j is then row j of
  // `gap_from_sums` times s.
  std::vector<std::uint32_t> gap_columns;
  BitMatrix gap_from_sums;

  [[nodiscard]] std::size_t rank() const { return pivots.size() + gap_columns.size(); }
};

// Nothing if the dense system would be too large. The choice of columns decides where users' messages stand in their
// codewords, so it must never change.
std::optional<ParitySolution> solve_parity(const Code& code);

}  // namespace tercet::ldpc
