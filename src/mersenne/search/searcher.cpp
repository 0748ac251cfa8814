// A Searcher on any Runner: gives each bit level its kernel, cuts stretches at the borders, applies the witness test.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "mersenne/numbers.hpp"
#include "mersenne/search/proof.hpp"
#include "mersenne/search/tuning.hpp"
#include "mersenne/search/witnesses.hpp"
#include "runtime/proofs.hpp"

namespace tercet::mersenne {
namespace {

// A third of a second on an H200, and ten seconds on a core: a measurement takes about half of one, once.
constexpr double kGpuKWorthMeasuring = 2e11;
constexpr double kCpuKWorthMeasuring = 1e10;
// Other programs disturb a core, and a wrong kernel would halve its rate for good.
constexpr int kCpuMeasuringRounds = 4;
// The deep sieve saves a fifth of the time, and its measurement takes a second.
constexpr double kSecondsWorthDeepMeasuring = 5;

// The largest deep primes that pay for themselves on a job of `k_count`, among jobs that take `seconds` in all.
int useful_deep_bits(double k_count, double seconds) {
  // A prime must strike a class about once; and listing the primes, once in a run, may take a fiftieth of its time.
  constexpr double kListedPerSecond = 3e9;
  return std::ilogb(std::max(std::min(k_count / kClassStride, seconds / 50 * kListedPerSecond), 1.0));
}

// What the searchers of one device find out once and share. While one measures, the others wait, and so do not disturb
// it.
class DeviceChoices {
 public:
  explicit DeviceChoices(Device device) : device_(std::move(device)) {}

  [[nodiscard]] const Device& device() const { return device_; }

  // `k_count` is the part of the exponent's job that these kernels would do, and `runner_k_count` all that the
  // runner has been given.
  Choice choose(Runner& runner, const Capabilities& capabilities, const std::vector<KernelRange>& kernels,
                std::uint64_t exponent, double k_count, double runner_k_count) {
    const std::scoped_lock lock(mutex_);
    std::string key;
    for (const KernelRange& kernel : kernels) key += kernel.name;
    auto [entry, is_new] = known_.try_emplace(key);
    Known& known = entry->second;
    if (is_new) {
      known.shallow = cached_choice(capabilities, kernels).value_or(Choice{first_config(capabilities, kernels[0])});
    }
    // Many short jobs deserve a measurement as much as one long one. The first searcher to ask counts the job, so
    // that no other has begun it.
    const std::pair job{exponent, k_count};
    if (std::exchange(known.last_job, job) != job) known.k_count += k_count;
    if (known.shallow.count_per_second == 0 &&
        known.k_count >= (device_.is_gpu ? kGpuKWorthMeasuring : kCpuKWorthMeasuring)) {
      known.shallow = measure_choice(runner, capabilities, kernels, device_.is_gpu ? 1 : kCpuMeasuringRounds);
    }
    return deep_choice(runner, capabilities, known, k_count, runner_k_count).value_or(known.shallow);
  }

  void prove(Runner& runner, const KernelConfig& config) {
    const std::scoped_lock lock(mutex_);
    const std::string name(config.kernel.name);
    proofs_.require(name, [&] { prove_kernel(runner, config.kernel, device_.id); });
    if (config.deep == DeepConfig{}) return;
    proofs_.require(describe(config), [&] { prove_deep_sieve(runner, config, device_.id); });
  }

 private:
  struct Known {
    Choice shallow;
    std::optional<Choice> deep;
    bool was_cache_read = false;
    double k_count = 0;
    std::pair<std::uint64_t, double> last_job;
  };

  std::optional<Choice> deep_choice(Runner& runner, const Capabilities& capabilities, Known& known, double k_count,
                                    double runner_k_count) {
    constexpr double kShareOfKeptClasses = 960.0 / kClassStride;
    if (capabilities.deepest.prime_bits < kLeastDeepBits || known.shallow.count_per_second == 0) return std::nullopt;
    const double k_per_second = known.shallow.count_per_second / kShareOfKeptClasses;
    const int useful_bits = useful_deep_bits(k_count, runner_k_count / k_per_second);
    if (useful_bits < kLeastDeepBits) return std::nullopt;
    if (!std::exchange(known.was_cache_read, true)) {
      known.deep = cached_deep_choice(capabilities, known.shallow.config.kernel);
    }
    if (!known.deep && known.k_count / k_per_second >= kSecondsWorthDeepMeasuring) {
      const std::unique_ptr<Runner> second = make_runner(device_);
      known.deep = measure_deep_choice(std::array{&runner, second.get()}, capabilities, known.shallow.config);
    }
    std::optional<Choice> choice = known.deep;
    if (choice) choice->config.deep.prime_bits = std::min(choice->config.deep.prime_bits, useful_bits);
    return choice;
  }

