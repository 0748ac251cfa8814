#include "mersenne/gimps/legacy_results.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include "mersenne/search/wording.hpp"

namespace tercet::mersenne {
namespace {

std::string legacy_summary(const ResultRecord& record) {
  const Job& job = record.job;
  const std::size_t count = record.factors.size();
  if (count == 0) return fmt::format("no factor for {} from 2^{} to 2^{}", number_name(job), job.bit_lo, job.bit_hi);
  return fmt::format("found {} factor{} for {} from 2^{:2} to 2^{:2}{}", count, count == 1 ? "" : "s", number_name(job),
                     job.bit_lo, job.bit_hi, record.range_complete ? "" : " (partially tested)");
}

}  // namespace

std::string LegacyResults::format(const ResultRecord& record, std::int64_t unix_seconds) {
  std::string text;
  std::string prefix;
  if (settings_.legacy_timestamps) {
    const std::string stamp = fmt::format("[{:%a %b %e %H:%M:%S %Y}]", fmt::gmtime(unix_seconds));
    if (settings_.timestamp_on_same_line) {
      prefix = stamp + " ";
    } else if (!last_stamp_ || unix_seconds - *last_stamp_ >= settings_.timestamp_seconds) {
      text = stamp + "\n";
      last_stamp_ = unix_seconds;
    }
  }
  if (!record.user.empty() && !record.computer.empty())
    prefix += fmt::format("UID: {}/{}, ", record.user, record.computer);

  const Job& job = record.job;
  const std::string program = fmt::format("{} {} {} {}", record.program, record.version, record.kernel, record.details);
  for (const Uint128 factor : record.factors) {
    text += fmt::format("{}{} has a factor: {} [TF:{}:{}{}:{}]\n", prefix, number_name(job), factor, job.bit_lo,
                        job.bit_hi, record.range_complete ? "" : "*", program);
  }
  return text + fmt::format("{}{} [{}]\n", prefix, legacy_summary(record), program);
}

}  // namespace tercet::mersenne
