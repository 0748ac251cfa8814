// kernels/arguments.h for the host, and the decoder's arithmetic in that form.
#pragma once

#include <cstdint>

#include "ldpc/decoder/device_decoder.hpp"
#include "runtime/kernels/prelude.h"

namespace tercet::ldpc::gpu {

#include "ldpc/decoder/gpu/kernels/arguments.h"

/// For one iteration, counted from 0. `halves` says whether the kernel's words hold fp16 values.
Numbers numbers_for(const DecoderJob& job, const Arithmetic& arithmetic, bool halves, std::uint32_t iteration = 0);

BatchShape shape_of(const DecoderJob& job, const Arithmetic& arithmetic, const DeviceBatch& batch);

}  // namespace tercet::ldpc::gpu
