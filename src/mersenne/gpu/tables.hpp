// What the two levels of the sieve keep on the device, for one stream.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "mersenne/runner.hpp"
#include "runtime/gpu.hpp"

namespace tercet::mersenne {

/// The first level: the moduli that strike a tile.
class TileTables {
 public:
  /// So many phases are kept at most, one for each row and modulus.
  static std::uint64_t most_phases(const Device& device);

  void prepare(Gpu& gpu, Stream& stream, std::uint64_t exponent, u32 count);
  /// Needs: the last prepare() was for at least `count` moduli.
  void find_phases(Gpu& gpu, Stream& stream, const Buffer& rows, u32 row_count, u32 count);
  /// The index of the first prime among `count` moduli that is at least `value`.
  [[nodiscard]] u32 first_prime_from(u32 value, u32 count) const;

  Buffer patterns, moduli, phases;

 private:
  std::vector<Modulus> host_moduli_;
  Buffer all_moduli_, weights_;
  std::uint64_t exponent_ = 0;
  u32 prepared_count_ = 0;
};

struct WeighedPrimes;

/// The second level: its primes, which a device's streams share, and the bitmaps of two launches.
class DeepTables {
 public:
  /// The candidates of one launch.
  static std::uint64_t bitmap_bits(const Device& device);
  /// The largest primes and windows for which all streams together stay within a quarter of the memory, and 1 GiB.
  static DeepConfig deepest(const Device& device);

  /// Returns the number of primes, which start with the first modulus after the patterns.
  u32 prepare(Gpu& gpu, Stream& stream, std::uint64_t exponent, int prime_bits, int words);

  Buffer primes;
  Buffer bitmap, next_bitmap;

 private:
  std::shared_ptr<const WeighedPrimes> table_;
};

/// A launch has so many rows at most. Each row's window starts at a multiple of kWindowAlignment words.
inline constexpr u32 kMaxRows = 1024;
inline constexpr u32 kWindowAlignment = 32;

}  // namespace tercet::mersenne
