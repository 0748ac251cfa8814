// Tells a text matrix's layout from its first lines, and reads those that are tables: dense 0/1 text and qc.
#include <fmt/core.h>

#include <algorithm>

#include "ldpc/code/internals.hpp"
#include "ldpc/code/readers.hpp"
#include "runtime/files.hpp"
#include "runtime/text.hpp"
#include "tercet/error.hpp"

namespace tercet::ldpc {
namespace {

constexpr std::uint64_t kMaxMatrixFileBytes = std::uint64_t{2} << 30;

bool is_packed_row(const Scanner& in) {
  return in.words().size() == 1 && in.words()[0].find_first_not_of("01") == std::string_view::npos;
}

bool is_dense_row(const Scanner& in) {
  return is_packed_row(in) || std::ranges::all_of(in.words(), [](std::string_view word) {
           const auto value = parse_number<double>(word);
           return value == 0.0 || value == 1.0;
         });
}

Code read_dense(Scanner& in) {
  const bool packed = is_packed_row(in);
  const std::size_t n = packed ? in.words()[0].size() : in.words().size();
  check_matrix_size(1, n, 0);
  std::vector<std::uint32_t> starts{0};
  std::vector<std::uint32_t> columns;
  // A spreadsheet may leave its zeros blank, and then every row seems to be all ones.
  const auto refuse_without_zeros = [&] {
    if (columns.size() == (starts.size() - 1) * n) in.fail("the rows have no 0; if cells are empty, write 0 in them");
  };
  const bool has_double_tab = trim(in.line()).find("\t\t") != std::string_view::npos;
  do {
    const auto fields = split(in.line(), ';');
    if (std::ranges::count_if(fields, [](auto field) { return !trim(field).empty(); }) > 1 && fields.size() < n) {
      in.fail("semicolons seem to part rows here; put each row on a line of its own");
    }
    const std::string_view cells(in.line().data(), in.words().back().data());
    if (cells.find(",,") != std::string_view::npos || cells.find(";;") != std::string_view::npos) {
      in.fail("a cell is empty; write 0 in it");
    }
    const std::size_t width = packed && in.words().size() == 1 ? in.words()[0].size() : in.words().size();
    if (width != n || (packed && in.words().size() != 1)) {
      refuse_without_zeros();
      in.fail(fmt::format("this row of a dense 0/1 matrix has {} entries, but the first has {}", width, n));
    }
    for (std::uint32_t column = 0; column < n; ++column) {
      const std::string_view word = packed ? in.words()[0].substr(column, 1) : in.words()[column];
      if (in.count(word, 0, 1, "an entry of a dense matrix") == 1) columns.push_back(column);
    }
    check_matrix_size(starts.size(), n, columns.size());
    starts.push_back(static_cast<std::uint32_t>(columns.size()));
  } while (in.next_line());
  if (starts.size() > 2 || has_double_tab) refuse_without_zeros();
  return Code::from_rows(static_cast<std::uint32_t>(n), std::move(starts), std::move(columns), in.name());
}

Code read_qc(Scanner& in, const NoticeCallback& notice) {
  QuasiCyclic blocks;
  blocks.block_columns = in.count(in.words()[0], 1, kMaxCodeLength, "the number of block columns");
  blocks.block_rows = in.count(in.words()[1], 1, kMaxCodeLength, "the number of block rows");
  blocks.z = in.count(in.words()[2], 1, kMaxCodeLength, "the circulant size");
  const std::uint64_t z = blocks.z;
  check_matrix_size(z * blocks.block_rows, z * blocks.block_columns, 0);
  const auto need_width = [&](std::string_view what) {
    if (in.words().size() == blocks.block_columns) return;
    in.fail(fmt::format("expected {} {}, found {} (a qc file begins with 'columns rows Z')", blocks.block_columns, what,
                        in.words().size()));
  };

  bool reduced = false;
  for (std::uint32_t row = 0; row < blocks.block_rows; ++row) {
    if (!in.next_line()) in.fail(fmt::format("the file ends after {} of its {} block rows", row, blocks.block_rows));
    need_width("shifts");
    for (std::uint32_t column = 0; column < blocks.block_columns; ++column) {
      const std::int64_t shift = in.integer(in.words()[column], -1, kMaxCodeLength, "a shift");
      if (shift >= 0) blocks.circulants.push_back({row, column, static_cast<std::uint32_t>(shift % blocks.z)});
      reduced |= shift >= blocks.z;
    }
  }
  std::vector<std::uint32_t> punctured;
  if (in.next_line()) {
    need_width("flags (1 sent, 0 punctured) after the last block row");
    for (std::uint32_t column = 0; column < blocks.block_columns; ++column) {
      if (in.count(in.words()[column], 0, 1, "a flag after the last block row") == 1) continue;
      for (std::uint32_t i = 0; i < z; ++i) punctured.push_back(column * blocks.z + i);
    }
    in.need_end("the flags");
  }
  if (reduced && notice) notice(fmt::format("{}: shifts of {} or more are taken modulo {}", in.name(), z, z));
  return Code::from_circulants(blocks, in.name()).with_punctured(std::move(punctured));
}

[[noreturn]] void refuse_bare_shifts(const Scanner& in) {
  std::size_t rows = 1;
  for (Scanner rest = in; rest.next_line();) ++rows;
  in.fail(
      fmt::format("this looks like a table of shifts, which does not say its circulant size Z; put a line "
                  "'{} {} Z' before it to make it a qc file",
                  in.words().size(), rows));
}

Code transpose_of(const Code& code) {
  if (!code.punctured().empty()) throw UsageError(code.name() + " marks punctured columns, so it is not transposed");
  return Code::from_rows(code.m(), {code.column_starts().begin(), code.column_starts().end()},
                         {code.column_rows().begin(), code.column_rows().end()});
}

// Reads the matrix as the file has it, but for an alist whose orientation is left to it.
class TextMatrixReader {
 public:
  TextMatrixReader(std::string_view text, const std::string& name, const NoticeCallback& notice,
                   const MatrixReadOptions& options)
      : text_(without_bom(text, name)), in_(text_, name), notice_(notice), options_(options) {}

