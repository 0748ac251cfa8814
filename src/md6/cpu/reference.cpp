#include "md6/cpu/reference.hpp"

#include <algorithm>
#include <bit>
#include <vector>

namespace tercet::md6::reference {
namespace {

using Word = std::uint64_t;

constexpr std::array<Word, 15> kQ = {0x7311c2812425cfa0, 0x6432286434aac8e7, 0xb60450e9ef68b7c1, 0xe8fb23908d9f06f1,
                                     0xdd2e76cba691e5bf, 0x0cd0d63b2c30bc41, 0x1f8ccf6823058f8a, 0x54e5ed5b88e3775d,
                                     0x4ad12aae0a6d6031, 0x3e7f16bb88222e0d, 0x8af8671d3fb50c2c, 0x995ad1178bd25c31,
                                     0xc878c1dd04c4b633, 0x3b72066c7a1552ac, 0x0d6f3522631effcb};
constexpr std::array<int, 16> kRightShifts = {10, 5, 13, 10, 11, 12, 2, 7, 14, 15, 7, 13, 11, 7, 6, 12};
constexpr std::array<int, 16> kLeftShifts = {11, 24, 9, 16, 15, 9, 27, 15, 6, 2, 29, 8, 15, 5, 31, 9};

/// Word `index` of big-endian bytes that go on with zeros.
Word word_at(std::string_view bytes, std::size_t index) {
  Word word = 0;
  for (std::size_t i = 8 * index; i < 8 * index + 8; ++i) {
    word = word << 8 | (i < bytes.size() ? static_cast<std::uint8_t>(bytes[i]) : 0U);
  }
  return word;
}

/// A string of bits, in bytes whose unused bits are zero.
struct Bits {
  std::string bytes;
  std::uint64_t count = 0;
};

/// The report's PAR, or with `sequential` its SEQ.
Bits compress_level(const Bits& input, Word level, bool sequential, const Parameters& parameters) {
  Key key{};
  for (std::size_t i = 0; i < key.size(); ++i) key[i] = word_at(parameters.key, i);
  const Word r = round_count(parameters);
  const Word level_limit = parameters.levels;
  const Word d = parameters.digest_bits;

  const Word part_bits = sequential ? 3072 : 4096;
  const Word n = std::max<Word>(1, (input.count + part_bits - 1) / part_bits);
  std::string output(sequential ? 128 : 0, '\0');
  for (Word i = 0; i < n; ++i) {
    const std::string part = input.bytes.substr(i * part_bits / 8, part_bits / 8);
    const Word p = i == n - 1 ? n * part_bits - input.count : 0;
    const Word z = (sequential ? i == n - 1 : n == 1) ? 1 : 0;
    const Word u = (level << 56) + i;
    const Word v = (r << 48) + (level_limit << 40) + (z << 36) + (p << 20) + (parameters.key.size() << 12) + d;
    if (sequential) {
      output = compress(key, u, v, output.append(part));
    } else {
      output += compress(key, u, v, part);
    }
  }
  return {output, output.size() * 8};
}

}  // namespace

std::string compress(const Key& key, Word id, Word control, std::string_view block) {
  const std::size_t rounds = (control >> 48) & 0xfff;
  std::vector<Word> a(89 + 16 * rounds);
  std::ranges::copy(kQ, a.begin());
  std::ranges::copy(key, a.begin() + 15);
  a[23] = id;
  a[24] = control;
  for (std::size_t i = 0; i < 64; ++i) a[25 + i] = word_at(block, i);

  Word s = 0x0123456789abcdef;
  for (std::size_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 16
    for (std::size_t step = 0; step < 16; ++step) {
      const std::size_t i = 89 + 16 * round + step;
      Word x = s ^ a[i - 89] ^ a[i - 17] ^ (a[i - 18] & a[i - 21]) ^ (a[i - 31] & a[i - 67]);
      x ^= x >> kRightShifts[step];
      a[i] = x ^ (x << kLeftShifts[step]);
    }
    s = std::rotl(s, 1) ^ (s & 0x7311c2812425cfa0);
  }

  std::string chunk(128, '\0');
  for (std::size_t i = 0; i < 128; ++i) chunk[i] = static_cast<char>(a[a.size() - 16 + i / 8] >> (56 - 8 * (i % 8)));
  return chunk;
}

std::string hash_hex(Message message, const Parameters& parameters) {
  Bits x{std::string(static_cast<const char*>(message.data()), (message.bit_count() + 7) / 8), message.bit_count()};
  if (x.count % 8 != 0) x.bytes.back() = static_cast<char>(x.bytes.back() & (0xff << (8 - x.count % 8)));
  int level = 0;
  do {
    ++level;
    x = compress_level(x, level, level == parameters.levels + 1, parameters);
  } while (x.count > 1024);

  std::string hex;
  for (int first = 1024 - parameters.digest_bits; first < 1024; first += 4) {
    int digit = 0;
    for (int bit = first; bit < first + 4; ++bit)
      digit = 2 * digit + (bit < 1024 ? (x.bytes[bit / 8] >> (7 - bit % 8)) & 1 : 0);
    hex += "0123456789abcdef"[digit];
  }
  return hex;
}

}  // namespace tercet::md6::reference
