// Turns finished stages into lines of the results files and edits of the work file, and decides when they are written.
#pragma once

#include <cstdint>
#include <deque>
#include <set>
#include <string>

#include "mersenne/gimps/folder.hpp"
#include "mersenne/gimps/legacy_results.hpp"
#include "mersenne/gimps/log.hpp"

namespace tercet::mersenne {

/// The results of short jobs are written together, since that takes a dozen syncs. Until then their lines stay in the
/// work file and their factors are in checkpoints, so a crash costs only a second.
class ResultWriter {
 public:
  /// All must outlive it.
  ResultWriter(WorkFolder& folder, const Settings& settings, const WorkOptions& options, WorkLog& log)
      : folder_(folder), settings_(settings), options_(options), log_(log), legacy_results_(settings) {}

  /// `line` is what was left of the work line when the stage began. Returns the bit level up to which it is done now.
  int add(const Assignment& line, Result result, const std::set<std::string>& spent_checkpoints = {});

  /// Whether checkpoints of this exponent are about to be removed.
  [[nodiscard]] bool has_spent_checkpoints(std::uint64_t exponent) const { return spent_exponents_.contains(exponent); }

  /// Writes the results, and the edits if they are due: a long work file is rewritten less often, at some MiB a second.
  void write();
  void write_if_due();
  /// Both.
  void write_all();

  /// Notes that the sweep has no further exponent.
  void end_sweep();

  [[nodiscard]] std::uint64_t result_count() const { return result_count_; }
  /// How often the work file has been rewritten.
  [[nodiscard]] std::uint64_t edit_count() const { return edit_count_; }

 private:
  struct Finished {
    Result result;
    ResultRecord record;
  };

  void write_results();
  void edit_work();

  WorkFolder& folder_;
  const Settings& settings_;
  const WorkOptions& options_;
  WorkLog& log_;
  LegacyResults legacy_results_;
  Journal journal_;  // but for the lines of results.json.txt, whose IDs are not yet final
  std::deque<Finished> finished_;
  std::set<std::uint64_t> spent_exponents_;
  std::int64_t now_ = 0;
  std::string timestamp_;
  Stopwatch since_results_;
  Stopwatch since_edit_;
  std::uint64_t result_count_ = 0;
  std::uint64_t edit_count_ = 0;
};

}  // namespace tercet::mersenne
