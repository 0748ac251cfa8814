#include "mersenne/gimps/work.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <map>
#include <utility>

#include "mersenne/gimps/checkpoints.hpp"
#include "mersenne/gimps/folder.hpp"
#include "mersenne/gimps/legacy_results.hpp"
#include "mersenne/gimps/log.hpp"
#include "mersenne/search/wording.hpp"
#include "runtime/files.hpp"

namespace tercet::mersenne {
namespace {

// The results of short jobs are written together, since a commit takes a dozen syncs. Until then their lines stay in
// the work file and their factors are in checkpoints, so a crash costs only this much time.
constexpr double kCommitSeconds = 1;

double k_count_of(const Job& job) { return static_cast<double>(size_of(k_range_of(job))); }

// At least one bit level that has candidates, and as many more as keep the stage small.
Job first_stage(const Job& line, Stages stages) {
  if (stages == Stages::off) return line;
  const double most_k = stages == Stages::long_levels ? 250e6 * kClassCount : 0;  // mfaktc's limit
  const auto k_count_below = [&](int bits) { return k_count_of({line.exponent, line.bit_lo, bits}); };
  int bits = line.bit_lo + 1;
  while (bits < line.bit_hi && (k_count_below(bits) == 0 || k_count_below(bits + 1) <= most_k)) ++bits;
  return k_count_below(bits) == k_count_of(line) ? line : Job{line.exponent, line.bit_lo, bits};
}

bool is_managed_by_autoprimenet(const std::filesystem::path& folder) {
  constexpr std::array kTraces{"prime.ini", "local.ini", "autoprimenet.log", "primenet.log", "results_sent.txt"};
  return std::ranges::any_of(kTraces, [&](const char* name) { return std::filesystem::exists(folder / name); });
}

class Workday {
 public:
  Workday(const std::filesystem::path& folder, const WorkOptions& options, const Execution& execution,
          SearcherFactory make_searchers)
      : path_(folder),
        options_(options),
        make_searchers_(std::move(make_searchers)),
        settings_(read_settings(folder, execution)),
        log_(settings_.logging ? folder / settings_.log_file : std::filesystem::path(), execution),
        execution_(execution),
        folder_(folder, settings_, execution_),
        legacy_results_(settings_) {
    execution_.on_message = [this, &execution](Severity severity, std::string_view message) {
      if (severity != Severity::detail) log_.add(message);
      if (severity == Severity::warning) log_.flush();
      execution.say(severity, message);
    };
  }

  WorkSummary run() {
    try {
      folder_.recover();
      warn_of_autoprimenet();
      if (options_.job) {
        run_from_top({Assignment{"", *options_.job, {}}});
      } else {
        for (auto assignments = read_work(); !assignments.empty(); assignments = read_work()) run_from_top(assignments);
        execution_.say(Severity::notice, "there is no work left in " + folder_.work_file().string());
      }
    } catch (const Cancelled&) {
      summary_.interrupted = true;
      execution_.say(Severity::notice, "interrupted; the same command carries on from here");
    } catch (const Error& error) {
      log_.add(error.what());
      log_.flush();
      throw;
    }
    log_.flush();
    return summary_;
  }

 private:
  void warn_of_autoprimenet() const {
    if (!is_managed_by_autoprimenet(path_)) return;
    execution_.say(
        Severity::warning,
        "AutoPrimeNet seems to manage this folder. It skips the results of programs that it does not know, "
        "such as Tercet, without a word. Submit them by hand: `tercet mersenne results --unsent` lists them");
  }

  std::vector<Assignment> read_work() {
    WorkList list = folder_.read_work();
    std::map<std::string, int> copies;
    for (const UnusableLine& line : list.unusable) {
      if (!warned_lines_.emplace(line.text, ++copies[line.text]).second) continue;
      execution_.say(Severity::warning, fmt::format("{}, line {} is left as it is: {}", folder_.work_file().string(),
                                                    line.number, line.reason));
    }
    return std::move(list.assignments);
  }

