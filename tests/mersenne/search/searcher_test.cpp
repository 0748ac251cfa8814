// Kernel choice, borders and the check of a device.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <thread>

#include "mersenne/reference.hpp"
#include "mersenne/search/proof.hpp"
#include "mersenne/search/tuning.hpp"
#include "support/backends.hpp"

namespace tercet::mersenne {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class MersenneSearcher : public testing::BackendTest {
 protected:
  [[nodiscard]] std::unique_ptr<Searcher> searcher() const { return std::move(make_searchers(device(), 1)[0]); }
};
TERCET_TEST_BACKENDS(MersenneSearcher, tuned_backends);

// The prime witnesses among the candidates from a little below 2^bits to `beyond` past it.
std::vector<Hit> witnesses_around(Searcher& searcher, int bits, std::uint64_t beyond, std::string_view kernel = {}) {
  constexpr std::uint64_t kBefore = 1500;
  const u128 last_class_zero = k_of(kYardstickExponent, (u128{1} << bits) - 1) / kClassStride * kClassStride;
  const Stretch stretch{last_class_zero - (kBefore - 1) * kClassStride, kBefore + beyond};
  searcher.begin({.exponent = kYardstickExponent,
                  .bit_lo = bits - 1,
                  .bit_hi = beyond > 0 ? bits + 1 : bits,
                  .witness_bits = 2,
                  .kernel = std::string(kernel)});
  std::vector<Hit> hits = searcher.search({&stretch, 1}, {});
  std::erase_if(hits, [](const Hit& hit) { return !is_prime(candidate_of(kYardstickExponent, hit.k)); });
  return hits;
}

TEST_P(MersenneSearcher, EveryKernelFindsTheReferencesWitnesses) {
  const auto tuned = searcher();
  for (const KernelRange& kernel : make_runner(device())->capabilities().kernels) {
    const int bits = std::min(kernel.bit_hi, 70);
    const std::vector<Hit> expected = witnesses_around(*make_reference_searcher(), bits, 0);
    ASSERT_GT(expected.size(), 20);
    EXPECT_TRUE(witnesses_around(*tuned, bits, 0, kernel.name) == expected) << kernel.name;
  }
}

TEST_P(MersenneSearcher, CutsAStretchAtEachKernelsBorder) {
  const auto tuned = searcher();
  for (const KernelRange& kernel : make_runner(device())->capabilities().kernels) {
    if (kernel.bit_hi == 120) continue;
    const std::vector<Hit> expected = witnesses_around(*make_reference_searcher(), kernel.bit_hi, 1500);
    EXPECT_TRUE(witnesses_around(*tuned, kernel.bit_hi, 1500) == expected) << kernel.name;
  }
}

TEST_P(MersenneSearcher, NeverUsesAKernelOutsideItsRange) {
  const auto tuned = searcher();
  for (const KernelRange& kernel : make_runner(device())->capabilities().kernels) {
    for (const int bit : {kernel.bit_lo - 1, kernel.bit_hi}) {
      if (bit < 0 || bit == 120) continue;
      Task task{.exponent = 1009, .bit_lo = bit, .bit_hi = bit + 1};
      EXPECT_NE(tuned->begin(task).kernel, kernel.name);
      task.kernel = kernel.name;
      EXPECT_THAT([&] { tuned->begin(task); }, ThrowsMessage<UsageError>(HasSubstr("is valid from")));
    }
  }
  EXPECT_THAT([&] { tuned->begin({.kernel = "barrett76"}); }, ThrowsMessage<UsageError>(HasSubstr("general")));
}

TEST_P(MersenneSearcher, ReturnsFromAnEndlessStretchWhenStopped) {
  const auto tuned = searcher();
  tuned->begin({.exponent = 1009, .bit_lo = 99, .bit_hi = 100, .kernel = "general"});
  std::stop_source stop;
  const std::jthread stopper([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    stop.request_stop();
  });
  const Stretch stretch{k_of(1009, u128{1} << 99) + 1, UINT64_MAX};
  EXPECT_TRUE(tuned->search({&stretch, 1}, stop.get_token()).empty());
}

// A runner with a fault.
class AlteredRunner : public Runner {
 public:
  explicit AlteredRunner(std::unique_ptr<Runner> real = make_cpu_runner()) : real_(std::move(real)) {}

