// A standard link as a simulation runs it. To the channel a frame is one long codeword, whose columns are called
// places: column c of block b is place b * stride + c. So link_plan.hpp defines the random numbers here too. The data
// words are the scrambled payload, and the slots of each transmission follow those of the one before.
//
// A round is a transmission and the decoding after it. Its LLRs are the sums over all the slots so far. Noise is a
// function of frame and slot, so it is made again for the few blocks that need it, and no soft buffer is kept.
#pragma once

#include <compare>

#include "ldpc/link/standards/layout.hpp"

namespace tercet::ldpc {

struct Round {
  Code graph;
  std::uint32_t slots = 0;  ///< Of this round and those before it.
};

/// `count` places that are bits `first_bit`, ... of a check's word. Check bit j goes to place first_target +
/// targets[j].
struct CheckRun {
  std::uint32_t first_place = 0;
  std::uint32_t count = 0;
  std::uint32_t first_bit = 0;
  std::uint32_t first_target = 0;
};

/// A step of the outer encoder, which adds to places that start as zeros.
struct CheckPlan {
  const LinearCheck* check = nullptr;
  std::vector<CheckRun> runs;
  std::vector<std::uint32_t> targets;
};

struct FramePlan {
  explicit FramePlan(const Link& standard);

  [[nodiscard]] std::uint32_t blocks() const { return link.blocks(); }
  [[nodiscard]] std::uint32_t places() const { return blocks() * stride; }
  [[nodiscard]] bool is_direct(std::size_t round) const { return round == 0 && channel.direct; }
  /// The channel up to the end of a round, without the slots' index by column.
  [[nodiscard]] LinkPlan channel_until(std::size_t round) const;

  Link link;
  const LinkLayout& layout;
  std::uint32_t stride;  ///< A multiple of 4, with room for the encoder's scratch words.
  std::vector<CheckPlan> checks;
  std::vector<Round> rounds;
  /// All the rounds. `direct`, and whether a place counts as sent, are of the first; if that is direct, column c of
  /// block b has the slot b * direct_stride + c.
  LinkPlan channel;
  std::uint32_t direct_stride;
  std::vector<std::vector<SymbolRange>> symbols;  ///< By block: those with its bits, a range for each transmission.
};

struct BlockId {
  std::uint32_t frame = 0;  ///< From FrameRange::first.
  std::uint32_t block = 0;

  auto operator<=>(const BlockId&) const = default;
};

/// A block with a wrong decision among its BlockLayout::columns. The checks are linear, so the receiver's syndromes are
/// those of the errors alone.
struct BlockFault {
  BlockId id;
  std::uint32_t wrong = 0;
  std::uint32_t wrong_payload = 0;
  std::uint32_t block_syndrome = 0;  ///< Of the CRCs, where there are any.
  std::uint32_t frame_syndrome = 0;  ///< The frame's is the sum over its blocks.
  bool converged = false;
  bool all_zero = false;  ///< The decoder knew nothing, which no receiver takes for a pass.

  bool operator==(const BlockFault&) const = default;
};

/// From a block's columns as they were sent and decided, one to a byte; `wrong` is 0 if there is no fault.
BlockFault find_fault(const LinkLayout& layout, BlockId id, std::span<const std::uint8_t> sent,
                      std::span<const std::uint8_t> decided);

}  // namespace tercet::ldpc
