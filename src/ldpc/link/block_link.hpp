// A simulated standard link on a host thread. To the decoder each block is a frame, known by its index in a list.
// frame_plan.hpp defines what is computed.
#pragma once

#include <memory>

#include "ldpc/common/frames.hpp"
#include "ldpc/link/frame_plan.hpp"

namespace tercet::ldpc {

class BlockLink {
 public:
  virtual ~BlockLink() = default;

  /// The frames whose blocks will be asked for, in any number of rounds.
  virtual void begin(const ChannelPoint& point, FrameRange frames) = 0;
  /// The LLRs of these blocks after this round, until the next call. It refers to the list, and is fastest where
  /// neighbours are one block of consecutive frames.
  virtual FrameSource& send(std::size_t round, std::span<const BlockId> blocks) = 0;
  /// `wrong` is 0 if there is no fault.
  virtual BlockFault examine(BlockId id, const Decisions& decisions) = 0;
};

// Both refer to the plan, and take their memory on first use.
std::unique_ptr<BlockLink> make_reference_block_link(const FramePlan& plan);
std::unique_ptr<BlockLink> make_simd_block_link(const FramePlan& plan);

/// The bit of each place of a frame, from the public transmitter's outer codes and encoder.
std::vector<std::uint8_t> reference_frame(const FramePlan& plan, const ChannelPoint& point, std::uint64_t frame);

}  // namespace tercet::ldpc
