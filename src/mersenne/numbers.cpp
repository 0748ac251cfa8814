#include "mersenne/numbers.hpp"

#include <fmt/format.h>
#include <gmpxx.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>

namespace tercet::mersenne {
namespace {

mpz_class to_mpz(Uint128 value) {
  mpz_class result;
  // As two words: GMP takes any other size byte by byte.
  const std::array words{static_cast<std::uint64_t>(value), static_cast<std::uint64_t>(value >> 64)};
  mpz_import(result.get_mpz_t(), words.size(), -1, sizeof words[0], 0, 0, words.data());
  return result;
}

// Needs: 0 <= value < 2^128.
Uint128 from_mpz(const mpz_class& value) {
  Uint128 result = 0;
  mpz_export(&result, nullptr, 1, sizeof result, 0, 0, value.get_mpz_t());
  return result;
}

mpz_class power_mod(const mpz_class& base, const mpz_class& exponent, const mpz_class& modulus) {
  mpz_class result;
  mpz_powm(result.get_mpz_t(), base.get_mpz_t(), exponent.get_mpz_t(), modulus.get_mpz_t());
  return result;
}

bool divides_number(const Job& job, const mpz_class& divisor) {
  if (divisor <= 1) return false;
  if (job.form == Form::mersenne) return power_mod(2, to_mpz(job.exponent), divisor) == 1;
  const mpz_class thrice = 3 * divisor;
  return power_mod(2, to_mpz(job.exponent), thrice) + 1 == thrice;
}

// A proper divisor of a composite divisor, or 0, by Pollard's rho with Brent's cycle search. Each prime part
// is 1 mod 2p, so the map x -> x^(2p) + c has few values and cycles about sqrt(2p) times sooner than x^2 + c.
Uint128 find_part(std::uint64_t exponent, Uint128 composite, const std::stop_token& stop) {
  constexpr std::uint64_t kMostSteps = 1 << 19;
  const mpz_class modulus = to_mpz(composite);
  const mpz_class power = to_mpz(Uint128{2} * exponent);
  mpz_class constant = 1;
  mpz_class walker = 3;
  mpz_class mark = walker;
  for (std::uint64_t step = 1; step <= kMostSteps && !stop.stop_requested(); ++step) {
    walker = power_mod(walker, power, modulus) + constant;
    const mpz_class common = gcd(walker - mark, modulus);
    if (common != 1 && common != modulus) return from_mpz(common);
    if (common == modulus) ++constant;  // all parts cycled at once: take another map
    if (common == modulus || std::has_single_bit(step)) mark = walker;
  }
  return 0;
}

}  // namespace

std::string to_decimal(Uint128 value) { return fmt::format("{}", value); }

std::optional<Uint128> parse_decimal(std::string_view text) {
  constexpr Uint128 kLargest = ~Uint128{0};
  if (text.empty()) return std::nullopt;
  Uint128 value = 0;
  for (const char character : text) {
    if (character < '0' || character > '9') return std::nullopt;
    const auto digit = static_cast<unsigned>(character - '0');
    if (value > kLargest / 10 || value * 10 > kLargest - digit) return std::nullopt;
    value = value * 10 + digit;
  }
  return value;
}

int bit_length(Uint128 value) {
  const auto high = static_cast<std::uint64_t>(value >> 64);
  return high != 0 ? 128 - std::countl_zero(high) : 64 - std::countl_zero(static_cast<std::uint64_t>(value));
}

bool is_prime(Uint128 value) {
  constexpr int kBailliePswAlone = 24;  // GMP adds a Miller-Rabin round for each repetition beyond these
  return mpz_probab_prime_p(to_mpz(value).get_mpz_t(), kBailliePswAlone) != 0;
}

// The test of Brillhart, Lehmer and Selfridge for q - 1 = F k with F = 2p, where q < F^3.
bool is_prime_candidate(std::uint64_t exponent, Uint128 k) {
  const Uint128 factored = Uint128{2} * exponent;
  const Uint128 candidate = candidate_of(exponent, k);
  if (exponent == 2 || k / factored >= factored) return is_prime(candidate);
  const mpz_class modulus = to_mpz(candidate);
  const mpz_class root = power_mod(2, to_mpz(2 * k), modulus);
  if (power_mod(root, to_mpz(exponent), modulus) != 1) return false;
  if (gcd(root - 1, modulus) != 1) return is_prime(candidate);
  // So each prime part is 1 mod F. Two of them, aF + 1 and bF + 1, would make k = abF + (a + b) with a + b < F.
  const mpz_class sum = to_mpz(k % factored);
  const mpz_class squared_difference = sum * sum - 4 * to_mpz(k / factored);
  return k < factored || mpz_perfect_square_p(squared_difference.get_mpz_t()) == 0;
}

Uint128 exact_residue(std::uint64_t exponent, Uint128 candidate, Form form) {
  assert(candidate % 2 == 1 && candidate > 1);
  const Uint128 one_half = candidate / 2 + 1;
  const Uint128 power = from_mpz(power_mod(to_mpz(one_half), to_mpz(exponent), to_mpz(candidate)));
  return form == Form::wagstaff ? candidate - power : power;
}

bool is_long_decimal(std::string_view text) {
  return !text.empty() && text.size() <= kMaxDecimalDigits &&
         text.find_first_not_of("0123456789") == std::string_view::npos;
}

bool is_divisor(const Job& job, Uint128 value) { return divides_number(job, to_mpz(value)); }

bool is_divisor(const Job& job, std::string_view decimal) {
  return divides_number(job, mpz_class(std::string(decimal), 10));
}

bool is_part_of_divisor(const Job& job, Uint128 factor, std::string_view decimal) {
  const mpz_class divisor(std::string(decimal), 10);
  return divisor % to_mpz(factor) == 0 && divides_number(job, divisor);
}

std::vector<Uint128> split_divisor(std::uint64_t exponent, Uint128 divisor, const std::stop_token& stop) {
  std::vector<Uint128> primes;
  for (std::vector<Uint128> open{divisor}; !open.empty();) {
    const Uint128 next = open.back();
    open.pop_back();
    if (is_prime(next)) {
      primes.push_back(next);
    } else if (const Uint128 part = find_part(exponent, next, stop); part != 0) {
      open.insert(open.end(), {part, next / part});
    }
  }
  std::ranges::sort(primes);
  return primes;
}

}  // namespace tercet::mersenne
