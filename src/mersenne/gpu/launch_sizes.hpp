// Cuts stretches into launches that are long enough to fill a card, and short enough to leave its desktop usable.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "mersenne/backend.hpp"

namespace tercet::mersenne {

/// How much work a launch may have, in candidates. It starts with what the slowest card does in some milliseconds, and
/// follows the measured times.
class LaunchSize {
 public:
  /// A card's streams take turns, so one launch holds it for a part of this.
  static constexpr double kSeconds = 0.03;

  explicit LaunchSize(int compute_units);

  [[nodiscard]] std::uint64_t work() const { return work_; }
  void record(std::uint64_t work, double seconds);

 private:
  std::uint64_t least_;
  std::uint64_t work_;
};

struct RowLimits {
  std::uint64_t rows = 1;        ///< In a launch.
  std::uint64_t row_length = 1;  ///< At most 2^31.
  std::uint64_t candidates = 1;  ///< In a launch.
  std::uint64_t row_work = 0;    ///< What a row costs whatever its length, in candidates.
};

class RowCutter {
 public:
  RowCutter(std::span<const Stretch> stretches, const RowLimits& limits);

  /// The rows of the next launch, with about so much work; none at the end.
  std::vector<Stretch> take(std::uint64_t work);

  [[nodiscard]] std::uint64_t work_of(std::span<const Stretch> rows) const;

 private:
  std::vector<Stretch> left_;  // the next one last
  RowLimits limits_;
};

std::uint64_t longest_of(std::span<const Stretch> stretches);

}  // namespace tercet::mersenne
