// Runs jobs on a pool: hands out their pieces, gathers factors and witnesses in order, and watches the devices.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "mersenne/search/class_worker.hpp"
#include "mersenne/search/load_limits.hpp"
#include "runtime/pool.hpp"
#include "tercet/mersenne.hpp"

namespace tercet::mersenne {

/// The audit caught a device giving wrong answers, so nothing that it did for this job can be trusted.
class AuditFault : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// All that is known of a job so far. It does not depend on the devices, so any of them can carry on from it.
struct SearchState {
  Job job;
  Position next;
  std::set<Uint128> factors;
  int witness_bits = 0;
  TakenOver taken_over;
  std::set<Uint128> witnesses;
  double seconds = 0;
  std::string kernel = "none";

  bool operator==(const SearchState&) const = default;
};

/// The state before any search. Throws UsageError.
SearchState start_state(const Job& job, std::optional<int> wanted_witnesses);

/// Splits a divisor of the job's number, and adds those of its primes that are in the job's range. Returns the others.
std::vector<Uint128> add_divisor(SearchState& state, Uint128 divisor, const std::stop_token& stop = {});

struct SearchPlan {
  std::string kernel;
  std::uint32_t end_class = kClassCount;
  /// Whether this factor ends the job once its class is done. By default none does.
  std::function<bool(Uint128 factor)> ends_job;
  /// Called whenever the state has advanced, with the factors that are new in it.
  std::function<void(const Status& status, const std::vector<Uint128>& new_factors)> on_advance;
};

class Search {
 public:
  explicit Search(const Execution& execution, SearcherFactory make = searchers_of, const LoadLimits& limits = {});

  /// Advances the state to the plan's end. False if Execution::stop came first; the state is valid even then, and
  /// after any exception but AuditFault.
  bool run(SearchState& state, const SearchPlan& plan);

  /// A whole job, as tercet::mersenne::factor() runs it.
  Result factor(const Job& job, const Options& options);

  [[nodiscard]] Result result_of(const SearchState& state) const;

 private:
  class Run;

  Execution execution_;
  WorkerPool pool_;
  std::set<std::string> told_;  // the approaches that the user has been told of
};

}  // namespace tercet::mersenne
