// A simulated standard link on a CUDA or OpenCL device, which is the host's side of kernels/blocks.cl.
#pragma once

#include "ldpc/link/frame_plan.hpp"
#include "ldpc/link/gpu/device_link.hpp"

namespace tercet::ldpc::gpu {

/// The tables that a device's streams share.
struct FrameOnDevice {
  struct Check {
    const LinearCheck* check = nullptr;
    std::uint32_t run_count = 0;
    Buffer runs;
    Buffer masks;
    Buffer targets;
  };

  FrameOnDevice(const FramePlan& plan, Gpu& gpu);

  const FramePlan& plan;
  LinkOnDevice link;
  Buffer slot_flips;
  Buffer shapes;
  std::vector<Check> checks;
  Buffer frame_crc;  ///< The masks of each CRC that there is.
  Buffer block_crc;
};

/// One stream's link. Only a round's list of blocks goes to the device, and only their faults come back.
class DeviceBlockLink {
 public:
  DeviceBlockLink(const FrameOnDevice& tables, Gpu& gpu) : tables_(tables), gpu_(gpu), link_(tables.link, gpu) {}

  /// Queues source, outer codes and encoder.
  void begin(Stream& stream, const ChannelPoint& point, FrameRange frames);

  /// Queues the channel for these blocks, or with none for all, frame by frame. It refers to the list.
  void send(Stream& stream, std::size_t round, std::span<const BlockId> blocks, const Buffer& llrs);

  /// Compares the decisions with what the last send() sent. The tally's failures become `faults`.
  Tally examine(Stream& stream, const DeviceDecisions& decisions, std::vector<BlockFault>& faults);

 private:
  [[nodiscard]] auto blocks_argument() const;

  const FrameOnDevice& tables_;
  Gpu& gpu_;
  DeviceLink link_;
  ChannelPoint point_;
  FrameRange frames_;
  std::size_t round_ = 0;
  std::span<const BlockId> blocks_;
  GrowingBuffer words_;
  GrowingBuffer list_;
  GrowingBuffer bit_errors_;
  GrowingBuffer details_;
};

}  // namespace tercet::ldpc::gpu
