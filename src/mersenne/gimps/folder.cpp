#include "mersenne/gimps/folder.hpp"

#include <fmt/format.h>

#include <chrono>
#include <thread>
#include <utility>

#include "mersenne/audit/records.hpp"
#include "mersenne/gimps/sealed_text.hpp"
#include "runtime/files.hpp"

namespace tercet::mersenne {
namespace fs = std::filesystem;
namespace {

fs::path lock_of(const fs::path& file) { return file.string() + ".lck"; }

std::string work_text(const fs::path& file) { return read_file_if_present(file, kMaxWorkFileBytes).value_or(""); }

}  // namespace

/// Holds FILE.lck. Age proves nothing about another program's lock, so we wait for as long as it takes.
class WorkFolder::Lock {
 public:
  Lock(const WorkFolder& folder, const fs::path& file) : path_(lock_of(file)) {
    constexpr auto kPause = std::chrono::milliseconds(50);
    for (bool told = false;; told = true) {
      folder.owner_.remove_if_stale(path_);
      if (folder.owner_.try_lock(path_)) return;
      if (folder.execution_.stop.stop_requested()) throw Cancelled();
      if (!told) {
        folder.execution_.say(Severity::warning,
                              fmt::format("waiting for the lock {}; delete it if no other program is using {}",
                                          path_.string(), file.filename().string()));
      }
      std::this_thread::sleep_for(kPause);
    }
  }
  ~Lock() {
    std::error_code ignored;  // it is then stale, and the next use removes it
    fs::remove(path_, ignored);
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

 private:
  fs::path path_;
};

WorkFolder::WorkFolder(fs::path folder, const Settings& settings, const Execution& execution)
    : execution_(execution),
      merges_added_work_(settings.merge_added_work),
      folder_(std::move(folder)),
      work_file_((folder_ / settings.work_file).lexically_normal()),
      added_file_(fs::path(work_file_).replace_extension(".add")),
      results_file_((folder_ / settings.results_file).lexically_normal()),
      legacy_results_file_((folder_ / settings.legacy_results_file).lexically_normal()),
      audit_file_(results_file_.parent_path() / kAuditFileName),
      journal_file_(folder_ / "tercet-pending.txt"),
      claimed_file_(added_file_.string() + ".tercet-pending"),
      work_target_(fs::weakly_canonical(work_file_)),
      marker_file_(work_target_.string() + ".tercet-pending"),
      owner_(folder_ / "tercet.lock") {}

void WorkFolder::recover() {
  for (const fs::path& file : {work_file_, added_file_, results_file_, legacy_results_file_}) {
    owner_.remove_if_stale(lock_of(file));
  }
  remove_temporary_files();
  recover_journal();
  if (fs::exists(claimed_file_)) {
    const Lock lock(*this, work_file_);
    merge_claimed_work();
  }
  if (fs::exists(marker_file_)) remove_file(marker_file_);
}

void WorkFolder::remove_temporary_files() {
  for (const auto& entry : fs::directory_iterator(folder_)) {
    const std::string name = entry.path().filename();
    const bool is_ours = name.starts_with('M') || name.find("tercet-pending") != std::string::npos;
    if (is_ours && name.ends_with(".tmp-tercet")) remove_file(entry.path());
  }
}

void WorkFolder::recover_journal() {
  const auto text = read_file_if_present(journal_file_, kMaxRecordFileBytes);
  if (!text) return;
  Journal journal;
  try {
    journal = parse_journal(*text);
  } catch (const InputError& damage) {
    set_aside(journal_file_, damage.what(), execution_);
    return;
  }
  execution_.say(Severity::notice, "completing the results that the last run had begun to write");
  report(journal);
  edit_work(journal);
}

void WorkFolder::commit(Journal journal, const std::function<void()>& on_reported) {
  journal.audit.offset = size_of_file(audit_file_);
  journal.results.offset = size_of_file(results_file_);
  journal.legacy_results.offset = size_of_file(legacy_results_file_);
  if (!journal.edits.empty()) replace_file(marker_file_, "");
  replace_file(journal_file_, format_journal(journal));
  report(journal);
  on_reported();
  edit_work(journal);
}

void WorkFolder::report(const Journal& journal) {
  if (journal.results.lines.empty()) return;
  append_once(audit_file_, journal.audit);
  {
    const Lock lock(*this, results_file_);
    append_once(results_file_, journal.results);
  }
  if (!journal.legacy_results.lines.empty()) {
    const Lock lock(*this, legacy_results_file_);
    append_once(legacy_results_file_, journal.legacy_results);
  }
  for (const std::string& name : journal.spent_checkpoints) remove_file(folder_ / name);
  // The wait for worktodo.txt may be long, and the user may meanwhile submit the results and delete their file.
  Journal rest;
  rest.edits = journal.edits;
  replace_file(journal_file_, format_journal(rest));
}

void WorkFolder::edit_work(const Journal& journal) {
  if (fs::exists(marker_file_)) {
    const Lock lock(*this, work_file_);
    replace_work_through_marker(edit_work_file(work_text(work_file_), journal.edits));
  }
  remove_file(journal_file_);
}

void WorkFolder::replace_work_through_marker(const std::string& content) {
  replace_file(marker_file_, content);
  std::error_code ignored;  // the work file may be missing, or on a file system without permissions
  if (const auto status = fs::status(work_target_, ignored); fs::exists(status)) {
    fs::permissions(marker_file_, status.permissions(), ignored);
  }
  rename_file(marker_file_, work_target_);
}

WorkList WorkFolder::read_work() {
  // The order of these two locks is AutoPrimeNet's too.
  const Lock lock(*this, work_file_);
  if (merges_added_work_ && fs::exists(added_file_)) {
    const Lock added_lock(*this, added_file_);
    claim_added_work();
  }
  return parse_work_file(read_file(work_file_, kMaxWorkFileBytes), work_file_.string());
}

void WorkFolder::claim_added_work() {
  const std::string text = work_text(work_file_);
  parse_work_file(text, work_file_.string());  // nothing is added to a file that we cannot read
  try {
    const auto addition = read_file_if_present(added_file_, kMaxWorkFileBytes - text.size());
    if (!addition) return;
    join_work_files(text, *addition, added_file_.string());
  } catch (const InputError& error) {
    if (std::exchange(added_file_problem_, error.what()) != error.what())
      execution_.say(Severity::warning, error.what());
    return;
  }
  replace_file(marker_file_, "");
  rename_file(added_file_, claimed_file_);
  merge_claimed_work();
}

void WorkFolder::merge_claimed_work() {
  if (fs::exists(marker_file_)) {
    replace_work_through_marker(join_work_files(work_text(work_file_), work_text(claimed_file_), added_file_.string()));
    execution_.say(Severity::notice, fmt::format("added {} to {}", added_file_.string(), work_file_.string()));
  }
  remove_file(claimed_file_);
}

}  // namespace tercet::mersenne
