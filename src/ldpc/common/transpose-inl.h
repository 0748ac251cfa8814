// Transposes a table of bytes or floats. Compiled once for each target.
#if defined(TERCET_LDPC_COMMON_TRANSPOSE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCET_LDPC_COMMON_TRANSPOSE_INL_H
#undef TERCET_LDPC_COMMON_TRANSPOSE_INL_H
#else
#define TERCET_LDPC_COMMON_TRANSPOSE_INL_H
#endif

#include <algorithm>
#include <array>
#include <cstddef>

#include "ldpc/common/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercet::ldpc::HWY_NAMESPACE {

/// to[column * to_pitch + row] = from[row * from_pitch + column]
template <class T>
HWY_NOINLINE void transpose(const T* from, std::size_t from_pitch, T* to, std::size_t to_pitch, std::size_t rows,
                            std::size_t columns) {
#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
  // In square tiles of 128-bit vectors. The last tile of each direction overlaps the one before.
  constexpr std::size_t kSide = 16 / sizeof(T);
  const hn::Full128<T> tag;
  if (rows >= kSide && columns >= kSide) {
    for (std::size_t next_column = 0; next_column < columns; next_column += kSide) {
      const std::size_t column = std::min(next_column, columns - kSide);
      for (std::size_t next_row = 0; next_row < rows; next_row += kSide) {
        const std::size_t row = std::min(next_row, rows - kSide);
        std::array<decltype(Zero(tag)), kSide> tile;
#pragma GCC unroll 16
        for (std::size_t i = 0; i < kSide; ++i) tile[i] = LoadU(tag, from + (row + i) * from_pitch + column);
#pragma GCC unroll 4
        for (std::size_t round = 1; round < kSide; round *= 2) {
          const auto before = tile;
#pragma GCC unroll 8
          for (std::size_t i = 0; i < kSide / 2; ++i) {
            tile[2 * i] = InterleaveLower(tag, before[i], before[i + kSide / 2]);
            tile[2 * i + 1] = InterleaveUpper(tag, before[i], before[i + kSide / 2]);
          }
        }
#pragma GCC unroll 16
        for (std::size_t i = 0; i < kSide; ++i) StoreU(tile[i], tag, to + (column + i) * to_pitch + row);
      }
    }
    return;
  }
#endif
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = 0; column < columns; ++column)
      to[column * to_pitch + row] = from[row * from_pitch + column];
  }
}

}  // namespace tercet::ldpc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
