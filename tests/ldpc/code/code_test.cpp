// Encoders, layers, construction and graph properties, for any H.
#include <gmock/gmock.h>

#include <algorithm>
#include <bitset>
#include <numeric>
#include <random>
#include <set>

#include "ldpc/code/encoding_plan.hpp"
#include "ldpc/code/layers.hpp"
#include "ldpc/code/serialize.hpp"
#include "tercet/error.hpp"
#include "tercet/ldpc/matrices.hpp"

namespace tercet::ldpc {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr std::uint32_t kLongestArbitraryCode = 200;

// Of any shape and density: with empty rows and columns, dependent rows, or more rows than columns.
Code arbitrary_code(std::mt19937& random) {
  const std::uint32_t n = 1 + random() % kLongestArbitraryCode;
  const std::uint32_t m = 1 + random() % (n + 10);
  const std::uint32_t one_in = 2 + random() % n;
  std::vector<Entry> ones;
  for (std::uint32_t i = 0; i < n * m; ++i) {
    if (i == 0 || random() % one_in == 0) ones.push_back({i / n, i % n});
  }
  return Code::from_entries(m, n, ones);
}

std::uint32_t rank_by_elimination(const Code& code, std::uint32_t first_column) {
  std::vector<std::bitset<kLongestArbitraryCode>> basis(code.n());
  for (std::uint32_t index = 0; index < code.m(); ++index) {
    std::bitset<kLongestArbitraryCode> row;
    for (const std::uint32_t column : code.row(index)) row[column] = true;
    for (std::uint32_t column = first_column; column < code.n(); ++column) {
      if (row[column] && basis[column].none()) basis[column] = row;
      if (row[column]) row ^= basis[column];
    }
  }
  return static_cast<std::uint32_t>(std::ranges::count_if(basis, [](const auto& row) { return row.any(); }));
}

// Runs the plan as a kernel may: on dirty scratch words, and with nothing to order the steps of a level.
void expect_sound_plan(const Code& code, std::mt19937& random) {
  const EncodingPlan& plan = encoding_plan(code);
  std::vector<std::uint32_t> words(plan.word_count);
  std::ranges::generate(words, std::ref(random));
  const auto before = words;
  run_plan(plan, std::span(words));
  for (const std::uint32_t column : code.information_positions()) ASSERT_EQ(words[column], before[column]);
  for (std::uint32_t row = 0; row < code.m(); ++row) {
    std::uint32_t sum = 0;
    for (const std::uint32_t column : code.row(row)) sum ^= words[column];
    ASSERT_EQ(sum, 0U) << "row " << row;
  }
  ASSERT_EQ(plan.level_starts.back(), plan.targets.size());
  for (std::size_t level = 0; level + 1 < plan.level_starts.size(); ++level) {
    std::set<std::uint32_t> written;
    for (auto step = plan.level_starts[level]; step < plan.level_starts[level + 1]; ++step) {
      ASSERT_TRUE(written.insert(plan.targets[step]).second);
    }
    for (auto step = plan.level_starts[level]; step < plan.level_starts[level + 1]; ++step) {
      for (auto i = plan.source_starts[step]; i < plan.source_starts[step + 1]; ++i) {
        ASSERT_TRUE(plan.sources[i] == plan.targets[step] || !written.contains(plan.sources[i]));
      }
    }
  }
}

void expect_sound_layers(const Code& code, const Layers& layers) {
  ASSERT_EQ(layers.rows.size(), code.m());
  ASSERT_EQ(std::set(layers.rows.begin(), layers.rows.end()).size(), code.m());
  ASSERT_EQ(layers.starts.back(), code.m());
  std::vector<std::size_t> last_layer(code.n());
  for (std::size_t layer = 1; layer < layers.starts.size(); ++layer) {
    ASSERT_LT(layers.starts[layer - 1], layers.starts[layer]);
    for (auto i = layers.starts[layer - 1]; i < layers.starts[layer]; ++i) {
      for (const auto column : code.row(layers.rows[i])) ASSERT_NE(std::exchange(last_layer[column], layer), layer);
    }
  }
}

// The shortest way from one end of an edge to the other that avoids it, over all edges.
std::optional<std::uint32_t> girth_by_edge_removal(const Code& code) {
  std::optional<std::uint32_t> girth;
  for (std::uint32_t row = 0; row < code.m(); ++row) {
    for (const std::uint32_t start : code.row(row)) {
      std::vector<std::uint32_t> length(code.n());
      length[start] = 2;
      std::vector<std::uint32_t> queue{start};
      for (std::size_t head = 0; head < queue.size(); ++head) {
        const std::uint32_t column = queue[head];
        for (const std::uint32_t via : code.column(column)) {
          if (via == row && column != start) girth = std::min(girth.value_or(UINT32_MAX), length[column]);
          for (const std::uint32_t next : code.row(via)) {
            if (via == row || length[next] != 0) continue;
            length[next] = length[column] + 2;
            queue.push_back(next);
          }
        }
      }
    }
  }
  return girth;
}

TEST(Encoder, AnyMatrixGetsItsRankAndASystematicEncoder) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 400; ++trial) {
    SCOPED_TRACE(trial);
    const Code code = arbitrary_code(random);
    const std::uint32_t rank = rank_by_elimination(code, 0);
    ASSERT_EQ(code.k(), code.n() - rank);
    if (code.k() != 0 && rank_by_elimination(code, code.k()) == rank) {
      EXPECT_EQ(code.information_positions().back(), code.k() - 1);
    }
    expect_sound_plan(code, random);
  }
}

