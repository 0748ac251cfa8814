// tercet md6 --check LIST..., --audit LIST DIR and --update LIST DIR
#include <fmt/format.h>

#include <cstdio>
#include <set>

#include "cli/json_line.hpp"
#include "cli/md6/options.hpp"
#include "md6/lists/checksum_list.hpp"

namespace tercet::cli {
namespace {

using md6::Verdict;

class FindingPrinter {
 public:
  explicit FindingPrinter(const Md6Options& options) : options_(options) {}

  /// In the words of coreutils.
  void print_checked(const md6::Finding& finding) {
    if (finding.verdict == Verdict::malformed) return print_malformed(finding);
    if (finding.verdict == Verdict::missing && options_.lists.ignore_missing) return;
    if (!finding.reason.empty()) print_error(finding.reason);
    const bool is_ok = finding.verdict == Verdict::ok;
    if (options_.status_only || (options_.common.quiet && is_ok)) return;
    const bool is_unread = finding.verdict == Verdict::missing || finding.verdict == Verdict::unreadable;
    const std::string_view failure = is_unread ? "FAILED open or read" : "FAILED";
    const std::string_view result = is_ok ? "OK" : failure;
    if (options_.common.json) return JsonLine().add("name", finding.name).add("result", result).print();
    print_line(fmt::format("{}: {}", md6::shown_name(finding.name), result));
  }

  /// As text, only the differences.
  void print_surveyed(const md6::Finding& finding) {
    if (finding.verdict == Verdict::malformed) return print_malformed(finding);
    if (!finding.reason.empty()) print_error(finding.reason);
    const bool is_moved = finding.verdict == Verdict::moved;
    if (options_.status_only || (finding.verdict == Verdict::ok && (options_.common.quiet || !options_.common.json)))
      return;
    if (options_.common.json) {
      JsonLine line;
      line.add("name", finding.name).add("result", md6::verdict_name(finding.verdict));
      if (is_moved) line.add("from", finding.moved_from);
      return line.print();
    }
    print_line(fmt::format("{}: {}{}", md6::shown_name(finding.name), md6::verdict_name(finding.verdict),
                           is_moved ? " from " + md6::shown_name(finding.moved_from) : ""));
  }

 private:
  /// Without --warn, only the first line that has each cause.
  void print_malformed(const md6::Finding& finding) {
    if (!options_.warn && (finding.reason.empty() || !told_causes_.insert(finding.reason).second)) return;
    print_error(fmt::format("{}: {}: improperly formatted MD6 checksum line{}{}", finding.name, finding.line,
                            finding.reason.empty() ? "" : ": ", finding.reason));
  }

  const Md6Options& options_;
  std::set<std::string> told_causes_;
};

void print_check_summary(const Md6Options& options, const std::string& list, const md6::ListSummary& found) {
  if (found.ok + found.changed + found.missing + found.unreadable + found.rejected + found.unread == 0)
    return print_error(md6::list_name(list) + ": no properly formatted checksum lines found");
  if (options.status_only) return;
  const auto warn = [](std::uint64_t count, std::string_view one, std::string_view many, std::string_view what) {
    if (count > 0) print_error(fmt::format("WARNING: {} {} {}", count, count == 1 ? one : many, what));
  };
  warn(found.malformed, "line is", "lines are", "improperly formatted");
  warn(found.unreadable + (options.lists.ignore_missing ? 0 : found.missing), "listed file", "listed files",
       "could not be read");
  warn(found.changed + found.rejected, "computed checksum", "computed checksums", "did NOT match");
  if (found.ok == 0 && (options.lists.ignore_missing || found.unread > 0))
    print_error(md6::list_name(list) + ": no file was verified");
}

struct Tally {
  std::uint64_t count;
  std::string_view what;
  bool is_always_shown = true;
};

int conclude_survey(const Md6Options& options, std::string_view outcome, std::vector<Tally> tallies,
                    const md6::ListSummary& found) {
  tallies.insert(tallies.end(),
                 {{found.unreadable, "unreadable", false},
                  {found.rejected, "rejected", false},
                  {found.malformed, found.malformed == 1 ? "malformed line" : "malformed lines", false}});
  std::vector<std::string> parts;
  for (const Tally& tally : tallies) {
    if (tally.is_always_shown || tally.count > 0) parts.push_back(fmt::format("{} {}", tally.count, tally.what));
  }
  const bool is_silent = options.status_only || (options.common.quiet && found.passed && found.malformed == 0);
  if (!is_silent) print_error(fmt::format("{}: {}", outcome, fmt::join(parts, ", ")));
  return found.passed ? 0 : 1;
}

}  // namespace

int check_lists(const Md6Options& options, const Execution& execution) {
  int status = 0;
  for (const std::string& list : options.inputs) {
    try {
      FindingPrinter printer(options);
      const md6::ListSummary found =
          md6::check_list(list, options.lists, std::bind_front(&FindingPrinter::print_checked, &printer), execution);
      print_check_summary(options, list, found);
      if (!found.passed) status = 1;
    } catch (const InputError& error) {
      if (std::ferror(stdout) != 0) throw;  // the list's own faults leave the next list to be checked
      print_error(error.what());
      status = 1;
    }
  }
  return status;
}

int audit_folders(const Md6Options& options, const Execution& execution) {
  FindingPrinter printer(options);
  const md6::ListSummary found = md6::audit_list(options.list, options.inputs, options.lists,
                                                 std::bind_front(&FindingPrinter::print_surveyed, &printer), execution);
  return conclude_survey(options, found.passed ? "audit passed" : "audit FAILED",
                         {{found.ok, "ok"},
                          {found.changed, "changed"},
                          {found.missing, "missing"},
                          {found.added, "added"},
                          {found.moved, "moved"},
                          {found.unread, "listed but left out", false}},
                         found);
}

int update_from_folders(const Md6Options& options, const Execution& execution) {
  Execution stoppable = execution;
  stoppable.stop = stop_on_signals();
  FindingPrinter printer(options);
  const auto on_finding = [&](const md6::Finding& finding) {
    const bool is_failure = !finding.reason.empty() || finding.verdict == Verdict::malformed;
    if (is_failure || !options.common.quiet) printer.print_surveyed(finding);
  };
  try {
    const md6::ListSummary found = md6::update_list(options.list, options.inputs, options.lists, on_finding, stoppable);
    return conclude_survey(options, md6::list_name(options.list),
                           {{found.added, "added"},
                            {found.missing, "dropped"},
                            {found.moved, "moved"},
                            {found.changed, "replaced", options.lists.replace_changed},
                            {found.ok, "ok", options.lists.replace_changed},
                            {found.unread, "kept without being read", false}},
                           found);
  } catch (const Cancelled&) {
    print_error("interrupted: " + md6::list_name(options.list) + " has what was hashed, and the same command goes on");
    return interrupted_status();
  }
}

}  // namespace tercet::cli
