#include "mersenne/gimps/journal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "mersenne/gimps/checkpoints.hpp"
#include "mersenne/gimps/sealed_text.hpp"
#include "runtime/text.hpp"

namespace tercet::mersenne {
namespace {

constexpr std::string_view kJournalHeading = "tercet-mersenne-journal 1";

struct AppendixName {
  std::string_view word;
  Appendix Journal::* member;
};
constexpr std::array<AppendixName, 3> kAppendixNames{
    {{"audit", &Journal::audit}, {"results", &Journal::results}, {"legacy-results", &Journal::legacy_results}}};

std::string_view take_word(std::string_view& line) {
  const std::string_view word = line.substr(0, line.find(' '));
  line.remove_prefix(std::min(word.size() + 1, line.size()));
  return word;
}

bool read_journal_line(std::string_view line, Journal& journal) {
  const std::string_view verb = take_word(line);
  if (verb == "remove") {
    journal.spent_checkpoints.emplace(line);
    return is_checkpoint_name(line);
  }
  if (verb == "sweep") {
    journal.sweep = parse_sweep_position(line);
    return true;
  }
  if (verb == "done") {
    const auto bits = parse_number<int>(take_word(line));
    const auto assignment = parse_work_line(line);
    if (!bits || !assignment || *bits <= assignment->job.bit_lo) return false;
    journal.edits.push_back({*assignment, *bits});
    return true;
  }
  const auto* const name = std::ranges::find(kAppendixNames, take_word(line), &AppendixName::word);
  if (name == kAppendixNames.end()) return false;
  Appendix& appendix = journal.*name->member;
  if (verb == "append") {
    appendix.lines.append(line).push_back('\n');
    return true;
  }
  const auto offset = parse_number<std::uint64_t>(line);
  appendix.offset = offset.value_or(0);
  return verb == "offset" && offset;
}

}  // namespace

std::string format_journal(const Journal& journal) {
  std::string body;
  body.reserve((journal.audit.lines.size() + journal.results.lines.size()) * 9 / 8);
  for (const auto& [word, member] : kAppendixNames) {
    const Appendix& appendix = journal.*member;
    body += fmt::format("offset {} {}\n", word, appendix.offset);
    const std::string verb = fmt::format("append {} ", word);
    for (const std::string_view line : split_lines(appendix.lines)) body.append(verb).append(line).push_back('\n');
  }
  for (const std::string& name : journal.spent_checkpoints) body += fmt::format("remove {}\n", name);
  for (const WorkEdit& edit : journal.edits)
    body += fmt::format("done {} {}\n", edit.done_bits, edit.assignment.to_line());
  if (journal.sweep) body += fmt::format("sweep {}\n", format_sweep_position(*journal.sweep));
  return seal_text(kJournalHeading, body);
}

Journal parse_journal(std::string_view text) {
  Journal journal;
  for (const std::string_view line : unseal_text(kJournalHeading, text)) {
    if (!read_journal_line(line, journal)) throw InputError("its line " + excerpt(line) + " is not understood");
  }
  return journal;
}

}  // namespace tercet::mersenne
