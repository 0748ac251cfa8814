#include "runtime/paths.hpp"

#include <fnmatch.h>
#include <sys/stat.h>

namespace tercet {

bool matches_pattern(const std::string& pattern, const char* path) {
  return ::fnmatch(pattern.c_str(), path, FNM_PATHNAME) == 0;
}

std::optional<std::uint64_t> file_system_of(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return status.st_dev;
}

}  // namespace tercet
