// One thread of the `cpu` back end: sieves a tile that fits the first-level cache, lists the survivors, powers them.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "mersenne/cpu/kernels.hpp"
#include "mersenne/numbers.hpp"
#include "mersenne/runner.hpp"
#include "mersenne/sieve_tables.hpp"
#include "runtime/devices.hpp"
#include "runtime/simd.hpp"

namespace tercet::mersenne {
namespace {

static_assert(std::endian::native == std::endian::little, "a tile is read as bytes and as words");

struct CpuKernelEntry {
  KernelRange range;
  int radix_bits = 0;
  CpuKernel* power = nullptr;
  bool (*runs_here)() = nullptr;
};

bool has_vector_fma() { return simd_target() != SimdTarget::portable; }

constexpr std::array<CpuKernelEntry, 4> kCpuKernels = {
    {{{"fp64_79", 40, 79}, 32, power_fp64_79_simd, has_vector_fma},
     {{"ifma_101", 0, 101}, 104, power_ifma_101, has_ifma},
     {{"fp64_81", 40, 81}, 32, power_fp64_81_simd, has_vector_fma},
     {{"general", 0, 120}, 124, power_general_scalar, [] { return true; }}}};

// Strikes `position` and every later multiple before `end`, and returns the first beyond.
u32 strike_multiples(u8* tile, u32 position, u32 prime, u32 end) {
  if (prime < end / 64) {
    // Every eighth multiple falls on the same bit, `prime` bytes further on.
    std::array<u32, 8> bytes{};
    std::array<u8, 8> bits{};
    for (u32 i = 0; i < 8; ++i) {
      bytes[i] = (position + i * prime) / 8;
      bits[i] = static_cast<u8>(1U << ((position + i * prime) % 8));
    }
    for (u8* base = tile; position + 7 * prime < end; base += prime, position += 8 * prime) {
#pragma GCC unroll 8
      for (u32 i = 0; i < 8; ++i) base[bytes[i]] |= bits[i];
    }
  }
  for (; position < end; position += prime) tile[position / 8] |= static_cast<u8>(1U << (position % 8));
  return position;
}

class CpuSieve {
 public:
  void start(std::uint64_t exponent, const Stretch& stretch, u32 depth) {
    if (exponent != exponent_) weights_.clear();
    exponent_ = exponent;
    if (depth > all_moduli_.size()) all_moduli_ = sieve_moduli(std::bit_ceil(depth));
    moduli_.resize(weights_.size());
    for (auto i = static_cast<u32>(weights_.size()); i < depth; ++i) {
      moduli_.push_back(usable_modulus(all_moduli_.data(), i, exponent));
      weights_.push_back(word_weights(exponent, moduli_[i].value, i < kPatternCount));
    }
    const Words first = to_words(candidate_of(exponent, stretch.first_k));
    cursors_.resize(depth);
    for (u32 i = 0; i < depth; ++i) {
      const u32 phase = phase_of(first, weights_[i], moduli_[i].value);
      cursors_[i] = i < kPatternCount || phase == 0 ? phase : moduli_[i].value - phase;
    }
    spared_ = spared_count(exponent, stretch);
  }

  // Sieves the next `count` candidates: the bits of those struck, and of the rest of the tile, are set.
  // Needs: count is a multiple of 512, but for the last tile.
  std::span<const u32> next_tile(u32 count) {
    tile_.resize((count + 511) / 512 * std::size_t{16});
    auto* bytes = reinterpret_cast<u8*>(tile_.data());
    if (cursors_.empty()) {
      std::ranges::fill(tile_, 0);
    } else {
      std::array<const u32*, kPatternCount> patterns{};
      for (u32 i = 0; i < kPatternCount; ++i) {
        patterns[i] = &strike_patterns()[moduli_[i].extra + cursors_[i]];
        cursors_[i] = (cursors_[i] + count / 32) % moduli_[i].value;
      }
      merge_patterns(patterns, tile_);
    }
    for (std::size_t i = kPatternCount; i < cursors_.size(); ++i) {
      cursors_[i] = strike_multiples(bytes, cursors_[i], moduli_[i].value, count) - count;
    }
    for (u32 i = 0; i < spared_; ++i) tile_[i / 32] &= ~(1U << (i % 32));
    spared_ = 0;
    for (u32 i = count; i < 32 * tile_.size(); ++i) tile_[i / 32] |= 1U << (i % 32);
    return tile_;
  }

 private:
  std::uint64_t exponent_ = 0;
  std::vector<Modulus> all_moduli_, moduli_;
  std::vector<Words> weights_;
  std::vector<u32> cursors_;  // a pattern's next word, or a prime's next strike
  u32 spared_ = 0;
  AlignedVector<u32> tile_;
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
    const Schedule schedule = make_schedule(exponent, kernel.radix_bits, form);
    const std::uint64_t tile_bits = std::uint64_t{config.tile_size} * kTileUnit;
    std::vector<Residue> residues;
    std::vector<Report> reports;
    for (const Stretch& stretch : stretches) {
      sieve_.start(exponent, stretch, useful_moduli(config.moduli, stretch.count));
      for (std::uint64_t done = 0; done < stretch.count; done += tile_bits) {
        if (stop.stop_requested()) return residues;
        const auto tile = sieve_.next_tile(static_cast<u32>(std::min(tile_bits, stretch.count - done)));
        const u128 first_k = stretch.first_k + u128{done} * kClassStride;
        for (std::size_t word = 0; word < tile.size(); word += kBatchWords) {
          const Survivors survivors{candidate_of(exponent, first_k), candidate_stride(exponent), list(tile, word)};
          kernel.power(survivors, schedule, filter_mask(witness_bits), reports);
        }
        for (const Report& report : reports) residues.push_back(residue_of(exponent, first_k, report, form));
        reports.clear();
      }
    }
    return residues;
  }

 private:
  static constexpr std::size_t kBatchWords = 1024;

  std::span<const u32> list(std::span<const u32> tile, std::size_t first_word) {
    u32* next = indices_.data();
    for (std::size_t word = first_word; word < std::min(first_word + kBatchWords, tile.size()); word += 2) {
      for (u64 alive = ~(u64{tile[word + 1]} << 32 | tile[word]); alive != 0; alive &= alive - 1) {
        *next++ = static_cast<u32>(32 * word + std::countr_zero(alive));
      }
    }
    return {indices_.data(), next};
  }

  CpuSieve sieve_;
  std::vector<u32> indices_ = std::vector<u32>(32 * kBatchWords);
};

}  // namespace

std::unique_ptr<Runner> make_cpu_runner() { return std::make_unique<CpuRunner>(); }

}  // namespace tercet::mersenne
