// A simulated link on a CUDA or OpenCL device, which is the host's side of kernels/chain.cl.
#pragma once

#include "ldpc/common/frames.hpp"
#include "ldpc/common/gpu_support.hpp"
#include "ldpc/link/link_plan.hpp"

namespace tercet::ldpc::gpu {

/// The tables of encoder and link, which a device's streams share.
struct LinkOnDevice {
  /// `block_columns` is for a FramePlan's channel: how many columns of each block to encode.
  LinkOnDevice(const Code& code, const LinkPlan& link, Gpu& gpu, std::optional<std::uint32_t> block_columns = {});

  const Code& code;
  const LinkPlan& plan;
  std::uint32_t words = 0;  ///< For 32 codewords; 0 if only zeros are sent.
  std::uint32_t levels = 0;
  std::uint32_t mean_level_steps = 0;
  std::uint32_t weighted_level_steps = 0;  ///< The same, with each level weighted by its sources.
  Buffer level_starts;
  Buffer steps;
  Buffer sources;

  Buffer data_columns;
  Buffer counted;  ///< A byte for each column: whether it is one of those.
  Buffer column_kinds;
  Buffer points;  ///< This and the rest only for a link that is not direct, or is a FramePlan's.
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

/// The sets of 32 frames, from each multiple of that, which hold these.
inline std::uint32_t bundles_of(FrameRange frames) {
  return ceil_div(frames.first % kFramesPerDataWord + frames.count, kFramesPerDataWord);
}

/// The LLRs that a stream has last made. To fetch some takes no launch, which would wait behind another stream's
/// decoder.
struct HeldLlrs {
  ChannelPoint point;
  FrameRange frames{};
  std::size_t length = 0;  ///< Of a frame.
  GrowingBuffer buffer;

  [[nodiscard]] bool holds(const ChannelPoint& wanted_point, FrameRange wanted) const {
    return wanted_point == point && wanted.first >= frames.first &&
           wanted.first + wanted.count <= frames.first + frames.count;
  }

  /// Needs: it holds them.
  [[nodiscard]] std::vector<float> fetch(Stream& stream, FrameRange wanted) const {
    std::vector<float> llrs(wanted.count * length);
    stream.download(llrs.data(), buffer.get(), sizeof(float) * (wanted.first - frames.first) * length,
                    sizeof(float) * llrs.size());
    stream.wait();
    return llrs;
  }
};

/// One stream's link.
class DeviceLink {
 public:
  DeviceLink(const LinkOnDevice& tables, Gpu& gpu) : tables_(tables), gpu_(gpu) {}

  /// Queues source, encoder and channel. `llrs` gets a value for each column of the plan, frame after frame.
  void transmit(Stream& stream, const ChannelPoint& point, FrameRange frames, const Buffer& llrs);

  /// Compares the decisions with what the last transmit() sent.
  Tally count(Stream& stream, FrameRange frames, const DeviceDecisions& decisions);

  // Some of their steps, for a link that has outer codes between them. `stride` words lie between two bundles, or
  // between two of the `count` sets of 32 codewords.
  void draw_data(Stream& stream, const ChannelPoint& point, FrameRange frames, std::uint32_t stride,
                 const Buffer& words);
  void run_encoder(Stream& stream, std::uint32_t count, std::uint32_t stride, const Buffer& words);
  /// From 32 bits of errors for each frame. The failures also stay on the device, in the same order.
  Tally tally(Stream& stream, std::uint32_t frames, const DeviceDecisions& decisions, const Buffer& bit_errors);
  [[nodiscard]] const Buffer& failures() const { return failures_.get(); }

 private:
  const LinkOnDevice& tables_;
  Gpu& gpu_;
  GrowingBuffer words_;
  GrowingBuffer bit_errors_;
  GrowingBuffer totals_;
  GrowingBuffer failures_;
};

}  // namespace tercet::ldpc::gpu
