// MD6 as its report defines it, a word at a time. It shares no arithmetic with the tuned code, and is its oracle.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "tercet/md6/hash.hpp"

namespace tercet::md6::reference {

using Key = std::array<std::uint64_t, 8>;

/// The chunk of a 512-byte block. `id` and `control` are the words U and V.
std::string compress(const Key& key, std::uint64_t id, std::uint64_t control, std::string_view block);

/// The digest in hex, from whole levels held in memory. Needs: valid parameters.
std::string hash_hex(Message message, const Parameters& parameters);

}  // namespace tercet::md6::reference
