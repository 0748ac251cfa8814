// The CUDA and OpenCL back end.
#pragma once

#include "ldpc/decoder/gpu/decoder_kernels.hpp"

namespace tercet::ldpc::gpu {

/// As make_gpu_engines(), which takes the choice from the environment.
FrameEngines make_engines(const std::shared_ptr<const Setup>& setup, const Device& device, double expected_frames,
                          KernelChoice choice);

}  // namespace tercet::ldpc::gpu
