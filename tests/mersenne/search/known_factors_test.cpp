// Whole jobs with known answers, on every back end.
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "mersenne/job_support.hpp"
#include "mersenne/numbers.hpp"
#include "mersenne/search/search.hpp"
#include "mersenne/search/selftest.hpp"
#include "runtime/text.hpp"
#include "support/backends.hpp"
#include "support/data.hpp"

namespace tercet::mersenne {
namespace {

KRange window_around(Uint128 k, Uint128 before, Uint128 after) { return {k - std::min(k, before), k + after}; }

class MersenneFactors : public testing::BackendTest {
 protected:
  SearchState searched(SearchState state, const SearchPlan& plan = {}) {
    const auto make = [this](const Device& device, int threads) {
      return device.is_gpu ? make_searchers(device, threads, forced_deep_) : searchers_of(device, threads);
    };
    if (!search_) search_ = std::make_unique<Search>(execution(), make);
    EXPECT_TRUE(search_->run(state, plan));
    return state;
  }

  std::string factors(const Job& job) { return listed(searched(start_state(job, {})).factors); }

  // Only the class of this k, which can then be long at little cost.
  std::set<Uint128> factors_of_class(const Job& job, Uint128 k) {
    SearchState state = start_state(job, {});
    state.taken_over.end = class_of(k);
    return searched(state, {.end_class = class_of(k) + 1}).factors;
  }

  // Only a GPU has time for the whole of the outside tables in every run.
  [[nodiscard]] bool takes_every_row() const { return testing::full_run() || device().is_gpu; }

  void find_outside_divisors();
  void search_outside_ranges();

  DeepConfig forced_deep_;

