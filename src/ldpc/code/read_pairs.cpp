// Matrix files that give one entry to a line.
#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "ldpc/code/readers.hpp"
#include "runtime/text.hpp"

namespace tercet::ldpc {
namespace {

// Gathers ones with their lines, to say where one is repeated.
class EntryList {
 public:
  explicit EntryList(const Scanner& in) : in_(in) {}

  void add(std::uint32_t row, std::uint32_t column) {
    if (ones_.size() == kMaxCodeEdges) in_.fail(fmt::format("more than the limit of {} ones", kMaxCodeEdges));
    ones_.emplace_back(row, column, in_.line_number());
  }

  Code finish(std::uint32_t m, std::uint32_t n) {
    std::ranges::sort(ones_);
    std::vector<Entry> entries;
    entries.reserve(ones_.size());
    std::size_t previous_line = 0;
    for (const auto& [row, column, line] : ones_) {
      if (!entries.empty() && entries.back().row == row && entries.back().column == column) {
        in_.fail_at(line, fmt::format("this entry is already on line {}", previous_line));
      }
      entries.push_back({row, column});
      previous_line = line;
    }
    return Code::from_entries(m, n, entries, in_.name());
  }

 private:
  const Scanner& in_;
  std::vector<std::tuple<std::uint32_t, std::uint32_t, std::size_t>> ones_;
};

void need_entry_line(Scanner& in, std::uint64_t index, std::uint64_t total, std::size_t width) {
  if (!in.next_line()) in.fail(fmt::format("the file ends after {} of its {} entries", index, total));
  if (in.words().size() != width) {
    in.fail(fmt::format("expected an entry of {} numbers, found {}", width, in.words().size()));
  }
}

}  // namespace

Code read_matrix_market(Scanner& in, std::string_view banner) {
  const std::string lower = to_lower(banner);
  const auto kind = split_words(lower);
  const auto is = [&](std::size_t index, std::string_view word) { return index < kind.size() && kind[index] == word; };
  const bool sparse = is(2, "coordinate");
  const bool pattern = sparse && is(3, "pattern");
  const bool symmetric = is(4, "symmetric");
  if (!is(1, "matrix") || !(sparse || is(2, "array")) || !(symmetric || is(4, "general")) ||
      !(pattern || is(3, "integer") || is(3, "unsigned-integer") || is(3, "real"))) {
    in.fail_at(1, "only general or symmetric MatrixMarket matrices of pattern, integer or real entries are supported");
  }
  if (in.words().size() != (sparse ? 3 : 2)) {
    in.fail(sparse ? "expected the numbers of rows, columns and entries" : "expected the numbers of rows and columns");
  }
  const std::uint32_t m = in.count(in.words()[0], 1, kMaxCodeLength, "the number of rows");
  const std::uint32_t n = in.count(in.words()[1], 1, kMaxCodeLength, "the number of columns");
  if (symmetric && m != n) in.fail("a symmetric matrix must be square");

  EntryList ones(in);
  const auto add = [&](std::uint32_t row, std::uint32_t column) {
    if (!pattern && in.count(in.words().back(), 0, 1, "an entry of a binary matrix") == 0) return;
    ones.add(row, column);
    if (symmetric && row != column) ones.add(column, row);  // NOLINT(readability-suspicious-call-argument)
  };
  if (sparse) {
    const std::uint32_t total = in.count(in.words()[2], 1, kMaxCodeEdges, "the number of entries");
    for (std::uint32_t index = 0; index < total; ++index) {
      need_entry_line(in, index, total, pattern ? 2 : 3);
      const std::uint32_t row = in.count(in.words()[0], 1, m, "the row") - 1;
      add(row, in.count(in.words()[1], 1, n, "the column") - 1);
    }
  } else {
    const std::uint64_t total = symmetric ? std::uint64_t{n} * (n + 1) / 2 : std::uint64_t{n} * m;
    std::uint64_t index = 0;
    for (std::uint32_t column = 0; column < n; ++column) {
      for (std::uint32_t row = symmetric ? column : 0; row < m; ++row) {
        need_entry_line(in, index++, total, 1);
        add(row, column);
      }
    }
  }
  in.need_end("the last entry");
  return ones.finish(m, n);
}

Code read_keyed_pairs(Scanner& in) {
  std::uint32_t n = 0;
  std::uint32_t m = 0;
  std::uint32_t total = 0;
  std::vector<std::uint32_t> punctured;
  for (; in.line().find(':') != std::string_view::npos; in.need_line("its entries")) {
    const std::string key = to_lower(in.words()[0].substr(0, in.words()[0].find_first_of(":[")));
    const auto values = split_words(in.line().substr(in.line().find(':') + 1));
    const auto size = [&](std::uint32_t most) { return in.count(values.size() == 1 ? values[0] : "", 1, most, key); };
    if (key == "nc") {
      n = size(kMaxCodeLength);
    } else if (key == "mc") {
      m = size(kMaxCodeLength);
    } else if (key == "nnz") {
      total = size(kMaxCodeEdges);
    } else if (key == "puncture") {
      for (const auto value : values) punctured.push_back(in.count(value, 0, n - 1, "a punctured column"));
    } else if (key == "shorten") {
      if (!values.empty()) in.fail("a matrix cannot carry shortened columns; empty this list and use --shorten");
    } else if (key != "nct" && key != "mct") {
      in.fail(fmt::format("unknown key {}", excerpt(key)));
    }
  }
  if (m == 0 || total == 0) in.fail("the header must give nc, mc and nnz");
  if (in.words().size() != 2) in.fail(fmt::format("expected an entry of 2 numbers, found {}", in.words().size()));

  EntryList ones(in);
  for (std::uint32_t index = 0; index < total; ++index) {
    if (index != 0) need_entry_line(in, index, total, 2);
    const std::uint32_t row = in.count(in.words()[0], 0, m - 1, "the row");
    ones.add(row, in.count(in.words()[1], 0, n - 1, "the column"));
  }
  in.need_end("the last entry");
  return ones.finish(m, n).with_punctured(std::move(punctured));
}

}  // namespace tercet::ldpc
