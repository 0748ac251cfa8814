// A small job has under a thousand candidates in each class, so most primes would be placed in a class only to miss
// it. Its 960 classes modulo 4620 are therefore sieved as 16 modulo 60, in which the classes that it lacks are struck
// from the start. That takes 1.28 times the strikes, and a sixtieth of the placing.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "mersenne/backend.hpp"
#include "mersenne/kernel_types.hpp"

namespace tercet::mersenne {

inline constexpr u32 kFoldStride = 60;
inline constexpr u32 kClassesInFold = kClassStride / kFoldStride;

struct Folds {
  /// With kFoldStride between their values of k. Each fits in one tile.
  std::vector<Stretch> stretches;
  /// For each, the first words of its tile, which then repeat. A bit is set where no class was given.
  std::vector<std::array<u32, kClassesInFold>> gaps;
};

/// The same candidates; or none, unless the stretches are short, and are most of the classes of one range of k.
Folds fold_classes(std::uint64_t exponent, std::span<const Stretch> stretches);

}  // namespace tercet::mersenne
