// MD6's mode of operation for input that arrives in order: a little waiting input for each level.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "md6/tree/compressor.hpp"

namespace tercet::md6 {

/// A value: a copy goes on by itself. Each level keeps back the end of its input, because only finish() knows which
/// node is padded and which is the root. Every call on one tree needs the same kind of compressor.
class Tree {
 public:
  explicit Tree(const Config& config) : config_(config), levels_(1) {}

  /// Shows all the chunks that a level gives, in order, unless that level's one node is the root.
  /// Needs: nothing has been added yet; `level` is at least Config::piece_levels.
  void observe(int level, std::function<void(std::string_view chunks)> observer);

  /// Appends to the message.
  void add(std::string_view bytes, Compressor& compressor) { add_to_level(1, bytes, compressor); }

  /// Appends pieces that were reduced elsewhere by Config::piece_rows().
  /// Needs: the message so far is whole pieces; nothing follows a partial piece; none of the chunks is the root.
  void add_pieces(std::string_view chunks, Compressor& compressor);

  /// Ends the message without a root: carries what waits up to the observed level.
  void finish_observed_level(Compressor& compressor) &&;

  /// The digest of the message followed by `extra`.
  Digest finish(Compressor& compressor, ExtraBits extra = {}) &&;

 private:
  struct Level {
    std::string waiting;
    std::uint64_t next_node = 0;
  };

  Level& at(int level);
  void add_to_level(int level, std::string_view bytes, Compressor& compressor);
  /// Compresses the next input of a level, and hands the chunks on.
  void compress(int level, std::string_view input, std::uint64_t bit_count, bool ends_hash, Compressor& compressor);
  void compress_waiting(int level, Compressor& compressor);

  Config config_;
  std::vector<Level> levels_;
  int observed_level_ = 0;
  std::function<void(std::string_view)> observer_;
  std::string chain_chunk_ = std::string(kChunkBytes, '\0');  ///< The latest of the sequential mode.
};

/// Hashes a message on the calling thread.
Digest hash_alone(const Config& config, Message message, Compressor& compressor);

}  // namespace tercet::md6
