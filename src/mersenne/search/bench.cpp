#include "mersenne/search/bench.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <future>

#include "mersenne/numbers.hpp"
#include "mersenne/search/proof.hpp"
#include "mersenne/search/tuning.hpp"
#include "runtime/clock.hpp"
#include "runtime/devices.hpp"
#include "tercet/mersenne.hpp"

namespace tercet::mersenne {
namespace {

constexpr int kYardstickBits = 74;
constexpr double kBenchSeconds = 0.1;
constexpr double kSecondsPerDay = 86400;

// A level's candidates in the 960 classes that are searched.
double count_in_level(int bits) {
  return std::ldexp(1.0, bits - 2) / static_cast<double>(kYardstickExponent) * 960 / kClassStride;
}

void add_rows(std::vector<Measurement>& rows, const Measurement& model, int bits, double count_per_second) {
  const double seconds = count_in_level(bits) / count_per_second;
  const double credit = ghz_days({.exponent = kYardstickExponent, .bit_lo = bits - 1, .bit_hi = bits});
  const std::string conditions =
      fmt::format("M{} from 2^{} to 2^{}; {}", kYardstickExponent, bits - 1, bits, model.conditions);
  rows.push_back({model.name, model.device, credit * kSecondsPerDay / seconds, "GHz-d/day", conditions});
  if (bits == kYardstickBits)
    rows.push_back({model.name + " yardstick", model.device, seconds, "s", conditions + "; extrapolated"});
}

// All the searchers at once, as in a job.
void add_device_rows(std::vector<Measurement>& rows, std::span<const std::unique_ptr<Searcher>> searchers,
                     const Measurement& model, int bits, const std::stop_token& stop) {
  const Task task{
      .exponent = kYardstickExponent, .bit_lo = bits - 1, .bit_hi = bits, .witness_bits = 28, .k_count = 1e13};
  Approach approach;
  for (const auto& searcher : searchers) approach = searcher->begin(task);
  const auto seconds_for = [&](double count) {
    const Stretch stretch{k_of(kYardstickExponent, u128{1} << (bits - 1)) + 1,
                          static_cast<std::uint64_t>(std::min(count, count_in_level(bits) / 960))};
    const std::vector<Stretch> stretches(std::llround(count / static_cast<double>(stretch.count)), stretch);
    const Stopwatch watch;
    std::vector<std::future<void>> runs;
    for (const auto& searcher : searchers) {
      runs.push_back(std::async(std::launch::async, [&] { searcher->search(stretches, stop); }));
    }
    for (auto& run : runs) run.get();
    return watch.seconds() / static_cast<double>(searchers.size() * stretches.size() * stretch.count);
  };
  seconds_for(approach.count_per_second * kBenchSeconds / 2);
  const double rate = 1 / seconds_for(approach.count_per_second * kBenchSeconds * 3);
  add_rows(rows, {.name = model.name, .device = model.device, .conditions = approach.kernel + "; " + model.conditions},
           bits, rate);
}

// Whole calls of factor(), each for `k_count` values of k and another exponent from the yardstick's on.
Measurement time_jobs(Measurement row, int jobs, Uint128 k_count, const Execution& execution) {
  double credit = 0;
  const Stopwatch watch;
  for (std::uint64_t exponent = kYardstickExponent; jobs > 0; exponent += 2) {
    if (!is_prime(exponent)) continue;
    Job job{exponent, kYardstickBits - 1, kYardstickBits};
    job.k_range = KRange{k_range_of(job).first, k_range_of(job).first + k_count - 1};
    factor(job, {}, execution);
    credit += ghz_days(job);
    --jobs;
  }
  row.value = credit * kSecondsPerDay / watch.seconds();
  row.unit = "GHz-d/day";
  return row;
}

}  // namespace

std::vector<Measurement> bench_device(const Device& device, const Execution& execution) {
  if (device.backend == Backend::reference) {
    return {time_jobs({.name = "mersenne M189503747 2^73..2^74 reference",
                       .device = device.id,
                       .conditions = "5e6 values of k, no sieve"},
                      1, 5'000'000, execution)};
  }
  const bool is_cpu = device.backend == Backend::cpu;
  std::vector<Measurement> rows;
  const auto check_stop = [&] {
    if (execution.stop.stop_requested()) throw Cancelled();
  };

  auto searchers = make_searchers(device, thread_count(execution));
  const std::string everything = fmt::format("{} {}", searchers.size(), is_cpu ? "threads" : "streams");
  for (const int bits : {kYardstickBits, 77, 81}) {
    add_device_rows(rows, searchers,
                    {.name = fmt::format("mersenne {} bits", bits), .device = device.id, .conditions = everything},
                    bits, execution.stop);
    check_stop();
    if (!device.is_gpu) break;
  }

  // Each kernel runs with the sizes that suit the best.
  searchers.clear();  // their tables are large
  const std::unique_ptr<Runner> runner = make_runner(device);
  const std::unique_ptr<Runner> second = device.is_gpu ? make_runner(device) : nullptr;
  std::vector<Runner*> runners = {runner.get()};
  if (second) runners.push_back(second.get());
  const Capabilities capabilities = runner->capabilities();
  const std::vector<KernelRange> kernels = kernels_to_measure(capabilities, kYardstickBits - 1);
  const Choice best = cached_choice(capabilities, kernels).value_or(Choice{first_config(capabilities, kernels[0])});
  KernelConfig config = cached_deep_choice(capabilities, best.config.kernel).value_or(best).config;
  for (const KernelRange& kernel : capabilities.kernels) {
    prove_kernel(*runner, kernel, device.id);
    config.kernel = kernel;
    const int bits = std::min(kYardstickBits, kernel.bit_hi);
    const std::string how = describe(config) + (is_cpu ? "; one thread" : second ? "; two streams" : "; one stream");
    add_rows(rows, {.name = fmt::format("mersenne {}", kernel.name), .device = device.id, .conditions = how}, bits,
             measure_rate(runners, config, bits, second ? kBenchSeconds / 3 : kBenchSeconds));
    check_stop();
  }
  if (is_cpu) {
    Execution alone = execution;
    alone.threads = 1;
    rows.push_back(time_jobs({.name = "mersenne small jobs",
                              .device = device.id,
                              .conditions = "4.5e6 values of k each, at 2^74; one thread"},
                             30, 4'500'000, alone));
  }
  return rows;
}

}  // namespace tercet::mersenne