  // Runs assignments until results have been committed; by then the work file may have changed.
  void run_from_top(const std::vector<Assignment>& assignments) {
    start_pool(assignments);
    checkpoint_names_ = list_checkpoints(path_);
    since_commit_.restart();
    const std::uint64_t earlier_results = summary_.result_count;
    try {
      for (Assignment line : assignments) {
        while (line.job.bit_lo < line.job.bit_hi) line.job.bit_lo = run_stage(line);
        if (summary_.result_count != earlier_results) break;
      }
    } catch (const Error&) {
      commit();  // what was finished before is sound
      throw;
    }
    commit();
  }

  // "auto" picks devices by the amount of work, so it is asked again if much more arrives.
  void start_pool(const std::vector<Assignment>& assignments) {
    double k_count = 0;
    for (const Assignment& assignment : assignments) k_count += k_count_of(assignment.job);
    if (search_ && (execution_.device != "auto" || k_count <= 2 * pool_k_count_)) return;
    search_.reset();
    search_ = std::make_unique<Search>(execution_, search_workload(k_count), make_searchers_);
    pool_k_count_ = k_count;
  }

  // Returns the bit level up to which the line is then done.
  int run_stage(const Assignment& line) {
    if (execution_.stop.stop_requested()) throw Cancelled();
    // A checkpoint that is about to be removed must not be mistaken for this stage's.
    if (exponents_with_spent_checkpoints_.contains(line.job.exponent)) commit();

    StageCheckpoint checkpoint(path_, line.job, execution_);
    const Job stage = first_stage(line.job, options_.job ? Stages::off : settings_.stages);
    auto stored = checkpoint.load(checkpoint_names_, options_.job ? line.job.bit_hi : 0, options_.search.witnesses);
    SearchState state = stored ? std::move(*stored) : start_state(stage, options_.search.witnesses);
    execution_.say(Severity::notice, describe_size(state.job));
    try {
      if (!search_->run(state, plan_for(line, state, checkpoint))) throw Cancelled();
    } catch (const AuditFault& fault) {
      checkpoint.rewind(state);
      throw AuditFault(fmt::format("{}; the job will start again, keeping only its factors", fault.what()));
    } catch (const Error&) {
      if (settings_.checkpoints && state.next != Position{}) checkpoint.save(state);
      throw;
    }
    return finish_stage(line, search_->result_of(state), checkpoint);
  }

  SearchPlan plan_for(const Assignment& line, const SearchState& state, StageCheckpoint& checkpoint) {
    SearchPlan plan;
    plan.kernel = options_.search.kernel;
    if (settings_.stop_after_factor == StopAfterFactor::after_class) {
      plan.ends_job = [&line](Uint128 factor) { return !line.knows(factor); };
    }
    const double later_ghz_days = ghz_days(line.job) - ghz_days(state.job);
    plan.on_advance = [&, later_ghz_days, since_save = Stopwatch()](Status status,
                                                                    std::vector<Uint128> new_factors) mutable {
      constexpr double kSecondsPerDay = 86400;
      std::erase_if(new_factors, [&](Uint128 factor) { return line.knows(factor); });
      const bool is_due = settings_.checkpoints && since_save.seconds() >= settings_.checkpoint_seconds;
      if ((is_due && status.fraction_done < 1) || !new_factors.empty()) {
        checkpoint.save(state);
        since_save.restart();
      }
      for (const Uint128 factor : new_factors) {
        if (options_.search.on_factor) options_.search.on_factor(state.job, factor);
      }
      status.seconds_of_later_stages = later_ghz_days / status.ghz_days_per_day * kSecondsPerDay;
      if (options_.search.on_status) options_.search.on_status(status);
      log_.add(status);
      if (since_commit_.seconds() >= kCommitSeconds) commit();
    };
    return plan;
  }

