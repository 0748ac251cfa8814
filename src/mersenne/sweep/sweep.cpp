#include "mersenne/sweep/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <primesieve.hpp>
#include <utility>

#include "mersenne/numbers.hpp"
#include "mersenne/search/search.hpp"
#include "mersenne/search/witnesses.hpp"
#include "mersenne/search/wording.hpp"

namespace tercet::mersenne {

/// One call of SweepRun::run_small.
class SweepRun::Batches {
 public:
  Batches(SweepRun& run, const std::function<void(std::vector<Result>)>& on_results)
      : run_(run),
        on_results_(on_results),
        limits_(load_limits_of(run.options_)),
        pool_(run.execution_, {.make_workers = with_limits(batch_workers(run.make_searchers_), limits_),
                               .remote = remote_with_limits(remote_batch_workers(), limits_)}) {}

  void to_end() {
    Outcome outcome = Outcome::finished;
    while (outcome == Outcome::finished && !run_.is_finished() && run_.is_small(run_.exponents_.front())) {
      const auto large =
          std::ranges::find_if_not(run_.exponents_, [&](std::uint64_t one) { return run_.is_small(one); });
      order_.exponents.assign(run_.exponents_.begin(), large);
      outcome = pool_.run(order_.to_bytes(), {0, order_.exponents.size()}, [this](const PieceResult& result) {
        combine(result);
        return true;
      });
    }
    if (!held_.empty()) on_results_(std::move(held_));
    if (outcome == Outcome::cancelled) throw Cancelled();
  }

 private:
  // What the limit of false alarms is worked out for: about a year of a large GPU.
  static constexpr double kMostWitnesses = 1e13;
  // A device that has been left without work never vouches for its last results, so the wait has limits.
  static constexpr double kLongestHoldSeconds = 5;
  static constexpr std::size_t kMostHeld = 1 << 17;

  void combine(const PieceResult& piece) {
    BatchFindings findings;
    findings.read(piece.bytes);
    const std::span exponents = std::span(order_.exponents).subspan(piece.pieces.first, piece.pieces.size());
    watch(findings, exponents, std::string(piece.device));
    hold(findings, exponents);
    run_.drop_exponents(exponents.size());

    const Job last = run_.sweep_.job(exponents.back());
    const auto is_reassured = [](const auto& entry) { return entry.second.is_reassured(); };
    if (std::ranges::all_of(watches_, is_reassured) || findings.expected_witnesses == 0 || held_.size() > kMostHeld ||
        since_release_.seconds() > kLongestHoldSeconds) {
      since_release_.restart();
      on_results_(std::exchange(held_, {}));
    }
    report(last);
  }

  void watch(const BatchFindings& findings, std::span<const std::uint64_t> exponents, const std::string& device) {
    const auto name = [&](std::size_t index) { return number_name(run_.sweep_.job(exponents[index])); };
    if (!findings.false_hits.empty()) {
      const BatchHit& hit = findings.false_hits.front();
      throw AuditFault(fmt::format("device fault: {} with kernel {} gave a false witness for {} (k = {})", device,
                                   findings.kernel, name(hit.job), hit.k));
    }
    const auto count = static_cast<std::size_t>(std::ranges::count(findings.hits, false, &BatchHit::divides));
    if (!watches_.try_emplace(device, kMostWitnesses).first->second.add(count, findings.expected_witnesses)) {
      throw AuditFault(fmt::format("device fault: {} found too few witnesses up to {}, and may have missed a factor",
                                   device, name(exponents.size() - 1)));
    }
  }

  void hold(const BatchFindings& findings, std::span<const std::uint64_t> exponents) {
    const std::string devices = pool_.description();
    const double seconds = since_results_.seconds() / static_cast<double>(exponents.size());
    since_results_.restart();
    const std::size_t first = held_.size();
    double cost = 0;
    for (std::size_t index = 0; index < exponents.size(); ++index) {
      const Job job = run_.sweep_.job(exponents[index]);
      held_.push_back({.job = job,
                       .range_complete = covers_bit_range(job),
                       .audit = {.witness_bits = findings.witness_bits[index]},
                       .kernel = findings.kernel,
                       .device = devices,
                       .seconds = seconds});
      cost += cost_of(job);
    }
    run_.pace_.add(cost);
    for (const BatchHit& hit : findings.hits) {
      Result& result = held_[first + hit.job];
      if (hit.divides) {
        result.factors.push_back(candidate_of(result.job.exponent, hit.k));
      } else {
        result.audit.witnesses.push_back(hit.k);
      }
    }
  }

  void report(const Job& last) {
    constexpr double kSecondsPerDay = 86400;
    if (since_status_.seconds() < 0.05 && !run_.is_finished()) return;
    since_status_.restart();
    Status status{.job = last, .current_class = kClassCount, .fraction_done = 1, .seconds = run_.pace_.seconds()};
    status.ghz_days_per_day = run_.pace_.rate(status) / cost_of(last) * unchecked_ghz_days(last) * kSecondsPerDay;
    run_.add_progress(status);
    if (run_.options_.on_status) run_.options_.on_status(status);
  }

