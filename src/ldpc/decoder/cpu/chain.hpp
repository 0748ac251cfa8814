// The simulation's chain around the decoder, with frames side by side throughout: data, encoder, modulator, channel,
// demapper and error count. link_plan.hpp defines what they compute.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "ldpc/decoder/cpu/lanes.hpp"

namespace tercet::ldpc {

/// Frames are encoded this many at a time, one to each bit of a word.
inline constexpr std::uint32_t kSlicedFrames = 64;
static_assert(kSlicedFrames % kGroupFrames == 0 && kSlicedFrames % kFramesPerDataWord == 0);

/// Bit f of word c is column c of a batch's frame f.
using SlicedCodewords = std::vector<std::uint64_t>;

/// The codewords of the frames from batch * kSlicedFrames on.
SlicedCodewords make_codewords(const Setup& setup, const ChannelPoint& point, std::uint64_t batch);

/// Takes the LLRs of some consecutive columns.
using LlrSink = std::function<void(std::uint32_t first_column, std::span<const LlrRow> llrs)>;

/// The columns, or samples, that pass through the chain together: 4 KiB, which stays in the first-level cache.
inline constexpr std::uint32_t kChunkRows = 64;

/// Sends the frames from `first_frame` on, a multiple of kGroupFrames, and gives `sink` every column's LLRs, with
/// +infinity for a known column. `codewords` is their batch. Unless the link is direct, `sums` is resized and used.
void transmit_group(const LinkPlan& link, const ChannelPoint& point, std::uint64_t first_frame,
                    const SlicedCodewords& codewords, std::vector<LlrRow>& sums, const LlrSink& sink);

/// The number of columns c with counted[c] == 1 in which one lane's decision is not one frame's bit.
std::uint32_t count_bit_errors(std::span<const std::uint64_t> counted, const LaneMask* decisions, std::uint32_t lane,
                               const SlicedCodewords& codewords, std::uint64_t frame);

}  // namespace tercet::ldpc
