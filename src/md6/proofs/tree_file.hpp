// A tree file: the chunks of one level, whose nodes' stretches of the message are called groups.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "md6/proofs/levels.hpp"

namespace tercet::md6 {

struct SavedTree {
  std::uint64_t byte_count = 0;
  int group_level = kPieceLevels;
  Digest digest;
  /// Of each group. A message of one group has none, since its root may lie lower.
  std::string chunks;

  [[nodiscard]] std::uint64_t group_bytes() const { return bytes_under(group_level); }
  [[nodiscard]] std::uint64_t group_count() const { return nodes_at(group_level, byte_count); }
};

/// Hashes a file to its end. `group_bytes` is as for write_tree().
SavedTree hash_with_tree(Config config, InputFile& file, const Execution& execution, std::uint64_t group_bytes = 0);

std::string encode_tree(const SavedTree& tree, const Config& config);

/// Throws InputError unless the bytes are whole, and their chunks give the digest that they hold. The length is then
/// certain only as far as it sets the count of groups.
SavedTree decode_tree(std::string_view bytes, LevelCompressor& compressor);
SavedTree read_tree(const std::filesystem::path& path, LevelCompressor& compressor);

/// The chunks of each level above the groups', up to the root's.
std::vector<std::string> levels_above(const SavedTree& tree, LevelCompressor& compressor);

}  // namespace tercet::md6
