// Whole-file reads, and writes of the program's own state (caches, a work folder) that survive a crash or a full disk.
// Failures throw FileError, naming the file. Outputs that a user names go through output_file.hpp.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace tercet {

/// Throws FileError("PATH: reason") for this value of errno.
[[noreturn]] void throw_file_error(const std::filesystem::path& path, int error_number);

/// An open POSIX file descriptor, closed on destruction.
class Descriptor {
 public:
  /// Opens with O_CLOEXEC added to these flags.
  Descriptor(const std::filesystem::path& path, int flags);
  /// Takes what a system call returned; throws for errno if that is -1.
  Descriptor(int number, const std::filesystem::path& path);
  ~Descriptor();
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  [[nodiscard]] int get() const { return number_; }
  /// `path` is for the message.
  void write(std::string_view content, const std::filesystem::path& path) const;
  void sync(const std::filesystem::path& path) const;

 private:
  int number_;
};

/// Reads to the end, whatever size the file claims. Throws InputError past `max_bytes`, at once where the size is
/// known.
std::string read_file(const std::filesystem::path& path, std::uint64_t max_bytes);
/// The same, but nothing if there is no such file.
std::optional<std::string> read_file_if_present(const std::filesystem::path& path, std::uint64_t max_bytes);
std::string read_standard_input(std::uint64_t max_bytes);

/// After any failure the file holds either all of its old content or all of the new, which is on the disk when this
/// returns. Keeps the file's permissions, and writes through a symbolic link. A device or pipe is simply written to.
/// The temporary file is PATH.tmp-tercet, so one that a crash leaves behind is reused; writers take turns on it.
void replace_file(const std::filesystem::path& path, std::string_view content);

/// Appends and syncs, creating the file if need be. A failed write is cut off again; a crash can leave part of it.
void append_file(const std::filesystem::path& path, std::string_view content);

/// Both sync the folder. Removing a file that is not there is no error.
void remove_file(const std::filesystem::path& path);
void rename_file(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace tercet
