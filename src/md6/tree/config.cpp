#include "md6/tree/config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>

#include "runtime/text.hpp"

namespace tercet::md6 {
namespace {

void require_range(std::string_view what, int value, int least, int most) {
  if (value < least || value > most)
    throw UsageError(fmt::format("{} must be {} to {}, not {}", what, least, most, value));
}

int default_rounds(const Parameters& parameters) {
  return std::max(40 + parameters.digest_bits / 4, parameters.key.empty() ? 0 : 80);
}

Stretch stretch_above(const Stretch& stretch, const Md6Row& row) {
  return {stretch.level + 1, stretch.first_node / 4, row.count * kChunkBytes * 8};
}

}  // namespace

void validate(const Parameters& parameters) {
  require_range("the digest length d", parameters.digest_bits, 1, kMaxDigestBits);
  require_range("the level limit L", parameters.levels, 0, kMaxLevels);
  require_range("the round count r", round_count(parameters), 0, kMaxRounds);
  if (parameters.key.size() > kMaxKeyBytes) {
    throw UsageError(fmt::format("a key has at most {} bytes, not {}", kMaxKeyBytes, parameters.key.size()));
  }
}

int round_count(const Parameters& parameters) { return parameters.rounds.value_or(default_rounds(parameters)); }

std::string name(const Parameters& parameters) {
  std::string text = fmt::format("MD6-{}", parameters.digest_bits);
  if (!parameters.key.empty()) text += fmt::format("-k{}", parameters.key.size());
  if (parameters.levels != kMaxLevels) text += fmt::format("-L{}", parameters.levels);
  if (round_count(parameters) != default_rounds(parameters)) text += fmt::format("-r{}", round_count(parameters));
  return text;
}

Digest::Digest(std::span<const std::uint8_t> source, int bit_count) : bit_count_(bit_count) {
  require_range("a digest's length", bit_count, 0, static_cast<int>(std::min(source.size(), bytes_.size()) * 8));
  const auto tail = source.last(bytes().size());
  const int shift = -bit_count & 7;
  for (std::size_t i = 0; i < tail.size(); ++i) {
    const unsigned next = i + 1 < tail.size() ? tail[i + 1] : 0;
    bytes_[i] = static_cast<std::uint8_t>((tail[i] << shift) | (next >> (8 - shift)));
  }
}

std::string Digest::hex() const {
  std::string text(divide_up(bit_count_, 4), '0');
  for (std::size_t i = 0; i < text.size(); ++i)
    text[i] = "0123456789abcdef"[(bytes_[i / 2] >> (i % 2 == 0 ? 4 : 0)) & 15];
  return text;
}

Digest parse_digest(std::string_view hex, std::optional<int> digest_bits) {
  const std::string text = to_lower(trim(hex));
  if (text.size() > kMaxDigestBits / 4 || text.find_first_not_of("0123456789abcdef") != std::string::npos)
    throw UsageError(excerpt(hex) + " is not a digest: that is up to 128 hex digits");
  const int bits = digest_bits.value_or(4 * static_cast<int>(text.size()));
  if (!digest_bits && bits < kLeastSoundBits)
    throw UsageError(
        fmt::format("a digest of {} digits is cut short, or too weak to be taken unless d is given", text.size()));
  validate({.digest_bits = bits});
  const std::string_view digits = without_padding_digit(text, bits);

  std::array<std::uint8_t, kMaxDigestBits / 8> bytes{};  // with the digest at their end, as in a root
  for (int bit = 0; bit < std::min<int>(bits, 4 * digits.size()); ++bit) {
    const char digit = digits[bit / 4];
    const int value = digit <= '9' ? digit - '0' : digit - 'a' + 10;
    const int place = kMaxDigestBits - bits + bit;
    bytes[place / 8] |= ((value >> (3 - bit % 4)) & 1) << (7 - place % 8);
  }
  const Digest digest(bytes, bits);
  if (digest.hex() != digits) throw UsageError(fmt::format("{} is not a digest of {} bits", excerpt(hex), bits));
  return digest;
}

Config::Config(const Parameters& parameters)
    : digest_bits(parameters.digest_bits), levels(parameters.levels), gpu_kernel(parameters.gpu_kernel) {
  validate(parameters);
  for (std::size_t i = 0; i < parameters.key.size(); ++i) {
    setup.key[i / 8] |= u64{static_cast<u8>(parameters.key[i])} << (56 - 8 * (i % 8));
  }
  setup.rounds = round_count(parameters);
  setup.control = setup.rounds << 48 | static_cast<u64>(levels) << 40 | parameters.key.size() << 12 | digest_bits;
}

Md6Row Config::row(const Stretch& stretch, bool ends_hash) const {
  const u64 node_bits = node_bytes(stretch.level) * 8;
  const u64 count = std::max<u64>(1, divide_up(stretch.bit_count, node_bits));
  const u64 padding_bits = count * node_bits - stretch.bit_count;
  return {.first_id = static_cast<u64>(stretch.level) << 56 | stretch.first_node,
          .last_control = setup.control | static_cast<u64>(ends_hash) << 36 | padding_bits << 20,
          .count = count};
}

std::vector<Md6Row> Config::piece_rows(std::uint64_t first_piece, std::uint64_t byte_count) const {
  assert(levels > 0);
  std::vector<Md6Row> rows;
  Stretch stretch{1, first_piece * (kPieceBytes / kBlockBytes), byte_count * 8};
  while (stretch.level <= std::min(levels, piece_levels)) {
    rows.push_back(row(stretch, false));
    stretch = stretch_above(stretch, rows.back());
  }
  return rows;
}

std::vector<Md6Row> Config::top_rows(int level, std::uint64_t bit_count) const {
  std::vector<Md6Row> rows;
  for (Stretch stretch{level, 0, bit_count}; stretch.level <= levels; stretch = stretch_above(stretch, rows.back())) {
    const bool is_root = stretch.bit_count <= kBlockBytes * 8;
    rows.push_back(row(stretch, is_root));
    if (is_root) break;
  }
  return rows;
}

Digest Config::digest_of_root(std::string_view chunk) const {
  return {{reinterpret_cast<const std::uint8_t*>(chunk.data()), chunk.size()}, digest_bits};
}

}  // namespace tercet::md6
