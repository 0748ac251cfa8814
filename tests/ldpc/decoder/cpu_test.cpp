// What is particular to the cpu back end: unrolled degrees, refilled lanes, and the same bits on every SIMD target.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "ldpc/decoder/cpu/lanes.hpp"
#include "ldpc/decoder/host_decoder.hpp"
#include "ldpc/helpers.hpp"
#include "runtime/simd.hpp"
#include "support/backends.hpp"

namespace tercet::ldpc {
namespace {

class LdpcCpu : public testing::BackendTest {};
TERCET_TEST_BACKENDS(LdpcCpu, cpu_backends);

constexpr std::uint32_t kLadderColumns = 300;

/// Two rows of each degree around those that are unrolled, and some that are long enough to overflow a product.
Code degree_ladder() {
  std::mt19937 random(1);
  std::vector<std::uint32_t> columns(kLadderColumns);
  std::iota(columns.begin(), columns.end(), 0U);
  std::vector<Entry> ones;
  std::uint32_t row = 0;
  for (int copy = 0; copy < 2; ++copy) {
    for (const std::uint32_t degree : {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 31, 32, 33, 34, 290}) {
      std::ranges::shuffle(columns, random);
      for (std::uint32_t j = 0; j < degree; ++j) ones.push_back({row, columns[j]});
      ++row;
    }
  }
  return Code::from_entries(row, kLadderColumns, ones);
}

std::vector<float> lane_posteriors(const Code& code, const DecoderOptions& options, const Execution& execution,
                                   const std::vector<float>& llrs) {
  std::vector<float> posteriors(llrs.size());
  Decoder(code, options, execution).decode(llrs, {.posteriors = posteriors});
  return posteriors;
}

/// The histogram, and then each failure in order.
std::vector<std::uint64_t> flattened(const Tally& tally) {
  std::vector<Failure> failures = tally.failures;
  std::ranges::sort(failures, {}, &Failure::offset);
  std::vector<std::uint64_t> numbers = tally.iteration_histogram;
  for (const Failure& failure : failures) {
    numbers.insert(numbers.end(), {failure.offset, failure.bit_errors, failure.converged});
  }
  return numbers;
}

TEST_P(LdpcCpu, EveryRowDegreeAgreesWithTheReference) {
  const Code code = degree_ladder();
  std::mt19937 random(2);
  std::vector<float> llrs(std::size_t{19} * kLadderColumns);
  for (std::size_t i = 0; i < llrs.size(); ++i) {
    // The frames run from nearly erased to nearly certain.
    const auto frame = static_cast<int>(i / kLadderColumns);
    llrs[i] = std::ldexp(std::normal_distribution<float>(1, 0.6F)(random), frame - 12);
  }
  for (const Schedule schedule : {Schedule::flooding, Schedule::layered}) {
    for (const auto& [rule, precision] : {std::pair{Rule::spa, Precision::f32},
                                          {Rule::nms, Precision::f32},
                                          {Rule::nms, Precision::i8},
                                          {Rule::oms, Precision::i8},
                                          {Rule::scms, Precision::i8}}) {
      const DecoderOptions options{
          .rule = rule, .schedule = schedule, .precision = precision, .iterations = 3, .early_stop = false};
      SCOPED_TRACE(describe(resolve_options(code, options, false)));
      const std::vector<float> expected = lane_posteriors(code, options, {.device = "reference"}, llrs);
      const std::vector<float> found = lane_posteriors(code, options, execution(), llrs);
      for (std::size_t i = 0; i < llrs.size(); ++i) {
        ASSERT_NEAR(found[i], expected[i], rule == Rule::spa ? 1e-3 + 1e-4 * std::abs(expected[i]) : 0) << i;
      }
    }
  }
}

TEST_P(LdpcCpu, ByteFactorsRoundAsTheReferenceDoes) {
  const Code pair = Code::from_entries(1, 2, std::vector<Entry>{{0, 0}, {0, 1}});
  std::vector<float> llrs;
  for (int magnitude = 0; magnitude <= 70; ++magnitude) llrs.insert(llrs.end(), {0, -static_cast<float>(magnitude)});
  for (int thirty_seconds = 1; thirty_seconds <= 32; ++thirty_seconds) {
    DecoderOptions options{.rule = Rule::nms, .precision = Precision::i8, .iterations = 1};
    options.factor = thirty_seconds / 32.0;
    options.llr_bits = 8;
    options.message_bits = 7;
    options.llr_scale = 1;
    EXPECT_EQ(lane_posteriors(pair, options, execution(), llrs),
              lane_posteriors(pair, options, {.device = "reference"}, llrs))
        << thirty_seconds;
  }
}

TEST_P(LdpcCpu, BytesDecodeAsTheFloatsOfTheirValues) {
  const Code code = make_regular(90, 3, 6);
  std::mt19937 random(4);
  constexpr std::size_t kFrames = 2 * 64 + 16 + 5;  // whole vectors, a group, and a rest
  std::vector<std::int8_t> bytes(kFrames * code.n());
  std::ranges::generate(bytes, [&] { return random() % 8 == 0 ? random() % 256 : random() % 9; });
  std::fill_n(bytes.begin(), code.n(), 0);
  const std::vector<float> floats(bytes.begin(), bytes.end());
  for (const double input_scale : {1.0, 4.0, 4.0 / 3, 3.0, 0.01}) {
    const FrameLayout layout{.codeword_output = true, .positive_is_one = input_scale == 1, .input_scale = input_scale};
    Decoder decoder = Decoder::for_link(code, {}, helpers::fixed_nms(3), layout, helpers::on_device("cpu", 1));
    helpers::Decoded found(kFrames, code.n());
    helpers::Decoded wanted(kFrames, code.n());
    decoder.decode_frames({.int8_llrs = bytes}, found.output());
    decoder.decode(floats, wanted.output());
    EXPECT_EQ(found.posteriors, wanted.posteriors) << input_scale;
    EXPECT_EQ(found.bits, wanted.bits);
    EXPECT_EQ(found.converged, wanted.converged);
  }
}

TEST_P(LdpcCpu, ACheckWithTwoErasuresSendsExactlyNothing) {
  std::mt19937 random(3);
  for (const std::uint32_t degree : {3, 6, 8, 13, 70}) {
    std::vector<Entry> ones;
    for (std::uint32_t j = 0; j < degree; ++j) ones.push_back({0, j});
    std::vector<float> llrs(std::size_t{200} * degree);
    for (auto frame = llrs.begin(); frame != llrs.end(); frame += degree) {
      std::generate_n(frame, degree - 2, [&] { return std::uniform_real_distribution<float>(-4, 4)(random); });
      std::shuffle(frame, frame + degree, random);
    }
    EXPECT_EQ(lane_posteriors(Code::from_entries(1, degree, ones), {.iterations = 1}, execution(), llrs), llrs);
  }
}

TEST_P(LdpcCpu, AFrameInARefilledLaneEndsAsItDoesAlone) {
  const Code code = Code::standard("ccsds-tc-128-1/2");
  for (const Rule rule : {Rule::spa, Rule::nms, Rule::scms}) {
    SimulationOptions options;
    options.decoder = rule == Rule::nms ? DecoderOptions::fast() : DecoderOptions{.rule = rule};
    options.decoder.iterations = 12;
    const Experiment experiment(code, options);
    const Point point = experiment.point(2.5);
    const auto engine = helpers::stages_on(experiment, device());

    const FrameRange frames{(std::uint64_t{1} << 32U) - 101, 150};
    Tally alone{std::vector<std::uint64_t>(13)};
    for (std::uint32_t offset = 0; offset < frames.count; ++offset) {
      const Tally one = engine->simulate(point, {frames.first + offset, 1});
      std::ranges::transform(alone.iteration_histogram, one.iteration_histogram, alone.iteration_histogram.begin(),
                             std::plus());
      for (const Failure& failure : one.failures)
        alone.failures.push_back({offset, failure.bit_errors, failure.converged});
    }
    EXPECT_GT(alone.failures.size(), 5U);
    EXPECT_LT(alone.failures.size(), 100U);
    EXPECT_EQ(flattened(engine->simulate(point, frames)), flattened(alone));
  }
}

TEST_P(LdpcCpu, GivesTheBitsOfThePortableTarget) {
  const SimdTarget target = simd_target();
  const Code code = Code::standard("wifi-648-1/2");
  for (const LinkOptions& link : {LinkOptions{}, LinkOptions{.modulation = Modulation::apsk32},
                                  LinkOptions{.modulation = Modulation::qam64, .channel = Channel::rayleigh}}) {
    const Experiment experiment(code, {.decoder = {.iterations = 5}, .link = link});
    const Point point = experiment.point(3);
    const auto run = [&](SimdTarget chosen) {
      force_simd_target(chosen);
      const auto engine = helpers::stages_on(experiment, device());
      const std::vector<float> llrs = engine->receive(point, {59, 20});
      std::vector<float> posteriors(llrs.size());
      engine->decode(point.arithmetic, llrs, {.posteriors = posteriors});
      return std::tuple(llrs, posteriors, flattened(engine->simulate(point, {59, 20})));
    };
    const auto portable = run(SimdTarget::portable);
    EXPECT_TRUE(run(target) == portable);
  }
}

TEST_P(LdpcCpu, ALongCodeOnManyThreadsStaysUnderAGibibyte) {
  const Experiment experiment(Code::standard("dvbs2-64800-3/5"), {.decoder = {.rule = Rule::scms}});
  const LaneGraph graph(*experiment.job());
  const LaneLayout layout = lane_layout(graph, experiment.job()->options, SIZE_MAX);
  const std::size_t engines = make_trials(experiment, device(), kMaxThreads, 1, "lanes").size();
  EXPECT_GE(engines, 8U);
  EXPECT_LT(engines * (layout.decoder_bytes + layout.group_bytes), 1U << 30U);
  EXPECT_LT(make_trials(experiment, device(), kMaxThreads, 1).size() * offer_circulants(*experiment.job())->bytes,
            1U << 30U);
  EXPECT_EQ(lane_layout(graph, experiment.job()->options, 1).target, simd_name(SimdTarget::portable));
}

}  // namespace
}  // namespace tercet::ldpc
