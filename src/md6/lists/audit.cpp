// Folders against a list, in both directions. An audit reports the differences, and an update also writes them down.
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "md6/files/hash_queue.hpp"
#include "md6/files/names.hpp"
#include "md6/files/walk.hpp"
#include "md6/lists/scope.hpp"
#include "runtime/text.hpp"

namespace tercet::md6 {
namespace {

namespace fs = std::filesystem;

std::string_view last_part_of(std::string_view name) { return name.substr(name.rfind('/') + 1); }

/// The steps of an audit or an update, in their order.
class Survey {
 public:
  using IsList = std::function<bool(const std::string& path)>;

  Survey(Catalogue& catalogue, const Scope& scope, Judge& judge, const ListOptions& options, const Execution& execution)
      : catalogue_(catalogue), scope_(scope), judge_(judge), options_(options), execution_(execution) {}

  /// Finds out which files are present, missing or added, and reads none.
  void find_files(const IsList& is_list) {
    for (const std::string& root : scope_.roots()) find_files_at(root, is_list);
    catalogue_.sort_added();
    for (CatalogueEntry& entry : catalogue_.listed) {
      if (entry.state == FileState::unseen) look_for(entry, is_list);
    }
  }

  /// A named folder that has listed files but shows no file at all, as when its disk is not mounted.
  [[nodiscard]] const std::optional<std::string>& emptied_folder() const { return emptied_folder_; }

  void compare_listed(bool takes_new_digests) {
    HashQueue queue(execution_);
    for (CatalogueEntry& entry : catalogue_.listed) {
      if (entry.state != FileState::present) continue;
      if (const std::string name(entry.name); !entry.kind->objection.empty()) {
        judge_.tell({Verdict::rejected, name, name + ": " + entry.kind->objection});
        continue;
      }
      queue.add(scope_.path_of(entry.name), entry.kind->parameters,
                [this, &entry, takes_new_digests](const FileResult& result) {
                  const Finding finding = judge_.compare(
                      {entry.name, scope_.path_of(entry.name), entry.hex(), entry.kind->parameters, entry.line},
                      result);
                  if (finding.verdict == Verdict::changed && takes_new_digests) take_digest(entry, *result.digest);
                  judge_.tell(finding);
                });
    }
    queue.flush();
  }

  void hash_added() {
    HashQueue queue(execution_);
    for (CatalogueEntry& entry : catalogue_.added) {
      queue.add(scope_.path_of(entry.name), entry.kind->parameters, [this, &entry](const FileResult& result) {
        if (result.digest) return take_digest(entry, *result.digest);
        entry.state = FileState::dropped;
        judge_.tell({Verdict::unreadable, std::string(entry.name), result.error});
      });
    }
    queue.flush();
  }

  /// Reports the moved files, then the missing ones, then the added ones. The entries are then good for nothing else.
  void report_names() {
    report_moves(
        [](const CatalogueEntry* entry) { return std::pair(entry->packed_digest(), last_part_of(entry->key)); });
    report_moves([](const CatalogueEntry* entry) { return entry->packed_digest(); });
    for (const CatalogueEntry& entry : catalogue_.listed) {
      if (entry.state == FileState::missing) judge_.tell({Verdict::missing, std::string(entry.name)});
    }
    for (const CatalogueEntry& entry : catalogue_.added) {
      if (entry.state != FileState::dropped) judge_.tell({Verdict::added, std::string(entry.name)});
    }
  }

