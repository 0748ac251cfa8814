#include "mersenne/audit/audit.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "mersenne/gimps/checkpoint_formats.hpp"
#include "mersenne/gimps/work.hpp"
#include "mersenne/job_support.hpp"
#include "mersenne/numbers.hpp"
#include "mersenne/search/witnesses.hpp"
#include "support/data.hpp"

namespace tercet::mersenne {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

const Job kAuditedJob{1009, 1, 34};
const Options kFullAudit{.witnesses = 1500};

const AuditRecord& honest_record() {
  static const AuditRecord record = audit_record_of(factor(kAuditedJob, kFullAudit, {.device = "cpu"}), "now");
  return record;
}

AuditRecord without_witnesses(const std::function<bool(Uint128)>& is_skipped) {
  AuditRecord record = honest_record();
  std::erase_if(record.audit.witnesses, is_skipped);
  return record;
}

bool in_every_fourth_class(Uint128 k) {
  static const std::vector<std::uint32_t> classes = kept_classes(kAuditedJob.exponent);
  return (std::ranges::lower_bound(classes, class_of(k)) - classes.begin()) % 4 == 1;
}

TEST(MersenneAudit, WitnessesGrowWithTheJobToAbout1500) {
  const auto expected = [](const Job& job) {
    const Layout layout(job.exponent, k_range_of(job));
    return expected_witnesses(layout, choose_witness_bits(layout, {}), 0, layout.piece_count());
  };
  EXPECT_NEAR(expected({3000000019, 66, 67}), 230, 80);
  for (int bits = 69; bits <= 110; ++bits) EXPECT_NEAR(expected({189503747, bits - 1, bits}), 1590, 535) << bits;
  EXPECT_EQ(expected({997, 1, 60}), 0);
}

TEST(MersenneAudit, AnHonestRecordPasses) {
  const Verification check = check_record(honest_record());
  EXPECT_EQ(check.verdict, Verdict::passed);
  EXPECT_GT(check.expected_witnesses, 1000);
  EXPECT_NEAR(static_cast<double>(check.witness_count), check.expected_witnesses, 120);
}

TEST(MersenneAudit, SkippingAQuarterOfTheClassesIsCaught) {
  EXPECT_THAT(check_record(without_witnesses(in_every_fourth_class)).problems, Contains(HasSubstr("too few")));
  EXPECT_THAT(check_record(without_witnesses([](Uint128 k) { return class_of(k) >= 3465; })).problems,
              Contains(HasSubstr("too few")));
}

TEST(MersenneAudit, ASmallGapIsCaughtByTheSpread) {
  const auto in_classes = [](Uint128 k) { return class_of(k) >= 1000 && class_of(k) < 1200; };
  EXPECT_THAT(check_record(without_witnesses(in_classes)).problems,
              ::testing::ElementsAre(HasSubstr("spread: classes")));
  const auto in_band = [](Uint128 k) { return k > 8'100'000; };
  EXPECT_THAT(check_record(without_witnesses(in_band)).problems, ::testing::ElementsAre(HasSubstr("values of k")));
}

TEST(MersenneAudit, ForgeriesAreCaught) {
  const auto problems = [](const std::function<void(AuditRecord&)>& forge) {
    AuditRecord record = honest_record();
    forge(record);
    return check_record(record).problems;
  };
  EXPECT_THAT(problems([](auto& record) { record.audit.witnesses.back() -= 4620; }), Contains(HasSubstr("is false")));
  EXPECT_THAT(problems([](auto& record) { record.audit.witnesses[1] = record.audit.witnesses[0]; }),
              Contains(HasSubstr("repeated")));
  EXPECT_THAT(problems([](auto& record) { record.job.bit_hi = 35; }), Contains(HasSubstr("too few")));
  EXPECT_THAT(problems([](auto& record) { record.job.bit_hi = 33; }), Contains(HasSubstr("outside")));
  EXPECT_THAT(problems([](auto& record) { record.factors = {3454819}; }), Contains(HasSubstr("not a factor")));
  EXPECT_THAT(problems([](auto& record) {
                record.factors = {};
                record.audit.end_class = 4000;
              }),
              Contains(HasSubstr("without a factor")));
}

TEST(MersenneAudit, WeakEvidenceIsNotAPass) {
  AuditRecord record = without_witnesses([](Uint128 k) { return class_of(k) < 2000; });
  record.audit.taken_over.end = 2000;
  EXPECT_EQ(check_record(record).verdict, Verdict::partly_audited);
  record.audit = {.witness_bits = 40};
  EXPECT_EQ(check_record(record).verdict, Verdict::not_audited);
}

TEST(MersenneAudit, SearchingAgainShowsOneMissingWitnessOrFactor) {
  Search search({.device = "reference"});
  const Uint128 witness = honest_record().audit.witnesses[700];
  std::vector<std::uint32_t> classes{class_of(witness), class_of(k_of(1009, 3454817))};
  std::ranges::sort(classes);
  const auto problems = [&](const AuditRecord& record) {
    Verification check = check_record(record);
    rerun_classes(record, classes, search, "", check);
    return check.problems;
  };
  EXPECT_THAT(problems(honest_record()), ::testing::IsEmpty());
  AuditRecord record = without_witnesses([&](Uint128 k) { return k == witness; });
  record.factors.clear();
  EXPECT_THAT(problems(record), ::testing::ElementsAre("the record lacks the factor 3454817",
                                                       "the record lacks the witness k = " + to_decimal(witness)));
}

TEST(MersenneAudit, TheWatchLetsSoundJobsRun) {
  std::mt19937_64 random(3);
  std::poisson_distribution<std::size_t> witnesses(2.2);
  for (int job = 0; job < 200; ++job) {
    WitnessWatch watch(2.2 * 960);
    for (int part = 0; part < 960; ++part) ASSERT_TRUE(watch.add(witnesses(random), 2.2));
  }
}

// A kernel that finds the honest record's hits, and then has them spoilt.
using Sabotage = std::function<void(std::vector<Hit>&)>;

class BrokenSearcher : public Searcher {
 public:
  explicit BrokenSearcher(Sabotage sabotage) : sabotage_(std::move(sabotage)) {}

