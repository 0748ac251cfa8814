#include "mersenne/sieve_tables.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <primesieve.hpp>

#include "mersenne/numbers.hpp"

namespace tercet::mersenne {
namespace {

// The products stay below 70,000, so that all the patterns fit in a second-level cache.
constexpr std::array<std::array<std::uint32_t, 3>, kPatternCount> kPatternPrimes = {{{13, 17, 19},
                                                                                     {23, 29, 31},
                                                                                     {37, 41, 43},
                                                                                     {47, 53, 1},
                                                                                     {59, 61, 1},
                                                                                     {67, 71, 1},
                                                                                     {73, 79, 1},
                                                                                     {83, 89, 1},
                                                                                     {97, 101, 1},
                                                                                     {103, 107, 1},
                                                                                     {109, 113, 1},
                                                                                     {127, 131, 1}}};

constexpr std::uint32_t kFirstLonePrime = 137;

constexpr std::uint32_t period_of(const std::array<std::uint32_t, 3>& primes) {
  return primes[0] * primes[1] * primes[2];
}

std::vector<std::uint32_t> make_patterns() {
  std::vector<std::uint32_t> words;
  for (const auto& primes : kPatternPrimes) {
    const std::size_t first = words.size();
    words.resize(first + period_of(primes) + kMaxTileWords);
    for (const std::uint32_t prime : primes) {
      if (prime == 1) continue;
      std::vector<std::uint32_t> own(prime);
      for (std::uint32_t bit = 0; bit < 32 * prime; bit += prime) own[bit / 32] |= 1U << (bit % 32);
      for (std::size_t i = first, j = 0; i < words.size(); ++i, j = j + 1 == prime ? 0 : j + 1) words[i] |= own[j];
    }
  }
  return words;
}

}  // namespace

std::vector<Modulus> sieve_moduli(std::uint32_t count) {
  assert(count >= kPatternCount && count <= kMaxModuli);
  std::vector<Modulus> moduli;
  std::uint32_t first_word = 0;
  for (const auto& primes : kPatternPrimes) {
    moduli.push_back({period_of(primes), first_word});
    first_word += period_of(primes) + kMaxTileWords;
  }
  std::vector<std::uint32_t> primes;
  primesieve::generate_n_primes(count - kPatternCount, kFirstLonePrime, &primes);
  for (const std::uint32_t prime : primes) moduli.push_back({prime, UINT32_MAX / prime});
  return moduli;
}

const std::vector<std::uint32_t>& strike_patterns() {
  static const std::vector<std::uint32_t> patterns = make_patterns();
  return patterns;
}

std::uint32_t useful_moduli(std::uint32_t most, std::uint64_t candidates) {
  // The nth prime saves about candidates / 60n powerings, and finding its phase costs about a fifth of one.
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(most, kPatternCount + candidates / 32 * 2));
}

std::uint32_t useful_moduli(std::uint32_t most, std::uint64_t candidates, std::size_t classes) {
  // Then a prime costs a class a fiftieth of a powering, and all of them together five.
  const std::uint64_t scale = std::clamp<std::size_t>(classes / 12, 1, 24);
  return useful_moduli(most, std::min<std::uint64_t>(candidates, UINT32_MAX) * scale);
}

std::vector<std::uint32_t> sieve_primes_below(int bits) {
  std::vector<std::uint32_t> primes;
  primesieve::generate_primes(kFirstLonePrime, std::uint64_t{1} << bits, &primes);
  return primes;
}

std::uint32_t spared_count(std::uint64_t exponent, const Stretch& stretch, int deep_bits) {
  const std::uint32_t limit = std::max(kSievePrimeLimit, std::uint32_t{1} << deep_bits);
  const u128 first = candidate_of(exponent, stretch.first_k);
  if (first >= limit) return 0;
  return static_cast<std::uint32_t>(std::min<u128>(stretch.count, (limit - first) / candidate_stride(exponent) + 1));
}

}  // namespace tercet::mersenne
