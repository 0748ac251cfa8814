#include "mersenne/gimps/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "runtime/files.hpp"
#include "runtime/text.hpp"

namespace tercet::mersenne {
namespace {

// Without its quotes, and without a comment. A comment's mark stands between blanks, so that "rig #2" stays whole.
std::string_view bare_value(std::string_view value) {
  for (const std::string_view word : split_words(value)) {
    if (word != "#" && word != ";" && word != "//") continue;
    value = value.substr(0, word.data() - value.data());
    break;
  }
  value = trim(value);
  const bool is_quoted = value.size() >= 2 && value.starts_with('"') && value.ends_with('"');
  return is_quoted ? value.substr(1, value.size() - 2) : value;
}

// A lone CR ends a line too.
std::string with_line_feeds(std::string_view text) {
  std::string fed(text);
  for (std::size_t index = 0; index < fed.size(); ++index) {
    if (fed[index] == '\r' && fed[index + 1] != '\n') fed[index] = '\n';
  }
  return fed;
}

class IniFile {
 public:
  IniFile(std::string_view text, std::string_view name, const Execution& execution)
      : text_(with_line_feeds(without_bom(text, name))), name_(name), execution_(execution) {
    std::size_t number = 0;
    for (const std::string_view line : split_lines(text_)) {
      ++number;
      const std::size_t equals = line.find('=');
      if (equals == std::string_view::npos) continue;
      entries_.try_emplace(to_lower(trim(line.substr(0, equals))), Entry{bare_value(line.substr(equals + 1)), number});
    }
  }

  template <class T>
  void read_number(std::string_view key, int most, T& target) const {
    const Entry* entry = find(key);
    if (entry == nullptr) return;
    const auto value = parse_number<int>(trim(entry->value.substr(0, entry->value.find_first_of("#;/"))));
    if (value && *value >= 0 && *value <= most) {
      target = static_cast<T>(*value);
    } else {
      ignore(key, *entry, fmt::format("is not a number from 0 to {}", most));
    }
  }

  void read_text(std::string_view key, std::string& target) const {
    constexpr std::size_t kLongest = 255;
    const Entry* entry = find(key);
    if (entry == nullptr) return;
    const bool has_control = std::ranges::any_of(entry->value, [](unsigned char byte) { return byte < ' '; });
    if (has_control || entry->value.size() > kLongest) {
      ignore(key, *entry, fmt::format("has a control character, or more than {} bytes", kLongest));
    } else {
      target = entry->value;
    }
  }

  // AutoPrimeNet takes a line for another program's if that program's name stands anywhere in it in double quotes.
  void read_name(std::string_view key, std::string& target) const {
    constexpr std::array kPrograms{"prime95", "mlucas", "gpuowl", "prpll", "prmers",
                                   "mfaktc",  "mfakto", "cofact", "gvtf",  "primepath"};
    read_text(key, target);
    const std::string quoted = '"' + to_lower(target);
    if (std::ranges::any_of(kPrograms, [&](const char* name) { return quoted.ends_with('"' + std::string(name)); })) {
      ignore(key, *find(key), "would make results pass for another program's");
      target.clear();
    }
  }

 private:
  struct Entry {
    std::string_view value;
    std::size_t line = 0;
  };

  [[nodiscard]] const Entry* find(std::string_view key) const {
    const auto found = entries_.find(to_lower(key));
    return found == entries_.end() || found->second.value.empty() ? nullptr : &found->second;
  }

  void ignore(std::string_view key, const Entry& entry, std::string_view reason) const {
    execution_.say(Severity::warning, fmt::format("{}, line {}: {} is ignored, since {} {}", name_, entry.line, key,
                                                  excerpt(entry.value), reason));
  }

  std::string text_;
  std::string_view name_;
  const Execution& execution_;
  std::map<std::string, Entry> entries_;
};

}  // namespace

Settings parse_settings(std::string_view text, std::string_view name, const Execution& execution) {
  constexpr int kDay = 86400;
  const IniFile ini(text, name, execution);
  Settings settings;
  if (name.ends_with("mfakto.ini")) settings.log_file = "mfakto.log";
  ini.read_name("V5UserID", settings.user);
  ini.read_name("ComputerID", settings.computer);
  settings.stages = true;
  ini.read_number("Stages", 1, settings.stages);
  ini.read_number("StopAfterFactor", 2, settings.stop_after_factor);
  ini.read_number("Checkpoints", 4620, settings.checkpoints);  // mfakto reads a number of classes here
  ini.read_number("CheckpointDelay", kDay, settings.checkpoint_seconds);
  ini.read_number("WorkFileAddDelay", kDay, settings.merge_added_work);
  ini.read_number("Logging", 1, settings.logging);
  ini.read_number("LegacyResultsTxt", 1, settings.legacy_results);
  ini.read_number("TimeStampInResults", 1, settings.legacy_timestamps);
  ini.read_number("TimestampOnSameLine", 1, settings.timestamp_on_same_line);
  ini.read_number("ResultsFileTimestampInterval", kDay, settings.timestamp_seconds);
  ini.read_text("WorkFile", settings.work_file);
  ini.read_text("JSONResultsFile", settings.results_file);
  ini.read_text("ResultsFile", settings.legacy_results_file);
  ini.read_text("LogFile", settings.log_file);
  return settings;
}

Settings read_settings(const std::filesystem::path& folder, const std::filesystem::path& ini_file,
                       const Execution& execution) {
  constexpr std::uint64_t kMaxIniBytes = 1 << 20;
  if (!ini_file.empty()) return parse_settings(read_file(ini_file, kMaxIniBytes), ini_file.string(), execution);
  for (const char* name : {"mfaktc.ini", "mfakto.ini"}) {
    const std::filesystem::path path = folder / name;
    if (const auto text = read_file_if_present(path, kMaxIniBytes))
      return parse_settings(*text, path.string(), execution);
  }
  return {};
}

}  // namespace tercet::mersenne