  std::function<void(std::vector<Residue>&)> alter;

  [[nodiscard]] Capabilities capabilities() const override { return real_->capabilities(); }
  std::vector<Residue> run(std::uint64_t exponent, int witness_bits, const KernelConfig& config,
                           std::span<const Stretch> stretches, const std::stop_token& stop, Form form) override {
    std::vector<Residue> residues = real_->run(exponent, witness_bits, config, stretches, stop, form);
    alter(residues);
    return residues;
  }

 private:
  std::unique_ptr<Runner> real_;
};

TEST(MersenneTuning, AWrongResidueOrALostCandidateFailsTheProof) {
  AlteredRunner runner;
  const KernelRange kernel = runner.capabilities().kernels[0];
  runner.alter = [](std::vector<Residue>&) {};
  EXPECT_NO_THROW(prove_kernel(runner, kernel, "cpu"));
  runner.alter = [](std::vector<Residue>& residues) { residues[7].value ^= u128{1} << 40; };
  EXPECT_THROW(prove_kernel(runner, kernel, "cpu"), DeviceError);
  runner.alter = [](std::vector<Residue>& residues) { residues.pop_back(); };
  EXPECT_THROW(prove_kernel(runner, kernel, "cpu"), DeviceError);
}

class MersenneDeepProof : public testing::BackendTest {};
TERCET_TEST_BACKENDS(MersenneDeepProof, gpu_backends);

TEST_P(MersenneDeepProof, FailsOnAStruckPrimeOrAMissedStrike) {
  AlteredRunner runner(make_runner(device()));
  for (const KernelRange& kernel : runner.capabilities().kernels) {
    const KernelConfig config{kernel, 64, 1, {18, 13}};
    runner.alter = [](std::vector<Residue>&) {};
    EXPECT_NO_THROW(prove_deep_sieve(runner, config, "gpu")) << kernel.name;
    runner.alter = [](std::vector<Residue>& residues) { residues.resize(residues.size() / 2); };
    EXPECT_THROW(prove_deep_sieve(runner, config, "gpu"), DeviceError) << kernel.name;
  }
  // The CPU has no second level.
  EXPECT_THROW(prove_deep_sieve(*make_cpu_runner(), {{"general", 0, 120}, 64, 1, {18, 13}}, "cpu"), DeviceError);
}

TEST(MersenneTuning, MeasuresTheNarrowestValidKernelOfEachKind) {
  const Capabilities capabilities{
      .kernels = {{"int32_57", 0, 57}, {"int32_78", 0, 78}, {"general", 0, 120}, {"fp64_79", 40, 79}}};
  const auto names_at = [&](int bit) {
    std::string names;
    for (const KernelRange& kernel : kernels_to_measure(capabilities, bit)) names += std::string(kernel.name) + " ";
    return names;
  };
  EXPECT_EQ(names_at(39), "int32_57 ");
  EXPECT_EQ(names_at(56), "int32_57 fp64_79 ");
  EXPECT_EQ(names_at(57), "int32_78 fp64_79 ");
  EXPECT_EQ(names_at(79), "general ");
}

// Does nothing, at a pace that depends on the config.
class PacedRunner : public Runner {
 public:
  [[nodiscard]] Capabilities capabilities() const override {
    return {
        .kernels = {{"slow", 0, 80}, {"quick", 0, 80}}, .depths = {100, 200}, .tile_sizes = {1}, .identity = "paced"};
  }
  std::vector<Residue> run(std::uint64_t /*exponent*/, int /*witness_bits*/, const KernelConfig& config,
                           std::span<const Stretch> stretches, const std::stop_token& /*stop*/,
                           Form /*form*/) override {
    const std::uint64_t pace = (config.kernel.name == "quick" ? 1 : 30) * (config.moduli == 200 ? 1 : 30);
    std::this_thread::sleep_for(std::chrono::nanoseconds(stretches.size() * stretches[0].count * pace / 10));
    return {};
  }
};

TEST(MersenneTuning, TakesWhatIsMeasuredFastestAndRemembersIt) {
  PacedRunner runner;
  Capabilities capabilities = runner.capabilities();
  const Choice choice = measure_choice(runner, capabilities, capabilities.kernels);
  EXPECT_EQ(describe(choice.config), "quick, up to 200 sieve primes, tiles of 1 KiB");
  EXPECT_EQ(describe(cached_choice(capabilities, capabilities.kernels).value_or(Choice{}).config),
            describe(choice.config));
  EXPECT_FALSE(cached_choice(capabilities, std::span(capabilities.kernels).first(1)));
  capabilities.identity = "another device";
  EXPECT_FALSE(cached_choice(capabilities, capabilities.kernels));
}

TEST(MersenneTuning, ADisturbedTrialIsMadeUpForInTheNextRound) {
  class DisturbedAtFirst : public PacedRunner {
    std::vector<Residue> run(std::uint64_t exponent, int witness_bits, const KernelConfig& config,
                             std::span<const Stretch> stretches, const std::stop_token& stop, Form form) override {
      is_disturbed_ = is_disturbed_ && config.kernel.name == "quick";
      if (is_disturbed_) std::this_thread::sleep_for(std::chrono::microseconds(stretches[0].count));
      return PacedRunner::run(exponent, witness_bits, config, stretches, stop, form);
    }
    bool is_disturbed_ = true;
  } runner;
  Capabilities capabilities = runner.capabilities();
  std::ranges::reverse(capabilities.kernels);
  EXPECT_EQ(measure_choice(runner, capabilities, capabilities.kernels, 2).config.kernel.name, "quick");
}

// A card on which the deep sieve gains with each doubling of its window, until that no longer fits the cache.
// Beside the deepest first level, which is the best alone, it only loses.
class CachedRunner : public Runner {
 public:
  explicit CachedRunner(int cache_bits) : cache_bits_(cache_bits) {}

