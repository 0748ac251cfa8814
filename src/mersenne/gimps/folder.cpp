#include "mersenne/gimps/folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <utility>

#include "mersenne/audit/records.hpp"
#include "mersenne/gimps/checkpoints.hpp"
#include "mersenne/gimps/sealed_text.hpp"
#include "mersenne/search/load_limits.hpp"
#include "runtime/clock.hpp"
#include "runtime/files.hpp"
#include "runtime/text.hpp"

namespace tercet::mersenne {
namespace fs = std::filesystem;
namespace {

constexpr double kLockPauseSeconds = 0.05;

fs::path lock_of(const fs::path& file) { return file.string() + ".lck"; }

std::string work_text(const fs::path& file) { return read_file_if_present(file, kMaxWorkFileBytes).value_or(""); }

}  // namespace

/// Holds FILE.lck. Age proves nothing about another program's lock, so we wait for as long as it takes.
class WorkFolder::Lock {
 public:
  Lock(const WorkFolder& folder, const fs::path& file) : path_(lock_of(file)) {
    for (bool told = false;; told = true) {
      folder.owner_.remove_if_stale(path_);
      if (folder.owner_.try_lock(path_)) return;
      if (folder.execution_.stop.stop_requested()) throw Cancelled();
      if (!told) {
        folder.execution_.say(Severity::warning,
                              fmt::format("waiting for the lock {}; delete it if no other program is using {}",
                                          path_.string(), file.filename().string()));
      }
      sleep_unless_stopped(kLockPauseSeconds, folder.execution_.stop);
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

WorkFolder::WorkFolder(fs::path folder, const Settings& settings, Form form, const Execution& execution)
    : execution_(execution),
      form_(form),
      merges_added_work_(settings.merge_added_work),
      folder_(std::move(folder)),
      work_file_((folder_ / settings.work_file).lexically_normal()),
      added_file_(fs::path(work_file_).replace_extension(".add")),
      results_file_((folder_ / settings.results_file).lexically_normal()),
      legacy_results_file_((folder_ / settings.legacy_results_file).lexically_normal()),
      audit_file_(results_file_.parent_path() / kAuditFileName),
      journal_file_(folder_ / kJournalFileName),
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
    const bool is_ours = name.find_first_of("MW") == 0 || name.find("tercet-pending") != std::string::npos;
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
  write_results(journal);
  edit_work();
}

void WorkFolder::report(Journal journal) {
  journal.audit.offset = size_of_file(audit_file_);
  journal.results.offset = size_of_file(results_file_);
  journal.legacy_results.offset = size_of_file(legacy_results_file_);
  const std::vector<WorkEdit> earlier = std::exchange(waiting_edits_, std::nullopt).value_or(std::vector<WorkEdit>());
  if (earlier.empty() && !journal.edits.empty()) replace_file(marker_file_, "");
  journal.edits.insert(journal.edits.begin(), earlier.begin(), earlier.end());
  replace_file(journal_file_, format_journal(journal));
  write_results(journal);
}

void WorkFolder::write_results(const Journal& journal) {
  if (!journal.results.lines.empty()) {
    append_once(audit_file_, journal.audit);
    const Lock lock(*this, results_file_);
    append_once(results_file_, journal.results);
  }
  if (!journal.legacy_results.lines.empty()) {
    const Lock lock(*this, legacy_results_file_);
    append_once(legacy_results_file_, journal.legacy_results);
  }
  if (journal.sweep) save_sweep_position(folder_, *journal.sweep);
  for (const std::string& name : journal.spent_checkpoints) remove_file(folder_ / name);
  // The wait for worktodo.txt may be long, and the user may meanwhile submit the results and delete their file.
  Journal rest;
  rest.edits = journal.edits;
  replace_file(journal_file_, format_journal(rest));
  waiting_edits_ = std::move(rest.edits);
}

void WorkFolder::edit_work() {
  const auto edits = std::exchange(waiting_edits_, std::nullopt);
  if (!edits) return;
  if (fs::exists(marker_file_)) {
    const Lock lock(*this, work_file_);
    replace_work_through_marker(edit_work_file(work_text(work_file_), *edits, form_));
  }
  remove_file(journal_file_);
}

WorkFolder::Stamp WorkFolder::stamp_of(const fs::path& file) {
  std::error_code missing;
  return {size_of_file(file), fs::last_write_time(file, missing)};
}

bool WorkFolder::has_work_changed() const {
  return stamp_of(work_file_) != work_stamp_ || (merges_added_work_ && stamp_of(added_file_) != added_stamp_);
}

void WorkFolder::update_ids(std::vector<WorkEdit>& edits) const {
  // AutoPrimeNet holds the lock while it asks the server for an ID. Finished work must not stay unsaved for long,
  // though.
  constexpr double kPatienceSeconds = 3;
  if (std::ranges::any_of(edits, [](const WorkEdit& edit) { return edit.assignment.aid().empty(); })) {
    const Stopwatch waited;
    while (fs::exists(lock_of(work_file_)) && waited.seconds() < kPatienceSeconds &&
           sleep_unless_stopped(kLockPauseSeconds, execution_.stop)) {
    }
  }
  if (edits.empty() || stamp_of(work_file_) == work_stamp_) return;

  std::vector<WorkEdit> all = waiting_edits_.value_or(std::vector<WorkEdit>());
  all.insert(all.end(), edits.begin(), edits.end());
  try {
    const std::vector<std::optional<Assignment>> lines = edited_lines(work_text(work_file_), all, form_);
    for (std::size_t index = 0; index < edits.size(); ++index) {
      if (const auto& line = lines[all.size() - edits.size() + index]) edits[index].assignment.id = line->id;
    }
  } catch (const InputError&) {
    return;  // the results come first; edit_work() then fails for the same reason
  }
}

void WorkFolder::replace_work_through_marker(const std::string& content) {
  replace_file(marker_file_, content);
  std::error_code ignored;  // the work file may be missing, or on a file system without permissions
  if (const auto status = fs::status(work_target_, ignored); fs::exists(status)) {
    fs::permissions(marker_file_, status.permissions(), ignored);
  }
  rename_file(marker_file_, work_target_);
}

std::optional<std::string> WorkFolder::read_work() {
  assert(!waiting_edits_);
  // The order of these two locks is AutoPrimeNet's too.
  const Lock lock(*this, work_file_);
  added_stamp_ = stamp_of(added_file_);
  if (merges_added_work_ && fs::exists(added_file_)) {
    const Lock added_lock(*this, added_file_);
    claim_added_work();
  }
  work_stamp_ = stamp_of(work_file_);
  return read_file_if_present(work_file_, kMaxWorkFileBytes);
}

void WorkFolder::claim_added_work() {
  without_bom(work_text(work_file_), work_file_.string());  // nothing is added to a file that we cannot read
  try {
    const auto addition = read_file_if_present(added_file_, kMaxWorkFileBytes - size_of_file(work_file_));
    if (!addition) return;
    without_bom(*addition, added_file_.string());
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
