// tercet devices
#include <fmt/core.h>

#include "cli/engine.hpp"
#include "cli/json_line.hpp"
#include "cli/session.hpp"

namespace tercet::cli {
namespace {

void print_device(const Device& device, bool json) {
  if (json) {
    JsonLine()
        .add("id", device.id)
        .add("name", device.name)
        .add("gpu", device.is_gpu)
        .add("compute_units", device.compute_units)
        .add("memory_bytes", device.memory_bytes)
        .add("bus_id", device.bus_id)
        .print();
    return;
  }
  std::string size;
  if (device.backend == Backend::cpu) size = fmt::format(", threads: {}", device.compute_units);
  if (runs_kernels(device)) {
    size = fmt::format(", compute units: {}, {:.1f} GiB", device.compute_units,
                       static_cast<double>(device.memory_bytes) / (1 << 30));
  }
  print_line(fmt::format("{:<10} {}{}", device.id, device.name, size));
}

}  // namespace

void add_devices_command(Command& root) {
  auto options = std::make_shared<CommonOptions>();
  Command command = root.add_command("devices", "List the devices that --device can name");
  add_json_option(command, *options);
  command.examples({"tercet devices", "tercet devices --json"});
  command.action([options] {
    for (const Device& device : devices()) print_device(device, options->json);
    if (!options->json) {
      for (const std::string& reason : device_problems()) print_error(reason);
    }
    return 0;
  });
}

}  // namespace tercet::cli
