#include "md6/lists/scope.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "md6/files/names.hpp"
#include "runtime/text.hpp"

namespace tercet::md6 {
namespace {

namespace fs = std::filesystem;

bool leaves_the_working_folder(std::string_view key) { return key.starts_with('/') || key.starts_with("../"); }

/// The share of a sample of the listed files that is found in `folder`, with so much cut from each name.
double share_found_in(const std::string& folder, const Catalogue& catalogue, std::size_t cut_bytes) {
  const std::size_t samples = std::min<std::size_t>(catalogue.listed.size(), 100);
  double found = 0;
  for (std::size_t i = 0; i < samples; ++i) {
    const std::string_view rest = catalogue.listed[i * catalogue.listed.size() / samples].key.substr(cut_bytes);
    if (!leaves_the_working_folder(rest) && regular_file_size(join_names(folder, rest))) ++found;
  }
  return found / static_cast<double>(samples);
}

}  // namespace

Scope::Scope(std::span<const std::string> names, const Catalogue& catalogue, const ListOptions& options,
             bool takes_copies, const Execution& execution)
    : names_(names), directory_(options.directory) {
  root_keys_.reserve(names.size());
  for (const std::string& name : names) {
    if (name.empty()) throw UsageError("the name of a folder is empty");
    root_keys_.push_back(normal_name(name));
    std::error_code error;
    if (catalogue.find(root_keys_.back()).empty() && !exists(fs::status(path_of(name), error)))
      throw_file_error(path_of(name), error.value());
  }
  std::ranges::sort(root_keys_);
  if (names.size() == 1 && !catalogue.listed.empty() && !holds_any_of(catalogue))
    look_into_folder(catalogue, takes_copies, execution);
}

void Scope::look_into_folder(const Catalogue& catalogue, bool takes_copies, const Execution& execution) {
  const std::string folder = path_of(names_.front());
  const std::string_view first = catalogue.by_name().front()->key;
  const std::string_view common(first.begin(), std::ranges::mismatch(first, catalogue.by_name().back()->key).in1);
  // A wrong guess would cost an update its entries, so there most of the files must be found.
  double best_share = takes_copies ? 0 : 0.5;
  std::optional<std::string_view> best;
  for (std::size_t size = 0; size <= common.size(); ++size) {
    const std::string_view prefix = common.substr(0, size);
    if (size > 0 && !prefix.ends_with('/')) continue;
    std::error_code unknown;
    if (size > 0 && !takes_copies && !fs::equivalent(path_of(prefix), folder, unknown)) continue;
    if (const double share = share_found_in(folder, catalogue, size); share > best_share) {
      best_share = share;
      best = prefix;
    }
  }
  if (!best) return;

  const bool has_dots = catalogue.listed.front().name.starts_with("./");
  respelled_ = {(has_dots ? "./" : "") + std::string(*best)};
  root_keys_ = {normal_name(*best)};
  directory_ = folder;
  replaced_bytes_ = best->size();
  execution.say(Severity::notice,
                best->empty() ? "the list's names are taken from inside " + printable(folder)
                              : fmt::format("{} is taken for the list's {}", printable(folder), printable(*best)));
}

std::optional<std::string_view> Scope::root_of(std::string_view key) const {
  for (std::string_view root = key;;) {
    if (std::binary_search(root_keys_.begin(), root_keys_.end(), root)) return root;
    if (root.empty() || root == "/" || root == ".." || root.ends_with("/..")) return std::nullopt;
    const std::size_t slash = root.rfind('/');
    root = root.substr(0, slash == std::string_view::npos ? 0 : std::max<std::size_t>(slash, 1));
  }
}

bool Scope::holds_any_of(const Catalogue& catalogue) const {
  return std::ranges::any_of(catalogue.listed,
                             [&](const CatalogueEntry& entry) { return root_of(entry.key).has_value(); });
}

std::string Scope::path_of(std::string_view name) const {
  if (respelled_.empty()) return join_names(directory_.empty() && name == "-" ? "." : directory_, name);
  const std::string key = normal_name(name);
  return join_names(directory_, std::string_view(key).substr(std::min(replaced_bytes_, key.size())));
}

}  // namespace tercet::md6
