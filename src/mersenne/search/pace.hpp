// The rate of a series of jobs, for the ETA of those that have not begun.
#pragma once

#include "mersenne/search/classes.hpp"
#include "runtime/clock.hpp"

namespace tercet::mersenne {

/// The size of a job in values of k, with something for one that has none.  Needs: as unchecked_k_range().
inline double cost_of(const Job& job) { return static_cast<double>(size_of(unchecked_k_range(job))) + 100; }

class Pace {
 public:
  /// Takes the cost of finished jobs. The first bear the devices' start-up, so the rate is counted from their end.
  void add(double cost) {
    if (cost_ < 0) clock_.restart();
    cost_ = cost_ < 0 ? 0 : cost_ + cost;
  }

  /// 0 until there is a rate.
  [[nodiscard]] double seconds() const { return cost_ > 0 ? clock_.seconds() : 0; }

  /// Cost a second: that of the running job if it is long or the first, and else the mean of those before.
  [[nodiscard]] double rate(const Status& running) const {
    const bool has_own = running.seconds_left > 0 && (running.seconds >= 1 || cost_ <= 0);
    if (has_own) return cost_of(running.job) * (1 - running.fraction_done) / running.seconds_left;
    return cost_ > 0 ? cost_ / clock_.seconds() : 0;
  }

  [[nodiscard]] std::optional<double> seconds_for(double cost, const Status& running) const {
    const double per_second = rate(running);
    return per_second > 0 ? std::optional(cost / per_second) : std::nullopt;
  }

 private:
  double cost_ = -1;
  Stopwatch clock_;
};

}  // namespace tercet::mersenne