  Device device_;
  std::mutex mutex_;
  std::map<std::string, Known> known_;
  Proofs proofs_;
};

// One for each device, for the life of the process, so that many small calls pay for one proof.
DeviceChoices& choices_of(const Device& device, const Capabilities& capabilities) {
  static std::mutex mutex;
  static std::map<std::string, DeviceChoices> choices;
  const std::scoped_lock lock(mutex);
  return choices.try_emplace(device.id + capabilities.identity, device).first->second;
}

class TunedSearcher : public Searcher {
 public:
  TunedSearcher(const Device& device, DeepConfig forced_deep)
      : runner_(make_runner(device)),
        capabilities_(runner_->capabilities()),
        choices_(choices_of(device, capabilities_)),
        forced_deep_(forced_deep) {}

  Approach begin(const Task& task) override {
    task_ = task;
    k_count_ += task.k_count;
    levels_.clear();
    if (!task.kernel.empty()) check_named_kernel();
    Approach approach;
    for (int lo = task.bit_lo; lo < task.bit_hi;) {
      const std::vector<KernelRange> kernels = kernels_for(lo);
      int hi = lo + 1;
      while (hi < task.bit_hi &&
             std::ranges::equal(kernels_for(hi), kernels, {}, &KernelRange::name, &KernelRange::name))
        ++hi;
      Choice choice = choices_.choose(*runner_, capabilities_, kernels, task.exponent,
                                      std::ldexp(task.k_count, hi - task.bit_hi), k_count_);
      if (forced_deep_ != DeepConfig{}) choice.config.deep = forced_deep_;
      choices_.prove(*runner_, choice.config);
      levels_.push_back({k_of(task.exponent, (u128{1} << hi) - 1), choice.config});

      approach.kernel = choice.config.kernel.name;
      approach.count_per_second = choice.count_per_second;
      if (choice.config.deep != DeepConfig{}) approach.call_seconds = 0.4;  // each call starts with an idle launch
      approach.description +=
          fmt::format("{}2^{} to 2^{}: {} ({})", lo == task.bit_lo ? "" : "; ", lo, hi, describe(choice.config),
                      choice.count_per_second > 0 ? "measured" : "too short to measure");
      lo = hi;
    }
    // Some milliseconds.
    const Device& device = choices_.device();
    approach.least_count = device.is_gpu ? std::uint64_t{1'500'000} * device.compute_units : 1 << 20;
    return approach;
  }

  std::vector<Hit> search(std::span<const Stretch> stretches, const std::stop_token& stop) override {
    std::vector<Stretch> left(stretches.begin(), stretches.end());
    std::vector<Hit> hits;
    for (const Levels& levels : levels_) {
      std::vector<Stretch> within;
      for (Stretch& stretch : left) {
        if (stretch.count == 0 || stretch.first_k > levels.last_k) continue;
        const auto count = static_cast<std::uint64_t>(
            std::min<u128>(stretch.count, (levels.last_k - stretch.first_k) / kClassStride + 1));
        within.push_back({stretch.first_k, count});
        stretch = {stretch.first_k + u128{count} * kClassStride, stretch.count - count};
      }
      for (const Residue& residue :
           runner_->run(task_.exponent, task_.witness_bits, levels.config, within, stop, task_.form)) {
        if (passes_witness_test(residue.value, task_.witness_bits)) hits.push_back({residue.k, residue.value == 1});
      }
    }
    std::ranges::sort(hits, {}, &Hit::k);
    return hits;
  }

 private:
  // Neighbouring bit levels that share a kernel.
  struct Levels {
    u128 last_k;
    KernelConfig config;
  };

  [[nodiscard]] std::vector<KernelRange> kernels_for(int bit) const {
    if (task_.kernel.empty()) return kernels_to_measure(capabilities_, bit);
    return {*std::ranges::find(capabilities_.kernels, task_.kernel, &KernelRange::name)};
  }

  void check_named_kernel() const {
    const auto kernel = std::ranges::find(capabilities_.kernels, task_.kernel, &KernelRange::name);
    if (kernel == capabilities_.kernels.end()) {
      std::vector<std::string_view> names(capabilities_.kernels.size());
      std::ranges::transform(capabilities_.kernels, names.begin(), &KernelRange::name);
      throw UsageError(
          fmt::format("{} has no kernel '{}'; it has {}", choices_.device().id, task_.kernel, fmt::join(names, ", ")));
    }
    if (!covers(*kernel, task_.bit_lo, task_.bit_hi)) {
      throw UsageError(fmt::format("kernel {} is valid from 2^{} to 2^{}, but the job runs from 2^{} to 2^{}",
                                   kernel->name, kernel->bit_lo, kernel->bit_hi, task_.bit_lo, task_.bit_hi));
    }
  }

  std::unique_ptr<Runner> runner_;
  Capabilities capabilities_;
  DeviceChoices& choices_;
  DeepConfig forced_deep_;
  Task task_;
  double k_count_ = 0;  // of all tasks so far
  std::vector<Levels> levels_;
};

}  // namespace

std::vector<std::unique_ptr<Searcher>> make_searchers(const Device& device, int threads, DeepConfig forced_deep) {
  // While one stream's host thread checks its hits, the others' launches run.
  const int count = device.backend == Backend::cpu ? threads : 3;
  std::vector<std::unique_ptr<Searcher>> searchers(count);
  std::ranges::generate(searchers, [&] { return std::make_unique<TunedSearcher>(device, forced_deep); });
  return searchers;
}

}  // namespace tercet::mersenne
