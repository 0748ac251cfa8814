// The steps of link_simd.cpp, for the links that are built on them.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "ldpc/common/frames.hpp"
#include "ldpc/link/link_plan.hpp"

namespace tercet::ldpc {

/// Frames are encoded this many at a time, one to each bit of a word.
inline constexpr std::uint32_t kSlicedFrames = 64;
static_assert(kSlicedFrames % kGroupFrames == 0 && kSlicedFrames % kFramesPerDataWord == 0);

/// Bit f of word c is column c of a slice's frame f.
using SlicedCodewords = std::vector<std::uint64_t>;

/// Fills LinkPlan::data_columns.
void draw_slice(const LinkPlan& link, const ChannelPoint& point, std::uint64_t slice, SlicedCodewords& codewords);

/// Some columns of a group's frames, and the symbols that carry them.
struct GroupWindow {
  const std::uint64_t* codewords = nullptr;
  std::uint32_t shift = 0;  ///< Lane l has bit shift + l of each word.
  std::array<std::uint64_t, kGroupFrames> frames{};
  std::uint32_t first_column = 0;
  std::uint32_t columns = 0;
  bool is_direct = false;  ///< The symbols are then one range, from a multiple of 4, with one for each column.
  std::span<const SymbolRange> symbols;
};

/// The sink gets the window's columns, counted from its first. Unless the window is direct, `sums` is used.
void transmit_group(const LinkPlan& link, const ChannelPoint& point, const GroupWindow& window,
                    std::vector<LlrRow>& sums, const LlrSink& sink);

/// The number of columns first + i with counted[i] == 1 whose decision is not that bit of their word.
std::uint32_t count_wrong_columns(std::span<const std::uint64_t> counted, std::uint32_t first,
                                  const Decisions& decisions, const std::uint64_t* codewords, std::uint32_t bit);

/// FrameSource::llrs() for a source that makes its frames side by side.
class TransposedGroup {
 public:
  std::span<const float> llrs(FrameSource& source, FrameRange frames, std::size_t n);
  /// For when the source's frames change.
  void forget() { group_ = UINT64_MAX; }

 private:
  std::vector<float> values_;
  std::uint64_t group_ = UINT64_MAX;
};

}  // namespace tercet::ldpc
