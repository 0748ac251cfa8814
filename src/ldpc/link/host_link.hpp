// A simulated link on a host thread: data, encoder, modulator, channel and demapper as a source of frames, and the
// count of what the decoder then gets wrong. link_plan.hpp defines what they compute.
#pragma once

#include <cstddef>
#include <memory>

#include "ldpc/common/frames.hpp"
#include "ldpc/link/link_plan.hpp"

namespace tercet::ldpc {

class HostLink : public FrameSource {
 public:
  /// The frames that will be asked for.
  virtual void begin(const ChannelPoint& point, FrameRange frames) = 0;
  /// On LinkPlan::data_columns.
  virtual std::uint32_t count_bit_errors(std::uint64_t frame, const Decisions& decisions) = 0;
  /// The frame is not needed again.
  virtual void release(std::uint64_t /*frame*/) {}
};

// Both refer to their arguments, and take their memory on first use.
std::unique_ptr<HostLink> make_reference_link(const Code& code, const LinkPlan& plan);
std::unique_ptr<HostLink> make_simd_link(const Code& code, const LinkPlan& plan);

/// Of the latter. Frames in a decoder come from a few batches of codewords; stragglers hold on to more for a while.
inline std::size_t simd_link_bytes(const Code& code, const LinkPlan& plan) {
  return (6 * sizeof(std::uint64_t) + (plan.direct ? 0 : sizeof(LlrRow))) * code.n();
}

}  // namespace tercet::ldpc
