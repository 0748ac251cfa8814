#include "mersenne/search/tuning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "mersenne/numbers.hpp"
#include "mersenne/sieve_tables.hpp"
#include "runtime/cache.hpp"
#include "runtime/clock.hpp"
#include "runtime/rounding.hpp"
#include "runtime/text.hpp"

namespace tercet::mersenne {
namespace {

constexpr std::string_view kTuningTopic = "mersenne-tuning";
constexpr double kTrialSeconds = 0.022;

std::string tuning_key(const Capabilities& capabilities, std::span<const KernelRange> kernels) {
  std::string key = "1 " + capabilities.identity;
  for (const KernelRange& kernel : kernels) key += fmt::format(" {}", kernel.name);
  return key;
}

bool has_divisor_among(u128 candidate, const std::vector<Modulus>& moduli) {
  return std::ranges::any_of(moduli, [&](const Modulus& modulus) {
    return std::gcd(static_cast<u32>(candidate % modulus.value), modulus.value) != 1;
  });
}

// Runs trials of about kTrialSeconds, and remembers the best.
class Contest {
 public:
  explicit Contest(Runner& runner) : runner_(runner) {}

  void enter(const KernelConfig& config) {
    const double rate = measure_rate(runner_, config, config.kernel.bit_hi, kTrialSeconds);
    if (rate > best_.count_per_second) best_ = {config, rate};
  }
  [[nodiscard]] const Choice& best() const { return best_; }

 private:
  Runner& runner_;
  Choice best_;
};

}  // namespace

std::vector<KernelRange> rivals_for(const Capabilities& capabilities, int bit) {
  const auto kind_of = [](const KernelRange& kernel) { return kernel.name.substr(0, kernel.name.find('_')); };
  std::vector<KernelRange> rivals;
  for (const KernelRange& kernel : capabilities.kernels) {
    if (covers(kernel, bit, bit + 1) && std::ranges::count(rivals, kind_of(kernel), kind_of) == 0)
      rivals.push_back(kernel);
  }
  return rivals;
}

void prove_kernel(Runner& runner, const KernelRange& kernel, const std::string& device_id) {
  constexpr std::uint64_t kCount = 512;
  constexpr u32 kDepth = 32;
  const Stretch stretch{k_of(kYardstickExponent, (u128{1} << kernel.bit_hi) - 1) - (kCount - 1) * kClassStride, kCount};
  const std::vector<Modulus> moduli = sieve_moduli(useful_moduli(kDepth, kCount));
  std::vector<Residue> expected;
  for (std::uint64_t j = 0; j < kCount; ++j) {
    const u128 k = stretch.first_k + u128{j} * kClassStride;
    const u128 candidate = candidate_of(kYardstickExponent, k);
    if (!has_divisor_among(candidate, moduli)) expected.push_back({k, exact_residue(kYardstickExponent, candidate)});
  }
  std::vector<Residue> found = runner.run(kYardstickExponent, 0, {kernel, kDepth, 1}, {&stretch, 1}, {});
  std::ranges::sort(found);
  if (found != expected) {
    throw DeviceError(fmt::format("{} gave wrong answers in the check of kernel {}", device_id, kernel.name));
  }
}

double measure_rate(Runner& runner, const KernelConfig& config, int bits, double seconds) {
  constexpr int kWitnessBits = 28;
  const u128 first_k = k_of(kYardstickExponent, u128{1} << (bits - 1)) + 1;
  // The lowest kernels have few candidates in their level; these go over them again.
  const auto longest = static_cast<std::uint64_t>(std::min<u128>(first_k / kClassStride - 1, UINT32_MAX));
  const auto seconds_for = [&](std::uint64_t count) {
    const std::vector<Stretch> stretches(divide_up(count, longest), {first_k, std::min(count, longest)});
    const Stopwatch watch;
    runner.run(kYardstickExponent, kWitnessBits, config, stretches, {});
    return watch.seconds() * static_cast<double>(count) / static_cast<double>(stretches.size() * stretches[0].count);
  };
  // Any call may be disturbed, by the building of tables if nothing else: a long one is tried again.
  const auto undisturbed_seconds_for = [&](std::uint64_t count, double long_seconds) {
    const double taken = seconds_for(count);
    return taken < long_seconds ? taken : std::min(taken, seconds_for(count));
  };
  std::uint64_t count = 1 << 18;
  double taken = 0;
  while ((taken = undisturbed_seconds_for(count, seconds / 10)) < seconds / 10) count *= 4;
  count = std::max(count, static_cast<std::uint64_t>(static_cast<double>(count) * seconds / taken));
  return static_cast<double>(count) / undisturbed_seconds_for(count, 0);
}

Choice measure_choice(Runner& runner, const Capabilities& capabilities, std::span<const KernelRange> kernels) {
  Contest contest(runner);
  for (const KernelRange& kernel : kernels) contest.enter(first_config(capabilities, kernel));
  const KernelRange kernel = contest.best().config.kernel;
  for (const u32 tile_size : std::span(capabilities.tile_sizes).subspan(1))
    contest.enter({kernel, capabilities.depths[0], tile_size});
  const u32 tile_size = contest.best().config.tile_size;
  for (const u32 depth : std::span(capabilities.depths).subspan(1)) contest.enter({kernel, depth, tile_size});

  const Choice& best = contest.best();
  cache_write(kTuningTopic, tuning_key(capabilities, kernels),
              fmt::format("{} {} {} {:.0f}", kernel.name, best.config.moduli, tile_size, best.count_per_second));
  return best;
}

std::optional<Choice> cached_choice(const Capabilities& capabilities, std::span<const KernelRange> kernels) {
  const std::string text = cache_read(kTuningTopic, tuning_key(capabilities, kernels)).value_or("");
  const std::vector<std::string_view> words = split_words(text);
  if (words.size() != 4) return std::nullopt;
  const auto kernel = std::ranges::find(kernels, words[0], &KernelRange::name);
  const auto depth = std::ranges::find(capabilities.depths, parse_number<u32>(words[1]).value_or(0));
  const auto tile_size = std::ranges::find(capabilities.tile_sizes, parse_number<u32>(words[2]).value_or(0));
  const auto rate = parse_number<std::uint64_t>(words[3]);
  if (kernel == kernels.end() || depth == capabilities.depths.end() || tile_size == capabilities.tile_sizes.end() ||
      !rate) {
    return std::nullopt;
  }
  return Choice{{*kernel, *depth, *tile_size}, static_cast<double>(*rate)};
}

std::string describe(const KernelConfig& config) {
  return fmt::format("{}, up to {} sieve primes, tiles of {} KiB", config.kernel.name, config.moduli, config.tile_size);
}

}  // namespace tercet::mersenne
