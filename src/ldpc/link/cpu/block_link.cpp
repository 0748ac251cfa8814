// A standard link with frames side by side: bit-sliced outer codes and encoder, and the channel of link_simd.cpp.
#include "ldpc/link/block_link.hpp"

#include <algorithm>

#include "ldpc/code/encoding_plan.hpp"
#include "ldpc/link/cpu/sliced_link.hpp"

namespace tercet::ldpc {
namespace {

/// The method of the four Russians: each place is added to one of 256 sums for each byte of its mask, and those sums
/// give that byte's check bits.
void add_check_bits(const CheckPlan& plan, const CheckRun& run, SlicedCodewords& places) {
  const LinearCheck& check = *plan.check;
  const std::uint64_t* const bits = &places[run.first_place];
  for (std::uint32_t w = 0; w < check.words(); ++w) {
    const std::uint32_t* const masks = &check.masks[std::size_t{w} * check.length + run.first_bit];
    std::array<std::array<std::uint64_t, 256>, 4> sums{};
    for (std::uint32_t i = 0; i < run.count; ++i) {
      const std::uint32_t mask = masks[i];
      const std::uint64_t word = bits[i];
      sums[0][mask & 255U] ^= word;
      sums[1][mask >> 8U & 255U] ^= word;
      sums[2][mask >> 16U & 255U] ^= word;
      sums[3][mask >> 24U] ^= word;
    }
    // From each byte's top bit down: the upper half of its sums has that bit, and is then folded into the lower.
    for (std::uint32_t j = std::min(check.bits, 32 * w + 32); j-- > 32 * w;) {
      std::array<std::uint64_t, 256>& own = sums.at(j % 32 / 8);
      const std::uint32_t half = 1U << j % 8;
      std::uint64_t sum = 0;
      for (std::uint32_t value = 0; value < half; ++value) {
        sum ^= own[half + value];
        own[value] ^= own[half + value];
      }
      places[run.first_target + plan.targets[j]] ^= sum;
    }
  }
}

class SimdBlockLink final : public BlockLink, private FrameSource {
 public:
  explicit SimdBlockLink(const FramePlan& plan) : plan_(plan) {}

  void begin(const ChannelPoint& point, FrameRange frames) override {
    point_ = point;
    first_frame_ = frames.first;
    const std::size_t slices = slice_index(frames.count - 1) + 1;
    slices_.resize(std::max(slices_.size(), slices));
    encoded_.assign(slices, false);
    group_bits_.resize(plan_.places());
    counted_.resize(plan_.layout.code.k(), 1);
  }

  FrameSource& send(std::size_t round, std::span<const BlockId> blocks) override {
    round_ = round;
    columns_ = plan_.rounds[round].graph.n();
    blocks_ = blocks;
    transposed_.forget();
    return *this;
  }

  BlockFault examine(BlockId id, const Decisions& decisions) override {
    const std::uint32_t first = plan_.layout.first_column;
    const std::uint32_t count = plan_.layout.blocks[id.block].columns;
    const std::uint64_t* const sent = &slice_of(id.frame)[std::size_t{id.block} * plan_.stride];
    const std::uint32_t bit = bit_in_slice(id.frame);
    if (count_wrong_columns(std::span(counted_).first(count), first, decisions, sent, bit) == 0) return {.id = id};
    std::vector<std::uint8_t> decided(first + count);
    decisions.copy_to(decided);
    std::vector<std::uint8_t> right(decided.size());
    for (std::size_t column = first; column < right.size(); ++column) right[column] = sent[column] >> bit & 1U;
    return find_fault(plan_.layout, id, right, decided);
  }

 private:
  [[nodiscard]] std::size_t slice_index(std::uint32_t frame) const {
    return (first_frame_ % kSlicedFrames + frame) / kSlicedFrames;
  }
  [[nodiscard]] std::uint32_t bit_in_slice(std::uint32_t frame) const { return (first_frame_ + frame) % kSlicedFrames; }

  const SlicedCodewords& slice_of(std::uint32_t frame) {
    const std::size_t index = slice_index(frame);
    SlicedCodewords& places = slices_[index];
    if (encoded_[index]) return places;
    encoded_[index] = true;
    places.assign(plan_.places(), 0);
    draw_slice(plan_.channel, point_, first_frame_ / kSlicedFrames + index, places);
    for (const CheckPlan& check : plan_.checks) {
      for (const CheckRun& run : check.runs) add_check_bits(check, run, places);
    }
    for (std::size_t block = 0; block < plan_.blocks(); ++block) {
      run_plan(encoding_plan(plan_.layout.code), std::span(places).subspan(block * plan_.stride));
    }
    return places;
  }

