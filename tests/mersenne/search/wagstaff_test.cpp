// Wagstaff numbers, (2^p + 1) / 3, on every back end and kernel.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "mersenne/audit/audit.hpp"
#include "mersenne/job_support.hpp"
#include "mersenne/numbers.hpp"
#include "mersenne/runner.hpp"
#include "support/backends.hpp"
#include "support/data.hpp"

namespace tercet::mersenne {
namespace {

Job wagstaff_job(std::uint64_t exponent, int bit_lo, int bit_hi, std::optional<KRange> k_range = {}) {
  return {exponent, bit_lo, bit_hi, k_range, Form::wagstaff};
}

class WagstaffFactors : public testing::BackendTest {};
TERCET_TEST_ALL_BACKENDS(WagstaffFactors);

TEST_P(WagstaffFactors, LowExponentsEqualTrialDivision) {
  constexpr int kBits = 18;
  Search search(execution());
  for (const std::uint64_t exponent : {3, 5, 7, 11, 13, 29, 37, 41, 47, 53, 59, 71, 83, 97, 113}) {
    const Uint128 number = ((Uint128{1} << exponent) + 1) / 3;
    std::vector<Uint128> wanted;
    for (Uint128 divisor = 3; divisor < 1 << kBits && divisor < number; divisor += 2) {
      if (number % divisor == 0 && is_prime(divisor)) wanted.push_back(divisor);
    }
    SearchState state = start_state(wagstaff_job(exponent, 0, kBits), {});
    EXPECT_TRUE(search.run(state, {}));
    EXPECT_EQ(listed(state.factors), listed(wanted)) << exponent;
  }
}

TEST_P(WagstaffFactors, EveryKernelFindsTheFactorAndTheWitnessesOfTheReference) {
  if (device().backend == Backend::reference) GTEST_SKIP() << "it is the oracle";
  const Uint128 k = 31886385;
  const Job job = wagstaff_job(6050381, 48, 49, KRange{k - 200'000, k + 200'000});
  static const Result reference = factor(job, {.witnesses = kMaxWitnesses}, {.device = "reference"});
  EXPECT_EQ(listed(reference.factors), "385849555925371");
  EXPECT_GT(reference.audit.witnesses.size(), 20U);
  for (const KernelRange& kernel : make_runner(device())->capabilities().kernels) {
    if (!covers(kernel, job.bit_lo, job.bit_hi)) continue;
    const Result result = factor(job, {.kernel = std::string(kernel.name), .witnesses = kMaxWitnesses}, execution());
    EXPECT_EQ(result.factors, reference.factors) << kernel.name;
    EXPECT_EQ(result.audit, reference.audit) << kernel.name;
  }
}

TEST_P(WagstaffFactors, OutsideListOfOtherForms) {
  TERCET_SKIP_WITHOUT_SHARED();
  Search search(execution());
  int count = 0;
  for (const auto& row : testing::read_shared_table("mersenne/other-forms.tsv")) {
    if (row[0] != "wagstaff" && row[0] != "double-mersenne") continue;
    const std::uint64_t n = std::stoull(row[2]);
    const Uint128 k = wide(row[3]);
    Job job = wagstaff_job(n, std::stoi(row[5]) - 1, std::stoi(row[5]), KRange{k - std::min<Uint128>(k, 50), k + 50});
    if (row[0] == "double-mersenne") job = {(std::uint64_t{1} << n) - 1, job.bit_lo, job.bit_hi, job.k_range};
    SearchState state = start_state(job, {});
    EXPECT_TRUE(search.run(state, {}));
    EXPECT_EQ(listed(state.factors), row[4]);
    ++count;
  }
  EXPECT_GT(count, 40);
}

TEST(WagstaffNumbers, NeitherThreeNorTheNumberItselfIsAFactor) {
  EXPECT_THROW(check_job(wagstaff_job(2, 1, 9)), UsageError);
  EXPECT_FALSE(is_divisor(wagstaff_job(29, 1, 9), 3));
  EXPECT_FALSE(is_divisor(wagstaff_job(29, 1, 9), 177));
  EXPECT_TRUE(is_divisor(wagstaff_job(29, 1, 9), 59));
  EXPECT_EQ(listed(factor(wagstaff_job(23, 0, 120), {}, {.device = "cpu"}).factors), "");
  EXPECT_EQ(listed(factor(wagstaff_job(29, 0, 120), {}, {.device = "cpu"}).factors), "59,3033169");
}

TEST(WagstaffNumbers, TheAuditHoldsOnlyForItsOwnForm) {
  const Result result = factor(wagstaff_job(1009, 1, 33), {.witnesses = 500}, {.device = "cpu"});
  const std::string line = format_record(audit_record_of(result, "now"));
  AuditRecord record = std::get<AuditRecord>(parse_record(line));
  Verification check = check_record(record);
  Search search({.device = "reference"});
  rerun_classes(record, {class_of(record.audit.witnesses.front())}, search, "", check);
  EXPECT_EQ(check.verdict, Verdict::passed);
  EXPECT_NEAR(static_cast<double>(check.witness_count), check.expected_witnesses, 80);

  record.job.form = Form::mersenne;
  EXPECT_EQ(check_record(record).verdict, Verdict::failed);
  const std::string_view mark = R"("form":"wagstaff",)";
  EXPECT_THROW(parse_record(std::string(line).erase(line.find(mark), mark.size())), InputError);
}

}  // namespace
}  // namespace tercet::mersenne
