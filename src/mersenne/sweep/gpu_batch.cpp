// Cuts small jobs into tiles, and those into short launches of the kernels in kernels/sweep.cl.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <primesieve.hpp>
#include <utility>

#include "mersenne/numbers.hpp"
#include "mersenne/runner.hpp"
#include "mersenne/search/classes.hpp"
#include "mersenne/search/witnesses.hpp"
#include "mersenne/sweep/batch.hpp"
#include "mersenne/sweep/kernels/sweep.cl.hpp"
#include "runtime/clock.hpp"
#include "runtime/gpu.hpp"
#include "runtime/proofs.hpp"
#include "runtime/rounding.hpp"

namespace tercet::mersenne {

#include "mersenne/sweep/kernels/tile.h"

namespace {

struct SweepKernel {
  const char* name;
  int bit_hi;
  int radix_bits;
};

constexpr std::array<SweepKernel, 3> kSweepKernels{
    {{"sweep_int32_57", 57, 60}, {"sweep_int32_78", 78, 81}, {"sweep_int32_117", 117, 120}}};

constexpr std::size_t kMaxSweepTiles = 1 << 14;
constexpr std::uint32_t kSweepReports = 1 << 16;
constexpr double kSweepLaunchSeconds = 0.04;  // with the other streams' launches in between

const std::vector<u32>& sweep_primes() {
  static const std::vector<u32> primes = [] {
    std::vector<u32> odd;
    primesieve::generate_n_primes(kSweepPrimes, 3, &odd);
    return odd;
  }();
  return primes;
}

SweepTile make_tile(const SmallJob& job, u32 first_k, u32 count, const Schedule& schedule) {
  const std::vector<u32>& primes = sweep_primes();
  const u128 first = candidate_of(job.exponent, first_k);
  const auto below_first = static_cast<u32>(std::ranges::lower_bound(primes, first) - primes.begin());
  return {.first = to_words(first),
          .stride = to_words(u128{job.exponent} * 8),
          .exponent = job.exponent,
          .doublings = schedule.doublings,
          .start_low = schedule.start_low,
          .start_high = schedule.start_high,
          .steps = schedule.steps,
          .first_k = first_k,
          .count = count,
          .prime_count = std::min(below_first, 10 + count / 64),  // a further one would cost more than it saves
          .filter_mask = filter_mask(job.witness_bits)};
}

// A candidate that passed the kernel's filter, with its exact_residue().
struct TileResidue {
  u32 tile = 0;
  u32 k = 0;
  u128 value = 0;

  auto operator<=>(const TileResidue&) const = default;
};

class GpuBatchSearcher : public BatchSearcher {
 public:
  explicit GpuBatchSearcher(const Device& device)
      : gpu_(open_gpu(device)),
        program_(gpu_.load(kernels::sweep)),
        primes_(gpu_.upload(sweep_primes())),
        tiles_(gpu_.allocate(kMaxSweepTiles * sizeof(SweepTile))),
        reports_(gpu_.allocate((1 + kSweepReports) * sizeof(Report))),
        host_tiles_(gpu_.allocate_pinned(tiles_.bytes)),
        host_reports_(gpu_.allocate_pinned(reports_.bytes)),
        stream_(gpu_.make_stream()),
        launch_size_(double{32 * kSweepTileWords} * device.compute_units) {}

  BatchHits search(std::span<const SmallJob> jobs, Form form, const std::stop_token& stop) override {
    int bits = 0;
    for (const SmallJob& job : jobs) bits = std::max(bits, bit_length(candidate_of(job.exponent, job.last_k)));
    const SweepKernel& kernel = *std::ranges::lower_bound(kSweepKernels, bits, {}, &SweepKernel::bit_hi);
    static Proofs proofs;
    proofs.require(gpu_.device().id + kernel.name, [&] { prove(kernel); });

    BatchHits found{.kernel = kernel.name};
    Pending pending;
    for (u32 index = 0; index < jobs.size(); ++index) {
      for (const SweepTile& tile : tiles_of(jobs[index], form, kernel)) {
        if (stop.stop_requested()) return found;
        pending.add(tile, index);
        if (pending.is_full(launch_size_)) search_tiles(std::exchange(pending, {}), jobs, form, kernel, found.hits);
      }
    }
    if (!pending.tiles.empty()) search_tiles(pending, jobs, form, kernel, found.hits);
    return found;
  }

 private:
  // The tiles of the next launch.
  struct Pending {
    std::vector<SweepTile> tiles;
    std::vector<u32> jobs;
    double size = 0;     // in candidates, with a tile's set-up counted as some thousands
    double reports = 0;  // more than are to be expected: the filter passes 5 in mask + 1 of those that the sieve leaves

    void add(const SweepTile& tile, u32 job) {
      tiles.push_back(tile);
      jobs.push_back(job);
      size += tile.count + 4096;
      reports += 2 + 5.0 * tile.count / (tile.filter_mask + 1.0);
    }
    [[nodiscard]] bool is_full(double launch_size) const {
      return size >= launch_size || tiles.size() == kMaxSweepTiles || 2 * reports >= kSweepReports;
    }
  };