 private:
  void find_files_at(const std::string& root, const IsList& is_list) {
    bool has_file = false;
    const auto on_file = [&](const std::string& name, const std::string& path) {
      if (is_list(path)) return;
      has_file = true;
      const auto entries = catalogue_.find(normal_name(name));
      if (entries.empty()) catalogue_.add(name == "-" ? "./-" : name);
      for (CatalogueEntry* entry : entries) {
        if (entry->state == FileState::unseen) entry->state = FileState::present;
      }
    };
    const auto on_error = [&](const std::string& name, const std::string& reason) {
      judge_.tell({Verdict::unreadable, name, reason});
    };
    const std::string path = scope_.path_of(root);
    if (std::error_code unknown; fs::is_directory(path, unknown)) {
      walk_folder(root, path, {options_, execution_.stop, on_file, on_error});
      if (!has_file) empty_folders_.insert(normal_name(root));
    } else if (regular_file_size(path) && !is_excluded(options_.exclude, root)) {
      on_file(root, path);
    }
  }

  /// The walk does not meet a file behind a link, on another file system, or in a folder that cannot be read.
  void look_for(CatalogueEntry& entry, const IsList& is_list) {
    if (execution_.stop.stop_requested()) throw Cancelled();
    const std::optional<std::string_view> root = scope_.root_of(entry.key);
    if (!root || is_excluded_below(options_.exclude, entry.key, root->size()) || is_list(scope_.path_of(entry.name))) {
      ++judge_.summary.unread;
      return;
    }
    const std::string path = scope_.path_of(entry.name);
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (status.type() == fs::file_type::none)
      return judge_.tell({Verdict::unreadable, std::string(entry.name), path + ": " + error.message()});
    entry.state = is_regular_file(status) ? FileState::present : FileState::missing;
    if (entry.state == FileState::missing && empty_folders_.contains(*root)) emptied_folder_ = scope_.path_of(*root);
  }

  static void take_digest(CatalogueEntry& entry, const Digest& digest) {
    entry.set_digest(digest.hex());
    entry.state = FileState::hashed;
  }

  /// Pairs missing and added files that agree in `likeness`, one to one and in the order of their names.
  template <class Likeness>
  void report_moves(const Likeness& likeness) {
    const auto candidates = [&](std::deque<CatalogueEntry>& entries, FileState state) {
      std::vector<CatalogueEntry*> found;
      for (CatalogueEntry& entry : entries) {
        if (entry.state == state && entry.kind->objection.empty() &&
            entry.kind->parameters == catalogue_.usual_kind().parameters) {
          found.push_back(&entry);
        }
      }
      return found;
    };
    std::vector<CatalogueEntry*> missing = candidates(catalogue_.listed, FileState::missing);
    if (missing.empty()) return;
    std::ranges::stable_sort(missing, {}, likeness);
    std::vector<std::uint32_t> taken(missing.size());  // at the first of each run of like entries
    for (CatalogueEntry* entry : candidates(catalogue_.added, FileState::hashed)) {
      const auto run = std::ranges::equal_range(missing, likeness(entry), {}, likeness);
      if (run.empty()) continue;
      std::uint32_t& count = taken[run.begin() - missing.begin()];
      if (count == run.size()) continue;
      CatalogueEntry& old = *run[count++];
      old.state = entry->state = FileState::dropped;
      judge_.tell({.verdict = Verdict::moved, .name = std::string(entry->name), .moved_from = std::string(old.name)});
    }
  }

