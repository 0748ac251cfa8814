// Some of the frames that a device counts, failed and not, are decoded again on the host.
#pragma once

#include <array>
#include <mutex>
#include <optional>

#include "ldpc/arrays/host_recheck.hpp"
#include "ldpc/sim/trials.hpp"

namespace tercet::ldpc {

/// One device's. Any number of threads may use it.
class Rechecker {
 public:
  explicit Rechecker(Experiment experiment) : experiment_(std::move(experiment)) {}

  /// Takes the last few frames of each sort from a range that `trials` has just run: the first time that there are
  /// any, and then as often as 2% of the time allows. Throws DeviceError.
  /// For a standard link the tally is of the first round's blocks, counted frame by frame.
  void recheck(Trials& trials, const Point& point, FrameRange frames, const Tally& tally, const StopSignal& stop);

 private:
  /// Of the frames that passed, or of those that failed.
  struct Record {
    bool sampled = false;
    RecheckedFrames frames;
  };

  void compare(Trials& trials, const Point& point, std::uint64_t first, std::span<const Failure> sample,
               const StopSignal& stop);

  Experiment experiment_;
  std::mutex mutex_;
  std::optional<HostRecheck> host_;
  std::array<Record, 2> records_;
  Stopwatch age_;
  double seconds_spent_ = 0;
};

}  // namespace tercet::ldpc
