// tercet selftest
#include <fmt/core.h>

#include "cli/engine.hpp"
#include "cli/json_line.hpp"
#include "cli/session.hpp"

namespace tercet::cli {
namespace {

bool passes_selftest(const Engine& engine, const Device& device, const CommonOptions& options) {
  Execution execution = make_execution(options, ShowProgress::never);
  execution.device = device.id;
  bool passed = true;
  std::string detail;
  try {
    detail = engine.selftest(execution);
  } catch (const Error& error) {
    passed = false;
    detail = error.what();
  }
  if (options.json) {
    JsonLine().add("engine", engine.name).add("device", device.id).add("passed", passed).add("detail", detail).print();
  } else if (!passed || !options.quiet) {
    print_line(fmt::format("{:<10} {:<9} {:<7} {}", device.id, engine.name, passed ? "ok" : "FAILED", detail));
  }
  return passed;
}

}  // namespace

void add_selftest_command(Command& root, const std::vector<Engine>& engines) {
  auto options = std::make_shared<CommonOptions>(CommonOptions{.device = ""});
  Command command = root.add_command("selftest", "Check every engine against known answers, on every device");
  add_json_option(command, *options);
  add_device_options(command, *options);
  command.examples({"tercet selftest", "tercet selftest --device cuda"});
  command.action([options, &engines] {
    bool passed = true;
    for (const Device& device : options->device.empty() ? devices() : devices_in_turn(*options)) {
      for (const Engine& engine : engines) {
        if (engine.selftest) passed = passes_selftest(engine, device, *options) && passed;
      }
    }
    return passed ? 0 : 1;
  });
}

}  // namespace tercet::cli
