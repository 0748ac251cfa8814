#include "mersenne/search/tuning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <utility>

#include "mersenne/numbers.hpp"
#include "runtime/background.hpp"
#include "runtime/cache.hpp"
#include "runtime/clock.hpp"
#include "runtime/rounding.hpp"
#include "runtime/text.hpp"

namespace tercet::mersenne {
namespace {

constexpr std::string_view kTuningTopic = "mersenne-tuning";
constexpr int kLeastWindowBits = 22;  // half a MiB

std::string tuning_key(std::string_view stage, const Capabilities& capabilities, std::span<const KernelRange> kernels) {
  std::string key = fmt::format("{} {}", stage, capabilities.identity);
  for (const KernelRange& kernel : kernels) key += fmt::format(" {}", kernel.name);
  return key;
}

void store_choice(const std::string& key, const Choice& choice) {
  const KernelConfig& config = choice.config;
  cache_write(kTuningTopic, key,
              fmt::format("{} {} {} {} {} {:.0f}", config.kernel.name, config.moduli, config.tile_size,
                          config.deep.prime_bits, config.deep.window_bits, choice.count_per_second));
}

// Nothing unless the device offers all of it.
std::optional<Choice> stored_choice(const std::string& key, const Capabilities& capabilities,
                                    std::span<const KernelRange> kernels) {
  const std::string text = cache_read(kTuningTopic, key).value_or("");
  const std::vector<std::string_view> words = split_words(text);
  if (words.size() != 6) return std::nullopt;
  const auto kernel = std::ranges::find(kernels, words[0], &KernelRange::name);
  const auto depth = std::ranges::find(capabilities.depths, parse_number<u32>(words[1]).value_or(0));
  const auto tile_size = std::ranges::find(capabilities.tile_sizes, parse_number<u32>(words[2]).value_or(0));
  const DeepConfig deep{parse_number<int>(words[3]).value_or(-1), parse_number<int>(words[4]).value_or(-1)};
  const auto rate = parse_number<std::uint64_t>(words[5]);
  const bool is_deep_offered =
      deep.prime_bits >= kLeastDeepBits && deep.prime_bits <= capabilities.deepest.prime_bits &&
      deep.window_bits >= kLeastWindowBits && deep.window_bits <= capabilities.deepest.window_bits;
  if (kernel == kernels.end() || depth == capabilities.depths.end() || tile_size == capabilities.tile_sizes.end() ||
      !rate || !(is_deep_offered || deep == DeepConfig{})) {
    return std::nullopt;
  }
  return Choice{{*kernel, *depth, *tile_size, deep}, static_cast<double>(*rate)};
}

// Times configs, and remembers the fastest.
class Trials {
 public:
  Trials(std::span<Runner* const> runners, double seconds) : runners_(runners), seconds_(seconds) {}

  // Returns its rate over that of the best.
  double run(const KernelConfig& config) {
    const double rate = measure_rate(runners_, config, config.kernel.bit_hi, seconds_);
    if (rate > best_.count_per_second) best_ = {config, rate};
    return rate / best_.count_per_second;
  }

  // The best so far, with each other value of one size.
  void vary(u32 KernelConfig::* size, std::span<const u32> values) {
    KernelConfig config = best_.config;
    const u32 tried = config.*size;
    for (const u32 value : values) {
      config.*size = value;
      if (value != tried) run(config);
    }
  }

  [[nodiscard]] const Choice& best() const { return best_; }

