#include "ldpc/link/outer/linear_check.hpp"

#include <cassert>

namespace tercet::ldpc {

CheckBits LinearCheck::sum(std::span<const std::uint8_t> word) const {
  assert(word.size() <= length);
  CheckBits total{};
  for (std::size_t w = 0; w < words(); ++w) {
    const std::uint32_t* const plane = &masks[w * length];
    std::array<std::uint32_t, 16> parts{};  // A loop of fixed length is vectorised.
    std::size_t i = 0;
    for (; i + parts.size() <= word.size(); i += parts.size()) {
      for (std::size_t lane = 0; lane < parts.size(); ++lane) parts[lane] ^= plane[i + lane] & (0U - word[i + lane]);
    }
    for (; i < word.size(); ++i) total[w] ^= plane[i] & (0U - word[i]);
    for (const std::uint32_t part : parts) total[w] ^= part;
  }
  return total;
}

LinearCheck polynomial_check(const Polynomial& generator, std::uint32_t message_bits) {
  assert(generator.count() > 1);
  std::uint32_t degree = kMostCheckBits;
  while (!generator[degree]) --degree;
  LinearCheck check{.bits = degree, .length = message_bits + degree, .masks = {}};
  check.masks.resize(std::size_t{check.words()} * check.length);

  CheckBits lower_terms{};
  for (std::uint32_t j = 0; j < degree; ++j) lower_terms[j / 32] |= (generator[degree - 1 - j] ? 1U : 0U) << j % 32;
  CheckBits power{};  // x^e mod g, which belongs to the bit e places before the word's end.
  power[(degree - 1) / 32] = 1U << (degree - 1) % 32;
  for (std::size_t i = check.length; i-- > 0;) {
    const std::uint32_t overflow = 0U - (power[0] & 1U);
    for (std::size_t w = 0; w < check.words(); ++w) {
      check.masks[w * check.length + i] = power[w];
      const std::uint32_t carry = w + 1 < power.size() ? power[w + 1] << 31U : 0;
      power[w] = (power[w] >> 1U | carry) ^ (lower_terms[w] & overflow);
    }
  }
  return check;
}

}  // namespace tercet::ldpc
