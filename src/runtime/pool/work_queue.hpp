// Where the workers of one task get their pieces: the scheduler itself, or on another rank, its proxy.
#pragma once

#include <exception>
#include <optional>

#include "runtime/pool.hpp"

namespace tercet {

struct Finished {
  Bytes bytes;
  double seconds = 0;
};

/// Each worker has a slot, and holds at most one range. Any thread may call.
class WorkQueue {
 public:
  virtual ~WorkQueue() = default;

  /// Hands in the range that the slot held, if any, and waits for its next. Nothing means that the worker is done.
  virtual std::optional<PieceRange> exchange(std::size_t slot, const Grain& grain,
                                             std::optional<Finished> finished) = 0;
  /// The worker threw, and is done.
  virtual void fail(std::size_t slot, const std::exception_ptr& error) = 0;
  /// Requested once no result is wanted any more.
  [[nodiscard]] virtual std::stop_token stop_token() const = 0;
};

}  // namespace tercet
