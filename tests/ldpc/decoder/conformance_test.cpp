// Holds every back end to the contract of job.hpp and link_plan.hpp.
#include <map>
#include <random>

#include "ldpc/decoder/reference.hpp"
#include "ldpc/helpers.hpp"
#include "ldpc/link/reference_link.hpp"
#include "ldpc/names.hpp"

namespace tercet::ldpc::helpers {
namespace {

/// Rows of degree 0, 1, 2 and up to 24, a repeated row, and columns of degree 0 and 1.
Code awkward_code() {
  std::mt19937 random(5);
  std::vector<Entry> ones;
  std::uint32_t row = 0;
  for (const std::uint32_t degree : {3, 1, 0, 2, 24, 5, 6, 7, 4, 9, 3, 17, 4, 5, 6, 8, 2}) {
    const std::uint32_t first = random() % 41;
    const std::uint32_t stride = 1 + random() % 40;
    for (std::uint32_t edge = 0; edge < degree; ++edge) ones.push_back({row, (first + edge * stride) % 41});
    ++row;
  }
  for (std::uint32_t edge = 0; edge < 3; ++edge) ones.push_back({row, ones[edge].column});
  ones.push_back({row + 1, 7});
  ones.push_back({row + 1, 41});
  return Code::from_entries(row + 2, 43, ones);
}

class Conformance : public testing::BackendTest {
 protected:
  /// The device's decode() against the reference's, on the reference's LLRs.
  void expect_same_decoding(const Code& code, const SimulationOptions& options, std::uint32_t frames) {
    SCOPED_TRACE(code.name() + ", " + describe(options.decoder));
    const Experiment experiment(code, options);
    const Point point = experiment.point(options.points[0]);
    const std::size_t n = experiment.job()->graph.n();
    const auto oracle = stages_on(experiment, reference_device());
    const std::vector<float> llrs = oracle->receive(point, {0, frames});
    Decoded expected(frames, n);
    Decoded made(frames, n);
    oracle->decode(point.arithmetic, llrs, expected.output());
    stages_on(experiment, device())->decode(point.arithmetic, llrs, made.output());

    const DecoderOptions& decoder = options.decoder;
    const bool is_spa = !is_min_sum(decoder.rule);
    std::uint32_t unlike_frames = 0;
    for (std::size_t frame = 0; frame < frames; ++frame) {
      bool alike =
          made.iterations[frame] == expected.iterations[frame] && made.converged[frame] == expected.converged[frame];
      for (std::size_t at = frame * n; at < (frame + 1) * n; ++at) {
        const float tolerance = is_spa ? 0.02F + 0.01F * std::abs(expected.posteriors[at]) : 0;
        alike = alike && std::abs(made.posteriors[at] - expected.posteriors[at]) <= tolerance;
        ASSERT_EQ(made.bits[at], made.posteriors[at] < 0 ? 1 : 0) << at;
      }
      unlike_frames += alike ? 0 : 1;
    }
    // A posterior within rounding of 0 may stop sum-product an iteration apart, and a CPU rounds f16 twice.
    const bool is_exact = !is_spa && (decoder.precision != Precision::f16 || device().backend != Backend::cpu);
    EXPECT_LE(unlike_frames, is_exact ? 0 : frames / 16);
  }

