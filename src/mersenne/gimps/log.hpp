// mfaktc.log, which AutoPrimeNet quotes when it reports a stalled job.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "runtime/clock.hpp"
#include "tercet/mersenne.hpp"

namespace tercet::mersenne {

/// Lines are gathered until flush(), so that short jobs do not each pay for a sync.
class WorkLog {
 public:
  /// With an empty path nothing is logged. A log that cannot be written draws one warning, and the work goes on.
  WorkLog(std::filesystem::path file, const Execution& execution) : file_(std::move(file)), execution_(execution) {}

  void add(std::string_view line);
  void add(const Result& result);
  /// At most one a minute is kept.
  void add(const Status& status);
  void flush();

 private:
  std::filesystem::path file_;
  const Execution& execution_;
  std::string lines_;
  Stopwatch since_status_;
};

}  // namespace tercet::mersenne
