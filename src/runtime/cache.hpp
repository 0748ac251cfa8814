// Things that are slow to make and safe to lose: compiled kernels and tuning results.
// They live in $TERCET_CACHE_DIR, else $XDG_CACHE_HOME/tercet, else ~/.cache/tercet.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tercet {

/// For each topic. Past either, the entries that were used least lately go.
inline constexpr std::size_t kMaxCacheBytes = 256 << 20;
inline constexpr std::size_t kMaxCacheEntries = 1000;

/// `key` is everything that the value depends on, of any length. A missing or damaged entry gives nothing.
std::optional<std::string> cache_read(std::string_view topic, std::string_view key);

/// Does nothing if the folder cannot be written.
void cache_write(std::string_view topic, std::string_view key, std::string_view value);

}  // namespace tercet
