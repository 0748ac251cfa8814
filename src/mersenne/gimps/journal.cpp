#include "mersenne/gimps/journal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <iterator>

#include "mersenne/audit/records.hpp"
#include "mersenne/gimps/checkpoints.hpp"
#include "mersenne/gimps/sealed_text.hpp"
#include "runtime/files.hpp"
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

std::string read_from(const std::filesystem::path& file, std::uint64_t offset) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream.seekg(static_cast<std::streamoff>(offset))) throw_file_error(file, errno);
  return {std::istreambuf_iterator<char>(stream), {}};
}

}  // namespace

std::string format_journal(const Journal& journal) {
  std::string body;
  for (const auto& [word, member] : kAppendixNames) {
    const Appendix& appendix = journal.*member;
    body += fmt::format("offset {} {}\n", word, appendix.offset);
    for (const std::string_view line : split_lines(appendix.lines)) body += fmt::format("append {} {}\n", word, line);
  }
  for (const std::string& name : journal.spent_checkpoints) body += fmt::format("remove {}\n", name);
  for (const WorkEdit& edit : journal.edits)
    body += fmt::format("done {} {}\n", edit.done_bits, edit.assignment.to_line());
  return seal_text(kJournalHeading, body);
}

Journal parse_journal(std::string_view text) {
  Journal journal;
  for (const std::string_view line : unseal_text(kJournalHeading, text)) {
    if (!read_journal_line(line, journal)) throw InputError("its line " + excerpt(line) + " is not understood");
  }
  return journal;
}

std::uint64_t size_of_file(const std::filesystem::path& file) {
  std::error_code error;
  const std::uint64_t size = std::filesystem::file_size(file, error);
  return error ? 0 : size;
}

void append_once(const std::filesystem::path& file, const Appendix& appendix) {
  if (appendix.lines.empty()) return;
  const std::uint64_t size = size_of_file(file);
  const std::uint64_t offset = size < appendix.offset ? 0 : appendix.offset;  // a shorter file has been replaced
  // With the byte before the offset, which tells whether a line ends there.
  const std::string tail = size == 0 ? "" : read_from(file, std::max<std::uint64_t>(offset, 1) - 1);
  std::string_view unread = std::string_view(tail).substr(offset == 0 ? 0 : 1);

  std::string_view missing = appendix.lines;
  while (!missing.empty()) {
    const std::string_view line = missing.substr(0, missing.find('\n') + 1);
    const std::size_t found = unread.find(line);
    if (found == std::string_view::npos) break;
    unread.remove_prefix(found + line.size());
    missing.remove_prefix(line.size());
  }
  const std::string_view unfinished = unread.substr(unread.rfind('\n') + 1);
  if (!unfinished.empty() && missing.starts_with(unfinished)) {
    append_file(file, missing.substr(unfinished.size()));
  } else {
    // Even with nothing missing, this syncs what a killed process wrote.
    const bool ends_line = tail.empty() || tail.ends_with('\n') || missing.empty();
    append_file(file, (ends_line ? "" : "\n") + std::string(missing));
  }
}

void append_lines(const std::filesystem::path& file, const std::string& lines) {
  append_once(file, {size_of_file(file), lines});
}

void append_audit_record(const std::filesystem::path& file, const Result& result) {
  append_lines(file, format_record(audit_record_of(result, format_timestamp(unix_seconds_now()))) + "\n");
}

}  // namespace tercet::mersenne
