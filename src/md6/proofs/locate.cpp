// A copy against the tree file of its original, group by group.
#include <algorithm>
#include <array>
#include <mutex>
#include <set>

#include "md6/files/file.hpp"
#include "md6/job.hpp"
#include "md6/proofs/tree_file.hpp"
#include "runtime/text.hpp"
#include "tercet/md6/proofs.hpp"

namespace tercet::md6 {
namespace {

/// Reads the start of a copy, from any thread. What the system cannot read becomes zeros, and its groups are noted.
class TolerantReader {
 public:
  TolerantReader(const InputFile& copy, std::uint64_t byte_count, std::uint64_t group_bytes)
      : copy_(copy), byte_count_(byte_count), group_bytes_(group_bytes) {}

  /// Needs: `offset` is that of a piece or a group.
  std::string_view read(std::uint64_t offset, std::span<char> buffer) {
    buffer = buffer.first(std::min<std::uint64_t>(buffer.size(), byte_count_ - std::min(offset, byte_count_)));
    if (try_to_fill(offset, buffer)) return {buffer.data(), buffer.size()};
    const std::size_t step = std::min<std::uint64_t>(group_bytes_, kPieceBytes);
    for (std::size_t done = 0; done < buffer.size(); done += step) {
      const std::span<char> part = buffer.subspan(done, std::min(step, buffer.size() - done));
      if (part.size() < buffer.size() && try_to_fill(offset + done, part)) continue;
      std::ranges::fill(part, '\0');
      const std::scoped_lock lock(mutex_);
      unreadable_.insert((offset + done) / group_bytes_);
    }
    return {buffer.data(), buffer.size()};
  }

  /// Needs: the reading has ended.
  [[nodiscard]] bool is_unreadable(std::uint64_t group) const { return unreadable_.contains(group); }

 private:
  [[nodiscard]] bool try_to_fill(std::uint64_t offset, std::span<char> buffer) const {
    try {
      if (copy_.read_at(offset, buffer) == buffer.size()) return true;
    } catch (const FileError&) {
      return false;
    }
    throw InputError(copy_.path().string() + ": changed while it was being read");
  }

  const InputFile& copy_;
  std::uint64_t byte_count_;
  std::uint64_t group_bytes_;
  std::mutex mutex_;
  std::set<std::uint64_t> unreadable_;
};

class DamageSearch {
 public:
  DamageSearch(const std::filesystem::path& file, const SavedTree& tree, LevelCompressor& compressor,
               const Execution& execution)
      : copy_(file),
        tree_(tree),
        compressor_(compressor),
        config_(observing(compressor.config(), tree.group_level)),
        size_(seekable_size(copy_)),
        compared_bytes_(size_ >= tree.byte_count ? tree.byte_count : size_ - size_ % tree.group_bytes()),
        reader_(copy_, compared_bytes_, tree.group_bytes()),
        job_(config_, execution, home_device(execution), compared_bytes_) {}

  std::vector<Damage> run() {
    copy_.expect_long_read();
    const std::vector<bool> differs = tree_.group_count() > 1 ? compare_groups() : compare_lone_group();
    for (std::uint64_t group = 0; group < differs.size(); ++group) {
      const std::uint64_t offset = group * tree_.group_bytes();
      const std::uint64_t end = std::min(offset + tree_.group_bytes(), tree_.byte_count);
      if (reader_.is_unreadable(group)) {
        note(offset, end, DamageKind::unreadable);
      } else if (differs[group]) {
        note(offset, end, DamageKind::changed);
      }
    }
    if (size_ < tree_.byte_count) note(compared_bytes_, tree_.byte_count, DamageKind::missing);
    if (size_ > tree_.byte_count) note(tree_.byte_count, size_, DamageKind::extra);
    copy_.require_unchanged();
    return damage_;
  }

  /// The digest vouches for a tree file's length only through the last group. If the copy's own last group gives what
  /// the digest asks for, the copy has the true length.
  bool disproves_length() {
    if (size_ == tree_.byte_count) return false;
    const std::uint64_t last = tree_.group_count() - 1;
    try {
      if (last == 0) return hash_input(config_, Tree(config_), copy_, job_.execution()).digest == tree_.digest;
      if (nodes_at(tree_.group_level, size_) != tree_.group_count()) return false;
      const std::uint64_t offset = last * tree_.group_bytes();
      return tree_.chunks.ends_with(
          compressor_.reduce(tree_.group_level, last, read_bytes(copy_, offset, size_ - offset)));
    } catch (const FileError&) {
      return false;
    }
  }

 private:
  std::vector<bool> compare_groups() {
    std::vector<bool> differs;
    Tree nodes(config_);
    nodes.observe(tree_.group_level, [&](std::string_view chunks) {
      for (; !chunks.empty(); chunks.remove_prefix(kChunkBytes))
        differs.push_back(tree_.chunks.compare(differs.size() * kChunkBytes, kChunkBytes, chunks, 0, kChunkBytes) != 0);
    });
    const auto read = [this](std::uint64_t offset, std::span<char> buffer, const std::stop_token& /*stop*/) {
      return reader_.read(offset, buffer);
    };
    if (compared_bytes_ > 0) job_.add_pieces(nodes, {0, divide_up(compared_bytes_, kPieceBytes)}, {.read = read});
    std::move(nodes).finish_observed_level(job_.home());
    return differs;
  }

  std::vector<bool> compare_lone_group() {
    if (size_ < tree_.byte_count) return {};
    std::string bytes(tree_.byte_count, '\0');
    return {job_.hash(reader_.read(0, bytes)) != tree_.digest};
  }

  void note(std::uint64_t offset, std::uint64_t end, DamageKind kind) {
    Damage* const last = damage_.empty() ? nullptr : &damage_.back();
    if (last != nullptr && last->kind == kind && last->range.offset + last->range.length == offset) {
      last->range.length += end - offset;
    } else {
      damage_.push_back({{offset, end - offset}, kind});
    }
  }

  InputFile copy_;
  const SavedTree& tree_;
  LevelCompressor& compressor_;
  Config config_;
  std::uint64_t size_;
  std::uint64_t compared_bytes_;  ///< The groups that the copy has whole.
  TolerantReader reader_;
  Job job_;
  std::vector<Damage> damage_;
};

}  // namespace

std::string_view damage_name(DamageKind kind) {
  constexpr std::array kNames = {"changed", "unreadable", "missing", "extra"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::vector<Damage> locate_damage(const std::filesystem::path& file, const std::filesystem::path& tree,
                                  const Digest& digest, const Parameters& parameters, const Execution& execution) {
  LevelCompressor compressor(config_for(digest, parameters), execution);
  const SavedTree saved = read_tree(tree, compressor);
  if (saved.digest != digest)
    throw InputError(printable(tree.native()) + ": the tree file is for another digest, " + saved.digest.hex());
  DamageSearch search(file, saved, compressor, execution);
  if (search.disproves_length())
    throw InputError(printable(tree.native()) + ": the tree file is forged: the digest is of a file of another length");
  return search.run();
}

}  // namespace tercet::md6
