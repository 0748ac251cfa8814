#include "mersenne/gimps/work.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <utility>

#include "mersenne/gimps/assignment_queue.hpp"
#include "mersenne/gimps/autoprimenet.hpp"
#include "mersenne/gimps/checkpoints.hpp"
#include "mersenne/gimps/folder_form.hpp"
#include "mersenne/gimps/result_writer.hpp"
#include "mersenne/search/witnesses.hpp"
#include "mersenne/search/wording.hpp"
#include "mersenne/sweep/sweep.hpp"
#include "runtime/files.hpp"

namespace tercet::mersenne {
namespace {

// As in mfaktc: the most levels that stay within its limit, and at least one.
Job first_stage(const Job& line) {
  constexpr Uint128 kMostK = Uint128{250'000'000} * kClassCount;
  Job stage = line;
  while (stage.bit_hi > stage.bit_lo + 1 && size_of(unchecked_k_range(stage)) > kMostK) --stage.bit_hi;
  return stage;
}

Form form_of(const WorkOptions& options) {
  if (options.sweep) return options.sweep->form;
  return options.job ? options.job->form : options.form;
}

Settings settings_for(const std::filesystem::path& folder, const WorkOptions& options, const Execution& execution) {
  Settings settings = read_settings(folder, options.ini_file, execution);
  check_folder_form(folder, settings, form_of(options));
  if (form_of(options) == Form::wagstaff) {
    settings.results_file = kWagstaffResultsFileName;
    settings.legacy_results = true;  // mfaktc's Wagstaff build has no other
  }
  if (options.job || options.sweep) settings.stages = false;
  return settings;
}

/// One call of work().
class FolderRun {
 public:
  FolderRun(const std::filesystem::path& folder, const WorkOptions& options, const Execution& execution,
            SearcherFactory make_searchers)
      : path_(folder),
        options_(options),
        limits_(load_limits_of(options.search)),
        make_searchers_(std::move(make_searchers)),
        settings_(settings_for(folder, options, execution)),
        log_(settings_.logging ? folder / settings_.log_file : std::filesystem::path(), execution),
        execution_(execution),
        folder_(folder, settings_, form_of(options), execution_),
        writer_(folder_, settings_, options, log_),
        queue_(folder_.work_file().string(), options.form, execution_) {
    execution_.on_message = [this, &execution](Severity severity, std::string_view message) {
      if (severity != Severity::detail) log_.add(message);
      if (severity == Severity::warning) log_.flush();
      execution.say(severity, message);
    };
  }

  WorkSummary run() {
    bool interrupted = false;
    try {
      if (form_of(options_) == Form::wagstaff) append_file(path_ / settings_.results_file, "");  // marks the folder
      folder_.recover();
      check_autoprimenet(path_, settings_, execution_);
      run_and_write();
    } catch (const Cancelled&) {
      interrupted = true;
      execution_.say(Severity::notice, "interrupted; the same command carries on from here");
    } catch (const Error& error) {
      log_.add(error.what());
      log_.flush();
      throw;
    }
    log_.flush();
    return {writer_.result_count(), interrupted};
  }

 private:
  void run_and_write() {
    checkpoint_names_ = list_checkpoints(path_);
    try {
      if (options_.sweep) {
        run_sweep(*options_.sweep);
      } else if (options_.job) {
        run_line({"", *options_.job, {}});
      } else {
        run_queue();
      }
    } catch (const Error&) {
      writer_.write_all();  // what was finished before is sound
      throw;
    }
    writer_.write_all();
  }

  void run_queue() {
    for (bool is_idle = false;;) {
      load_queue();
      if (!queue_.is_empty()) {
        is_idle = false;
        run_from_top();
        continue;
      }
      if (!std::exchange(is_idle, true)) stop_working();
      if (!options_.wait) return;
      constexpr double kPollSeconds = 1;
      do {
        if (!sleep_unless_stopped(kPollSeconds, execution_.stop)) throw Cancelled();
      } while (!folder_.has_work_changed());
    }
  }

  void load_queue() {
    const std::optional<std::string> text = folder_.read_work();
    if (!text && !options_.wait) throw_file_error(folder_.work_file(), ENOENT);
    queue_.load(text ? std::string_view(*text) : "");
    checkpoint_names_ = list_checkpoints(path_);
  }

  void stop_working() {
    search_.reset();
    pace_ = {};
    if (options_.wait && options_.on_idle) options_.on_idle();
    execution_.say(Severity::notice, fmt::format("there is no work left in {}{}", folder_.work_file().string(),
                                                 options_.wait ? "; waiting for more" : ""));
    log_.flush();
  }

  // Runs assignments until the work file has been rewritten; others may have changed it too by then.
  void run_from_top() {
    const std::uint64_t edit_count = writer_.edit_count();
    for (std::optional<Assignment> line; writer_.edit_count() == edit_count && (line = queue_.take());) run_line(*line);
    writer_.write_all();
  }

