// Which of our results have still to be submitted. AutoPrimeNet lists the lines that it has sent in results_sent.txt.
#include <fmt/format.h>

#include <unordered_set>

#include "mersenne/audit/records.hpp"
#include "mersenne/gimps/journal.hpp"
#include "mersenne/gimps/settings.hpp"
#include "mersenne/gimps/work.hpp"
#include "runtime/files.hpp"
#include "runtime/text.hpp"

namespace tercet::mersenne {
namespace {

constexpr const char* kSentFileName = "results_sent.txt";

}  // namespace

std::vector<std::string> result_lines(const std::filesystem::path& folder, Selection selection,
                                      const Execution& execution) {
  check_folder(folder);
  const std::filesystem::path file = folder / read_settings(folder, execution).results_file;
  const std::string results = read_file_if_present(file, kMaxRecordFileBytes).value_or("");
  const std::string sent_text =
      selection == Selection::all ? "" : read_file_if_present(folder / kSentFileName, kMaxRecordFileBytes).value_or("");
  std::unordered_set<std::string_view> sent;
  for (const std::string_view line : split_lines(without_bom(sent_text, kSentFileName))) sent.insert(trim(line));

  std::vector<std::string> lines;
  std::size_t number = 0;
  for (const std::string_view raw : split_lines(without_bom(results, file.string()))) {
    ++number;
    const std::string_view line = trim(raw);
    if (line.find(kProgramName) == std::string_view::npos || sent.contains(line)) continue;
    try {
      const Record record = parse_record(line);
      const auto* result = std::get_if<ResultRecord>(&record);
      if (result != nullptr && result->program == kProgramName) lines.emplace_back(line);
    } catch (const InputError& error) {
      execution.say(Severity::warning, fmt::format("{}, line {} is left out: {}", file.string(), number, error.what()));
    }
  }
  return lines;
}

void mark_sent(const std::filesystem::path& folder, const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += line + "\n";
  append_lines(folder / kSentFileName, text);
}

}  // namespace tercet::mersenne
