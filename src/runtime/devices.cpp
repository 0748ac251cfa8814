#include "runtime/devices.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <optional>
#include <thread>

#include "runtime/gpu/backends.hpp"
#include "runtime/simd.hpp"
#include "runtime/text.hpp"

namespace tercet {
namespace {

// Loading the driver, making a context and a module, and shutting them down: 0.5 to 1 s on an H100.
constexpr double kGpuStartSeconds = 1.0;

struct MachineShare {
  int rank = 0;
  int ranks = 1;
};
MachineShare machine_share;

struct DeviceRequest {
  Backend backend = Backend::cpu;
  std::optional<std::uint32_t> index;
};

DeviceRequest parse_request(std::string_view item) {
  if (item == "reference") return {Backend::reference};
  if (item == "cpu") return {Backend::cpu};
  const std::vector<std::string_view> parts = split(item, ':');
  const std::optional<std::uint32_t> index = parse_number<std::uint32_t>(parts.back());
  if ((parts[0] == "cuda" || parts[0] == "opencl") && parts.size() == (index ? 2 : 1)) {
    return {parts[0] == "cuda" ? Backend::cuda : Backend::opencl, index};
  }
  throw UsageError(fmt::format(
      "{} is not a device: give auto, all, or a comma list of reference, cpu, cuda[:N] and opencl[:N]", excerpt(item)));
}

// Empty for "auto" and "all".
std::vector<DeviceRequest> parse_requests(std::string_view lower_text) {
  std::vector<DeviceRequest> requests;
  if (lower_text == "auto" || lower_text == "all") return requests;
  for (const std::string_view item : split(lower_text, ',')) requests.push_back(parse_request(trim(item)));
  return requests;
}

const std::vector<Device>& devices_of(Backend backend) {
  return backend == Backend::cuda ? cuda_devices() : opencl_devices();
}

std::vector<Device> devices_if_any(Backend backend) {
  try {
    return devices_of(backend);
  } catch (const DeviceError&) {
    return {};
  }
}

std::vector<Device> gpus_of(Backend backend) {
  std::vector<Device> gpus = devices_if_any(backend);
  std::erase_if(gpus, [](const Device& device) { return !device.is_gpu; });
  return gpus;
}

Device own_share_of(const std::vector<Device>& cards) { return cards[machine_share.rank % cards.size()]; }

Device resolve_request(const DeviceRequest& request) {
  if (request.backend == Backend::reference) return reference_device();
  if (request.backend == Backend::cpu) return cpu_device();
  const std::string_view name = request.backend == Backend::cuda ? "cuda" : "opencl";
  try {
    const std::vector<Device>& known = devices_of(request.backend);
    if (!request.index) return own_share_of(known.front().is_gpu ? gpus_of(request.backend) : known);
    if (*request.index < known.size()) return known[*request.index];
    throw DeviceError(fmt::format("there is no {}:{}; the last is {}", name, *request.index, known.back().id));
  } catch (const DeviceError& error) {
    throw DeviceError(fmt::format("cannot use {}: {}", name, error.what()));
  }
}

bool same_hardware(const Device& a, const Device& b) {
  return a.id == b.id || (a.backend != b.backend && !a.bus_id.empty() && a.bus_id == b.bus_id);
}

void add_once(std::vector<Device>& chosen, const Device& device) {
  if (std::ranges::none_of(chosen, [&](const Device& other) { return same_hardware(device, other); })) {
    chosen.push_back(device);
  }
}

// An OpenCL device that is the CPU itself would only compete with our own threads.
std::vector<Device> every_device() {
  std::vector<Device> cards = gpus_of(Backend::cuda);
  for (const Device& card : gpus_of(Backend::opencl)) add_once(cards, card);
  std::vector<Device> chosen = {cpu_device()};
  for (std::size_t i = machine_share.rank; i < cards.size(); i += machine_share.ranks) chosen.push_back(cards[i]);
  return chosen;
}

Device quickest_device(const Workload& workload, int threads) {
  if (std::isinf(workload.core_seconds) || workload.core_seconds / threads > kGpuStartSeconds + workload.gpu_seconds) {
    for (const Backend backend : {Backend::cuda, Backend::opencl}) {
      if (const std::vector<Device> cards = gpus_of(backend); !cards.empty()) return own_share_of(cards);
    }
  }
  return cpu_device();
}

int usable_threads() {
  const int hardware = static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
  cpu_set_t allowed;
  const int usable = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : hardware;
  return std::clamp(hardware / machine_share.ranks, 1, usable);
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
          .compute_units = usable_threads()};
}

std::vector<Device> devices() {
  std::vector<Device> found = {reference_device(), cpu_device()};
  for (const Backend backend : {Backend::cuda, Backend::opencl}) {
    for (const Device& device : devices_if_any(backend)) found.push_back(device);
  }
  return found;
}

std::vector<std::string> missing_backends() {
  std::vector<std::string> reasons;
  for (const Backend backend : {Backend::cuda, Backend::opencl}) {
    try {
      resolve_request({backend});
    } catch (const DeviceError& error) {
      reasons.emplace_back(error.what());
    }
  }
  return reasons;
}

void check_device_text(std::string_view text) { parse_requests(to_lower(trim(text))); }

int thread_count(const Execution& execution) {
  if (execution.threads < 0 || execution.threads > kMaxThreads) {
    throw UsageError(fmt::format("the number of threads must be from 1 to {}, or 0 for all", kMaxThreads));
  }
  return execution.threads > 0 ? execution.threads : usable_threads();
}

std::vector<Device> select_devices(const Execution& execution, const Workload& workload) {
  const std::string text = to_lower(trim(execution.device));
  const int threads = thread_count(execution);
  std::vector<Device> chosen;
  for (const DeviceRequest& request : parse_requests(text)) add_once(chosen, resolve_request(request));
  if (text == "all") chosen = every_device();
  if (text == "auto") chosen = {quickest_device(workload, threads)};
  for (const Device& device : chosen) {
    execution.say(Severity::detail,
                  fmt::format("using {}: {}{}", device.id, device.name,
                              device.backend == Backend::cpu ? fmt::format(", threads: {}", threads) : ""));
  }
  return chosen;
}

void share_machine(int rank, int ranks) { machine_share = {rank, ranks}; }

}  // namespace tercet
