// One stream of a GPU: runs stretches as short launches of a kernel of kernels/search.cl, and collects the reports.
#include "mersenne/runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <cstring>
#include <map>
#include <tuple>
#include <utility>

#include "mersenne/gpu/launch_sizes.hpp"
#include "mersenne/gpu/programs.hpp"
#include "mersenne/gpu/tables.hpp"
#include "mersenne/numbers.hpp"
#include "mersenne/sieve_tables.hpp"
#include "runtime/clock.hpp"
#include "runtime/gpu.hpp"
#include "runtime/rounding.hpp"

namespace tercet::mersenne {
namespace {

constexpr std::uint64_t kMostCandidates = std::uint64_t{1} << 31;
constexpr u32 kReportCapacity = 1 << 16;
constexpr u32 kEagerReports = 1 << 10;  // so many are fetched before their number is known

std::size_t shared_bytes_for(u32 thread_words, u32 group_size) {
  return (std::size_t{thread_words} + 1) * group_size * sizeof(u32);
}

class GpuRunner : public Runner {
 public:
  explicit GpuRunner(const Device& device)
      : gpu_(open_gpu(device)),
        rows_(gpu_.allocate(2 * sizeof(Row) * kMaxRows)),
        reports_(gpu_.allocate((1 + kReportCapacity) * sizeof(Report))),
        host_rows_(gpu_.allocate_pinned(rows_.bytes)),
        host_reports_(gpu_.allocate_pinned(reports_.bytes)),
        stream_(gpu_.make_stream()) {}

  [[nodiscard]] Capabilities capabilities() const override {
    const Device& device = gpu_.device();
    const GpuTraits& traits = gpu_.traits();
    Capabilities capabilities{.depths = {1 << 17, 1 << 15, 1 << 16, 3 << 16, kMaxModuli},
                              .deepest = device.is_gpu ? DeepTables::deepest(device) : DeepConfig{},
                              .identity = fmt::format("{} {} {} {}", device.name, device.compute_units, traits.driver,
                                                      search_source_digest())};
    for (const SearchKernel& kernel : search_kernels()) {
      if (traits.has_fp64 || !kernel.needs_fp64) capabilities.kernels.push_back(kernel.range);
    }
    // A driver may keep a few bytes of shared memory for itself. The last three sizes are a last resort.
    for (const u32 tile_size : {31, 15, 43, 55, 73, 7, 3, 1}) {
      const bool fits = shared_bytes_for(tile_size, kGroupSize) + 64 <= traits.max_shared_bytes;
      if (fits && (tile_size >= 15 || capabilities.tile_sizes.empty())) capabilities.tile_sizes.push_back(tile_size);
    }
    if (capabilities.tile_sizes.empty()) {
      throw DeviceError(fmt::format("{} has {} bytes of local memory, and trial factoring needs 3 KiB", device.id,
                                    traits.max_shared_bytes));
    }
    return capabilities;
  }

  std::vector<Residue> run(std::uint64_t exponent, int witness_bits, const KernelConfig& config,
                           std::span<const Stretch> stretches, const std::stop_token& stop, Form form) override {
    assert(config.deep.prime_bits == 0 || config.moduli > 0);
    std::vector<Residue> residues;
    if (longest_of(stretches) == 0) return residues;
    const Call call = prepare(exponent, witness_bits, config, longest_of(stretches), form);
    RowCutter cutter(stretches, row_limits(call, witness_bits));
    // A speed holds only for the same work on each candidate.
    const SpeedKey key{config.kernel.name, config.moduli, config.deep, call.schedule.steps / 4};
    LaunchSize& size = launch_sizes_.try_emplace(key, gpu_.device().compute_units).first->second;

    // The deep sieve runs one launch ahead, so the first launch only strikes. No powering hides that, so it starts
    // small.
    std::vector<Stretch> next;
    std::uint64_t most_work = call.is_deep() ? DeepTables::bitmap_bits(gpu_.device()) / 4 : kMostCandidates;
    for (; !stop.stop_requested(); most_work = std::min(2 * most_work, kMostCandidates)) {
      std::vector<Stretch> rows = cutter.take(std::min(size.work(), most_work));
      if (call.is_deep()) std::swap(rows, next);
      if (rows.empty() && next.empty()) break;
      const Stopwatch watch;
      launch(call, rows, next);
      if (!rows.empty()) size.record(cutter.work_of(rows), watch.seconds());
      collect(call, rows, residues);
    }
    return residues;
  }

