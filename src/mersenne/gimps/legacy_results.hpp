// results.txt, the text form of results that mfaktc wrote before JSON.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "mersenne/audit/records.hpp"
#include "mersenne/gimps/settings.hpp"

namespace tercet::mersenne {

class LegacyResults {
 public:
  explicit LegacyResults(const Settings& settings) : settings_(settings) {}

  /// The lines for one result, with time stamps as the settings ask.
  std::string format(const ResultRecord& record, std::int64_t unix_seconds);

 private:
  const Settings& settings_;
  std::optional<std::int64_t> last_stamp_;
};

}  // namespace tercet::mersenne
