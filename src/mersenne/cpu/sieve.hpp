// The sieve of one CPU thread. A tile is a bit for each candidate of a class, set if the candidate is struck.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "mersenne/kernel_types.hpp"
#include "runtime/simd.hpp"

namespace tercet::mersenne {

/// The first stretches, as far as they start close together, as the classes of one job do.  Needs: there is one.
std::span<const Stretch> leading_neighbours(std::span<const Stretch> stretches);

/// For each modulus, where it strikes a class. All are padded to whole vectors.
struct Places {
  std::vector<u32> moduli;
  std::vector<u32> at_base;      ///< A pattern's first word, or a prime's first strike, for the base k.
  std::vector<u32> steps;        ///< What each further k adds to that.
  std::vector<float> fractions;  ///< step / modulus
  std::vector<u32> cursors;      ///< As at_base, for the next tile.
};

class CpuSieve {
 public:
  /// With at most `depth` moduli, for values of k that are `stride` apart.
  /// Needs: stretches that leading_neighbours() gave; the stride is kClassStride or kFoldStride.
  void prepare(std::uint64_t exponent, std::span<const Stretch> neighbours, u32 stride, u32 depth);

  /// Needs: one of those stretches.
  void start(const Stretch& stretch);

  /// Sieves the next `count` candidates. The bits of the rest of the last word are set, and so are those of `gaps`,
  /// repeated.
  /// Needs: count is a multiple of 512, but for the last tile.
  std::span<const u32> next_tile(u32 count, std::span<const u32> gaps = {});

 private:
  void add_moduli(u32 depth);

  std::uint64_t exponent_ = 0;
  u32 stride_ = 0;
  std::vector<Modulus> all_moduli_;
  std::array<const u32*, kPatternCount> patterns_{};
  std::vector<Words> weights_;
  Places places_;
  u32 depth_ = 0;
  u128 base_k_ = 0;
  u32 spared_ = 0;
  AlignedVector<u32> tile_;
};

// The inner loops, in sieve_simd.cpp.

inline constexpr u32 kMostSieveLanes = 16;
inline constexpr u32 kMostBaseDistance = 1 << 14;

/// Sets the first `depth` cursors for the class that starts `distance` values of k after the base.
void place_cursors(Places& places, u32 depth, u32 distance);

/// Adds the patterns' strikes to the tile.  Needs: the tile's size is a multiple of 16.
void merge_patterns(const std::array<const u32*, kPatternCount>& patterns, std::span<u32> tile);

/// Strikes the `count` candidates of a tile with the primes [first, end), which do so a few times at most, and moves
/// their cursors on.  Needs: the tile is padded to 512 bits.
void strike_seldom(Places& places, u32 first, u32 end, u32 count, u8* tile);

/// Writes first + stride j for each clear bit j, and returns their number. It may write kListSlack values past them.
inline constexpr std::size_t kListSlack = kMostSieveLanes;
std::size_t list_survivors(std::span<const u32> tile, u32 first, u32 stride, u32* offsets);

}  // namespace tercet::mersenne
