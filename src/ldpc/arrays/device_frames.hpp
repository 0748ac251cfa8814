// The host's side of kernels/frames.cl.
#pragma once

#include "ldpc/arrays/frame_map.hpp"
#include "ldpc/arrays/kernels/frames.cl.hpp"
#include "ldpc/common/gpu_support.hpp"
#include "runtime/kernels/prelude.h"

namespace tercet::ldpc::gpu {

#include "ldpc/arrays/kernels/frame_arguments.h"

/// Queues Selection::pick() for so many frames, with zeros for Selection::kNone. `sources` are the selection's.
inline void pick_bits(Gpu& gpu, Stream& stream, const PickShape& shape, const Buffer& sources, const Buffer& from,
                      const Buffer& to) {
  const std::uint64_t bytes =
      std::uint64_t{shape.frames} * (shape.to_packed != 0 ? ceil_div(shape.count, 8) : shape.count);
  launch_threads(gpu, stream, gpu.load(kernels::frames).kernel("pick_bits"), bytes, {shape, sources, from, to});
}

}  // namespace tercet::ldpc::gpu
