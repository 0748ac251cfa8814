#include "md6/files/walk.hpp"

#include <algorithm>
#include <vector>

namespace tercet::md6 {
namespace {

namespace fs = std::filesystem;

struct WalkEntry {
  std::string path;
  bool is_folder = false;
  std::size_t depth = 0;
};

/// Last name first.
std::vector<WalkEntry> entries_of(const WalkEntry& folder, const Walk& walk) {
  std::vector<WalkEntry> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder.path, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    std::error_code unknown;
    if (entry->is_symlink(unknown) && !walk.follow_links) continue;
    const bool is_folder = entry->is_directory(unknown);
    // An entry of unknown kind, such as a broken link, is listed: reading it names the reason.
    if (is_folder || unknown || entry->is_regular_file(unknown))
      entries.push_back({entry->path(), is_folder, folder.depth + 1});
  }
  if (error) walk.on_error(folder.path + ": " + error.message());
  std::ranges::sort(entries, std::greater(), &WalkEntry::path);
  return entries;
}

}  // namespace

void walk_folder(const fs::path& folder, const Walk& walk) {
  std::vector<WalkEntry> to_visit = {{folder, true, 0}};
  std::vector<fs::path> ancestors;
  while (!to_visit.empty()) {
    const WalkEntry entry = std::move(to_visit.back());
    to_visit.pop_back();
    if (!entry.is_folder) {
      walk.on_file(entry.path);
      continue;
    }
    ancestors.resize(entry.depth);
    std::error_code unknown;
    const auto is_same = [&](const fs::path& ancestor) { return fs::equivalent(ancestor, entry.path, unknown); };
    if (walk.follow_links && std::ranges::any_of(ancestors, is_same)) {
      walk.on_error(entry.path + ": a link to a folder that holds it");
      continue;
    }
    ancestors.emplace_back(entry.path);
    std::ranges::move(entries_of(entry, walk), std::back_inserter(to_visit));
  }
}

}  // namespace tercet::md6