  static std::vector<SweepTile> tiles_of(const SmallJob& job, Form form, const SweepKernel& kernel) {
    const Schedule schedule = make_schedule(job.exponent, kernel.radix_bits, form);
    std::vector<SweepTile> tiles;
    for (u32 k = job.first_k; k <= std::min(job.last_k, job.first_k + 3); ++k) {
      const auto rest = static_cast<u32>(candidate_of(job.exponent, k) % 8);
      if (rest != 1 && rest != other_rest_mod_8(form)) continue;
      const u32 count = (job.last_k - k) / 4 + 1;
      const u32 each = divide_up(count, divide_up(count, u32{32 * kSweepTileWords}));
      for (u32 j = 0; j < count; j += each)
        tiles.push_back(make_tile(job, k + 4 * j, std::min(each, count - j), schedule));
    }
    return tiles;
  }

  void search_tiles(const Pending& pending, std::span<const SmallJob> jobs, Form form, const SweepKernel& kernel,
                    std::vector<BatchHit>& hits) {
    const Stopwatch watch;
    const std::vector<TileResidue> residues = launch(pending.tiles, form, kernel);
    if (pending.size >= launch_size_ / 2) {
      launch_size_ =
          std::clamp(pending.size * kSweepLaunchSeconds / watch.seconds(), launch_size_ / 2, launch_size_ * 8);
    }
    for (const TileResidue& residue : residues) {
      const u32 job = pending.jobs[residue.tile];
      if (passes_witness_test(residue.value, jobs[job].witness_bits))
        hits.push_back({job, residue.k, residue.value == 1});
    }
  }

  std::vector<TileResidue> launch(std::span<const SweepTile> tiles, Form form, const SweepKernel& kernel) {
    const Kernel& code = program_.kernel(kernel.name);
    const u32 group_size = std::bit_floor(std::min(code.max_group_size(), u32{256}));
    if (group_size < 32) throw DeviceError(gpu_.device().id + " allows no group of 32 threads");
    std::memcpy(host_tiles_.data(), tiles.data(), tiles.size_bytes());
    stream_->upload(tiles_, 0, host_tiles_.data(), tiles.size_bytes());
    stream_->zero(reports_, 0, sizeof(Report));
    stream_->launch(code, {.groups = static_cast<u32>(tiles.size()), .group_size = group_size},
                    {tiles_, primes_, form == Form::wagstaff ? ~u32{0} : u32{1}, kSweepReports, reports_});
    const u32 count = fetch_reports(0).front().row;
    if (count > kSweepReports) throw DeviceError(gpu_.device().id + " reported far more witnesses than can exist");

    const std::vector<Report> reports = fetch_reports(count);
    std::vector<TileResidue> residues;
    for (const Report& report : std::span(reports).subspan(1)) {
      if (report.row >= tiles.size() || report.index >= tiles[report.row].count) {
        throw DeviceError(gpu_.device().id + " reported a candidate that it was not given");
      }
      const u32 k = tiles[report.row].first_k + 4 * report.index;
      residues.push_back(
          {report.row, k, residue_of(tiles[report.row].exponent, k, {0, 0, report.residue}, form).value});
    }
    return residues;
  }

  // With the header.
  std::vector<Report> fetch_reports(u32 count) {
    std::vector<Report> reports(1 + count);
    stream_->download(host_reports_.data(), reports_, 0, reports.size() * sizeof(Report));
    stream_->wait();
    std::memcpy(reports.data(), host_reports_.data(), reports.size() * sizeof(Report));
    return reports;
  }

  // Every survivor and residue of a tile at the top of the kernel's range, sieved by all the primes.
  void prove(const SweepKernel& kernel) {
    constexpr u32 kCount = 8300;  // more words than threads, and an uneven end
    const SmallJob job{(~std::uint64_t{0} >> std::max(95 - kernel.bit_hi, 0)) - 58, kMaxSmallK - 4 * kCount,
                       kMaxSmallK};
    SweepTile tile =
        make_tile(job, job.first_k, kCount, make_schedule(job.exponent, kernel.radix_bits, Form::mersenne));
    tile.prime_count = kSweepPrimes;
    std::vector<TileResidue> expected;
    for (u32 k = job.first_k; k < job.last_k; k += 4) {
      const u128 candidate = candidate_of(job.exponent, k);
      if (std::ranges::none_of(sweep_primes(), [&](u32 prime) { return candidate % prime == 0; })) {
        expected.push_back({0, k, exact_residue(job.exponent, candidate)});
      }
    }
    std::vector<TileResidue> found = launch({&tile, 1}, Form::mersenne, kernel);
    std::ranges::sort(found);
    if (found != expected) {
      throw DeviceError(fmt::format("{} gave wrong answers in the check of kernel {}", gpu_.device().id, kernel.name));
    }
  }

  Gpu& gpu_;
  const Program& program_;
  Buffer primes_, tiles_, reports_;
  PinnedBuffer host_tiles_, host_reports_;
  std::unique_ptr<Stream> stream_;  // after the buffers, so that it drains before they go
  double launch_size_;
};

}  // namespace

std::unique_ptr<BatchSearcher> make_gpu_batch_searcher(const Device& device) {
  return std::make_unique<GpuBatchSearcher>(device);
}

}  // namespace tercet::mersenne