  Code read() {
    in_.need_line("any matrix");
    const Scanner start = in_;
    try {
      if (options_.row_lists_from) return read_bare_row_lists(in_, *options_.row_lists_from);
      if (std::optional<Code> code = read_told_layout()) return *std::move(code);
    } catch (const UsageError& error) {  // a size, or a matrix of zeros: here the fault is the file's
      in_.fail(error.what());
    } catch (const InputError& error) {
      // Rows of two or three ones begin as an alist or a qc file does, and a damaged one of those may look like them.
      const auto first = options_.row_lists_from ? std::nullopt : first_index_of_row_lists(start);
      if (!first) throw;
      throw InputError(
          fmt::format("{}; if each line lists a row's columns, give --row-lists {}", error.what(), *first));
    }
    const auto first = first_index_of_row_lists(start);
    if (!first) {
      in_.fail(fmt::format(
          "{} begins no matrix layout that Tercet can tell (alist, qc, MatrixMarket, dense 0/1 text, npy, npz, pchk); "
          "if each line lists a row's columns, counted from 0 or 1, give --row-lists 0 or 1",
          excerpt(trim(in_.line()))));
    }
    remark(fmt::format("each line is read as the columns of a row, counted from {}", *first));
    return read_bare_row_lists(in_, *first);
  }

 private:
  void remark(std::string_view text) const {
    if (notice_) notice_(fmt::format("{}: {}", in_.name(), text));
  }

  // Nothing, with the scanner unmoved, if the first line tells no layout.
  std::optional<Code> read_told_layout() {
    const std::string_view start = trim(text_.substr(0, 256));
    if (to_lower(start).starts_with("%%matrixmarket")) {
      return read_matrix_market(in_, start.substr(0, start.find_first_of("\r\n")));
    }
    const auto& words = in_.words();
    if (to_lower(words[0]).starts_with("nc:")) return read_keyed_pairs(in_);
    if (is_dense_row(in_)) return read_dense(in_);
    if (!std::ranges::all_of(words, [](std::string_view word) { return parse_number<double>(word).has_value(); })) {
      return std::nullopt;
    }
    if (std::ranges::find(words, "-1") != words.end()) refuse_bare_shifts(in_);
    if (words.size() == 2) return read_oriented_alist();
    if (words.size() == 3) {
      Scanner ahead = in_;
      const bool degrees_follow = ahead.next_line() && ahead.words().size() == 2 && words[0] != "2";
      return degrees_follow ? read_oriented_alist() : read_qc(in_, notice_);
    }
    if (words.size() > 3 && parse_number<std::size_t>(words[2]) == words.size() &&
        std::all_of(words.begin() + 3, words.end(), [](std::string_view word) { return word == "0"; })) {
      return read_row_lists(in_);
    }
    return std::nullopt;
  }

  Code read_oriented_alist() {
    const bool transposed =
        !options_.transposed && parse_number<double>(in_.words()[0]) < parse_number<double>(in_.words()[1]);
    Code code = read_alist(in_, transposed);
    if (transposed) {
      remark(fmt::format(
          "the smaller size comes first, so this alist is read as transposed: {} rows, {} columns; if H has more rows "
          "than columns, give --transposed no",
          code.m(), code.n()));
    }
    return code;
  }

  std::string_view text_;
  Scanner in_;
  const NoticeCallback& notice_;
  const MatrixReadOptions& options_;
};

}  // namespace

Code Code::from_text(std::string_view text, std::string name, const NoticeCallback& notice,
                     const MatrixReadOptions& options) {
  if (const int first = options.row_lists_from.value_or(0); first != 0 && first != 1) {
    throw UsageError(fmt::format("row lists count from 0 or 1, not {}", first));
  }
  const std::string shown = printable(name);
  std::optional<Code> code = read_binary_matrix(text, shown);
  if (code && options.row_lists_from) throw UsageError(shown + " is a binary file, and row lists are text");
  if (!code) code = TextMatrixReader(text, shown, notice, options).read();
  if (options.transposed == true) code = transpose_of(*code);
  if (code->m() > code->n() && !options.transposed && notice) {
    notice(fmt::format("{}: H has more rows ({}) than columns ({}); if it is transposed, give --transposed yes", shown,
                       code->m(), code->n()));
  }
  return CodeInternals::labelled(*std::move(code), std::move(name), Family::none);
}

Code Code::from_file(const std::filesystem::path& path, const NoticeCallback& notice,
                     const MatrixReadOptions& options) {
  return from_text(read_file(path, kMaxMatrixFileBytes), path.string(), notice, options);
}

}  // namespace tercet::ldpc
