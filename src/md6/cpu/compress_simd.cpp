#include "md6/cpu/compress_simd.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "runtime/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "md6/cpu/compress_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tercet::md6::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

static_assert(std::endian::native == std::endian::little, "words are loaded by reversing their bytes");

using Tag = hn::CappedTag<u64, 8>;
using Words = hn::Vec<Tag>;
constexpr Tag kTag;
constexpr std::size_t kLanes = hn::MaxLanes(kTag);

#if HWY_TARGET == HWY_SCALAR

HWY_INLINE Words load_big_endian(const char* from) {
  u64 word = 0;
  std::memcpy(&word, from, sizeof word);
  return hn::Set(kTag, __builtin_bswap64(word));
}

HWY_INLINE void store_big_endian(Words words, char* to) {
  const u64 word = __builtin_bswap64(hn::GetLane(words));
  std::memcpy(to, &word, sizeof word);
}

#else

constexpr hn::Repartition<u8, Tag> kByteTag;

HWY_INLINE auto reverse_each_word(hn::Vec<hn::Repartition<u8, Tag> > bytes) {
  alignas(16) static constexpr u8 kOrder[16] = {7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8};
  return hn::TableLookupBytes(bytes, hn::LoadDup128(kByteTag, kOrder));
}

HWY_INLINE Words load_big_endian(const char* from) {
  return hn::BitCast(kTag, reverse_each_word(hn::LoadU(kByteTag, reinterpret_cast<const u8*>(from))));
}

HWY_INLINE void store_big_endian(Words words, char* to) {
  hn::StoreU(reverse_each_word(hn::BitCast(kByteTag, words)), kByteTag, reinterpret_cast<u8*>(to));
}

#endif

/// Separating even from odd lanes log2(lanes) times transposes a square of words.
HWY_INLINE void transpose([[maybe_unused]] Words (&square)[kLanes]) {
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 3
  for (std::size_t pass = 1; pass < kLanes; pass *= 2) {
    Words split[kLanes];
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kLanes / 2; ++i) {
      split[i] = hn::ConcatEven(kTag, square[2 * i + 1], square[2 * i]);
      split[kLanes / 2 + i] = hn::ConcatOdd(kTag, square[2 * i + 1], square[2 * i]);
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kLanes; ++i) square[i] = split[i];
  }
#endif
}

/// a ^ (b & c)
HWY_INLINE Words xor_and(Words a, Words b, Words c) {
#if HWY_TARGET <= HWY_AVX3
  return Words{_mm512_ternarylogic_epi64(a.raw, b.raw, c.raw, 0x78)};  // compilers regroup it into one more instruction
#else
  return a ^ (b & c);
#endif
}

/// A step's value before its shifts. tap(n) is the word n places back.
template <class Tap>
HWY_INLINE Words feedback(Words constant, const Tap& tap) {
  return xor_and(xor_and(constant ^ tap(89) ^ tap(17), tap(31), tap(67)), tap(18), tap(21));
}

/// Word i of each lane's compression is at vector i mod 96, which stays in the first-level cache.
struct alignas(64) Ring {
  u64 words[kMd6RingWords][kLanes];

  HWY_INLINE Words operator[](std::size_t i) const { return hn::Load(kTag, words[i % kMd6RingWords]); }
  HWY_INLINE void set(std::size_t i, Words vector) { hn::Store(vector, kTag, words[i % kMd6RingWords]); }
};

/// Not inlined: the compiler would try to keep the whole ring in registers, and spill more than it saves.
template <std::size_t kTurn>
HWY_NOINLINE void round_in_lanes(Ring& ring, u64 constant) {
  const Words constants = hn::Set(kTag, constant);
#pragma GCC unroll 16
  for (u32 step = 0; step < kMd6Steps; ++step) {
    const std::size_t i = kMd6InputWords + kTurn * kMd6Steps + step;
    Words x = feedback(constants, [&ring, i](std::size_t distance) HWY_ATTR { return ring[i - distance]; });
    x ^= hn::ShiftRightSame(x, static_cast<int>(md6_right_shift(step)));
    ring.set(i, x ^ hn::ShiftLeftSame(x, static_cast<int>(md6_left_shift(step))));
  }
}

