// Check bits that are sums of message bits. One table serves CRCs and BCH codes, in transmitters and in receivers, on
// one frame and on bit-sliced ones.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <span>
#include <vector>

namespace tercet::ldpc {

inline constexpr std::uint32_t kMostCheckBits = 192;

/// Bit i is the coefficient of x^i.
using Polynomial = std::bitset<kMostCheckBits + 1>;
/// Check bit j is bit j % 32 of word j / 32.
using CheckBits = std::array<std::uint32_t, kMostCheckBits / 32>;

inline std::uint8_t check_bit(const CheckBits& check, std::uint32_t j) { return check.at(j / 32) >> j % 32 & 1U; }

struct LinearCheck {
  std::uint32_t bits = 0;    ///< 0 for no check.
  std::uint32_t length = 0;  ///< The message's bits, and then the check bits.
  /// Bit i of that word adds masks[w * length + i] to word w of the CheckBits. A check bit adds only itself.
  std::vector<std::uint32_t> masks;

  [[nodiscard]] std::uint32_t words() const { return (bits + 31) / 32; }

  /// Of a message, its check bits; of a whole word, its syndrome, which is 0 if the check holds. One bit to a byte.
  [[nodiscard]] CheckBits sum(std::span<const std::uint8_t> word) const;
};

/// The remainder of m(x) x^deg(g) by g(x), where the message's first bit and the first check bit are the highest
/// coefficients. The register starts at 0, and nothing is reflected or inverted.
LinearCheck polynomial_check(const Polynomial& generator, std::uint32_t message_bits);

}  // namespace tercet::ldpc
