// One reader for each layout of matrix file. Those for text start with the scanner on the first line that has a word.
#pragma once

#include <optional>

#include "ldpc/code/scanner.hpp"
#include "tercet/ldpc/code.hpp"

namespace tercet::ldpc {

// Nothing unless the bytes begin as a .npy, .npz or .pchk file does.
std::optional<Code> read_binary_matrix(std::string_view bytes, const std::string& name);

// Its first size and first lists are of the columns, or if `transposed` of the rows.
Code read_alist(Scanner& in, bool transposed);
// The output of Hu's PEG program: "n m degree", then the rows only.
Code read_row_lists(Scanner& in);
// A line for each row and nothing else. Columns count from `first`, and the number before that is padding.
Code read_bare_row_lists(Scanner& in, int first);
// Whether they count from 0 or 1, if the rest of the text can only be such lists: whole numbers that leave no column
// unused and none twice in a row.
std::optional<int> first_index_of_row_lists(Scanner in);
// `banner` is the file's "%%MatrixMarket" line.
Code read_matrix_market(Scanner& in, std::string_view banner);
// libldpc's "key: value" lines, then "row column" pairs.
Code read_keyed_pairs(Scanner& in);

}  // namespace tercet::ldpc
