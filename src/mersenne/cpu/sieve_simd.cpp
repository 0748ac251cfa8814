// The inner loops of the CPU's sieve.
#include <array>
#include <bit>

#include "mersenne/cpu/sieve.hpp"
#include "runtime/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "mersenne/cpu/sieve_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tercet::mersenne::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<u32, kMostSieveLanes> kSieveWords;
constexpr hn::RebindToSigned<decltype(kSieveWords)> kSieveInts;
constexpr hn::RebindToFloat<decltype(kSieveWords)> kSieveFloats;
constexpr u32 kSieveLanes = hn::MaxLanes(kSieveWords);

// For each byte, the places of its ones.
constexpr auto kPlacesOfOnes = [] {
  std::array<std::array<u8, 8>, 256> places{};
  for (u32 byte = 0; byte < 256; ++byte) {
    for (u32 rest = byte, i = 0; rest != 0; rest &= rest - 1)
      places[byte][i++] = static_cast<u8>(std::countr_zero(rest));
  }
  return places;
}();

HWY_INLINE auto places_of_ones(u8 byte) {
  return hn::PromoteTo(kSieveWords, hn::LoadU(hn::Rebind<u8, decltype(kSieveWords)>(), kPlacesOfOnes[byte].data()));
}

// CompressStore is microcode on Zen 4. For AVX2, Highway 1.0.3 has GCC copy a table of 1 KiB at each Compress.
template <class Vector, class Mask>
HWY_INLINE u32* append_if(Vector values, Mask mask, u32* end) {
  if constexpr (kSieveLanes == 4 || kSieveLanes == 8) {
    std::array<u8, 8> bits;
    hn::StoreMaskBits(kSieveWords, mask, bits.data());
    hn::StoreU(hn::TableLookupLanes(values, hn::IndicesFromVec(kSieveWords, places_of_ones(bits[0]))), kSieveWords,
               end);
  } else {
    hn::StoreU(hn::Compress(values, mask), kSieveWords, end);
  }
  return end + hn::CountTrue(kSieveWords, mask);
}

void place_cursors(Places& places, u32 depth, u32 distance) {
  const auto whole_distance = hn::Set(kSieveWords, distance);
  const auto real_distance = hn::Set(kSieveFloats, static_cast<float>(distance));
  const u32* moduli = places.moduli.data();
  const u32* at_base = places.at_base.data();
  const u32* steps = places.steps.data();
  const float* fractions = places.fractions.data();
  u32* cursors = places.cursors.data();
  for (u32 i = 0; i < depth; i += kSieveLanes) {
    // The quotient is below 2^14, and so computed to within 2^-8: it falls short by less than 1.02, and never exceeds.
    const auto modulus = hn::LoadU(kSieveWords, moduli + i);
    const auto estimate =
        hn::MulSub(real_distance, hn::LoadU(kSieveFloats, fractions + i), hn::Set(kSieveFloats, 0.01F));
    const auto quotient = hn::BitCast(kSieveWords, hn::ConvertTo(kSieveInts, estimate));
    auto place =
        hn::LoadU(kSieveWords, at_base + i) + whole_distance * hn::LoadU(kSieveWords, steps + i) - quotient * modulus;
    place = hn::Min(place, place - modulus);
    hn::StoreU(hn::Min(place, place - modulus), kSieveWords, cursors + i);
  }
}

void merge_patterns(const std::array<const u32*, kPatternCount>& patterns, std::span<u32> tile) {
  const auto sources = patterns;  // a copy, which the stores cannot alias
  for (std::size_t i = 0; i < tile.size(); i += kSieveLanes) {
    auto struck = hn::LoadU(kSieveWords, &tile[i]);
#pragma GCC unroll 12
    for (const u32* pattern : sources) struck = hn::Or(struck, hn::LoadU(kSieveWords, pattern + i));
    hn::StoreU(struck, kSieveWords, &tile[i]);
  }
}

