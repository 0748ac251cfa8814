// A range proof: the leaves that hold a range and the message's last leaf, then level by level the chunks of their
// ancestors' other children. The last leaf is there because only its padding count vouches for the length.
#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "md6/proofs/stored_format.hpp"
#include "md6/proofs/tree_file.hpp"
#include "runtime/text.hpp"
#include "tercet/md6/proofs.hpp"

namespace tercet::md6 {
namespace {

constexpr std::size_t kProofHeaderBytes = 48;
// Three leaves beyond the range, and on each of 26 levels three siblings for each of three edges.
static_assert(kProofHeaderBytes + 3 * kBlockBytes + 26 * 9 * kChunkBytes <= kMaxProofOverhead);

/// The next part of a proof: the chunks of a level's nodes from `first` to `end`, or for level 0 those bytes of the
/// message. It need last only until the next call.
using ProofSource = std::function<std::string_view(int level, std::uint64_t first, std::uint64_t end)>;

/// Neighbouring nodes of a level.
struct ChunkRun {
  std::uint64_t first = 0;
  std::string chunks;

  [[nodiscard]] std::uint64_t end() const { return first + chunks.size() / kChunkBytes; }
};

void require_possible(ByteRange range) {
  if (range.length > kMaxRangeBytes)
    throw UsageError(fmt::format("a proof holds at most 1 GiB, not {} bytes: ask for several", range.length));
  if (range.offset >> 61 != 0) throw UsageError("the range lies past the longest message that MD6 takes");
}

bool lies_within(ByteRange range, std::uint64_t byte_count) { return range.offset + range.length <= byte_count; }

/// The range's leaves, and the last one: one run or two.
std::vector<ChunkRun> compress_leaves(LevelCompressor& compressor, std::uint64_t byte_count, ByteRange range,
                                      const ProofSource& take) {
  const std::uint64_t count = nodes_at(1, byte_count);
  std::vector<ChunkRun> runs;
  const auto add_run = [&](std::uint64_t first, std::uint64_t end) {
    const std::string_view bytes = take(0, first * kBlockBytes, std::min(end * kBlockBytes, byte_count));
    runs.push_back({first, compressor.compress(1, first, bytes, count == 1)});
  };
  if (range.length > 0) add_run(range.offset / kBlockBytes, divide_up(range.offset + range.length, kBlockBytes));
  if (runs.empty() || runs.back().end() < count) add_run(count - 1, count);
  return runs;
}

/// Widens the runs to all the children of their parents, and joins those that share a parent.
/// Needs: the last run ends the level, so that none of its parent's children follows it.
std::vector<ChunkRun> add_siblings(int level, const std::vector<ChunkRun>& runs, const ProofSource& take) {
  std::vector<ChunkRun> children;
  const auto fill_until = [&](std::uint64_t end) {
    if (children.back().end() < end) children.back().chunks += take(level, children.back().end(), end);
  };
  for (const ChunkRun& run : runs) {
    const std::uint64_t eldest = run.first - run.first % 4;
    if (children.empty() || eldest >= children.back().end()) {
      if (!children.empty()) fill_until(divide_up(children.back().end(), 4) * 4);
      children.push_back({eldest});
    }
    fill_until(run.first);
    children.back().chunks += run.chunks;
  }
  return children;
}

/// Proving and verifying both go this way, so the order of a proof's parts is written once.
Digest digest_from_proof(LevelCompressor& compressor, std::uint64_t byte_count, ByteRange range,
                         const ProofSource& take) {
  std::vector<ChunkRun> runs = compress_leaves(compressor, byte_count, range, take);
  for (int level = 1; nodes_at(level, byte_count) > 1; ++level) {
    runs = add_siblings(level, runs, take);
    const bool is_root = nodes_at(level + 1, byte_count) == 1;
    for (ChunkRun& run : runs)
      run = {run.first / 4, compressor.compress(level + 1, run.first / 4, run.chunks, is_root)};
  }
  return compressor.config().digest_of_root(runs.front().chunks);
}

}  // namespace

std::string prove_range(const std::filesystem::path& file, ByteRange range, const std::filesystem::path& tree,
                        const Parameters& parameters, const Execution& execution) {
  require_possible(range);
  const Config config(parameters);
  InputFile input(file);
  const std::string shown = printable(file.native());
  const std::uint64_t size = seekable_size(input);
  if (!lies_within(range, size))
    throw InputError(
        fmt::format("{} has {} bytes, and the range ends at {}", shown, size, range.offset + range.length));
  LevelCompressor compressor(config, execution);
  const SavedTree saved = tree.empty() ? hash_with_tree(config, input, execution) : read_tree(tree, compressor);
  if (saved.byte_count != size)
    throw InputError(fmt::format("{} has {} bytes, but its tree is for {}", shown, size, saved.byte_count));
  const std::vector<std::string> upper_levels = levels_above(saved, compressor);

  std::string proof = stored_header(kProofFormat, config);
  proof.reserve(range.length + kMaxProofOverhead);
  for (const std::uint64_t word : {size, range.offset, range.length}) append_word(proof, word);
  const auto take = [&](int level, std::uint64_t first, std::uint64_t end) {
    const std::size_t start = proof.size();
    if (level == 0) {
      for (; first < end; first += kPieceBytes) proof += read_bytes(input, first, std::min(kPieceBytes, end - first));
    } else if (level < saved.group_level) {  // in a group that holds one of the leaves
      const std::uint64_t offset = first * bytes_under(level);
      proof +=
          compressor.reduce(level, first, read_bytes(input, offset, std::min(end * bytes_under(level), size) - offset));
    } else {
      const std::string& chunks =
          level == saved.group_level ? saved.chunks : upper_levels[level - saved.group_level - 1];
      proof.append(chunks, first * kChunkBytes, (end - first) * kChunkBytes);
    }
    return std::string_view(proof).substr(start);
  };
  if (digest_from_proof(compressor, size, range, take) != saved.digest) {
    input.require_unchanged();
    throw InputError(shown + " differs from its tree in a group that the proof needs: those of the range, or the last");
  }
  return proof;
}

std::string_view verify_proof(std::string_view proof, const Digest& digest, ByteRange range,
                              const Parameters& parameters, const Execution& execution) {
  require_possible(range);
  LevelCompressor compressor(config_for(digest, parameters), execution);
  StoredReader reader(proof, kProofFormat, compressor.config());
  const std::uint64_t byte_count = reader.take_message_bytes();
  if (const ByteRange claimed{reader.take_word(), reader.take_word()}; claimed != range) {
    reader.refuse(
        fmt::format("is for the range {}:{}, not {}:{}", claimed.offset, claimed.length, range.offset, range.length));
  }
  if (!lies_within(range, byte_count)) reader.refuse("is of a file that ends before the range does");
  const auto take = [&](int level, std::uint64_t first, std::uint64_t end) {
    return reader.take((end - first) * (level == 0 ? 1 : kChunkBytes));
  };
  const Digest found = digest_from_proof(compressor, byte_count, range, take);
  reader.require_end();
  if (found != digest) reader.refuse("does not give this digest: it is damaged or forged, or for another file or key");
  return range.length == 0 ? std::string_view()
                           : proof.substr(kProofHeaderBytes + range.offset % kBlockBytes, range.length);
}

}  // namespace tercet::md6