  Approach begin(const Task& /*task*/) override { return {"broken", "", 1, 1}; }

  std::vector<Hit> search(std::span<const Stretch> stretches, const std::stop_token& /*stop*/) override {
    std::vector<Hit> hits{{k_of(1009, 3454817), true}};
    for (const Uint128 k : honest_record().audit.witnesses) hits.push_back({k, false});
    std::erase_if(hits, [&](const Hit& hit) {
      return class_of(hit.k) < class_of(stretches.front().first_k) ||
             class_of(hit.k) > class_of(stretches.back().first_k);
    });
    std::ranges::sort(hits, {}, &Hit::k);
    sabotage_(hits);
    return hits;
  }

 private:
  Sabotage sabotage_;
};

SearcherFactory broken_searchers(const Sabotage& sabotage) {
  return [sabotage](const Device& /*device*/, int /*threads*/) {
    std::vector<std::unique_ptr<Searcher>> searchers;
    searchers.push_back(std::make_unique<BrokenSearcher>(sabotage));
    return searchers;
  };
}

// Empty if the job runs to its end.
std::string fault_of(const Sabotage& sabotage) {
  SearchState state = start_state(kAuditedJob, kFullAudit.witnesses);
  try {
    Search({.device = "reference"}, broken_searchers(sabotage)).run(state, {});
  } catch (const AuditFault& fault) {
    return fault.what();
  }
  return "";
}

Sabotage losing(const std::function<bool(Uint128)>& is_lost) {
  return [is_lost](std::vector<Hit>& hits) { std::erase_if(hits, [&](const Hit& hit) { return is_lost(hit.k); }); };
}

Sabotage changing(const std::function<void(Hit&)>& change) {
  return [change](std::vector<Hit>& hits) { std::ranges::for_each(hits, change); };
}

TEST(MersenneAudit, ABrokenKernelStopsTheRun) {
  EXPECT_EQ(fault_of([](auto& /*hits*/) {}), "");
  EXPECT_THAT(fault_of(losing([](Uint128 /*k*/) { return true; })), HasSubstr("too few"));
  EXPECT_THAT(fault_of(losing(in_every_fourth_class)), HasSubstr("too few"));
  EXPECT_THAT(fault_of(losing([](Uint128 k) { return class_of(k) > 3400; })), HasSubstr("too few"));
  EXPECT_THAT(fault_of(changing([](Hit& hit) { hit.k += kClassCount; })), HasSubstr("false witness"));
  EXPECT_THAT(fault_of(changing([](Hit& hit) { hit.k = ~Uint128{0}; })), HasSubstr("false witness"));
  EXPECT_THAT(fault_of(changing([](Hit& hit) { hit.divides = true; })), HasSubstr("false witness"));
}

TEST(MersenneAudit, AFaultyDevicesWorkIsDoneAgain) {
  const testing::TemporaryFolder folder;
  folder.write("worktodo.txt", "Factor=1009,1,34\n");
  folder.write("mfaktc.ini", "CheckpointDelay=0\n");
  const WorkOptions options{.search = kFullAudit};
  const auto failing_late = broken_searchers(losing([](Uint128 k) { return class_of(k) > 3000; }));
  EXPECT_THROW(work_with(folder.path(), options, {.device = "reference"}, failing_late), DeviceError);

  EXPECT_FALSE(std::filesystem::exists(folder.path() / "results.json.txt"));
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "M1009_1-34_4620.ckp"));
  const SearchState state = parse_state(folder.read("M1009_1-34.tercet"));
  EXPECT_EQ(state.next, Position{});
  EXPECT_EQ(listed(state.factors), "3454817");

  EXPECT_EQ(work(folder.path(), options, {.device = "cpu"}).result_count, 1U);
  EXPECT_EQ(verify(folder.path() / "results.json.txt").at(0).verdict, Verdict::passed);
}

}  // namespace
}  // namespace tercet::mersenne
