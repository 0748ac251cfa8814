#include "md6/tree/tree.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

namespace tercet::md6 {

void Tree::observe(int level, std::function<void(std::string_view)> observer) {
  assert(level >= config_.piece_levels);
  observed_level_ = level;
  observer_ = std::move(observer);
}

void Tree::add_pieces(std::string_view chunks, Compressor& compressor) {
  if (chunks.empty()) return;
  const int top = std::min(config_.levels, config_.piece_levels);
  for (int level = 1; level <= top; ++level) {
    assert(at(level).waiting.size() % kBlockBytes == 0);
    compress_waiting(level, compressor);  // whole blocks, since it ends where a piece does
    at(level).next_node += chunks.size() / kChunkBytes << (2 * (top - level));
  }
  add_to_level(top + 1, chunks, compressor);
}

void Tree::finish_observed_level(Compressor& compressor) && {
  for (int level = 1; level <= observed_level_; ++level) compress_waiting(level, compressor);
}

Digest Tree::finish(Compressor& compressor, ExtraBits extra) && {
  if (extra.count > 0) add({&extra.byte, 1}, compressor);
  unsigned unused_bits = (8 - extra.count) % 8;
  for (int level = 1;; ++level, unused_bits = 0) {
    const std::string input = std::move(at(level).waiting);
    const std::uint64_t bit_count = input.size() * 8 - unused_bits;
    if (config_.is_sequential(level)) {
      compress(level, input, bit_count, true, compressor);
      return config_.digest_of_root(chain_chunk_);
    }
    if (at(level).next_node == 0 && (level > observed_level_ || input.size() <= kBlockBytes)) {
      // This is all of the level's input, so one call does the rest of the tree.
      const std::string chunks = compressor.reduce(config_, config_.top_rows(level, bit_count), input);
      if (chunks.size() == kChunkBytes) return config_.digest_of_root(chunks);
      level = config_.levels;
      add_to_level(level + 1, chunks, compressor);
    } else if (!input.empty()) {
      compress(level, input, bit_count, false, compressor);
    }
  }
}

Tree::Level& Tree::at(int level) {
  if (std::ssize(levels_) < level) levels_.resize(level);
  return levels_[level - 1];
}

// NOLINTBEGIN(misc-no-recursion): one call deep for each level, of which there are at most 28
void Tree::add_to_level(int level, std::string_view bytes, Compressor& compressor) {
  if (observer_ && level == observed_level_ + 1) observer_(bytes);
  const std::size_t gather = compressor.gather_bytes();
  while (!bytes.empty()) {
    if (at(level).waiting.size() == gather) compress_waiting(level, compressor);
    std::string_view part = bytes.substr(0, gather - at(level).waiting.size());
    if (part.size() == gather && bytes.size() > gather) {
      part = bytes.substr(0, std::min(bytes.size() - 1, compressor.capacity()) / gather * gather);
      compress(level, part, part.size() * 8, false, compressor);
    } else {
      at(level).waiting += part;
    }
    bytes.remove_prefix(part.size());
  }
}

void Tree::compress(int level, std::string_view input, std::uint64_t bit_count, bool ends_hash,
                    Compressor& compressor) {
  const Md6Row row = config_.row({level, at(level).next_node, bit_count}, ends_hash);
  at(level).next_node += row.count;
  if (config_.is_sequential(level)) {
    chain_chunk_ = compressor.chain(config_, row, chain_chunk_, input);
  } else {
    add_to_level(level + 1, compressor.reduce(config_, {&row, 1}, input), compressor);
  }
}

void Tree::compress_waiting(int level, Compressor& compressor) {
  const std::string input = std::exchange(at(level).waiting, {});
  if (!input.empty()) compress(level, input, input.size() * 8, false, compressor);
}
// NOLINTEND(misc-no-recursion)

Digest hash_alone(const Config& config, Message message, Compressor& compressor) {
  Tree tree(config);
  tree.add(whole_bytes_of(message), compressor);
  return std::move(tree).finish(compressor, extra_bits_of(message));
}

}  // namespace tercet::md6
