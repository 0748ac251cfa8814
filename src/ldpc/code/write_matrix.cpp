// Matrix files, and the picture of H.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "ldpc/code/internals.hpp"
#include "runtime/plot.hpp"
#include "runtime/rounding.hpp"
#include "tercet/error.hpp"
#include "tercet/ldpc/matrices.hpp"

namespace tercet::ldpc {
namespace {

template <typename Number>
void append_line(std::string& text, std::size_t count, Number number) {
  for (std::size_t i = 0; i < count; ++i) {
    const fmt::format_int digits(number(i));
    text.append(digits.data(), digits.size());
    text += i + 1 < count ? ' ' : '\n';
  }
}

std::string alist_text(const Code& code) {
  if (code.m() > code.n() || code.n() == 1) {
    throw UsageError("an alist of one column, or of more rows than columns, would be misread; write MatrixMarket");
  }
  struct Half {
    std::span<const std::uint32_t> starts;
    std::span<const std::uint32_t> neighbours;
    std::uint32_t width = 0;

    [[nodiscard]] std::size_t count() const { return starts.size() - 1; }
    [[nodiscard]] std::uint32_t degree(std::size_t node) const { return starts[node + 1] - starts[node]; }
  };
  std::array<Half, 2> halves{{{code.column_starts(), code.column_rows()}, {code.row_starts(), code.row_columns()}}};
  for (Half& half : halves) {
    for (std::size_t node = 0; node < half.count(); ++node) half.width = std::max(half.width, half.degree(node));
    if (half.count() * half.width > std::uint64_t{4} * kMaxCodeEdges) {
      throw UsageError("the degrees are so uneven that an alist would be gigabytes of padding; write MatrixMarket");
    }
  }
  std::string text = fmt::format("{} {}\n{} {}\n", code.n(), code.m(), halves[0].width, halves[1].width);
  for (const Half& half : halves) append_line(text, half.count(), [&](std::size_t node) { return half.degree(node); });
  for (const Half& half : halves) {
    for (std::size_t node = 0; node < half.count(); ++node) {
      append_line(text, half.width, [&](std::size_t i) {
        return i < half.degree(node) ? half.neighbours[half.starts[node] + i] + 1 : 0;
      });
    }
  }
  return text;
}

std::string qc_text(const Code& code) {
  const QuasiCyclic* blocks = code.quasi_cyclic();
  if (blocks == nullptr || !has_single_circulants(*blocks)) {
    throw UsageError(fmt::format("{} {}, so a qc file cannot hold it; write alist or MatrixMarket", code.name(),
                                 blocks == nullptr ? "is not made of circulants" : "adds circulants within a block"));
  }
  std::string text = fmt::format("{} {} {}\n\n", blocks->block_columns, blocks->block_rows, blocks->z);
  auto next = blocks->circulants.begin();
  for (std::uint32_t row = 0; row < blocks->block_rows; ++row) {
    append_line(text, blocks->block_columns, [&](std::size_t column) {
      const bool present = next != blocks->circulants.end() && next->block_row == row && next->block_column == column;
      return present ? std::int64_t{(next++)->shift} : -1;
    });
  }
  if (code.punctured().empty()) return text;

  std::vector<std::uint32_t> unsent(blocks->block_columns);
  for (const std::uint32_t column : code.punctured()) ++unsent[column / blocks->z];
  if (std::ranges::any_of(unsent, [&](std::uint32_t count) { return count % blocks->z != 0; })) {
    throw UsageError("a qc file can mark only whole block columns as punctured");
  }
  text += '\n';
  append_line(text, unsent.size(), [&](std::size_t column) { return unsent[column] == 0 ? 1 : 0; });
  return text;
}

std::string matrix_market_text(const Code& code) {
  std::string text =
      fmt::format("%%MatrixMarket matrix coordinate integer general\n{} {} {}\n", code.m(), code.n(), code.edges());
  for (std::uint32_t row = 0; row < code.m(); ++row) {
    for (const std::uint32_t column : code.row(row)) {
      append_line(text, 3, [&](std::size_t i) { return std::array{row + 1, column + 1, 1U}[i]; });
    }
  }
  return text;
}

// The ones, as one path for each shade. A cell covers `cell` x `cell` entries, and is darker the more ones it holds.
std::string ones_svg(const Code& code, std::uint32_t cell) {
  constexpr std::array<std::string_view, 3> kOpacities{"0.45", "0.7", "1"};
  const std::uint32_t width = divide_up(code.n(), cell);
  std::vector<std::uint32_t> counts(std::size_t{width} * divide_up(code.m(), cell));
  for (std::uint32_t row = 0; row < code.m(); ++row) {
    for (const std::uint32_t column : code.row(row)) ++counts[std::size_t{row / cell} * width + column / cell];
  }
  const std::size_t most = std::ranges::max(counts);
  std::array<std::string, kOpacities.size()> paths;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] != 0) paths[(counts[i] * paths.size() - 1) / most] += fmt::format("M{} {}h1", i % width, i / width);
  }
  std::string svg;
  for (std::size_t shade = 0; shade < paths.size(); ++shade) {
    if (paths[shade].empty()) continue;
    svg += fmt::format("<path transform='scale({}) translate(0 0.5)' stroke='#10243e' opacity='{}' d='{}'/>\n", cell,
                       kOpacities[shade], paths[shade]);
  }
  return svg;
}

}  // namespace

