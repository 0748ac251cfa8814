#include "runtime/devices.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "runtime/gpu/backends.hpp"
#include "runtime/shared_library.hpp"
#include "runtime/simd.hpp"
#include "runtime/text.hpp"
#include "runtime/threads.hpp"

namespace tercet {
namespace {

struct MachineShare {
  int rank = 0;
  int ranks = 1;
};
MachineShare machine_share;

std::string cannot_use(std::string_view what, const std::exception& cause) {
  return fmt::format("cannot use {}: {}", what, cause.what());
}

std::string_view name_of(Backend backend) { return backend == Backend::cuda ? "cuda" : "opencl"; }

std::vector<Device> devices_if_any(Backend backend, const Execution& execution = {}) {
  try {
    return devices_of(backend);
  } catch (const NoDevice&) {
    return {};
  } catch (const DeviceError& error) {
    execution.say(Severity::notice, cannot_use(name_of(backend), error));
    return {};
  }
}

// An OpenCL device that is the CPU itself would only compete with our own threads.
std::vector<Device> gpus_of(Backend backend, const Execution& execution = {}) {
  std::vector<Device> gpus = devices_if_any(backend, execution);
  std::erase_if(gpus, [](const Device& device) { return !device.is_gpu; });
  return gpus;
}

bool is_alias(const Device& device) { return device.backend == Backend::opencl && is_opencl_alias(device); }

Device own_share_of(std::vector<Device> cards) {
  std::erase_if(cards, is_alias);
  return cards[machine_share.rank % cards.size()];
}

Device find_named(Backend backend, std::optional<int> index) {
  if (backend == Backend::reference) return reference_device();
  if (backend == Backend::cpu) return cpu_device();
  try {
    const std::vector<Device>& known = devices_of(backend);
    if (!index) return own_share_of(known.front().is_gpu ? gpus_of(backend) : known);
    if (*index < std::ssize(known)) return known[*index];
    throw DeviceError(fmt::format("there is no {}:{}; the last is {}", name_of(backend), *index, known.back().id));
  } catch (const DeviceError& error) {
    throw DeviceError(cannot_use(name_of(backend), error));
  }
}

// The partitions of one card share its address, and are devices of their own.
bool same_hardware(const Device& a, const Device& b) {
  if (a.id == b.id) return true;
  if (!a.bus_id.empty() && a.bus_id == b.bus_id) return a.backend != b.backend || is_alias(a) != is_alias(b);
  return false;
}

bool is_among(const Device& device, const std::vector<Device>& others) {
  return std::ranges::any_of(others, [&](const Device& other) { return same_hardware(device, other); });
}

int default_threads() {
  if (machine_share.ranks == 1) return usable_threads();
  return std::clamp(static_cast<int>(std::thread::hardware_concurrency()) / machine_share.ranks, 1, usable_threads());
}

std::string read_processor_name() {
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line) && !line.empty();) {
    if (line.starts_with("model name")) return std::string(trim(std::string_view(line).substr(line.find(':') + 1)));
  }
  return "CPU";
}

}  // namespace

Device reference_device() { return {.backend = Backend::reference, .id = "reference", .name = "plain scalar code"}; }

Device cpu_device() {
  static const std::string processor = read_processor_name();
  return {.backend = Backend::cpu,
          .id = "cpu",
          .name = fmt::format("{} ({})", processor, simd_name(simd_target())),
          .compute_units = default_threads()};
}

std::vector<Device> devices() {
  std::vector<Device> found = {reference_device(), cpu_device()};
  for (const Backend backend : {Backend::cuda, Backend::opencl}) {
    for (const Device& device : devices_if_any(backend)) found.push_back(device);
  }
  return found;
}

std::vector<std::string> device_problems() {
  std::vector<std::string> problems;
  for (const Backend backend : {Backend::cuda, Backend::opencl}) {
    try {
      find_named(backend, std::nullopt);
    } catch (const DeviceError& error) {
      problems.emplace_back(error.what());
    }
    for (const Device& card : gpus_of(backend)) {
      try {
        check_gpu(card);
      } catch (const DeviceError& error) {
        problems.push_back(cannot_use(card.id, error));
      }
    }
  }
  return problems;
}

