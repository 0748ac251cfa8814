#include "md6/files/walk.hpp"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "md6/files/names.hpp"
#include "runtime/paths.hpp"

namespace tercet::md6 {
namespace {

namespace fs = std::filesystem;

struct FolderEntry {
  std::string name;
  bool is_folder = false;
};

struct OpenFolder {
  std::string name;
  std::string path;
  std::vector<FolderEntry> unvisited;  ///< Last name first.
};

OpenFolder read_folder(const std::string& name, const std::string& path, const Walk& walk) {
  OpenFolder folder{name, path};
  std::error_code error;
  for (fs::directory_iterator entry(path, error); !error && entry != fs::directory_iterator(); entry.increment(error)) {
    if (walk.stop.stop_requested()) throw Cancelled();
    std::error_code unknown;
    if (entry->is_symlink(unknown) && !walk.options.follow_links) continue;
    const bool is_folder = entry->is_directory(unknown);
    // An entry of unknown kind, such as a broken link, is listed: reading it names the reason.
    if (is_folder || unknown || entry->is_regular_file(unknown))
      folder.unvisited.push_back({entry->path().filename(), is_folder});
  }
  if (error) walk.on_error(name, path + ": " + error.message());
  std::ranges::sort(folder.unvisited, std::greater(), &FolderEntry::name);
  return folder;
}

}  // namespace

void walk_folder(const std::string& name, const std::string& path, const Walk& walk) {
  const std::optional<std::uint64_t> file_system = file_system_of(path);
  std::vector<OpenFolder> ancestors;
  ancestors.push_back(read_folder(name, path, walk));
  while (!ancestors.empty()) {
    if (walk.stop.stop_requested()) throw Cancelled();
    OpenFolder& folder = ancestors.back();
    if (folder.unvisited.empty()) {
      ancestors.pop_back();
      continue;
    }
    const bool is_folder = folder.unvisited.back().is_folder;
    const std::string entry_name = join_names(folder.name, folder.unvisited.back().name);
    const std::string entry_path = join_names(folder.path, folder.unvisited.back().name);
    folder.unvisited.pop_back();
    if (is_excluded(walk.options.exclude, entry_name)) continue;

    std::error_code unknown;
    // Overlay file systems give a file the number of its layer, so only folders and links are asked.
    if (walk.options.one_file_system && (is_folder || fs::is_symlink(entry_path, unknown))) {
      const std::string holder = is_folder ? entry_path : fs::canonical(entry_path, unknown).parent_path().native();
      if (const auto other = file_system_of(holder); other && other != file_system) continue;
    }
    const auto is_same = [&](const OpenFolder& ancestor) { return fs::equivalent(ancestor.path, entry_path, unknown); };
    if (!is_folder) {
      walk.on_file(entry_name, entry_path);
    } else if (walk.options.follow_links && std::ranges::any_of(ancestors, is_same)) {
      walk.on_error(entry_name, entry_path + ": a link to a folder that holds it");
    } else {
      ancestors.push_back(read_folder(entry_name, entry_path, walk));
    }
  }
}

}  // namespace tercet::md6
