// The decoder that job.hpp describes, one frame and one edge at a time: the oracle for the other kinds.
#pragma once

#include <span>
#include <vector>

#include "ldpc/decoder/job.hpp"

namespace tercet::ldpc {

/// The nearest IEEE half-precision number, ties to even. Needs: no overflow.
double nearest_half(double value);

struct DecodedFrame {
  std::vector<std::uint8_t> bits;
  std::vector<float> posteriors;
  std::uint32_t iterations = 0;
  bool converged = false;
};

DecodedFrame reference_decode(const DecoderJob& job, const Arithmetic& arithmetic, std::span<const float> llrs);

}  // namespace tercet::ldpc
