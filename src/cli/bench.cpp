// tercet bench
#include <fmt/core.h>

#include "cli/engine.hpp"
#include "cli/json_line.hpp"
#include "cli/session.hpp"

namespace tercet::cli {
namespace {

void print_measurement(const Measurement& row, bool json) {
  if (json) {
    JsonLine()
        .add("case", row.name)
        .add("device", row.device)
        .add("value", row.value)
        .add("unit", row.unit)
        .add("conditions", row.conditions)
        .print();
    return;
  }
  const std::string value = row.value >= 1000 ? fmt::format("{:.0f}", row.value) : fmt::format("{:.4g}", row.value);
  print_line(fmt::format("{:<34} {:<9} {:>9} {:<10} {}", row.name, row.device, value, row.unit, row.conditions));
}

std::vector<Device> devices_to_measure(const CommonOptions& options) {
  if (!options.device.empty()) return devices_in_turn(options);
  std::vector<Device> chosen = devices();
  std::erase_if(chosen, [](const Device& device) { return device.backend != Backend::cpu && !device.is_gpu; });
  return chosen;
}

int run_benches(const std::vector<Bench>& benches, const CommonOptions& options) {
  const std::vector<Device> chosen = devices_to_measure(options);
  for (const Bench& bench : benches) {
    for (const Device& device : chosen) {
      Execution execution = make_execution(options, ShowProgress::never);
      execution.device = device.id;
      bench.on_device(device, execution, [&](const Measurement& row) { print_measurement(row, options.json); });
    }
    if (bench.finish) bench.finish();
  }
  return 0;
}

}  // namespace

void add_bench_command(Command& root, const std::vector<Engine>& engines) {
  auto options = std::make_shared<CommonOptions>(CommonOptions{.device = ""});
  const auto complete = [&](Command& command, const std::vector<Bench>& benches) {
    add_json_option(command, *options);
    add_device_options(command, *options);
    command.action([benches, options] { return run_benches(benches, *options); });
  };

  Command command = root.add_command("bench", "Measure each engine on the CPU and on every GPU");
  std::vector<Bench> all;
  for (const Engine& engine : engines) {
    if (!engine.add_bench) continue;
    Command own = command.add_command(engine.name, fmt::format("Measure {} alone", engine.name));
    own.examples({fmt::format("tercet bench {} --device cpu --json", engine.name)});
    all.push_back(engine.add_bench(own));
    complete(own, {all.back()});
  }
  complete(command, all);
  command.examples({"tercet bench", "tercet bench md6 --device cuda --json"});
}

}  // namespace tercet::cli
