#include "md6/proofs/tree_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "md6/files/file.hpp"
#include "md6/proofs/stored_format.hpp"
#include "runtime/output_file.hpp"
#include "runtime/text.hpp"
#include "tercet/md6/proofs.hpp"

namespace tercet::md6 {
namespace {

constexpr int kLeastGroupLevel = 2;
constexpr int kMostGroupLevel = 9;
static_assert(bytes_under(kLeastGroupLevel) == kMinGroupBytes && bytes_under(kMostGroupLevel) == kMaxGroupBytes);

/// The header, the digest and the CRC take less room than two chunks.
constexpr std::uint64_t kMaxGroups = kMaxTreeBytes / kChunkBytes - 2;

std::optional<int> level_of_group(std::uint64_t group_bytes) {
  for (int level = kLeastGroupLevel; level <= kMostGroupLevel; ++level) {
    if (bytes_under(level) == group_bytes) return level;
  }
  return std::nullopt;
}

int choose_group_level(std::uint64_t group_bytes, std::uint64_t byte_count) {
  if (group_bytes == 0) {
    int level = kPieceLevels;
    while (level < kMostGroupLevel && nodes_at(level, byte_count) * kChunkBytes > kMaxTreeBytes / 4) ++level;
    return level;
  }
  if (const std::optional<int> level = level_of_group(group_bytes)) return *level;
  throw UsageError(fmt::format("a group has 2, 8, 32, 128 or 512 KiB, or 2, 8 or 32 MiB, not {} bytes", group_bytes));
}

void require_few_groups(std::uint64_t count) {
  if (count > kMaxGroups)
    throw InputError("the tree file would be larger than the limit of 1 GiB: choose larger groups");
}

/// With the two names swapped, the data would be lost.
void require_replaceable(const std::filesystem::path& tree) {
  if (regular_file_size(tree).value_or(0) == 0) return;
  std::string mark(kTreeFormat.mark.size(), '\0');
  InputFile(tree).read(mark, {});
  if (mark != kTreeFormat.mark)
    throw UsageError(printable(tree.native()) + " is there and is not a tree file, so it is not replaced");
}

}  // namespace

SavedTree hash_with_tree(Config config, InputFile& file, const Execution& execution, std::uint64_t group_bytes) {
  const std::uint64_t claimed_bytes = file.stamp().value_or(FileStamp{}).size;
  SavedTree saved{.group_level = choose_group_level(group_bytes, claimed_bytes)};
  require_whole_tree(config, claimed_bytes);
  require_few_groups(nodes_at(saved.group_level, claimed_bytes));
  saved.chunks.reserve(nodes_at(saved.group_level, claimed_bytes) * kChunkBytes);

  config = observing(config, saved.group_level);
  Tree tree(config);
  tree.observe(saved.group_level, [&](std::string_view chunks) {
    require_few_groups((saved.chunks.size() + chunks.size()) / kChunkBytes);
    saved.chunks += chunks;
  });
  const HashedInput hashed = hash_input(config, std::move(tree), file, execution);
  require_whole_tree(config, hashed.byte_count);
  saved.byte_count = hashed.byte_count;
  saved.digest = hashed.digest;
  return saved;
}

std::string encode_tree(const SavedTree& tree, const Config& config) {
  std::string bytes = stored_header(kTreeFormat, config);
  bytes.reserve(tree.chunks.size() + 2 * kChunkBytes);
  append_word(bytes, tree.byte_count);
  append_word(bytes, tree.group_bytes());
  bytes += tree.digest.hex();
  bytes += tree.chunks;
  append_word(bytes, crc32_of(bytes));
  return bytes;
}

SavedTree decode_tree(std::string_view bytes, LevelCompressor& compressor) {
  const Config& config = compressor.config();
  StoredReader reader(bytes, kTreeFormat, config);
  SavedTree tree{.byte_count = reader.take_message_bytes()};
  const std::optional<int> group_level = level_of_group(reader.take_word());
  if (!group_level) reader.refuse("is damaged: its groups have no possible size");
  tree.group_level = *group_level;
  const std::string_view digest_field = reader.take(divide_up(config.digest_bits, 4));
  if (tree.group_count() > 1) tree.chunks = reader.take(tree.group_count() * kChunkBytes);
  const std::uint64_t crc = reader.take_word();
  reader.require_end();
  if (crc != crc32_of(bytes.substr(0, bytes.size() - 8))) reader.refuse("is damaged");

  try {
    tree.digest = parse_digest(digest_field, config.digest_bits);
  } catch (const UsageError&) {
    reader.refuse("is damaged: it holds no digest");
  }
  if (tree.group_count() > 1 && config.digest_of_root(levels_above(tree, compressor).back()) != tree.digest)
    reader.refuse("does not give its own digest: it is forged, or was made with another key");
  return tree;
}

SavedTree read_tree(const std::filesystem::path& path, LevelCompressor& compressor) {
  const std::string bytes = path == "-" ? read_standard_input(kMaxTreeBytes) : read_file(path, kMaxTreeBytes);
  try {
    return decode_tree(bytes, compressor);
  } catch (const InputError& error) {
    throw InputError(printable(path.native()) + ": " + error.what());
  }
}

std::vector<std::string> levels_above(const SavedTree& tree, LevelCompressor& compressor) {
  std::vector<std::string> levels;
  for (std::string_view input = tree.chunks; input.size() > kChunkBytes; input = levels.back()) {
    const int level = tree.group_level + 1 + static_cast<int>(levels.size());
    levels.push_back(compressor.compress(level, 0, input, input.size() <= kBlockBytes));
  }
  return levels;
}

Digest write_tree(const std::filesystem::path& file, const std::filesystem::path& tree, const Parameters& parameters,
                  const Execution& execution, std::uint64_t group_bytes) {
  const Config config(parameters);
  check_extension(tree, {});
  InputFile input(file);
  OutputFile output(tree, {file});
  require_replaceable(tree);
  const SavedTree saved = hash_with_tree(config, input, execution, group_bytes);
  output.commit(encode_tree(saved, config));
  return saved.digest;
}

}  // namespace tercet::md6
