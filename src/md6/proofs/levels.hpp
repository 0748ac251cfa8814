// Single levels of the tree, from any node on. Every U and V follows from a position and a length, never from input.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "md6/tree/compressor.hpp"
#include "runtime/input_file.hpp"

namespace tercet::md6 {

/// The message bytes under a full node of a level. Needs: 1 <= level <= 28.
constexpr std::uint64_t bytes_under(int level) { return std::uint64_t{kChunkBytes} << (2 * level); }

constexpr std::uint64_t nodes_at(int level, std::uint64_t byte_count) {
  return std::max<std::uint64_t>(1, divide_up(byte_count, bytes_under(level)));
}

/// Throws InputError if L leaves part of such a message to the sequential mode.
void require_whole_tree(const Config& config, std::uint64_t byte_count);

/// The caller's parameters, with the d of a digest that they trust.
Config config_for(const Digest& trusted, Parameters parameters);

/// With pieces that are reduced no further than this level, so that a Tree can show its chunks.
inline Config observing(Config config, int level) {
  config.piece_levels = std::min(kPieceLevels, level);
  return config;
}

/// The size of a file or disk. Throws InputError for a pipe.
std::uint64_t seekable_size(const InputFile& file);

/// Throws InputError if the file ends before them.
std::string read_bytes(const InputFile& file, std::uint64_t offset, std::uint64_t byte_count);

/// Works on the calling thread.
class LevelCompressor {
 public:
  LevelCompressor(const Config& config, const Execution& execution);

  [[nodiscard]] const Config& config() const { return config_; }

  /// The chunks of the nodes from `first_node` on that take this input. Only the level's last node may be short of
  /// input.
  std::string compress(int level, std::uint64_t first_node, std::string_view input, bool is_root = false);

  /// The same from message bytes, through all the levels up to this one. Needs: none of those nodes is the root.
  std::string reduce(int level, std::uint64_t first_node, std::string_view bytes);

 private:
  Config config_;
  std::shared_ptr<Compressor> compressor_;
};

}  // namespace tercet::md6
