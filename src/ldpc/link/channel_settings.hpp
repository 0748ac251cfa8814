// kernels/channel.h as host code, with the argument that it takes.
#pragma once

#include "ldpc/link/link_plan.hpp"
#include "runtime/kernels/prelude.h"
// After the prelude, whose dialect it is written in.
#include "ldpc/link/kernels/channel.h"

namespace tercet::ldpc {

static_assert(STREAM_NOISE == static_cast<u32>(RandomStream::noise) &&
              STREAM_FADING == static_cast<u32>(RandomStream::fading) && IDLE_SLOT == kIdleSlot);
static_assert(COLUMN_SENT == static_cast<u32>(ColumnKind::sent) && COLUMN_KNOWN == static_cast<u32>(ColumnKind::known));
static_assert(CHANNEL_RAYLEIGH == static_cast<u32>(Channel::rayleigh) &&
              CHANNEL_BSC == static_cast<u32>(Channel::bsc) && CHANNEL_BEC == static_cast<u32>(Channel::bec));

inline ChannelSettings channel_settings(const LinkPlan& link, const ChannelPoint& point) {
  return {.key0 = point.key[0],
          .key1 = point.key[1],
          .sigma = point.sigma,
          .llr_of_signal = 2 / (point.sigma * point.sigma),
          .llr_of_noise = 2 / point.sigma,
          .threshold = point.threshold,
          .hard_llr = point.hard_llr,
          .channel = static_cast<u32>(link.channel),
          .max_log = link.demapper == Demapper::max_log ? 1U : 0U,
          .symbol_bits = link.constellation.bits,
          .dimensions = link.constellation.dimensions,
          .symbols_per_gain = link.symbols_per_gain};
}

inline LinkTables link_tables(const LinkPlan& link) {
  return {.points = link.constellation.points.data(),
          .slot_columns = link.slot_columns.data(),
          .column_slot_starts = link.column_slot_starts.data(),
          .column_slots = link.column_slots.data(),
          .slot_flips = link.slot_flips.empty() ? nullptr : link.slot_flips.data()};
}

}  // namespace tercet::ldpc
