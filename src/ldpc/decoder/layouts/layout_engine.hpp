// The two architectures of Savinkov and Naumenko's paper, as a back end: see kernels/layouts.cl.
#pragma once

#include "ldpc/decoder/backend.hpp"
#include "runtime/gpu.hpp"

namespace tercet::ldpc {

// The paper's work-groups, for `nodes` nodes with `items_per_node` work-items each: as many whole nodes as fit in
// `max_group_size`. Its formula adds an idle group where that number divides `nodes`; this does not.
Grid paper_grid(std::uint32_t nodes, std::uint32_t items_per_node, std::uint32_t max_group_size);

// Needs: flooding sum-product in f32, and Layout::node or Layout::edge. Throws UsageError unless the device runs
// kernels.
FrameEngines make_layout_engines(const std::shared_ptr<const Setup>& setup, const Device& device);

}  // namespace tercet::ldpc
