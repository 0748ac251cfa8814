#include "md6/lists/listing.hpp"

#include <ostream>

#include "md6/files/hash_queue.hpp"
#include "md6/files/names.hpp"
#include "md6/files/walk.hpp"
#include "md6/lists/judge.hpp"
#include "runtime/output_file.hpp"
#include "runtime/text.hpp"

namespace tercet::md6 {
namespace {

namespace fs = std::filesystem;

std::string path_of_subject(const Subject& subject, const ListOptions& options) {
  return subject.name == "-" ? subject.name : join_names(options.directory.native(), subject.name);
}

/// Those inputs that the list might be. A million paths would take more memory than all the rest.
std::vector<fs::path> inputs_at_risk(const fs::path& list, const Listing& listing, const ListOptions& options) {
  std::error_code unknown;
  if (list == "-" || !fs::exists(list, unknown)) return {};
  std::vector<fs::path> inputs = listing.other_inputs;
  for (const Subject& subject : listing.subjects) {
    if (subject.kind != Subject::Kind::file || is_excluded(options.exclude, subject.name)) continue;
    const fs::path path = path_of_subject(subject, options);
    if (path == "-" || fs::equivalent(path, list, unknown) || fs::is_block_file(path, unknown)) inputs.push_back(path);
  }
  return inputs;
}

class Lister {
 public:
  Lister(const fs::path& list, const Listing& listing, const ListOptions& options, const OnFinding& on_finding,
         const Execution& execution)
      : listing_(listing),
        options_(options),
        execution_(execution),
        parameters_(options.parameters.complete()),
        judge_(list, options, on_finding, execution),
        output_(list, inputs_at_risk(list, listing, options)),
        queue_(execution) {}

  ListSummary run() {
    for (const Subject& subject : listing_.subjects) take(subject);
    queue_.flush();
    ListSummary& summary = judge_.summary;
    summary.passed = summary.unreadable == 0;
    if (summary.passed || summary.added > 0) output_.commit();
    return summary;
  }

 private:
  void take(const Subject& subject) {
    if (subject.kind != Subject::Kind::file) {
      queue_.flush();
      return write_line(subject, {.digest = hash_spelled(subject, parameters_, execution_)});
    }
    const std::string path = path_of_subject(subject, options_);
    std::error_code unknown;  // then it is tried as a file, which names the reason
    if (listing_.recursive && path != "-" && fs::is_directory(path, unknown)) return take_folder(subject.name, path);
    if (is_excluded(options_.exclude, subject.name)) return;
    // As in `md6sum * > SUMS`, where the shell has named the list among the files, and then emptied it.
    if (path != "-" && output_.is_at(path) && regular_file_size(path) == std::uint64_t{0})
      return execution_.say(Severity::notice, printable(path) + " is the output, so it is not listed");
    take_file(subject.name, path);
  }

  void take_folder(const std::string& folder, const std::string& folder_path) {
    const auto on_file = [this](const std::string& name, const std::string& path) {
      if (!output_.is_at(path)) take_file(name, path);
    };
    const auto on_error = [this](const std::string& name, const std::string& reason) {
      judge_.tell({Verdict::unreadable, name, reason});
    };
    walk_folder(folder, folder_path, {options_, execution_.stop, on_file, on_error});
  }

  void take_file(const std::string& name, const std::string& path) {
    queue_.add(path, parameters_, [this, name](const FileResult& result) { write_line({.name = name}, result); });
  }

  void write_line(const Subject& subject, const FileResult& result) {
    if (!result.digest) return judge_.tell({Verdict::unreadable, subject.name, result.error});
    output_.write(listing_.format(subject, *result.digest));
    if (!output_.is_replaced()) output_.stream().flush();
    ++judge_.summary.added;
  }

  const Listing& listing_;
  const ListOptions& options_;
  const Execution& execution_;
  Parameters parameters_;
  Judge judge_;
  OutputFile output_;
  HashQueue queue_;
};

}  // namespace

ListSummary write_listing(const fs::path& list, const Listing& listing, const ListOptions& options,
                          const OnFinding& on_finding, const Execution& execution) {
  return Lister(list, listing, options, on_finding, execution).run();
}

ListSummary write_list(const fs::path& list, std::span<const std::string> names, const ListOptions& options,
                       const OnFinding& on_finding, const Execution& execution) {
  check_extension(list, {});
  const auto format = [&, parameters = options.parameters.complete()](const Subject& subject, const Digest& digest) {
    return checksum_line(digest.hex(), subject, parameters, options.style);
  };
  Listing listing{.format = format};
  for (const std::string& name : names) listing.subjects.push_back({.name = name == "-" ? "./-" : name});
  return write_listing(list, listing, options, on_finding, execution);
}

std::vector<std::string> read_names(const fs::path& file) {
  constexpr std::uint64_t kMaxBytes = std::uint64_t{4} << 30;
  const std::string whole = file == "-" ? read_standard_input(kMaxBytes) : read_file(file, kMaxBytes);
  std::string_view text = without_bom(whole, list_name(file));
  const char end = text.find('\0') != std::string_view::npos ? '\0' : '\n';
  std::vector<std::string> names;
  while (!text.empty()) {
    std::string_view name = text.substr(0, text.find(end));
    text.remove_prefix(std::min(name.size() + 1, text.size()));
    if (end == '\n' && name.ends_with('\r')) name.remove_suffix(1);
    if (!name.empty()) names.emplace_back(name == "-" ? "./-" : name);
  }
  return names;
}

}  // namespace tercet::md6
