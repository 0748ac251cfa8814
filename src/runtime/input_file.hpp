// A file, pipe or device that is read once to its end, by any number of threads. Failures throw FileError.
// It is never mapped, so a file that shrinks is an error and not a SIGBUS.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <stop_token>
#include <string>

#include "runtime/files.hpp"

namespace tercet {

/// What changes when a file is written to.
struct FileStamp {
  std::uint64_t size = 0;  ///< As the system claims it. Files of /proc claim too little, and those of /sys too much.
  std::int64_t modified_ns = 0;

  bool operator==(const FileStamp&) const = default;
};

/// A buffer to read into. Its alignment matters: on Zen 3 the system copies four times more slowly to an address 16
/// bytes into a page, which is where malloc puts a large block.
template <std::size_t kSize>
struct ReadBuffer {
  static constexpr std::size_t kAlignment = 64;
  alignas(kAlignment) std::array<char, kSize> bytes;
};

class InputFile {
 public:
  /// "-" is standard input, from where it stands. A folder is an error.
  explicit InputFile(std::filesystem::path path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] bool is_standard_input() const { return !owned_; }
  /// As the file was when it was opened. A regular file or a disk has one, and only those can be read at an offset.
  [[nodiscard]] const std::optional<FileStamp>& stamp() const { return stamp_; }

  /// Fills the buffer with the next bytes, and returns fewer only at the end. Sleeps while a pipe is empty; a stop
  /// request then throws Cancelled.
  std::size_t read(std::span<char> buffer, const std::stop_token& stop);
  /// The same at an offset, from any thread. Does not move the place that read() goes on from.
  [[nodiscard]] std::size_t read_at(std::uint64_t offset, std::span<char> buffer) const;
  /// Makes read() go on from an offset. Needs: a stamp.
  void seek(std::uint64_t offset);

  /// Asks the system for a long read-ahead, or a large pipe.
  void expect_long_read() const;
  /// Throws InputError if the stamp is no longer true.
  void require_unchanged() const;

 private:
  std::filesystem::path path_;
  std::optional<Descriptor> owned_;
  int descriptor_ = 0;
  std::optional<FileStamp> stamp_;
  std::uint64_t start_ = 0;  ///< Where standard input stood.
  bool is_regular_ = false;
  bool ended_ = false;  ///< A terminal would give more after its end.
};

/// The size that a regular file claims, without opening it; nothing for any other path.
std::optional<std::uint64_t> regular_file_size(const std::filesystem::path& path);

}  // namespace tercet
