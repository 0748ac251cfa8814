#include "cli/command.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <limits>

#include "cli/session.hpp"

namespace tercet::cli {
namespace {

template <class Integer>
void parse_integer(const std::string& text, Integer& value) {
  using Limits = std::numeric_limits<Integer>;
  if (const std::optional<Integer> plain = parse_number<Integer>(text)) {
    value = *plain;
    return;
  }
  // A long double holds every 64-bit integer exactly.
  const std::optional<long double> real = parse_number<long double>(text);
  if (!real || *real != std::floor(*real)) throw UsageError(fmt::format("{} is not a whole number", excerpt(text)));
  if (*real < Limits::min() || *real > Limits::max())
    throw UsageError(fmt::format("{} is out of range", excerpt(text)));
  value = static_cast<Integer>(*real);
}

template <class Real>
void parse_real(const std::string& text, Real& value) {
  const std::optional<Real> real = parse_number<Real>(text);
  if (!real || !std::isfinite(*real)) throw UsageError(fmt::format("{} is not a number", excerpt(text)));
  value = *real;
}

const CLI::App* chosen_command(const CLI::App* app) {
  while (!app->get_subcommands().empty()) app = app->get_subcommands().front();
  return app;
}

std::string full_name(const CLI::App* app) {
  std::string name = app->get_name();
  for (app = app->get_parent(); app != nullptr; app = app->get_parent()) name.insert(0, app->get_name() + " ");
  return name;
}

// CLI11 checks required arguments first, but an unknown one is the likelier cause.
std::string describe(const CLI::ParseError& error, const CLI::App& root) {
  const std::vector<std::string> unknown = root.remaining(true);
  const auto first = std::ranges::find_if(unknown, [](const std::string& word) { return word != "--"; });
  if (first == unknown.end()) return error.what();
  return fmt::format("{} {}", first->starts_with('-') ? "unknown option" : "unexpected argument", excerpt(*first));
}

}  // namespace

void parse_value(const std::string& text, std::string& value) { value = text; }
void parse_value(const std::string& text, double& value) { parse_real(text, value); }
void parse_value(const std::string& text, float& value) { parse_real(text, value); }
void parse_value(const std::string& text, int& value) { parse_integer(text, value); }
void parse_value(const std::string& text, std::int64_t& value) { parse_integer(text, value); }
void parse_value(const std::string& text, std::uint32_t& value) { parse_integer(text, value); }
void parse_value(const std::string& text, std::uint64_t& value) { parse_integer(text, value); }

Option& Option::required() {
  option_->required();
  return *this;
}

Option& Option::hidden() { return group(""); }

Option& Option::group(const std::string& heading) {
  option_->group(heading);
  return *this;
}

Option& Option::excludes(const Option& other) {
  option_->excludes(other.option_);
  return *this;
}

bool Option::given() const { return option_->count() > 0; }

Command Command::add_command(const std::string& name, const std::string& summary) {
  app_->require_subcommand(0, 1);
  return {app_->add_subcommand(name, summary)->group("Commands")->footer(std::string()), actions_};
}

Option Command::flag(const std::string& names, bool& target, const std::string& help) {
  return flag(names, [&target] { target = true; }, help);
}

Option Command::flag(const std::string& names, const std::function<void()>& take, const std::string& help) {
  return Option(app_->add_flag_callback(names, take, help));
}

Option Command::parsed(const std::string& names, const std::string& value_name,
                       const std::function<void(const std::string&)>& parse, const std::string& help) {
  const auto parse_last = [parse, name = std::string(split(names, ',').back())](const CLI::results_t& values) {
    try {
      parse(values.back());
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}", name, error.what()));
    }
    return true;
  };
  CLI::Option* const option = app_->add_option(names, CLI::callback_t(parse_last), help);
  if (option->nonpositional()) option->type_name(value_name)->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  return Option(option);
}

Option Command::list(const std::string& names, const std::string& value_name, std::vector<std::string>& target,
                     const std::string& help) {
  const auto keep = [&target](const CLI::results_t& values) {
    target = values;
    return true;
  };
  CLI::Option* const option = app_->add_option(names, CLI::callback_t(keep), help);
  // Not allow_extra_args(), under which CLI11 takes a file named "[a,b]" for two values.
  option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  if (option->nonpositional()) {
    option->type_name(value_name);
  } else {
    option->expected(CLI::detail::expected_max_vector_size, CLI::detail::expected_max_vector_size)
        ->allow_extra_args(false);
  }
  return Option(option);
}

Option Command::one_of(const std::string& names, const std::vector<std::string>& words,
                       const std::function<void(std::size_t)>& choose, const std::string& help) {
  const auto parse = [words, choose](const std::string& text) {
    const auto found =
        std::ranges::find_if(words, [&](const std::string& word) { return equal_ignoring_case(word, text); });
    if (found == words.end()) {
      throw UsageError(fmt::format("{} is not one of {}", excerpt(text), CLI::detail::join(words, ", ")));
    }
    choose(found - words.begin());
  };
  return parsed(names, CLI::detail::join(words, "|"), parse, help);
}

void Command::version_flag() {
  app_->set_version_flag(
      "--version", [root = app_->get_parent()] { return root->version(); }, "Print the version and exit");
}

void Command::examples(const std::vector<std::string>& lines) {
  app_->footer("Examples:\n  " + CLI::detail::join(lines, "\n  "));
}

void Command::action(std::function<int()> run) { (*actions_)[app_] = std::move(run); }

CommandLine::CommandLine(const std::string& name, const std::string& summary, const std::string& version)
    : app_(std::make_unique<CLI::App>(summary, name)) {
  app_->set_version_flag("--version", version, "Print the version and exit");
  app_->get_formatter()->label("SUBCOMMAND", "COMMAND");
}

CommandLine::~CommandLine() = default;

int CommandLine::run(std::vector<std::string> arguments) {
  std::ranges::reverse(arguments);  // as CLI11 takes them
  try {
    app_->parse(arguments);
  } catch (const CLI::CallForHelp&) {
    print(app_->help());
    return 0;
  } catch (const CLI::CallForVersion& version) {
    print_line(version.what());
    return 0;
  } catch (const CLI::ParseError& error) {
    throw UsageError(
        fmt::format("{} (see '{} --help')", describe(error, *app_), full_name(chosen_command(app_.get()))));
  }
  const CLI::App* const chosen = chosen_command(app_.get());
  const auto action = actions_.find(chosen);
  if (action == actions_.end()) {
    fmt::print(stderr, "{}\n\n", trim(app_->help()));
    throw UsageError("a command is needed");
  }
  return action->second();
}

}  // namespace tercet::cli
