// tercet mersenne work
#include <memory>

#include "cli/mersenne/commands.hpp"

namespace tercet::cli {
namespace {

struct WorkArguments {
  CommonOptions common;
  std::string folder = ".";
  mersenne::WorkOptions options;
};

int run_work(WorkArguments arguments) {
  report_search(arguments.common, arguments.options.search);
  arguments.options.on_result = [json = arguments.common.json](const mersenne::Result& result, std::string_view line) {
    if (json) {
      print_line(line);
    } else {
      print_mersenne_result(result, false);
    }
  };
  // As with mfaktc, stopping at a signal is a success: the work is saved.
  mersenne::work(arguments.folder, arguments.options, mersenne_execution(arguments.common));
  return 0;
}

}  // namespace

void add_mersenne_work(Command& parent) {
  Command command = parent.add_command("work", "Run a GIMPS folder's worktodo.txt, appending to its results.json.txt");
  const auto arguments = std::make_shared<WorkArguments>();
  command.option("FOLDER", "PATH", arguments->folder, "A folder as mfaktc or mfakto keeps it (default: this one)");
  add_search_options(command, arguments->options.search);
  add_json_option(command, arguments->common);
  add_mersenne_device_options(command, arguments->common);
  command.examples({"tercet mersenne work ~/mfaktc", "tercet mersenne work --device all"});
  command.action([arguments] { return run_work(*arguments); });
}

}  // namespace tercet::cli
