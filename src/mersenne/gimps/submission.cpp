// Which of our results have still to be submitted, and where.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_set>

#include "mersenne/audit/records.hpp"
#include "mersenne/gimps/autoprimenet.hpp"
#include "mersenne/gimps/work.hpp"
#include "mersenne/gimps/worktodo.hpp"
#include "mersenne/line_files.hpp"
#include "runtime/files.hpp"
#include "runtime/text.hpp"

namespace tercet::mersenne {
namespace {

struct OwnResult {
  std::string line;
  std::uint64_t exponent = 0;
  std::string aid;

  [[nodiscard]] bool is_for_primenet() const { return exponent < 1'000'000'000; }
};

std::vector<OwnResult> own_results(const std::filesystem::path& file, std::string_view sent_text,
                                   const Execution& execution) {
  const std::string text = read_file_if_present(file, kMaxRecordFileBytes).value_or("");
  std::unordered_set<std::string_view> sent;
  for (const std::string_view line : split_lines(without_bom(sent_text, kSentFileName))) sent.insert(trim(line));

  std::vector<OwnResult> results;
  std::size_t number = 0;
  for (const std::string_view raw : split_lines(without_bom(text, file.string()))) {
    ++number;
    const std::string_view line = trim(raw);
    if (line.find(kProgramName) == std::string_view::npos || sent.contains(line)) continue;
    try {
      const Record record = parse_record(line);
      const auto* result = std::get_if<ResultRecord>(&record);
      if (result == nullptr || result->program != kProgramName) continue;
      if (result->job.form != Form::mersenne) throw InputError("it is for a Wagstaff number");
      results.push_back({std::string(line), result->job.exponent, result->aid});
    } catch (const InputError& error) {
      execution.say(Severity::warning, fmt::format("{}, line {} is left out: {}", file.string(), number, error.what()));
    }
  }
  return results;
}

// A result that is handed in by hand ends its assignment, whatever levels are left.
void hold_back_unfinished(std::vector<OwnResult>& results, const std::filesystem::path& work_file,
                          const Execution& execution) {
  std::map<std::uint64_t, std::vector<std::string>> open_aids;
  for (const OwnResult& result : results) open_aids[result.exponent];
  const std::string text = read_file_if_present(work_file, kMaxWorkFileBytes).value_or("");
  std::string_view rest = without_bom(text, work_file.string());
  while (const auto line = take_work_line(rest)) {
    const std::optional<Assignment> open = skim_work_line(*line, Form::mersenne);
    if (open && open_aids.contains(open->job.exponent)) open_aids[open->job.exponent].push_back(open->aid());
  }

  const std::size_t count = std::erase_if(results, [&](const OwnResult& result) {
    return std::ranges::any_of(open_aids[result.exponent], [&](const std::string& aid) {
      return aid.empty() || result.aid.empty() || aid == result.aid;
    });
  });
  if (count == 0) return;
  execution.say(Severity::notice,
                fmt::format("{} result{} held back until the unfinished assignment has left {}", count,
                            count == 1 ? " is" : "s are", work_file.lexically_normal().string()));
}

void tell_servers(const std::vector<OwnResult>& results, const Execution& execution) {
  const auto for_primenet = static_cast<std::size_t>(std::ranges::count_if(results, &OwnResult::is_for_primenet));
  const std::size_t others = results.size() - for_primenet;
  if (for_primenet > 0) execution.say(Severity::notice, fmt::format("{} for PrimeNet (mersenne.org)", for_primenet));
  if (others > 0) {
    execution.say(Severity::notice, fmt::format("{} for mersenne.ca, which takes the exponents from 10^9 on{}", others,
                                                for_primenet > 0 ? "; --server lists those of one server" : ""));
  }
}

}  // namespace

std::vector<std::string> result_lines(const std::filesystem::path& folder, Selection selection,
                                      const Execution& execution, const std::filesystem::path& ini_file) {
  check_folder(folder);
  const Settings settings = read_settings(folder, ini_file, execution);
  if (size_of_file(folder / kWagstaffResultsFileName) > 0) {
    execution.say(Severity::notice,
                  fmt::format("the results in {} are not for GIMPS, and are not listed", kWagstaffResultsFileName));
  }
  const std::string sent =
      selection == Selection::all ? "" : read_file_if_present(folder / kSentFileName, kMaxRecordFileBytes).value_or("");
  std::vector<OwnResult> results = own_results(folder / settings.results_file, sent, execution);
  if (selection != Selection::all) {
    std::erase_if(results, [&](const OwnResult& result) {
      return selection == (result.is_for_primenet() ? Selection::unsent_to_mersenne_ca : Selection::unsent_to_primenet);
    });
    hold_back_unfinished(results, folder / settings.work_file, execution);
    tell_servers(results, execution);
  }
  std::vector<std::string> lines;
  for (OwnResult& result : results) lines.push_back(std::move(result.line));
  return lines;
}

void mark_sent(const std::filesystem::path& folder, const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += line + "\n";
  append_lines(folder / kSentFileName, text);
}

}  // namespace tercet::mersenne
