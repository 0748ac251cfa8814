#include "mersenne/search/classes.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "mersenne/job_support.hpp"
#include "mersenne/numbers.hpp"
#include "mersenne/reference.hpp"

namespace tercet::mersenne {
namespace {

TEST(MersenneJobs, HaveExactRangesOfK) {
  EXPECT_EQ(k_range_of({189503747, 73, 74}), (KRange{24'919'647'012'941, 49'839'294'025'881}));
  EXPECT_EQ(size_of(k_range_of({189503747, 1, 28})), 0U);
  EXPECT_EQ(k_range_of({11, 0, 120}), (KRange{1, 92}));  // k = 93 gives 2047 itself
  EXPECT_EQ(size_of(k_range_of({2, 0, 120})), 0U);
  EXPECT_EQ(size_of(k_range_of({3, 0, 120})), 0U);
  EXPECT_EQ(k_range_of({67, 27, 28, KRange{0, 1'500'000}}), (KRange{1'001'625, 1'500'000}));
}

TEST(MersenneJobs, LevelsMeetWithoutGapOrOverlap) {
  for (const std::uint64_t exponent : {127ULL, 189503747ULL, 18446744073709551557ULL}) {
    for (int bits = 1; bits <= kMaxFactorBits; ++bits) {
      const KRange level = k_range_of({exponent, bits - 1, bits});
      if (size_of(level) == 0) continue;
      EXPECT_EQ(bit_length(candidate_of(exponent, level.first)), bits);
      EXPECT_EQ(bit_length(candidate_of(exponent, level.last)), bits);
      EXPECT_LT(bit_length(candidate_of(exponent, level.first - 1)), bits);
      EXPECT_GT(bit_length(candidate_of(exponent, level.last + 1)), bits);
    }
  }
}

TEST(MersenneJobs, AreRefusedPastTheLimits) {
  for (const Job& job : {Job{0, 1, 9}, Job{1, 1, 9}, Job{189503749, 50, 51}, Job{3215031751, 50, 51}, Job{11, 9, 9},
                         Job{11, 9, 8}, Job{11, -1, 8}, Job{11, 1, 121}, Job{11, 1, 9, KRange{5, 4}}}) {
    EXPECT_THROW(check_job(job), UsageError) << job.exponent << " " << job.bit_lo << " " << job.bit_hi;
  }
}

TEST(MersenneJobs, EarnGimpsCredit) {
  EXPECT_NEAR(ghz_days({189503747, 73, 74}), 10.0949, 1e-4);
  EXPECT_NEAR(ghz_days({189503747, 73, 75}), 3 * 10.0949, 1e-3);
  EXPECT_NEAR(ghz_days({1000003, 61, 64}), (0.011160 + 6 * 0.017832) * 16384 * 1680 / 1000003, 1e-9);
  EXPECT_NEAR(ghz_days({189503747, 73, 74, KRange{1, 37'379'470'519'411}}), 10.0949 / 2, 1e-4);
}

TEST(MersenneClasses, Keep960) {
  for (const std::uint64_t exponent : {13ULL, 189503747ULL, 4294967311ULL, 18446744073709551557ULL}) {
    EXPECT_EQ(kept_classes(exponent).size(), 960U);
  }
  EXPECT_EQ(kept_classes(11).size(), 1056U);
}

TEST(MersenneClasses, PiecesCoverEachCandidateOnce) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 20; ++trial) {
    const Uint128 first = (Uint128{random()} << (trial * 2)) % (Uint128{1} << 100) + 1;
    const KRange range{first, first + random() % (trial < 10 ? 30 : 15'000)};
    const Layout layout(1009, range);
    std::vector<Uint128> covered;
    for (Uint128 piece = 0; piece < layout.piece_count();) {
      const Uint128 end = std::min(piece + 1 + random() % 200, layout.piece_count());
      for (const Stretch& stretch : layout.stretches(piece, end)) {
        for (std::uint64_t row = 0; row < stretch.count; ++row)
          covered.push_back(stretch.first_k + Uint128{row} * 4620);
      }
      piece = end;
    }
    std::ranges::sort(covered);
    std::vector<Uint128> wanted;
    for (Uint128 k = range.first; k <= range.last; ++k) {
      const Uint128 q = candidate_of(1009, k);
      if ((q % 8 == 1 || q % 8 == 7) && q % 3 != 0 && q % 5 != 0 && q % 7 != 0 && q % 11 != 0) wanted.push_back(k);
    }
    EXPECT_EQ(covered, wanted);
  }
}

TEST(MersenneClasses, LongClassesAreCutIntoPiecesThatMeet) {
  const Layout layout(189503747, k_range_of({189503747, 73, 74}));
  const Uint128 end = layout.piece_at({1, 0});
  const Stretch whole = layout.stretches(0, end).at(0);
  Uint128 next_k = whole.first_k;
  for (Uint128 piece = 0; piece < end; ++piece) {
    ASSERT_EQ(layout.piece_at(layout.start_of(piece)), piece);
    for (const Stretch& part : layout.stretches(piece, piece + 1)) {
      ASSERT_EQ(part.first_k, next_k);
      next_k += Uint128{part.count} * kClassCount;
    }
  }
  EXPECT_LT(whole.first_k - layout.range().first, kClassCount);
  EXPECT_GT(next_k, layout.range().last);
  EXPECT_LE(next_k - kClassCount, layout.range().last);
}

TEST(MersenneClasses, ExpectAsManyPrimesAsThereAre) {
  for (const Job& job : {Job{1009, 1, 31}, Job{189503747, 73, 74, KRange{30'000'000'000'000, 30'000'000'600'000}}}) {
    const Layout layout(job.exponent, k_range_of(job));
    double primes = 0;
    for (const Stretch& stretch : layout.stretches(0, layout.piece_count())) {
      for (Uint128 row = 0; row < stretch.count; ++row) {
        primes += is_prime(candidate_of(job.exponent, stretch.first_k + row * kClassCount)) ? 1 : 0;
      }
    }
    EXPECT_NEAR(layout.expected_primes(0, layout.piece_count()), primes, 3 * std::sqrt(primes));
  }
}

TEST(MersenneNumbers, ConvertToAndFromDecimal) {
  EXPECT_EQ(to_decimal(~Uint128{0}), "340282366920938463463374607431768211455");
  EXPECT_EQ(parse_decimal("340282366920938463463374607431768211455"), ~Uint128{0});
  for (const char* text : {"340282366920938463463374607431768211456", "", "-1", "1e3", " 1", "0x10"}) {
    EXPECT_FALSE(parse_decimal(text)) << text;
  }
}

// Among these are pseudoprimes of both kinds: 341 = 11 * 31 for p = 5, and 2047 = 23 * 89 for p = 31.
TEST(MersenneNumbers, ProveExactlyThePrimeCandidates) {
  for (const std::uint64_t exponent : {2, 3, 5, 7, 11, 13, 17, 23, 31, 37, 43}) {
    for (Uint128 k = 1; k < 5 * exponent * exponent; ++k) {
      ASSERT_EQ(is_prime_candidate(exponent, k), is_prime(candidate_of(exponent, k)))
          << exponent << " " << to_decimal(k);
    }
  }
}

TEST(MersenneNumbers, SplitCompositeDivisors) {
  EXPECT_EQ(listed(split_divisor(11, 2047)), "23,89");
  EXPECT_EQ(listed(split_divisor(29, 536870911)), "233,1103,2089");
  EXPECT_EQ(listed(split_divisor(67, (Uint128{1} << 67) - 1)), "193707721,761838257287");
  EXPECT_EQ(listed(split_divisor(67, 193707721)), "193707721");
}

TEST(MersenneReference, AgreesWithGmpAtEveryWidth) {
  std::mt19937_64 random(2);
  for (int bits = 2; bits <= kMaxFactorBits; ++bits) {
    const Uint128 top = Uint128{1} << (bits - 1);
    for (const Uint128 low : {Uint128{0}, top - 1, (Uint128{random()} << 64 | random()) % top}) {
      for (const std::uint64_t exponent : {std::uint64_t{3}, ~std::uint64_t{0}, random()}) {
        EXPECT_EQ(reference_residue(exponent, top | low | 1), exact_residue(exponent, top | low | 1));
      }
    }
  }
}

}  // namespace
}  // namespace tercet::mersenne
