// The driver: stopping, carrying on, and sharing a job.
#include "mersenne/search/search.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "mersenne/gimps/checkpoint_formats.hpp"
#include "mersenne/job_support.hpp"
#include "mersenne/numbers.hpp"

namespace tercet::mersenne {
namespace {

// Its factors are in classes 55, 60 and 132.
const Job kThreeFactors{458069, 1, 39};

TEST(MersenneSearch, ThreadsAndDevicesDoNotChangeTheResult) {
  const Result one = factor(kThreeFactors, {}, {.device = "reference", .threads = 1});
  EXPECT_EQ(listed(one.factors), "50387591,54968281,120930217");
  EXPECT_TRUE(one.range_complete);
  EXPECT_GT(one.audit.witnesses.size(), 30U);
  for (const char* devices : {"reference", "cpu,reference"}) {
    const Result shared = factor(kThreeFactors, {}, {.device = devices, .threads = 3});
    EXPECT_EQ(shared.factors, one.factors);
    EXPECT_EQ(shared.audit, one.audit);
  }
}

TEST(MersenneSearch, CarriesOnFromEveryStop) {
  SearchState state = start_state(kThreeFactors, {});
  int runs = 0;
  for (bool finished = false; !finished; ++runs) {
    std::stop_source source;
    Search search({.device = "reference", .threads = 1, .stop = source.get_token()});
    finished = search.run(state, {.on_advance = [&](const auto&, const auto&) { source.request_stop(); }});
    state = parse_state(format_state(state));
  }
  const Result whole = factor(kThreeFactors, {}, {.device = "reference"});
  EXPECT_GT(runs, 5);
  EXPECT_EQ(listed(state.factors), listed(whole.factors));
  EXPECT_EQ(listed(state.witnesses), listed(whole.audit.witnesses));
}

TEST(MersenneSearch, CarriesOnInsideAClassOfTheLargestJob) {
  const Uint128 factor = wide("205295973898620029528272537868263");
  const Uint128 k = k_of(1097, factor);
  SearchState state = start_state({1097, 1, 120}, {});
  state.next = {class_of(k), k / kClassCount / Layout::kPieceRows * Layout::kPieceRows};
  state.witness_bits = 0;
  std::stop_source source;
  Search search({.device = "cpu", .threads = 1, .stop = source.get_token()});
  EXPECT_FALSE(search.run(state, {.on_advance = [&](const auto&, const auto&) { source.request_stop(); }}));
  EXPECT_TRUE(state.factors.contains(factor));
  EXPECT_EQ(state.next.class_number, class_of(k));
  EXPECT_GT(state.next.row, k / kClassCount);
}

TEST(MersenneSearch, EndsWithTheClassOfTheFactorThatEndsIt) {
  const std::vector<std::uint32_t> classes = kept_classes(kThreeFactors.exponent);
  for (const int threads : {1, 3}) {
    Search search({.device = "reference", .threads = threads});
    SearchState state = start_state(kThreeFactors, {});
    EXPECT_TRUE(search.run(state, {.ends_job = [](Uint128 factor) { return factor != 50387591; }}));
    const Result result = search.result_of(state);
    EXPECT_EQ(listed(result.factors), "50387591,54968281");
    EXPECT_FALSE(result.range_complete);
    EXPECT_EQ(result.audit.end_class, *std::ranges::upper_bound(classes, 60U));
    EXPECT_TRUE(std::ranges::all_of(result.audit.witnesses, [](Uint128 k) { return class_of(k) <= 60; }));
  }
}

TEST(MersenneSearch, ReportsFactorsAndProgressAsItGoes) {
  std::vector<Uint128> found;
  std::vector<double> fractions;
  const Options options{.on_status = [&](const Status& status) { fractions.push_back(status.fraction_done); },
                        .on_factor = [&](const Job& /*job*/, Uint128 factor) { found.push_back(factor); }};
  EXPECT_EQ(factor(kThreeFactors, options, {.device = "reference"}).factors, found);
  EXPECT_TRUE(std::ranges::is_sorted(fractions));
  EXPECT_EQ(fractions.back(), 1);
}

TEST(MersenneSearch, AWindowIsNotTheCompleteRange) {
  EXPECT_FALSE(factor({11, 1, 11, KRange{1, 91}}, {}, {.device = "reference"}).range_complete);
  EXPECT_TRUE(factor({11, 1, 11, KRange{0, 500}}, {}, {.device = "reference"}).range_complete);
}

TEST(MersenneSearch, AStopBeforeTheEndThrows) {
  std::stop_source source;
  source.request_stop();
  EXPECT_THROW(factor(kThreeFactors, {}, {.device = "reference", .stop = source.get_token()}), Cancelled);
}

}  // namespace
}  // namespace tercet::mersenne
