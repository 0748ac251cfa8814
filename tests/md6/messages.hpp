// Messages and parameters for the MD6 tests.
#pragma once

#include <cstdint>
#include <random>
#include <string>

#include "md6/cpu/reference.hpp"
#include "md6/tree/config.hpp"

namespace tercet::md6 {

inline std::string random_bytes(std::size_t count, std::uint64_t seed = 1) {
  std::mt19937_64 random(seed);
  std::string bytes(count, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

/// For tests of the tree and not of the rounds: with ten, every bit of a block already reaches the digest.
inline Parameters quick(int levels = kMaxLevels) { return {.digest_bits = 512, .levels = levels, .rounds = 10}; }

}  // namespace tercet::md6
