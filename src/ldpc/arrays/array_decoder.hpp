// Decoding from the caller's arrays into the caller's arrays, on any device.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ldpc/arrays/frame_map.hpp"
#include "ldpc/common/frames.hpp"
#include "ldpc/decoder/job.hpp"

namespace tercet::ldpc {

/// Whole frames, as a FrameMap has them. Each array is empty or of the right size.
struct FrameArrays {
  std::size_t frames = 0;
  std::span<const float> floats;  ///< The inputs are in this or in `bytes`.
  std::span<const std::int8_t> bytes;
  std::span<const std::uint8_t> syndromes;
  DecodeOutput output;
  bool in_cuda_memory = false;

  [[nodiscard]] FrameArrays part(std::size_t first, std::size_t count) const;
};

/// What decode() throws for a NaN, or a syndrome's byte that is no bit. It says nothing yet of which frame has it.
struct BadInput : InputError {
  explicit BadInput(std::size_t nan_at) : InputError("the input is neither LLRs nor bits"), nan_index(nan_at) {}

  static constexpr std::size_t kNoNan = SIZE_MAX;
  std::size_t nan_index;  ///< The first, among the call's floats.
};

/// One CPU thread's, or one GPU stream's. Its calls never overlap. Memory is taken when a call needs it, and kept.
class ArrayDecoder {
 public:
  virtual ~ArrayDecoder() = default;

  /// For arrays in the host's memory, or in the device's.
  [[nodiscard]] virtual BatchSizes batch_sizes(bool in_cuda_memory) const = 0;

  /// Returns the name of the decoder that ran. Needs: 1 to batch_sizes().most frames.
  virtual const std::string& decode(const Arithmetic& arithmetic, const FrameArrays& arrays,
                                    const StopSignal& stop) = 0;
};

using ArrayDecoders = std::vector<std::unique_ptr<ArrayDecoder>>;

/// `threads` of them for the CPU, and for a GPU as many as keep it busy. They share what they can. With no map, a
/// frame has the graph's own columns.
ArrayDecoders make_array_decoders(const std::shared_ptr<const DecoderJob>& job, const Device& device, int threads,
                                  double expected_frames, const std::string& kind = forced_kind(),
                                  std::shared_ptr<const FrameMap> map = {});

ArrayDecoders make_device_array_decoders(const std::shared_ptr<const DecoderJob>& job, const Device& device,
                                         int threads, double expected_frames, const std::string& kind,
                                         const std::shared_ptr<const FrameMap>& map);

}  // namespace tercet::ldpc
