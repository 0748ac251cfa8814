// Lists the regular files under a folder.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace tercet::md6 {

struct Walk {
  /// Otherwise links below the folder are passed over, as pipes, sockets and devices always are.
  bool follow_links = false;
  std::function<void(const std::filesystem::path&)> on_file;
  /// Gets "PATH: reason" for a folder that cannot be read or that holds itself. The walk goes on.
  std::function<void(const std::string&)> on_error;
};

/// Depth first, with the names of each folder in the order of their bytes.
void walk_folder(const std::filesystem::path& folder, const Walk& walk);

}  // namespace tercet::md6
