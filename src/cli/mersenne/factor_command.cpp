// tercet mersenne factor
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "cli/mersenne/commands.hpp"
#include "mersenne/search/wording.hpp"
#include "runtime/clock.hpp"

namespace tercet::cli {
namespace {

struct FactorArguments {
  CommonOptions common;
  mersenne::Sweep jobs;
  bool is_sweep = false;
  std::optional<mersenne::Form> form_of_name;  // as in W67
  std::optional<mersenne::Form> form;
  mersenne::Options options;
  std::optional<std::string> audit_file;
  std::optional<std::string> folder;
  std::filesystem::path ini_file;

  [[nodiscard]] mersenne::Job job() const { return jobs.job(jobs.first_exponent); }
};

std::uint64_t parse_exponent(std::string_view text, std::optional<mersenne::Form>& form) {
  if (text.find_first_of("MmWw") == 0) {
    const auto named = text.find_first_of("Ww") == 0 ? mersenne::Form::wagstaff : mersenne::Form::mersenne;
    if (std::exchange(form, named).value_or(named) != named) throw UsageError("the two ends are of different forms");
    text.remove_prefix(1);
  }
  try {
    std::uint64_t exponent = 0;
    parse_value(std::string(text), exponent);
    return exponent;
  } catch (const UsageError&) {
    const bool is_number = !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
    throw UsageError(excerpt(text) + (is_number ? " is too large" : " is not a whole number") +
                     ": give the exponent p of 2^p - 1 or (2^p + 1)/3, a prime below 2^64, or a range FIRST:LAST. "
                     "Tercet factors no other kind of number");
  }
}

void parse_exponents(std::string_view text, FactorArguments& arguments) {
  const std::size_t colon = text.find(':');
  arguments.is_sweep = colon != std::string_view::npos;
  arguments.jobs.first_exponent = parse_exponent(text.substr(0, colon), arguments.form_of_name);
  arguments.jobs.last_exponent =
      parse_exponent(arguments.is_sweep ? text.substr(colon + 1) : text, arguments.form_of_name);
}

mersenne::KRange parse_k_range(const std::string& text) {
  const std::vector<std::string_view> ends = split(text, ':');
  const auto first = mersenne::parse_decimal(ends.front());
  const auto last = mersenne::parse_decimal(ends.back());
  if (ends.size() != 2 || !first || !last)
    throw UsageError(excerpt(text) + " is not FIRST:LAST, in decimal and below 2^128");
  return {*first, *last};
}

// Tells the ETA once, as soon as it rests on a measured rate; the progress line is only for terminals.
void tell_eta_once(mersenne::Options& options, const Execution& execution) {
  options.on_status = [&execution, show = options.on_status, told = false](const mersenne::Status& status) mutable {
    constexpr double kSettlingSeconds = 0.3;
    const double seconds_left = status.seconds_left + status.seconds_of_later_jobs.value_or(0);
    if (!told && status.seconds >= kSettlingSeconds && seconds_left > 0) {
      told = true;
      execution.say(Severity::notice, "ETA " + format_duration(seconds_left));
    }
    if (show) show(status);
  };
}

// Returns the number of results.
std::uint64_t factor_in_folder(const FactorArguments& arguments, const Execution& execution) {
  mersenne::WorkOptions options{.search = arguments.options, .ini_file = arguments.ini_file};
  if (arguments.is_sweep) {
    options.sweep = arguments.jobs;
  } else {
    options.job = arguments.job();
  }
  options.on_result = [&, since_flush = Stopwatch()](const mersenne::Result& result,
                                                     std::string_view /*line*/) mutable {
    print_mersenne_result(result, arguments.common.json);
    if (since_flush.seconds() < 0.01) return;  // a sweep has thousands in that time
    flush_output();
    since_flush.restart();
  };
  const mersenne::WorkSummary summary = mersenne::work(*arguments.folder, options, execution);
  flush_output();
  if (summary.interrupted) throw Cancelled();
  return summary.result_count;
}

std::uint64_t factor_without_folder(FactorArguments& arguments, const Execution& execution) {
  std::optional<mersenne::AuditFile> audit;
  if (arguments.audit_file) audit.emplace(*arguments.audit_file);
  mersenne::Result partial;  // the factors of the running job, to be printed even if it fails
  arguments.options.on_factor = [&, announce = arguments.options.on_factor](const auto& job, mersenne::Uint128 factor) {
    partial.job = job;
    partial.factors.insert(std::ranges::upper_bound(partial.factors, factor), factor);
    if (announce) announce(job, factor);
  };
  std::uint64_t count = 0;
  const auto take = [&](std::span<const mersenne::Result> results) {
    partial.factors.clear();
    count += results.size();
    for (const mersenne::Result& result : results) print_mersenne_result(result, arguments.common.json);
    flush_output();
    if (audit) audit->append(results);
  };
  try {
    if (arguments.is_sweep) {
      mersenne::sweep(arguments.jobs, take, arguments.options, execution);
    } else {
      execution.say(Severity::notice, mersenne::describe_size(arguments.job()));
      take(std::array{mersenne::factor(arguments.job(), arguments.options, execution)});
    }
  } catch (const Error&) {
    if (!partial.factors.empty()) print_mersenne_result(partial, arguments.common.json);
    flush_output();
    throw;
  }
  return count;
}

int run_factor(FactorArguments arguments) {
  arguments.jobs.form = arguments.form.value_or(arguments.form_of_name.value_or(mersenne::Form::mersenne));
  if (arguments.form_of_name.value_or(arguments.jobs.form) != arguments.jobs.form) {
    throw UsageError("--form does not fit the letter before the exponent");
  }
  if (!arguments.ini_file.empty() && !arguments.folder) throw UsageError("--inifile needs --folder");
  arguments.is_sweep ? mersenne::check_sweep(arguments.jobs) : mersenne::check_job(arguments.job());
  const Execution execution = mersenne_execution(arguments.common);
  report_search(arguments.common, arguments.options);
  tell_eta_once(arguments.options, execution);
  const Stopwatch watch;
  const std::uint64_t count =
      arguments.folder ? factor_in_folder(arguments, execution) : factor_without_folder(arguments, execution);
  if (arguments.is_sweep) {
    execution.say(Severity::notice,
                  fmt::format("{}: {} prime exponent{} searched in {}", mersenne::describe_sweep(arguments.jobs), count,
                              count == 1 ? "" : "s", format_duration(watch.seconds())));
  }
  return 0;
}

}  // namespace

void add_mersenne_factor(Command& parent) {
  Command command = parent.add_command("factor", "Find the prime factors of 2^P - 1 from 2^BIT_LO up to 2^BIT_HI");
  const auto arguments = std::make_shared<FactorArguments>();
  mersenne::Sweep& job = arguments->jobs;
  const auto set_exponent = [&all = *arguments](const std::string& text) { parse_exponents(text, all); };
  const auto set_k_range = [&job](const std::string& text) { job.k_range = parse_k_range(text); };
  command.parsed("P", "PRIME", set_exponent, "The exponent, a prime below 2^64; or FIRST:LAST, for every prime between")
      .required();
  command.option("BIT_LO", "BITS", job.bit_lo, "Factors are at least 2^BIT_LO").required();
  command.option("BIT_HI", "BITS", job.bit_hi, "Factors are below 2^BIT_HI; at most 120").required();
  const Option k_range =
      command.parsed("--k-range", "FIRST:LAST", set_k_range, "Only the factors 2kP + 1 with these k");
  const Option audit =
      command.option("--audit", "FILE", arguments->audit_file, "Append the witnesses to FILE, for `verify`");
  command
      .option("--folder", "FOLDER", arguments->folder, "Keep checkpoints and GIMPS results in FOLDER, as `work` does")
      .excludes(k_range)
      .excludes(audit);
  add_ini_option(command, arguments->ini_file);
  add_form_option(command, arguments->form);
  add_search_options(command, arguments->options);
  add_json_option(command, arguments->common);
  add_mersenne_device_options(command, arguments->common);
  command.examples({"tercet mersenne factor 67 1 40", "tercet mersenne factor 189503747 73 74 --device cuda --folder .",
                    "tercet mersenne factor 50804297 67 68 --k-range 1777000000000:1778000000000 --json",
                    "tercet mersenne factor 1000000000:1000100000 1 50 --folder .",
                    "tercet mersenne factor 6100483 1 50 --form wagstaff"});
  command.action([arguments] { return run_factor(*arguments); });
}

}  // namespace tercet::cli
