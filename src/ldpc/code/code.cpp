// Building a Code, and the views of H that follow from its rows.
#include "tercet/ldpc/code.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <charconv>
#include <numeric>

#include "ldpc/code/internals.hpp"
#include "ldpc/code/serialize.hpp"
#include "runtime/bytes.hpp"
#include "runtime/text.hpp"
#include "tercet/error.hpp"

namespace tercet::ldpc {
namespace {

ColumnLists transpose_rows(const Code& code) {
  ColumnLists lists{std::vector<std::uint32_t>(code.n() + 1), std::vector<std::uint32_t>(code.edges()),
                    std::vector<std::uint32_t>(code.edges())};
  const auto starts = code.row_starts();
  const auto columns = code.row_columns();
  for (const std::uint32_t column : columns) ++lists.starts[column + 1];
  std::partial_sum(lists.starts.begin(), lists.starts.end(), lists.starts.begin());
  std::vector<std::uint32_t> next = lists.starts;
  for (std::uint32_t row = 0; row < code.m(); ++row) {
    for (std::uint32_t edge = starts[row]; edge < starts[row + 1]; ++edge) {
      const std::uint32_t slot = next[columns[edge]]++;
      lists.rows[slot] = row;
      lists.edges[slot] = edge;
    }
  }
  return lists;
}

std::string canonical_text(const Code& code) {
  std::string text;
  std::array<char, 10> digits{};
  const auto append = [&](std::uint32_t value, char end) {
    text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
    text += end;
  };
  for (std::uint32_t row = 0; row < code.m(); ++row) {
    for (const std::uint32_t column : code.row(row)) {
      append(row, ' ');
      append(column, '\n');
    }
  }
  return text;
}

}  // namespace

void check_matrix_size(std::uint64_t m, std::uint64_t n, std::uint64_t edges) {
  if (m == 0 || n == 0) throw UsageError(fmt::format("a matrix of {} rows and {} columns is empty", m, n));
  if (m > kMaxCodeLength || n > kMaxCodeLength) {
    throw UsageError(fmt::format("{} rows and {} columns are past the limit of {} each", m, n, kMaxCodeLength));
  }
  if (edges > kMaxCodeEdges) throw UsageError(fmt::format("{} ones are past the limit of {}", edges, kMaxCodeEdges));
}

Code::Code(std::shared_ptr<Data> data) : data_(std::move(data)) {}

Code Code::from_rows(std::uint32_t n, std::vector<std::uint32_t> row_starts, std::vector<std::uint32_t> row_columns,
                     std::string name) {
  if (row_starts.empty() || row_starts.front() != 0 || row_starts.back() != row_columns.size() ||
      !std::ranges::is_sorted(row_starts)) {
    throw UsageError("row starts must rise from 0 to the number of ones");
  }
  check_matrix_size(row_starts.size() - 1, n, row_columns.size());
  if (row_columns.empty()) throw UsageError("the matrix has no ones");
  for (std::size_t row = 0; row + 1 < row_starts.size(); ++row) {
    const auto columns = std::span(row_columns).subspan(row_starts[row], row_starts[row + 1] - row_starts[row]);
    std::ranges::sort(columns);
    if (!columns.empty() && columns.back() >= n) {
      throw UsageError(fmt::format("row {} has a one in column {}, but the last is {}", row, columns.back(), n - 1));
    }
    if (const auto twice = std::ranges::adjacent_find(columns); twice != columns.end()) {
      throw UsageError(fmt::format("row {}, column {} is given twice", row, *twice));
    }
  }
  auto data = std::make_shared<Data>();
  data->name = std::move(name);
  data->n = n;
  data->row_starts = std::move(row_starts);
  data->row_columns = std::move(row_columns);
  return Code(std::move(data));
}

Code Code::from_entries(std::uint32_t m, std::uint32_t n, std::span<const Entry> ones, std::string name) {
  check_matrix_size(m, n, ones.size());
  std::vector<std::uint32_t> starts(m + 1);
  for (const Entry& one : ones) {
    if (one.row >= m) throw UsageError(fmt::format("there is a one in row {}, but the last is {}", one.row, m - 1));
    ++starts[one.row];
  }
  // Each row fills from its end, which leaves starts[row] at its beginning.
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::uint32_t> columns(ones.size());
  for (std::size_t i = ones.size(); i-- > 0;) columns[--starts[ones[i].row]] = ones[i].column;
  return from_rows(n, std::move(starts), std::move(columns), std::move(name));
}

Code Code::from_circulants(const QuasiCyclic& blocks, std::string name) {
  const std::uint64_t z = blocks.z;
  check_matrix_size(z * blocks.block_rows, z * blocks.block_columns, z * blocks.circulants.size());
  std::vector<Entry> ones;
  ones.reserve(z * blocks.circulants.size());
  for (const auto& [block_row, block_column, shift] : blocks.circulants) {
    if (block_row >= blocks.block_rows || block_column >= blocks.block_columns || shift >= z) {
      throw UsageError(fmt::format("block ({}, {}) with shift {} is out of range", block_row, block_column, shift));
    }
    for (std::uint32_t i = 0; i < z; ++i) {
      ones.push_back({block_row * blocks.z + i, block_column * blocks.z + (i + shift) % blocks.z});
    }
  }
  return from_entries(blocks.z * blocks.block_rows, blocks.z * blocks.block_columns, ones, std::move(name));
}

Code Code::with_punctured(std::vector<std::uint32_t> columns) const {
  if (columns.empty() && punctured().empty()) return *this;
  std::ranges::sort(columns);
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  if (!columns.empty() && columns.back() >= n()) {
    throw UsageError(fmt::format("column {} cannot be punctured: the last is {}", columns.back(), n() - 1));
  }
  if (columns.size() == n()) throw UsageError("every column is punctured");
  auto data = std::make_shared<Data>();
  data->name = data_->name;
  data->family = data_->family;
  data->n = data_->n;
  data->row_starts = data_->row_starts;
  data->row_columns = data_->row_columns;
  data->punctured = std::move(columns);
  return Code(std::move(data));
}

const std::string& Code::name() const { return data_->name; }
Family Code::family() const { return data_->family; }
std::uint32_t Code::n() const { return data_->n; }
std::uint32_t Code::m() const { return static_cast<std::uint32_t>(data_->row_starts.size() - 1); }
std::uint32_t Code::edges() const { return data_->row_starts.back(); }
std::span<const std::uint32_t> Code::punctured() const { return data_->punctured; }
std::span<const std::uint32_t> Code::row_starts() const { return data_->row_starts; }
std::span<const std::uint32_t> Code::row_columns() const { return data_->row_columns; }

std::span<const std::uint32_t> Code::row(std::uint32_t index) const {
  return row_columns().subspan(data_->row_starts[index], data_->row_starts[index + 1] - data_->row_starts[index]);
}

Code CodeInternals::labelled(Code code, std::string name, Family family) {
  assert(code.data_.use_count() == 1);
  code.data_->name = std::move(name);
  code.data_->family = family;
  return code;
}

Code CodeInternals::with_former_choice(Code code, std::string name) {
  assert(code.data_.use_count() == 1);
  code.data_->former_choice = std::move(name);
  return code;
}

const ColumnLists& CodeInternals::columns(const Code& code) {
  return code.data_->columns.get([&] { return transpose_rows(code); });
}

std::span<const std::uint32_t> Code::column_starts() const { return CodeInternals::columns(*this).starts; }
std::span<const std::uint32_t> Code::column_rows() const { return CodeInternals::columns(*this).rows; }
std::span<const std::uint32_t> Code::column_edges() const { return CodeInternals::columns(*this).edges; }

std::span<const std::uint32_t> Code::column(std::uint32_t index) const {
  const ColumnLists& lists = CodeInternals::columns(*this);
  return std::span(lists.rows).subspan(lists.starts[index], lists.starts[index + 1] - lists.starts[index]);
}

const QuasiCyclic* Code::quasi_cyclic() const {
  const auto& blocks = data_->quasi_cyclic.get([&] { return find_circulants(*this); });
  return blocks ? &*blocks : nullptr;
}

const std::string& Code::sha256() const {
  return data_->sha256.get([&] { return sha256_hex(canonical_text(*this)); });
}

bool Code::is_codeword(std::span<const std::uint8_t> bits) const {
  if (bits.size() != n()) throw UsageError(fmt::format("a word of {} has {} bits, not {}", name(), n(), bits.size()));
  for (std::uint32_t index = 0; index < m(); ++index) {
    bool odd = false;
    for (const std::uint32_t column : row(index)) odd ^= bits[column] != 0;
    if (odd) return false;
  }
  return true;
}

std::string serialize_code(const Code& code) {
  const auto copy = [](std::span<const std::uint32_t> values) { return std::vector(values.begin(), values.end()); };
  return pack(code.name(), code.family(), code.n(), copy(code.row_starts()), copy(code.row_columns()),
              copy(code.punctured()));
}

Code deserialize_code(std::string_view bytes) {
  std::string name;
  Family family{};
  std::uint32_t n = 0;
  std::vector<std::uint32_t> starts;
  std::vector<std::uint32_t> columns;
  std::vector<std::uint32_t> punctured;
  unpack(bytes, name, family, n, starts, columns, punctured);
  return CodeInternals::labelled(Code::from_rows(n, std::move(starts), std::move(columns)), std::move(name), family)
      .with_punctured(std::move(punctured));
}

}  // namespace tercet::ldpc
