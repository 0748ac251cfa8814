// tercet mersenne factor
#include <algorithm>
#include <memory>

#include "cli/mersenne/commands.hpp"
#include "mersenne/search/wording.hpp"

namespace tercet::cli {
namespace {

struct FactorArguments {
  CommonOptions common;
  mersenne::Job job;
  mersenne::Options options;
  std::optional<std::string> audit_file;
  std::optional<std::string> folder;
};

std::uint64_t parse_exponent(std::string_view text) {
  if (text.starts_with('M') || text.starts_with('m')) text.remove_prefix(1);
  if (const auto exponent = parse_number<std::uint64_t>(text)) return *exponent;
  const bool is_number = !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
  throw UsageError(excerpt(text) + (is_number ? " is too large" : " is not a whole number") +
                   ": give the exponent p of 2^p - 1, a prime below 2^64. Tercet factors no other kind of number");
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
    if (!told && status.seconds >= kSettlingSeconds && status.seconds_left > 0) {
      told = true;
      execution.say(Severity::notice, "ETA " + format_duration(status.seconds_left));
    }
    if (show) show(status);
  };
}

int factor_in_folder(const std::string& folder, const FactorArguments& arguments, const Execution& execution) {
  const mersenne::WorkOptions options{arguments.options, arguments.job,
                                      [&](const mersenne::Result& result, std::string_view /*line*/) {
                                        print_mersenne_result(result, arguments.common.json);
                                      }};
  return mersenne::work(folder, options, execution).interrupted ? interrupted_status() : 0;
}

int run_factor(FactorArguments arguments) {
  mersenne::check_job(arguments.job);
  const Execution execution = mersenne_execution(arguments.common);
  report_search(arguments.common, arguments.options);
  tell_eta_once(arguments.options, execution);
  if (arguments.folder) return factor_in_folder(*arguments.folder, arguments, execution);

  execution.say(Severity::notice, mersenne::describe_size(arguments.job));
  mersenne::Result partial;
  partial.job = arguments.job;
  arguments.options.on_factor = [&, announce = arguments.options.on_factor](const auto& job, mersenne::Uint128 factor) {
    partial.factors.insert(std::ranges::upper_bound(partial.factors, factor), factor);
    if (announce) announce(job, factor);
  };
  mersenne::Result result;
  try {
    result = mersenne::factor(arguments.job, arguments.options, execution);
  } catch (const Error&) {
    if (!partial.factors.empty()) print_mersenne_result(partial, arguments.common.json);
    throw;
  }
  print_mersenne_result(result, arguments.common.json);
  if (arguments.audit_file) mersenne::append_audit_record(*arguments.audit_file, result);
  return 0;
}

}  // namespace

void add_mersenne_factor(Command& parent) {
  Command command = parent.add_command("factor", "Find the prime factors of 2^P - 1 from 2^BIT_LO up to 2^BIT_HI");
  const auto arguments = std::make_shared<FactorArguments>();
  mersenne::Job& job = arguments->job;
  const auto set_exponent = [&job](const std::string& text) { job.exponent = parse_exponent(text); };
  const auto set_k_range = [&job](const std::string& text) { job.k_range = parse_k_range(text); };
  command.parsed("P", "PRIME", set_exponent, "The exponent, a prime below 2^64").required();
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
  add_form_option(command, job.form);
  add_search_options(command, arguments->options);
  add_json_option(command, arguments->common);
  add_mersenne_device_options(command, arguments->common);
  command.examples({"tercet mersenne factor 67 1 40", "tercet mersenne factor 189503747 73 74 --device cuda --folder .",
                    "tercet mersenne factor 50804297 67 68 --k-range 1777000000000:1778000000000 --json"});
  command.action([arguments] { return run_factor(*arguments); });
}

}  // namespace tercet::cli
