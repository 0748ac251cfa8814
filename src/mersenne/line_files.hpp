// Files of lines that only ever grow, and that other programs may append to as well.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace tercet::mersenne {

struct Appendix {
  std::uint64_t offset = 0;  ///< The size of the file before any of these lines can have been written.
  std::string lines;

  bool operator==(const Appendix&) const = default;
};

/// 0 if there is no such file.
std::uint64_t size_of_file(const std::filesystem::path& file);

/// The last mebibyte or less, for a look at what wrote the file. Empty if it is no regular file, or cannot be read.
std::string end_of_file(const std::filesystem::path& file);

/// Appends those of the lines that do not yet follow the offset, and completes one that a crash cut short. So it does
/// the same however often it is interrupted and repeated, even if other programs append in between.
void append_once(const std::filesystem::path& file, const Appendix& appendix);

/// Appends whole lines, starting a new line if the file does not end with one.
void append_lines(const std::filesystem::path& file, const std::string& lines);

}  // namespace tercet::mersenne
