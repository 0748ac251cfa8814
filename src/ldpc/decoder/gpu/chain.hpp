// The host's side of kernels/chain.cl: what a simulation runs before and after the decoder.
#pragma once

#include <optional>

#include "ldpc/decoder/backend.hpp"
#include "ldpc/decoder/gpu/growing_buffer.hpp"

namespace tercet::ldpc::gpu {

/// A Setup's encoder and link on the device.
struct ChainTables {
  ChainTables(const Setup& setup, Gpu& gpu);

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
struct Decisions {
  std::uint32_t stride = 0;  ///< From one frame's bits to the next one's: a multiple of 4.
  Buffer bits;
  Buffer iterations;
  Buffer converged;
};

/// One stream's chain.
class DeviceChain {
 public:
  DeviceChain(const Setup& setup, const ChainTables& tables, Gpu& gpu, Stream& stream)
      : setup_(setup), tables_(tables), gpu_(gpu), stream_(stream) {}

  /// Queues source, encoder and channel. `llrs` gets graph.n() values a frame.
  void transmit(const ChannelPoint& point, FrameRange frames, const Buffer& llrs);

  /// Compares the decisions with what the last transmit() sent.
  Tally count(FrameRange frames, const Decisions& decisions);

 private:
  const Setup& setup_;
  const ChainTables& tables_;
  Gpu& gpu_;
  Stream& stream_;
  GrowingBuffer words_;
  GrowingBuffer bit_errors_;
  GrowingBuffer totals_;
  GrowingBuffer failures_;
};

/// The index of the first NaN among so many floats. `found` is a word of scratch memory.
std::optional<std::uint32_t> find_nan(Gpu& gpu, Stream& stream, const Buffer& values, std::uint32_t count,
                                      const Buffer& found);

}  // namespace tercet::ldpc::gpu
