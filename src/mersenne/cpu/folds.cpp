#include "mersenne/cpu/folds.hpp"

#include <algorithm>

#include "mersenne/numbers.hpp"
#include "mersenne/sieve_tables.hpp"

namespace tercet::mersenne {

Folds fold_classes(std::uint64_t exponent, std::span<const Stretch> stretches) {
  constexpr std::size_t kLeastClasses = 600;
  if (stretches.size() < kLeastClasses) return {};
  const auto end_of = [](const Stretch& stretch) { return stretch.first_k + u128{stretch.count} * kClassStride; };
  const auto [first, latest] = std::ranges::minmax(stretches, {}, &Stretch::first_k);
  const auto [earliest, last] = std::ranges::minmax(stretches, {}, end_of);
  // Within one stride at both ends, a class has every k of the whole range. No q may be one that the sieve spares.
  if (latest.first_k - first.first_k >= kClassStride || end_of(last) - end_of(earliest) >= kClassStride ||
      last.count == 0 || last.count >= 32 * kMaxTileWords / kClassesInFold || spared_count(exponent, first) != 0) {
    return {};
  }

  const auto last_offset = static_cast<u32>(end_of(last) - kClassStride - first.first_k);
  Folds folds;
  std::array<u32, kFoldStride> numbers{};  // from 1, by offset
  for (const Stretch& stretch : stretches) {
    const auto offset = static_cast<u32>(stretch.first_k - first.first_k);
    if (offset > last_offset) continue;  // it is empty
    const u32 start = offset % kFoldStride;
    if (numbers[start] == 0) {
      folds.stretches.push_back({first.first_k + start, (last_offset - start) / kFoldStride + 1});
      folds.gaps.emplace_back().fill(~0U);
      numbers[start] = static_cast<u32>(folds.gaps.size());
    }
    auto& gaps = folds.gaps[numbers[start] - 1];
    for (u32 j = offset / kFoldStride; j < 32 * kClassesInFold; j += kClassesInFold) gaps[j / 32] &= ~(1U << (j % 32));
  }
  return folds;
}

}  // namespace tercet::mersenne
