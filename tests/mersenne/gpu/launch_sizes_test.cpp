// The sizes of launches, on imagined cards.
#include "mersenne/gpu/launch_sizes.hpp"

#include <gtest/gtest.h>

#include <random>

namespace tercet::mersenne {
namespace {

TEST(MersenneLaunchSize, HoldsNoCardForLongAndSoonFillsAnyOne) {
  // Candidates a second for a compute unit: from the slowest kernel on integrated graphics to the fastest on an H200.
  for (const double unit_rate : {2e5, 1e7, 2e9}) {
    LaunchSize size(24);
    double seconds = 0;
    for (int launch = 0; launch < 8; ++launch) {
      seconds = 1e-4 + static_cast<double>(size.work()) / (24 * unit_rate);
      EXPECT_LT(seconds, 0.05) << unit_rate;
      size.record(size.work(), seconds);
    }
    EXPECT_GT(seconds, 0.02) << unit_rate;
  }
}

TEST(MersenneLaunchSize, ShrinksAtOnceAfterALongLaunchButNotAfterAShortOne) {
  LaunchSize size(1);
  for (int launch = 0; launch < 5; ++launch) size.record(size.work(), 1e-6);
  const std::uint64_t work = size.work();
  size.record(10, 1e-3);
  EXPECT_EQ(size.work(), work);
  size.record(work, 32 * LaunchSize::kSeconds);
  EXPECT_EQ(size.work(), work / 32);
}

TEST(MersenneRowCutter, GivesEachCandidateOnceAndKeepsItsLimits) {
  std::mt19937_64 random(6);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<Stretch> stretches(1 + random() % 20);
    for (Stretch& stretch : stretches) stretch = {1 + random() % 1'000'000, random() % 3 == 0 ? 0 : random() % 5000};
    const RowLimits limits{1 + random() % 9, 50 + random() % 3000, 50 + random() % 9000, random() % 500};
    RowCutter cutter(stretches, limits);
    std::erase_if(stretches, [](const Stretch& stretch) { return stretch.count == 0; });
    for (auto next = stretches.begin(); next != stretches.end();) {
      const std::uint64_t work = 50 + random() % 9000;
      const std::vector<Stretch> rows = cutter.take(work);
      ASSERT_TRUE(!rows.empty() && rows.size() <= limits.rows);
      EXPECT_LE(longest_of(rows), limits.row_length);
      EXPECT_LE(cutter.work_of(rows), work + limits.row_work);
      EXPECT_LE(cutter.work_of(rows) - rows.size() * limits.row_work, limits.candidates);
      for (const Stretch& row : rows) {
        ASSERT_TRUE(next != stretches.end() && row.first_k == next->first_k && row.count <= next->count);
        *next = {row.first_k + u128{row.count} * kClassStride, next->count - row.count};
        if (next->count == 0) ++next;
      }
    }
    EXPECT_TRUE(cutter.take(1000).empty());
  }
}

}  // namespace
}  // namespace tercet::mersenne
