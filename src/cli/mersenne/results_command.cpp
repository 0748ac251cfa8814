// tercet mersenne results
#include <memory>

#include "cli/mersenne/commands.hpp"

namespace tercet::cli {
namespace {

struct ResultsArguments {
  CommonOptions common;
  std::string folder = ".";
  std::filesystem::path ini_file;
  std::optional<mersenne::Selection> server;
  bool unsent = false;
  bool mark_sent = false;
};

int run_results(const ResultsArguments& arguments) {
  const auto selection = arguments.server.value_or(arguments.unsent || arguments.mark_sent ? mersenne::Selection::unsent
                                                                                           : mersenne::Selection::all);
  const std::vector<std::string> lines =
      mersenne::result_lines(arguments.folder, selection, make_execution(arguments.common), arguments.ini_file);
  for (const std::string& line : lines) print_line(line);
  if (arguments.mark_sent) mersenne::mark_sent(arguments.folder, lines);
  return 0;
}

}  // namespace

void add_mersenne_results(Command& parent) {
  Command command = parent.add_command("results", "List Tercet's lines of results.json.txt, to submit by hand");
  const auto arguments = std::make_shared<ResultsArguments>();
  command.option("FOLDER", "PATH", arguments->folder, "The work folder (default: this one)");
  command.flag("--unsent", arguments->unsent, "Only those that are not in results_sent.txt, of finished assignments");
  command.flag("--mark-sent", arguments->mark_sent, "List the unsent ones, and add them to results_sent.txt");
  command.choice<mersenne::Selection>("--server", arguments->server,
                                      {{"primenet", mersenne::Selection::unsent_to_primenet},
                                       {"mersenne.ca", mersenne::Selection::unsent_to_mersenne_ca}},
                                      "Only the unsent ones for this server: exponents below 10^9, or the others");
  add_ini_option(command, arguments->ini_file);
  command.flag("--json", arguments->common.json, "The lines are JSON anyway").hidden();
  command.examples({"tercet mersenne results --unsent", "tercet mersenne results ~/mfaktc --mark-sent > submit.txt"});
  command.action([arguments] { return run_results(*arguments); });
}

}  // namespace tercet::cli
