// Cuts stretches into short launches of the kernels in kernels/search.cl.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "mersenne/gpu/kernels/search.cl.hpp"
#include "mersenne/numbers.hpp"
#include "mersenne/runner.hpp"
#include "mersenne/sieve_tables.hpp"
#include "runtime/clock.hpp"
#include "runtime/gpu.hpp"
#include "runtime/rounding.hpp"
#include "runtime/text.hpp"

namespace tercet::mersenne {
namespace {

struct GpuKernel {
  KernelRange range;
  int radix_bits = 0;
  bool needs_fp64 = false;
};

// Integers come first, as they are fast on every card.
constexpr std::array<GpuKernel, 9> kGpuKernels = {{{{"int32_57", 0, 57}, 60},
                                                   {{"int32_78", 0, 78}, 81},
                                                   {{"int32_92", 0, 92}, 95},
                                                   {{"int32_117", 0, 117}, 120},
                                                   {{"general", 0, 120}, 125},
                                                   {{"int24_71", 0, 71}, 0},
                                                   {{"int24_95", 0, 95}, 0},
                                                   {{"fp64_79", 40, 79}, 32, true},
                                                   {{"fp64_81", 40, 81}, 32, true}}};

constexpr std::uint32_t kMaxRows = 1024;
constexpr std::uint64_t kMaxPhases = 1 << 24;
constexpr std::uint64_t kMaxLaunchSize = std::uint64_t{1} << 31;
constexpr std::uint32_t kReportCapacity = 1 << 16;
constexpr std::uint32_t kEagerReports = 1 << 10;  // so many are fetched before their number is known

// With the other streams' launches in between, one holds the card for a third of this: less than a frame of a desktop.
constexpr double kLaunchSeconds = 0.04;

std::size_t shared_bytes_for(std::uint32_t tile_size) {
  return (std::size_t{tile_size} + 1) * kGroupSize * sizeof(u32);
}

class GpuRunner : public Runner {
 public:
  explicit GpuRunner(const Device& device)
      : gpu_(open_gpu(device)),
        program_(gpu_.load(kernels::search)),
        patterns_(gpu_.upload(strike_patterns())),
        rows_(gpu_.allocate(kMaxRows * sizeof(Row))),
        reports_(gpu_.allocate((1 + kReportCapacity) * sizeof(Report))),
        host_rows_(gpu_.allocate_pinned(rows_.bytes)),
        host_reports_(gpu_.allocate_pinned(reports_.bytes)),
        stream_(gpu_.make_stream()),
        launch_size_(std::uint64_t{kTileUnit} * 16 * device.compute_units) {}

  [[nodiscard]] Capabilities capabilities() const override {
    const GpuTraits& traits = gpu_.traits();
    Capabilities capabilities{.depths = {1 << 17, 1 << 15, 1 << 16, 3 << 16, kMaxModuli},
                              .identity = fmt::format("{} {} {} {}", gpu_.device().name, gpu_.device().compute_units,
                                                      traits.driver, sha256_hex(kernels::search.text))};
    for (const GpuKernel& kernel : kGpuKernels) {
      if (traits.has_fp64 || !kernel.needs_fp64) capabilities.kernels.push_back(kernel.range);
    }
    for (const std::uint32_t tile_size : {31, 15, 43, 55, 73}) {
      if (shared_bytes_for(tile_size) <= traits.max_shared_bytes) capabilities.tile_sizes.push_back(tile_size);
    }
    return capabilities;
  }

