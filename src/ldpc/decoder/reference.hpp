// The decoder that backend.hpp describes, one frame and one edge at a time: the oracle for the other back ends.
#pragma once

#include "ldpc/decoder/backend.hpp"

namespace tercet::ldpc {

/// The nearest IEEE half-precision number, ties to even. Needs: no overflow.
double nearest_half(double value);

struct DecodedFrame {
  std::vector<std::uint8_t> bits;
  std::vector<float> posteriors;
  std::uint32_t iterations = 0;
  bool converged = false;
};

/// `ties_decide_one` is for LinkPlan::zero_word.
DecodedFrame reference_decode(const Setup& setup, const Arithmetic& arithmetic, std::span<const float> llrs,
                              bool ties_decide_one);

std::uint32_t count_bit_errors(const LinkPlan& link, std::span<const std::uint8_t> sent,
                               std::span<const std::uint8_t> decided);

}  // namespace tercet::ldpc
