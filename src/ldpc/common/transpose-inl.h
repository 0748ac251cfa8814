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

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
/// In tiles of 128 bits by a vector of one or two such blocks. The last tile of each direction overlaps the one before.
template <class Tag, class T>
HWY_INLINE bool transpose_tiles(Tag tag, const T* from, std::size_t from_pitch, T* to, std::size_t to_pitch,
                                std::size_t rows, std::size_t columns) {
  constexpr std::size_t kSide = 16 / sizeof(T);
  constexpr std::size_t kRows = hn::MaxLanes(Tag());
  if (rows < kRows || columns < kSide) return false;
  for (std::size_t next_column = 0; next_column < columns; next_column += kSide) {
    const std::size_t column = std::min(next_column, columns - kSide);
    for (std::size_t next_row = 0; next_row < rows; next_row += kRows) {
      const std::size_t row = std::min(next_row, rows - kRows);
      std::array<decltype(Zero(tag)), kSide> tile;
      const T* block = from + row * from_pitch + column;
#pragma GCC unroll 16
      for (std::size_t i = 0; i < kSide; ++i, block += from_pitch) {
        if constexpr (kRows == kSide) {
          tile[i] = LoadU(tag, block);
        } else {
          tile[i] = Combine(tag, LoadU(hn::Full128<T>(), block + kSide * from_pitch), LoadU(hn::Full128<T>(), block));
        }
      }
#pragma GCC unroll 4
      for (std::size_t round = 1; round < kSide; round *= 2) {
        const auto before = tile;
#pragma GCC unroll 8
        for (std::size_t i = 0; i < kSide / 2; ++i) {
          tile[2 * i] = InterleaveLower(tag, before[i], before[i + kSide / 2]);
          tile[2 * i + 1] = InterleaveUpper(tag, before[i], before[i + kSide / 2]);
        }
      }
      T* line = to + column * to_pitch + row;
#pragma GCC unroll 16
      for (std::size_t i = 0; i < kSide; ++i, line += to_pitch) StoreU(tile[i], tag, line);
    }
  }
  return true;
}
#endif

/// to[column * to_pitch + row] = from[row * from_pitch + column]
template <class T>
HWY_NOINLINE void transpose(const T* from, std::size_t from_pitch, T* to, std::size_t to_pitch, std::size_t rows,
                            std::size_t columns) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  if (transpose_tiles(hn::FixedTag<T, 32 / sizeof(T)>(), from, from_pitch, to, to_pitch, rows, columns)) return;
#endif
#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
  if (transpose_tiles(hn::Full128<T>(), from, from_pitch, to, to_pitch, rows, columns)) return;
#endif
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = 0; column < columns; ++column)
      to[column * to_pitch + row] = from[row * from_pitch + column];
  }
}

}  // namespace tercet::ldpc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