  SweepRun& run_;
  const std::function<void(std::vector<Result>)>& on_results_;
  LoadLimits limits_;
  WorkerPool pool_;
  BatchOrder order_{run_.sweep_, run_.options_.witnesses, {}};
  std::map<std::string, WitnessWatch> watches_;
  std::vector<Result> held_;
  Stopwatch since_results_;
  Stopwatch since_release_;
  Stopwatch since_status_;
};

SweepRun::SweepRun(const Sweep& sweep, std::uint64_t done, const Options& options, const Execution& execution,
                   BatchSearcherFactory make_searchers)
    : sweep_(sweep), options_(options), execution_(execution), make_searchers_(std::move(make_searchers)) {
  const std::uint64_t first = std::max<std::uint64_t>(sweep.first_exponent, sweep.form == Form::wagstaff ? 3 : 2);
  listed_ = std::max(done, first - 1);
  const double earlier = cost_between(static_cast<double>(first - 1), static_cast<double>(listed_));
  list_exponents();
  total_cost_ = earlier + cost_ahead();
}

// A sieve needs the primes up to the square root of its range, which beyond kSievedBelow takes longer than testing.
void SweepRun::list_exponents() {
  constexpr std::uint64_t kSievedBelow = std::uint64_t{1} << 52;
  while (exponents_.empty() && listed_ < sweep_.last_exponent) {
    const bool sieves = listed_ < kSievedBelow;
    const std::uint64_t last =
        listed_ + std::min<std::uint64_t>(sweep_.last_exponent - listed_, 1 << (sieves ? 22 : 17));
    if (sieves) {
      std::vector<std::uint64_t> primes;
      primesieve::generate_primes(listed_ + 1, last, &primes);
      exponents_.assign(primes.begin(), primes.end());
      listed_ = last;
    }
    while (listed_ < last) {
      if (is_prime(++listed_)) exponents_.push_back(listed_);
    }
  }
}

void SweepRun::drop_exponents(std::size_t count) {
  exponents_.erase(exponents_.begin(), exponents_.begin() + static_cast<std::ptrdiff_t>(count));
  list_exponents();
}

bool SweepRun::is_small(std::uint64_t exponent) const {
  const KRange range = unchecked_k_range(sweep_.job(exponent));
  return options_.kernel.empty() && (range.last <= kMaxSmallK || size_of(range) == 0);
}

// Of the primes above `first`, up to `last`: by the midpoint rule on a logarithmic scale.
double SweepRun::cost_between(double first, double last) const {
  constexpr int kPoints = 64;
  if (last <= first) return 0;
  const double step = std::log1p((last - first) / first) / kPoints;
  double sum = 0;
  for (int point = 0; point < kPoints; ++point) {
    const double exponent = std::clamp(first * std::exp((point + 0.5) * step), 3.0, 0x1.fffp63);
    sum += cost_of(sweep_.job(static_cast<std::uint64_t>(exponent))) * exponent * step / std::log(exponent);
  }
  return sum;
}

// The nearest exponents are counted one by one, which matters when they are few.
double SweepRun::cost_ahead() const {
  const std::size_t counted = std::min<std::size_t>(exponents_.size(), 256);
  double sum = 0;
  for (std::size_t index = 0; index < counted; ++index) sum += cost_of(sweep_.job(exponents_[index]));
  const std::uint64_t reached = counted < exponents_.size() ? exponents_[counted - 1] : listed_;
  return sum + cost_between(static_cast<double>(reached), static_cast<double>(sweep_.last_exponent));
}

std::optional<Job> SweepRun::take_large() {
  if (large_) pace_.add(cost_of(*large_));
  large_.reset();
  if (is_finished() || is_small(exponents_.front())) return std::nullopt;
  large_ = sweep_.job(exponents_.front());
  drop_exponents(1);
  return large_;
}

void SweepRun::run_small(const std::function<void(std::vector<Result>)>& on_results) {
  if (!is_finished()) Batches(*this, on_results).to_end();
}

void SweepRun::add_progress(Status& status) {
  const double ahead = cost_ahead();
  const double left = ahead + cost_of(status.job) * (1 - status.fraction_done);
  fraction_ = std::max(fraction_, 1 - left / total_cost_);
  status.fraction_of_sweep = fraction_;
  status.seconds_of_later_jobs = pace_.seconds_for(ahead, status);
}

void check_sweep(const Sweep& sweep) {
  if (sweep.first_exponent > sweep.last_exponent) {
    throw UsageError("the range of exponents is empty: its first value is above its last");
  }
  check_ranges(sweep.job(3));
}

void sweep(const Sweep& sweep, const std::function<void(std::span<const Result>)>& on_results, const Options& options,
           const Execution& execution) {
  check_sweep(sweep);
  check_witness_count(options.witnesses);
  check_device_text(execution.device);
  const LoadLimits limits = load_limits_of(options);
  SweepRun run(sweep, 0, options, execution);
  Options of_large = options;
  of_large.on_status = [&](Status status) {
    run.add_progress(status);
    if (options.on_status) options.on_status(status);
  };
  while (!run.is_finished()) {
    if (std::optional<Job> job = run.take_large()) {
      Search search(execution, searchers_of, limits);
      for (; job; job = run.take_large()) {
        const Result result = search.factor(*job, of_large);
        on_results({&result, 1});
      }
    }
    run.run_small([&](const std::vector<Result>& results) { on_results(results); });
  }
}

}  // namespace tercet::mersenne
