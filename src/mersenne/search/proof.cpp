#include "mersenne/search/proof.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "mersenne/numbers.hpp"
#include "mersenne/sieve_tables.hpp"

namespace tercet::mersenne {
namespace {

bool has_divisor_among(u128 candidate, const std::vector<Modulus>& moduli) {
  return std::ranges::any_of(moduli, [&](const Modulus& modulus) {
    return std::gcd(static_cast<u32>(candidate % modulus.value), modulus.value) != 1;
  });
}

// The first k from `least_k` on whose candidate is this prime times another.
u128 k_of_semiprime(std::uint64_t exponent, u128 least_k, u32 prime) {
  const u32 root = prime - small_inverse(static_cast<u32>(2 * exponent % prime), prime);
  u128 k = (least_k / prime + 1) * prime + root;
  while (!is_prime(candidate_of(exponent, k) / prime)) k += prime;
  return k;
}

}  // namespace

void prove_kernel(Runner& runner, const KernelRange& kernel, const std::string& device_id) {
  constexpr std::uint64_t kExponent = 189503747;
  constexpr std::uint64_t kCount = 512;
  constexpr u32 kDepth = 32;
  const Stretch stretch{k_of(kExponent, (u128{1} << kernel.bit_hi) - 1) - (kCount - 1) * kClassStride, kCount};
  const std::vector<Modulus> moduli = sieve_moduli(useful_moduli(kDepth, kCount));
  std::vector<Residue> expected;
  for (std::uint64_t j = 0; j < kCount; ++j) {
    const u128 k = stretch.first_k + u128{j} * kClassStride;
    const u128 candidate = candidate_of(kExponent, k);
    if (!has_divisor_among(candidate, moduli)) expected.push_back({k, exact_residue(kExponent, candidate)});
  }
  std::vector<Residue> found = runner.run(kExponent, 0, {kernel, kDepth, 1}, {&stretch, 1}, {});
  std::ranges::sort(found);
  if (found != expected) {
    throw DeviceError(fmt::format("{} gave wrong answers in the check of kernel {}", device_id, kernel.name));
  }
}

void prove_deep_sieve(Runner& runner, const KernelConfig& config, const std::string& device_id) {
  constexpr std::uint64_t kExponent = 127;  // so small that the narrowest kernel has room for the semiprimes
  constexpr std::uint64_t kCount = 300;
  // Each stretch ends with a candidate that one prime alone can strike: the last of the table, and then lower ones.
  std::vector<Stretch> stretches;
  for (int bits = config.deep.prime_bits; bits > config.deep.prime_bits - 4; --bits) {
    u32 prime = (u32{1} << bits) - 1;
    while (!is_prime(prime)) prime -= 2;
    const u128 k = k_of_semiprime(kExponent, k_of(kExponent, u128{3} << (config.kernel.bit_hi - 2)), prime);
    stretches.push_back({k - (kCount - 1) * kClassStride, kCount});
  }
  std::vector<Residue> survivors = runner.run(kExponent, 0, config, stretches, {});
  std::ranges::sort(survivors);
  for (const Stretch& stretch : stretches) {
    for (std::uint64_t j = 0; j < kCount; ++j) {
      const u128 k = stretch.first_k + u128{j} * kClassStride;
      const bool survived = std::ranges::binary_search(survivors, k, {}, &Residue::k);
      if (survived ? j == kCount - 1 : is_prime(candidate_of(kExponent, k))) {
        throw DeviceError(fmt::format("{} gave wrong answers in the check of the deep sieve of kernel {}", device_id,
                                      config.kernel.name));
      }
    }
  }
}

}  // namespace tercet::mersenne
