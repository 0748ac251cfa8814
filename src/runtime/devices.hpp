// Turns a user's --device text into devices, loading no driver that the answer does not need.
#pragma once

#include <limits>
#include <vector>

#include "tercet/device.hpp"

namespace tercet {

/// A rough forecast, by which "auto" picks what finishes first. The default is a job too long to foresee.
struct Workload {
  double core_seconds = std::numeric_limits<double>::infinity();  ///< On one CPU core.
  double gpu_seconds = 0;                                         ///< On a GPU, not counting the driver's start.
};

/// Throws UsageError unless the text is well formed. Looks for no device.
void check_device_text(std::string_view text);

/// The devices that execution.device stands for; never empty. Tells the choice as a Severity::detail message.
/// Throws UsageError for bad text, and DeviceError, with what is missing, for a named device that is not there.
std::vector<Device> select_devices(const Execution& execution, const Workload& workload = {});

Device reference_device();
Device cpu_device();

inline bool runs_kernels(const Device& device) {
  return device.backend == Backend::cuda || device.backend == Backend::opencl;
}

/// execution.threads, or the hardware threads that this process may use. Throws UsageError when out of range.
int thread_count(const Execution& execution);

/// One sentence for each GPU back end that offers no device, saying why.
std::vector<std::string> missing_backends();

/// Where several processes share a machine, each takes its own GPU: "cuda" and "auto" then mean card `rank` modulo
/// the number of cards, "all" means this rank's share of them, and the default thread count is its share of the CPU.
void share_machine(int rank, int ranks);

}  // namespace tercet
