// Checked parameters in the form that the back ends take, and the shape of the tree that follows from them.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "runtime/kernels/prelude.h"
#include "runtime/rounding.hpp"
#include "tercet/md6/hash.hpp"

#include "md6/tree/compress.h"

namespace tercet::md6 {

inline constexpr std::size_t kChunkBytes = 128;
/// What a node of the sequential mode takes besides the chunk before it.
inline constexpr std::size_t kChainBytes = kBlockBytes - kChunkBytes;

/// The unit of work for threads, devices and ranks: an aligned subtree of six levels.
inline constexpr int kPieceLevels = 6;
inline constexpr std::size_t kPieceBytes = kChunkBytes << (2 * kPieceLevels);

/// A shorter digest is taken only from a user who states d.
inline constexpr int kLeastSoundBits = 128;

/// A stretch of one level's input.
struct Stretch {
  int level = 1;
  std::uint64_t first_node = 0;
  std::uint64_t bit_count = 0;
};

/// Plain data, so that it travels to other ranks as it is.
struct Config {
  Config() = default;
  /// Throws UsageError for a parameter out of range.
  explicit Config(const Parameters& parameters);

  [[nodiscard]] bool is_sequential(int level) const { return level > levels; }
  /// The bytes of a level's input that each node takes.
  [[nodiscard]] std::size_t node_bytes(int level) const { return is_sequential(level) ? kChainBytes : kBlockBytes; }

  /// The nodes that take a stretch. With `ends_hash` the last of them is the root.
  [[nodiscard]] Md6Row row(const Stretch& stretch, bool ends_hash) const;
  /// The rows that reduce a run of pieces as far as they can be reduced alone. Needs: L > 0; none of them is the root.
  [[nodiscard]] std::vector<Md6Row> piece_rows(std::uint64_t first_piece, std::uint64_t byte_count) const;
  /// The rows that reduce the whole input of a tree level, up to the root or to level L. The last has one node exactly
  /// when it is the root.
  [[nodiscard]] std::vector<Md6Row> top_rows(int level, std::uint64_t bit_count) const;

  [[nodiscard]] Digest digest_of_root(std::string_view chunk) const;

  Md6Setup setup{};
  int digest_bits = 0;
  int levels = 0;
  int piece_levels = kPieceLevels;  ///< By how many a piece is reduced. Fewer, down to 2, show the chunks inside it.
  GpuKernel gpu_kernel = GpuKernel::automatic;
};

/// The word V of a row's node.
inline std::uint64_t control_of(const Md6Setup& setup, const Md6Row& row, std::uint64_t node) {
  return node + 1 == row.count ? row.last_control : setup.control;
}

/// Some programs print a digest as whole bytes, which can be one zero more than ceil(d / 4) digits.
inline std::string_view without_padding_digit(std::string_view hex, int digest_bits) {
  const bool is_padded = std::ssize(hex) == 2 * divide_up(digest_bits, 8) && hex.ends_with('0');
  return is_padded ? hex.substr(0, divide_up(digest_bits, 4)) : hex;
}

/// The bytes that hold a message; the last may have bits that do not belong to it.
inline std::string_view bytes_of(Message message) {
  return {static_cast<const char*>(message.data()), divide_up(message.bit_count(), 8)};
}

inline std::string_view whole_bytes_of(Message message) { return bytes_of(message).substr(0, message.bit_count() / 8); }

/// The 0 to 7 bits after a message's last whole byte.
struct ExtraBits {
  char byte = 0;  ///< They are at its top, and its other bits are zero.
  unsigned count = 0;
};

inline ExtraBits extra_bits_of(Message message) {
  const unsigned count = message.bit_count() % 8;
  return {count == 0 ? '\0' : static_cast<char>(bytes_of(message).back() & (0xff00 >> count)), count};
}

}  // namespace tercet::md6
