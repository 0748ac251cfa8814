#include "mersenne/gpu/launch_sizes.hpp"

#include <algorithm>

namespace tercet::mersenne {
namespace {

// For a compute unit. With no sieve, the slowest kernel and the longest exponent, this is 10^8 instructions.
constexpr std::uint64_t kLeastUnitWork = 8192;

}  // namespace

LaunchSize::LaunchSize(int compute_units) : least_(kLeastUnitWork * std::max(compute_units, 1)), work_(least_) {}

void LaunchSize::record(std::uint64_t work, double seconds) {
  constexpr double kMostGrowth = 8;
  const auto fitting =
      static_cast<std::uint64_t>(static_cast<double>(work) * std::min(kSeconds / seconds, kMostGrowth));
  // A short launch is mostly overhead, and no reason to shrink.
  work_ = std::max(fitting, seconds > kSeconds ? least_ : work_);
}

RowCutter::RowCutter(std::span<const Stretch> stretches, const RowLimits& limits)
    : left_(stretches.rbegin(), stretches.rend()), limits_(limits) {
  std::erase_if(left_, [](const Stretch& stretch) { return stretch.count == 0; });
}

std::vector<Stretch> RowCutter::take(std::uint64_t work) {
  std::vector<Stretch> rows;
  std::uint64_t longest = 0;
  for (std::uint64_t candidates = 0; !left_.empty() && rows.size() < limits_.rows;) {
    Stretch& next = left_.back();
    const std::uint64_t count = std::min({next.count, limits_.row_length, limits_.candidates, work});
    longest = std::max(longest, count);
    candidates += count;
    // A row is not cut to fill a launch, since each part would bear a row's cost. The grid is as wide as the longest.
    const std::uint64_t row_count = rows.size() + 1;
    const bool fits = candidates <= limits_.candidates && candidates + rows.size() * limits_.row_work <= work &&
                      row_count * longest <= 4 * work;
    if (!fits && !rows.empty()) break;
    rows.push_back({next.first_k, count});
    next = {next.first_k + u128{count} * kClassStride, next.count - count};
    if (next.count == 0) left_.pop_back();
  }
  return rows;
}

std::uint64_t RowCutter::work_of(std::span<const Stretch> rows) const {
  std::uint64_t work = 0;
  for (const Stretch& row : rows) work += row.count + limits_.row_work;
  return work;
}

std::uint64_t longest_of(std::span<const Stretch> stretches) {
  return stretches.empty() ? 0 : std::ranges::max(stretches, {}, &Stretch::count).count;
}

}  // namespace tercet::mersenne