 private:
  std::unique_ptr<Search> search_;
};
TERCET_TEST_ALL_BACKENDS(MersenneFactors);

TEST_P(MersenneFactors, TinyExponents) {
  for (const std::uint64_t exponent : {2, 3, 5, 7, 13, 17, 19}) EXPECT_EQ(factors({exponent, 0, 120}), "") << exponent;
  EXPECT_EQ(factors({11, 0, 120}), "23,89");
  EXPECT_EQ(factors({23, 1, 24}), "47,178481");
}

TEST_P(MersenneFactors, FactorsThatAreSievePrimes) {
  EXPECT_EQ(factors({83, 1, 16}), "167");
  EXPECT_EQ(factors({113, 1, 22}), "3391,23279,65993,1868569");
  EXPECT_EQ(factors({1223, 1, 20}), "2447,31799");
}

TEST_P(MersenneFactors, CompositeDivisorsAreNotFactors) {
  EXPECT_EQ(factors({29, 1, 22}), "233,1103,2089");  // and 233 * 1103, 233 * 2089, 1103 * 2089
  // No sieve goes deep enough to remove this one.
  const Uint128 k = k_of(458069, Uint128{50387591} * 54968281);
  EXPECT_EQ(factors({458069, 51, 52, window_around(k, 50, 50)}), "");
}

TEST_P(MersenneFactors, FirstAndLastCandidateOfALevel) {
  EXPECT_EQ(factors({4294967291, 32, 33}), "8589934583");  // its level's only candidate
  EXPECT_EQ(factors({4294967291, 33, 40}), "");
  EXPECT_EQ(k_range_of({143300239, 39, 40}).last, k_of(143300239, 1099399433609));
  EXPECT_EQ(factors({143300239, 39, 40}), "1099399433609");
  EXPECT_EQ(factors({143300239, 40, 41}), "");
  EXPECT_EQ(k_range_of({869736979, 42, 43}).first, k_of(869736979, 4399129639783));
  EXPECT_EQ(factors({869736979, 41, 42}), "");
  EXPECT_EQ(factors({869736979, 42, 43}), "4399129639783");
}

TEST_P(MersenneFactors, BothEndsOfAWindowCountEvenPast64Bits) {
  const std::string factor = "3686319006669592149697507571118983";
  const Uint128 k = k_of(20759821, wide(factor));
  ASSERT_GT(bit_length(k), 64);
  EXPECT_EQ(factors({20759821, 111, 112, KRange{k, k}}), factor);
  EXPECT_EQ(factors({20759821, 111, 112, KRange{k - 9240, k}}), factor);
  EXPECT_EQ(factors({20759821, 111, 112, KRange{k, k + 9240}}), factor);
  EXPECT_EQ(factors({20759821, 111, 112, KRange{k - 9240, k - 1}}), "");
  EXPECT_EQ(factors({20759821, 111, 112, KRange{k + 1, k + 9240}}), "");
}

TEST_P(MersenneFactors, ExponentNear64Bits) {
  EXPECT_EQ(factors({3500280461481458587, 1, 78}), "7623610845106616802487,201952181505634234635553");
}

TEST_P(MersenneFactors, SelftestPasses) { EXPECT_NO_THROW(selftest(execution())); }

// With this exponent one small job runs from 64 bits to 82, across the borders of several kernels.
TEST_P(MersenneFactors, WitnessesEqualTheReferences) {
  const Job job{18446744073709551557ULL, 1, 83};
  static const Result reference = factor(job, {.witnesses = kMaxWitnesses}, {.device = "reference"});
  ASSERT_GT(reference.audit.witnesses.size(), 8U);
  EXPECT_EQ(listed(searched(start_state(job, kMaxWitnesses)).witnesses), listed(reference.audit.witnesses));
}

void MersenneFactors::find_outside_divisors() {
  const auto rows = testing::read_shared_table("mersenne/factors.tsv");
  const Uint128 depth = device().backend == Backend::reference ? 50 : 5000;
  for (std::size_t index = 1; index < rows.size(); index += takes_every_row() ? 1 : 23) {
    const auto& row = rows[index];
    SCOPED_TRACE("M" + row[0] + ", " + row[1]);
    const auto exponent = parse_number<std::uint64_t>(row[0]);
    if (!exponent) continue;  // the command's tests see these refused
    const int bits = std::stoi(row[2]);
    Job job{*exponent, bits - 1, bits};
    if (bits > kMaxFactorBits) {
      EXPECT_THROW(factor(job), UsageError);
      continue;
    }
    const Uint128 divisor = wide(row[1]);
    const Uint128 k = k_of(*exponent, divisor);
    const bool is_factor = row[3] == "prime" && *exponent != static_cast<std::uint64_t>(bits);
    job.k_range = window_around(k, 5, 5);
    EXPECT_EQ(searched(start_state(job, {})).factors.contains(divisor), is_factor);
    job.k_range = window_around(k, (index * 7919 % depth) * kClassCount, 20 * kClassCount);
    EXPECT_EQ(factors_of_class(job, k).contains(divisor), is_factor);
  }
}

void MersenneFactors::search_outside_ranges() {
  const auto rows = testing::read_shared_table("mersenne/complete.tsv");
  for (std::size_t index = 1; index < rows.size(); ++index) {
    const auto& row = rows[index];
    if (!takes_every_row() && std::stoull(row[3]) > 400'000) continue;
    const Job job{std::stoull(row[0]), std::stoi(row[1]), std::stoi(row[2])};
    std::vector<Uint128> wanted;
    for (const std::string_view word : split(row[4], ',')) {
      if (word != "-" && static_cast<std::uint64_t>(bit_length(wide(word))) != job.exponent)
        wanted.push_back(wide(word));
    }
    EXPECT_EQ(factors(job), listed(wanted)) << "M" << row[0];
    if (job.exponent > static_cast<std::uint64_t>(job.bit_hi)) {
      EXPECT_EQ(to_decimal(size_of(k_range_of(job))), row[3]) << "M" << row[0];
    }
  }
}

TEST_P(MersenneFactors, OutsideListOfDivisors) {
  TERCET_SKIP_WITHOUT_SHARED();
  find_outside_divisors();
}

TEST_P(MersenneFactors, OutsideCompleteRanges) {
  TERCET_SKIP_WITHOUT_SHARED();
  search_outside_ranges();
}

TEST_P(MersenneFactors, OutsideTablesWithTheDeepSieveForcedOn) {
  TERCET_SKIP_WITHOUT_SHARED();
  if (!device().is_gpu) GTEST_SKIP() << "each class takes a million primes, which needs a GPU";
  forced_deep_ = {.prime_bits = 24, .window_bits = 22};
  find_outside_divisors();
  search_outside_ranges();
}

TEST(MersenneOutsideComposites, SplitIntoTheirPrimes) {
  TERCET_SKIP_WITHOUT_SHARED();
  for (const auto& row : testing::read_shared_table("mersenne/factors.tsv")) {
    if (row[3] != "composite") continue;
    const std::vector<Uint128> primes = split_divisor(std::stoull(row[0]), wide(row[1]));
    EXPECT_GE(primes.size(), 2U);
    EXPECT_EQ(to_decimal(std::accumulate(primes.begin(), primes.end(), Uint128{1}, std::multiplies())), row[1]);
  }
}

}  // namespace
}  // namespace tercet::mersenne