TEST(Encoder, PlansOfEveryKindAreSound) {
  std::mt19937 random(3);
  for (const char* name : {"wifi-648-1/2", "wimax-576-3/4b", "nr-bg2-z13", "dvbs2-16200-1/2", "ccsds-tc-512-1/2",
                           "ccsds-ar4ja-k1024-1/2", "ccsds-c2-8176-7/8", "10gbaset-2048-1723"}) {
    SCOPED_TRACE(name);
    expect_sound_plan(Code::standard(name), random);
  }
  expect_sound_plan(make_regular(8000, 3, 6), random);
}

TEST(Encoder, DependentRowsAddInformationBits) {
  const Code code = Code::standard("10gbaset-2048-1723");
  EXPECT_EQ(code.m(), 384U);
  EXPECT_EQ(code.k(), 1723U);
}

TEST(Encoder, MessageMovesWhenTheLastColumnsAreDependent) {
  const Code code = Code::from_text("1 0 1 1\n0 1 1 1\n", "h");
  EXPECT_THAT(code.information_positions(), ElementsAre(2, 3));
  EXPECT_THAT(code.encode(std::vector<std::uint8_t>{1, 0}), ElementsAre(1, 1, 1, 0));
}

TEST(Encoder, BatchesEqualSingleFrames) {
  const Code code = make_regular(96, 3, 6);
  std::mt19937 random(4);
  std::vector<std::uint8_t> messages(std::size_t{129} * code.k());
  std::ranges::generate(messages, [&] { return random() & 1; });
  const auto all = code.encode(messages);
  for (const std::size_t frame : {0, 63, 64, 128}) {
    const auto one = code.encode(std::span(messages).subspan(frame * code.k(), code.k()));
    EXPECT_TRUE(std::ranges::equal(one, std::span(all).subspan(frame * 96, 96)));
  }
  messages[code.k() + 5] = '1';
  EXPECT_THAT([&] { (void)code.encode(messages); }, ThrowsMessage<UsageError>(HasSubstr("bit 5 of message 1")));
  messages.pop_back();
  EXPECT_THROW((void)code.encode(messages), UsageError);
}

