// The shared files of a work folder, changed under GIMPS's locks so that a crash loses nothing and repeats nothing.
//
// Finished stages go to a journal first. Its appends can be repeated without harm, but a change to worktodo.txt cannot:
// the file may hold the same line twice, and others may edit it before we restart. So a marker file is made before the
// journal, the new content is written to the marker, and the marker is renamed to worktodo.txt. The change is still to
// be made exactly as long as the marker exists. worktodo.add is merged in the same way, with itself as the journal.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "mersenne/gimps/journal.hpp"
#include "mersenne/gimps/settings.hpp"
#include "runtime/lock.hpp"

namespace tercet::mersenne {

/// A call that waits for a lock says so, and throws Cancelled at a stop request. The next recover() completes it.
class WorkFolder {
 public:
  /// Throws Error if another Tercet works there.
  WorkFolder(std::filesystem::path folder, const Settings& settings, const Execution& execution);

  /// Completes what an earlier run left half done, and clears away its locks and temporary files.
  void recover();

  /// Merges worktodo.add, and reads worktodo.txt.
  WorkList read_work();

  /// Calls `on_reported` as soon as the results are in their files.
  void commit(Journal journal, const std::function<void()>& on_reported);

  [[nodiscard]] const std::filesystem::path& work_file() const { return work_file_; }

 private:
  class Lock;

  void report(const Journal& journal);
  void edit_work(const Journal& journal);
  void claim_added_work();
  void merge_claimed_work();
  void replace_work_through_marker(const std::string& content);
  void recover_journal();
  void remove_temporary_files();

  const Execution& execution_;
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
  std::string added_file_problem_;  // told once
};

}  // namespace tercet::mersenne
