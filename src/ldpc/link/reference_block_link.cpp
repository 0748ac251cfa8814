// A standard link in plain code: a whole frame at a time, through the reference channel.
#include <algorithm>
#include <iterator>
#include <utility>

#include "ldpc/link/block_link.hpp"
#include "ldpc/link/reference_link.hpp"

namespace tercet::ldpc {
namespace {

class ReferenceBlockLink final : public BlockLink, private FrameSource {
 public:
  explicit ReferenceBlockLink(const FramePlan& plan) : plan_(plan) {}

  void begin(const ChannelPoint& point, FrameRange frames) override {
    point_ = point;
    first_frame_ = frames.first;
    sent_frame_ = received_frame_ = kNone;
  }

  FrameSource& send(std::size_t round, std::span<const BlockId> blocks) override {
    channel_ = plan_.channel_until(round);
    columns_ = plan_.rounds[round].graph.n();
    blocks_ = blocks;
    received_frame_ = kNone;
    return *this;
  }

  BlockFault examine(BlockId id, const Decisions& decisions) override {
    std::vector<std::uint8_t> decided(columns_);
    decisions.copy_to(decided);
    return find_fault(plan_.layout, id, sent(id.frame).subspan(std::size_t{id.block} * plan_.stride), decided);
  }

 private:
  static constexpr std::uint32_t kNone = UINT32_MAX;

  std::span<const float> llrs(FrameRange range) override {
    llrs_.clear();
    for (const BlockId id : blocks_.subspan(range.first, range.count)) {
      if (std::exchange(received_frame_, id.frame) != id.frame) {
        received_ = reference_llrs(channel_, point_, first_frame_ + id.frame, sent(id.frame));
      }
      std::copy_n(&received_[std::size_t{id.block} * plan_.stride], columns_, std::back_inserter(llrs_));
    }
    return llrs_;
  }

  std::span<const std::uint8_t> sent(std::uint32_t frame) {
    if (std::exchange(sent_frame_, frame) != frame) sent_ = reference_frame(plan_, point_, first_frame_ + frame);
    return sent_;
  }

  const FramePlan& plan_;
  ChannelPoint point_;
  std::uint64_t first_frame_ = 0;
  LinkPlan channel_;
  std::uint32_t columns_ = 0;
  std::span<const BlockId> blocks_;
  std::uint32_t sent_frame_ = kNone;
  std::vector<std::uint8_t> sent_;
  std::uint32_t received_frame_ = kNone;
  std::vector<float> received_;
  std::vector<float> llrs_;
};

}  // namespace

std::vector<std::uint8_t> reference_frame(const FramePlan& plan, const ChannelPoint& point, std::uint64_t frame) {
  std::vector<std::uint8_t> payload;
  for (const std::uint32_t word :
       stream_words(point, RandomStream::data, frame / kFramesPerDataWord, plan.layout.payload_bits)) {
    payload.push_back(word >> frame % kFramesPerDataWord & 1U);
  }
  const std::vector<std::uint8_t> codewords = encode_blocks(plan.layout, payload);
  const std::size_t n = plan.layout.code.n();
  std::vector<std::uint8_t> places(plan.places());
  for (std::size_t block = 0; block < plan.blocks(); ++block)
    std::copy_n(&codewords[block * n], n, &places[block * plan.stride]);
  return places;
}

std::unique_ptr<BlockLink> make_reference_block_link(const FramePlan& plan) {
  return std::make_unique<ReferenceBlockLink>(plan);
}

}  // namespace tercet::ldpc
