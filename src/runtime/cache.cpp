#include "runtime/cache.hpp"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "runtime/bytes.hpp"
#include "runtime/files.hpp"
#include "runtime/text.hpp"
#include "tercet/device.hpp"

namespace tercet {
namespace {

// Empty when the process has no home.
std::filesystem::path cache_entry(std::string_view topic, std::string_view key) {
  const std::filesystem::path name = std::filesystem::path(topic) / sha256_hex(pack(version(), key));
  if (const std::string own = environment("TERCET_CACHE_DIR"); !own.empty()) return own / name;
  if (const std::string xdg = environment("XDG_CACHE_HOME"); !xdg.empty()) return xdg / ("tercet" / name);
  if (const std::string home = environment("HOME"); !home.empty()) return home / (".cache/tercet" / name);
  return {};
}

// Removes the entries that were used least lately, and nothing that is not an entry.
void trim_topic(const std::filesystem::path& folder) {
  std::vector<std::pair<std::filesystem::file_time_type, std::filesystem::directory_entry>> entries;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name.size() == 64 && name.find_first_not_of("0123456789abcdef") == std::string::npos) {
      entries.emplace_back(entry.last_write_time(), entry);
    }
  }
  std::ranges::sort(entries, std::greater());
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    bytes += entries[i].second.file_size();
    if (i >= kMaxCacheEntries || bytes > kMaxCacheBytes) std::filesystem::remove(entries[i].second);
  }
}

}  // namespace

std::optional<std::string> cache_read(std::string_view topic, std::string_view key) {
  try {
    std::uint32_t checksum = 0;
    std::string value;
    const std::filesystem::path entry = cache_entry(topic, key);
    unpack(read_file(entry, kMaxCacheBytes), checksum, value);
    if (checksum != crc32_of(value)) return std::nullopt;
    std::error_code read_only;
    std::filesystem::last_write_time(entry, std::filesystem::file_time_type::clock::now(), read_only);
    return value;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void cache_write(std::string_view topic, std::string_view key, std::string_view value) {
  const std::filesystem::path entry = cache_entry(topic, key);
  if (entry.empty()) return;
  try {
    std::filesystem::create_directories(entry.parent_path());
    replace_file(entry, pack(crc32_of(value), value));
    trim_topic(entry.parent_path());
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the value is made again next time
  }
}

}  // namespace tercet
