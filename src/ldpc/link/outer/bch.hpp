// Shortened binary BCH codes, as DVB has them: the generator's roots are a, a^2, ..., a^2t.
#pragma once

#include <optional>

#include "ldpc/link/outer/linear_check.hpp"

namespace tercet::ldpc {

class Bch {
 public:
  /// `primitive` is the field's polynomial, of degree m <= 16, whose root is a. Needs: m t <= kMostCheckBits.
  Bch(std::uint32_t primitive, std::uint32_t t);

  [[nodiscard]] std::uint32_t t() const { return t_; }
  [[nodiscard]] Polynomial generator() const;

  /// Mends up to t wrong bits and returns their number, or fails and leaves the word as it is. `check` is that of
  /// generator() for a word of this length.
  std::optional<std::uint32_t> correct(const LinearCheck& check, std::span<std::uint8_t> word) const;

 private:
  using Elements = std::vector<std::uint16_t>;

  [[nodiscard]] std::uint16_t times_power(std::uint16_t element, std::uint32_t exponent) const;
  [[nodiscard]] Elements find_locator(const Elements& syndromes) const;

  std::uint32_t t_;
  std::uint32_t order_;  ///< 2^m - 1
  Elements powers_;
  Elements logarithms_;
};

}  // namespace tercet::ldpc
