#include "tercet/ldpc/sets.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <random>
#include <set>

#include "ldpc/floor/sets/orbits.hpp"
#include "ldpc/floor/sets/stern.hpp"

namespace tercet::ldpc {
namespace {

// Sets as masks of columns, by a and b.
using MasksByClass = std::map<std::pair<std::uint32_t, std::uint32_t>, std::multiset<std::uint32_t>>;

// Of 12 to 14 columns, with empty and summed blocks, repeated columns and cycles of length 4.
Code tiny_random_code(std::uint32_t seed) {
  std::mt19937 random(seed);
  const std::uint32_t z = std::array{1U, 2U, 1U, 3U, 4U, 6U}[seed % 6];
  QuasiCyclic blocks{z, static_cast<std::uint32_t>(6 + random() % 7) / z, 14 / z, {}};
  for (std::uint32_t column = 0; column < blocks.block_columns; ++column) {
    std::set<std::uint32_t> rows;
    for (auto ones = std::array{0, 1, 2, 2, 3, 3, 3, 3, 4, 5}[random() % 10]; ones > 0 || (column == 0 && rows.empty());
         --ones) {
      rows.insert(static_cast<std::uint32_t>(random() % (blocks.block_rows * z)));
    }
    for (const std::uint32_t row : rows) blocks.circulants.push_back({row / z, column, row % z});
  }
  std::vector<Entry> ones;
  for (const auto& [row, column, shift] : blocks.circulants) {
    for (std::uint32_t i = 0; i < z; ++i) ones.push_back({row * z + i, column * z + (i + shift) % z});
  }
  return Code::from_entries(blocks.block_rows * z, blocks.block_columns * z, ones);
}

std::uint32_t mask_of_columns(std::span<const std::uint32_t> columns) {
  std::uint32_t mask = 0;
  for (const std::uint32_t column : columns) mask |= 1U << column;
  return mask;
}

// Tries every subset against the definitions.
MasksByClass sets_by_brute_force(const Code& code, SetKind kind, int max_size, int max_odd) {
  std::vector<std::uint32_t> rows;
  for (std::uint32_t row = 0; row < code.m(); ++row) rows.push_back(mask_of_columns(code.row(row)));
  MasksByClass found;
  for (std::uint32_t set = 1; set < 1U << code.n(); ++set) {
    int odd = 0;
    int most = 0;
    std::uint32_t in_one_even = 0;
    std::uint32_t in_two_even = 0;
    for (const std::uint32_t row : rows) {
      const int count = std::popcount(row & set);
      odd += count % 2;
      most = std::max(most, count);
      if (count % 2 == 1) continue;
      in_two_even |= in_one_even & row;
      in_one_even |= row & set;
    }
    if (std::popcount(set) > max_size || odd > max_odd) continue;
    if (kind != SetKind::codeword) {
      if (most > 2 || (kind == SetKind::leafless && in_two_even != set)) continue;
      std::uint32_t reached = set & -set;
      for (int step = 0; step < std::popcount(set); ++step) {
        for (const std::uint32_t row : rows) reached |= (row & reached) != 0 ? row & set : 0;
      }
      if (reached != set) continue;
    }
    found[{std::popcount(set), odd}].insert(set);
  }
  return found;
}

void add_every_shift(const SetOrbit& orbit, std::uint32_t z, std::multiset<std::uint32_t>& masks) {
  for (std::uint32_t shift = 0; shift < orbit.shifts; ++shift) {
    const std::vector<std::uint32_t> shifted = shift_set(orbit.columns, shift, z);
    EXPECT_LE(orbit.columns, shifted);
    masks.insert(mask_of_columns(shifted));
  }
}

Code tanner_155_code() {
  QuasiCyclic blocks{31, 3, 5, {}};
  for (std::uint32_t row = 0, power = 1; row < 3; ++row, power *= 5) {
    for (std::uint32_t column = 0; column < 5; ++column)
      blocks.circulants.push_back({row, column, (power << column) % 31});
  }
  return Code::from_circulants(blocks);
}

std::string counts_as_text(const Sets& sets) {
  std::string text;
  for (const SetClass& entry : sets.classes) {
    text += std::to_string(entry.a) + "," + std::to_string(entry.b) + (entry.exhaustive ? "=" : ">=") +
            std::to_string(entry.count) + " ";
  }
  return text;
}

TEST(Sets, BranchingEqualsBruteForce) {
  std::size_t short_orbits = 0;
  for (std::uint32_t seed = 0; seed < 36; ++seed) {
    const Code code = tiny_random_code(seed);
    for (const SetKind kind : {SetKind::leafless, SetKind::elementary, SetKind::codeword}) {
      SCOPED_TRACE("seed " + std::to_string(seed) + ", kind " + std::to_string(static_cast<int>(kind)));
      const std::uint32_t max_size = seed % 5 == 0 ? 20 : 7;
      const std::uint32_t max_odd = kind == SetKind::codeword ? 0 : seed % 7;
      const Sets sets = find_sets(code, {.kind = kind, .max_size = max_size, .max_odd = max_odd, .max_listed = 1 << 14},
                                  {.threads = 1});
      EXPECT_EQ(sets.exhaustive_size, max_size);
      MasksByClass found;
      for (const SetClass& entry : sets.classes) {
        auto& masks = found[{entry.a, entry.b}];
        for (const SetOrbit& orbit : entry.listed) {
          add_every_shift(orbit, sets.circulant_size, masks);
          short_orbits += orbit.shifts < sets.circulant_size;
        }
        EXPECT_EQ(entry.count, masks.size());
        EXPECT_EQ(entry.orbits, entry.listed.size());
        EXPECT_TRUE(entry.exhaustive);
      }
      ASSERT_EQ(found, sets_by_brute_force(code, kind, static_cast<int>(max_size), static_cast<int>(max_odd)));
    }
  }
  EXPECT_GT(short_orbits, 20U);
}

TEST(Sets, SternEqualsBruteForce) {
  for (std::uint32_t seed = 0; seed < 12; ++seed) {
    const Code code = tiny_random_code(seed);
    SternSearch search(code);
    std::set<SetOrbit> orbits;
    for (std::uint64_t trial = 0; trial < 200; ++trial) orbits.merge(search.run(seed, trial, 4, {}));
    MasksByClass found;
    for (const SetOrbit& orbit : orbits)
      add_every_shift(orbit, circulant_size_of(code), found[{orbit.columns.size(), 0}]);
    EXPECT_EQ(found, sets_by_brute_force(code, SetKind::codeword, 4, 0)) << seed;
  }
}

// Hashemi and Banihashemi, arXiv 1510.04954.
TEST(Sets, TheTannerCodeOnAnyNumberOfThreads) {
  const SetOptions options{.max_size = 8, .max_listed = 20};
  const Sets sets = find_sets(tanner_155_code(), options, {.threads = 1});
  EXPECT_EQ(counts_as_text(sets), "4,4=465 5,3=155 6,4=930 7,3=930 8,2=465 8,4=5115 ");
  EXPECT_EQ(sets.classes.back().listed.size(), 20U);
  EXPECT_EQ(find_sets(tanner_155_code(), options, {.threads = 3}).classes, sets.classes);
}

TEST(Sets, AStopKeepsTheFinishedSizes) {
  const std::stop_source stop;
  const auto on_progress = [&](const Progress& progress) {
    if (progress.unit.ends_with("size 8") && progress.done > 0.5) stop.request_stop();
  };
  const Sets sets = find_sets(tanner_155_code(), {.max_size = 100},
                              {.threads = 1, .stop = stop.get_token(), .on_progress = on_progress});
  EXPECT_EQ(sets.ended_by, SetEnding::interrupted);
  EXPECT_EQ(sets.exhaustive_size, 7U);
  EXPECT_THAT(counts_as_text(sets), ::testing::StartsWith("4,4=465 5,3=155 6,4=930 7,3=930 8,"));
  EXPECT_FALSE(sets.classes.back().exhaustive);
  EXPECT_LT(sets.classes.back().count, 5115U);
}

TEST(Sets, BadRequestsAreRefused) {
  const Code code = tanner_155_code();
  for (const SetOptions& options : {SetOptions{},
                                    {.max_size = kMaxSetSize + 1},
                                    {.max_size = 4, .max_odd = kMaxSetSize + 1},
                                    {.kind = SetKind::codeword, .max_size = 4, .max_odd = 1},
                                    {.max_size = 4, .seconds = 0}}) {
    EXPECT_THROW(find_sets(code, options), UsageError);
  }
  EXPECT_THROW(find_sets(code, {.max_size = 4}, {.device = "cuda"}), UsageError);
  for (const std::vector<std::uint32_t>& columns : {std::vector<std::uint32_t>{}, {155}, {3, 7, 3}}) {
    EXPECT_THROW(set_svg(code, columns), UsageError);
  }
}

}  // namespace
}  // namespace tercet::ldpc