 private:
  std::span<Runner* const> runners_;
  double seconds_;
  Choice best_;
};

}  // namespace

std::vector<KernelRange> kernels_to_measure(const Capabilities& capabilities, int bit) {
  const auto kind_of = [](const KernelRange& kernel) { return kernel.name.substr(0, kernel.name.find('_')); };
  std::vector<KernelRange> kernels;
  for (const KernelRange& kernel : capabilities.kernels) {
    if (covers(kernel, bit, bit + 1) && std::ranges::count(kernels, kind_of(kernel), kind_of) == 0) {
      kernels.push_back(kernel);
    }
  }
  if (kernels.size() > 1) std::erase_if(kernels, [](const KernelRange& kernel) { return kernel.name == "general"; });
  return kernels;
}

double measure_rate(std::span<Runner* const> runners, const KernelConfig& config, int bits, double seconds) {
  constexpr int kWitnessBits = 28;
  constexpr double kLeastCount = 1 << 16;
  const u128 first_k = k_of(kYardstickExponent, u128{1} << (bits - 1)) + 1;
  // The lowest kernels have few candidates in their level; these go over them again.
  const auto longest = static_cast<std::uint64_t>(std::min<u128>(first_k / kClassStride - 1, UINT32_MAX));
  const auto seconds_for = [&](double wanted) {
    StopScope::check();
    const auto count = static_cast<std::uint64_t>(wanted);
    const std::uint64_t parts = divide_up(count, longest);
    const std::vector<Stretch> stretches(parts, {first_k, count / parts});
    const auto run = [&](Runner* runner) { runner->run(kYardstickExponent, kWitnessBits, config, stretches, {}); };
    const Stopwatch watch;
    std::vector<std::future<void>> others;
    for (Runner* runner : runners.subspan(1)) others.push_back(std::async(std::launch::async, run, runner));
    run(runners[0]);
    for (auto& other : others) other.get();
    return watch.seconds();
  };
  const auto rate_of = [&](double count, double taken) { return count * static_cast<double>(runners.size()) / taken; };
  // Any call may be disturbed, by a build or by the making of tables, so it takes two long ones in a row.
  double count = 4 * kLeastCount;
  double taken = 0;
  double earlier_rate = 0;
  while ((taken = seconds_for(count)) < seconds / 2 || earlier_rate == 0) {
    earlier_rate = taken > seconds / 8 ? rate_of(count, taken) : 0;
    count = std::max(count * std::min(seconds / taken, 8.0), kLeastCount);
  }
  if (runners.size() == 1) return std::max(rate_of(count, taken), earlier_rate);

  // A call with a deep sieve takes some milliseconds to get going. In a job, the other streams work meanwhile; here a
  // difference of two calls leaves that out.
  constexpr double kMostCorrection = 0.8;
  const double longer = seconds_for(4 * count);
  return rate_of(4 * count, std::clamp((longer - taken) * 4 / 3, kMostCorrection * longer, longer));
}

Choice measure_choice(Runner& runner, const Capabilities& capabilities, std::span<const KernelRange> kernels,
                      int rounds) {
  Runner* const alone = &runner;
  Trials trials({&alone, 1}, 0.022);
  for (int round = 0; round < rounds; ++round) {
    for (const KernelRange& kernel : kernels) trials.run(first_config(capabilities, kernel));
  }
  trials.vary(&KernelConfig::tile_size, capabilities.tile_sizes);
  trials.vary(&KernelConfig::moduli, capabilities.depths);
  store_choice(tuning_key("2", capabilities, kernels), trials.best());
  return trials.best();
}

std::optional<Choice> cached_choice(const Capabilities& capabilities, std::span<const KernelRange> kernels) {
  return stored_choice(tuning_key("2", capabilities, kernels), capabilities, kernels);
}

Choice measure_deep_choice(std::span<Runner* const> runners, const Capabilities& capabilities,
                           const KernelConfig& shallow) {
  constexpr double kLeastGain = 1.02;
  constexpr double kClearlySlower = 0.9;
  constexpr double kTrialSeconds = 0.018;
  constexpr u32 kDeepTrialModuli = 1 << 16;
  constexpr u32 kDeepTrialTileSize = 43;
  const Choice without{shallow, measure_rate(runners, shallow, shallow.kernel.bit_hi, kTrialSeconds)};
  Trials trials(runners, kTrialSeconds);

  // The second level takes over the first one's largest primes, and its table needs some room in the first-level cache.
  KernelConfig config = shallow;
  config.moduli = std::min(shallow.moduli, kDeepTrialModuli);
  config.tile_size = std::min(shallow.tile_size, kDeepTrialTileSize);
  // A larger window is worth larger primes, until it no longer fits the cache.
  const DeepConfig deepest = capabilities.deepest;
  const auto try_window = [&](int bits) {
    if (bits < kLeastWindowBits || bits > deepest.window_bits) return 0.0;
    config.deep = {std::min(bits + 1, deepest.prime_bits), bits};
    return trials.run(config);
  };
  for (int bits = kLeastWindowBits; try_window(bits) >= kClearlySlower;) bits += 2;
  const int window_bits = trials.best().config.deep.window_bits;
  try_window(window_bits - 1);
  try_window(window_bits + 1);
  config = trials.best().config;
  config.moduli /= 2;
  if (std::ranges::count(capabilities.depths, config.moduli) != 0) trials.run(config);
  const Choice best = trials.best().count_per_second > kLeastGain * without.count_per_second ? trials.best() : without;
  store_choice(tuning_key("deep", capabilities, {&shallow.kernel, 1}), best);
  return best;
}

std::optional<Choice> cached_deep_choice(const Capabilities& capabilities, const KernelRange& kernel) {
  return stored_choice(tuning_key("deep", capabilities, {&kernel, 1}), capabilities, {&kernel, 1});
}

std::string describe(const KernelConfig& config) {
  std::string tiles =
      fmt::format("{}, up to {} sieve primes, tiles of {} KiB", config.kernel.name, config.moduli, config.tile_size);
  if (config.deep == DeepConfig{}) return tiles;
  return fmt::format("{}, then primes to 2^{} in windows of {} KiB", tiles, config.deep.prime_bits,
                     (1 << config.deep.window_bits) / 8192);
}

}  // namespace tercet::mersenne
