#include "md6/proofs/levels.hpp"

#include <fmt/core.h>

#include <cassert>

#include "md6/job.hpp"

namespace tercet::md6 {

void require_whole_tree(const Config& config, std::uint64_t byte_count) {
  int root_level = 1;
  while (nodes_at(root_level, byte_count) > 1) ++root_level;
  if (root_level <= config.levels) return;
  throw InputError(fmt::format(
      "with L = {}, a file of {} bytes is hashed sequentially, which allows no tree file or proof; it needs L >= {}",
      config.levels, byte_count, root_level));
}

Config config_for(const Digest& trusted, Parameters parameters) {
  parameters.digest_bits = trusted.bit_count();
  return Config(parameters);
}

std::uint64_t seekable_size(const InputFile& file) {
  if (!file.stamp()) throw InputError(file.path().string() + ": this needs a file or a disk, not a pipe");
  return file.stamp()->size;
}

std::string read_bytes(const InputFile& file, std::uint64_t offset, std::uint64_t byte_count) {
  std::string bytes(byte_count, '\0');
  if (file.read_at(offset, bytes) < byte_count)
    throw InputError(file.path().string() + ": changed while it was being read");
  return bytes;
}

LevelCompressor::LevelCompressor(const Config& config, const Execution& execution)
    : config_(config), compressor_(make_compressor(home_device(execution))) {
  compressor_->stop_on(execution.stop);
}

std::string LevelCompressor::compress(int level, std::uint64_t first_node, std::string_view input, bool is_root) {
  assert(!config_.is_sequential(level) && (!is_root || input.size() <= kBlockBytes));
  std::string chunks;
  do {
    const std::string_view part = input.substr(0, compressor_->capacity());
    const Md6Row row = config_.row({level, first_node + chunks.size() / kChunkBytes, part.size() * 8}, is_root);
    chunks += compressor_->reduce(config_, {&row, 1}, part);
    input.remove_prefix(part.size());
  } while (!input.empty());
  return chunks;
}

std::string LevelCompressor::reduce(int level, std::uint64_t first_node, std::string_view bytes) {
  std::string chunks;
  for (int next = 1; next <= level; ++next)
    chunks = compress(next, first_node << (2 * (level - next)), next == 1 ? bytes : chunks);
  return chunks;
}

}  // namespace tercet::md6
