// kernels/arguments.h for the host, and the decoder's arithmetic in that form.
#pragma once

#include <cstdint>
#include <vector>

#include "ldpc/decoder/job.hpp"
#include "runtime/kernels/prelude.h"

namespace tercet::ldpc::gpu {

#include "ldpc/decoder/gpu/kernels/arguments.h"

/// For one iteration, counted from 0. `halves` says whether the kernel's words hold fp16 values.
Numbers numbers_for(const DecoderJob& job, const Arithmetic& arithmetic, bool halves, std::uint32_t iteration = 0);

/// For a kernel that runs many iterations: the factor or offset of each, as words.
std::vector<u32> correction_words(const DecoderJob& job, const Arithmetic& arithmetic, bool halves);

}  // namespace tercet::ldpc::gpu
