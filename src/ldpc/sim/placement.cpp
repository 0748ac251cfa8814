#include "ldpc/sim/placement.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ldpc/decoder/device_decoder.hpp"
#include "runtime/devices.hpp"
#include "runtime/gpu.hpp"

namespace tercet::ldpc {

bool takes_halves(const DecoderOptions& options, const Execution& execution) {
  const bool starts_on_cpu =
      DeviceChoice(execution.device).mode() == DeviceChoice::Mode::automatic && options.layout == Layout::tuned;
  if (options.precision != Precision::fastest || starts_on_cpu) return false;
  return std::ranges::any_of(select_devices({.device = execution.device}), [](const Device& device) {
    return device.is_gpu && gpu::hardware_of(device, open_gpu(device).traits()).has_fast_halves();
  });
}

std::string kind_of(const Device& card) { return card.id.substr(0, card.id.find(':')); }

std::optional<std::string> device_that_made(const Results& saved, const Execution& execution) {
  if (std::ranges::none_of(saved.points, &PointResult::frames)) return std::nullopt;
  for (const char* kind : {"cuda", "opencl"}) {
    const auto names_it = [&](const PointResult& point) { return point.device.find(kind) != std::string::npos; };
    if (std::ranges::none_of(saved.points, names_it)) continue;
    try {
      check_gpu(DeviceChoice(kind).named_devices().front());
      return kind;
    } catch (const DeviceError& error) {
      std::string other = kind_of(select_devices({}).front());
      execution.say(Severity::warning, fmt::format("the stored counts were made under {}, and {} rounds a little "
                                                   "differently, but has to stand in: {}",
                                                   kind, other, error.what()));
      return other;
    }
  }
  return "cpu";
}

}  // namespace tercet::ldpc
