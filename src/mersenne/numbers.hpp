// Exact arithmetic on GMP. It shares nothing with any back end, and has the last word on every hit.
#pragma once

#include <cstdint>
#include <stop_token>
#include <string_view>
#include <vector>

#include "tercet/mersenne.hpp"

namespace tercet::mersenne {

/// q = 2kp + 1.  Needs: q < 2^128.
inline Uint128 candidate_of(std::uint64_t exponent, Uint128 k) { return 2 * k * exponent + 1; }
inline Uint128 k_of(std::uint64_t exponent, Uint128 candidate) { return candidate / 2 / exponent; }

int bit_length(Uint128 value);

/// Baillie-PSW: proved below 2^64, and with no known exception above.
bool is_prime(Uint128 value);

/// The same for q = 2kp + 1, usually by a proof that takes a third of the time.  Needs: p is prime.
bool is_prime_candidate(std::uint64_t exponent, Uint128 k);

/// 2^-p mod q, or for a Wagstaff number -2^-p mod q: 1 for a divisor.  Needs: q odd and above 1.
Uint128 exact_residue(std::uint64_t exponent, Uint128 candidate, Form form = Form::mersenne);

/// Whether the text is a number that may stand as a known factor: all digits, and at most kMaxDecimalDigits.
inline constexpr std::size_t kMaxDecimalDigits = 10000;
bool is_long_decimal(std::string_view text);

/// Whether this is above 1 and divides the job's number. The second needs a long decimal.
bool is_divisor(const Job& job, Uint128 value);
bool is_divisor(const Job& job, std::string_view decimal);

/// Whether `decimal`, digits of any length, is a divisor of the job's number and a multiple of `factor`.
bool is_part_of_divisor(const Job& job, Uint128 factor, std::string_view decimal);

/// The prime factors of a divisor, ascending. A part that resists about a second of effort is left out.
std::vector<Uint128> split_divisor(std::uint64_t exponent, Uint128 divisor, const std::stop_token& stop = {});

}  // namespace tercet::mersenne