// Lists the positions in batches, and calls strike() for each.
template <class Strike>
HWY_INLINE void for_each_strike(Places& places, u32 first, u32 end, u32 count, Strike strike) {
  constexpr std::size_t kBatch = 1024;
  std::array<u32, kBatch + kMostSieveLanes> positions;
  const auto limit = hn::Set(kSieveInts, static_cast<i32>(count));
  const u32* moduli = places.moduli.data();
  u32* cursors = places.cursors.data();
  u32* listed = positions.data();
  const auto strike_listed = [&] {
#pragma GCC unroll 4
    for (const u32* position = positions.data(); position != listed; ++position) strike(*position);
    listed = positions.data();
  };
  for (u32 i = first; i < end; i += kSieveLanes) {
    const auto prime = hn::LoadU(kSieveWords, moduli + i);
    const auto is_used = hn::FirstN(kSieveWords, end - i);
    auto position = hn::LoadU(kSieveWords, cursors + i);
    // The first lane has the least prime, which may strike most often.
    for (u32 least = 0, step = moduli[i]; least < count; least += step) {
      const auto strikes = hn::And(is_used, hn::RebindMask(kSieveWords, hn::BitCast(kSieveInts, position) < limit));
      listed = append_if(position, strikes, listed);
      position = position + hn::IfThenElseZero(strikes, prime);
      if (listed >= &positions[kBatch]) strike_listed();
    }
    hn::StoreU(position - hn::BitCast(kSieveWords, limit), kSieveWords, cursors + i);
  }
  strike_listed();
}

void strike_seldom(Places& places, u32 first, u32 end, u32 count, u8* tile) {
  constexpr hn::CappedTag<u8, 64> kBytes;
  constexpr u32 kByteLanes = hn::MaxLanes(kBytes);
  // In a short tile, strikes would wait for earlier ones on the same byte. So there each gets a byte of its own.
  HWY_ALIGN std::array<u8, 8192> marks;
  if (kByteLanes < 8 || count > marks.size()) {
    for_each_strike(places, first, end, count, [tile](u32 j) { tile[j / 8] |= static_cast<u8>(1U << (j % 8)); });
    return;
  }
  for (u32 j = 0; j < count; j += kByteLanes) {
    hn::Store(hn::VecFromMask(kBytes, hn::LoadMaskBits(kBytes, tile + j / 8)), kBytes, &marks[j]);
  }
  for_each_strike(places, first, end, count, [&marks](u32 j) { marks[j] = 0xFF; });
  for (u32 j = 0; j < count; j += kByteLanes) {
    hn::StoreMaskBits(kBytes, hn::MaskFromVec(hn::Load(kBytes, &marks[j])), tile + j / 8);
  }
}

std::size_t list_survivors(std::span<const u32> tile, u32 first, u32 stride, u32* offsets) {
  u32* end = offsets;
  if constexpr (kSieveLanes == 8) {
    auto base = hn::Set(kSieveWords, first);
    for (const std::byte struck : std::as_bytes(tile)) {
      const auto alive = static_cast<u8>(~struck);
      hn::StoreU(places_of_ones(alive) * hn::Set(kSieveWords, stride) + base, kSieveWords, end);
      end += std::popcount(alive);
      base = base + hn::Set(kSieveWords, 8 * stride);
    }
  } else if constexpr (kSieveLanes > 8) {
    auto values = hn::Iota(kSieveWords, 0) * hn::Set(kSieveWords, stride) + hn::Set(kSieveWords, first);
    const auto* bytes = reinterpret_cast<const u8*>(tile.data());
    for (std::size_t byte = 0; byte < tile.size_bytes(); byte += kSieveLanes / 8) {
      end = append_if(values, hn::Not(hn::LoadMaskBits(kSieveWords, bytes + byte)), end);
      values = values + hn::Set(kSieveWords, kSieveLanes * stride);
    }
  } else {
    for (const u32 word : tile) {
      for (u32 alive = ~word; alive != 0; alive &= alive - 1) *end++ = first + stride * std::countr_zero(alive);
      first += 32 * stride;
    }
  }
  return static_cast<std::size_t>(end - offsets);
}

}  // namespace tercet::mersenne::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercet::mersenne {

void place_cursors(Places& places, u32 depth, u32 distance) {
  TERCET_SIMD_DISPATCH(place_cursors)(places, depth, distance);
}

void merge_patterns(const std::array<const u32*, kPatternCount>& patterns, std::span<u32> tile) {
  TERCET_SIMD_DISPATCH(merge_patterns)(patterns, tile);
}

void strike_seldom(Places& places, u32 first, u32 end, u32 count, u8* tile) {
  TERCET_SIMD_DISPATCH(strike_seldom)(places, first, end, count, tile);
}

std::size_t list_survivors(std::span<const u32> tile, u32 first, u32 stride, u32* offsets) {
  return TERCET_SIMD_DISPATCH(list_survivors)(tile, first, stride, offsets);
}

}  // namespace tercet::mersenne
#endif
