// The estimator against exact answers, bounds and simulation. bench/ldpc_floors.py has the slow forms of these.
#include <numbers>

#include "ldpc/floor/estimator.hpp"
#include "ldpc/floor/floor_file.hpp"
#include "ldpc/floor/suspects.hpp"
#include "ldpc/helpers.hpp"
#include "support/data.hpp"

namespace tercet::ldpc {
namespace {

using namespace helpers;
using ::testing::HasSubstr;

double normal_tail(double x) { return std::erfc(x / std::numbers::sqrt2) / 2; }

FloorOptions floor_at(double ebn0_db, const DecoderOptions& decoder, std::uint32_t population,
                      std::uint64_t runs = 30) {
  return {.decoder = decoder, .points = {ebn0_db}, .stop = {.runs = runs}, .population = population};
}

DecoderOptions layered_oms(int iterations) {
  return decoder_of(Rule::oms, Schedule::layered, Precision::f32, iterations);
}

FloorMethod method_for(const Code& code) { return {.suspects = find_suspects(FloorModel(code, {}), {})}; }

FloorEstimate estimated(const FloorMethod& method, const Code& code, const FloorOptions& options) {
  return estimate_floor_by(method, code, options, on_device("cpu")).points.at(0).estimate();
}

// With the interval widened by half, as several of these must hold at once.
::testing::AssertionResult holds(const FloorEstimate& found, double low, double high) {
  const bool is_not_high = found.fer - 1.5 * (found.fer - found.fer_low) <= high;
  if (is_not_high && found.fer_high && found.fer + 1.5 * (*found.fer_high - found.fer) >= low) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << found.fer << " [" << found.fer_low << ", " << found.fer_high.value_or(1)
                                       << "] " << found.doubt << ", not " << low << " to " << high;
}

// Repetition codes side by side. Min-sum is optimal on each once it has crossed the chain.
struct Chains {
  explicit Chains(const std::vector<std::uint32_t>& all) : lengths(all), code(code_of(all)) {}

  static Code code_of(const std::vector<std::uint32_t>& lengths) {
    std::vector<Entry> ones;
    std::uint32_t rows = 0;
    std::uint32_t columns = 0;
    for (const std::uint32_t length : lengths) {
      for (std::uint32_t i = 1; i < length; ++i, ++rows)
        ones.insert(ones.end(), {{rows, columns + i - 1}, {rows, columns + i}});
      columns += length;
    }
    return Code::from_entries(rows, columns, ones);
  }

  [[nodiscard]] double fer(double ebn0_db) const {
    const double esn0 = std::pow(10, ebn0_db / 10) * code.k() / code.n();
    double sum = 0;
    for (const std::uint32_t length : lengths) sum += std::log1p(-normal_tail(std::sqrt(2 * esn0 * length)));
    return -std::expm1(sum);
  }

