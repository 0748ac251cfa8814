// The kernels' argument structures, for the host.
#pragma once

#include "runtime/kernels/prelude.h"

namespace tercet::ldpc::gpu {

#include "ldpc/decoder/gpu/kernels/arguments.h"

}  // namespace tercet::ldpc::gpu
