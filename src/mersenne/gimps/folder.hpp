// The shared files of a work folder, changed under GIMPS's locks so that a crash loses nothing and repeats nothing.
//
// Finished stages go to a journal first. Its appends can be repeated without harm, but a change to worktodo.txt cannot:
// the file may hold the same line twice, and others may edit it before we restart. So a marker file is made before the
// journal, the new content is written to the marker, and the marker is renamed to worktodo.txt. The change is still to
// be made exactly as long as the marker exists. worktodo.add is merged in the same way, with itself as the journal.
//
// A long worktodo.txt is changed less often than results are written. Meanwhile the journal gathers the changes.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mersenne/gimps/journal.hpp"
#include "mersenne/gimps/settings.hpp"
#include "runtime/lock.hpp"

namespace tercet::mersenne {

inline constexpr std::string_view kJournalFileName = "tercet-pending.txt";

/// A call that waits for a lock says so, and throws Cancelled at a stop request. The next recover() completes it.
class WorkFolder {
 public:
  /// Throws Error if another Tercet works there.
  WorkFolder(std::filesystem::path folder, const Settings& settings, Form form, const Execution& execution);

  /// Completes what an earlier run left half done, and clears away its locks and temporary files.
  void recover();

  /// Merges worktodo.add, and reads worktodo.txt; nothing if there is none.  Needs: no edit is waiting.
  std::optional<std::string> read_work();

  /// Whether either file has changed since.
  [[nodiscard]] bool has_work_changed() const;

  /// Gives each of these edits, which are to follow those that wait, the ID that its line has now.
  void update_ids(std::vector<WorkEdit>& edits) const;

  /// Writes the results. The edits then wait, in the journal, for edit_work(). After a failure of either, only the next
  /// start can go on.
  void report(Journal journal);
  void edit_work();

  [[nodiscard]] bool has_waiting_edits() const { return waiting_edits_.has_value(); }
  [[nodiscard]] const std::filesystem::path& work_file() const { return work_file_; }

 private:
  class Lock;

  using Stamp = std::pair<std::uint64_t, std::filesystem::file_time_type>;  // size, and time of change

  static Stamp stamp_of(const std::filesystem::path& file);
  void write_results(const Journal& journal);
  void claim_added_work();
  void merge_claimed_work();
  void replace_work_through_marker(const std::string& content);
  void recover_journal();
  void remove_temporary_files();

  const Execution& execution_;
  Form form_;
  bool merges_added_work_;
  std::filesystem::path folder_;
  std::filesystem::path work_file_;
  std::filesystem::path added_file_;
  std::filesystem::path results_file_;
  std::filesystem::path legacy_results_file_;
  std::filesystem::path audit_file_;
  std::filesystem::path journal_file_;
  std::filesystem::path claimed_file_;  // worktodo.add while it is being merged
  std::filesystem::path work_target_;   // work_file_, past any symbolic link
  std::filesystem::path marker_file_;
  LockOwner owner_;
  std::optional<std::vector<WorkEdit>> waiting_edits_;  // present while there is a journal whose results are written
  Stamp work_stamp_;
  Stamp added_stamp_;
  std::string added_file_problem_;  // told once
};

}  // namespace tercet::mersenne
