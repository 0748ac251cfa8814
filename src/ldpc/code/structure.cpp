// Recognises circulants and DVB's construction in H itself, so that a code from a file runs as fast as a built-in one.
#include <algorithm>
#include <numeric>

#include "ldpc/code/internals.hpp"
#include "ldpc/code/layers.hpp"

namespace tercet::ldpc {
namespace {

// Whether `to` is `from` with each column moved one place, cyclically, within its block of z columns.
bool is_rotation(std::span<const std::uint32_t> from, std::span<const std::uint32_t> to, std::uint32_t z) {
  return from.size() == to.size() && std::ranges::all_of(from, [&](std::uint32_t column) {
           return std::ranges::binary_search(to, column % z == z - 1 ? column + 1 - z : column + 1);
         });
}

bool is_made_of_circulants(const Code& code, std::uint32_t z) {
  for (std::uint32_t row = 1; row < code.m(); ++row) {
    if (row % z != 0 && !is_rotation(code.row(row - 1), code.row(row), z)) return false;
  }
  return true;
}

}  // namespace

std::optional<QuasiCyclic> find_circulants(const Code& code) {
  const std::uint32_t largest = std::gcd(code.n(), code.m());
  for (std::uint32_t z = largest; z >= 2; --z) {
    if (largest % z != 0 || !is_made_of_circulants(code, z)) continue;
    QuasiCyclic blocks{z, code.m() / z, code.n() / z, {}};
    for (std::uint32_t block_row = 0; block_row < blocks.block_rows; ++block_row) {
      for (const std::uint32_t column : code.row(block_row * z)) {
        blocks.circulants.push_back({block_row, column / z, column % z});
      }
    }
    return blocks;
  }
  return std::nullopt;
}

bool has_single_circulants(const QuasiCyclic& blocks) {
  return std::ranges::adjacent_find(blocks.circulants, [](const Circulant& a, const Circulant& b) {
           return a.block_row == b.block_row && a.block_column == b.block_column;
         }) == blocks.circulants.end();
}

bool has_dvb_structure(const Code& code) {
  const std::uint32_t m = code.m();
  if (code.n() <= m || m % kDvbGroup != 0 || code.n() % kDvbGroup != 0) return false;
  const std::uint32_t k = code.n() - m;
  const auto message_part = [&](std::uint32_t row) {
    const auto columns = code.row(row);
    return std::span(columns.begin(), std::ranges::lower_bound(columns, k));
  };
  for (std::uint32_t row = 0; row < m; ++row) {
    const auto parity = code.row(row).subspan(message_part(row).size());
    const bool on_staircase = row == 0 ? parity.size() == 1 : parity.size() == 2 && parity.front() == k + row - 1;
    if (!on_staircase || parity.back() != k + row) return false;
    if (!is_rotation(message_part(row), message_part((row + m / kDvbGroup) % m), kDvbGroup)) return false;
  }
  return true;
}

}  // namespace tercet::ldpc
