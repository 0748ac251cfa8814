// tercet ldpc sets
#include "tercet/ldpc/sets.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/json_line.hpp"
#include "cli/ldpc/code_argument.hpp"
#include "ldpc/floor/sets/set_search.hpp"
#include "ldpc/names.hpp"
#include "runtime/output_file.hpp"

namespace tercet::cli {
namespace {

struct SetChoice {
  std::uint32_t a = 0;
  std::uint32_t b = 0;
  std::uint32_t number = 1;  // in the list of its class
};

struct SetsArguments {
  CodeArgument code;
  ldpc::LinkOptions link;
  ldpc::SetOptions options;
  bool list = false;
  std::optional<std::string> svg;
  std::optional<SetChoice> draw;
  CommonOptions common;
};

SetChoice parse_set_choice(const std::string& text) {
  const auto parts = split(text, ',');
  const auto number = [&](std::size_t i) { return parse_number<std::uint32_t>(trim(parts[i])); };
  if (parts.size() < 2 || parts.size() > 3 || !(number(0) > 0U) || !number(1) ||
      (parts.size() == 3 && !(number(2) > 0U))) {
    throw UsageError(fmt::format("{} is neither a class such as 8,2 nor a set such as 8,2,1", excerpt(text)));
  }
  return {*number(0), *number(1), parts.size() == 3 ? *number(2) : 1};
}

void print_sets_json(const ldpc::Code& code, const ldpc::Sets& sets, bool list) {
  for (const ldpc::SetClass& entry : sets.classes) {
    JsonLine line;
    line.add("a", entry.a).add("b", entry.b).add("count", entry.count).add("exhaustive", entry.exhaustive);
    line.add("orbits", entry.orbits).add("circulant_size", sets.circulant_size);
    if (list) {
      std::vector<std::string> orbits;
      for (const auto& [columns, shifts] : entry.listed) {
        JsonLine orbit;
        orbit.add("columns", columns).add("shifts", shifts).add("odd_checks", ldpc::odd_checks(code, columns));
        orbits.push_back(orbit.text());
      }
      line.add_json("listed", fmt::format("[{}]", fmt::join(orbits, ",")));
    }
    line.print();
  }
}

void print_sets_table(const ldpc::Sets& sets, bool list) {
  const auto print_row = [](const auto&... cells) { print(fmt::format("{:>4} {:>4} {:>14} {:>12}  {}\n", cells...)); };
  if (!sets.classes.empty()) print_row("a", "b", "count", "orbits", "exhaustive");
  for (const ldpc::SetClass& entry : sets.classes) {
    print_row(entry.a, entry.b, entry.count, entry.orbits, entry.exhaustive ? "yes" : "no");
  }
  if (!list) return;
  for (const ldpc::SetClass& entry : sets.classes) {
    print(fmt::format("\n({},{}): {} of {} orbits, as number, shifts and columns\n", entry.a, entry.b,
                      entry.listed.size(), entry.orbits));
    std::size_t number = 0;
    for (const auto& [columns, shifts] : entry.listed) {
      print(fmt::format("{:>6} {:>5}  {}\n", ++number, shifts, fmt::join(columns, " ")));
    }
  }
  if (!sets.classes.empty()) print("\n");
}

// The table has no row for an empty class, so this says how far such classes are known to be empty.
std::string sets_summary(const ldpc::Sets& sets, const ldpc::SetOptions& options) {
  std::string text =
      fmt::format("{}exhaustive up to a = {}", sets.classes.empty() ? "none found; " : "", sets.exhaustive_size);
  if (sets.trials > 0) text += fmt::format("; {} random trials up to a = {}", sets.trials, options.max_size);
  if (sets.ended_by == ldpc::SetEnding::seconds) text += "; out of time";
  if (sets.ended_by == ldpc::SetEnding::interrupted) text += "; interrupted";
  if (sets.ended_by == ldpc::SetEnding::memory) text += "; too many codewords to hold";
  return text;
}

const ldpc::SetOrbit& set_to_draw(const ldpc::Sets& sets, const std::optional<SetChoice>& choice) {
  if (sets.classes.empty()) throw Error("no set was found to draw");
  if (!choice) return std::ranges::min_element(sets.classes, {}, &ldpc::SetClass::b)->listed.at(0);
  for (const ldpc::SetClass& entry : sets.classes) {
    if (entry.a != choice->a || entry.b != choice->b) continue;
    if (choice->number <= entry.listed.size()) return entry.listed[choice->number - 1];
    throw Error(fmt::format("the list of class ({},{}) ends at number {}", entry.a, entry.b, entry.listed.size()));
  }
  throw Error(fmt::format("no ({},{}) set was found to draw", choice->a, choice->b));
}

int run_sets(const SetsArguments& arguments) {
  ldpc::SetOptions options = arguments.options;
  std::optional<OutputFile> drawing;
  if (arguments.svg) {
    if (options.max_listed == 0) throw UsageError("--max-listed 0 leaves no set to draw");
    check_extension(*arguments.svg, {".svg"});
    drawing.emplace(*arguments.svg, std::vector<std::filesystem::path>{arguments.code.name});
  } else if (arguments.draw) {
    throw UsageError("--draw needs --svg FILE");
  } else if (!arguments.list) {
    options.max_listed = 0;
  }
  Execution execution = make_execution(arguments.common);
  const ldpc::Code code = load_code(arguments.code, arguments.link, execution);
  execution.stop = stop_on_signals();
  const ldpc::Sets sets = ldpc::find_sets(code, options, execution);

  const std::string summary = sets_summary(sets, options);
  if (arguments.svg == "-") {
    execution.say(Severity::notice, summary);
  } else if (arguments.common.json) {
    print_sets_json(code, sets, arguments.list);
    if (sets.exhaustive_size < options.max_size) execution.say(Severity::notice, summary);
  } else {
    print_sets_table(sets, arguments.list);
    print_line(summary);
  }
  clear_status();
  if (sets.ended_by == ldpc::SetEnding::interrupted) return interrupted_status();
  if (drawing) drawing->commit(ldpc::set_svg(code, set_to_draw(sets, arguments.draw).columns));
  return 0;
}

}  // namespace

void add_sets_command(Command& ldpc) {
  const auto arguments = std::make_shared<SetsArguments>();
  ldpc::SetOptions& options = arguments->options;
  Command command = ldpc.add_command("sets", "Count and list a code's light codewords and small trapping sets");
  add_code_argument(command, arguments->code);
  command.choice("--kind", options.kind, ldpc::named_values<ldpc::SetKind>(), "Default: leafless");
  command.option("--max-size", "A", options.max_size, "The most columns in a set").required();
  command.option("--max-odd", "B", options.max_odd, "The most odd checks. Default: 4, and 0 for codewords");
  command.option("--seconds", "S", options.seconds, "End by then, with what was found");
  command.flag("--exhaustive", options.exhaustive, "Leave no codeword to the random search, however long that takes");
  command.option("--seed", "S", options.seed, "Of the random search. Default: 1");
  command.flag("--list", arguments->list, "Print one set of each orbit of cyclic shifts");
  command.option("--max-listed", "N", options.max_listed, "The most orbits to list in each class. Default: 1000");
  command.option("--svg", "FILE", arguments->svg, "Draw one set");
  command.parsed(
      "--draw", "A,B[,N]", [arguments](const std::string& text) { arguments->draw = parse_set_choice(text); },
      "Which: its class, and its number in --list. Default: the first with the fewest odd checks");
  command.option("--info-bits", "K", arguments->link.info_bits, "With --sent-bits, chooses the matrix of nr");
  command.option("--sent-bits", "E", arguments->link.sent_bits, "");
  add_json_option(command, arguments->common);
  add_device_options(command, arguments->common);
  command.examples(
      {"tercet ldpc sets wifi-648-1/2 --kind codeword --max-size 20 --list",
       "tercet ldpc sets my-code.alist --kind leafless --max-size 12 --max-odd 4 --seconds 60",
       "tercet ldpc sets wifi-648-1/2 --kind elementary --max-size 8 --max-odd 2 --svg set.svg --draw 8,2"});
  command.action([arguments] { return run_sets(*arguments); });
}

}  // namespace tercet::cli
