// Every kernel against GMP, residue by residue. TERCET_FULL=1 raises the count to over 10^7 for each.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <future>
#include <random>

#include "mersenne/runner.hpp"
#include "support/backends.hpp"

namespace tercet::mersenne {
namespace {

class MersenneKernels : public testing::BackendTest {};
TERCET_TEST_BACKENDS(MersenneKernels, tuned_backends);

void expect_exact(const KernelRange& kernel, std::uint64_t exponent, std::span<const Residue> residues) {
  for (const Residue& residue : residues) {
    ASSERT_TRUE(residue.value == exact_residue(exponent, candidate_of(exponent, residue.k)))
        << fmt::format("{} p={} k={}", kernel.name, exponent, residue.k);
  }
}

// Tests every candidate, with no sieve, and returns their number.
std::uint64_t compare_with_gmp(Runner& runner, const KernelRange& kernel, std::uint64_t exponent,
                               const std::vector<Stretch>& stretches) {
  std::vector<Residue> found = runner.run(exponent, 0, {kernel, 0, 3}, stretches, {});
  // In any order, each k once.
  u128 balance = 0;
  const auto scramble = [](u128 k) { return k * k * k + k; };
  for (const Residue& residue : found) balance += scramble(residue.k);
  for (const Stretch& stretch : stretches) {
    for (u128 j = 0; j < stretch.count; ++j) balance -= scramble(stretch.first_k + j * kClassStride);
  }
  EXPECT_TRUE(balance == 0) << kernel.name << " p=" << exponent;

  constexpr std::size_t kShare = 40'000;
  std::vector<std::future<void>> checks;
  for (std::size_t first = 0; first < found.size(); first += kShare) {
    const auto share = std::span(found).subspan(first, std::min(kShare, found.size() - first));
    checks.push_back(std::async(std::launch::async, expect_exact, kernel, exponent, share));
  }
  return found.size();
}

// With no sieve a kernel needs no prime exponent, so these can be all ones, nearly all zeros, and on both sides of
// the lengths at which the schedule changes its shape.
constexpr std::array<std::uint64_t, 20> kTrialExponents = {3,
                                                           61,
                                                           65,
                                                           67,
                                                           8191,
                                                           (1 << 21) + 1,
                                                           (1 << 22) - 1,
                                                           6291469,
                                                           50804297,
                                                           100663319,
                                                           189503747,
                                                           0x7FFFFFFF,
                                                           0x80000001,
                                                           0xAAAAAAAB,
                                                           0x100000FF,
                                                           268435367,
                                                           4294967311,
                                                           0x10000000000001,
                                                           0x8000000000000001,
                                                           0xFFFFFFFFFFFFFFFF};

struct KBounds {
  u128 first, last;
};

KBounds bounds_of(const KernelRange& kernel, std::uint64_t exponent) {
  return {k_of(exponent, (u128{1} << kernel.bit_lo) - 1) + 1, k_of(exponent, (u128{1} << kernel.bit_hi) - 1)};
}

u128 random_bits(std::mt19937_64& random, int bits) {
  const u128 high = random();
  return (high << 64 | random()) >> (128 - bits);
}

TEST_P(MersenneKernels, MatchGmpAtTheEdgesAndAcrossTheRange) {
  const auto runner = make_runner(device());
  const std::uint64_t length = testing::full_run() ? 66'000 : 50;
  std::mt19937_64 random(1);
  for (const KernelRange& kernel : runner->capabilities().kernels) {
    std::uint64_t compared = 0;
    for (const std::uint64_t exponent : kTrialExponents) {
      const KBounds bounds = bounds_of(kernel, exponent);
      if (bounds.first > bounds.last) continue;
      const auto count =
          static_cast<std::uint64_t>(std::min<u128>(length, (bounds.last - bounds.first) / kClassStride + 1));
      const u128 last_start = bounds.last - u128{count - 1} * kClassStride;
      std::vector<Stretch> stretches = {{bounds.first, count}, {last_start, count}};
      for (int i = 0; i < 10; ++i) {
        // Half lie in the top level, where the bounds are tightest.
        const int bits = i % 2 == 0 ? kernel.bit_hi : 1 + static_cast<int>(random() % kernel.bit_hi);
        const u128 k = k_of(exponent, random_bits(random, bits) | u128{1} << (bits - 1));
        stretches.push_back({std::clamp(k, bounds.first, last_start), count});
      }
      compared += compare_with_gmp(*runner, kernel, exponent, stretches);
    }
    EXPECT_GE(compared, 152 * length) << kernel.name;
  }
}

// Long runs of ones and zeros, which fill or empty limbs of any width.
u128 extreme_pattern(std::mt19937_64& random, int bits) {
  u128 pattern = (u128{1} << bits) - 1;
  for (std::uint64_t flips = random() % 4; flips > 0; --flips) pattern ^= (u128{1} << (random() % bits)) - 1;
  return pattern;
}

TEST_P(MersenneKernels, MatchGmpOnExtremeLimbPatterns) {
  const auto runner = make_runner(device());
  std::mt19937_64 random(2);
  for (const KernelRange& kernel : runner->capabilities().kernels) {
    for (const std::uint64_t exponent : {67, 257, 8191, 189503747}) {
      const KBounds bounds = bounds_of(kernel, exponent);
      std::vector<Stretch> stretches(testing::full_run() ? 10'000 : 60);
      for (Stretch& stretch : stretches) {
        // The high bits of q follow the pattern, and half of the time so do its low 33.
        const u128 pattern = extreme_pattern(random, kernel.bit_hi);
        u128 k = k_of(exponent, pattern);
        if (random() % 2 == 0) {
          k = k >> 32 << 32 | (static_cast<u32>(pattern >> 1) * (0 - negative_inverse(static_cast<u32>(exponent))));
        }
        stretch = {std::clamp(k, bounds.first, bounds.last), 1};
      }
      compare_with_gmp(*runner, kernel, exponent, stretches);
    }
  }
}

// Modulo 2^n - 1 every power of 2 is a single bit, so residues are tiny, or have whole limbs of zeros.
TEST_P(MersenneKernels, MatchGmpWhereResiduesArePowersOfTwo) {
  const auto runner = make_runner(device());
  for (const KernelRange& kernel : runner->capabilities().kernels) {
    for (int n = kernel.bit_hi - 12; n <= kernel.bit_hi; ++n) {
      const u128 half = (u128{1} << (n - 1)) - 1;
      std::uint64_t exponent = 1;  // grows into a large divisor of (q - 1) / 2
      for (std::uint64_t divisor = 3; divisor < 10'000; divisor += 2) {
        if (exponent < (1ULL << 50) && half / exponent % divisor == 0) exponent *= divisor;
      }
      if (exponent > 1) compare_with_gmp(*runner, kernel, exponent, {{half / exponent, 1}});
    }
  }
}

}  // namespace
}  // namespace tercet::mersenne
