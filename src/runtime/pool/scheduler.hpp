// The accounts of one task: which pieces are unclaimed, who holds which, and which results wait for their turn.
#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>

#include "runtime/pool/work_queue.hpp"

namespace tercet {

/// One device of one rank, for the life of a pool. While a Scheduler has it, that one's lock guards it.
struct DeviceState {
  std::string label;
  std::size_t workers = 0;
  bool fills_the_cores = false;
  bool failed = false;
  bool standing_by = false;  ///< It finishes what it holds, and takes no more.
  /// Of its latest ranges, with older ones fading.
  double pieces = 0;
  double busy_seconds = 0;

  [[nodiscard]] bool is_working() const { return !failed && !standing_by; }
  /// Of all its workers together; 0 before its first result.
  [[nodiscard]] double pieces_per_second() const {
    return busy_seconds > 0 ? pieces / busy_seconds * static_cast<double>(workers) : 0;
  }
};

class Scheduler final : public WorkQueue {
 public:
  struct Entry {
    PieceRange pieces;
    Bytes bytes;
    const DeviceState* device = nullptr;
  };

  /// What the calling thread has to act on.
  struct News {
    std::vector<Entry> results;  ///< In piece order, following those of the last call.
    std::vector<std::string> warnings;
    std::exception_ptr error;
    bool over = false;  ///< No more results will come.
  };

  explicit Scheduler(PieceRange pieces);

  /// Adds a slot for each of the device's workers, at any time, and returns the first.
  std::size_t add_device(DeviceState& device);
  [[nodiscard]] DeviceState read(const DeviceState& device) const;
  void stand_by(DeviceState& device);

  std::optional<PieceRange> exchange(std::size_t slot, const Grain& grain, std::optional<Finished> finished) override;
  void fail(std::size_t slot, const std::exception_ptr& error) override;
  [[nodiscard]] std::stop_token stop_token() const override { return stop_.get_token(); }

  /// The two halves of exchange(), for a caller that must not wait.
  void hand_in(std::size_t slot, Finished finished);
  std::optional<PieceRange> try_take(std::size_t slot, const Grain& grain);

  /// Waits until there is news, but no longer than `patience`.
  News collect(std::chrono::microseconds patience);

  /// Hands out nothing more, and tells the workers to stop.
  void close();
  /// The pieces that collect() has not given out.
  [[nodiscard]] PieceRange rest() const;

 private:
  struct Slot {
    DeviceState* device = nullptr;
    bool leaves_its_core = false;  // to a GPU that is starting
    std::optional<PieceRange> held;
    std::uint64_t last_size = 0;
    double pieces_per_second = 0;
  };

  // These need the lock.
  std::optional<PieceRange> take(Slot& slot, const Grain& grain);
  [[nodiscard]] std::uint64_t portion(const Slot& slot, const Grain& grain) const;
  void give_back(Slot& slot);
  [[nodiscard]] bool is_over() const { return stop_.stop_requested() || collected_ == pieces_.end; }
  [[nodiscard]] bool next_is_in() const { return !waiting_.empty() && waiting_.begin()->first == collected_; }

  const PieceRange pieces_;
  mutable std::mutex mutex_;
  std::condition_variable for_workers_;
  std::condition_variable for_caller_;
  std::stop_source stop_;
  std::vector<Slot> slots_;
  double total_pieces_per_second_ = 0;
  std::map<std::uint64_t, std::uint64_t> unclaimed_;  // first -> end; the last one is the untouched rest
  std::map<std::uint64_t, Entry> waiting_;
  std::size_t waiting_bytes_ = 0;
  std::uint64_t collected_;
  std::vector<std::string> warnings_;
  std::exception_ptr error_;
};

}  // namespace tercet