  std::vector<Residue> run(std::uint64_t exponent, int witness_bits, const KernelConfig& config,
                           std::span<const Stretch> stretches, const std::stop_token& stop, Form form) override {
    const GpuKernel& kernel =
        *std::ranges::find(kGpuKernels, config.kernel.name, [](const GpuKernel& one) { return one.range.name; });
    const Pass pass{exponent, filter_mask(witness_bits), config, make_schedule(exponent, kernel.radix_bits, form),
                    program_.kernel(fmt::format("search_{}", kernel.range.name))};
    // The filter passes 5 candidates in 2^witness_bits; residues of a tiny exponent are less even, hence the margin.
    const std::uint64_t report_limit = std::uint64_t{kReportCapacity} << std::clamp(witness_bits - 7, 0, 24);
    std::vector<Residue> residues;
    std::vector<Stretch> left(stretches.rbegin(), stretches.rend());
    std::erase_if(left, [](const Stretch& stretch) { return stretch.count == 0; });
    while (!left.empty() && !stop.stop_requested()) {
      const Stopwatch watch;
      const std::vector<Stretch> batch = take_batch(left, std::min(launch_size_, report_limit), config);
      launch(pass, batch);
      adapt_launch_size(batch, watch.seconds());
      collect(exponent, form, batch, residues);
    }
    return residues;
  }

 private:
  struct Pass {
    std::uint64_t exponent;
    u32 filter_mask;
    KernelConfig config;
    Schedule schedule;
    const Kernel& kernel;
  };

  // Takes about `size` candidates off the back of `left`.
  std::vector<Stretch> take_batch(std::vector<Stretch>& left, std::uint64_t size, const KernelConfig& config) const {
    const std::uint64_t phases = std::min(kMaxPhases, gpu_.device().memory_bytes / 256);
    std::vector<Stretch> batch;
    std::uint64_t longest = 0;
    for (std::uint64_t room = size; room > 0 && !left.empty() && batch.size() < kMaxRows;) {
      Stretch& next = left.back();
      const std::uint64_t count = std::min(next.count, room);
      longest = std::max(longest, count);
      // The grid is as wide as its longest row, and every row has its phases.
      const std::size_t rows = batch.size() + 1;
      if (rows > 1 && (rows * longest > 4 * size || rows * useful_moduli(config.moduli, longest) > phases)) break;
      batch.push_back({next.first_k, count});
      room -= count;
      next = {next.first_k + u128{count} * kClassStride, next.count - count};
      if (next.count == 0) left.pop_back();
    }
    return batch;
  }

  void adapt_launch_size(const std::vector<Stretch>& batch, double seconds) {
    double size = 0;
    for (const Stretch& stretch : batch) size += static_cast<double>(stretch.count);
    const auto present = static_cast<double>(launch_size_);
    if (size < present / 2) return;  // mostly overhead
    const double fitting = std::clamp(size * kLaunchSeconds / seconds, present / 2, present * 8);
    launch_size_ = std::clamp<std::uint64_t>(static_cast<std::uint64_t>(fitting), 32 * kTileUnit, kMaxLaunchSize);
  }

  void prepare_moduli(std::uint64_t exponent, std::uint32_t count) {
    if (count > host_moduli_.size()) {
      host_moduli_ = sieve_moduli(std::bit_ceil(count));
      all_moduli_ = gpu_.upload(host_moduli_);
      moduli_ = gpu_.allocate(all_moduli_.bytes);
      weights_ = gpu_.allocate(host_moduli_.size() * sizeof(Words));
    } else if (exponent == prepared_exponent_ && count <= prepared_count_) {
      return;
    }
    stream_->launch(program_.kernel("prepare_moduli"), {.groups = groups_for(count), .group_size = kGroupSize},
                    {all_moduli_, exponent, count, moduli_, weights_});
    prepared_exponent_ = exponent;
    prepared_count_ = count;
  }

