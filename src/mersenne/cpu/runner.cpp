// One thread of the `cpu` back end: sieves a tile that fits the first-level cache, lists the survivors, powers them.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "mersenne/cpu/folds.hpp"
#include "mersenne/cpu/kernels.hpp"
#include "mersenne/cpu/sieve.hpp"
#include "mersenne/numbers.hpp"
#include "mersenne/runner.hpp"
#include "mersenne/sieve_tables.hpp"
#include "runtime/devices.hpp"
#include "runtime/simd.hpp"

namespace tercet::mersenne {
namespace {

struct CpuKernelEntry {
  KernelRange range;
  int radix_bits = 0;
  CpuKernel* power = nullptr;
  bool (*runs_here)() = nullptr;
};

bool has_vector_fma() { return simd_target() != SimdTarget::portable; }

bool has_wide_vectors() { return simd_target() == SimdTarget::avx2 || simd_target() == SimdTarget::avx512; }

constexpr std::array<CpuKernelEntry, 8> kCpuKernels = {
    {{{"fp64_79", 40, 79}, 32, power_fp64_79_simd, has_vector_fma},
     {{"ifma_101", 0, 101}, 104, power_ifma_101, has_ifma},
     {{"fp64_81", 40, 81}, 32, power_fp64_81_simd, has_vector_fma},
     {{"ifma_120", 0, 120}, 156, power_ifma_120, has_ifma},
     {{"int32_87", 0, 87}, 90, power_int32_87_simd, has_wide_vectors},
     {{"int32_117", 0, 117}, 120, power_int32_117_simd, has_wide_vectors},
     {{"int32_120", 0, 120}, 125, power_int32_120_simd, has_wide_vectors},
     {{"general", 0, 120}, 124, power_general_scalar, [] { return true; }}}};

// Collects the survivors of many tiles, so that the kernel's batches are full however short the tiles are.
class PowerQueue {
 public:
  PowerQueue(const CpuKernelEntry& kernel, std::uint64_t exponent, int witness_bits, Form form, std::span<u32> storage)
      : kernel_(kernel),
        exponent_(exponent),
        form_(form),
        mask_(filter_mask(witness_bits)),
        schedule_(make_schedule(exponent, kernel.radix_bits, form)),
        offsets_(storage) {}

  void add(u128 first_k, u32 stride, std::span<const u32> tile) {
    constexpr std::size_t kWords = 256;
    const u32 span = 32 * kWords * stride;
    for (std::size_t word = 0; word < tile.size(); word += kWords, first_k += span) {
      if (count_ + 32 * kWords + kListSlack > offsets_.size() || first_k - base_k_ > UINT32_MAX - span) {
        power();
        base_k_ = first_k - std::min<u128>(first_k - 1, kClassStride);  // another class may start a little lower
      }
      const auto words = tile.subspan(word, std::min(kWords, tile.size() - word));
      count_ += list_survivors(words, static_cast<u32>(first_k - base_k_), stride, &offsets_[count_]);
    }
  }

  std::vector<Residue> finish() {
    power();
    return std::move(residues_);
  }

 private:
  void power() {
    if (count_ == 0) return;
    kernel_.power({candidate_of(exponent_, base_k_), u128{2} * exponent_, offsets_.first(count_)}, schedule_, mask_,
                  reports_);
    for (const Report& report : reports_) {
      residues_.push_back(residue_of(exponent_, base_k_ + report.index, {0, 0, report.residue}, form_));
    }
    reports_.clear();
    count_ = 0;
  }

  const CpuKernelEntry& kernel_;
  std::uint64_t exponent_;
  Form form_;
  u32 mask_;
  Schedule schedule_;
  u128 base_k_ = 1;
  std::span<u32> offsets_;  // of k from base_k_
  std::size_t count_ = 0;
  std::vector<Report> reports_;
  std::vector<Residue> residues_;
};

class CpuRunner : public Runner {
 public:
  [[nodiscard]] Capabilities capabilities() const override {
    Capabilities capabilities{
        .depths = {1 << 15, 1 << 13, 1 << 14, 3 << 14},
        .tile_sizes = {95, 31, 47},
        .identity = fmt::format("{} {} {}", cpu_device().name, simd_name(simd_target()), version())};
    for (const CpuKernelEntry& kernel : kCpuKernels) {
      if (kernel.runs_here()) capabilities.kernels.push_back(kernel.range);
    }
    return capabilities;
  }

  std::vector<Residue> run(std::uint64_t exponent, int witness_bits, const KernelConfig& config,
                           std::span<const Stretch> stretches, const std::stop_token& stop, Form form) override {
    const CpuKernelEntry& kernel =
        *std::ranges::find(kCpuKernels, config.kernel.name, [](const CpuKernelEntry& one) { return one.range.name; });
    PowerQueue queue(kernel, exponent, witness_bits, form, offsets_);
    if (const Folds folds = fold_classes(exponent, stretches); !folds.stretches.empty()) {
      sieve_.prepare(exponent, folds.stretches, kFoldStride, config.moduli);
      for (std::size_t i = 0; i < folds.stretches.size(); ++i) {
        const Stretch& fold = folds.stretches[i];
        if (stop.stop_requested()) return {};
        sieve_.start(fold);
        queue.add(fold.first_k, kFoldStride, sieve_.next_tile(static_cast<u32>(fold.count), folds.gaps[i]));
      }
      return queue.finish();
    }
    const std::uint64_t tile_bits = std::uint64_t{config.tile_size} * kTileUnit;
    while (!stretches.empty()) {
      const std::span<const Stretch> neighbours = leading_neighbours(stretches);
      stretches = stretches.subspan(neighbours.size());
      sieve_.prepare(exponent, neighbours, kClassStride, config.moduli);
      for (const Stretch& stretch : neighbours) {
        sieve_.start(stretch);
        for (std::uint64_t done = 0; done < stretch.count; done += tile_bits) {
          if (stop.stop_requested()) return {};
          queue.add(stretch.first_k + u128{done} * kClassStride, kClassStride,
                    sieve_.next_tile(static_cast<u32>(std::min(tile_bits, stretch.count - done))));
        }
      }
    }
    return queue.finish();
  }

 private:
  CpuSieve sieve_;
  std::vector<u32> offsets_ = std::vector<u32>(12'000);
};

}  // namespace

std::unique_ptr<Runner> make_cpu_runner() { return std::make_unique<CpuRunner>(); }

}  // namespace tercet::mersenne