  std::vector<std::uint32_t> lengths;
  Code code;
};

DecoderOptions unstopped_min_sum() {
  DecoderOptions decoder = decoder_of(Rule::ms, Schedule::flooding, Precision::f32, 12);
  decoder.early_stop = false;
  return decoder;
}

class FloorOnEveryBackend : public testing::BackendTest {};
TERCET_TEST_ALL_BACKENDS(FloorOnEveryBackend);

TEST_P(FloorOnEveryBackend, MeetsAnExactAnswer) {
  const Chains chains({3, 4, 3});
  const FloorPoint point = estimate_floor(chains.code, floor_at(9, unstopped_min_sum(), 64), execution()).points.at(0);
  EXPECT_TRUE(holds(point.estimate(), chains.fer(9), chains.fer(9)));
  ASSERT_TRUE(point.frame);
  EXPECT_EQ(point.frame->wrong_columns.size(), 3U);
}

TEST(Floor, ExactAnswersAtTenToTheMinus15) {
  for (const Chains& chains : {Chains({7}), Chains({9, 10, 9, 11})}) {
    const double ebn0_db = chains.lengths.size() == 1 ? 15 : 15.4;
    const double exact = chains.fer(ebn0_db);
    ASSERT_TRUE(exact > 3e-16 && exact < 3e-15) << exact;
    const FloorEstimate found = estimated({}, chains.code, floor_at(ebn0_db, unstopped_min_sum(), 256));
    EXPECT_TRUE(holds(found, exact, exact));
    EXPECT_NEAR(found.fer / exact, 1, 0.1);
    EXPECT_NEAR(found.undetected.value / exact, 1, 0.1);
    EXPECT_EQ(std::pair(found.classes.at(0).a, found.classes.at(0).b), std::pair(chains.lengths[0], 0U));
  }
}

TEST(Floor, AgreesWithSimulationOnEveryKindOfLinkAndDecoder) {
  DecoderOptions narrow = fixed_nms(8);
  narrow.llr_bits = narrow.message_bits = 4;
  DecoderOptions unstopped = decoder_of(Rule::scms, Schedule::flooding, Precision::f16, 6);
  unstopped.early_stop = false;
  const std::vector<std::tuple<DecoderOptions, LinkOptions, double>> cases{
      {float_spa(8), {.modulation = Modulation::qpsk, .info_bits = 22, .sent_bits = 60}, 4.5},
      {narrow, {.sent_bits = 200}, 4},
      {unstopped, {.sent_bits = 50, .punctured = {7, 11}}, 6}};
  const Code code = Code::standard("nr-bg2-z3");
  for (const auto& [decoder, link, ebn0_db] : cases) {
    const Estimate counted =
        simulate(code, run_of(decoder, ebn0_db, 200'000, link), on_device("cpu")).points.at(0).fer();
    ASSERT_TRUE(counted.value > 1e-3 && counted.value < 0.05) << counted.value;
    FloorOptions options = floor_at(ebn0_db, decoder, 128);
    options.link = link;
    EXPECT_TRUE(holds(estimated({}, code, options), counted.low, counted.high));
  }
}

TEST(Floor, IntervalsCoverACountedRate) {
  const Code code = Code::standard("nr-bg2-z3");
  const LinkOptions link{.sent_bits = 60};
  const PointResult counted = simulate(code, run_of(fixed_nms(6), 6, 8'000'000, link), on_device("cpu")).points.at(0);
  ASSERT_GT(counted.frame_errors, 1000U);
  const double truth = counted.fer().value;
  const double undetected = static_cast<double>(counted.undetected_errors) / static_cast<double>(counted.frames);
  // With so few sets, both parts of the estimate matter.
  const FloorMethod method{.suspects = std::set<SetOrbit>(), .frame_share = 1e-4};
  FloorOptions options = floor_at(6, fixed_nms(6), 64);
  options.link = link;
  int held = 0;
  int held_undetected = 0;
  double sum = 0;
  double squares = 0;
  for (options.seed = 1; options.seed <= 40; ++options.seed) {
    const FloorEstimate found = estimated(method, code, options);
    held += found.fer_low <= truth && truth <= found.fer_high.value_or(0) ? 1 : 0;
    held_undetected += found.undetected.low <= undetected && undetected <= found.undetected.high ? 1 : 0;
    sum += found.fer / truth;
    squares += std::pow(found.fer / truth, 2);
  }
  EXPECT_GE(held, 34);
  EXPECT_GE(held_undetected, 34);
  const double variance = (squares / 40 - std::pow(sum / 40, 2)) / 39 + 1 / static_cast<double>(counted.frame_errors);
  EXPECT_NEAR(sum / 40, 1, 3 * std::sqrt(variance));
}

// No decoder does better than its 27 words of weight 15 allow.
TEST(Floor, ClearsTheBoundOfTheLightestWordsOrSaysAtLeast) {
  const Code code = Code::standard("wifi-648-1/2");
  const double bound = 27 * normal_tail(std::sqrt(15 * std::pow(10, 0.6)));
  FloorMethod method = method_for(code);
  const FloorEstimate whole = estimated(method, code, floor_at(6, layered_oms(20), 128, 2));
  EXPECT_GT(whole.undetected.low, bound);
  EXPECT_EQ(std::pair(whole.classes.at(0).a, whole.classes.at(0).b), std::pair(15U, 0U));
  EXPECT_THAT(whole.doubt, HasSubstr("only 2 of the 30 runs"));

  ASSERT_EQ(std::erase_if(*method.suspects,
                          [](const SetOrbit& set) { return set.columns.size() == 15 && set.columns[0] == 81; }),
            1U);
  for (const FloorMethod& sabotaged : {method, FloorMethod{.suspects = std::set<SetOrbit>()}}) {
    const FloorEstimate found = estimated(sabotaged, code, floor_at(6, layered_oms(20), 128));
    EXPECT_GT(found.fer_high.value_or(1), whole.fer_low) << found.fer;
  }
}

// With so small a cut next to nothing is covered, so the remainder is the whole FER.
TEST(Floor, TemperedSplittingMeetsExactAndCountedRates) {
  const auto split = [](const Code& code, const FloorOptions& options, double least_split_fer) {
    const FloorMethod method{.frame_share = 1e-30, .least_split_fer = least_split_fer};
    const FloorEstimate found = estimated(method, code, options);
    EXPECT_LT(found.covered.value, 1e-6 * found.fer);
    return found.fer;
  };
  const Chains chains({9, 10, 9, 11});
  EXPECT_NEAR(split(chains.code, floor_at(15.4, unstopped_min_sum(), 256), 1e-4) / chains.fer(15.4), 1, 0.3);

  const Code code = Code::standard("nr-bg2-z3");
  FloorOptions options = floor_at(6, fixed_nms(6), 256);
  options.link.sent_bits = 60;
  const Results counted = simulate(code, run_of(options.decoder, 6, 4'000'000, options.link), on_device("cpu"));
  EXPECT_NEAR(split(code, options, 0.05) / counted.points.at(0).fer().value, 1, 0.2);
}

TEST(Floor, FindsTheCodewordsUnderAFloorOfDetectedFailures) {
  DecoderOptions narrow = decoder_of(Rule::oms, Schedule::layered, Precision::i8, 20);
  narrow.llr_bits = narrow.message_bits = 5;
  narrow.llr_scale = 2;
  const double bound = 27 * normal_tail(std::sqrt(15 * std::pow(10, 0.6)));
  const FloorEstimate found = estimated({}, Code::standard("wifi-648-1/2"), floor_at(6, narrow, 128, 5));
  EXPECT_GT(found.fer, 1e4 * bound);
  EXPECT_GT(found.undetected.value, bound / 2);
}

TEST(Floor, NeitherEffortNorTheCutMovesIt) {
  const Code code = Code::standard("ccsds-tc-128-1/2");
  FloorMethod method = method_for(code);
  const FloorEstimate first = estimated(method, code, floor_at(6, layered_oms(10), 128));
  const FloorEstimate longer = estimated(method, code, floor_at(6, layered_oms(10), 128, 300));
  EXPECT_TRUE(holds(first, longer.fer, longer.fer));
  for (const double share : {kLargestFrameShare / 10, kLargestFrameShare * 10}) {
    method.frame_share = share;
    EXPECT_TRUE(
        holds(estimated(method, code, floor_at(6, layered_oms(10), 128)), longer.fer_low, longer.fer_high.value()));
  }
}

TEST(Floor, EachDoubtWithholdsTheUpperLimit) {
  const auto runs_of = [](double value, double last) {
    return Moments{40, 39 * value + last, 39 * value * value + last * last, std::max(value, last)};
  };
  FloorPoint point{.mixture = {{}}, .cut = 1e-7};
  point.sums = {.covered = {100'000, 1e-4, 1e-12, 1e-8},
                .remainder = runs_of(1e-10, 2e-10),
                .covered_by_splitting = runs_of(1e-9, 1e-9)};
  const FloorEstimate sound = point.estimate();
  EXPECT_DOUBLE_EQ(sound.fer, 1.1025e-9);
  EXPECT_TRUE(sound.doubt.empty() && sound.fer_low < sound.fer && sound.fer < sound.fer_high);

  FloorPoint changed = point;
  changed.sums.covered_by_splitting = runs_of(1e-11, 1e-11);
  EXPECT_THAT(changed.estimate().doubt, HasSubstr("splitting finds 1.0e-11 of the covered part"));
  EXPECT_FALSE(changed.estimate().fer_high);
  changed = point;
  changed.sums.remainder = runs_of(1e-10, 2e-8);
  EXPECT_THAT(changed.estimate().doubt, HasSubstr("one run of splitting has 84%"));
  EXPECT_FALSE(changed.estimate().fer_high);

  // These two count only where the runs are tempered.
  for (const double scale : {1, 100}) {
    point.sums.remainder = runs_of(scale * 1e-9, scale * 1e-9);
    changed = point;
    changed.sums.remainder = runs_of(scale * 1e-9, scale * 1.1e-8);
    EXPECT_EQ(changed.estimate().doubt, scale == 1 ? "one run of splitting has 22% of the remainder" : "");
    changed = point;
    changed.sums.remainder_undetected = runs_of(scale * 4e-10, scale * 4e-10);
    EXPECT_EQ(changed.estimate().doubt, scale == 1 ? "20% of it ends on codewords that only splitting has found" : "");
  }
}

TEST(Floor, NeitherThreadsNorInterruptionsChangeIt) {
  const Code code = Code::standard("nr-bg2-z3");
  const FloorMethod method = method_for(code);
  FloorOptions options = floor_at(7, fixed_nms(6), 64, 8);
  options.link.info_bits = 22;
  const FloorPoint unbroken = estimate_floor_by(method, code, options, on_device("cpu", 1)).points.at(0);
  const testing::TemporaryFolder folder;
  options.output = folder.path() / "floor.json";
  for (const std::uint64_t runs : {0, 3}) {
    std::stop_source source;
    Execution execution = on_device("cpu", 3);
    execution.stop = source.get_token();
    const auto stop_in_time = [&](const Conditions&, const FloorPoint& point) {
      if (point.decodings > 0 && point.sums.remainder.count >= runs) source.request_stop();
    };
    EXPECT_THROW(estimate_floor_by(method, code, options, execution, stop_in_time), Cancelled);
    EXPECT_EQ(FloorResults::load(options.output).points.at(0).ended_by, FloorEnding::interrupted);
  }
  estimate_floor_by(method, code, options, on_device("cpu"));
  const FloorPoint stored = FloorResults::load(options.output).points.at(0);
  EXPECT_TRUE(stored.sums == unbroken.sums && stored.mixture == unbroken.mixture);
  EXPECT_EQ(stored.frame.value().llrs, unbroken.frame.value().llrs);

  const std::string text = folder.read("floor.json");
  options.seed = 2;
  EXPECT_THAT(message_of<InputError>([&] { estimate_floor(code, options); }), HasSubstr("seed 1, not 2"));
  EXPECT_EQ(folder.read("floor.json"), text);
}

TEST(Floor, RefusesWhatItCannotEstimate) {
  const auto refusal = [](const std::function<void(FloorOptions&)>& change) {
    FloorOptions options{.points = {4}};
    change(options);
    return message_of<UsageError>([&] { estimate_floor(Code::standard("ccsds-tc-128-1/2"), options); });
  };
  EXPECT_THAT(refusal([](auto& options) { options.link.channel = Channel::rayleigh; }), HasSubstr("must be awgn"));
  EXPECT_THAT(refusal([](auto& options) { options.link.modulation = Modulation::qam16; }), HasSubstr("bpsk and qpsk"));
  EXPECT_THAT(refusal([](auto& options) { options.points = {}; }), HasSubstr("1 to 200 points"));
  EXPECT_THAT(refusal([](auto& options) { options.stop.accuracy = 30; }), HasSubstr("0.3 for 30%"));
  EXPECT_THAT(refusal([](auto& options) { options.stop.seconds = NAN; }), HasSubstr("seconds"));
  EXPECT_THAT(refusal([](auto& options) { options.population = 10; }), HasSubstr("population"));
}

}  // namespace
}  // namespace tercet::ldpc
