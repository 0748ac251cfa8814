#include "mersenne/gimps/autoprimenet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "mersenne/audit/records.hpp"
#include "mersenne/line_files.hpp"
#include "runtime/files.hpp"
#include "runtime/text.hpp"

namespace tercet::mersenne {
namespace {

namespace fs = std::filesystem;

// As Python's ConfigParser reads it for AutoPrimeNet, where letter case counts.
class PrimeIni {
 public:
  explicit PrimeIni(const fs::path& file) {
    const std::string text = end_of_file(file);
    std::string section;
    for (const std::string_view raw : split_lines(text)) {
      const std::string_view line = trim(raw);
      const std::size_t mark = line.find_first_of("=:");
      if (line.ends_with(']') && mark == std::string_view::npos) section = line.substr(line.find('[') + 1);
      if (mark == std::string_view::npos) continue;
      const std::string_view key = trim(line.substr(0, mark));
      values_["[" + section + std::string(key)] = trim(line.substr(mark + 1));
      if (key == "directory") directories_.emplace_back(trim(line.substr(mark + 1)));
    }
  }

  /// Of "[Section]key"; empty if there is none.
  [[nodiscard]] std::string value(const std::string& key) const { return values_.contains(key) ? values_.at(key) : ""; }
  /// Of its workers, relative to the file's own folder.
  [[nodiscard]] const std::vector<fs::path>& directories() const { return directories_; }

 private:
  std::map<std::string, std::string> values_;
  std::vector<fs::path> directories_;
};

bool is_for_folder(const fs::path& ini_file, const fs::path& folder) {
  const fs::path home = ini_file.parent_path();
  const PrimeIni ini(ini_file);
  std::error_code missing;
  if (ini.directories().empty()) {
    // One that lists no folders yet is taken to be for those just below it, unless it has work of its own.
    const bool is_parents = home == folder.parent_path() && ini_file.filename() == "prime.ini";
    return home == folder || (is_parents && !fs::exists(home / "worktodo.txt", missing));
  }
  return std::ranges::any_of(ini.directories(),
                             [&](const fs::path& one) { return fs::equivalent(home / one, folder, missing); });
}

// The statement that lists the programs whose results it sends. Empty if this is no such script.
std::string result_pattern_of(const fs::path& script) {
  constexpr std::uint64_t kMaxScriptBytes = 16 << 20;
  std::string text;
  try {
    if (size_of_file(script) > 0) text = "\n" + read_file(script, kMaxScriptBytes);
  } catch (const InputError&) {
    return "";
  }
  const std::size_t start = text.find("\nRESULT_PATTERN");
  if (start == std::string::npos) return "";
  std::string statement;
  for (const std::string_view line : split_lines(std::string_view(text).substr(start + 1, 4096))) {
    statement += trim(line.substr(0, line.find('#')));
    if (std::ranges::count(statement, '(') == std::ranges::count(statement, ')')) break;
  }
  return statement;
}

void check_sending(const fs::path& folder, const fs::path& home, bool has_read_ours, const Execution& execution) {
  constexpr std::string_view kCure =
      "Add Tercet to the names in its RESULT_PATTERN, or submit them by hand: "
      "`tercet mersenne results --unsent` lists them";
  for (const fs::path& script : {home / "autoprimenet.py", home / "primenet.py", folder / "autoprimenet.py"}) {
    const std::string pattern = result_pattern_of(script);
    if (pattern.empty()) continue;
    if (pattern.find(kProgramName) != std::string::npos) return;
    execution.say(Severity::warning, fmt::format("AutoPrimeNet ({}) will skip Tercet's results without a word. {}",
                                                 script.string(), kCure));
    return;
  }
  if (has_read_ours) return;
  // Lines of ours among those sent may also be the work of `results --mark-sent`.
  const bool are_some_sent =
      end_of_file(folder / kSentFileName).find(fmt::format("\"{}\"", kProgramName)) != std::string::npos;
  execution.say(are_some_sent ? Severity::detail : Severity::warning,
                fmt::format("AutoPrimeNet manages this folder. Its script is not in {} to be checked, and as released "
                            "it skips Tercet's results without a word. {}",
                            home.string(), kCure));
}

}  // namespace

std::optional<fs::path> find_autoprimenet(const fs::path& folder) {
  const fs::path own = fs::canonical(folder);
  for (fs::path home = own;; home = home.parent_path()) {
    for (const char* name : {"prime.ini", "local.ini"}) {  // the second is from when it was called primenet.py
      std::error_code unreadable;
      if (fs::is_regular_file(home / name, unreadable) && is_for_folder(home / name, own)) return home / name;
    }
    if (home == home.parent_path()) return std::nullopt;
  }
}

void check_autoprimenet(const fs::path& folder, const Settings& settings, const Execution& execution) {
  const std::optional<fs::path> file = find_autoprimenet(folder);
  if (!file) return;
  const PrimeIni ini(*file);
  // It notes the program of the last result that it has read, and goes by that name unless sw_version gives one.
  const bool has_read_ours = ini.value("[Internals]program").starts_with(kProgramName);
  check_sending(folder, file->parent_path(), has_read_ours, execution);

  for (const auto& [key, ours] :
       {std::pair("resultsfile", settings.results_file), std::pair("workfile", settings.work_file)}) {
    const std::string theirs = ini.value(std::string("[PrimeNet]") + key);
    if (theirs.empty() || fs::weakly_canonical(folder / theirs) == fs::weakly_canonical(folder / ours)) continue;
    execution.say(Severity::warning, fmt::format("AutoPrimeNet uses {} where Tercet uses {}: change {} in {}",
                                                 excerpt(theirs), excerpt(ours), key, file->string()));
  }

  const std::string name = ini.value("[PrimeNet]sw_version");
  if (name.empty() ? !has_read_ours : name.find(kProgramName) == std::string::npos) {
    const bool is_mfakto = equal_ignoring_case(ini.value("[PrimeNet]mfakto"), "True");
    execution.say(Severity::warning, fmt::format("AutoPrimeNet will register this machine as {}. Stop it, and put "
                                                 "`sw_version = Linux64,{},v{}` under [PrimeNet] in {}",
                                                 name.empty() ? (is_mfakto ? "mfakto" : "mfaktc") : excerpt(name),
                                                 kProgramName, version(), file->string()));
  }
}

}  // namespace tercet::mersenne