/// One compression to a lane. Spare lanes repeat the last.
void compress_in_lanes(const Md6Setup& setup, std::span<const Compression> compressions) {
  Ring ring;
  const char* blocks[kLanes];
  for (std::size_t i = 0; i < 15; ++i) ring.set(i, hn::Set(kTag, kMd6Q[i]));
  for (std::size_t i = 0; i < 8; ++i) ring.set(15 + i, hn::Set(kTag, setup.key[i]));
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    const Compression& compression = compressions[std::min(lane, compressions.size() - 1)];
    ring.words[23][lane] = compression.id;
    ring.words[24][lane] = compression.control;
    blocks[lane] = compression.block;
  }
  Words square[kLanes];
  for (std::size_t word = 0; word < kMd6BlockWords; word += kLanes) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kLanes; ++i) square[i] = load_big_endian(blocks[i] + 8 * word);
    transpose(square);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kLanes; ++i) hn::Store(square[i], kTag, ring.words[kMd6HeaderWords + word + i]);
  }

  u64 constant = MD6_FIRST_ROUND_CONSTANT;
  u64 rounds_left = setup.rounds;
  const auto run = [&](auto* round) {
    if (rounds_left == 0) return false;
    round(ring, constant);
    constant = md6_next_round_constant(constant);
    --rounds_left;
    return true;
  };
  while (run(round_in_lanes<0>) && run(round_in_lanes<1>) && run(round_in_lanes<2>) && run(round_in_lanes<3>) &&
         run(round_in_lanes<4>) && run(round_in_lanes<5>)) {
  }

  const std::size_t first = kMd6InputWords - kMd6ChunkWords + setup.rounds * kMd6Steps;
  for (std::size_t word = 0; word < kMd6ChunkWords; word += kLanes) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kLanes; ++i) square[i] = ring[first + word + i];
    transpose(square);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kLanes; ++i) {
      if (i < compressions.size()) store_big_endian(square[i], compressions[i].chunk + 8 * word);
    }
  }
}

/// A lone compression, with one step of a round to a lane.
void compress_alone(const Md6Setup& setup, const Compression& compression) {
  alignas(64) u64 right[kMd6Steps];
  alignas(64) u64 left[kMd6Steps];
#pragma GCC unroll 16
  for (u32 step = 0; step < kMd6Steps; ++step) {
    right[step] = md6_right_shift(step);
    left[step] = md6_left_shift(step);
  }
  alignas(64) u64 storage[kMd6RingWords + kMaxRounds * kMd6Steps];
  u64* words = storage + (kMd6RingWords - kMd6InputWords);  // so that the rounds' stores are aligned
  std::copy_n(kMd6Q, 15, words);
  std::copy_n(setup.key, 8, words + 15);
  words[23] = compression.id;
  words[24] = compression.control;
  for (std::size_t i = 0; i < kMd6BlockWords; i += kLanes) {
    hn::Store(load_big_endian(compression.block + 8 * i), kTag, words + kMd6HeaderWords + i);
  }

  words += kMd6InputWords;
  u64 constant = MD6_FIRST_ROUND_CONSTANT;
  for (u64 round = 0; round < setup.rounds; ++round, words += kMd6Steps) {
#pragma GCC unroll 16
    for (std::size_t step = 0; step < kMd6Steps; step += kLanes) {
      const u64* at = words + step;
      Words x = feedback(hn::Set(kTag, constant),
                         [at](std::size_t distance) HWY_ATTR { return hn::LoadU(kTag, at - distance); });
      x ^= x >> hn::Load(kTag, right + step);
      hn::Store(x ^ (x << hn::Load(kTag, left + step)), kTag, words + step);
    }
    constant = md6_next_round_constant(constant);
  }
  for (std::size_t i = 0; i < kMd6ChunkWords; i += kLanes) {
    store_big_endian(hn::LoadU(kTag, words - kMd6ChunkWords + i), compression.chunk + 8 * i);
  }
}

void compress_all(const Md6Setup& setup, std::span<const Compression> compressions) {
  for (std::size_t first = 0; first < compressions.size(); first += kLanes) {
    const auto group = compressions.subspan(first, std::min(kLanes, compressions.size() - first));
    // The next blocks arrive during these rounds: 4% on Zen 3.
    for (std::size_t next = first + kLanes; next < std::min(first + 2 * kLanes, compressions.size()); ++next) {
      for (std::size_t line = 0; line < kBlockBytes; line += 64) __builtin_prefetch(compressions[next].block + line);
    }
    if (kLanes > 1 && group.size() == 1) {
      compress_alone(setup, group[0]);
    } else {
      compress_in_lanes(setup, group);
    }
  }
}

}  // namespace tercet::md6::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercet::md6 {

void compress_simd(const Md6Setup& setup, std::span<const Compression> compressions) {
  TERCET_SIMD_DISPATCH(compress_all)(setup, compressions);
}

}  // namespace tercet::md6
#endif