  /// The device's receive() against the reference's, and its simulate() against its own receive() and decode().
  void expect_same_chain(const Code& code, const SimulationOptions& options, FrameRange frames) {
    SCOPED_TRACE(code.name() + ", " + describe(options.decoder) + ", " + name_of(options.link.modulation) + " on " +
                 name_of(options.link.channel));
    const Experiment experiment(code, options);
    const DecoderJob& job = *experiment.job();
    const Point point = experiment.point(options.points[0]);
    const std::size_t n = job.graph.n();
    const auto engine = stages_on(experiment, device());
    frames.count = std::min(frames.count, engine->batch_sizes().most);

    const std::vector<float> llrs = engine->receive(point, frames);
    const std::vector<float> expected_llrs = stages_on(experiment, reference_device())->receive(point, frames);
    ASSERT_EQ(llrs.size(), expected_llrs.size());
    for (std::size_t at = 0; at < llrs.size(); ++at) {
      if (llrs[at] == expected_llrs[at]) continue;
      ASSERT_NEAR(llrs[at], expected_llrs[at], 0.02 + 0.002 * std::abs(expected_llrs[at])) << at / n << ", " << at % n;
    }

    Decoded decoded(frames.count, n);
    engine->decode(point.arithmetic, llrs, decoded.output());
    std::vector<std::uint64_t> histogram(options.decoder.iterations + 1);
    std::map<std::uint32_t, std::pair<std::uint32_t, bool>> expected_failures;
    for (std::uint32_t offset = 0; offset < frames.count; ++offset) {
      DecodedFrame frame{.bits = {&decoded.bits[offset * n], &decoded.bits[offset * n] + n},
                         .posteriors = {},
                         .iterations = decoded.iterations[offset],
                         .converged = decoded.converged[offset] != 0};
      if (options.zero_word) frame = reference_decode(job, point.arithmetic, std::span(llrs).subspan(offset * n, n));
      ++histogram.at(frame.iterations);
      const auto sent = reference_codeword(code, experiment.link(), point.channel, frames.first + offset);
      const std::uint32_t errors = count_bit_errors(experiment.link(), sent, frame.bits);
      if (errors != 0) expected_failures[offset] = {errors, frame.converged};
    }

    const Tally tally = engine->simulate(point, frames);
    std::map<std::uint32_t, std::pair<std::uint32_t, bool>> failures;
    for (const Failure& failure : tally.failures)
      failures[failure.offset] = {failure.bit_errors, failure.converged == 1};
    EXPECT_EQ(tally.failures.size(), failures.size());
    EXPECT_EQ(failures, expected_failures);
    EXPECT_EQ(tally.iteration_histogram, histogram);
  }
};
class ConformanceSmall : public Conformance {};
TERCET_TEST_BACKENDS(Conformance, tuned_backends);
TERCET_TEST_BACKENDS(ConformanceSmall, tuned_backends);

TEST_P(ConformanceSmall, DecodesAndSimulates) {
  for (const DecoderOptions& decoder : {float_spa(2), fixed_nms(2)}) {
    expect_same_decoding(awkward_code(), run_of(decoder, 3, 1), 3);
    expect_same_chain(awkward_code(), run_of(decoder, 3, 1), {31, 3});
  }
}

TEST_P(Conformance, EveryDecoderGivesTheReferencePosteriors) {
  for (const DecoderOptions& decoder : every_decoder(5)) {
    expect_same_decoding(Code::standard("ccsds-tc-128-1/2"), run_of(decoder, 2.5, 1), 17);
    expect_same_decoding(awkward_code(), run_of(decoder, 4, 1), 17);
  }
}

TEST_P(Conformance, EveryDecoderSimulatesAsItDecodes) {
  for (const DecoderOptions& decoder : every_decoder(4)) {
    expect_same_chain(Code::standard("ccsds-tc-128-1/2"), run_of(decoder, 2.5, 1), {(1ULL << 32) - 19, 41});
  }
}

TEST_P(Conformance, SaturationAndNarrowWidthsAreExact) {
  const Code code = Code::standard("wifi-648-1/2");
  for (const Schedule schedule : {Schedule::flooding, Schedule::layered}) {
    for (const auto& [llr_bits, message_bits] : {std::pair{8, 7}, {6, 7}, {4, 3}, {2, 2}}) {
      DecoderOptions decoder = decoder_of(Rule::nms, schedule, Precision::i8, 6);
      decoder.early_stop = false;
      decoder.factor = llr_bits == 8 ? 0.8125 : 0.75;
      decoder.llr_bits = llr_bits;
      decoder.message_bits = message_bits;
      if (llr_bits == 8) decoder.llr_scale = 20;
      expect_same_decoding(code, run_of(decoder, 3, 1), 3);
      decoder.rule = Rule::oms;
      decoder.factor.reset();
      expect_same_decoding(code, run_of(decoder, 3, 1), 3);
    }
  }
}

TEST_P(Conformance, EachFrameGetsTheFactorOrOffsetOfItsOwnIteration) {
  for (DecoderOptions decoder : every_decoder(7)) {
    if (decoder.rule != Rule::nms && decoder.rule != Rule::oms) continue;
    (decoder.rule == Rule::nms ? decoder.factors : decoder.offsets) = {0.5, 1, 0.625, 0.875};
    expect_same_decoding(Code::standard("ccsds-tc-128-1/2"), run_of(decoder, 3, 1), 81);
  }
}

TEST_P(Conformance, LayerOrdersAndStandardFamilies) {
  DecoderOptions decoder = fixed_nms(3);
  for (const LayerOrder order : {LayerOrder::natural, LayerOrder::grouped}) {
    decoder.layer_order = order;
    for (const char* name : {"wifi-648-5/6", "nr-bg2-z7", "ccsds-ar4ja-k1024-4/5", "10gbaset-2048-1723"}) {
      expect_same_decoding(Code::standard(name), run_of(decoder, 3, 1), 2);
    }
    expect_same_decoding(Code::standard("dvbs2-16200-8/9"), run_of(decoder, 3.5, 1), 1);
  }
}

TEST_P(Conformance, EveryLinkGivesTheReferenceLlrs) {
  const Code code = Code::standard("ccsds-tc-128-1/2");
  for (const auto& [name, modulation] : named_values<Modulation>()) {
    const double ebn0_db = 2 + 0.9 * static_cast<int>(modulation);
    LinkOptions link = link_of(modulation);
    expect_same_chain(code, run_of(fixed_nms(4), ebn0_db, 1, link), {30, 5});
    link.channel = Channel::rayleigh;
    link.demapper = Demapper::max_log;
    link.fading_block = static_cast<int>(modulation) % 3 * 2 + (modulation == Modulation::qam16 ? 1 : 0);
    expect_same_chain(code, run_of(fixed_nms(4), ebn0_db + 3, 1, link), {30, 5});
  }
  expect_same_chain(code, run_of(fixed_nms(4), 0.06, 1, link_of(Modulation::bpsk, Channel::bsc)), {7, 40});
  expect_same_chain(code, run_of(fixed_nms(4), 0.3, 1, link_of(Modulation::bpsk, Channel::bec)), {7, 40});
}

TEST_P(Conformance, RateMatchingReachesTheDecoder) {
  LinkOptions link;
  link.info_bits = 53;
  for (const DecoderOptions& decoder :
       {float_spa(6), fixed_nms(4), decoder_of(Rule::nms, Schedule::layered, Precision::f16, 4)}) {
    for (const std::uint32_t sent : {90, 500}) {  // With rows dropped; with repetition.
      link.sent_bits = sent;
      link.modulation = Modulation::bpsk;
      link.redundancy_versions = {0};
      expect_same_chain(Code::standard("nr-bg2-z7"), run_of(decoder, 2, 1, link), {5, 33});
    }
    link.sent_bits = 72;
    link.modulation = Modulation::qam16;
    link.redundancy_versions = {0, 2, 3};
    expect_same_chain(Code::standard("nr-bg2-z7"), run_of(decoder, 3, 1, link), {5, 9});
  }
}

TEST_P(Conformance, FixedIterationsAndTheZeroWord) {
  const Code code = Code::standard("ccsds-tc-128-1/2");
  SimulationOptions options = run_of(fixed_nms(5), 0.35, 1, link_of(Modulation::bpsk, Channel::bec));
  options.zero_word = true;
  expect_same_chain(code, options, {0, 40});
  options.decoder = decoder_of(Rule::ms, Schedule::flooding, Precision::f32, 5);
  expect_same_chain(code, options, {0, 40});
  options = run_of(fixed_nms(5), 1, 1);
  options.decoder.early_stop = false;
  expect_same_chain(awkward_code(), options, {0, 70});
  const Experiment experiment(code, options);
  EXPECT_GT(stages_on(experiment, device())->trials().time_decoder(experiment.point(1), {0, 8}), 0);
}

// The codes of the benchmark, for which back ends have kernels of their own.
TEST_P(Conformance, LongCodesOnEveryDecoder) {
  TERCET_SKIP_UNLESS_FULL();
  for (const char* name : {"wifi-648-1/2", "wimax-2304-1/2", "nr-bg1-z384", "dvbs2-64800-1/2"}) {
    for (DecoderOptions decoder : every_decoder(3)) {
      if (decoder.rule == Rule::ms || decoder.rule == Rule::scms) continue;
      decoder.layer_order = LayerOrder::grouped;
      expect_same_decoding(Code::standard(name), run_of(decoder, 1.5, 1), 1);
      expect_same_chain(Code::standard(name), run_of(decoder, 1.5, 1), {31, 2});
    }
  }
}

}  // namespace
}  // namespace tercet::ldpc::helpers
