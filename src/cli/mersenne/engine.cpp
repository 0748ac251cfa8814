// tercet mersenne: its commands, and mfaktc's spelling of them.
#include "cli/engine.hpp"

#include <algorithm>
#include <memory>

#include "cli/mersenne/commands.hpp"
#include "mersenne/search/bench.hpp"
#include "mersenne/search/class_worker.hpp"
#include "mersenne/search/load_limits.hpp"
#include "mersenne/search/selftest.hpp"
#include "mersenne/sweep/batch_worker.hpp"

namespace tercet::cli {
namespace {

void add_mersenne_selftest(Command& parent) {
  Command command = parent.add_command("selftest", "Check a device on known factors (also -st)");
  const auto common = std::make_shared<CommonOptions>();
  add_mersenne_device_options(command, *common);
  command.parsed("-i,--inifile", "FILE", [](const std::string& /*file*/) {}, "No setting matters here").hidden();
  command.examples({"tercet mersenne selftest --device cuda", "tercet mersenne -st -d 0"});
  command.action([common] {
    Execution execution = mersenne_execution(*common);
    for (const Device& device : select_devices(execution)) {
      execution.device = device.id;
      print_line(device.id + ": self-test passed: " + mersenne::selftest(execution));
    }
    return 0;
  });
}

void add_mersenne_commands(Command& root) {
  Command command = root.add_command("mersenne", "Trial factoring of Mersenne and Wagstaff numbers, as GIMPS does it");
  add_mersenne_factor(command);
  add_mersenne_work(command);
  add_mersenne_verify(command);
  add_mersenne_results(command);
  add_mersenne_selftest(command);
  command.examples({"tercet mersenne factor 67 1 40", "tercet mersenne work ~/mfaktc",
                    "tercet mersenne -d 0 -tf 189503747 73 74", "tercet mersenne -st"});
}

// mfaktc has flags where we have commands, and runs its work file when it has neither -tf nor -st.
void accept_mfaktc_flags(std::vector<std::string>& arguments) {
  if (arguments.empty()) return;
  const bool is_one_job = std::erase(arguments, "-tf") > 0;
  const bool is_selftest = std::erase(arguments, "-st") + std::erase(arguments, "-st2") > 0;
  if (is_one_job || is_selftest) {
    std::erase(arguments, "work");
    std::erase(arguments, "factor");
    if (is_one_job) arguments.insert(arguments.begin(), {"--folder", "."});
    arguments.insert(arguments.begin(), is_one_job ? "factor" : "selftest");
  } else if (arguments.front() == "-d" || arguments.front() == "-v" || arguments.front() == "-i" ||
             arguments.front() == "--inifile") {
    arguments.insert(arguments.begin(), "work");
  }
}

void bench_mersenne(const Device& device, const Execution& execution, const Reporter& report) {
  std::ranges::for_each(mersenne::bench_device(device, execution), report);
}

}  // namespace

Engine mersenne_engine() {
  return {.name = "mersenne",
          .add_commands = add_mersenne_commands,
          .add_bench = [](Command& /*command*/) { return Bench{bench_mersenne, {}}; },
          .selftest = mersenne::selftest,
          .remote_kinds = {mersenne::with_limits(mersenne::remote_class_workers()),
                           mersenne::with_limits(mersenne::remote_batch_workers())},
          .rewrite_arguments = accept_mfaktc_flags};
}

}  // namespace tercet::cli
