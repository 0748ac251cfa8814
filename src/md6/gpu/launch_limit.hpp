// How much work a kernel may be given at once, so that a slow card still draws the screen and heeds Ctrl-C.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace tercet::md6 {

/// Starts small, and follows the times of the launches that it cuts short. A fast card soon takes every row whole, and
/// is then not timed at all. Shared by the streams of a device.
class LaunchLimit {
 public:
  static constexpr double kSeconds = 0.025;

  explicit LaunchLimit(int compute_units) : least_work_(work_of(kLeastNodes * compute_units, 104)) {}

  /// The most nodes for a launch; at least 1.
  [[nodiscard]] std::uint64_t nodes(std::uint64_t rounds) const {
    return static_cast<std::uint64_t>(std::max(work_.load(), least_work_) / work_of(1, rounds));
  }

  void record(std::uint64_t nodes, std::uint64_t rounds, double seconds) {
    work_ = work_of(nodes, rounds) * kSeconds / std::max(seconds, kSeconds / kMostGrowth);
  }

 private:
  /// For each compute unit: one group of the wide kernel. Fewer would end no sooner.
  static constexpr std::uint64_t kLeastNodes = 64;
  static constexpr double kMostGrowth = 16;

  /// Loading and storing a node is counted as eight rounds.
  static double work_of(std::uint64_t nodes, std::uint64_t rounds) { return static_cast<double>(nodes * (rounds + 8)); }

  double least_work_;
  std::atomic<double> work_ = 0;
};

}  // namespace tercet::md6
