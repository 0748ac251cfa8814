// Making, examining and writing parity-check matrices.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "tercet/ldpc/code.hpp"

namespace tercet::ldpc {

/// The largest degree that make_regular() and make_peg() give a column, and make_regular() a row.
inline constexpr std::uint32_t kMaxMadeDegree = 255;

/// A random code with `column_degree` ones in each of its n columns and `row_degree` in each row. Cycles of length 4
/// are removed as far as a local search can. The same arguments give the same matrix on every machine.
/// Throws UsageError if there is no such code.
Code make_regular(std::uint32_t n, std::uint32_t column_degree, std::uint32_t row_degree, std::uint64_t seed = 1);

/// The share of the columns that have this degree. Shares are relative: counts will do.
struct DegreeShare {
  std::uint32_t degree = 0;
  double share = 0;
};

/// The columns' shares, from those of the edges: the coefficients of lambda(x).
std::vector<DegreeShare> from_edge_perspective(std::vector<DegreeShare> edge_shares);

/// A code of m rows and n columns by progressive edge growth (Hu, Eleftheriou and Arnold), with the columns in order
/// of falling degree. The same arguments give the same matrix on every machine. Throws UsageError, or Cancelled.
Code make_peg(std::uint32_t n, std::uint32_t m, const std::vector<DegreeShare>& column_degrees, std::uint64_t seed = 1,
              const std::stop_token& stop = {});

/// How many columns, or rows, have this many ones.
struct DegreeCount {
  std::uint32_t degree = 0;
  std::uint32_t count = 0;

  bool operator==(const DegreeCount&) const = default;
};

/// Properties of a code's Tanner graph.
struct GraphSummary {
  std::vector<DegreeCount> column_degrees;  ///< By rising degree.
  std::vector<DegreeCount> row_degrees;
  std::optional<std::uint32_t> girth;  ///< The length of the shortest cycle, if there is any.
  std::uint64_t cycles4 = 0;           ///< Cycles of length 4.
};

GraphSummary summarize_graph(const Code& code);

enum class MatrixFormat : std::uint8_t {
  alist,          ///< MacKay's, padded with zeros. Needs no more rows than columns.
  qc,             ///< AFF3CT's. Needs one circulant to a block at most. The only one to keep punctured columns.
  matrix_market,  ///< Coordinates, with integer entries.
};

/// The text of a matrix file. Throws UsageError if the format cannot hold this code.
std::string matrix_text(const Code& code, MatrixFormat format);

/// Writes a matrix file, by default in the format of its extension (.qc, .mtx), or else as an alist. Throws UsageError
/// if the extension is another format's. `warn` hears of punctured columns that the format leaves out.
void save_matrix(const Code& code, const std::filesystem::path& path, std::optional<MatrixFormat> format = {},
                 const NoticeCallback& warn = {});

/// A picture of H, with its blocks and punctured columns marked. A large H is scaled down, and shaded by density.
std::string matrix_svg(const Code& code);

}  // namespace tercet::ldpc
