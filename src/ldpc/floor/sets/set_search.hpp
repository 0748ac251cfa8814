// What the command and the Python module need beside find_sets().
#pragma once

#include <string_view>
#include <vector>

#include "runtime/pool.hpp"
#include "tercet/ldpc/sets.hpp"

namespace tercet::ldpc {

/// As in names.hpp.
std::vector<std::string_view> words_of(SetKind);
std::vector<std::string_view> words_of(SetEnding);

/// How other ranks join a search.
RemoteKind set_search_kind();

}  // namespace tercet::ldpc
