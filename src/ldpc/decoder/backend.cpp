#include "ldpc/decoder/backend.hpp"

#include "ldpc/decoder/layouts/layout_engine.hpp"

namespace tercet::ldpc {

FrameEngines make_engines(const std::shared_ptr<const Setup>& setup, const Device& device, int threads,
                          double expected_frames) {
  if (setup->options.layout != Layout::tuned) return make_layout_engines(setup, device);
  if (device.backend == Backend::reference) return make_reference_engines(setup, threads);
  if (device.backend == Backend::cpu) return make_cpu_engines(setup, threads);
  return make_gpu_engines(setup, device, expected_frames);
}

}  // namespace tercet::ldpc
