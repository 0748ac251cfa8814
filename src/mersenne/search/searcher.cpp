// A Searcher on any Runner: gives each bit level its kernel, cuts stretches at the borders, applies the witness test.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <utility>

#include "mersenne/numbers.hpp"
#include "mersenne/search/tuning.hpp"
#include "mersenne/search/witnesses.hpp"
#include "runtime/proofs.hpp"

namespace tercet::mersenne {
namespace {

// A third of a second on an H200, and ten seconds on a core: a measurement takes about one, once.
constexpr double kGpuKWorthMeasuring = 2e11;
constexpr double kCpuKWorthMeasuring = 1e10;

// What the searchers of one device find out once and share. While one measures, the others wait, and so do not disturb
// it.
class Chooser {
 public:
  explicit Chooser(Device device) : device_(std::move(device)) {}

  [[nodiscard]] const Device& device() const { return device_; }

  // `k_count` is the part of the exponent's job that these kernels would do.
  Choice choose(Runner& runner, const Capabilities& capabilities, const std::vector<KernelRange>& kernels,
                std::uint64_t exponent, double k_count) {
    const std::lock_guard lock(mutex_);
    std::string key;
    for (const KernelRange& kernel : kernels) key += kernel.name;
    auto [entry, is_new] = known_.try_emplace(key);
    Known& known = entry->second;
    if (is_new) {
      known.choice = cached_choice(capabilities, kernels).value_or(Choice{first_config(capabilities, kernels[0])});
    }
    // Many short jobs deserve a measurement as much as one long one. The first searcher to ask counts the job, so
    // that no other has begun it.
    const std::pair job{exponent, k_count};
    if (std::exchange(known.last_job, job) != job) known.k_count += k_count;
    if (known.choice.count_per_second == 0 &&
        known.k_count >= (device_.is_gpu ? kGpuKWorthMeasuring : kCpuKWorthMeasuring)) {
      known.choice = measure_choice(runner, capabilities, kernels);
    }
    const KernelRange& kernel = known.choice.config.kernel;
    proofs_.require(std::string(kernel.name), [&] { prove_kernel(runner, kernel, device_.id); });
    return known.choice;
  }

 private:
  struct Known {
    Choice choice;
    double k_count = 0;
    std::pair<std::uint64_t, double> last_job;
  };

  Device device_;
  std::mutex mutex_;
  std::map<std::string, Known> known_;
  Proofs proofs_;
};

// One for each device, for the life of the process, so that many small calls pay for one proof.
Chooser& chooser_of(const Device& device, const Capabilities& capabilities) {
  static std::mutex mutex;
  static std::map<std::string, Chooser> choosers;
  const std::lock_guard lock(mutex);
  return choosers.try_emplace(device.id + capabilities.identity, device).first->second;
}

class TunedSearcher : public Searcher {
 public:
  explicit TunedSearcher(const Device& device)
      : runner_(make_runner(device)),
        capabilities_(runner_->capabilities()),
        chooser_(chooser_of(device, capabilities_)) {}

  Approach begin(const Task& task) override {
    task_ = task;
    bands_.clear();
    if (!task.kernel.empty()) check_named_kernel();
    Approach approach;
    for (int lo = task.bit_lo; lo < task.bit_hi;) {
      const std::vector<KernelRange> kernels = kernels_for(lo);
      int hi = lo + 1;
      while (hi < task.bit_hi &&
             std::ranges::equal(kernels_for(hi), kernels, {}, &KernelRange::name, &KernelRange::name))
        ++hi;
      const Choice choice =
          chooser_.choose(*runner_, capabilities_, kernels, task.exponent, std::ldexp(task.k_count, hi - task.bit_hi));
      bands_.push_back({k_of(task.exponent, (u128{1} << hi) - 1), choice.config});

      approach.kernel = choice.config.kernel.name;
      approach.count_per_second = choice.count_per_second;
      approach.description +=
          fmt::format("{}2^{} to 2^{}: {} ({})", lo == task.bit_lo ? "" : "; ", lo, hi, describe(choice.config),
                      choice.count_per_second > 0 ? "measured" : "too short to measure");
      lo = hi;
    }
    // Some milliseconds.
    const Device& device = chooser_.device();
    approach.least_count = device.is_gpu ? std::uint64_t{1'500'000} * device.compute_units : 1 << 20;
    return approach;
  }

  std::vector<Hit> search(std::span<const Stretch> stretches, const std::stop_token& stop) override {
    std::vector<Stretch> left(stretches.begin(), stretches.end());
    std::vector<Hit> hits;
    for (const Band& band : bands_) {
      std::vector<Stretch> within;
      for (Stretch& stretch : left) {
        if (stretch.count == 0 || stretch.first_k > band.last_k) continue;
        const auto count = static_cast<std::uint64_t>(
            std::min<u128>(stretch.count, (band.last_k - stretch.first_k) / kClassStride + 1));
        within.push_back({stretch.first_k, count});
        stretch = {stretch.first_k + u128{count} * kClassStride, stretch.count - count};
      }
      for (const Residue& residue :
           runner_->run(task_.exponent, task_.witness_bits, band.config, within, stop, task_.form)) {
        if (passes_witness_test(residue.value, task_.witness_bits)) hits.push_back({residue.k, residue.value == 1});
      }
    }
    std::ranges::sort(hits, {}, &Hit::k);
    return hits;
  }

 private:
  struct Band {
    u128 last_k;
    KernelConfig config;
  };

  [[nodiscard]] std::vector<KernelRange> kernels_for(int bit) const {
    if (task_.kernel.empty()) return rivals_for(capabilities_, bit);
    return {*std::ranges::find(capabilities_.kernels, task_.kernel, &KernelRange::name)};
  }

  void check_named_kernel() const {
    const auto kernel = std::ranges::find(capabilities_.kernels, task_.kernel, &KernelRange::name);
    if (kernel == capabilities_.kernels.end()) {
      std::vector<std::string_view> names(capabilities_.kernels.size());
      std::ranges::transform(capabilities_.kernels, names.begin(), &KernelRange::name);
      throw UsageError(
          fmt::format("{} has no kernel '{}'; it has {}", chooser_.device().id, task_.kernel, fmt::join(names, ", ")));
    }
    if (!covers(*kernel, task_.bit_lo, task_.bit_hi)) {
      throw UsageError(fmt::format("kernel {} is valid from 2^{} to 2^{}, but the job runs from 2^{} to 2^{}",
                                   kernel->name, kernel->bit_lo, kernel->bit_hi, task_.bit_lo, task_.bit_hi));
    }
  }

  std::unique_ptr<Runner> runner_;
  Capabilities capabilities_;
  Chooser& chooser_;
  Task task_;
  std::vector<Band> bands_;
};

}  // namespace

std::vector<std::unique_ptr<Searcher>> make_searchers(const Device& device, int threads) {
  // While one stream's host thread checks its hits, the others' launches run.
  const int count = device.backend == Backend::cpu ? threads : 3;
  std::vector<std::unique_ptr<Searcher>> searchers(count);
  std::ranges::generate(searchers, [&] { return std::make_unique<TunedSearcher>(device); });
  return searchers;
}

}  // namespace tercet::mersenne