TEST(Encoder, ACodeTooLargeToSolveStillHasItsSizes) {
  const Code code = make_regular(100'000, 6, 12);
  EXPECT_FALSE(code.has_encoder());
  EXPECT_EQ(code.k(), 50'000U);
  EXPECT_THAT([&] { encoding_plan(code); }, ThrowsMessage<UsageError>(HasSubstr("all-zero")));
}

// Files that users encoded, and results that they cite, depend on these choices.
TEST(Codes, SeedsPositionsAndOrdersNeverChange) {
  const auto digest = [](std::span<const std::uint32_t> values) {
    return std::accumulate(values.begin(), values.end(), 0U, [](auto sum, auto value) { return sum * 31 + value; });
  };
  const Code code = make_regular(1008, 3, 6, 1);
  EXPECT_EQ(code.sha256().substr(0, 16), "7d42c678a076c936");
  EXPECT_EQ(digest(code.information_positions()), 1935923009U);
  EXPECT_EQ(digest(grouped_layers(code).rows), 409472828U);
  EXPECT_EQ(make_peg(504, 252, {{2, 0.5}, {3, 0.3}, {8, 0.2}}, 1).sha256().substr(0, 16), "da544b88c6ce3c0d");
}

TEST(Codes, BadEntriesAndSizesAreRefused) {
  const auto build = [](std::uint32_t m, std::uint32_t n, const std::vector<Entry>& ones) {
    return [=] { Code::from_entries(m, n, ones); };
  };
  EXPECT_THAT(build(2, 3, {{0, 1}, {0, 1}}), ThrowsMessage<UsageError>(HasSubstr("twice")));
  EXPECT_THAT(build(2, 3, {{2, 1}}), ThrowsMessage<UsageError>(HasSubstr("row 2")));
  EXPECT_THAT(build(2, 3, {{1, 3}}), ThrowsMessage<UsageError>(HasSubstr("column 3")));
  EXPECT_THAT(build(UINT32_MAX, 3, {{0, 0}}), ThrowsMessage<UsageError>(HasSubstr("limit")));
  EXPECT_THROW(Code::from_rows(3, {0, 2, 1}, {0}), UsageError);
  EXPECT_THROW((void)make_regular(12, 2, 3).with_punctured({12}), UsageError);
}

TEST(Codes, SurviveSerialising) {
  const Code code = Code::standard("nr-bg2-z7");
  const Code copy = deserialize_code(serialize_code(code));
  EXPECT_EQ(copy.name(), code.name());
  EXPECT_EQ(copy.sha256(), code.sha256());
  EXPECT_TRUE(std::ranges::equal(copy.punctured(), code.punctured()));
}

TEST(Codes, ColumnsPointBackAtTheirEdges) {
  const Code code = Code::from_text("1 1 0\n0 1 1\n", "h");
  EXPECT_THAT(code.column_starts(), ElementsAre(0, 1, 3, 4));
  EXPECT_THAT(code.column_rows(), ElementsAre(0, 0, 1, 1));
  EXPECT_THAT(code.column_edges(), ElementsAre(0, 1, 2, 3));
}

TEST(Codes, StructureIsFoundInTheMatrixItself) {
  for (const auto& [name, z] : {std::pair{"wifi-648-1/2", 27U}, {"nr-bg1-z2", 2U}, {"ccsds-c2-8176-7/8", 511U}}) {
    const Code code = Code::standard(name);
    ASSERT_NE(code.quasi_cyclic(), nullptr);
    EXPECT_EQ(code.quasi_cyclic()->z, z);
    EXPECT_EQ(Code::from_circulants(*code.quasi_cyclic()).sha256(), code.sha256());
  }
  EXPECT_TRUE(has_dvb_structure(Code::standard("dvbs2x-16200-4/15")));
  const Code unstructured = make_regular(720, 3, 6);
  EXPECT_EQ(unstructured.quasi_cyclic(), nullptr);
  EXPECT_FALSE(has_dvb_structure(unstructured));
}

TEST(Layers, RowsOfALayerShareNoColumn) {
  std::mt19937 random(5);
  std::vector<Code> codes{Code::standard("dvbs2-16200-8/9"), Code::standard("ccsds-tc-128-1/2"),
                          Code::standard("nr-bg1-z16")};
  for (int trial = 0; trial < 30; ++trial) codes.push_back(arbitrary_code(random));
  for (const Code& code : codes) {
    const Layers natural = natural_layers(code);
    EXPECT_TRUE(std::ranges::is_sorted(natural.rows));
    expect_sound_layers(code, natural);
    expect_sound_layers(code, grouped_layers(code));
  }
}

// The rule that results depend on, written as it reads.
std::vector<std::uint32_t> rows_by_the_colouring_rule(const Code& code) {
  std::vector<std::vector<std::uint32_t>> layers;
  std::vector<std::bitset<256>> columns;
  for (std::uint32_t row = 0; row < code.m(); ++row) {
    std::bitset<256> own;
    for (const std::uint32_t column : code.row(row)) own.set(column);
    std::size_t best = layers.size();
    for (std::size_t i = 0; i < layers.size(); ++i) {
      if ((columns[i] & own).none() && (best == layers.size() || layers[i].size() < layers[best].size())) best = i;
    }
    layers.resize(std::max(layers.size(), best + 1));
    columns.resize(layers.size());
    layers[best].push_back(row);
    columns[best] |= own;
  }
  std::vector<std::uint32_t> rows;
  for (const auto& layer : layers) rows.insert(rows.end(), layer.begin(), layer.end());
  return rows;
}

TEST(Layers, HeavyColumnsFollowTheSameRule) {
  std::mt19937 random(6);
  for (std::uint32_t trial = 0; trial < 20; ++trial) {
    std::vector<Entry> ones;
    for (std::uint32_t row = 0; row < 601; ++row) {
      for (std::uint32_t column = 0; column < 256; ++column) {
        const bool heavy = column < trial % 5 && (trial < 10 || row / 150 == column);
        if (random() % (heavy ? 2 + column : 100) == 0) ones.push_back({row, column});
      }
    }
    const Code code = Code::from_entries(601, 256, ones);
    EXPECT_EQ(grouped_layers(code).rows, rows_by_the_colouring_rule(code)) << trial;
  }
}

TEST(Layers, TwoColumnsOfGreatWeight) {
  constexpr std::uint32_t kWeight = 100'000;
  std::vector<Entry> ones;
  for (std::uint32_t row = 0; row < 2 * kWeight; ++row) ones.push_back({row, row / kWeight});
  EXPECT_EQ(grouped_layers(Code::from_entries(2 * kWeight, 3, ones)).starts.size(), kWeight + 1);
}

TEST(Families, AreKeptByCopiesAndNotGivenByAName) {
  const Code nr = Code::standard("nr-bg2-z2");
  EXPECT_EQ(deserialize_code(serialize_code(nr.with_punctured({5}))).family(), Family::nr_bg2);
  EXPECT_EQ(Code::from_text(matrix_text(nr, MatrixFormat::qc), nr.name()).family(), Family::none);
}

TEST(Layers, AreFewAndFollowTheStructure) {
  const Code wifi = Code::standard("wifi-648-5/6");
  EXPECT_THAT(natural_layers(wifi).starts, ElementsAre(0, 27, 54, 81, 108));
  EXPECT_EQ(grouped_layers(wifi).rows, natural_layers(wifi).rows);
  const Layers dvb = grouped_layers(Code::standard("dvbs2-64800-1/2"));
  for (std::uint32_t i = 0; i < dvb.rows.size(); ++i) ASSERT_EQ(dvb.rows[i] % 90, i / kDvbGroup);
  EXPECT_LE(dvb.starts.size(), 110U);
  EXPECT_LE(grouped_layers(make_regular(1008, 3, 6)).starts.size(), 12U);
}

TEST(Construction, RegularCodesHaveTheirDegrees) {
  for (const auto& [n, j, k] : {std::array{96U, 3U, 6U}, {1000U, 4U, 10U}, {6U, 3U, 6U}, {8U, 3U, 4U}}) {
    const GraphSummary graph = summarize_graph(make_regular(n, j, k, 7));
    EXPECT_THAT(graph.column_degrees, ElementsAre(DegreeCount{j, n}));
    EXPECT_THAT(graph.row_degrees, ElementsAre(DegreeCount{k, n * j / k}));
    EXPECT_EQ(graph.cycles4 == 0, n >= 96);
  }
  EXPECT_NE(make_regular(96, 3, 6, 1).sha256(), make_regular(96, 3, 6, 2).sha256());
  EXPECT_THAT([] { make_regular(97, 3, 6); }, ThrowsMessage<UsageError>(HasSubstr("multiple of 2")));
  EXPECT_THAT([] { make_regular(4'000'000'000, 3, 6); }, ThrowsMessage<UsageError>(HasSubstr("limit")));
  EXPECT_THROW(make_regular(96, 6, 3), UsageError);
}

TEST(Construction, PegFollowsTheDistributionAndReachesGirthEight) {
  const GraphSummary regular = summarize_graph(make_peg(1008, 504, {{3, 1}}));
  EXPECT_EQ(regular.girth, 8U);
  EXPECT_GE(regular.row_degrees.front().degree, 5U);
  EXPECT_LE(regular.row_degrees.back().degree, 8U);
  const GraphSummary irregular = summarize_graph(make_peg(500, 250, {{8, 2}, {2, 5}, {3, 3}}));
  EXPECT_THAT(irregular.column_degrees, ElementsAre(DegreeCount{2, 250}, DegreeCount{3, 150}, DegreeCount{8, 100}));
  EXPECT_EQ(irregular.cycles4, 0U);
  EXPECT_EQ(make_peg(5, 4, {{4, 1}}).edges(), 20U);
  EXPECT_THROW(make_peg(10, 4, {{5, 1}}), UsageError);
  EXPECT_THROW(make_peg(10, 4, {{2, 0}}), UsageError);
  std::stop_source stop;
  stop.request_stop();
  EXPECT_THROW(make_peg(10, 4, {{2, 1}}, 1, stop.get_token()), Cancelled);
}

TEST(GraphSummary, GirthEqualsThatOfAPlainSearch) {
  std::mt19937 random(6);
  std::set<std::optional<std::uint32_t>> seen;
  for (std::uint32_t trial = 0; trial < 120; ++trial) {
    const std::uint32_t m = 4 + trial / 3;
    const Code code =
        make_peg(m + 1 + random() % m, m, {{1, double(random() % 3)}, {2, 2}, {3, trial % 2 * 1.0}}, trial);
    EXPECT_EQ(summarize_graph(code).girth, girth_by_edge_removal(code)) << trial;
    seen.insert(summarize_graph(code).girth);
  }
  EXPECT_GE(seen.size(), 8U);
}

}  // namespace
}  // namespace tercet::ldpc
