// The rate of each kernel, sieve included, on one stream or one thread, and of the whole device on the yardstick.
#include <fmt/format.h>

#include <algorithm>

#include "mersenne/tuning.hpp"
#include "runtime/devices.hpp"
#include "tercet/mersenne.hpp"

namespace tercet::mersenne {
namespace {

constexpr int kYardstickBits = 74;
constexpr double kBenchSeconds = 0.2;

// A level's candidates in the 960 classes that are searched.
double count_in_level(int bits) {
  return std::ldexp(1.0, bits - 2) / static_cast<double>(kYardstickExponent) * 960 / kClassStride;
}

void add_rows(std::vector<Measurement>& rows, const Measurement& model, int bits, double count_per_second) {
  const double seconds = count_in_level(bits) / count_per_second;
  const double credit = ghz_days({.exponent = kYardstickExponent, .bit_lo = bits - 1, .bit_hi = bits});
  const std::string conditions = fmt::format("M{} from 2^{} to 2^{}; {}", kYardstickExponent, bits - 1, bits, model.conditions);
  rows.push_back({model.name, model.device, credit * 86400 / seconds, "GHz-d/day", conditions});
  if (bits == kYardstickBits) rows.push_back({model.name + " yardstick", model.device, seconds, "s", conditions + "; extrapolated"});
}

}  // namespace

std::vector<Measurement> bench_kernels(const Device& device, const Execution& execution) {
  const std::unique_ptr<Runner> runner = make_runner(device);
  const Repertoire offer = runner->repertoire();
  std::vector<Measurement> rows;
  for (const KernelRange& kernel : offer.kernels) {
    if (execution.stop.stop_requested()) throw Cancelled();
    prove_kernel(*runner, kernel, device.id);
    const std::optional<Choice> cached = cached_choice(offer, {&kernel, 1});
    const Setting setting = (cached ? *cached : measure_choice(*runner, offer, {&kernel, 1})).setting;
    const int bits = std::min(kYardstickBits, kernel.bit_hi);
    const std::string how = describe(setting) + (device.backend == Backend::cpu ? "; one thread" : "; one stream");
    add_rows(rows, {.name = fmt::format("mersenne {}", kernel.name), .device = device.id, .conditions = how}, bits,
             measure_rate(*runner, setting, bits, kBenchSeconds));
  }
  return rows;
}

}  // namespace tercet::mersenne
