#include "md6/files/names.hpp"

#include <algorithm>

#include "runtime/paths.hpp"

namespace tercet::md6 {

std::string join_names(std::string_view folder, std::string_view name) {
  std::string joined(folder);
  if (!folder.empty() && !folder.ends_with('/') && !name.starts_with('/')) joined += '/';
  return joined += name;
}

std::string normal_name(std::string_view name) {
  std::string normal = name.starts_with('/') ? "/" : "";
  while (!name.empty()) {
    const std::string_view part = name.substr(0, name.find('/'));
    name.remove_prefix(std::min(part.size() + 1, name.size()));
    if (part.empty() || part == ".") continue;
    if (!normal.empty() && normal.back() != '/') normal += '/';
    normal += part;
  }
  return normal;
}

bool name_precedes(std::string_view a, std::string_view b) {
  const auto [in_a, in_b] = std::ranges::mismatch(a, b);
  if (in_a == a.end() || in_b == b.end()) return in_b != b.end();
  const auto rank = [](char c) { return c == '/' ? -1 : static_cast<unsigned char>(c); };
  return rank(*in_a) < rank(*in_b);
}

bool is_excluded(std::span<const std::string> patterns, std::string_view name) {
  if (patterns.empty()) return false;
  const std::string normal = normal_name(name);
  return std::ranges::any_of(patterns, [&](const std::string& typed) {
    const std::string pattern = normal_name(typed);
    for (std::size_t start = 0; start < normal.size(); ++start) {
      if ((start == 0 || normal[start - 1] == '/') && matches_pattern(pattern, &normal[start])) return true;
    }
    return false;
  });
}

bool is_excluded_below(std::span<const std::string> patterns, std::string_view name, std::size_t root_size) {
  for (std::size_t end = root_size + 1; end < name.size() && !patterns.empty(); ++end) {
    const std::string_view folder = name.substr(0, end);
    if (name[end] == '/' && !folder.ends_with("..") && is_excluded(patterns, folder)) return true;
  }
  return is_excluded(patterns, name);
}

}  // namespace tercet::md6
