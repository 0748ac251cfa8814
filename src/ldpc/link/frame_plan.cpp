#include "ldpc/link/frame_plan.hpp"

#include <algorithm>
#include <utility>

#include "ldpc/code/encoding_plan.hpp"
#include "ldpc/link/rate_matching.hpp"
#include "runtime/rounding.hpp"

namespace tercet::ldpc {
namespace {

std::uint32_t place_of(const FramePlan& plan, SentBit bit) {
  return bit.block == SentBit::kPadding ? kIdleSlot : bit.block * plan.stride + bit.column;
}

/// The payload's places, and the outer encoder.
void plan_outer_codes(FramePlan& plan) {
  const LinkLayout& layout = plan.layout;
  CheckPlan frame{.check = &layout.frame_check, .runs = {}, .targets = {}};
  CheckPlan block{.check = &layout.block_check, .runs = {}, .targets = layout.block_check_columns};
  plan.channel.column_kinds.assign(plan.places(), ColumnKind::unsent);
  for (std::uint32_t index = 0; index < plan.blocks(); ++index) {
    const BlockLayout& own = layout.blocks[index];
    const std::uint32_t base = index * plan.stride;
    const std::uint32_t first = base + layout.first_column;
    const std::uint32_t payload = layout.payload_columns(own);
    for (std::uint32_t i = 0; i < own.bits; ++i)
      (i < payload ? plan.channel.data_columns : frame.targets).push_back(first + i);
    frame.runs.push_back({.first_place = first, .count = payload, .first_bit = own.first_bit, .first_target = 0});
    block.runs.push_back({.first_place = first, .count = own.bits, .first_bit = 0, .first_target = base});
    for (const std::uint32_t column : layout.known_columns(own))
      plan.channel.column_kinds[base + column] = ColumnKind::known;
  }
  if (frame.check->bits != 0) plan.checks.push_back(std::move(frame));
  if (block.check->bits != 0) plan.checks.push_back(std::move(block));
}

void add_direct_slots(FramePlan& plan, std::span<const SentBit> sent, std::uint32_t columns) {
  plan.channel.slot_columns.assign(std::size_t{plan.blocks()} * plan.direct_stride, kIdleSlot);
  // BPSK is symmetric, so its error rates are the same with any scrambler.
  if (!plan.layout.sent_scrambler.empty()) plan.channel.slot_flips.resize(plan.channel.slot_columns.size());
  for (const SentBit bit : sent) {
    if (bit.block == SentBit::kPadding) continue;
    plan.channel.slot_columns[bit.block * plan.direct_stride + bit.column] = place_of(plan, bit);
  }
  for (std::uint32_t block = 0; block < plan.blocks(); ++block) {
    plan.symbols[block].push_back({block * plan.direct_stride, block * plan.direct_stride + columns});
  }
}

/// Padding is sent as zeros here. It shares a symbol with data only where it is zeros.
void add_transmission(FramePlan& plan, std::span<const SentBit> sent) {
  const LinkLayout& layout = plan.layout;
  LinkPlan& channel = plan.channel;
  const std::vector<std::uint32_t> order = layout.mapping.slot_order();
  std::vector<SymbolRange> ranges(plan.blocks(), {.first = kIdleSlot, .end = 0});
  for (std::size_t first = 0; first < sent.size(); first += order.size()) {
    for (const std::uint32_t offset : order) {
      const bool is_sent = first + offset < sent.size();
      const SentBit bit = is_sent ? sent[first + offset] : SentBit{SentBit::kPadding, 0};
      const auto symbol = static_cast<std::uint32_t>(channel.slot_columns.size() / channel.constellation.bits);
      if (bit.block != SentBit::kPadding) ranges[bit.block] = {std::min(ranges[bit.block].first, symbol), symbol + 1};
      channel.slot_columns.push_back(place_of(plan, bit));
      if (!layout.sent_scrambler.empty())
        channel.slot_flips.push_back(is_sent ? layout.sent_scrambler[first + offset] : 0);
    }
  }
  for (std::uint32_t block = 0; block < plan.blocks(); ++block) plan.symbols[block].push_back(ranges[block]);
}

/// Returns whether any place is sent twice.
bool mark_sent_places(FramePlan& plan, std::span<const SentBit> sent) {
  bool repeats = false;
  for (const SentBit bit : sent) {
    if (bit.block == SentBit::kPadding) continue;
    repeats |= std::exchange(plan.channel.column_kinds[place_of(plan, bit)], ColumnKind::sent) == ColumnKind::sent;
  }
  return repeats;
}

}  // namespace

FramePlan::FramePlan(const Link& standard)
    : link(standard),
      layout(layout_of(link)),
      stride(4 * divide_up(encoding_plan(layout.code).word_count, 4U)),
      direct_stride(4 * divide_up(layout.code.n(), 4U)),
      symbols(blocks()) {
  const LinkOptions& options = layout.options;
  const std::uint32_t length = layout.transmission_bits();
  channel.channel = options.channel;
  channel.demapper = options.demapper;
  channel.constellation = layout.mapping.constellation;
  channel.symbols_per_gain =
      layout.mapping.axes() * (options.fading_block == 0 ? divide_up(length, layout.mapping.bits)
                                                         : std::min(options.fading_block, kMaxSentBits));
  plan_outer_codes(*this);
  const std::span<const SentBit> all(layout.sent);
  const bool repeats = mark_sent_places(*this, all.first(link.sent_bits()));
  channel.direct = options.channel == Channel::awgn && channel.constellation.bits == 1 && !repeats;

  std::vector<std::uint8_t> received(layout.code.n());
  for (std::size_t first = 0; first < all.size(); first += link.sent_bits()) {
    const std::span<const SentBit> sent = all.subspan(first, link.sent_bits());
    for (const SentBit bit : sent) {
      if (bit.block != SentBit::kPadding) received[bit.column] = 1;
    }
    const Code graph = decoding_graph(layout, received);
    if (is_direct(rounds.size())) {
      add_direct_slots(*this, sent, graph.n());
    } else {
      for (std::size_t start = 0; start < sent.size(); start += length)
        add_transmission(*this, sent.subspan(start, length));
    }
    rounds.push_back({graph, static_cast<std::uint32_t>(channel.slot_columns.size())});
  }
  index_slots_by_column(channel);
}

LinkPlan FramePlan::channel_until(std::size_t round) const {
  LinkPlan part = channel;
  part.slot_columns.resize(rounds[round].slots);
  part.column_slot_starts = {};
  part.column_slots = {};
  return part;
}

BlockFault find_fault(const LinkLayout& layout, BlockId id, std::span<const std::uint8_t> sent,
                      std::span<const std::uint8_t> decided) {
  const BlockLayout& block = layout.blocks[id.block];
  const std::uint32_t payload = layout.payload_columns(block);
  BlockFault fault{.id = id, .all_zero = true};
  for (std::uint32_t i = 0, column = layout.first_column; i < block.columns; ++i, ++column) {
    fault.all_zero = fault.all_zero && decided[column] == 0;
    if (decided[column] == sent[column]) continue;
    ++fault.wrong;
    if (i < payload) ++fault.wrong_payload;
    if (layout.has_block_crc()) fault.block_syndrome ^= layout.block_check.masks[i];
    if (layout.outer == OuterCode::crc && i < block.bits)
      fault.frame_syndrome ^= layout.frame_check.masks[block.first_bit + i];
  }
  return fault;
}

}  // namespace tercet::ldpc