 private:
  using SpeedKey = std::tuple<std::string_view, u32, DeepConfig, u32>;

  // What the launches of one run() have in common.
  struct Call {
    std::uint64_t exponent;
    Form form;
    KernelConfig config;
    Schedule schedule;
    LoadedKernel search;
    Launch sizes;

    [[nodiscard]] bool is_deep() const { return sizes.deep.end_prime != 0; }
  };

  Call prepare(std::uint64_t exponent, int witness_bits, const KernelConfig& config, std::uint64_t longest, Form form) {
    const SearchKernel& kernel = *std::ranges::find(search_kernels(), config.kernel.name,
                                                    [](const SearchKernel& one) { return one.range.name; });
    const LoadedKernel search = load_search_kernel(gpu_, kernel);
    const bool is_deep = config.deep.prime_bits != 0;
    Launch sizes{};
    sizes.stride = to_words(candidate_stride(exponent));
    sizes.modulus_count = is_deep ? config.moduli : useful_moduli(config.moduli, longest);
    sizes.filter_mask = filter_mask(witness_bits);
    sizes.report_capacity = kReportCapacity;
    if (sizes.modulus_count > 0) tile_tables_.prepare(gpu_, *stream_, exponent, sizes.modulus_count);
    if (is_deep) {
      sizes.deep.end_prime = deep_tables_.prepare(gpu_, *stream_, exponent, config.deep.prime_bits, kernel.words);
      sizes.deep.first_prime = std::min(config.moduli - kPatternCount, sizes.deep.end_prime);
    }
    return {exponent, form, config, make_schedule(exponent, kernel.radix_bits, form), search, sizes};
  }

  [[nodiscard]] RowLimits row_limits(const Call& call, int witness_bits) const {
    const Launch& sizes = call.sizes;
    // The filter passes 5 candidates in 2^witness_bits; residues of a tiny exponent are less even, hence the margin.
    const std::uint64_t reportable = std::uint64_t{kReportCapacity} << std::clamp(witness_bits - 7, 0, 24);
    const std::uint64_t phase_rows = TileTables::most_phases(gpu_.device()) / std::max(sizes.modulus_count, 1U);
    return {
        .rows = std::clamp<std::uint64_t>(phase_rows, 1, kMaxRows),
        .row_length = call.is_deep() ? std::uint64_t{1} << call.config.deep.window_bits : kMostCandidates,
        .candidates = std::min(reportable, call.is_deep() ? DeepTables::bitmap_bits(gpu_.device()) : kMostCandidates),
        // The shortest row keeps a group busy; a phase costs about as much as a candidate, and a deep prime a quarter.
        .row_work = kTileUnit / 4 + sizes.modulus_count + (sizes.deep.end_prime - sizes.deep.first_prime) / 4};
  }

  // Puts rows in the host's buffer from `slot` on, and returns how many words their windows take.
  u32 write_rows(const Call& call, std::span<const Stretch> stretches, std::size_t slot) {
    u32 word = 0;
    for (const Stretch& stretch : stretches) {
      const Row row{to_words(candidate_of(call.exponent, stretch.first_k)), static_cast<u32>(stretch.count),
                    spared_count(call.exponent, stretch, call.config.deep.prime_bits), word};
      std::memcpy(host_rows_.data() + slot++ * sizeof row, &row, sizeof row);
      word += divide_up(row.count, 32 * kWindowAlignment) * kWindowAlignment;
    }
    return word;
  }