  [[nodiscard]] Capabilities capabilities() const override {
    return {.kernels = {{"any", 0, 80}},
            .depths = {1 << 18, 1 << 16},
            .tile_sizes = {1},
            .deepest = {28, 28},
            .identity = "cached " + std::to_string(cache_bits_)};
  }
  std::vector<Residue> run(std::uint64_t /*exponent*/, int /*witness_bits*/, const KernelConfig& config,
                           std::span<const Stretch> stretches, const std::stop_token& /*stop*/,
                           Form /*form*/) override {
    const bool is_crowded = config.deep.window_bits > (config.moduli > 1 << 16 ? 0 : cache_bits_);
    const std::uint64_t pace = is_crowded ? 256 : 64 >> 2 * std::max(config.deep.prime_bits - 22, 0);
    std::this_thread::sleep_for(std::chrono::nanoseconds(stretches[0].count * pace / 4));
    return {};
  }

 private:
  int cache_bits_;
};

TEST(MersenneTuning, FitsTheWindowToTheCacheOrDoesWithout) {
  const auto chosen_for = [](int cache_bits) {
    CachedRunner runner(cache_bits);
    const Capabilities capabilities = runner.capabilities();
    const std::array<Runner*, 1> runners = {&runner};
    const KernelConfig shallow = first_config(capabilities, capabilities.kernels[0]);
    const std::string text = describe(measure_deep_choice(runners, capabilities, shallow).config);
    EXPECT_EQ(describe(cached_deep_choice(capabilities, shallow.kernel).value_or(Choice{}).config), text);
    return text;
  };
  EXPECT_EQ(chosen_for(23),
            "any, up to 65536 sieve primes, tiles of 1 KiB, then primes to 2^24 in windows of 1024 KiB");
  EXPECT_EQ(chosen_for(21), "any, up to 262144 sieve primes, tiles of 1 KiB");
}

}  // namespace
}  // namespace tercet::mersenne
