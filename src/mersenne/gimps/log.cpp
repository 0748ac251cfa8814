#include "mersenne/gimps/log.hpp"

#include <fmt/format.h>

#include <utility>

#include "mersenne/audit/records.hpp"
#include "mersenne/line_files.hpp"
#include "mersenne/search/wording.hpp"

namespace tercet::mersenne {

void WorkLog::add(std::string_view line) {
  if (!file_.empty()) lines_ += fmt::format("{} {}: {}\n", format_timestamp(unix_seconds_now()), kProgramName, line);
}

void WorkLog::add(const Result& result) {
  if (file_.empty()) return;
  for (const Uint128 factor : result.factors) add(describe_factor(result.job, factor));
  add(describe_result(result));
}

void WorkLog::add(const Status& status) {
  constexpr double kStatusSeconds = 60;
  if (since_status_.seconds() < kStatusSeconds) return;
  since_status_.restart();
  add(describe_status(status));
}

void WorkLog::flush() {
  if (lines_.empty()) return;
  try {
    append_lines(file_, std::exchange(lines_, {}));
  } catch (const FileError& error) {
    file_.clear();
    execution_.say(Severity::warning, fmt::format("{}; logging is off from here on", error.what()));
  }
}

}  // namespace tercet::mersenne
