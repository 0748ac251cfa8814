// Sweeps on every back end, against single jobs and the reference.
#include "mersenne/sweep/sweep.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "mersenne/job_support.hpp"
#include "mersenne/numbers.hpp"
#include "mersenne/search/search.hpp"
#include "mersenne/search/wording.hpp"
#include "support/backends.hpp"

namespace tercet::mersenne {
namespace {

std::vector<Result> swept(const Sweep& jobs, const Options& options, const Execution& execution) {
  std::vector<Result> all;
  sweep(
      jobs, [&](std::span<const Result> some) { all.insert(all.end(), some.begin(), some.end()); }, options, execution);
  return all;
}

std::vector<std::string> findings_of(const std::vector<Result>& results) {
  std::vector<std::string> lines;
  for (const Result& result : results) {
    lines.push_back(
        fmt::format("{}: {}; {}", result.job.exponent, listed(result.factors), listed(result.audit.witnesses)));
  }
  return lines;
}

// Each job on its own, by classes, with the witness test that the sweep chose.
std::vector<Result> one_by_one(std::vector<Result> results, const std::string& device) {
  Search search({.device = device});
  for (Result& result : results) {
    SearchState state{.job = result.job, .witness_bits = result.audit.witness_bits};
    EXPECT_TRUE(search.run(state, {}));
    result = search.result_of(state);
  }
  return results;
}

class MersenneSweep : public testing::BackendTest {};
TERCET_TEST_ALL_BACKENDS(MersenneSweep);

TEST_P(MersenneSweep, EqualsTheReferenceOnEachJob) {
  constexpr std::uint64_t kTop = ~std::uint64_t{0};
  // Factors that are sieve primes; few and no candidates; a window; the top of each kernel.
  const std::vector<std::pair<Sweep, std::size_t>> cases{
      {{0, 140, 0, 16}, 34},
      {{1000, 1100, 1, 25}, 16},
      {{500'000, 500'300, 20, 23}, 25},
      {{(1ULL << 43) - 100, 1ULL << 43, 56, 57}, 2},
      {{1ULL << 49, (1ULL << 49) + 100, 1, 78, KRange{268'400'000, 268'436'000}}, 1},
      {{kTop - 100, kTop, 1, 99, KRange{kMaxSmallK - 20'000, kMaxSmallK}}, 3}};
  static std::map<std::pair<std::size_t, Form>, std::vector<std::string>> wanted;
  for (std::size_t index = 0; index < cases.size(); ++index) {
    for (const Form form : {Form::mersenne, Form::wagstaff}) {
      Sweep jobs = cases[index].first;
      jobs.form = form;
      const std::vector<Result> results = swept(jobs, {.witnesses = kMaxWitnesses}, execution());
      EXPECT_EQ(results.size(), cases[index].second - (index == 0 && form == Form::wagstaff ? 1 : 0)) << index;
      if (!wanted.contains({index, form})) wanted[{index, form}] = findings_of(one_by_one(results, "reference"));
      EXPECT_EQ(findings_of(results), (wanted[{index, form}])) << index;
    }
  }
}

TEST_P(MersenneSweep, AJobOfSeveralTilesLosesNoWitness) {
  if (device().backend == Backend::reference) GTEST_SKIP() << "too slow";
  const std::vector<Result> results = swept({1009, 1009, 1, 32}, {.witnesses = kMaxWitnesses}, execution());
  EXPECT_EQ(listed(results.at(0).factors), "3454817");
  EXPECT_GT(results.at(0).audit.witnesses.size(), 300U);
  EXPECT_EQ(findings_of(results), findings_of(one_by_one(results, "cpu")));
}

TEST(MersenneSweeps, LargeJobsComeInTheirPlaceAndProgressRises) {
  // The jobs of 37 to 67 have such k, and are large for that; the others have no candidate.
  const Sweep jobs{31, 73, 37, 38, KRange{kMaxSmallK * Uint128{2} - 50'000'000, kMaxSmallK * Uint128{2} - 49'000'000}};
  std::vector<double> fractions;
  const Options options{
      .on_status = [&](const Status& status) { fractions.push_back(status.fraction_of_sweep.value()); }};
  std::vector<std::uint64_t> exponents;
  for (const Result& result : swept(jobs, options, {.device = "cpu"})) exponents.push_back(result.job.exponent);
  EXPECT_THAT(exponents, ::testing::ElementsAre(31, 37, 41, 43, 47, 53, 59, 61, 67, 71, 73));
  EXPECT_TRUE(std::ranges::is_sorted(fractions));
  EXPECT_EQ(fractions.back(), 1);
}

TEST(MersenneSweeps, TheProgressLineHasTheEtaOfWhatFollows) {
  Status status{.job = {67, 1, 40},
                .current_class = 5,
                .fraction_done = 0.5,
                .ghz_days_per_day = 200,
                .seconds_left = 30,
                .seconds_of_later_jobs = 60};
  EXPECT_EQ(describe_status(status), "M67 1-40  class 5/4620  50.0%  ETA 30 s  200 GHz-d/day  queue ETA 1 min 30 s");
  status.fraction_of_sweep = 0.25;
  status.fraction_done = 1;
  status.seconds_left = 0;
  EXPECT_EQ(describe_status(status), "M67 1-40  200 GHz-d/day  sweep 25.0% ETA 1 min 00 s");
}

// The CPU's hits, spoilt from some exponent on.
class SpoiltBatches : public BatchSearcher {
 public:
  static constexpr std::uint64_t kFirstSpoilt = 1'003'000;

  explicit SpoiltBatches(bool loses) : loses_(loses) {}

  BatchHits search(std::span<const SmallJob> jobs, Form form, const std::stop_token& stop) override {
    BatchHits found = real_.front()->search(jobs, form, stop);
    if (jobs.front().exponent < kFirstSpoilt) {
      last_sound = jobs.back().exponent;
    } else if (loses_) {
      found.hits.clear();
    } else {
      for (BatchHit& hit : found.hits) hit.k -= 4;
    }
    return found;
  }

  static inline std::uint64_t last_sound = 0;

 private:
  bool loses_;
  BatchSearchers real_ = batch_searchers_of(cpu_device(), 1);
};

TEST(MersenneSweeps, NothingThatABrokenDeviceDidIsReported) {
  const Options options;
  const Execution execution{.device = "cpu"};
  for (const bool loses : {true, false}) {
    SweepRun run({1'000'000, 1'100'000, 1, 36}, 0, options, execution, [&](const Device& /*device*/, int /*threads*/) {
      BatchSearchers searchers;
      searchers.push_back(std::make_unique<SpoiltBatches>(loses));
      return searchers;
    });
    std::uint64_t last_reported = 0;
    const auto search = [&] {
      run.run_small([&](const auto& results) { last_reported = results.back().job.exponent; });
    };
    EXPECT_THAT(search,
                ::testing::ThrowsMessage<AuditFault>(::testing::HasSubstr(loses ? "too few" : "false witness")));
    EXPECT_GT(last_reported, 0U);
    EXPECT_LE(last_reported, SpoiltBatches::last_sound);
  }
}

}  // namespace
}  // namespace tercet::mersenne
