// Turns a user's --device text into devices, loading no driver that the answer does not need.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "tercet/device.hpp"

namespace tercet {

/// Throws UsageError unless the text is well formed. Looks for no device.
void check_device_text(std::string_view text);

/// What --device asks for.
class DeviceChoice {
 public:
  enum class Mode : std::uint8_t { automatic, all, named };

  /// Throws UsageError unless the text is well formed. Looks for no device.
  explicit DeviceChoice(std::string_view text);

  [[nodiscard]] Mode mode() const { return mode_; }
  /// Whether work on this device is what was asked for.
  [[nodiscard]] bool allows(const Device& device) const;
  /// Each card once; none for "auto" and "all". Throws DeviceError, with what is missing, for one that is not there.
  [[nodiscard]] std::vector<Device> named_devices() const;

 private:
  struct Name {
    Backend backend = Backend::cpu;
    std::optional<int> index;
  };

  Mode mode_ = Mode::named;
  std::vector<Name> names_;
};

/// Gives `start` the card that "auto" means, or each card of "all", first under CUDA and then under OpenCL, until it
/// returns without a DeviceError. Each failure becomes a notice that names the cause.
void start_gpus(DeviceChoice::Mode mode, const Execution& execution, const std::function<void(const Device&)>& start);

/// The devices that execution.device stands for in a job too long to foresee; never empty. For callers that run no
/// WorkerPool, which has its own "auto". Throws as DeviceChoice does.
std::vector<Device> select_devices(const Execution& execution);

/// Tells the user, as a Severity::detail message.
void announce_device(const Execution& execution, const Device& device);

Device reference_device();
Device cpu_device();

inline bool runs_kernels(const Device& device) {
  return device.backend == Backend::cuda || device.backend == Backend::opencl;
}

/// The ids, joined by commas.
std::string device_ids(const std::vector<Device>& devices);

/// execution.threads, or the hardware threads that this process may use. Throws UsageError when out of range.
int thread_count(const Execution& execution);

/// One sentence for each GPU back end that offers no device, and for each card that cannot run, saying why.
std::vector<std::string> device_problems();

/// Where several processes share a machine, each takes its own GPU: "cuda" and "auto" then mean card `rank` modulo
/// the number of cards, and the default thread count is its share of the CPU.
void share_machine(int rank, int ranks);

}  // namespace tercet
