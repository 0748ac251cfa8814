// tercet mersenne work
#include <memory>

#include "cli/mersenne/commands.hpp"
#include "runtime/gpu.hpp"

namespace tercet::cli {
namespace {

struct WorkArguments {
  CommonOptions common;
  std::string folder = ".";
  std::optional<mersenne::Form> form;
  mersenne::WorkOptions options;
};

int run_work(WorkArguments arguments) {
  arguments.options.form = arguments.form.value_or(mersenne::Form::mersenne);
  arguments.options.on_idle = release_gpus;
  report_search(arguments.common, arguments.options.search);
  arguments.options.on_result = [json = arguments.common.json](const mersenne::Result& result, std::string_view line) {
    if (json) {
      print_line(line);
    } else {
      print_mersenne_result(result, false);
      flush_output();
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
  command.flag("--wait", arguments->options.wait, "When there is no work, sleep until there is");
  add_form_option(command, arguments->form);
  add_ini_option(command, arguments->options.ini_file);
  arguments->options.search.niceness = 10;
  add_search_options(command, arguments->options.search);
  add_json_option(command, arguments->common);
  add_mersenne_device_options(command, arguments->common);
  command.examples({"tercet mersenne work ~/mfaktc", "tercet mersenne work --device all",
                    "tercet mersenne work ~/gimps --wait --gpu-share 50%"});
  command.action([arguments] { return run_work(*arguments); });
}

}  // namespace tercet::cli
