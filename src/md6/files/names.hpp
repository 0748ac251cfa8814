// The names of files as lists hold them: text with slashes, which need not lead anywhere.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace tercet::md6 {

/// "folder/name", or the name alone if the folder is empty.
std::string join_names(std::string_view folder, std::string_view name);

/// Without "." and empty parts, so that "./a//b/" is "a/b" and "." is empty.
std::string normal_name(std::string_view name);

/// The order of a walk: by bytes, with a folder's content before a longer name that starts like the folder's.
bool name_precedes(std::string_view a, std::string_view b);

/// Whether a pattern matches the file or folder itself. See ListOptions::exclude.
bool is_excluded(std::span<const std::string> patterns, std::string_view name);

/// Whether one matches it, or a folder on its way whose name is longer than `root_size`. Needs: a normal name.
bool is_excluded_below(std::span<const std::string> patterns, std::string_view name, std::size_t root_size);

}  // namespace tercet::md6