std::string matrix_text(const Code& code, MatrixFormat format) {
  if (format == MatrixFormat::alist) return alist_text(code);
  return format == MatrixFormat::qc ? qc_text(code) : matrix_market_text(code);
}

std::string matrix_svg(const Code& code) {
  constexpr std::uint32_t kSide = 1000;  // pixels along the longer side, and the most cells along it
  const std::uint32_t longer = std::max(code.n(), code.m());
  const std::uint32_t cell = divide_up(longer, kSide);
  const double scale = double{kSide} / longer;
  const QuasiCyclic* blocks = code.quasi_cyclic();

  std::string caption = fmt::format("{}: {} rows, {} columns, {} ones", code.name(), code.m(), code.n(), code.edges());
  if (blocks != nullptr) caption += fmt::format(", Z = {}", blocks->z);
  if (!code.punctured().empty()) caption += fmt::format(", {} punctured (shaded)", code.punctured().size());
  std::string svg = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1:.0f}' viewBox='0 0 {0} {1:.0f}'>\n"
      "<rect width='100%' height='100%' fill='white'/>\n"
      "<text x='20' y='26' font-family='Helvetica, Arial, sans-serif' font-size='15'>{2}</text>\n"
      "<g transform='translate(20 40) scale({3})'>\n",
      kSide + 40, code.m() * scale + 60, xml_text(caption), scale);

  std::uint32_t shaded_until = 0;
  std::string shading;
  for (const std::uint32_t column : code.punctured()) {
    if (column < shaded_until) continue;
    shading += fmt::format("M{} 0h{}v{}h-{}z", column, cell, code.m(), cell);
    shaded_until = column + cell;
  }
  if (!shading.empty()) svg += fmt::format("<path fill='#fde3c8' d='{}'/>\n", shading);
  if (blocks != nullptr && blocks->z * scale >= 8) {
    std::string grid;
    for (std::uint32_t x = blocks->z; x < code.n(); x += blocks->z) grid += fmt::format("M{} 0v{}", x, code.m());
    for (std::uint32_t y = blocks->z; y < code.m(); y += blocks->z) grid += fmt::format("M0 {}h{}", y, code.n());
    svg += fmt::format("<path stroke='#d5d9de' stroke-width='{}' d='{}'/>\n", 0.6 / scale, grid);
  }
  return svg + ones_svg(code, cell) +
         fmt::format("<rect width='{}' height='{}' fill='none' stroke='#555' stroke-width='{}'/>\n</g>\n</svg>\n",
                     code.n(), code.m(), 1 / scale);
}

}  // namespace tercet::ldpc
