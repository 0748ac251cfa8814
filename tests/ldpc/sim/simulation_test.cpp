// The driver: stopping, reproducibility, resuming, replay and search.
#include <numeric>

#include "ldpc/helpers.hpp"
#include "ldpc/selftest.hpp"
#include "support/data.hpp"

namespace tercet::ldpc::helpers {
namespace {

using ::testing::HasSubstr;

Code short_code() { return Code::standard("ccsds-tc-128-1/2"); }

PointResult only_point(const Code& code, const SimulationOptions& options,
                       const Execution& execution = on_device("cpu")) {
  return simulate(code, options, execution).points.at(0);
}

class Simulation : public testing::BackendTest {};
TERCET_TEST_ALL_BACKENDS(Simulation);

TEST_P(Simulation, PassesItsSelftest) { EXPECT_NO_THROW(selftest(execution())); }

TEST_P(Simulation, EndsExactlyAtTheLastErrorWhateverTheThreads) {
  SimulationOptions options = run_of(fixed_nms(5), 2.5, 1'000'000);
  options.stop.errors = 40;
  const PointResult point = only_point(short_code(), options, on_device(device().id, 1));
  EXPECT_EQ(point.ended_by, Ending::errors);
  ASSERT_EQ(point.failed_frames.size(), 40);
  EXPECT_EQ(point.frame_errors, 40);
  EXPECT_EQ(point.frames, point.failed_frames.back().index + 1);
  EXPECT_EQ(std::reduce(point.iteration_histogram.begin(), point.iteration_histogram.end()), point.frames);
  EXPECT_EQ(counts_of(only_point(short_code(), options, on_device(device().id, 3))), counts_of(point));
  EXPECT_EQ(counts_of(only_point(short_code(), run_of(fixed_nms(5), 2.5, point.frames), execution())),
            counts_of(point));
}

TEST_P(Simulation, ARunInPartsEqualsOneInOneGo) {
  const testing::TemporaryFolder folder;
  SimulationOptions options = run_of(float_spa(5), 2.5, 0);
  options.output = folder.path() / "run.json";
  for (const std::uint64_t frames : {1, 45, 150}) {
    options.stop.frames = frames;
    simulate(short_code(), options, execution());
  }
  const PointResult whole = only_point(short_code(), run_of(float_spa(5), 2.5, 150), execution());
  EXPECT_GT(whole.frame_errors, 10);
  EXPECT_EQ(counts_of(Results::load(options.output).points.at(0)), counts_of(whole));
}

TEST_P(Simulation, AReplayedFrameFailsAsItDid) {
  const SimulationOptions options = run_of(fixed_nms(8), 2, 40);
  const FailedFrame failed = only_point(short_code(), options, execution()).failed_frames.at(2);
  const Replay frame = replay(short_code(), options, failed.index, execution());
  EXPECT_EQ(frame.bit_errors, failed.bit_errors);
  EXPECT_EQ(frame.converged, failed.undetected);
  EXPECT_EQ(frame.unsatisfied_checks.empty(), frame.converged);
  EXPECT_EQ(std::ranges::count_if(frame.wrong_columns, [](std::uint32_t column) { return column < 64; }),
            failed.bit_errors);
  EXPECT_TRUE(short_code().is_codeword(frame.codeword));
}

TEST_P(Simulation, AUselessChannelLosesEveryFrame) {
  for (const bool zero_word : {false, true}) {
    for (const auto& [channel, probability] :
         {std::pair{Channel::bsc, 0.5}, {Channel::bec, 0.8}, {Channel::bec, 1.0}}) {
      for (const DecoderOptions& decoder : {float_spa(3), fixed_nms(3)}) {
        SimulationOptions options = run_of(decoder, probability, 8, link_of(Modulation::bpsk, channel));
        options.zero_word = zero_word;
        EXPECT_EQ(only_point(short_code(), options, execution()).frame_errors, 8) << probability << " " << zero_word;
      }
    }
  }
}

TEST_P(Simulation, TheZeroWordCountsErasuresAsRandomDataDoes) {
  SimulationOptions options = run_of(float_spa(9), 0.5, 100, link_of(Modulation::bpsk, Channel::bec));
  const PointResult random = only_point(short_code(), options, execution());
  options.zero_word = true;
  const PointResult zeros = only_point(short_code(), options, execution());
  EXPECT_NEAR(zeros.ber().value, random.ber().value, 0.1 * random.ber().value);
  const FailedFrame failed = zeros.failed_frames.at(3);
  EXPECT_EQ(replay(short_code(), options, failed.index, execution()).bit_errors, failed.bit_errors);
}

TEST_P(Simulation, TiesThatRoundEitherWayAreNoFault) {
  const SimulationOptions options = run_of(float_spa(3), 0.3, 400, link_of(Modulation::bpsk, Channel::bsc));
  EXPECT_NEAR(only_point(Code::from_rows(2, {0, 2}, {0, 1}), options, execution()).fer().value, 0.3, 0.1);
}

TEST_P(Simulation, TakesFramesInBatchesUnasked) {
  const Experiment experiment(short_code(), run_of(fixed_nms(5), 2, 1));
  const BatchSizes sizes = stages_on(experiment, device())->batch_sizes();
  EXPECT_GE(sizes.most, 1000);
  EXPECT_GE(sizes.least, device().is_gpu ? device().compute_units : 1);
}

TEST_P(Simulation, AMillionBitsWithTheZeroWord) {
  TERCET_SKIP_UNLESS_FULL();
  static const Code code = make_regular(1'000'000, 3, 6);
  SimulationOptions options = run_of(fixed_nms(10), 6, 1);
  options.zero_word = true;
  const PointResult point = only_point(code, options, execution());
  EXPECT_EQ(point.info_bits, 500'000);
  EXPECT_EQ(point.frame_errors, 0);
  EXPECT_GT(point.mean_iterations(), 1);
}

TEST(Driver, StopsExactlyAtMoreErrorsThanAreLogged) {
  SimulationOptions options = run_of(fixed_nms(2), 1, 1'000'000);
  options.stop.errors = 20'011;
  const PointResult point = only_point(short_code(), options);
  EXPECT_EQ(point.frame_errors, 20'011);
  EXPECT_EQ(point.failed_frames.size(), kMaxLoggedFailures);
  EXPECT_EQ(only_point(short_code(), run_of(fixed_nms(2), 1, point.frames - 1)).frame_errors, 20'010);
}

TEST(Driver, AnInterruptedRunIsSavedAndResumesExactly) {
  const testing::TemporaryFolder folder;
  SimulationOptions options = run_of(fixed_nms(5), 3, std::uint64_t{1} << 50);
  options.output = folder.path() / "run.json";
  std::stop_source stop;
  Execution execution = on_device("cpu");
  execution.stop = stop.get_token();
  const auto stop_soon = [&](const Conditions&, const PointResult& point) {
    if (point.frames != 0) stop.request_stop();
  };
  EXPECT_THROW(simulate(short_code(), options, execution, stop_soon), Cancelled);
  const PointResult saved = Results::load(options.output).points.at(0);
  EXPECT_EQ(saved.ended_by, Ending::interrupted);
  options.stop.frames = saved.frames + 1000;
  EXPECT_EQ(counts_of(only_point(short_code(), options)),
            counts_of(only_point(short_code(), run_of(fixed_nms(5), 3, saved.frames + 1000))));
}

TEST(Driver, APointIsTheSameInAnySweepAndAFloorEndsTheSweep) {
  SimulationOptions options = run_of(fixed_nms(10), 0, 500);
  options.points = {1, 3, 7, 8};
  options.stop.min_fer = 1e-3;
  const Results sweep = simulate(short_code(), options, on_device("cpu"));
  ASSERT_EQ(sweep.points.size(), 3);
  EXPECT_EQ(sweep.points[2].ended_by, Ending::frames);
  EXPECT_EQ(counts_of(sweep.points[1]), counts_of(only_point(short_code(), run_of(fixed_nms(10), 3, 500))));
}

TEST(Driver, CountsUndetectedErrorsOnTheTrueInformationBits) {
  // A repetition code with a dependent row: K is 1, not 0, and each of its errors is another codeword.
  const Code code = Code::from_rows(3, {0, 2, 4, 6}, {0, 1, 1, 2, 0, 2});
  const Results results = simulate(code, run_of(float_spa(20), 0, 20'000), on_device("cpu"));
  const PointResult& point = results.points.at(0);
  EXPECT_EQ(results.conditions.info_bits, 1);
  EXPECT_NEAR(point.fer().value, 0.0786, 0.008);  // Repetition gains nothing over uncoded BPSK.
  EXPECT_GT(point.undetected_errors, 0.95 * static_cast<double>(point.frame_errors));
  EXPECT_EQ(Experiment(Code::standard("10gbaset-2048-1723"), run_of(float_spa(1), 0, 1)).conditions().info_bits, 1723);
}

TEST(Driver, InformationBitsNeedNotComeFirst) {
  // Columns 0 and 1 are equal, so the second information bit is column 2 or 3.
  const Code code = Code::from_rows(4, {0, 2, 4}, {0, 1, 2, 3});
  ASSERT_GT(code.information_positions()[1], 1);
  const PointResult point = only_point(code, run_of(float_spa(2), 0, 20'000));
  EXPECT_NEAR(point.ber().value, 0.0786, 0.006);
  EXPECT_NEAR(point.fer().value, 1 - (1 - 0.0786) * (1 - 0.0786), 0.01);
}

TEST(Driver, FixedPointFitsItsScaleToTheModulation) {
  const Code code = Code::standard("wimax-576-1/2");
  for (const auto& [modulation, ebn0_db] : {std::pair{Modulation::qam16, 4.3}, {Modulation::qam64, 7.2}}) {
    SimulationOptions options =
        run_of(decoder_of(Rule::oms, Schedule::layered, Precision::i8, 10), ebn0_db, 1500, link_of(modulation));
    const PointResult fitted = only_point(code, options);
    options.decoder.llr_scale = 60;
    const PointResult unscaled = only_point(code, options);
    options.decoder = decoder_of(Rule::oms, Schedule::layered, Precision::f32, 10);
    const PointResult floating = only_point(code, options);
    EXPECT_LT(fitted.clipped_share, 0.2);
    EXPECT_GT(unscaled.clipped_share, 0.8);
    EXPECT_GT(floating.frame_errors, 50);
    EXPECT_LT(fitted.fer().value, 1.3 * floating.fer().value);
    EXPECT_GT(unscaled.fer().value, 2 * floating.fer().value);
  }
}

TEST(Driver, FixedPointLeavesItsMessagesRoomAtLowRates) {
  // A scale of 6, which would span these small LLRs best, loses 38 frames in 1000.
  SimulationOptions options = run_of(DecoderOptions::fast(), -1.5, 256, link_of(Modulation::qpsk));
  options.axis = Axis::esn0_db;
  const PointResult point = only_point(Code::standard("dvbs2-16200-1/4"), options);
  EXPECT_EQ(point.llr_scale, 4);
  EXPECT_LE(point.frame_errors, 3);
}

TEST(Driver, AStoredRunGoesOnAtTheScaleThatItRecorded) {
  const testing::TemporaryFolder folder;
  SimulationOptions fixed = run_of(fixed_nms(5), 2, 100);
  fixed.decoder.llr_scale = 1;
  Results stored = simulate(short_code(), fixed, on_device("cpu"));
  stored.conditions.decoder.llr_scale.reset();  // As if it had been fitted so.
  SimulationOptions fitted = run_of(fixed_nms(5), 2, 300);
  fitted.seed = 2;
  EXPECT_THROW(merge(std::array{stored, simulate(short_code(), fitted, on_device("cpu"))}), InputError);

  fitted.seed = fixed.seed;
  fitted.output = folder.path() / "run.json";
  stored.save(fitted.output);
  fixed.stop.frames = 300;
  EXPECT_EQ(counts_of(only_point(short_code(), fitted)), counts_of(only_point(short_code(), fixed)));
}

TEST(Driver, TimeEndsAPointWhileItsFramesAreInTheDecoder) {
  // All its iterations would take a CPU minutes.
  SimulationOptions options = run_of(float_spa(kMaxIterations), -3, 0);
  options.stop = {.errors = 0, .seconds = 0.01};
  const PointResult point = only_point(Code::standard("ccsds-ar4ja-k16384-1/2"), options, on_device("cpu", 1));
  EXPECT_EQ(point.ended_by, Ending::seconds);
  EXPECT_EQ(point.frames, 0);
}

TEST(Driver, FixedPointKeepsItsStepsForTheFramesThatFade) {
  LinkOptions link = link_of(Modulation::bpsk, Channel::rayleigh);
  link.fading_block = 0;
  SimulationOptions options = run_of(DecoderOptions::fast(), 28, 20'000, link);
  const PointResult fixed = only_point(short_code(), options);
  options.decoder.precision = Precision::f32;
  const PointResult floating = only_point(short_code(), options);
  EXPECT_GT(floating.frame_errors, 20);
  EXPECT_LT(fixed.fer().value, 1.15 * floating.fer().value);
}

TEST(Driver, ASaturatedFixedPointDecoderStaysOnItsCodeword) {
  // NR's columns of degree up to 30 saturate at once, and each wrong parity bit opposes them for ever.
  for (const Rule rule : {Rule::ms, Rule::nms, Rule::oms}) {
    SimulationOptions options = run_of(decoder_of(rule, Schedule::layered, Precision::i8, 60), 0.07, 64,
                                       link_of(Modulation::bpsk, Channel::bsc));
    EXPECT_LT(only_point(Code::standard("nr-bg2-z16"), options).mean_iterations(), 4);
    options.decoder.early_stop = false;
    EXPECT_EQ(only_point(Code::standard("nr-bg2-z16"), options).frame_errors, 0);
  }
}

TEST(Driver, TheDefaultDecoderFailsOnTheFramesOfTheFloat64One) {
  const SimulationOptions options = run_of({}, 2, 64);
  const PointResult exact = only_point(short_code(), options, on_device("reference"));
  EXPECT_GT(exact.frame_errors, 12);
  EXPECT_NEAR(only_point(short_code(), options).frame_errors, exact.frame_errors, 1);
}

TEST(Driver, RefusesBeforeItStarts) {
  const auto refusal = [](const SimulationOptions& options) {
    return message_of<UsageError>([&] { simulate(short_code(), options, on_device("cpu"), [](auto&...) { FAIL(); }); });
  };
  SimulationOptions options = run_of({}, 1, 10, link_of(Modulation::qam16));
  options.zero_word = true;
  EXPECT_THAT(refusal(options), HasSubstr("use random data"));
  options = run_of({}, 0.1, 10, link_of(Modulation::bpsk, Channel::bsc));
  options.points.push_back(0.6);
  EXPECT_THAT(refusal(options), HasSubstr("from 0 to 0.5"));
  options.axis = Axis::ebn0_db;
  EXPECT_THAT(refusal(options), HasSubstr("swept by probability"));
  EXPECT_THAT(refusal(run_of({}, NAN, 10)), HasSubstr("from -100 to 100 dB"));
  EXPECT_THAT(refusal(run_of({}, 1, 0)), HasSubstr("frames must be"));
}

TEST(Search, ItsIntervalCoversTheKnownThreshold) {
  // Sending one bit twice is uncoded BPSK, whose error rate is 0.01 at 4.3232 dB.
  const Code code = Code::from_rows(2, {0, 2}, {0, 1});
  SimulationOptions options;
  options.decoder.iterations = 1;
  int covered = 0;
  for (options.seed = 0; options.seed < 20; ++options.seed) {
    const Estimate found = find_threshold(code, options, 0.01, on_device("cpu", 1)).value;
    EXPECT_LT(found.high - found.low, 1);
    covered += found.low < 4.3232 && 4.3232 < found.high ? 1 : 0;
  }
  EXPECT_GE(covered, 17);

  // Both copies are erased with probability p^2, and half of the guesses are wrong.
  options.link.channel = Channel::bec;
  options.axis = Axis::probability;
  options.stop.errors = 1000;
  EXPECT_NEAR(find_threshold(code, options, 0.02, on_device("cpu")).value.value, 0.2, 0.01);
  EXPECT_THAT(message_of<Error>([&] { find_threshold(code, options, 0.9, on_device("cpu")); }),
              HasSubstr("stays below"));
}

TEST(Search, ItsIntervalCoversWhereTheCurveIsNearlyFlat) {
  // Four bits that are each sent twice fail with probability 1 - (1 - Q(sqrt(2 Eb/N0)))^4, which ends at 15/16.
  const Code code = Code::from_rows(8, {0, 2, 4, 6, 8}, {0, 4, 1, 5, 2, 6, 3, 7});
  SimulationOptions options;
  options.decoder.iterations = 1;
  for (const auto& [target, truth] : {std::pair(0.5, -3.0264), std::pair(0.8, -10.2119)}) {
    int covered = 0;
    for (options.seed = 0; options.seed < 100; ++options.seed) {
      const Estimate found = find_threshold(code, options, target, on_device("cpu", 1)).value;
      EXPECT_NEAR(found.value, truth, 3) << options.seed;
      covered += found.low < truth && truth < found.high ? 1 : 0;
    }
    EXPECT_GE(covered, 91) << target;
  }
}

}  // namespace
}  // namespace tercet::ldpc::helpers
