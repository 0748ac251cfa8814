// Puncturing, shortening and 5G NR rate matching.
#include <numeric>

#include "ldpc/helpers.hpp"
#include "ldpc/link/rate_matching.hpp"
#include "ldpc/link/reference_link.hpp"
#include "ldpc/names.hpp"
#include "ldpc/sim/results.hpp"

namespace tercet::ldpc::helpers {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

LinkOptions sized_link(std::uint32_t info_bits, std::uint32_t sent_bits, std::vector<int> versions = {}) {
  LinkOptions link;
  link.info_bits = info_bits;
  link.sent_bits = sent_bits;
  link.redundancy_versions = std::move(versions);
  return link;
}

/// With ranges that need not rise.
std::string sent_ranges(const Code& code, const LinkOptions& link) {
  const RateMatcher matcher(code, link);
  return format_ranges({matcher.sent_columns().begin(), matcher.sent_columns().end()});
}

double cpu_fer(const Code& code, const LinkOptions& link, Axis axis, double point) {
  SimulationOptions options = run_of(DecoderOptions::fast(), point, 32, link);
  options.axis = axis;
  return simulate(code, options, on_device("cpu")).points.at(0).fer().value;
}

TEST(NrRateMatching, GraphAndLiftingFollowTheStandard) {
  for (const auto& [info_bits, sent_bits, name] :
       std::vector<std::tuple<std::uint32_t, std::uint32_t, std::string>>{{1, 20, "nr-bg2-z2"},
                                                                          {192, 400, "nr-bg2-z32"},
                                                                          {193, 400, "nr-bg2-z26"},
                                                                          {308, 320, "nr-bg2-z40"},
                                                                          {309, 320, "nr-bg1-z15"},
                                                                          {560, 1200, "nr-bg2-z72"},
                                                                          {561, 1200, "nr-bg2-z64"},
                                                                          {640, 1300, "nr-bg2-z72"},
                                                                          {641, 1300, "nr-bg2-z72"},
                                                                          {670, 1000, "nr-bg2-z72"},
                                                                          {671, 1000, "nr-bg1-z32"},
                                                                          {1000, 2000, "nr-bg2-z104"},
                                                                          {3840, 7648, "nr-bg2-z384"},
                                                                          {3841, 8000, "nr-bg1-z176"},
                                                                          {3840, 16000, "nr-bg2-z384"},
                                                                          {8000, 16000, "nr-bg1-z384"},
                                                                          {8448, 50000, "nr-bg1-z384"}}) {
    EXPECT_EQ(nr_code(info_bits, sent_bits).name(), name) << info_bits << " of " << sent_bits;
  }
  EXPECT_THROW(nr_code(8449, 20000), UsageError);
}

TEST(NrRateMatching, SkipsFillersAndWrapsAround) {
  EXPECT_EQ(sent_ranges(nr_code(1000, 2000), sized_link(1000, 2000)), "208-999,1040-2247");
  EXPECT_EQ(sent_ranges(Code::standard("nr-bg2-z4"), sized_link(30, 400)), "8-29,40-207,8-29,40-207,8-27");
}

TEST(NrRateMatching, EveryLiftingSendsCodewordsWithAndWithoutFillers) {
  int codes = 0;
  for (const StandardCode& entry : standard_codes()) {
    if (!entry.name.starts_with("nr-")) continue;
    ++codes;
    if (entry.n > 6000 && !testing::full_run()) continue;
    const Code code = Code::standard(entry.name);
    for (const std::uint32_t info_bits : {entry.k, entry.k * 6 / 10 - 1}) {
      LinkPlan link;
      link.data_columns.resize(info_bits);
      const std::vector<std::uint8_t> sent = reference_codeword(code, link, {}, 0);
      EXPECT_TRUE(code.is_codeword(sent)) << entry.name;
      EXPECT_NE(std::count(sent.begin(), sent.begin() + info_bits, 1), 0) << entry.name;
      EXPECT_EQ(std::count(sent.begin() + info_bits, sent.begin() + entry.k, 1), 0) << entry.name;
    }
  }
  EXPECT_EQ(codes, 102);
}

TEST(NrRateMatching, RedundancyVersionsStartWhereTheStandardSays) {
  EXPECT_EQ(sent_ranges(Code::standard("nr-bg1-z10"), sized_link(200, 110, {0, 1, 2, 3})),
            "20-129,190-199,220-319,350-459,580-679,20-29");
  EXPECT_EQ(sent_ranges(Code::standard("nr-bg2-z10"), sized_link(100, 50, {1, 2, 3})), "150-199,270-319,450-499");
  LinkOptions limited = sized_link(220, 240, {3});
  limited.buffer_bits = 400;  // k0 = floor(56 * 400 / 660) * 10
  EXPECT_EQ(sent_ranges(Code::standard("nr-bg1-z10"), limited), "350-419,20-189");
}

TEST(NrRateMatching, RetransmissionsMayBeShortAndUnequal) {
  const Code code = Code::standard("nr-bg2-z10");
  EXPECT_EQ(sent_ranges(code, sized_link(100, 30, {2})), "270-299");
  EXPECT_THAT(message_of<UsageError>([&] { cpu_fer(code, sized_link(100, 30, {2}), Axis::esn0_db, 9); }),
              HasSubstr("cannot carry"));
  LinkOptions link{.redundancy_versions = {0, 2}, .transmission_bits = {120, 60}};
  EXPECT_EQ(sent_ranges(code, link), "20-139,270-329");

  const Results run = simulate(code, run_of(fixed_nms(9), 6, 20, link), on_device("cpu"));
  EXPECT_EQ(run.conditions.sent_bits, 180);
  EXPECT_EQ(run.points.at(0).frame_errors, 0);
  EXPECT_EQ(parse_results(format_results(run), "run").conditions, run.conditions);

  // Each transmission has one gain of its own.
  link.channel = Channel::rayleigh;
  link.fading_block = 0;
  const Experiment faded(code, run_of(float_spa(1), 90, 1, link));
  const std::vector<float> llrs = stages_on(faded, cpu_device())->receive(faded.point(90), {0, 1});
  const auto same_gain = [&](std::size_t a, std::size_t b) { return std::abs(std::abs(llrs[a] / llrs[b]) - 1) < 2e-3; };
  EXPECT_TRUE(same_gain(20, 139) && same_gain(270, 329) && !same_gain(139, 270));

  link.redundancy_versions = {0};
  EXPECT_THAT(message_of<UsageError>([&] { RateMatcher(code, link); }), HasSubstr("as many redundancy versions"));
}

TEST(NrRateMatching, ARateNearTheBorderBetweenTheGraphsIsRemarkedOn) {
  int notices = 0;
  for (const std::uint32_t sent : {1400, 1490, 1500, 1600})
    nr_code_for(sized_link(1000, sent), [&](std::string_view) { ++notices; });
  EXPECT_EQ(notices, 2);
}

TEST(NrRateMatching, InterleaverWritesRowsAndReadsColumns) {
  LinkOptions link = sized_link(12, 12);
  link.modulation = Modulation::qam16;
  const RateMatcher matcher(Code::standard("nr-bg2-z2"), link);
  EXPECT_THAT(matcher.sent_columns(), ElementsAre(4, 7, 10, 21, 5, 8, 11, 22, 6, 9, 20, 23));
  link.sent_bits = 14;
  EXPECT_THAT(message_of<UsageError>([&] { RateMatcher(Code::standard("nr-bg2-z2"), link); }),
              HasSubstr("12 or 16 bits"));
}

TEST(NrRateMatching, RowsAreDroppedUpToTheMotherRateAndNoFurther) {
  const Code code = Code::standard("nr-bg1-z384");
  for (const auto& [sent_bits, block_rows] :
       {std::pair{9600U, 5U}, {24960, 45}, {24961, 46}, {25344, 46}, {25345, 46}}) {
    const Experiment experiment(code, run_of(float_spa(1), 0, 1, sized_link(8448, sent_bits)));
    EXPECT_EQ(experiment.job()->graph.m(), block_rows * 384) << sent_bits;
    EXPECT_EQ(experiment.job()->graph.n(), (22 + block_rows) * 384) << sent_bits;
  }
  EXPECT_EQ(cpu_fer(code, sized_link(8448, 25344), Axis::ebn0_db, 2), 0);
}

TEST(NrRateMatching, RatesFromBelowAFifthToNearOneDecode) {
  for (const auto& [info_bits, sent_bits] : {std::pair{100U, 1500U}, {100, 500}, {552, 1104}, {440, 480}}) {
    EXPECT_EQ(cpu_fer(nr_code(info_bits, sent_bits), sized_link(info_bits, sent_bits), Axis::ebn0_db, 8), 0)
        << sent_bits;
  }
}

TEST(NrRateMatching, RetransmissionsAreSoftCombined) {
  const Code code = nr_code(400, 600);
  EXPECT_EQ(cpu_fer(code, sized_link(400, 600, {0}), Axis::esn0_db, -2.5), 1);
  EXPECT_EQ(cpu_fer(code, sized_link(400, 600, {0, 2, 3, 1}), Axis::esn0_db, -2.5), 0);
  EXPECT_EQ(cpu_fer(code, sized_link(400, 600, {0, 0, 0, 0}), Axis::esn0_db, -2.5), 0);
}

TEST(RateMatching, AnyCodeIsShortenedPuncturedAndRepeated) {
  const Code code = Code::standard("ccsds-tc-128-1/2");
  LinkOptions link = sized_link(60, 125);
  link.punctured = parse_ranges("100, 0-2,1");
  EXPECT_EQ(sent_ranges(code, link), "3-59,64-99,101-127,3-7");

  const RateMatcher matcher(code, link);
  std::vector<std::uint8_t> numbered(code.n());
  std::iota(numbered.begin(), numbered.end(), 0);
  EXPECT_TRUE(std::ranges::equal(matcher.select(numbered), matcher.sent_columns()));
  const std::vector<float> llrs = matcher.combine(std::vector<float>(250, 1.5));
  EXPECT_THAT((std::array{llrs.at(128), llrs.at(128 + 3), llrs.at(128 + 8), llrs.at(128 + 60)}),
              ElementsAre(0, 3, 1.5, INFINITY));
}

TEST(RateMatching, PuncturedBitsAreNotInTheRate) {
  const Experiment experiment(Code::standard("ccsds-ar4ja-k1024-1/2"), run_of(float_spa(1), 0, 1));
  EXPECT_EQ(experiment.conditions().n, 2560);
  EXPECT_EQ(experiment.conditions().sent_bits, 2048);
  EXPECT_NEAR(experiment.blank_result(2).esn0_db.value_or(0), 2 - 3.0103, 1e-4);
  EXPECT_FLOAT_EQ(experiment.point(0).channel.sigma, 1);
}

TEST(RateMatching, ImpossibleLinksAreRefusedBeforeMemoryIsTaken) {
  const Code code = Code::standard("wifi-648-1/2");
  const auto refusal = [&](const LinkOptions& link) {
    return message_of<UsageError>([&] { RateMatcher(code, link); });
  };
  EXPECT_THAT(refusal(sized_link(325, 648)), HasSubstr("1 to 324 information bits"));
  EXPECT_THAT(refusal(sized_link(324, 300)), HasSubstr("cannot carry"));
  EXPECT_THAT(refusal(sized_link(324, 4'000'000'000)), HasSubstr("limit"));
  EXPECT_THAT(refusal(sized_link(324, 648, {1})), HasSubstr("need a 5G NR code"));
  EXPECT_THAT(refusal(link_of(Modulation::qam16, Channel::bsc)), HasSubstr("carries bits"));
  LinkOptions link;
  link.punctured = {648};
  EXPECT_THAT(refusal(link), HasSubstr("columns 0 to 647"));
  link.punctured = parse_ranges("0-647");
  EXPECT_THAT(refusal(link), HasSubstr("nothing to send"));
}

}  // namespace
}  // namespace tercet::ldpc::helpers