  void launch(const Pass& pass, const std::vector<Stretch>& batch) {
    const auto row_count = static_cast<u32>(batch.size());
    u32 longest = 0;
    for (u32 i = 0; i < row_count; ++i) {
      const Row row{to_words(candidate_of(pass.exponent, batch[i].first_k)), static_cast<u32>(batch[i].count),
                    spared_count(pass.exponent, batch[i])};
      std::memcpy(host_rows_.data() + i * sizeof row, &row, sizeof row);
      longest = std::max(longest, row.count);
    }
    stream_->upload(rows_, 0, host_rows_.data(), row_count * sizeof(Row));
    stream_->zero(reports_, 0, sizeof(Report));

    Launch sizes{.stride = to_words(candidate_stride(pass.exponent)),
                 .thread_words = std::min(pass.config.tile_size, divide_up(longest, kTileUnit) | 1),
                 .modulus_count = useful_moduli(pass.config.moduli, longest),
                 .shared_moduli_end = 0,
                 .filter_mask = pass.filter_mask,
                 .report_capacity = kReportCapacity};
    const u32 tile_bits = sizes.thread_words * kTileUnit;
    if (sizes.modulus_count > 0) {
      prepare_moduli(pass.exponent, sizes.modulus_count);
      const auto primes = std::span(host_moduli_).first(sizes.modulus_count).subspan(kPatternCount);
      const auto rare = std::ranges::lower_bound(primes, tile_bits / 128, {}, &Modulus::value);
      sizes.shared_moduli_end = kPatternCount + static_cast<u32>(rare - primes.begin());
      const std::size_t phase_bytes = std::size_t{row_count} * sizes.modulus_count * sizeof(u32);
      if (phase_bytes > phases_.bytes) phases_ = gpu_.allocate(std::bit_ceil(phase_bytes));
      stream_->launch(program_.kernel("find_phases"),
                      {.groups = groups_for(sizes.modulus_count), .group_size = kGroupSize, .groups_y = row_count},
                      {rows_, moduli_, weights_, sizes.modulus_count, phases_});
    }
    stream_->launch(pass.kernel,
                    {.groups = divide_up(longest, tile_bits),
                     .group_size = kGroupSize,
                     .shared_bytes = shared_bytes_for(sizes.thread_words),
                     .groups_y = row_count},
                    {sizes, pass.schedule, rows_, moduli_, phases_, patterns_, reports_});
    fetch_reports(kEagerReports);
  }

  void fetch_reports(std::size_t count) {
    stream_->download(host_reports_.data(), reports_, 0, (1 + count) * sizeof(Report));
    stream_->wait();
  }

  [[nodiscard]] Report report_at(std::size_t index) const {
    Report report;
    std::memcpy(&report, host_reports_.data() + index * sizeof report, sizeof report);
    return report;
  }

  void collect(std::uint64_t exponent, Form form, const std::vector<Stretch>& batch, std::vector<Residue>& residues) {
    const u32 count = report_at(0).row;
    if (count > kReportCapacity) throw DeviceError(gpu_.device().id + " reported far more witnesses than can exist");
    if (count > kEagerReports) fetch_reports(count);
    for (u32 i = 1; i <= count; ++i) {
      const Report report = report_at(i);
      if (report.row >= batch.size() || report.index >= batch[report.row].count) {
        throw DeviceError(gpu_.device().id + " reported a candidate that it was not given");
      }
      residues.push_back(residue_of(exponent, batch[report.row].first_k, report, form));
    }
  }

  static u32 groups_for(u32 threads) { return divide_up(threads, kGroupSize); }

  Gpu& gpu_;
  const Program& program_;
  std::vector<Modulus> host_moduli_;
  Buffer patterns_, all_moduli_, moduli_, weights_, phases_, rows_, reports_;
  PinnedBuffer host_rows_, host_reports_;
  std::unique_ptr<Stream> stream_;  // after the buffers, so that it drains before they go
  std::uint64_t prepared_exponent_ = 0;
  std::uint32_t prepared_count_ = 0;
  std::uint64_t launch_size_;
};

}  // namespace

std::unique_ptr<Runner> make_gpu_runner(const Device& device) { return std::make_unique<GpuRunner>(device); }

}  // namespace tercet::mersenne
