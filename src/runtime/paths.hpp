// What std::filesystem does not tell about a path.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tercet {

/// Whether a shell pattern matches the whole path. Only a slash matches a slash; a leading dot is not special.
bool matches_pattern(const std::string& pattern, const char* path);

/// A number that tells file systems apart, after any symbolic link; nothing if there is no such file.
std::optional<std::uint64_t> file_system_of(const std::string& path);

}  // namespace tercet
