#include "runtime/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "runtime/text.hpp"
#include "tercet/error.hpp"

namespace tercet {
namespace {

namespace fs = std::filesystem;

void check_call(std::int64_t result, const fs::path& path) {
  if (result < 0) throw_file_error(path, errno);
}

struct stat status_of(int descriptor, const fs::path& path) {
  struct stat status = {};
  check_call(fstat(descriptor, &status), path);
  return status;
}

std::string read_to_end(int descriptor, const fs::path& path, std::uint64_t max_bytes) {
  const auto check_size = [&](std::uint64_t size) {
    if (size > max_bytes)
      throw InputError(fmt::format("{}: larger than the limit of {} bytes", path.string(), max_bytes));
  };
  std::string content;
  if (const struct stat status = status_of(descriptor, path); S_ISREG(status.st_mode)) {
    check_size(status.st_size);
    content.reserve(status.st_size);
  }
  std::array<char, 1 << 16> block{};
  for (;;) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor, block.data(), block.size()));
    check_call(count, path);
    if (count == 0) return content;
    check_size(content.size() + count);
    content.append(block.data(), count);
  }
}

void sync_folder_of(const fs::path& path) {
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  Descriptor(folder, O_RDONLY | O_DIRECTORY).sync(folder);
}

// Whether we hold the lock of the file that `path` names now; the writer before us has renamed the one it held.
bool lock_as(const Descriptor& file, const fs::path& path) {
  TEMP_FAILURE_RETRY(flock(file.get(), LOCK_EX));  // fails only where the file system has no locks
  struct stat named = {};
  return stat(path.c_str(), &named) == 0 && named.st_ino == status_of(file.get(), path).st_ino;
}

}  // namespace

void throw_file_error(const fs::path& path, int error_number) {
  throw FileError(fmt::format("{}: {}", printable(path.string()), std::generic_category().message(error_number)),
                  error_number);
}

Descriptor::Descriptor(const fs::path& path, int flags)
    : Descriptor(static_cast<int>(TEMP_FAILURE_RETRY(open(path.c_str(), flags | O_CLOEXEC, 0666))), path) {}

Descriptor::Descriptor(int number, const fs::path& path) : number_(number) { check_call(number_, path); }

Descriptor::~Descriptor() { close(number_); }

void Descriptor::write(std::string_view content, const fs::path& path) const {
  while (!content.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(number_, content.data(), content.size()));
    check_call(count, path);
    content.remove_prefix(count);
  }
}

// EINVAL: the thing cannot be synced, as with a pipe, or a folder on some network file systems.
void Descriptor::sync(const fs::path& path) const {
  if (fsync(number_) < 0 && errno != EINVAL) throw_file_error(path, errno);
}

std::string read_file(const fs::path& path, std::uint64_t max_bytes) {
  return read_to_end(Descriptor(path, O_RDONLY).get(), path, max_bytes);
}

std::optional<std::string> read_file_if_present(const fs::path& path, std::uint64_t max_bytes) {
  try {
    return read_file(path, max_bytes);
  } catch (const FileError& error) {
    if (error.error_number() != ENOENT) throw;
    return std::nullopt;
  }
}

std::string read_standard_input(std::uint64_t max_bytes) {
  return read_to_end(STDIN_FILENO, "standard input", max_bytes);
}

void replace_file(const fs::path& path, std::string_view content) {
  struct stat old = {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    Descriptor(path, O_WRONLY).write(content, path);
    return;
  }
  const fs::path target = exists ? fs::canonical(path) : path;
  const fs::path temporary = target.string() + ".tmp-tercet";
  try {
    std::optional<Descriptor> file;
    while (!lock_as(file.emplace(temporary, O_WRONLY | O_CREAT | O_NOFOLLOW), temporary)) {
    }
    try {
      check_call(ftruncate(file->get(), 0), path);
      if (exists) fchmod(file->get(), old.st_mode & 07777);  // fails only where the file system has no modes
      file->write(content, path);
      file->sync(path);
      check_call(rename(temporary.c_str(), target.c_str()), path);
    } catch (const FileError&) {
      unlink(temporary.c_str());
      throw;
    }
  } catch (const FileError& error) {
    throw_file_error(path, error.error_number());  // under the name that the user knows
  }
  sync_folder_of(target);
}

void append_file(const fs::path& path, std::string_view content) {
  const Descriptor file(path, O_WRONLY | O_CREAT | O_APPEND);
  const off_t old_size = status_of(file.get(), path).st_size;
  try {
    file.write(content, path);
    file.sync(path);
  } catch (const FileError&) {
    [[maybe_unused]] const int result = ftruncate(file.get(), old_size);  // the first failure is the one to report
    throw;
  }
  if (old_size == 0) sync_folder_of(path);
}

void remove_file(const fs::path& path) {
  if (unlink(path.c_str()) == 0) {
    sync_folder_of(path);
  } else if (errno != ENOENT) {
    throw_file_error(path, errno);
  }
}

void rename_file(const fs::path& from, const fs::path& to) {
  check_call(rename(from.c_str(), to.c_str()), from);
  sync_folder_of(to);
}

}  // namespace tercet
