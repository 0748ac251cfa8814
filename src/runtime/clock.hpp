// Wall time, for progress and benchmarks.
#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

namespace tercet {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  void restart() { start_ = Clock::now(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// The median wall time of `action`, after one untimed call; it is repeated at least three times, and for about
/// `budget_seconds`.
template <class Action>
double median_seconds(double budget_seconds, const Action& action) {
  action();
  std::vector<double> times;
  for (const Stopwatch total; times.size() < 3 || total.seconds() < budget_seconds;) {
    const Stopwatch one;
    action();
    times.push_back(one.seconds());
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

}  // namespace tercet
