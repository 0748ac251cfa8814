// The messages between rank 0 and the other ranks, with what each one packs.
#pragma once

#include <exception>

#include "runtime/bytes.hpp"

namespace tercet {

enum MessageTag : std::uint8_t {
  // From rank 0.
  kHire,     // pool id, kind, set-up, device text, threads, Workload; answered by kHired or kRefused
  kDismiss,  // pool id
  kBegin,    // pool id, task
  kGrant,    // slot, PieceRange
  kEnd,      // nothing; answered by kIdle, which is the task's last message
  kLeave,    // nothing
  // To rank 0.
  kHired,    // device ids joined by commas, the device of each slot
  kRefused,  // an error
  kRequest,  // slot, Grain, whether a result follows, its seconds, its bytes
  kFailed,   // slot, an error
  kIdle,     // nothing
};

Bytes pack_error(const std::exception_ptr& error);
/// An exception of the same family, whose message names the rank.
std::exception_ptr unpack_error(std::string_view bytes, int rank);

}  // namespace tercet