  void run_sweep(const Sweep& sweep) {
    const std::uint64_t done = load_sweep_position(path_, sweep, execution_);
    Options options = options_.search;
    options.on_status = [this](const Status& status) { tell(status); };
    SweepRun run(sweep, done, options, execution_);
    sweep_ = &run;
    while (!run.is_finished()) {
      while (const std::optional<Job> job = run.take_large()) {
        run_line({"", *job, {}});
      }
      search_.reset();
      run.run_small([this](std::vector<Result> results) {
        for (Result& result : results) {
          const Assignment line{"", result.job, {}};
          writer_.add(line, std::move(result));
        }
      });
    }
    sweep_ = nullptr;
    if (done < sweep.last_exponent) writer_.end_sweep();
  }

  void run_line(Assignment line) {
    if (!search_) search_ = std::make_unique<Search>(execution_, make_searchers_, limits_);
    while (line.job.bit_lo < line.job.bit_hi) line.job.bit_lo = run_stage(line);
  }

  // Returns the bit level up to which the line is then done.
  int run_stage(const Assignment& line) {
    if (execution_.stop.stop_requested()) throw Cancelled();
    // A checkpoint that is about to be removed must not be mistaken for this stage's.
    if (writer_.has_spent_checkpoints(line.job.exponent)) writer_.write();

    StageCheckpoint checkpoint(path_, line.job, execution_);
    const int least_bit_hi = options_.job || options_.sweep ? line.job.bit_hi : 0;
    auto stored = checkpoint.load(checkpoint_names_, least_bit_hi, options_.search.witnesses);
    SearchState state =
        stored ? std::move(*stored)
               : start_state(settings_.stages ? first_stage(line.job) : line.job, options_.search.witnesses);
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
    pace_.add(cost_of(state.job));
    return writer_.add(line, search_->result_of(state), checkpoint.files());
  }

  SearchPlan plan_for(const Assignment& line, const SearchState& state, StageCheckpoint& checkpoint) {
    SearchPlan plan;
    plan.kernel = options_.search.kernel;
    if (settings_.stop_after_factor == StopAfterFactor::after_class) {
      plan.ends_job = [&line](Uint128 factor) { return !line.knows(factor); };
    }
    plan.on_advance = [&, since_save = Stopwatch()](Status status, std::vector<Uint128> new_factors) mutable {
      std::erase_if(new_factors, [&](Uint128 factor) { return line.knows(factor); });
      const bool is_due = settings_.checkpoints && since_save.seconds() >= settings_.checkpoint_seconds;
      if ((is_due && status.fraction_done < 1) || !new_factors.empty()) {
        checkpoint.save(state);
        since_save.restart();
      }
      for (const Uint128 factor : new_factors) {
        if (options_.search.on_factor) options_.search.on_factor(state.job, factor);
      }
      add_later_work(line, status);
      tell(status);
      // Short jobs write only at their end, where the work file can be read again at once.
      constexpr double kShortSeconds = 0.1;
      if (status.seconds >= kShortSeconds) writer_.write_if_due();
    };
    return plan;
  }

  void add_later_work(const Assignment& line, Status& status) {
    status.seconds_of_later_stages = pace_.seconds_for(cost_of(line.job) - cost_of(status.job), status).value_or(0);
    if (sweep_ != nullptr) {
      sweep_->add_progress(status);
    } else if (!options_.job) {
      status.seconds_of_later_jobs = pace_.seconds_for(queue_.cost(), status);
    }
  }

  void tell(const Status& status) {
    if (options_.search.on_status) options_.search.on_status(status);
    log_.add(status);
  }

  std::filesystem::path path_;
  const WorkOptions& options_;
  LoadLimits limits_;
  SearcherFactory make_searchers_;
  Settings settings_;
  WorkLog log_;
  Execution execution_;  // the caller's, with its messages logged too
  WorkFolder folder_;
  ResultWriter writer_;
  AssignmentQueue queue_;
  SweepRun* sweep_ = nullptr;  // while one runs
  std::unique_ptr<Search> search_;
  std::set<std::string> checkpoint_names_;
  Pace pace_;
};

}  // namespace

void check_folder(const std::filesystem::path& folder) {
  std::error_code error;
  if (!std::filesystem::is_directory(folder, error)) throw_file_error(folder, error ? error.value() : ENOTDIR);
}

WorkSummary work_with(const std::filesystem::path& folder, const WorkOptions& options, const Execution& execution,
                      SearcherFactory make_searchers) {
  if (options.job) check_job(*options.job);
  if (options.sweep) check_sweep(*options.sweep);
  if (options.job && options.sweep) throw UsageError("give a job or a sweep, not both");
  if ((options.job && options.job->k_range) || (options.sweep && options.sweep->k_range)) {
    throw UsageError("a job with a range of k cannot be a GIMPS result");
  }
  check_witness_count(options.search.witnesses);
  check_device_text(execution.device);
  check_folder(folder);
  try {
    return FolderRun(folder, options, execution, std::move(make_searchers)).run();
  } catch (const std::filesystem::filesystem_error& error) {
    throw_file_error(error.path1(), error.code().value());
  }
}

WorkSummary work(const std::filesystem::path& folder, const WorkOptions& options, const Execution& execution) {
  return work_with(folder, options, execution, searchers_of);
}

}  // namespace tercet::mersenne