  int finish_stage(const Assignment& line, Result result, const StageCheckpoint& checkpoint) {
    const std::int64_t now = unix_seconds_now();
    AuditRecord audit = audit_record_of(result, format_timestamp(now));
    const auto is_known = [&](Uint128 factor) { return line.knows(factor); };
    std::ranges::copy_if(result.factors, std::back_inserter(audit.known_factors), is_known);
    std::erase_if(result.factors, is_known);
    ResultRecord record = result_record_of(result, audit.timestamp);
    record.user = settings_.user;
    record.computer = settings_.computer;
    record.aid = line.aid();

    const bool drops_rest = !result.factors.empty() && settings_.stop_after_factor != StopAfterFactor::never;
    const int done_bits = drops_rest ? line.job.bit_hi : result.job.bit_hi;
    const std::string result_line = format_record(record);
    pending_.audit.lines += format_record(audit) + "\n";
    pending_.results.lines += result_line + "\n";
    if (settings_.legacy_results) pending_.legacy_results.lines += legacy_results_.format(record, now);
    if (!options_.job) pending_.edits.push_back({line, done_bits});
    pending_.spent_checkpoints.insert(checkpoint.files().begin(), checkpoint.files().end());
    if (!checkpoint.files().empty()) exponents_with_spent_checkpoints_.insert(line.job.exponent);
    const bool is_due = since_commit_.seconds() >= kCommitSeconds || result.seconds >= kCommitSeconds;
    unreported_.emplace_back(std::move(result), result_line);
    if (is_due) commit();
    return done_bits;
  }

  void commit() {
    if (!unreported_.empty()) {
      // Handed over before anything can throw: a commit that fails is the next start's to complete or to redo.
      const auto reports = std::exchange(unreported_, {});
      exponents_with_spent_checkpoints_.clear();
      folder_.commit(std::exchange(pending_, {}), [&] {
        for (const auto& [result, line] : reports) announce(result, line);
      });
      since_commit_.restart();
    }
    log_.flush();
  }

  void announce(const Result& result, std::string_view line) {
    ++summary_.result_count;
    for (const Uint128 factor : result.factors) log_.add(describe_factor(result.job, factor));
    log_.add(describe_result(result));
    if (options_.on_result) options_.on_result(result, line);
  }

  std::filesystem::path path_;
  const WorkOptions& options_;
  SearcherFactory make_searchers_;
  Settings settings_;
  WorkLog log_;
  Execution execution_;  // the caller's, with its messages logged too
  WorkFolder folder_;
  LegacyResults legacy_results_;
  std::unique_ptr<Search> search_;
  double pool_k_count_ = 0;
  std::set<std::pair<std::string, int>> warned_lines_;  // the text, and which copy of it
  std::set<std::string> checkpoint_names_;
  Journal pending_;
  std::vector<std::pair<Result, std::string>> unreported_;
  std::set<std::uint64_t> exponents_with_spent_checkpoints_;
  Stopwatch since_commit_;
  WorkSummary summary_;
};

}  // namespace

void check_folder(const std::filesystem::path& folder) {
  std::error_code error;
  if (!std::filesystem::is_directory(folder, error)) throw_file_error(folder, error ? error.value() : ENOTDIR);
}

WorkSummary work_with(const std::filesystem::path& folder, const WorkOptions& options, const Execution& execution,
                      SearcherFactory make_searchers) {
  if (options.job) check_job(*options.job);
  if (options.job && options.job->k_range) throw UsageError("a job with a range of k cannot be a GIMPS result");
  if (options.job && options.job->form != Form::mersenne) throw UsageError("a work folder is for Mersenne numbers");
  check_device_text(execution.device);
  check_folder(folder);
  try {
    return Workday(folder, options, execution, std::move(make_searchers)).run();
  } catch (const std::filesystem::filesystem_error& error) {
    throw_file_error(error.path1(), error.code().value());
  }
}

WorkSummary work(const std::filesystem::path& folder, const WorkOptions& options, const Execution& execution) {
  return work_with(folder, options, execution, searchers_of);
}

}  // namespace tercet::mersenne
