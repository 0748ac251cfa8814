// Walks through the prime exponents of a sweep. It searches the small jobs itself, and hands out the large ones.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "mersenne/search/pace.hpp"
#include "mersenne/sweep/batch_worker.hpp"

namespace tercet::mersenne {

class SweepRun {
 public:
  /// Leaves out the exponents up to `done`. The options and the execution must outlive it.  Needs: a checked sweep.
  SweepRun(const Sweep& sweep, std::uint64_t done, const Options& options, const Execution& execution,
           BatchSearcherFactory make_searchers = batch_searchers_of);

  [[nodiscard]] bool is_finished() const { return exponents_.empty(); }

  /// Takes the next job, if it is a large one. The one that it gave before is then finished.
  std::optional<Job> take_large();

  /// Searches the next jobs for as long as they are small, on a pool of its own. Results are held back until later
  /// witnesses show that the devices are still sound. Throws Cancelled, having handed over all that were finished.
  void run_small(const std::function<void(std::vector<Result>)>& on_results);

  /// Adds the sweep's own progress to that of its running job.
  void add_progress(Status& status);

 private:
  class Batches;

  [[nodiscard]] bool is_small(std::uint64_t exponent) const;
  [[nodiscard]] double cost_between(double first, double last) const;
  [[nodiscard]] double cost_ahead() const;
  void drop_exponents(std::size_t count);
  void list_exponents();

  Sweep sweep_;
  const Options& options_;
  const Execution& execution_;
  BatchSearcherFactory make_searchers_;
  std::deque<std::uint64_t> exponents_;  // the next ones; empty only at the end
  std::uint64_t listed_;                 // the primes up to here have been in that list
  double total_cost_ = 0;
  double fraction_ = 0;
  std::optional<Job> large_;
  Pace pace_;
};

}  // namespace tercet::mersenne