  // Searches `rows`, and strikes the windows of `next`.
  void launch(const Call& call, std::span<const Stretch> rows, std::span<const Stretch> next) {
    const Stretch empty_row;
    if (rows.empty()) rows = {&empty_row, 1};
    const u32 group_size = call.search.group_size;
    const auto longest = static_cast<u32>(longest_of(rows));
    Launch sizes = call.sizes;
    sizes.row_count = static_cast<u32>(rows.size());
    const u32 most_words = (call.config.tile_size + 1) * (kGroupSize / group_size) - 1;
    sizes.thread_words = std::min(most_words, divide_up(longest, 32 * group_size) | 1);
    const u32 tile_bits = sizes.thread_words * 32 * group_size;
    u32 groups = divide_up(longest, tile_bits);

    write_rows(call, rows, 0);
    const u32 next_words = write_rows(call, next, rows.size());
    stream_->upload(rows_, 0, host_rows_.data(), (rows.size() + next.size()) * sizeof(Row));
    stream_->zero(reports_, 0, sizeof(Report));
    if (sizes.modulus_count > 0 && longest > 0) {
      sizes.shared_moduli_end = tile_tables_.first_prime_from(tile_bits / 128, sizes.modulus_count);
      tile_tables_.find_phases(gpu_, *stream_, rows_, sizes.row_count, sizes.modulus_count);
    }
    std::swap(deep_tables_.bitmap, deep_tables_.next_bitmap);
    if (!next.empty()) {
      stream_->zero(deep_tables_.next_bitmap, 0, next_words * sizeof(u32));
      // A share for each tile. However few the tiles of either launch, enough groups strike to fill the card.
      const auto least_groups = static_cast<u32>(4 * gpu_.device().compute_units);
      const auto next_count = static_cast<u32>(next.size());
      const u32 next_tiles = divide_up(static_cast<u32>(longest_of(next)), most_words * 32 * group_size);
      sizes.deep.row_shares = std::max(next_tiles, divide_up(least_groups, next_count));
      sizes.deep.shares = sizes.deep.row_shares * next_count;
      groups = std::max(groups, divide_up(least_groups, sizes.row_count));
    }
    stream_->launch(*call.search.kernel,
                    {.groups = groups,
                     .group_size = group_size,
                     .shared_bytes = shared_bytes_for(sizes.thread_words, group_size),
                     .groups_y = sizes.row_count},
                    {sizes, call.schedule, rows_, tile_tables_.moduli, tile_tables_.phases, tile_tables_.patterns,
                     deep_tables_.primes, deep_tables_.bitmap, deep_tables_.next_bitmap, reports_});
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

  void collect(const Call& call, std::span<const Stretch> rows, std::vector<Residue>& residues) {
    const u32 count = report_at(0).row;
    if (count > kReportCapacity) throw DeviceError(gpu_.device().id + " reported far more witnesses than can exist");
    if (count > kEagerReports) fetch_reports(count);
    for (u32 i = 1; i <= count; ++i) {
      const Report report = report_at(i);
      if (report.row >= rows.size() || report.index >= rows[report.row].count) {
        throw DeviceError(gpu_.device().id + " reported a candidate that it was not given");
      }
      residues.push_back(residue_of(call.exponent, rows[report.row].first_k, report, call.form));
    }
  }

  Gpu& gpu_;
  TileTables tile_tables_;
  DeepTables deep_tables_;
  Buffer rows_, reports_;
  PinnedBuffer host_rows_, host_reports_;
  std::unique_ptr<Stream> stream_;  // after the buffers, so that it drains before they go
  std::map<SpeedKey, LaunchSize> launch_sizes_;
};

}  // namespace

std::unique_ptr<Runner> make_gpu_runner(const Device& device) { return std::make_unique<GpuRunner>(device); }

}  // namespace tercet::mersenne
