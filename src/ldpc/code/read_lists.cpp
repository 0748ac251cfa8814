// Matrix files that list the ones of each column or row.
#include <fmt/core.h>

#include <algorithm>

#include "ldpc/code/internals.hpp"
#include "ldpc/code/readers.hpp"
#include "tercet/error.hpp"

namespace tercet::ldpc {
namespace {

// One half of an alist: for each node of one kind, its neighbours.
struct NodeLists {
  std::string_view kind;  // "column" or "row"
  std::uint32_t count = 0;
  std::uint32_t largest_degree = 0;
  std::vector<std::uint32_t> starts{0};
  std::vector<std::uint32_t> neighbours{};
  std::vector<std::size_t> line_numbers{};

  [[nodiscard]] std::span<const std::uint32_t> of(std::uint32_t node) const {
    return std::span(neighbours).subspan(starts[node], starts[node + 1] - starts[node]);
  }
};

// Appends the line's indices, rising and from 0, and returns how many there were. Zeros are padding.
std::size_t append_indices(const Scanner& in, std::uint32_t last, std::vector<std::uint32_t>& indices) {
  const std::size_t before = indices.size();
  for (const std::string_view word : in.words()) {
    if (const std::uint32_t index = in.count(word, 0, last, "an index"); index != 0) indices.push_back(index - 1);
  }
  const auto added = std::span(indices).subspan(before);
  std::ranges::sort(added);
  if (const auto twice = std::ranges::adjacent_find(added); twice != added.end()) {
    in.fail(fmt::format("index {} is listed twice", *twice + 1));
  }
  return added.size();
}

bool is_padding(const Scanner& in) {
  return std::ranges::all_of(in.words(), [](std::string_view word) { return word == "0"; });
}

// The degrees may be wrapped over several lines.
void read_degrees(Scanner& in, NodeLists& lists) {
  const std::string wanted = fmt::format("the {} {} degrees of an alist", lists.count, lists.kind);
  const std::string what = fmt::format("a {} degree", lists.kind);
  std::size_t first_line = 0;
  while (lists.starts.size() <= lists.count) {
    in.need_line(wanted);
    if (first_line == 0) first_line = in.line_number();
    if (lists.starts.size() - 1 + in.words().size() > lists.count) {
      const std::size_t found = in.line_number() == first_line ? in.words().size() : lists.starts.size() - 1;
      in.fail_at(first_line, fmt::format("expected {}, found {}", wanted, found));
    }
    for (const std::string_view word : in.words()) {
      lists.starts.push_back(lists.starts.back() + in.count(word, 0, lists.largest_degree, what));
      if (lists.starts.back() > kMaxCodeEdges) in.fail(fmt::format("more than the limit of {} ones", kMaxCodeEdges));
    }
  }
}

// A node of degree 0 has a line of padding, an empty line or none: all come to the same once such lines are skipped.
void read_neighbours(Scanner& in, NodeLists& lists, const NodeLists& other) {
  for (std::uint32_t node = 0; node < lists.count; ++node) {
    if (const std::uint32_t degree = lists.starts[node + 1] - lists.starts[node]; degree != 0) {
      do {
        if (!in.next_line()) {
          in.fail(fmt::format("the file ends after {} of its {} {} lists", node, lists.count, lists.kind));
        }
      } while (is_padding(in));
      if (const std::size_t found = append_indices(in, other.count, lists.neighbours); found != degree) {
        in.fail(fmt::format("{} {} has degree {}, but this line lists {} {}s (indices count from 1, and 0 is padding)",
                            lists.kind, node + 1, degree, found, other.kind));
      }
    }
    lists.line_numbers.push_back(in.line_number());
  }
}

// With equal totals and no duplicates, one direction is enough.
void check_halves_agree(const Scanner& in, const NodeLists& lists, const NodeLists& other) {
  for (std::uint32_t node = 0; node < lists.count; ++node) {
    for (const std::uint32_t neighbour : lists.of(node)) {
      if (std::ranges::binary_search(other.of(neighbour), node)) continue;
      in.fail_at(lists.line_numbers[node],
                 fmt::format("{0} {1} lists {2} {3}, but that {2} (line {4}) does not list {0} {1}", lists.kind,
                             node + 1, other.kind, neighbour + 1, other.line_numbers[neighbour]));
    }
  }
}

}  // namespace

Code read_alist(Scanner& in, bool transposed) {
  NodeLists first{"column", in.count(in.words()[0], 1, kMaxCodeLength, "the first size of an alist")};
  NodeLists second{"row", in.count(in.words()[1], 1, kMaxCodeLength, "the second size of an alist")};
  if (in.words().size() == 3 && in.words()[2] != "2") {
    in.fail("the third number of an alist is its field size, and only binary codes (2) are supported");
  }
  if (transposed) std::swap(first.kind, second.kind);

  in.need_line("the largest degrees of an alist");
  if (in.words().size() != 2) {
    in.fail(
        fmt::format("expected the two largest degrees of an alist, found {} numbers (a dense 0/1 matrix needs no "
                    "line of sizes)",
                    in.words().size()));
  }
  first.largest_degree = in.count(in.words()[0], 1, kMaxCodeLength, "the largest degree");
  second.largest_degree = in.count(in.words()[1], 1, kMaxCodeLength, "the largest degree");
  read_degrees(in, first);
  read_degrees(in, second);
  if (first.starts.back() != second.starts.back()) {
    in.fail(fmt::format("the {} degrees add up to {}, but the {} degrees to {}", first.kind, first.starts.back(),
                        second.kind, second.starts.back()));
  }
  read_neighbours(in, first, second);
  read_neighbours(in, second, first);
  while (in.next_line()) {
    if (!is_padding(in)) in.fail(fmt::format("there is more after the last of the {} {}s", second.count, second.kind));
  }
  check_halves_agree(in, first, second);

  NodeLists& rows = transposed ? first : second;
  const std::uint32_t n = (transposed ? second : first).count;
  return Code::from_rows(n, std::move(rows.starts), std::move(rows.neighbours), in.name());
}

Code read_row_lists(Scanner& in) {
  const std::size_t width = in.words().size();
  const std::uint32_t n = in.count(in.words()[0], 1, kMaxCodeLength, "the number of columns");
  const std::uint32_t m = in.count(in.words()[1], 1, kMaxCodeLength, "the number of rows");
  std::vector<std::uint32_t> starts{0};
  std::vector<std::uint32_t> columns;
  for (std::uint32_t row = 0; row < m; ++row) {
    if (!in.next_line()) in.fail(fmt::format("the file ends after {} of its {} row lists", row, m));
    if (in.words().size() != width) {
      in.fail(fmt::format("expected a row list padded to {} numbers, found {}", width, in.words().size()));
    }
    append_indices(in, n, columns);
    if (columns.size() > kMaxCodeEdges) in.fail(fmt::format("more than the limit of {} ones", kMaxCodeEdges));
    starts.push_back(static_cast<std::uint32_t>(columns.size()));
  }
  in.need_end("the last row list");
  return Code::from_rows(n, std::move(starts), std::move(columns), in.name());
}

Code read_bare_row_lists(Scanner& in, int first) {
  std::vector<std::uint32_t> starts{0};
  std::vector<std::uint32_t> columns;
  do {
    for (const std::string_view word : in.words()) {
      const std::int64_t column = in.integer(word, first - 1, kMaxCodeLength, "a column") - first;
      if (column >= 0) columns.push_back(static_cast<std::uint32_t>(column));
    }
    check_matrix_size(starts.size(), 1, columns.size());
    const auto row = std::span(columns).subspan(starts.back());
    std::ranges::sort(row);
    if (const auto twice = std::ranges::adjacent_find(row); twice != row.end()) {
      in.fail(fmt::format("column {} is listed twice", *twice + first));
    }
    starts.push_back(static_cast<std::uint32_t>(columns.size()));
  } while (in.next_line());
  const std::uint32_t n = columns.empty() ? 1 : std::ranges::max(columns) + 1;
  return Code::from_rows(n, std::move(starts), std::move(columns), in.name());
}

std::optional<int> first_index_of_row_lists(Scanner in) {
  Scanner again = in;
  bool zero_is_column = false;
  bool zero_is_padding = false;
  bool has_zero = false;
  bool rows_rise = true;
  bool same_widths = true;
  const std::size_t width = in.words().size();
  try {
    do {
      std::int64_t previous = -1;
      for (const std::string_view word : in.words()) {
        const std::int64_t index = in.integer(word, 0, kMaxCodeLength, "a column");
        has_zero |= index == 0;
        (index == 0 ? zero_is_padding : zero_is_column) |= previous == 0;
        rows_rise &= index == 0 || index > previous;
        previous = index;
      }
      same_widths &= in.words().size() == width;
    } while (in.next_line());
    // A lone 0 that only ever ends a line is padding where the lists rise, and might be a column where they do not.
    zero_is_padding |= has_zero && !zero_is_column && rows_rise && same_widths;
    if (has_zero && zero_is_column == zero_is_padding) return std::nullopt;
    const int first = zero_is_column ? 0 : 1;
    const Code code = read_bare_row_lists(again, first);
    if (code.m() < 2 || code.edges() < code.n()) return std::nullopt;
    const auto starts = code.column_starts();
    return std::ranges::adjacent_find(starts) == starts.end() ? std::optional(first) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace tercet::ldpc
