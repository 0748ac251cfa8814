// A decoder with a frame in each SIMD lane. Arrays are [node][lane], so any H runs on aligned loads with no gathers,
// and a lane can take a new frame between any two iterations.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "ldpc/decoder/cpu/lane_graph.hpp"

namespace tercet::ldpc {

class LaneDecoder {
 public:
  virtual ~LaneDecoder() = default;

  /// Call it before the rest, while no lane holds a frame.
  virtual void begin(const Arithmetic& arithmetic) = 0;

  /// Brings some frames of one group into the decoder's precision, side by side. `group` is LaneLayout::group_bytes
  /// long and aligned to a cache line.
  virtual void quantise(FrameSource& source, FrameRange frames, std::byte* group) = 0;

  /// The same for a whole group of frames in bytes, one after another, which times `factor` are LLRs. Does nothing and
  /// returns false, unless that makes each byte a whole number of the decoder's steps.
  virtual bool quantise_bytes(const std::int8_t* frames, float factor, std::byte* group) const = 0;

  /// Gives the lanes, lowest first, the group's frames from `first_frame` on. What they held is forgotten.
  virtual void load(const std::byte* group, std::uint32_t first_frame, LaneMask lanes) = 0;

  /// Gives every lane a frame, from bytes as quantise_bytes() takes them, or returns false as that does.
  virtual bool load_bytes(const std::int8_t* frames, float factor) = 0;

  /// One iteration in every lane. `done` has the number that each has had so far.
  virtual void iterate(std::span<const std::uint32_t> done) = 0;

  /// For each column, the lanes that decide 1.
  virtual void decide(bool zero_decides_one, std::span<LaneMask> decisions) const = 0;

  /// Makes all the lanes' decisions ready for take_decisions(), in the time that a few would take to pick from masks.
  /// Returns false if the precision has no such way.
  virtual bool transpose_decisions(bool zero_decides_one) = 0;
  /// A byte for each column; valid until the next call.
  virtual std::span<const std::uint8_t> take_decisions(std::uint32_t lane) = 0;

  /// One lane's posteriors, in LLR units.
  virtual void posteriors(std::uint32_t lane, std::span<float> llrs) const = 0;
};

/// A decoder that has not taken its memory yet.
struct LaneLayout {
  std::uint32_t lanes = 1;
  std::size_t group_bytes = 0;
  std::size_t decoder_bytes = 0;
  std::string_view target;
  /// The decoder refers to both arguments.
  std::unique_ptr<LaneDecoder> (*make)(const LaneGraph& graph, const DecoderOptions& options) = nullptr;
};

/// For the best SIMD target, unless its decoder would take more than `most_bytes`; then for the portable one.
LaneLayout lane_layout(const LaneGraph& graph, const DecoderOptions& options, std::size_t most_bytes);

}  // namespace tercet::ldpc
