// Between users' frames, which follow one another in memory, and the decoder's, which lie side by side.
#pragma once

#include "ldpc/decoder/cpu/lanes.hpp"

namespace tercet::ldpc {

/// Copies the columns from `first_column` on of up to kGroupFrames frames, each of n LLRs, into `rows`.
void interleave_frames(std::span<const float> frames, std::size_t n, std::size_t first_column, std::span<LlrRow> rows);

/// Writes one lane's decisions, a byte each.
void unpack_lane(std::span<const LaneMask> decisions, std::uint32_t lane, std::uint8_t* bits);

}  // namespace tercet::ldpc
