#include "runtime/input_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cassert>
#include <cerrno>

#include "tercet/error.hpp"

namespace tercet {
namespace {

struct stat status_of_input(int descriptor, const std::filesystem::path& path) {
  struct stat status{};
  if (::fstat(descriptor, &status) != 0) throw_file_error(path, errno);
  return status;
}

FileStamp stamp_of_input(const struct stat& status, std::uint64_t start) {
  return {.size = std::max<std::uint64_t>(status.st_size, start) - start,
          .modified_ns = static_cast<std::int64_t>(status.st_mtim.tv_sec * 1'000'000'000ULL + status.st_mtim.tv_nsec)};
}

void wait_for_input(int descriptor, const std::stop_token& stop) {
  constexpr int kPatienceMs = 100;
  pollfd wanted{.fd = descriptor, .events = POLLIN, .revents = 0};
  while (!stop.stop_requested()) {
    const int ready = ::poll(&wanted, 1, stop.stop_possible() ? kPatienceMs : -1);
    if (ready > 0 || (ready < 0 && errno != EINTR)) return;  // the read will name an error
  }
  throw Cancelled();
}

}  // namespace

InputFile::InputFile(std::filesystem::path path) : path_(std::move(path)) {
  if (path_.native() != "-") descriptor_ = owned_.emplace(path_, O_RDONLY | O_NOCTTY).get();
  struct stat status = status_of_input(descriptor_, path_);
  if (S_ISDIR(status.st_mode)) throw_file_error(path_, EISDIR);
  is_regular_ = S_ISREG(status.st_mode);
  if (!is_regular_ && !S_ISBLK(status.st_mode)) return;

  const off_t start = ::lseek(descriptor_, 0, SEEK_CUR);
  if (start < 0) return;  // some regular files of FUSE and of the kernel are streams
  start_ = start;
  if (!is_regular_) {
    status.st_size = std::max<off_t>(0, ::lseek(descriptor_, 0, SEEK_END));  // a disk claims 0
    seek(0);
  }
  stamp_ = stamp_of_input(status, start_);
}

std::size_t InputFile::read(std::span<char> buffer, const std::stop_token& stop) {
  std::size_t filled = 0;
  while (filled < buffer.size() && !ended_) {
    if (!stamp_) wait_for_input(descriptor_, stop);
    const ssize_t count = ::read(descriptor_, buffer.data() + filled, buffer.size() - filled);
    if (count < 0 && errno != EINTR && (errno != EAGAIN || stamp_)) throw_file_error(path_, errno);
    ended_ = count == 0;
    filled += std::max<ssize_t>(count, 0);
  }
  return filled;
}

std::size_t InputFile::read_at(std::uint64_t offset, std::span<char> buffer) const {
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    const ssize_t count = ::pread(descriptor_, buffer.data() + filled, buffer.size() - filled,
                                  static_cast<off_t>(start_ + offset + filled));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw_file_error(path_, errno);
    filled += std::max<ssize_t>(count, 0);
  }
  return filled;
}

void InputFile::seek(std::uint64_t offset) {
  assert(stamp_);
  if (::lseek(descriptor_, static_cast<off_t>(start_ + offset), SEEK_SET) < 0) throw_file_error(path_, errno);
}

void InputFile::expect_long_read() const {
  // Both are advice: reading works as well if they are refused.
  if (stamp_) {
    ::posix_fadvise(descriptor_, 0, 0, POSIX_FADV_SEQUENTIAL);
  } else {
    constexpr int kPipeBytes = 1 << 20;  // the most that Linux grants by default
    if (::fcntl(descriptor_, F_GETPIPE_SZ) < kPipeBytes) ::fcntl(descriptor_, F_SETPIPE_SZ, kPipeBytes);
  }
}

void InputFile::require_unchanged() const {
  if (is_regular_ && stamp_ && stamp_of_input(status_of_input(descriptor_, path_), start_) != stamp_) {
    throw InputError(path_.string() + ": changed while it was being read");
  }
}

std::optional<std::uint64_t> regular_file_size(const std::filesystem::path& path) {
  struct stat status{};
  if (path.native() == "-" || ::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return status.st_size;
}

}  // namespace tercet
