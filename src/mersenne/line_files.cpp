#include "mersenne/line_files.hpp"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <sstream>
#include <string_view>

#include "runtime/files.hpp"
#include "tercet/error.hpp"

namespace tercet::mersenne {
namespace {

std::string read_from(const std::filesystem::path& file, std::uint64_t offset) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream.seekg(static_cast<std::streamoff>(offset))) throw_file_error(file, errno);
  std::ostringstream text;
  text << stream.rdbuf();
  return std::move(text).str();
}

}  // namespace

std::uint64_t size_of_file(const std::filesystem::path& file) {
  std::error_code error;
  const std::uint64_t size = std::filesystem::file_size(file, error);
  return error ? 0 : size;
}

std::string end_of_file(const std::filesystem::path& file) {
  constexpr std::uint64_t kMostBytes = 1 << 20;
  const std::uint64_t size = size_of_file(file);
  try {
    return size == 0 ? "" : read_from(file, size - std::min(size, kMostBytes));
  } catch (const FileError&) {
    return "";
  }
}

void append_once(const std::filesystem::path& file, const Appendix& appendix) {
  if (appendix.lines.empty()) return;
  const std::uint64_t size = size_of_file(file);
  const std::uint64_t offset = size < appendix.offset ? 0 : appendix.offset;  // a shorter file has been replaced
  // With the byte before the offset, which tells whether a line ends there.
  const std::string tail = size == 0 ? "" : read_from(file, std::max<std::uint64_t>(offset, 1) - 1);
  std::string_view unread = std::string_view(tail).substr(offset == 0 ? 0 : 1);

  std::string_view missing = appendix.lines;
  while (!missing.empty()) {
    const std::string_view line = missing.substr(0, missing.find('\n') + 1);
    const std::size_t found = unread.find(line);
    if (found == std::string_view::npos) break;
    unread.remove_prefix(found + line.size());
    missing.remove_prefix(line.size());
  }
  const std::string_view unfinished = unread.substr(unread.rfind('\n') + 1);
  if (!unfinished.empty() && missing.starts_with(unfinished)) {
    append_file(file, missing.substr(unfinished.size()));
  } else {
    // Even with nothing missing, this syncs what a killed process wrote.
    const bool ends_line = tail.empty() || tail.ends_with('\n') || missing.empty();
    append_file(file, ends_line ? missing : "\n" + std::string(missing));
  }
}

void append_lines(const std::filesystem::path& file, const std::string& lines) {
  append_once(file, {size_of_file(file), lines});
}

}  // namespace tercet::mersenne
