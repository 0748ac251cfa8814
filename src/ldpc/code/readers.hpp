// One reader for each layout of matrix file. Each starts with the scanner on the first line that has a word.
#pragma once

#include "ldpc/code/scanner.hpp"
#include "tercet/ldpc/code.hpp"

namespace tercet::ldpc {

Code read_alist(Scanner& in, const NoticeCallback& notice);
// The output of Hu's PEG program: "n m degree", then the rows only.
Code read_row_lists(Scanner& in);
// `banner` is the file's "%%MatrixMarket" line.
Code read_matrix_market(Scanner& in, std::string_view banner);
// libldpc's "key: value" lines, then "row column" pairs.
Code read_keyed_pairs(Scanner& in);

}  // namespace tercet::ldpc