  /// Gives the lanes from `first_lane` on these blocks' bits of some places.
  void gather_bits(std::span<const BlockId> blocks, std::uint32_t first_lane, std::uint32_t first,
                   std::uint32_t count) {
    std::uint64_t* const to = &group_bits_[first];
    for (std::uint32_t i = 0, end = 1; i < blocks.size(); i = end++) {
      const std::uint32_t frame = blocks[i].frame;
      const std::uint32_t bit = bit_in_slice(frame);
      while (end < blocks.size() && blocks[end].frame == frame + end - i && bit + end - i < kSlicedFrames) ++end;
      const std::uint64_t* const from = &slice_of(frame)[first];
      const std::uint32_t lane = first_lane + i;
      const std::uint64_t kept = (std::uint64_t{1} << lane) - 1;
      for (std::uint32_t place = 0; place < count; ++place) to[place] = (to[place] & kept) | from[place] >> bit << lane;
    }
  }

  /// Sends one block of some frames, in the lanes from `first_lane` on. The other lanes get any finite LLRs.
  void send_run(std::span<const BlockId> blocks, std::uint32_t first_lane, const LlrSink& sink) {
    const LinkPlan& channel = plan_.channel;
    const std::uint32_t bits = channel.constellation.bits;
    const std::uint32_t block = blocks[0].block;
    std::span<const SymbolRange> symbols = plan_.symbols[block];
    while (symbols.back().end * bits > plan_.rounds[round_].slots) symbols = symbols.first(symbols.size() - 1);
    GroupWindow window{.codewords = group_bits_.data(),
                       .first_column = block * plan_.stride,
                       .columns = columns_,
                       .is_direct = plan_.is_direct(round_),
                       .symbols = symbols};
    for (std::size_t i = 0; i < blocks.size(); ++i) window.frames[first_lane + i] = first_frame_ + blocks[i].frame;

    gather_bits(blocks, first_lane, window.first_column, columns_);
    // A Wi-Fi word may share its first and its last symbol with its neighbours.
    for (const std::uint32_t symbol : {symbols.front().first, symbols.back().end - 1}) {
      for (const std::uint32_t place : std::span(channel.slot_columns).subspan(std::size_t{symbol} * bits, bits)) {
        if (place != kIdleSlot && place / plan_.stride != block) gather_bits(blocks, first_lane, place, 1);
      }
    }
    transmit_group(channel, point_, window, sums_, sink);
  }

  void side_by_side(FrameRange range, const LlrSink& sink) override {
    const std::span<const BlockId> group =
        blocks_.subspan(range.first, std::min<std::size_t>(range.count, blocks_.size() - range.first));
    const auto is_first_block = [&](BlockId id) { return id.block == group[0].block; };
    if (std::ranges::all_of(group, is_first_block)) return send_run(group, 0, sink);

    joined_.resize(columns_);
    for (std::uint32_t first = 0, end = 1; first < group.size(); first = end++) {
      while (end < group.size() && group[end].block == group[first].block) ++end;
      send_run(group.subspan(first, end - first), first, [&](std::uint32_t column, std::span<const LlrRow> rows) {
        for (const LlrRow& row : rows) std::copy_n(&row[first], end - first, &joined_[column++][first]);
      });
    }
    sink(0, joined_);
  }

  [[nodiscard]] bool makes_groups() const override { return true; }
  std::span<const float> llrs(FrameRange range) override { return transposed_.llrs(*this, range, columns_); }

  const FramePlan& plan_;
  ChannelPoint point_;
  std::uint64_t first_frame_ = 0;
  std::vector<SlicedCodewords> slices_;
  std::vector<bool> encoded_;
  std::vector<std::uint64_t> counted_;  ///< Ones.

  std::size_t round_ = 0;
  std::uint32_t columns_ = 0;
  std::span<const BlockId> blocks_;
  SlicedCodewords group_bits_;  ///< By place, with a bit for each lane.
  std::vector<LlrRow> sums_;
  std::vector<LlrRow> joined_;
  TransposedGroup transposed_;
};

}  // namespace

std::unique_ptr<BlockLink> make_simd_block_link(const FramePlan& plan) { return std::make_unique<SimdBlockLink>(plan); }

}  // namespace tercet::ldpc
