// A list against the files that it names, line by line.
#include "md6/files/hash_queue.hpp"
#include "md6/files/names.hpp"
#include "md6/lists/judge.hpp"

namespace tercet::md6 {
namespace {

class ListCheck {
 public:
  ListCheck(const std::filesystem::path& list, const ListOptions& options, const OnFinding& on_finding,
            const Execution& execution)
      : options_(options),
        execution_(execution),
        judge_(list, options, on_finding, execution),
        list_(list),
        queue_(execution) {}

  ListSummary run() {
    ListReader(judge_.list_name(), options_.parameters, [this](const ListLine& line) {
      take(line);
    }).read(list_, execution_.stop);
    queue_.flush();
    ListSummary& found = judge_.summary;
    const std::uint64_t failed = found.changed + found.unreadable + found.rejected +
                                 (options_.ignore_missing ? 0 : found.missing) +
                                 (options_.strict ? found.malformed : 0);
    found.passed = found.ok > 0 && failed == 0;
    return found;
  }

 private:
  void take(const ListLine& line) {
    if (!line.entry) return judge_.tell_malformed(line.number, line.fault);
    const ListEntry& entry = *line.entry;
    const Subject subject = judge_.subject_of(entry);
    const bool is_standard_input = subject.name == "-";
    if (is_standard_input && (!options_.reads_standard_input || list_.is_standard_input()))
      return judge_.tell_malformed(line.number, "the name - is standard input, which cannot be read here");
    if (!options_.exclude.empty() && is_excluded_below(options_.exclude, normal_name(subject.name), 0)) {
      ++judge_.summary.unread;
      return;
    }
    if (const std::string objection = judge_.objection_to(entry); !objection.empty()) {
      queue_.flush();
      return judge_.tell({Verdict::rejected, subject.name, subject.name + ": " + objection});
    }

    const bool is_file = subject.kind == Subject::Kind::file;
    const std::string path = is_standard_input ? "-" : join_names(options_.directory.native(), subject.name);
    auto answer = [this, name = entry.subject.name, path = is_file ? path : "", hex = entry.hex,
                   parameters = entry.parameters, number = line.number](const FileResult& result) {
      judge_.tell(judge_.compare({name, path, hex, parameters, number}, result));
    };
    if (is_file) return queue_.add(path, entry.parameters, std::move(answer));
    queue_.flush();
    if (subject.may_be_file) {
      execution_.say(Severity::notice, shown_name(subject.name) +
                                           ": there is no such file, so the message that the "
                                           "name spells is checked");
    }
    answer({.digest = hash_spelled(subject, entry.parameters, execution_)});
  }

  const ListOptions& options_;
  const Execution& execution_;
  Judge judge_;
  InputFile list_;
  HashQueue queue_;
};

}  // namespace

ListSummary check_list(const std::filesystem::path& list, const ListOptions& options, const OnFinding& on_finding,
                       const Execution& execution) {
  return ListCheck(list, options, on_finding, execution).run();
}

}  // namespace tercet::md6
