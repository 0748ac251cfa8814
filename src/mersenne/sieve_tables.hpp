// The moduli that every back end sieves with, and the strike patterns of the smallest primes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "mersenne/kernel_types.hpp"

namespace tercet::mersenne {

/// All of them are below kSievePrimeLimit.
inline constexpr std::uint32_t kMaxModuli = 1 << 18;
inline constexpr std::uint32_t kSievePrimeLimit = 1 << 22;

/// Tiles are multiples of this many candidates, which is 1 KiB.
inline constexpr std::uint32_t kTileUnit = 32 * kGroupSize;

/// The longest tile, and so how far a pattern runs on past its period.
inline constexpr std::uint32_t kMaxTileWords = 95 * kGroupSize;

/// The first `count` moduli: kPatternCount products of the primes from 13 to 131, then the primes from 137 on.
/// Needs: kPatternCount <= count <= kMaxModuli.
std::vector<Modulus> sieve_moduli(std::uint32_t count);

/// Bit i of a pattern is set if i shares a factor with its modulus. It repeats after `modulus` words.
const std::vector<std::uint32_t>& strike_patterns();

/// How many of the `most` moduli pay for themselves on so few candidates. Even, if `most` is.
std::uint32_t useful_moduli(std::uint32_t most, std::uint64_t candidates);

/// The same for a CPU, which finds its places in one of so many neighbouring classes from those in another.
std::uint32_t useful_moduli(std::uint32_t most, std::uint64_t candidates, std::size_t classes);

/// The primes that follow those of the patterns, up to 2^bits. The first is modulus number kPatternCount.
std::vector<std::uint32_t> sieve_primes_below(int bits);

/// How many leading candidates of a stretch may themselves be moduli, or primes below 2^deep_bits.
std::uint32_t spared_count(std::uint64_t exponent, const Stretch& stretch, int deep_bits = 0);

}  // namespace tercet::mersenne
