// Decoding from the caller's arrays into the caller's arrays, on any device.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ldpc/common/frames.hpp"
#include "ldpc/decoder/job.hpp"

namespace tercet::ldpc {

/// One CPU thread's, or one GPU stream's. Its calls never overlap. Memory is taken when a call needs it.
class ArrayDecoder {
 public:
  virtual ~ArrayDecoder() = default;

  [[nodiscard]] virtual BatchSizes batch_sizes() const = 0;

  /// graph.n() LLRs a frame, none of them NaN. The outputs are empty or of the right size. Returns the name of the
  /// decoder that ran. Needs: at most batch_sizes().most frames.
  virtual std::string decode(const Arithmetic& arithmetic, std::span<const float> llrs, const DecodeOutput& output,
                             const StopSignal& stop) = 0;

  /// As decode(), with every span in this CUDA device's memory. Returns the index of the first NaN, if there is one.
  virtual std::optional<std::uint64_t> decode_cuda(const Arithmetic& /*arithmetic*/, std::span<const float> /*llrs*/,
                                                   const DecodeOutput& /*output*/, const StopSignal& /*stop*/) {
    throw UsageError("only a CUDA device decodes from CUDA memory");
  }
};

/// `threads` of them for the CPU, and for a GPU as many as keep it busy. They share what they can.
std::vector<std::unique_ptr<ArrayDecoder>> make_array_decoders(const std::shared_ptr<const DecoderJob>& job,
                                                               const Device& device, int threads,
                                                               double expected_frames,
                                                               const std::string& kind = forced_kind());

}  // namespace tercet::ldpc
