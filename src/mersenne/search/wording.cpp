#include "mersenne/search/wording.hpp"

#include <fmt/format.h>

#include "mersenne/search/classes.hpp"
#include "runtime/text.hpp"

namespace tercet::mersenne {

std::string number_name(const Job& job) { return fmt::format("{}{}", letter_of(job.form), job.exponent); }

std::string describe_job(const Job& job) {
  std::string text = fmt::format("{} from 2^{} to 2^{}", number_name(job), job.bit_lo, job.bit_hi);
  if (job.k_range) text += fmt::format(", k from {} to {}", job.k_range->first, job.k_range->last);
  return text;
}

std::string describe_size(const Job& job) {
  return fmt::format("{}: {} values of k, {:.4g} GHz-days", describe_job(job), size_of(k_range_of(job)), ghz_days(job));
}

std::string describe_sweep(const Sweep& sweep) {
  return fmt::format("{0}{1} to {0}{2} from 2^{3} to 2^{4}", letter_of(sweep.form), sweep.first_exponent,
                     sweep.last_exponent, sweep.bit_lo, sweep.bit_hi);
}

std::string describe_status(const Status& status) {
  const Job& job = status.job;
  std::string text = fmt::format("{} {}-{}", number_name(job), job.bit_lo, job.bit_hi);
  if (!status.fraction_of_sweep || status.fraction_done < 1) {
    text += fmt::format("  class {}/{}  {:.1f}%  ETA {}", status.current_class, kClassCount, 100 * status.fraction_done,
                        format_duration(status.seconds_left));
  }
  text += fmt::format("  {:.{}f} GHz-d/day", status.ghz_days_per_day, status.ghz_days_per_day < 100 ? 2 : 0);
  const double of_line = status.seconds_left + status.seconds_of_later_stages;
  if (status.seconds_of_later_stages > 0) text += "  all stages " + format_duration(of_line);
  if (status.seconds_of_later_jobs) {
    text += status.fraction_of_sweep ? fmt::format("  sweep {:.1f}%", 100 * *status.fraction_of_sweep) : "  queue";
    text += " ETA " + format_duration(of_line + *status.seconds_of_later_jobs);
  }
  return text;
}

std::string describe_factor(const Job& job, Uint128 factor) {
  return fmt::format("{} has a factor: {}", number_name(job), factor);
}

std::string describe_result(const Result& result) {
  const std::size_t count = result.factors.size();
  const std::string found = count == 0 ? "no factor" : fmt::format("found {} factor{}", count, count == 1 ? "" : "s");
  return fmt::format("{} for {}{}", found, describe_job(result.job),
                     result.range_complete ? "" : " (partially tested)");
}

}  // namespace tercet::mersenne
