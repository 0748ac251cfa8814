#include "md6/files/file.hpp"

#include <condition_variable>
#include <mutex>

#include "md6/job.hpp"

namespace tercet::md6 {
namespace {

constexpr std::string_view kRemoteFile = "md6 file";

template <class FilePointer>
PieceReader reader_at_offsets(const FilePointer& file) {
  return [file](std::uint64_t offset, std::span<char> buffer, const std::stop_token& /*stop*/) {
    return std::string_view(buffer.data(), file->read_at(offset, buffer));
  };
}

/// Workers take turns to read a pipe, each into its own buffer, and hash while the next one reads.
class ReadingTurns {
 public:
  ReadingTurns(InputFile& file, std::uint64_t offset) : file_(file), next_offset_(offset) {}

  std::string_view read(std::uint64_t offset, std::span<char> buffer, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    if (!turn_.wait(lock, stop, [&] { return ended_ || next_offset_ >= offset; })) return {};
    if (next_offset_ > offset)
      throw Error(file_.path().string() + ": a device failed, and a pipe cannot be read again");
    if (ended_) return {};
    lock.unlock();
    const std::size_t count = file_.read(buffer, stop);  // an exception makes the pool stop those who wait
    lock.lock();
    next_offset_ += count;
    ended_ = count < buffer.size();
    lock.unlock();
    turn_.notify_all();
    return {buffer.data(), count};
  }

 private:
  InputFile& file_;
  std::mutex mutex_;
  std::condition_variable_any turn_;
  std::uint64_t next_offset_;
  bool ended_ = false;
};

/// Other ranks find a regular file by its absolute path. Standard input and disks are this machine's own.
RemotePlan remote_plan_for(const Config& config, const InputFile& file) {
  if (!regular_file_size(file.path())) return {};
  return {.kind = std::string(kRemoteFile), .setup = [&] {
            std::error_code unresolved;  // an empty path makes the other ranks stand down
            return pack(config, *file.stamp(), std::filesystem::canonical(file.path(), unresolved).native());
          }};
}

/// Where this rank does not see the same file, a DeviceError leaves the pieces to the ranks that do.
PieceReader reader_of_shared_file(const std::string& path, const FileStamp& stamp) {
  std::string reason = path + " is not the same file on this rank";
  try {
    const auto file = regular_file_size(path) ? std::make_shared<const InputFile>(path) : nullptr;
    if (file && file->stamp() == stamp) {
      file->expect_long_read();
      return reader_at_offsets(file);
    }
  } catch (const FileError& error) {
    reason = error.what();
  }
  return [reason](std::uint64_t, std::span<char>, const std::stop_token&) -> std::string_view {
    throw DeviceError(reason);
  };
}

/// Appends all that follows the file's first piece, and returns the file's length.
std::uint64_t add_later_pieces(Job& job, Tree& tree, InputFile& file) {
  std::uint64_t offset = kPieceBytes;
  if (file.stamp() && file.stamp()->size >= offset) {
    // The last of these pieces is partial or empty, unless the file is longer than it claims.
    const PieceRange pieces{1, file.stamp()->size / kPieceBytes + 1};
    offset +=
        job.add_pieces(tree, pieces, {.read = reader_at_offsets(&file), .remote = remote_plan_for(job.config(), file)});
    file.seek(offset);
    if (offset < pieces.end * kPieceBytes) return offset;
    file.require_unchanged();
  }
  ReadingTurns turns(file, offset);
  return offset + job.add_pieces(tree, {.first = offset / kPieceBytes},
                                 {.read = std::bind_front(&ReadingTurns::read, &turns), .seekable = false});
}

}  // namespace

HashedInput hash_input(const Config& config, Tree tree, InputFile& file, const Execution& execution) {
  Job job(config, execution, home_device(execution), file.stamp() ? file.stamp()->size : 0);
  const auto buffer = std::make_unique_for_overwrite<ReadBuffer<kPieceBytes>>();
  std::uint64_t byte_count = 0;
  const auto add_whole_piece = [&] {
    const std::size_t count = file.read(buffer->bytes, execution.stop);
    job.add_here(tree, {buffer->bytes.data(), count});
    byte_count += count;
    return count == kPieceBytes;
  };

  // Only reading tells whether there is more than one piece, which may hold the root.
  if (add_whole_piece()) {
    file.expect_long_read();
    if (config.levels > 0) {
      byte_count = add_later_pieces(job, tree, file);
    } else {
      while (add_whole_piece()) file.require_unchanged();
    }
  }
  file.require_unchanged();
  job.announce_home();
  return {std::move(tree).finish(job.home()), byte_count};
}

Digest hash_file(const std::filesystem::path& path, const Parameters& parameters, const Execution& execution) {
  const Config config(parameters);
  InputFile file(path);
  return hash_input(config, Tree(config), file, execution).digest;
}

RemoteKind remote_file_kind() {
  return {std::string(kRemoteFile), [](std::string_view setup) {
            Config config;
            FileStamp stamp;
            std::string path;
            unpack(setup, config, stamp, path);
            return piece_workers(config, {.read = reader_of_shared_file(path, stamp)});
          }};
}

}  // namespace tercet::md6
