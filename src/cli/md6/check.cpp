// tercet md6 --check LIST...
#include <fmt/core.h>

#include <cerrno>

#include "cli/json_line.hpp"
#include "cli/md6/hash_queue.hpp"
#include "cli/md6/options.hpp"
#include "runtime/input_file.hpp"

namespace tercet::cli {
namespace {

class ListCheck {
 public:
  ListCheck(const Md6Options& options, const Execution& execution, const std::string& path)
      : options_(options),
        path_(path),
        name_(path == "-" ? "standard input" : path),
        queue_(execution, options.kernel) {}

  /// Returns whether all is well.
  bool run() {
    md6::ListReader reader(
        name_, options_.parameters,
        [this](std::uint64_t number, const std::optional<md6::ListEntry>& entry) { take(number, entry); });
    const bool readable = read_into(reader);
    queue_.flush();
    return readable && conclude();
  }

 private:
  bool read_into(md6::ListReader& reader) {
    std::optional<InputFile> list;
    std::string buffer(md6::ListReader::kMaxLineBytes / 4, '\0');
    for (bool is_first = true;; is_first = false) {
      std::string_view part;
      try {  // around the list's own faults only: a failed write to standard output must end the command
        if (!list) list.emplace(path_);
        part = {buffer.data(), list->read(buffer, {})};
        if (is_first) without_bom(part, name_);
      } catch (const InputError& error) {
        print_error(error.what());
        return false;
      }
      if (part.empty()) break;
      reader.feed(part);
    }
    reader.finish();
    return true;
  }

  void take(std::uint64_t line_number, const std::optional<md6::ListEntry>& entry) {
    const bool input_is_taken = path_ == "-" || options_.key_file == "-";
    if (!entry || (entry->subject.name == "-" && input_is_taken)) {
      ++malformed_;
      if (options_.warn) print_error(fmt::format("{}: {}: improperly formatted MD6 checksum line", name_, line_number));
      return;
    }
    ++entries_;
    if (entry->conflict.empty()) {
      queue_.add(entry->subject, entry->parameters,
                 [this, name = entry->subject.name, hex = entry->hex](const md6::FileResult& result) {
                   judge(name, hex, result);
                 });
      return;
    }
    queue_.flush();
    print_error(md6::shown_name(entry->subject.name) + ": " + entry->conflict);
    tell(entry->subject.name, "FAILED", mismatched_);
  }

  void judge(const std::string& name, const std::string& hex, const md6::FileResult& result) {
    if (result.digest && result.digest->hex() == hex) return tell(name, "OK", matched_);
    if (result.digest) return tell(name, "FAILED", mismatched_);
    if (options_.ignore_missing && result.error_number == ENOENT) return;
    const bool has_stray_blank = result.error_number == ENOENT && trim(name).size() != name.size();
    print_error(result.error + (has_stray_blank ? " (the listed name starts or ends with white space)" : ""));
    tell(name, "FAILED open or read", unreadable_);
  }

  void tell(const std::string& name, std::string_view verdict, std::uint64_t& count) const {
    ++count;
    if (options_.status_only || (options_.common.quiet && verdict == "OK")) return;
    if (options_.common.json) return JsonLine().add("name", name).add("result", verdict).print();
    print_line(fmt::format("{}: {}", md6::shown_name(name), verdict));
  }

  [[nodiscard]] bool conclude() const {
    if (entries_ == 0) {
      print_error(name_ + ": no properly formatted checksum lines found");
      return false;
    }
    if (!options_.status_only) {
      const auto warn = [](std::uint64_t count, std::string_view one, std::string_view many, std::string_view what) {
        if (count > 0) print_error(fmt::format("WARNING: {} {} {}", count, count == 1 ? one : many, what));
      };
      warn(malformed_, "line is", "lines are", "improperly formatted");
      warn(unreadable_, "listed file", "listed files", "could not be read");
      warn(mismatched_, "computed checksum", "computed checksums", "did NOT match");
      if (options_.ignore_missing && matched_ == 0) print_error(name_ + ": no file was verified");
    }
    return matched_ > 0 && mismatched_ == 0 && unreadable_ == 0 && (malformed_ == 0 || !options_.strict);
  }

  const Md6Options& options_;
  std::string path_;
  std::string name_;
  HashQueue queue_;
  std::uint64_t entries_ = 0;
  std::uint64_t malformed_ = 0;
  std::uint64_t matched_ = 0;
  std::uint64_t mismatched_ = 0;
  std::uint64_t unreadable_ = 0;
};

}  // namespace

int check_lists(const Md6Options& options, const Execution& execution) {
  for (const std::string& path : options.inputs) {
    if (path.starts_with(kSpelledMark)) throw UsageError("--check takes lists, not " + excerpt(path.substr(1)));
  }
  int status = 0;
  for (const std::string& path : options.inputs) {
    if (!ListCheck(options, execution, path).run()) status = 1;
  }
  return status;
}

}  // namespace tercet::cli
