#include "mersenne/cpu/sieve.hpp"

#include <algorithm>
#include <bit>
#include <cassert>

#include "mersenne/cpu/folds.hpp"
#include "mersenne/numbers.hpp"
#include "mersenne/sieve_tables.hpp"

namespace tercet::mersenne {
namespace {

static_assert(std::uint64_t{kSievePrimeLimit} * kClassesInFold <= UINT32_MAX, "a weight is scaled in 32 bits");
static_assert(std::endian::native == std::endian::little, "a tile is read as bytes and as words");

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

}  // namespace

std::span<const Stretch> leading_neighbours(std::span<const Stretch> stretches) {
  assert(!stretches.empty());
  const u128 least_k = stretches[0].first_k - kMostBaseDistance / 2;  // it may wrap, and the differences with it
  const auto end = std::ranges::find_if(
      stretches, [&](const Stretch& stretch) { return stretch.first_k - least_k >= kMostBaseDistance; });
  return {stretches.begin(), end};
}

void CpuSieve::add_moduli(u32 depth) {
  if (depth > all_moduli_.size()) all_moduli_ = sieve_moduli(std::bit_ceil(depth));
  if (const std::size_t size = depth + kMostSieveLanes; size > places_.moduli.size()) {
    for (auto* values : {&places_.moduli, &places_.at_base, &places_.steps, &places_.cursors}) values->resize(size);
    places_.fractions.resize(size);
    weights_.reserve(size);
  }
  for (auto i = static_cast<u32>(weights_.size()); i < depth; ++i) {
    const Modulus modulus = usable_modulus(all_moduli_.data(), i, exponent_);
    const bool is_pattern = i < kPatternCount;
    if (is_pattern) patterns_[i] = &strike_patterns()[modulus.extra];
    Words& weights = weights_.emplace_back(word_weights(exponent_, modulus.value, is_pattern));
    if (stride_ != kClassStride) {
      for (u32& weight : weights.word) weight = weight * (kClassStride / stride_) % modulus.value;
    }
    // A phase is a pattern's word, and the negative of a prime's first strike.
    const u32 phase_step = phase_of(to_words(u128{2} * exponent_), weights_[i], modulus.value);
    places_.moduli[i] = modulus.value;
    places_.steps[i] = is_pattern ? phase_step : modulus.value - phase_step;
    places_.fractions[i] = static_cast<float>(places_.steps[i]) / static_cast<float>(modulus.value);
  }
}

void CpuSieve::prepare(std::uint64_t exponent, std::span<const Stretch> neighbours, u32 stride, u32 depth) {
  if (exponent != exponent_ || stride != stride_) weights_.clear();
  exponent_ = exponent;
  stride_ = stride;
  base_k_ = std::ranges::min(neighbours, {}, &Stretch::first_k).first_k;
  depth_ = useful_moduli(depth, std::ranges::max(neighbours, {}, &Stretch::count).count, neighbours.size());
  add_moduli(depth_);
  const Words first = to_words(candidate_of(exponent, base_k_));
  for (u32 i = 0; i < depth_; ++i) {
    const u32 phase = phase_of(first, weights_[i], places_.moduli[i]);
    places_.at_base[i] = i < kPatternCount || phase == 0 ? phase : places_.moduli[i] - phase;
  }
}

void CpuSieve::start(const Stretch& stretch) {
  assert(stretch.first_k - base_k_ < kMostBaseDistance);
  place_cursors(places_, depth_, static_cast<u32>(stretch.first_k - base_k_));
  spared_ = spared_count(exponent_, stretch);
}

std::span<const u32> CpuSieve::next_tile(u32 count, std::span<const u32> gaps) {
  tile_.assign((count + 511) / 512 * std::size_t{16}, 0);
  for (std::size_t word = 0; !gaps.empty() && word < tile_.size(); word += gaps.size()) {
    std::copy_n(gaps.begin(), std::min(gaps.size(), tile_.size() - word), &tile_[word]);
  }
  if (depth_ > 0) {
    std::vector<u32>& cursors = places_.cursors;
    const std::vector<u32>& moduli = places_.moduli;
    std::array<const u32*, kPatternCount> patterns{};
    for (u32 i = 0; i < kPatternCount; ++i) {
      patterns[i] = patterns_[i] + cursors[i];
      for (int line = 0; line < 3; ++line) __builtin_prefetch(patterns[i] + 16 * line);  // all of a short tile's part
      if (count % 512 == 0) cursors[i] = (cursors[i] + count / 32) % moduli[i];
    }
    // The end of a short loop is hard to predict, and costs as much as a dozen strikes.
    auto* bytes = reinterpret_cast<u8*>(tile_.data());
    u32 i = kPatternCount;
    for (; i < depth_ && moduli[i] < count / 32; ++i) {
      cursors[i] = strike_multiples(bytes, cursors[i], moduli[i], count) - count;
    }
    strike_seldom(places_, i, depth_, count, bytes);
    merge_patterns(patterns, tile_);
  }
  for (u32 i = 0; i < spared_; ++i) tile_[i / 32] &= ~(1U << (i % 32));
  spared_ = 0;
  if (count % 32 != 0) tile_[count / 32] |= ~0U << (count % 32);
  return std::span(tile_).first((count + 31) / 32);
}

}  // namespace tercet::mersenne
