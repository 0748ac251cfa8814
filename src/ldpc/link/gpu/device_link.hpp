// A simulated link on a CUDA or OpenCL device, which is the host's side of kernels/chain.cl.
#pragma once

#include "ldpc/common/frames.hpp"
#include "ldpc/common/gpu_support.hpp"
#include "ldpc/link/link_plan.hpp"

namespace tercet::ldpc::gpu {

/// The tables of encoder and link, which a device's streams share.
struct LinkOnDevice {
  LinkOnDevice(const Code& code, const LinkPlan& link, Gpu& gpu);

  const Code& code;
  const LinkPlan& plan;
  std::uint32_t words = 0;  ///< For 32 codewords; 0 if only zeros are sent.
  std::uint32_t levels = 0;
  std::uint32_t mean_level_steps = 0;
  Buffer level_starts;
  Buffer steps;
  Buffer sources;

  Buffer data_columns;
  Buffer counted;  ///< A byte for each column: whether it is one of those.
  Buffer column_kinds;
  Buffer points;  ///< This and the rest only for a link that is not direct.
  Buffer slot_columns;
  Buffer column_slot_starts;
  Buffer column_slots;
};

/// What the decoder has made of a batch.
struct DeviceDecisions {
  std::uint32_t stride = 0;  ///< From one frame's bits to the next one's: a multiple of 4.
  std::uint32_t most_iterations = 0;
  Buffer bits;
  Buffer iterations;
  Buffer converged;
};

/// One stream's link.
class DeviceLink {
 public:
  DeviceLink(const LinkOnDevice& tables, Gpu& gpu) : tables_(tables), gpu_(gpu) {}

  /// Queues source, encoder and channel. `llrs` gets a value for each column of the plan, frame after frame.
  void transmit(Stream& stream, const ChannelPoint& point, FrameRange frames, const Buffer& llrs);

  /// Compares the decisions with what the last transmit() sent.
  Tally count(Stream& stream, FrameRange frames, const DeviceDecisions& decisions);

 private:
  const LinkOnDevice& tables_;
  Gpu& gpu_;
  GrowingBuffer words_;
  GrowingBuffer bit_errors_;
  GrowingBuffer totals_;
  GrowingBuffer failures_;
};

}  // namespace tercet::ldpc::gpu
