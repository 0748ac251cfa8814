// The messages between rank 0 and the other ranks, with what each one packs.
#pragma once

#include <exception>

#include "runtime/bytes.hpp"
#include "tercet/device.hpp"

namespace tercet {

enum MessageTag : std::uint8_t {
  // From rank 0.
  kListCards,  // nothing; answered by kCards
  kSetUp,      // pool id, kind, set-up, device text, threads; answered by kReady or kRefused
  kTearDown,   // pool id
  kBegin,      // pool id, task
  kGrant,      // slot, PieceRange
  kEnd,        // nothing; answered by kIdle, which is the task's last message
  kLeave,      // nothing
  // To rank 0.
  kCards,    // the cards that run
  kReady,    // device ids joined by commas, the number of workers of each, notices joined by line ends
  kRefused,  // an error
  kRequest,  // slot, Grain, whether a result follows, its seconds, its bytes
  kFailed,   // slot, an error
  kIdle,     // nothing
};

/// The GPUs among these devices, for kCards.
Bytes pack_cards(const std::vector<Device>& devices);
/// Given each rank's cards, a --device text for each, so that every card has one rank and they are spread evenly.
std::vector<std::string> share_out_cards(const std::vector<Bytes>& lists);

Bytes pack_error(const std::exception_ptr& error);
/// An exception of the same family, whose message names the rank.
std::exception_ptr unpack_error(std::string_view bytes, int rank);

}  // namespace tercet
