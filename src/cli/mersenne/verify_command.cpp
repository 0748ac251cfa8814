// tercet mersenne verify
#include <fmt/core.h>

#include <memory>

#include "cli/json_line.hpp"
#include "cli/mersenne/commands.hpp"
#include "mersenne/audit/audit.hpp"
#include "mersenne/search/wording.hpp"

namespace tercet::cli {
namespace {

struct VerifyArguments {
  CommonOptions common;
  std::string file;
  mersenne::VerifyOptions options;
};

// "all", or a comma list of classes and FIRST-LAST ranges.
std::vector<std::uint32_t> parse_classes(const std::string& text) {
  const std::string list = text == "all" ? fmt::format("0-{}", mersenne::kClassCount - 1) : text;
  std::vector<std::uint32_t> classes;
  for (const std::string_view item : split(list, ',')) {
    const std::vector<std::string_view> ends = split(item, '-');
    const auto first = parse_number<std::uint32_t>(trim(ends.front()));
    const auto last = parse_number<std::uint32_t>(trim(ends.back()));
    if (ends.size() > 2 || !first || !last || *first > *last || *last >= mersenne::kClassCount) {
      throw UsageError(excerpt(item) + " is not a class from 0 to 4619, or a range of them");
    }
    for (std::uint32_t number = *first; number <= *last; ++number) classes.push_back(number);
  }
  return classes;
}

void print_verification_json(const mersenne::Verification& check) {
  JsonLine line;
  line.add("line", check.line);
  if (check.job.form == mersenne::Form::wagstaff) line.add("form", "wagstaff");
  if (check.job.exponent != 0) {
    line.add("exponent", check.job.exponent).add("bitlo", check.job.bit_lo).add("bithi", check.job.bit_hi);
  }
  line.add("verdict", verdict_name(check.verdict)).add("problems", check.problems);
  line.add("factor_count", check.factor_count).add("witness_count", check.witness_count);
  line.add("expected_witnesses", check.expected_witnesses).add("classes_taken_over", check.classes_taken_over);
  line.add("classes_rerun", check.classes_rerun).print();
}

void print_verification(const mersenne::Verification& check) {
  std::string text = fmt::format("line {}: {}", check.line, verdict_name(check.verdict));
  if (check.job.exponent != 0) {
    text += fmt::format(": {}; factors: {}; witnesses: {} of {:.0f} expected", mersenne::describe_job(check.job),
                        check.factor_count, check.witness_count, check.expected_witnesses);
  }
  if (check.classes_taken_over > 0)
    text += fmt::format("; classes taken over, not audited: {}", check.classes_taken_over);
  if (check.classes_rerun > 0) text += fmt::format("; classes searched again: {}", check.classes_rerun);
  for (const std::string& problem : check.problems) text += "\n  " + problem;
  print_line(text);
}

int run_verify(const VerifyArguments& arguments) {
  Execution execution = make_execution(arguments.common);
  execution.stop = stop_on_signals();
  int status = 0;
  for (const mersenne::Verification& check : mersenne::verify(arguments.file, arguments.options, execution)) {
    (arguments.common.json ? print_verification_json : print_verification)(check);
    if (check.verdict == mersenne::Verdict::failed) status = 1;
  }
  return status;
}

}  // namespace

void add_mersenne_verify(Command& parent) {
  Command command = parent.add_command("verify", "Check the factors and witnesses of finished jobs");
  const auto arguments = std::make_shared<VerifyArguments>();
  mersenne::VerifyOptions& options = arguments->options;
  const auto set_classes = [&options](const std::string& text) { options.rerun_classes = parse_classes(text); };
  command.option("FILE", "PATH", arguments->file, "An audit file, or a results.json.txt with its audit.json.txt")
      .required();
  command.option("--exponent", "P", options.exponent, "Only the jobs of this exponent");
  command.parsed("--classes", "LIST", set_classes, "Search these classes again and compare, as in 0,100-140 or all");
  command.option("--sample", "N", options.rerun_sample, "Search N classes, drawn at random, again and compare");
  add_kernel_option(command, options.kernel);
  add_json_option(command, arguments->common);
  add_mersenne_device_options(command, arguments->common);
  command.examples({"tercet mersenne verify results.json.txt", "tercet mersenne verify audit.json.txt --sample 10"});
  command.action([arguments] { return run_verify(*arguments); });
}

}  // namespace tercet::cli
