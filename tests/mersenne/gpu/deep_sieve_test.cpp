// The sieve's second level against trial division. A GPU takes it to its greatest depth.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <future>
#include <primesieve.hpp>
#include <random>
#include <set>

#include "mersenne/runner.hpp"
#include "mersenne/sieve_tables.hpp"
#include "support/backends.hpp"

namespace tercet::mersenne {
namespace {

#include "mersenne/gpu/kernels/deep_sieve.h"

class MersenneDeepSieve : public testing::BackendTest {};
TERCET_TEST_BACKENDS(MersenneDeepSieve, gpu_backends);
class MersenneDeepSieveSmall : public testing::BackendTest {};
TERCET_TEST_BACKENDS(MersenneDeepSieveSmall, gpu_backends);

// By Fermat's little theorem, and confirmed by a division.
std::uint64_t first_divisible(std::uint64_t exponent, u128 first_k, std::uint64_t prime) {
  const u128 first = candidate_of(exponent, first_k);
  auto j = static_cast<std::uint64_t>((prime - first % prime) % prime);
  auto base = static_cast<std::uint64_t>(candidate_stride(exponent) % prime);
  for (std::uint64_t rest = prime - 2; rest > 0; rest /= 2, base = base * base % prime) {
    if (rest % 2 == 1) j = j * base % prime;
  }
  EXPECT_TRUE((first + j * candidate_stride(exponent)) % prime == 0);
  return j;
}

// Calls visit(j) whenever a prime from `least` to 2^bits divides candidate j.
template <class Visit>
void for_each_multiple(std::uint64_t exponent, const Stretch& stretch, u32 least, int bits, Visit visit) {
  constexpr std::size_t kShare = 1 << 20;
  std::vector<u32> primes;
  primesieve::generate_primes(least, std::uint64_t{1} << bits, &primes);
  std::erase(primes, exponent);
  std::vector<u32> firsts(primes.size());
  std::vector<std::future<void>> shares;
  for (std::size_t begin = 0; begin < primes.size(); begin += kShare) {
    shares.push_back(std::async(std::launch::async, [&, begin] {
      for (std::size_t i = begin; i < std::min(begin + kShare, primes.size()); ++i) {
        firsts[i] = static_cast<u32>(first_divisible(exponent, stretch.first_k, primes[i]));
      }
    }));
  }
  shares.clear();
  for (std::size_t i = 0; i < primes.size(); ++i) {
    for (std::uint64_t j = firsts[i], prime = primes[i]; j < stretch.count; j += prime) visit(j);
  }
}

// Which candidates have a prime divisor from 13 to 2^bits, and are too large to be such a prime.
std::vector<bool> with_small_divisor(std::uint64_t exponent, const Stretch& stretch, int bits) {
  std::vector<bool> struck(stretch.count);
  for_each_multiple(exponent, stretch, 13, bits, [&](std::uint64_t j) { struck[j] = true; });
  const u128 limit = u128{1} << std::max(bits, 22);
  for (u128 j = 0; j < stretch.count && candidate_of(exponent, stretch.first_k + j * kClassStride) < limit; ++j) {
    struck[static_cast<std::size_t>(j)] = false;
  }
  return struck;
}

KernelRange kernel_named(const Runner& runner, std::string_view name) {
  const std::vector<KernelRange> kernels = runner.capabilities().kernels;
  return *std::ranges::find(kernels, name, &KernelRange::name);
}

void expect_deep_sieved(Runner& runner, std::uint64_t exponent, const std::vector<Stretch>& stretches,
                        const KernelConfig& config) {
  std::vector<u128> expected;
  for (const Stretch& stretch : stretches) {
    const std::vector<bool> struck = with_small_divisor(exponent, stretch, config.deep.prime_bits);
    for (std::uint64_t j = 0; j < stretch.count; ++j) {
      if (!struck[j]) expected.push_back(stretch.first_k + u128{j} * kClassStride);
    }
  }
  std::vector<Residue> found = runner.run(exponent, 0, config, stretches, {});
  std::ranges::sort(expected);
  std::ranges::sort(found);
  EXPECT_TRUE(std::ranges::equal(found, expected, {}, &Residue::k))
      << fmt::format("{} p={} k={} count={}: {} survivors for {}", config.kernel.name, exponent, stretches[0].first_k,
                     stretches[0].count, found.size(), expected.size());
}

TEST_P(MersenneDeepSieve, StrikesExactlyTheMultiplesOfItsPrimesAcrossWindows) {
  const auto runner = make_runner(device());
  std::mt19937_64 random(4);
  for (int trial = 0; trial < (device().is_gpu || testing::full_run() ? 60 : 6); ++trial) {
    // Candidates of two, three and four words, up to the top of each kernel's range.
    const KernelRange kernel = kernel_named(*runner, std::array{"int32_57", "int24_95", "general"}[trial % 3]);
    std::uint64_t exponent = random() >> (trial % 3 == 0 ? 45 : 2 + random() % 40) | 1024;
    while (!is_prime(exponent)) ++exponent;
    std::vector<Stretch> stretches;
    for (std::uint64_t rows = 1 + random() % 3; rows > 0; --rows) {
      const u128 last_k = k_of(exponent, (u128{1} << kernel.bit_hi) - 1) - random() % (1 << 30);
      const std::uint64_t count = 1 + random() % 20'000;
      stretches.push_back({last_k - u128{count} * kClassStride, count});
    }
    const DeepConfig deep{14 + static_cast<int>(random() % 4), 10 + static_cast<int>(random() % 6)};
    expect_deep_sieved(*runner, exponent, stretches, {kernel, static_cast<u32>(200 + 2 * (random() % 99)), 1, deep});
  }
}

TEST_P(MersenneDeepSieve, SkipsTheExponent) {
  const auto runner = make_runner(device());
  expect_deep_sieved(*runner, 10007, {{1, 3000}, {4, 3000}}, {kernel_named(*runner, "int32_57"), 64, 1, {15, 11}});
}

TEST_P(MersenneDeepSieve, SparesItsOwnPrimes) {
  constexpr std::uint64_t kExponent = 139;
  const auto runner = make_runner(device());
  const int bits = device().is_gpu ? runner->capabilities().deepest.prime_bits : 23;
  u128 k = k_of(kExponent, u128{1} << bits);
  while (!is_prime(candidate_of(kExponent, k))) --k;  // the last prime of the sieve that is a candidate
  const KernelConfig config{kernel_named(*runner, "int32_57"), 64, 1, {bits, 13}};
  expect_deep_sieved(*runner, kExponent, {{k % kClassStride, 2000}}, config);
}

TEST_P(MersenneDeepSieve, IsExactAtTheGreatestDepth) {
  if (!device().is_gpu) GTEST_SKIP() << "each window takes millions of primes, which needs a GPU";
  constexpr std::uint64_t kExponent = 189503747;  // itself among the primes
  const auto runner = make_runner(device());
  const DeepConfig deepest = runner->capabilities().deepest;
  KernelConfig config{kernel_named(*runner, "int32_78"), kMaxModuli, 31, {deepest.prime_bits, 15}};
  const u128 first_k = u128{kClassStride} << 33;
  expect_deep_sieved(*runner, kExponent, {{first_k, 1'000'000}}, config);

  // The largest windows have too many survivors to report, so the filter takes a sample.
  constexpr int kFilterBits = 19;
  const Stretch stretch{first_k, std::uint64_t{9} << (deepest.window_bits - 2)};
  config.deep = {};
  std::vector<Residue> expected = runner->run(kExponent, kFilterBits, config, {&stretch, 1}, {});
  const std::size_t sampled = expected.size();
  static u8 may_be_sampled[1 << 20];  // a bit for each candidate would take a minute of cache misses
  const auto slot_of = [&](const Residue& one) { return (one.k - first_k) / kClassStride % sizeof may_be_sampled; };
  for (const Residue& one : expected) may_be_sampled[slot_of(one)] = 1;
  std::set<u128> struck;
  for_each_multiple(kExponent, stretch, sieve_moduli(kMaxModuli).back().value, deepest.prime_bits,
                    [&](std::uint64_t j) {
                      if (may_be_sampled[j % sizeof may_be_sampled] != 0)
                        struck.insert(first_k + u128{j} * kClassStride);
                    });
  std::erase_if(expected, [&](const Residue& one) { return struck.contains(one.k); });
  EXPECT_TRUE(!expected.empty() && expected.size() < sampled);
  std::ranges::sort(expected);
  config.deep = deepest;
  for (int round = 0; round < 2; ++round) {  // the first round's launches start small
    std::vector<Residue> found = runner->run(kExponent, kFilterBits, config, {&stretch, 1}, {});
    std::ranges::sort(found);
    EXPECT_TRUE(found == expected) << found.size() << " survivors for " << expected.size();
  }
}

TEST_P(MersenneDeepSieveSmall, ThreeWindows) {
  const auto runner = make_runner(device());
  expect_deep_sieved(*runner, 1009, {{4620, 2500}}, {kernel_named(*runner, "int32_57"), 16, 1, {11, 10}});
}

TEST(MersenneDeepArithmetic, FindsTheFirstMultipleOfAnyPrimeForAnyWords) {
  std::mt19937_64 random(5);
  for (int trial = 0; trial < 4000; ++trial) {
    auto prime = static_cast<u32>(trial % 4 == 0 ? INT32_MAX - trial / 4 : 13 + (random() >> (34 + trial % 24)));
    while (!is_prime(prime)) --prime;
    const int words = trial % 3 + 2;
    const int rounds = deep_rounds(words);
    Words first{};
    for (int i = 0; i < words; ++i) first.word[i] = std::array{0U, ~0U, static_cast<u32>(random())}[random() % 3];
    first.word[rounds] >>= 1;
    const std::uint64_t exponent = trial % 2 == 0 ? 7 : 18446744073709551557ULL;
    const u32 place = first_multiple(first, weigh_prime(exponent, prime, rounds), rounds);
    ASSERT_LT(place, prime);
    ASSERT_TRUE((from_words(first) + place * candidate_stride(exponent)) % prime == 0) << trial;
  }
}

}  // namespace
}  // namespace tercet::mersenne
