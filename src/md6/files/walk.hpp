// Lists the regular files under a folder.
#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "tercet/md6/lists.hpp"

namespace tercet::md6 {

struct Walk {
  const ListOptions& options;  ///< For `exclude`, `follow_links` and `one_file_system`.
  std::stop_token stop;
  std::function<void(const std::string& name, const std::string& path)> on_file;
  /// Gets "PATH: reason" for a folder that cannot be read or that holds itself. The walk goes on.
  std::function<void(const std::string& name, const std::string& reason)> on_error;
};

/// Depth first, with the entries of each folder in the order of their bytes. The folder lies at `path`, and the names
/// of its files start with `name`.
void walk_folder(const std::string& name, const std::string& path, const Walk& walk);

}  // namespace tercet::md6
