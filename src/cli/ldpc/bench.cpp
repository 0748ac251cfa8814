// tercet bench ldpc
#include <fmt/format.h>

#include "cli/ldpc/commands.hpp"
#include "ldpc/bench/survey.hpp"
#include "ldpc/bench/throughput.hpp"
#include "ldpc/names.hpp"

namespace tercet::cli {
namespace {

struct LdpcBenchFlags {
  ldpc::ThroughputOptions throughput;
  ldpc::SurveyOptions survey;
  bool wants_survey = false;
  bool wants_batches = false;
};

template <class T>
Option add_comma_list(Command& command, const std::string& name, const std::string& item, std::vector<T>& items,
                      const std::string& help) {
  const auto parse = [&items](const std::string& text) {
    for (const std::string_view part : split(text, ',')) parse_value(std::string(trim(part)), items.emplace_back());
  };
  return command.parsed(name, fmt::format("{0}[,{0}...]", item), parse, help);
}

void run_ldpc_bench(const LdpcBenchFlags& flags, const Device& device, const Execution& execution,
                    const Reporter& report) {
  ldpc::SurveyOptions survey = flags.survey;
  survey.seconds = flags.throughput.seconds;
  const bool times_batches = flags.wants_batches || !survey.batches.empty();
  const bool surveys =
      flags.wants_survey || (!times_batches && (!survey.codes.empty() || !survey.decoders.empty() || survey.sent_bits));
  if (surveys) ldpc::measure_survey(survey, device, execution, report);
  if (times_batches) ldpc::measure_batches(survey, device, execution, report);
  if (!surveys && !times_batches) ldpc::measure_throughput(flags.throughput, device, execution, report);
}

}  // namespace

Bench add_ldpc_bench(Command& command) {
  const auto flags = std::make_shared<LdpcBenchFlags>();
  ldpc::ThroughputOptions& options = flags->throughput;
  const Option cases = add_comma_list(command, "--case", "NAME", options.cases,
                                      fmt::format("Only these cases of {}", fmt::join(ldpc::throughput_cases(), ", ")));
  command.option("--seconds", "S", options.seconds, fmt::format("Time for each figure (default {})", options.seconds));
  const Option ebn0 = command.option("--ebn0", "DB", options.ebn0_db, "Eb/N0, in place of each case's own");
  const Option precision =
      command.choice<ldpc::Precision>("--precision", options.precision, ldpc::named_values<ldpc::Precision>(),
                                      "Of the min-sum cases (default: f16 on a GPU, i8 on the CPU)");
  for (Option option : {
           command.flag("--survey", flags->wants_survey, "The whole chain's speed for each code and decoder"),
           command.flag("--batches", flags->wants_batches, "The time of a decode call against the frames in it"),
           add_comma_list(command, "--codes", "CODE", flags->survey.codes,
                          "Names, matrix files, or N for a random (N,3,6) code"),
           add_comma_list(command, "--decoders", "NAME", flags->survey.decoders,
                          fmt::format("Of {}", fmt::join(ldpc::survey_decoders(), ", "))),
           add_comma_list(command, "--frames", "N", flags->survey.batches, "The sizes of the batches"),
           command.option("--sent-bits", "E", flags->survey.sent_bits, "Send only so many bits of each code"),
       }) {
    option.group("Many codes and decoders").excludes(cases).excludes(ebn0).excludes(precision);
  }
  command.examples({"tercet bench ldpc", "tercet bench ldpc --case spa-1008,dvbs2-64800 --device cpu --seconds 2",
                    "tercet bench ldpc --survey --codes nr-bg1-z384,mine.alist --decoders default,fast",
                    "tercet bench ldpc --batches --frames 1,64", "tercet bench ldpc --layouts --device cuda"});

  Bench bench;
  bench.on_device = [flags](const Device& device, const Execution& execution, const Reporter& report) {
    run_ldpc_bench(*flags, device, execution, report);
  };
  return with_layout_bench(command, bench);
}

}  // namespace tercet::cli
