#include "md6/bench.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "md6/gpu/gpu_compressor.hpp"
#include "md6/known_answers.hpp"
#include "md6/resident.hpp"
#include "runtime/clock.hpp"
#include "runtime/devices.hpp"
#include "runtime/input_file.hpp"

namespace tercet::md6 {
namespace {

constexpr std::uint64_t kMebibyte = 1 << 20;
constexpr double kSecondsForRate = 0.25;

std::string size_text(std::uint64_t bytes) {
  constexpr std::array<std::string_view, 4> kUnits = {"B", "KiB", "MiB", "GiB"};
  const int unit = std::min(std::countr_zero(bytes) / 10, 3);
  return fmt::format("{} {}", bytes >> (10 * unit), kUnits[unit]);
}

Execution with_threads(Execution execution, int threads) {
  execution.threads = threads;
  return execution;
}

/// A message in a device's memory: a stretch of the test pattern, over and over.
class MessageOnCard {
 public:
  MessageOnCard(const Device& device, std::uint64_t wanted_bytes) : device_(device) {
    Gpu& gpu = open_gpu(device);
    memory_ = gpu.allocate(std::min({wanted_bytes, std::bit_floor<std::uint64_t>(gpu.traits().max_buffer_bytes),
                                     std::bit_floor(device.memory_bytes / 2)}));
    const std::string seed = test_pattern(std::min<std::uint64_t>(memory_.bytes, kMebibyte));
    const std::unique_ptr<Stream> stream = gpu.make_stream();
    stream->upload(memory_, 0, seed.data(), seed.size());
    for (std::size_t filled = seed.size(); filled < memory_.bytes; filled *= 2) {
      stream->copy(memory_, filled, memory_, 0, std::min(filled, memory_.bytes - filled));
    }
    stream->wait();
  }

  [[nodiscard]] std::uint64_t size() const { return memory_.bytes; }
  void hash(std::uint64_t bytes, GpuKernel kernel, const Execution& execution) const {
    hash_resident(Config({.gpu_kernel = kernel}), execution, device_, memory_, bytes);
  }

 private:
  Device device_;
  Buffer memory_;
};

class RateBench {
 public:
  RateBench(const Device& device, const Execution& execution, const Report& report)
      : device_(device), execution_(execution), report_(report) {}

  void on_host() const {
    const int threads = thread_count(execution_);
    const std::uint64_t share = (device_.backend == Backend::cpu ? 32 : 4) * kMebibyte;
    const std::string bytes = test_pattern(share * std::min(threads, 32));
    const std::string_view part = std::string_view(bytes).substr(0, share);
    const double one = rate("md6 one thread", part.size(), size_text(part.size()) + " in memory",
                            [&] { hash(part, {}, with_threads(execution_, 1)); });
    const std::string conditions = fmt::format("{} in memory, {} threads", size_text(bytes.size()), threads);
    const double all = rate("md6 all threads", bytes.size(), conditions, [&] { hash(bytes, {}, execution_); });
    report_({"md6 scaling", device_.id, all / one / threads, "of linear", conditions});
    rate("md6 sequential mode", share / 4, "L = 0, one thread",
         [&] { hash(part.substr(0, share / 4), {.levels = 0}, execution_); });
    batch(bytes, share / 1024 * std::min(threads, 16));
  }

  void on_gpu() const {
    const std::uint64_t scale = device_.is_gpu ? 1024 : 2;  // OpenCL on a CPU is for tests
    const MessageOnCard card(device_, 4 * scale * kMebibyte);
    rate("md6 on the card", card.size(), size_text(card.size()) + " in device memory, whole tree",
         [&] { card.hash(card.size(), GpuKernel::automatic, execution_); });
    const std::string bytes = test_pattern(scale * kMebibyte);
    rate("md6 from host memory", bytes.size(),
         fmt::format("{} of pageable memory, {} threads", size_text(bytes.size()), thread_count(execution_)),
         [&] { hash(bytes, {}, execution_); });
    batch(bytes, scale * 512);
    kernels();
  }

 private:
  double rate(const std::string& name, std::uint64_t bytes, const std::string& conditions,
              const std::function<void()>& action) const {
    const double value = 1e-9 * static_cast<double>(bytes) / median_seconds(kSecondsForRate, action);
    report_({name, device_.id, value, "GB/s", conditions});
    return value;
  }

  void batch(std::string_view bytes, std::size_t count) const {
    constexpr std::size_t kMessageBytes = 256;
    std::vector<Message> messages(count);
    for (std::size_t i = 0; i < count; ++i) messages[i] = bytes.substr(i * kMessageBytes, kMessageBytes);
    const double seconds = median_seconds(kSecondsForRate, [&] { hash_batch(messages, {}, execution_); });
    report_({"md6 batch", device_.id, 1e-6 * static_cast<double>(count) / seconds, "M/s",
             fmt::format("{} messages of {} B, {} threads", count, kMessageBytes, thread_count(execution_))});
  }

