#include "ldpc/link/outer/bch.hpp"

#include <bit>
#include <cassert>

namespace tercet::ldpc {

Bch::Bch(std::uint32_t primitive, std::uint32_t t)
    : t_(t), order_(std::bit_floor(primitive) - 1), powers_(order_), logarithms_(order_ + 1) {
  assert(order_ < 1U << 16U && std::popcount(order_) * t <= kMostCheckBits);
  for (std::uint32_t exponent = 0, element = 1; exponent < order_; ++exponent) {
    powers_[exponent] = static_cast<std::uint16_t>(element);
    logarithms_[element] = static_cast<std::uint16_t>(exponent);
    element *= 2;
    if (element > order_) element ^= primitive;
  }
}

std::uint16_t Bch::times_power(std::uint16_t element, std::uint32_t exponent) const {
  return element == 0 ? 0 : powers_[(logarithms_[element] + exponent) % order_];
}

// The product of x + a^e over the conjugates e of 1, 3, ..., 2t - 1. They all differ, since t is small beside the
// field.
Polynomial Bch::generator() const {
  Elements product{1};
  for (std::uint32_t odd = 1; odd < 2 * t_; odd += 2) {
    std::uint32_t root = odd;
    do {
      product.insert(product.begin(), 0);
      for (std::size_t i = 0; i + 1 < product.size(); ++i) product[i] ^= times_power(product[i + 1], root);
      root = 2 * root % order_;
    } while (root != odd);
  }
  Polynomial generator;
  for (std::size_t i = 0; i < product.size(); ++i) generator[i] = product[i] != 0;
  return generator;
}

// Berlekamp and Massey's shortest register. It has one coefficient more than its length, though the last may be 0.
Bch::Elements Bch::find_locator(const Elements& syndromes) const {
  Elements locator(syndromes.size() + 1);
  locator[0] = 1;
  Elements earlier = locator;
  std::uint16_t earlier_discrepancy = 1;
  std::size_t length = 0;
  for (std::size_t step = 0, shift = 1; step < syndromes.size(); ++step, ++shift) {
    std::uint16_t discrepancy = 0;
    for (std::size_t i = 0; i <= length; ++i) {
      if (locator[i] != 0) discrepancy ^= times_power(syndromes[step - i], logarithms_[locator[i]]);
    }
    if (discrepancy == 0) continue;
    const Elements before = locator;
    const std::uint32_t ratio = logarithms_[discrepancy] + order_ - logarithms_[earlier_discrepancy];
    for (std::size_t i = shift; i < locator.size(); ++i) locator[i] ^= times_power(earlier[i - shift], ratio);
    if (2 * length > step) continue;
    length = step + 1 - length;
    earlier = before;
    earlier_discrepancy = discrepancy;
    shift = 0;
  }
  locator.resize(length + 1);
  return locator;
}

std::optional<std::uint32_t> Bch::correct(const LinearCheck& check, std::span<std::uint8_t> word) const {
  assert(word.size() == check.length && word.size() <= order_);
  const CheckBits remainder = check.sum(word);
  if (remainder == CheckBits{}) return 0;

  // At the generator's roots the word has the values of its remainder.
  Elements syndromes(2 * std::size_t{t_});
  for (std::uint32_t j = 0; j < check.bits; ++j) {
    for (std::uint32_t i = 0; i < syndromes.size(); ++i) {
      syndromes[i] ^= times_power(check_bit(remainder, j), (i + 1) * (check.bits - 1 - j));
    }
  }
  const Elements locator = find_locator(syndromes);
  const std::size_t errors = locator.size() - 1;
  if (errors > t_) return std::nullopt;

  // Chien's search, among the word's own positions only: a root beyond them is an error that cannot be.
  std::vector<std::size_t> wrong;
  for (std::uint32_t place = 0; place < word.size() && wrong.size() < errors; ++place) {
    std::uint16_t value = 0;
    for (std::uint32_t i = 0; i <= errors; ++i) value ^= times_power(locator[i], i * (order_ - place));
    if (value == 0) wrong.push_back(word.size() - 1 - place);
  }
  if (wrong.size() != errors) return std::nullopt;
  for (const std::size_t position : wrong) word[position] ^= 1U;
  return static_cast<std::uint32_t>(errors);
}

}  // namespace tercet::ldpc
