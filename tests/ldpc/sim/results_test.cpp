// Intervals, result files and merging.
#include "ldpc/sim/results.hpp"

#include <random>

#include "ldpc/helpers.hpp"
#include "support/data.hpp"

namespace tercet::ldpc::helpers {
namespace {

using ::testing::HasSubstr;

PointResult counted(std::uint64_t errors, std::uint64_t frames) {
  PointResult point;
  point.info_bits = 1000;
  point.frames = frames;
  point.frame_errors = errors;
  return point;
}

/// With nearly every condition away from its default.
Results small_run(std::uint64_t seed, const std::vector<double>& points = {2, 4},
                  const std::filesystem::path& output = {}) {
  LinkOptions link = link_of(Modulation::qam16, Channel::rayleigh);
  link.fading_block = 3;
  link.info_bits = 30;
  link.sent_bits = 48;
  link.punctured = {9, 50, 51};
  link.redundancy_versions = {0, 3};
  SimulationOptions options = run_of(decoder_of(Rule::oms, Schedule::layered, Precision::i8, 4), 0, 20, link);
  options.points = points;
  options.seed = seed;
  options.output = output;
  return simulate(Code::standard("nr-bg2-z4"), options, on_device("reference", 1));
}

TEST(Intervals, FerIsClopperPearson) {
  EXPECT_NEAR(counted(5, 20).fer().low, 0.0865715, 1e-6);
  EXPECT_NEAR(counted(5, 20).fer().high, 0.4910459, 1e-6);
  EXPECT_NEAR(counted(100, 10'000'000'000).fer().low, 0.813640e-8, 1e-13);
  EXPECT_NEAR(counted(100, 10'000'000'000).fer().high, 1.216268e-8, 1e-13);
  EXPECT_NEAR(counted(20, 20).fer().low, std::pow(0.025, 0.05), 1e-9);
  EXPECT_EQ(counted(20, 20).fer().high, 1);
  EXPECT_NEAR(counted(9'000'000, 1'000'000'000'000).fer().high, 9.00588e-6, 1e-11);
  EXPECT_NEAR(counted(90'000'000, 1'000'000'000'000).fer().high, 9.001859e-5, 1e-11);
}

TEST(Intervals, NoErrorsGiveAnUpperBound) {
  EXPECT_EQ(counted(0, 3408).fer().value, 0);
  EXPECT_NEAR(counted(0, 3408).fer().high, 8.786e-4, 1e-7);
  EXPECT_EQ(counted(0, 3408).ber().high, counted(0, 3408).fer().high);
}

TEST(Intervals, BerIntervalCoversClusteredErrors) {
  std::mt19937 random(3);
  int covered = 0;
  for (int trial = 0; trial < 200; ++trial) {
    PointResult point = counted(0, 1000);  // One frame in 40 has 1 to 79 wrong bits: a BER of 0.001.
    for (std::uint64_t frame = 0; frame < point.frames; ++frame) {
      const std::uint64_t errors = random() % 40 == 0 ? 1 + random() % 79 : 0;
      point.bit_errors += errors;
      point.bit_errors_squared += static_cast<double>(errors * errors);
    }
    const Estimate ber = point.ber();
    covered += ber.low < 1e-3 && 1e-3 < ber.high ? 1 : 0;
    EXPECT_LT(ber.high, 2.3 * ber.value);
  }
  EXPECT_GE(covered, 184);  // An interval on independent bits would cover one time in five.
}

TEST(ResultFiles, ReadBackExactly) {
  Results run = small_run(UINT64_MAX);
  run.conditions.code = "a \"quoted\"\\\n name";
  const std::string text = format_results(run);
  const Results read = parse_results("\xEF\xBB\xBF" + text, "run.json");
  EXPECT_EQ(read.conditions, run.conditions);
  EXPECT_EQ(read.seeds, run.seeds);
  EXPECT_EQ(counts_of(read.points.at(1)), counts_of(run.points.at(1)));
  EXPECT_EQ(format_results(read), text);
}

TEST(ResultFiles, DamageIsNamed) {
  const std::string text = format_results(small_run(1));
  const auto refusal = [&](const std::string& from, const std::string& to) {
    std::string changed = text;
    changed.replace(changed.find(from), from.size(), to);
    return message_of<InputError>([&] { parse_results(changed, "run.json"); });
  };
  EXPECT_THAT(refusal("\"version\":1", "\"version\":3"), HasSubstr("format version 3"));
  EXPECT_THAT(refusal("tercet-ldpc", "other"), HasSubstr("run.json: not a result file"));
  EXPECT_THAT(refusal("\n]}", ""), HasSubstr("unexpected end of input"));
  EXPECT_THAT(refusal("\"frames\":20", "\"frames\":21"), HasSubstr("does not add up"));
  EXPECT_THAT(refusal("\"frames\":20", "\"frames\":-20"), HasSubstr("\"frames\" has an impossible value"));
  EXPECT_THAT(refusal("\"frame_errors\":", "\"frame_errors\":99"), HasSubstr("contradict"));
  EXPECT_THAT(refusal("\"rule\"", "\"role\""), HasSubstr("\"rule\" is missing"));
  EXPECT_THAT(refusal("\"oms\"", "\"best\""), HasSubstr("is not one of"));
  EXPECT_THAT(refusal("\"ebn0_db\":4", "\"ebn0_db\":2"), HasSubstr("occurs twice"));
}

TEST(ResultFiles, OtherPointsAreKeptAndOtherRunsLeftAlone) {
  const testing::TemporaryFolder folder;
  const std::filesystem::path path = folder.write("run.json", "");
  small_run(1, {2}, path);
  EXPECT_EQ(small_run(1, {4}, path).points.size(), 1);
  EXPECT_EQ(Results::load(path).points.size(), 2);

  const std::string before = folder.read("run.json");
  EXPECT_THAT(message_of<InputError>([&] { small_run(2, {2}, path); }), HasSubstr("seed 1, not 2"));
  EXPECT_EQ(folder.read("run.json"), before);
  EXPECT_THROW(small_run(1, {2}, folder.write("notes.txt", "my notes")), InputError);
  EXPECT_EQ(folder.read("notes.txt"), "my notes");
}

TEST(Merging, AddsCountsPointByPoint) {
  const Results first = small_run(1, {4, 2});
  const Results second = small_run(2, {2, 3});
  const Results sum = merge(std::array{first, second});
  ASSERT_EQ(sum.points.size(), 3);
  EXPECT_THAT(sum.seeds, ::testing::ElementsAre(1, 2));
  EXPECT_EQ(sum.points[0].frames, 40);
  EXPECT_EQ(sum.points[0].bit_errors, first.points[1].bit_errors + second.points[0].bit_errors);
  EXPECT_EQ(sum.points[0].failed_frames.back(), second.points[0].failed_frames.back());
  EXPECT_EQ(counts_of(sum.points[2]), counts_of(first.points[0]));
  EXPECT_EQ(parse_results(format_results(sum), "sum").points.at(0).ended_by, Ending::merged);

  EXPECT_THAT(message_of<InputError>([&] { merge(std::array{sum, second}); }), HasSubstr("counted twice"));
  Results other = second;
  other.conditions.decoder.offset = 0.25;
  EXPECT_THAT(message_of<InputError>([&] { merge(std::array{first, other}); }), HasSubstr("offset 0.25, not 0.5"));
}

}  // namespace
}  // namespace tercet::ldpc::helpers