  Catalogue& catalogue_;
  const Scope& scope_;
  Judge& judge_;
  const ListOptions& options_;
  const Execution& execution_;
  std::set<std::string, std::less<>> empty_folders_;
  std::optional<std::string> emptied_folder_;
};

bool any_is(const std::deque<CatalogueEntry>& entries, FileState state) {
  return std::ranges::count(entries, state, &CatalogueEntry::state) > 0;
}

/// An interrupted listing can end within a name. What is left of it may name a file listed before, or be the start of a
/// folder's name, and neither would be found missing.
void drop_cut_entry(const Catalogue& catalogue, const Scope& scope) {
  CatalogueEntry* const last = catalogue.unended_entry();
  if (last == nullptr) return;
  const auto starts_root = [&](const std::string& root) { return root.starts_with(last->name) && root != last->name; };
  if (catalogue.find(last->key).size() > 1 ||
      (!regular_file_size(scope.path_of(last->name)) && std::ranges::any_of(scope.roots(), starts_root))) {
    last->state = FileState::dropped;
  }
}

void require_updatable(const Catalogue& catalogue, const Judge& judge) {
  if (catalogue.is_of_reference_program()) {
    throw InputError(judge.list_name() +
                     ": a list of the reference md6sum can be checked and audited, but not updated; make a new one");
  }
  if (const std::string& objection = catalogue.usual_kind().objection; !objection.empty())
    throw InputError(judge.list_name() + " cannot be updated: " + objection);
}

}  // namespace

ListSummary audit_list(const fs::path& list, std::span<const std::string> names, const ListOptions& options,
                       const OnFinding& on_finding, const Execution& execution) {
  Judge judge(list, options, on_finding, execution);
  InputFile input(list);
  Catalogue catalogue(&input, options, judge, execution);
  const Scope scope(names, catalogue, options, true, execution);
  if (!catalogue.listed.empty() && !scope.holds_any_of(catalogue)) {
    throw InputError(fmt::format("{}: none of its files, such as {}, is under {}", judge.list_name(),
                                 printable(catalogue.listed.front().name),
                                 names.size() == 1 ? printable(names.front()) : "the given names"));
  }

  std::error_code unknown;
  const std::string own_name = fs::canonical(list, unknown).filename();
  Survey survey(catalogue, scope, judge, options, execution);
  survey.find_files(
      [&](const std::string& path) { return last_part_of(path) == own_name && fs::equivalent(path, list, unknown); });
  survey.compare_listed(false);
  if (any_is(catalogue.listed, FileState::missing)) survey.hash_added();  // only then can one have been moved
  survey.report_names();

  ListSummary& found = judge.summary;
  found.passed = found.changed + found.missing + found.added + found.moved + found.unreadable + found.rejected == 0 &&
                 (found.malformed == 0 || !options.strict);
  return found;
}

ListSummary update_list(const fs::path& list, std::span<const std::string> names, const ListOptions& options,
                        const OnFinding& on_finding, const Execution& execution) {
  if (options.style.nameless) throw UsageError("a list without names cannot be updated");
  Judge judge(list, options, on_finding, execution);
  std::error_code unknown;
  if (list == "-" || fs::is_other(list, unknown)) throw UsageError("a list to be updated must be a regular file");
  OutputFile output(list);
  std::optional<InputFile> input;
  if (fs::exists(list, unknown)) {
    input.emplace(list);
  } else {
    check_extension(list, {});
  }
  Catalogue catalogue(input ? &*input : nullptr, options, judge, execution);
  require_updatable(catalogue, judge);
  const Scope scope(names, catalogue, options, false, execution);
  drop_cut_entry(catalogue, scope);

  Survey survey(catalogue, scope, judge, options, execution);
  survey.find_files([&](const std::string& path) { return output.is_at(path); });
  if (survey.emptied_folder()) {
    throw InputError(fmt::format("{} holds no file at all, so {} is left as it is: is the disk mounted?",
                                 printable(*survey.emptied_folder()), judge.list_name()));
  }
  const auto save = [&] {
    if (input && !catalogue.has_cut_line() && !any_is(catalogue.added, FileState::hashed) &&
        std::ranges::all_of(catalogue.listed, &CatalogueEntry::keeps_line)) {
      return;
    }
    catalogue.write(output);
    output.commit();
  };
  try {
    if (options.replace_changed) survey.compare_listed(true);
    survey.hash_added();
  } catch (const Error&) {
    save();
    throw;
  }
  save();
  survey.report_names();

  ListSummary& found = judge.summary;
  if (!options.replace_changed)
    found.unread += std::ranges::count(catalogue.listed, FileState::present, &CatalogueEntry::state);
  found.passed = found.unreadable + found.rejected == 0 && (found.malformed == 0 || !options.strict);
  return found;
}

}  // namespace tercet::md6
