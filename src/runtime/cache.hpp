// Things that are slow to make and safe to lose: compiled kernels and tuning results.
// They live in $TERCET_CACHE_DIR, else $XDG_CACHE_HOME/tercet, else ~/.cache/tercet.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tercet {

/// `key` is everything that the value depends on, of any length. A missing or damaged entry gives nothing.
std::optional<std::string> cache_read(std::string_view topic, std::string_view key);

/// Does nothing if the folder cannot be written.
void cache_write(std::string_view topic, std::string_view key, std::string_view value);

}  // namespace tercet
