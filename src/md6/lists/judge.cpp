#include "md6/lists/judge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "md6/files/names.hpp"
#include "runtime/text.hpp"

namespace tercet::md6 {
namespace {

struct VerdictRow {
  std::string_view name;
  std::uint64_t ListSummary::* count;
};

constexpr std::array<VerdictRow, 8> kVerdicts = {{{"ok", &ListSummary::ok},
                                                  {"changed", &ListSummary::changed},
                                                  {"missing", &ListSummary::missing},
                                                  {"added", &ListSummary::added},
                                                  {"moved", &ListSummary::moved},
                                                  {"unreadable", &ListSummary::unreadable},
                                                  {"rejected", &ListSummary::rejected},
                                                  {"malformed", &ListSummary::malformed}}};

std::string_view likely_cause_of_absence(std::string_view name) {
  if (trim(name).size() != name.size()) return " (the listed name starts or ends with white space)";
  if (name.find('\\') != std::string_view::npos) return " (nor with slashes for its backslashes)";
  if (std::ranges::any_of(name, [](unsigned char c) { return c >= 0x80; })) {
    return " (if it is there, its name has the other Unicode form, NFC or NFD, or another encoding: --audit finds it)";
  }
  return {};
}

/// Whether leaving out some digits of the longer gives the shorter.
bool differ_by_lost_digits(std::string_view a, std::string_view b) {
  if (a.size() > b.size()) std::swap(a, b);
  for (const char digit : b) {
    if (a.starts_with(digit)) a.remove_prefix(1);
  }
  return a.empty();
}

}  // namespace

std::string_view verdict_name(Verdict verdict) { return kVerdicts.at(static_cast<std::size_t>(verdict)).name; }

Judge::Judge(const std::filesystem::path& list, const ListOptions& options, const OnFinding& on_finding,
             const Execution& execution)
    : list_name_(md6::list_name(list)), options_(options), on_finding_(on_finding), execution_(execution) {
  validate(options.parameters.complete());
  if (std::error_code error; !options.directory.empty() && !is_directory(options.directory, error))
    throw_file_error(options.directory, error ? error.value() : ENOTDIR);
}

Subject Judge::subject_of(const ListEntry& entry) const {
  const Subject& subject = entry.subject;
  const auto is_there = [&](const std::string& name) {
    std::error_code unknown;
    return exists(std::filesystem::symlink_status(join_names(options_.directory.native(), name), unknown));
  };
  if (subject.kind != Subject::Kind::file)
    return subject.may_be_file && is_there(subject.name) ? Subject{.name = subject.name} : subject;
  if (subject.name.find('\\') == std::string::npos || is_there(subject.name)) return subject;
  Subject slashed = subject;
  std::ranges::replace(slashed.name, '\\', '/');
  return is_there(slashed.name) ? slashed : subject;
}

std::string Judge::objection_to(const ListEntry& entry) {
  if (!entry.conflict.empty() || entry.weak_options.empty()) return entry.conflict;
  std::string weakness = fmt::format("the list asks for {}, a hash too weak to tell files apart; give {} to accept it",
                                     name(entry.parameters), entry.weak_options);
  if (options_.strict || !options_.parameters.key.value_or("").empty()) return weakness;
  if (warned_.insert(weakness).second) execution_.say(Severity::warning, list_name_ + ": " + weakness);
  return {};
}

Finding Judge::compare(const Listed& listed, const FileResult& result) const {
  const std::string name(listed.name);
  if (result.error_number == ENOENT)
    return {Verdict::missing, name, result.error + std::string(likely_cause_of_absence(name))};
  if (!result.digest) return {Verdict::unreadable, name, result.error};
  if (result.digest->hex() == listed.hex) return {Verdict::ok, name};
  if (!is_mistyped(listed)) return {Verdict::changed, name};
  return {.verdict = Verdict::malformed,
          .name = list_name_,
          .reason = "a digest has lost or gained a digit; the rest of it matches " + printable(name),
          .line = listed.line};
}

// A digest of 63 digits is as good a line as any, for MD6-252. Only the file can tell that 64 were meant.
bool Judge::is_mistyped(const Listed& listed) const {
  if (options_.parameters.digest_bits || !regular_file_size(listed.path)) return false;
  for (const int usual_bits : {128, 160, 224, 256, 384, 512}) {
    const int lost_digits = std::abs(usual_bits / 4 - static_cast<int>(listed.hex.size()));
    if (lost_digits == 0 || lost_digits > 2) continue;
    Parameters meant = listed.parameters;
    meant.digest_bits = usual_bits;
    meant.rounds = options_.parameters.rounds;
    try {
      const Execution silent{execution_.device, execution_.threads, execution_.stop};
      return differ_by_lost_digits(hash_file(listed.path, meant, silent).hex(), listed.hex);
    } catch (const InputError&) {
      return false;
    }
  }
  return false;
}

void Judge::tell(const Finding& finding) {
  ++(summary.*kVerdicts.at(static_cast<std::size_t>(finding.verdict)).count);
  if (on_finding_) on_finding_(finding);
}

void Judge::tell_malformed(std::uint64_t line, std::string_view fault) {
  tell({.verdict = Verdict::malformed, .name = list_name_, .reason = std::string(fault), .line = line});
}

}  // namespace tercet::md6