  /// What decides between the kernels, and between the cooperative kernel's ways of indexing.
  void kernels() const {
    const std::shared_ptr<GpuCompressor> compressor = lend_gpu_compressor(device_);
    const Config config{Parameters{}};
    for (const std::uint32_t nodes_per_unit : {0U, 16U, 32U, 64U, 256U}) {
      const std::uint32_t nodes = std::max(nodes_per_unit * device_.compute_units, 1U);
      for (const std::string name : {"wide", "cooperative_mask", "cooperative_modulo", "cooperative_table"}) {
        std::array<double, 9> seconds{};
        std::ranges::generate(seconds, [&] { return compressor->time_kernel(config, "md6_" + name, nodes); });
        std::ranges::sort(seconds);
        report_({"md6 kernel " + name, device_.id, 1e6 * seconds[seconds.size() / 2], "us",
                 fmt::format("nodes: {}, by the device's clock", nodes)});
      }
    }
  }

  const Device& device_;
  const Execution& execution_;
  const Report& report_;
};

/// 2, 8, 32, ... bytes, and then the limit itself.
PlotSeries size_series(const std::string& device, const std::string& variant, const SizeLimits& limits,
                       const Report& report, const std::function<void(std::uint64_t)>& hash_bytes) {
  constexpr double kSecondsForSize = 0.01;
  constexpr double kLongRun = 0.02;  // needs neither a warm-up nor repeats
  PlotSeries series{.label = variant.empty() ? device : device + " " + variant};
  double seconds = 0;
  for (std::uint64_t bytes = 2; 4 * seconds <= limits.max_seconds; bytes = std::min(4 * bytes, limits.max_bytes)) {
    const Stopwatch once;
    if (seconds < kLongRun) {
      seconds = median_seconds(kSecondsForSize, [&] { hash_bytes(bytes); });
    } else {
      hash_bytes(bytes);
      seconds = once.seconds();
    }
    series.points.push_back({.x = static_cast<double>(bytes), .y = 1e-9 * static_cast<double>(bytes) / seconds});
    report({"md6 " + size_text(bytes), device, series.points.back().y, "GB/s", variant});
    if (bytes >= limits.max_bytes) break;
  }
  return series;
}

}  // namespace

void bench_rates(const Device& device, const Execution& execution, const Report& report) {
  const RateBench bench(device, execution, report);
  runs_kernels(device) ? bench.on_gpu() : bench.on_host();
}

void bench_file(const std::filesystem::path& path, const Execution& execution, const Report& report) {
  if (!regular_file_size(path)) throw InputError(path.string() + ": not a regular file");
  const double seconds = median_seconds(kSecondsForRate, [&] { hash_file(path, {}, execution); });
  const auto bytes = static_cast<double>(regular_file_size(path).value_or(0));
  report({"md6 cached file", execution.device, 1e-9 * bytes / seconds, "GB/s",
          fmt::format("{:.3g} GB, {} threads, after start-up", 1e-9 * bytes, thread_count(execution))});
}

std::vector<PlotSeries> bench_sizes(const Device& device, const Execution& execution, const SizeLimits& limits,
                                    const Report& report) {
  const std::string bytes = test_pattern(limits.max_bytes);
  std::vector<PlotSeries> all;
  const auto from_host = [&](const std::string& variant, const Execution& where, GpuKernel kernel) {
    all.push_back(size_series(where.device, variant, limits, report,
                              [&](std::uint64_t size) { hash({bytes.data(), size}, {.gpu_kernel = kernel}, where); }));
  };
  if (!runs_kernels(device)) {
    from_host("", {.device = "reference", .threads = 1, .stop = execution.stop}, GpuKernel::automatic);
    const int most = thread_count(execution);
    for (int threads = 1; device.backend == Backend::cpu; threads = std::min(2 * threads, most)) {
      from_host(fmt::format("{} thread{}", threads, threads == 1 ? "" : "s"), with_threads(execution, threads),
                GpuKernel::automatic);
      if (threads == most) break;
    }
    return all;
  }
  const MessageOnCard card(device, limits.max_bytes);
  for (const GpuKernel kernel : {GpuKernel::wide, GpuKernel::cooperative}) {
    const std::string kernel_name = kernel == GpuKernel::wide ? "wide" : "cooperative";
    all.push_back(size_series(device.id, kernel_name + ", on the card", {card.size(), limits.max_seconds}, report,
                              [&](std::uint64_t size) { card.hash(size, kernel, execution); }));
    from_host(kernel_name + ", with copying", execution, kernel);
    all.back().line = PlotLine::dashed;
  }
  return all;
}

}  // namespace tercet::md6
