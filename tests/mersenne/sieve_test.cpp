// The sieve of every back end against trial division. With no witness test, a runner returns every survivor.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "mersenne/cpu/folds.hpp"
#include "mersenne/runner.hpp"
#include "mersenne/search/classes.hpp"
#include "mersenne/sieve_tables.hpp"
#include "support/backends.hpp"

namespace tercet::mersenne {
namespace {

class MersenneSieve : public testing::BackendTest {};
TERCET_TEST_BACKENDS(MersenneSieve, tuned_backends);
class MersenneCpuSieve : public testing::BackendTest {};
TERCET_TEST_BACKENDS(MersenneCpuSieve, cpu_backends);
class MersenneSieveSmall : public testing::BackendTest {};
TERCET_TEST_BACKENDS(MersenneSieveSmall, gpu_backends);

// The k of the candidates that share no factor with any modulus, and of those small enough to be sieve primes.
std::vector<u128> unstruck(std::uint64_t exponent, const Stretch& stretch, const std::vector<Modulus>& moduli) {
  std::vector<bool> struck(stretch.count);
  for (const Modulus& modulus : moduli) {
    if (modulus.value % exponent == 0) continue;
    const bool is_pattern = &modulus < &moduli[0] + kPatternCount;
    const auto stride = static_cast<u32>(candidate_stride(exponent) % modulus.value);
    auto rest = static_cast<u32>(candidate_of(exponent, stretch.first_k) % modulus.value);
    for (std::uint64_t j = 0; j < stretch.count; ++j) {
      if (is_pattern ? std::gcd(rest, modulus.value) != 1 : rest == 0) {
        struck[j] = true;
        for (; !is_pattern && j < stretch.count; j += modulus.value) struck[j] = true;
      }
      rest += rest + stride >= modulus.value ? stride - modulus.value : stride;
    }
  }
  std::vector<u128> survivors;
  for (std::uint64_t j = 0; j < stretch.count; ++j) {
    const u128 k = stretch.first_k + u128{j} * kClassStride;
    if (!struck[j] || candidate_of(exponent, k) <= kSievePrimeLimit) survivors.push_back(k);
  }
  return survivors;
}

// Exact in both directions: no candidate without a small divisor is struck, and none with one is left.
void expect_sieved(Runner& runner, std::uint64_t exponent, const std::vector<Stretch>& stretches, u32 depth,
                   u32 tile_size, std::size_t sharing_classes = 1) {
  const std::vector<KernelRange> kernels = runner.capabilities().kernels;
  const KernelRange general = *std::ranges::find(kernels, "general", &KernelRange::name);
  std::vector<u128> expected;
  for (const Stretch& stretch : stretches) {
    std::ranges::copy(unstruck(exponent, stretch, sieve_moduli(useful_moduli(depth, stretch.count, sharing_classes))),
                      std::back_inserter(expected));
  }
  std::vector<Residue> found = runner.run(exponent, 0, {general, depth, tile_size}, stretches, {});
  std::ranges::sort(expected);
  std::ranges::sort(found);
  EXPECT_TRUE(std::ranges::equal(found, expected, {}, &Residue::k))
      << fmt::format("p={} k={} count={} depth={} tile={}: {} survivors for {}", exponent, stretches[0].first_k,
                     stretches[0].count, depth, tile_size, found.size(), expected.size());
}

TEST_P(MersenneSieve, StrikesExactlyTheMultiplesOfItsPrimes) {
  const auto runner = make_runner(device());
  std::mt19937_64 random(3);
  for (int trial = 0; trial < (testing::full_run() ? 200 : 8); ++trial) {
    std::uint64_t exponent = random() >> (random() % 62) | 3;
    while (!is_prime(exponent)) exponent -= 2;
    const std::uint64_t count = 1 + random() % (testing::full_run() ? 50'000 : 12'000);
    std::vector<Stretch> stretches;
    for (std::uint64_t rows = 1 + random() % 2; rows > 0; --rows) {
      const u128 high = random();
      stretches.push_back({1 + k_of(exponent, (high << 64 | random()) >> (9 + random() % 100)), count});
    }
    const auto depth = static_cast<u32>(kPatternCount + 2 * (random() % 500));
    expect_sieved(*runner, exponent, stretches, depth, random() % 2 == 0 ? 1 : 3);
  }
}

// A CPU sieves these deeper, from the places in one class.
TEST_P(MersenneSieve, IsExactOnManyShortClassesInAnyOrder) {
  const auto runner = make_runner(device());
  std::mt19937_64 random(7);
  for (const std::uint64_t exponent : {17, 1009, 189503747}) {
    const u128 first_k = exponent == 17 ? 1 : u128{random()} << 20;
    std::vector<Stretch> stretches(100, {0, 1 + random() % 150});
    for (std::size_t i = 0; i < stretches.size(); ++i) stretches[i].first_k = first_k + 81 * i;
    std::ranges::shuffle(stretches, random);
    expect_sieved(*runner, exponent, stretches, 1000, 1, device().backend == Backend::cpu ? stretches.size() : 1);
  }
}

std::vector<Stretch> classes_of(std::uint64_t exponent, KRange range, Form form = Form::mersenne) {
  const Layout layout(exponent, range, {}, form);
  return layout.stretches(0, layout.piece_count());
}

TEST_P(MersenneCpuSieve, IsExactOnTheFoldedClassesOfASmallJob) {
  const auto runner = make_runner(device());
  std::mt19937_64 random(11);
  for (const std::uint64_t exponent : {5, 7, 17, 139, 189503747}) {
    const u128 first_k = (u128{random()} << 20) + random() % kClassStride;
    const KRange range{first_k, first_k + 50 * kClassStride + random() % kClassStride};
    std::vector<Stretch> stretches = classes_of(exponent, range, exponent == 17 ? Form::wagstaff : Form::mersenne);
    std::ranges::shuffle(stretches, random);
    stretches.resize(stretches.size() - exponent % 5 * 70);
    EXPECT_FALSE(fold_classes(exponent, stretches).stretches.empty());
    expect_sieved(*runner, exponent, stretches, 80, 1, stretches.size());
  }
}

TEST_P(MersenneCpuSieve, FoldsAddNoCandidateAtEitherEndAndSpareItsOwnPrimes) {
  constexpr u128 kFirst = u128{1} << 40;
  const auto runner = make_runner(device());
  for (const u32 span : {4000, 4619, 4620, 4621, 9300}) {
    expect_sieved(*runner, 1009, classes_of(1009, {kFirst, kFirst + span}), kPatternCount, 1);
  }
  for (const u32 late : {0, 1}) {
    std::vector<Stretch> stretches = classes_of(1009, {kFirst, kFirst + 3 * kClassStride - 1});
    stretches[500] = {stretches[500].first_k + late * kClassStride, 2};
    expect_sieved(*runner, 1009, stretches, kPatternCount, 1);
  }
  expect_sieved(*runner, 23, classes_of(23, {1, 100'000}), kPatternCount, 1);
}

TEST_P(MersenneSieve, SparesItsOwnPrimesAndSkipsTheExponent) {
  const auto runner = make_runner(device());
  // 23, 47, 167, 263 and 359 divide M11, M23, M83, M131 and M179.
  for (const std::uint64_t exponent : {3, 11, 13, 23, 83, 131, 137, 139, 179}) {
    expect_sieved(*runner, exponent, {{1, 1500}, {4, 1500}}, 100, 1);
  }
}

TEST_P(MersenneSieve, HandlesTheEdgesOfWordsAndTiles) {
  const auto runner = make_runner(device());
  for (const std::uint64_t count : {1, 31, 32, 33, 511, 512, 8191, 8192, 8193, 16384}) {
    expect_sieved(*runner, 189503747, {{24919647012941, count}}, 64, 1);
  }
}

// Too long for trial division, so the rare witnesses of the deepest sieve are set against those of no sieve.
TEST_P(MersenneSieve, KeepsEveryPrimeAtEachDepthAndTileSize) {
  constexpr std::uint64_t kExponent = 1009;
  const auto runner = make_runner(device());
  const Capabilities capabilities = runner->capabilities();
  const Stretch stretch{u128{kClassStride} << 30, testing::full_run() ? 400'000'000U : 1'600'000U};
  const auto prime_witnesses = [&](u32 depth, u32 tile_size) {
    std::vector<Residue> found =
        runner->run(kExponent, 10, {capabilities.kernels[0], depth, tile_size}, {&stretch, 1}, {});
    std::erase_if(
        found, [&](const Residue& one) { return one.value % 1024 != 1 || !is_prime(candidate_of(kExponent, one.k)); });
    std::ranges::sort(found);
    return found;
  };
  const std::vector<Residue> expected = prime_witnesses(0, 1);
  EXPECT_GT(expected.size(), 100);
  for (const u32 tile_size : capabilities.tile_sizes)
    EXPECT_TRUE(prime_witnesses(kMaxModuli, tile_size) == expected) << tile_size;
}

TEST(MersenneSieveTables, StayBelowTheLimitOfSparedCandidates) {
  EXPECT_LT(sieve_moduli(kMaxModuli).back().value, kSievePrimeLimit);
}

TEST_P(MersenneSieveSmall, TwoTilesWithBothKindsOfPrimes) {
  expect_sieved(*make_runner(device()), 139, {{1, 24'600}}, 40, 3);
}

}  // namespace
}  // namespace tercet::mersenne
