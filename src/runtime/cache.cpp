#include "runtime/cache.hpp"

#include <filesystem>

#include "runtime/bytes.hpp"
#include "runtime/files.hpp"
#include "runtime/text.hpp"
#include "tercet/device.hpp"

namespace tercet {
namespace {

constexpr std::uint64_t kMaxCacheEntryBytes = 1 << 28;

// Empty when the process has no home.
std::filesystem::path cache_entry(std::string_view topic, std::string_view key) {
  const std::filesystem::path name = std::filesystem::path(topic) / sha256_hex(pack(version(), key));
  if (const std::string own = environment("TERCET_CACHE_DIR"); !own.empty()) return own / name;
  if (const std::string xdg = environment("XDG_CACHE_HOME"); !xdg.empty()) return xdg / ("tercet" / name);
  if (const std::string home = environment("HOME"); !home.empty()) return home / (".cache/tercet" / name);
  return {};
}

}  // namespace

std::optional<std::string> cache_read(std::string_view topic, std::string_view key) {
  try {
    std::uint32_t checksum = 0;
    std::string value;
    unpack(read_file(cache_entry(topic, key), kMaxCacheEntryBytes), checksum, value);
    if (checksum != crc32_of(value)) return std::nullopt;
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
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the value is made again next time
  }
}

}  // namespace tercet
