// Declares commands and their options. A thin front for CLI11, whose header takes longer to compile than a whole
// command does: only command.cpp includes it.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/text.hpp"
#include "tercet/error.hpp"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace tercet::cli {

class Option {
 public:
  explicit Option(CLI::Option* option) : option_(option) {}

  Option& required();
  Option& hidden();
  /// The heading that it stands under in --help.
  Option& group(const std::string& heading);
  Option& excludes(const Option& other);
  /// Whether the user gave it; for use in the command's action.
  [[nodiscard]] bool given() const;

 private:
  CLI::Option* option_;
};

/// Parses an option's value, or throws UsageError. Integers are decimal, and may be written like 1e9.
void parse_value(const std::string& text, std::string& value);
void parse_value(const std::string& text, double& value);
void parse_value(const std::string& text, float& value);
void parse_value(const std::string& text, int& value);
void parse_value(const std::string& text, std::int64_t& value);
void parse_value(const std::string& text, std::uint32_t& value);
void parse_value(const std::string& text, std::uint64_t& value);
template <class T>
void parse_value(const std::string& text, std::optional<T>& value) {
  parse_value(text, value.emplace());
}

/// A handle, cheap to copy. Names are as CLI11 takes them: "-d,--digest-bits" for an option, "FILE" for a positional
/// argument. Targets must outlive the parse: keep them in a shared_ptr that the action holds.
class Command {
 public:
  Command add_command(const std::string& name, const std::string& summary);

  Option flag(const std::string& names, bool& target, const std::string& help);
  Option flag(const std::string& names, const std::function<void()>& take, const std::string& help);

  /// The last value counts if it is given twice. A UsageError from `parse` is prefixed with the option's name.
  Option parsed(const std::string& names, const std::string& value_name,
                const std::function<void(const std::string&)>& parse, const std::string& help);

  template <class T>
  Option option(const std::string& names, const std::string& value_name, T& target, const std::string& help) {
    return parsed(names, value_name, [&target](const std::string& text) { parse_value(text, target); }, help);
  }

  /// A repeatable option, or all the remaining positional arguments.
  Option list(const std::string& names, const std::string& value_name, std::vector<std::string>& target,
              const std::string& help);

  /// One of some words, in any letter case. The target may be a T or an optional<T>.
  template <class T, class Target = T>
  Option choice(const std::string& names, Target& target, const std::vector<std::pair<std::string, T>>& choices,
                const std::string& help) {
    std::vector<std::string> words;
    words.reserve(choices.size());
    for (const auto& entry : choices) words.push_back(entry.first);
    return one_of(names, words, [&target, choices](std::size_t index) { target = choices[index].second; }, help);
  }

  /// Gives the command the program's --version, for one that also runs under a name of its own.
  void version_flag();

  /// Lines shown under "Examples:" in --help.
  void examples(const std::vector<std::string>& lines);

  /// What the command does, when none of its own commands is chosen; it returns the exit status.
  void action(std::function<int()> run);

 private:
  friend class CommandLine;
  using Actions = std::map<const CLI::App*, std::function<int()>>;

  Command(CLI::App* app, Actions* actions) : app_(app), actions_(actions) {}
  Option one_of(const std::string& names, const std::vector<std::string>& words,
                const std::function<void(std::size_t)>& choose, const std::string& help);

  CLI::App* app_;
  Actions* actions_;
};

class CommandLine {
 public:
  CommandLine(const std::string& name, const std::string& summary, const std::string& version);
  ~CommandLine();

  Command root() { return {app_.get(), &actions_}; }

  /// Parses the arguments (without the program's name) and runs the chosen action, or prints help or the version.
  /// Throws UsageError for wrong usage.
  int run(std::vector<std::string> arguments);

 private:
  std::unique_ptr<CLI::App> app_;
  Command::Actions actions_;
};

}  // namespace tercet::cli
