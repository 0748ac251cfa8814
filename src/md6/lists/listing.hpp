// Writes a new list: write_list(), with what only the command offers.
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "md6/lists/checksum_line.hpp"

namespace tercet::md6 {

struct Listing {
  std::vector<Subject> subjects;
  bool recursive = true;  ///< Otherwise a folder cannot be read.
  /// A line with its end. It is written at once, unless the list is a regular file.
  std::function<std::string(const Subject&, const Digest&)> format;
  std::vector<std::filesystem::path> other_inputs;  ///< Which the list must not replace.
};

ListSummary write_listing(const std::filesystem::path& list, const Listing& listing, const ListOptions& options,
                          const OnFinding& on_finding, const Execution& execution);

/// The names in a file, or in standard input for "-": one to a line, or each before a NUL.
std::vector<std::string> read_names(const std::filesystem::path& file);

}  // namespace tercet::md6