DeviceChoice::DeviceChoice(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  if (lower == "auto" || lower == "all") {
    mode_ = lower == "auto" ? Mode::automatic : Mode::all;
    return;
  }
  for (const std::string_view item : split(lower, ',')) {
    const std::vector<std::string_view> parts = split(trim(item), ':');
    const std::optional<std::uint16_t> index = parse_number<std::uint16_t>(parts.back());
    if ((parts[0] == "reference" || parts[0] == "cpu") && parts.size() == 1) {
      names_.push_back({parts[0] == "cpu" ? Backend::cpu : Backend::reference});
    } else if ((parts[0] == "cuda" || parts[0] == "opencl") && parts.size() == (index ? 2 : 1)) {
      names_.push_back({parts[0] == "cuda" ? Backend::cuda : Backend::opencl, index});
    } else {
      throw UsageError(
          fmt::format("{} is not a device: give auto, all, or a comma list of reference, cpu, cuda[:N] and opencl[:N]",
                      excerpt(trim(item))));
    }
  }
}

bool DeviceChoice::allows(const Device& device) const {
  return mode_ != Mode::named || std::ranges::any_of(names_, [&](const Name& name) {
           return name.backend == device.backend && name.index.value_or(device.index) == device.index;
         });
}

std::vector<Device> DeviceChoice::named_devices() const {
  std::vector<Device> found;
  for (const Name& name : names_) {
    const Device device = find_named(name.backend, name.index);
    if (!is_among(device, found)) found.push_back(device);
  }
  return found;
}

void start_gpus(DeviceChoice::Mode mode, const Execution& execution, const std::function<void(const Device&)>& start) {
  if (is_forked()) {
    execution.say(Severity::detail, "no GPU can be used in a forked process");
    return;
  }
  std::vector<Device> started;
  std::string own_bus_id;
  for (const Backend backend : {Backend::cuda, Backend::opencl}) {
    std::vector<Device> cards = gpus_of(backend, execution);
    if (mode == DeviceChoice::Mode::automatic && !cards.empty()) {
      // This process's own card, under each platform that has it.
      const auto twin = std::ranges::find(cards, own_bus_id, &Device::bus_id);
      const Device own = !own_bus_id.empty() && twin != cards.end() ? *twin : own_share_of(cards);
      own_bus_id = own.bus_id;
      std::erase_if(cards, [&](const Device& card) { return !same_hardware(card, own); });
    }
    for (const Device& card : cards) {
      if (is_among(card, started) || (card.bus_id.empty() && is_alias(card))) continue;
      try {
        start(card);
        if (mode == DeviceChoice::Mode::automatic) return;
        started.push_back(card);
      } catch (const DeviceError& error) {
        execution.say(Severity::notice, cannot_use(card.id, error));
      }
    }
  }
}

int thread_count(const Execution& execution) {
  if (execution.threads < 0 || execution.threads > kMaxThreads) {
    throw UsageError(fmt::format("the number of threads must be from 1 to {}, or 0 for all", kMaxThreads));
  }
  return execution.threads > 0 ? execution.threads : default_threads();
}

void announce_device(const Execution& execution, const Device& device) {
  if (!execution.on_message) return;
  const std::string threads =
      device.backend == Backend::cpu ? fmt::format(", threads: {}", thread_count(execution)) : "";
  execution.say(Severity::detail, fmt::format("using {}: {}{}", device.id, device.name, threads));
}

std::vector<Device> select_devices(const Execution& execution) {
  const DeviceChoice choice(execution.device);
  thread_count(execution);
  std::vector<Device> chosen = choice.named_devices();
  if (choice.mode() == DeviceChoice::Mode::all) chosen = {cpu_device()};
  if (choice.mode() != DeviceChoice::Mode::named) {
    start_gpus(choice.mode(), execution, [&](const Device& card) {
      check_gpu(card);
      chosen.push_back(card);
    });
  }
  if (chosen.empty()) chosen = {cpu_device()};
  for (const Device& device : chosen) announce_device(execution, device);
  return chosen;
}

std::string device_ids(const std::vector<Device>& devices) {
  std::string text;
  for (const Device& device : devices) text += (text.empty() ? "" : ",") + device.id;
  return text;
}

void share_machine(int rank, int ranks) { machine_share = {rank, ranks}; }

void check_device_text(std::string_view text) { [[maybe_unused]] const DeviceChoice choice(text); }

}  // namespace tercet
