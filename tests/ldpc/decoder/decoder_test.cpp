// The public decoder, against values worked out by hand and against the faults that other decoders have had.
#include <limits>
#include <numeric>
#include <random>

#include "ldpc/decoder/proof.hpp"
#include "ldpc/decoder/reference.hpp"
#include "ldpc/helpers.hpp"
#include "ldpc/names.hpp"
#include "ldpc/sim/checks.hpp"
#include "ldpc/sim/recheck.hpp"

namespace tercet::ldpc::helpers {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;

constexpr float kInfinite = std::numeric_limits<float>::infinity();

Code single_check(std::uint32_t degree) {
  std::vector<std::uint32_t> columns(degree);
  std::iota(columns.begin(), columns.end(), 0);
  return Code::from_rows(degree, {0, degree}, columns);
}

class BatchDecoder : public testing::BackendTest {};
TERCET_TEST_ALL_BACKENDS(BatchDecoder);

TEST_P(BatchDecoder, OneCheckGivesTheTextbookMessages) {
  const auto posteriors = [&](Rule rule, Precision precision) {
    const DecoderOptions options = decoder_of(rule, Schedule::layered, precision, 1);
    return decode_all(single_check(4), options, execution(), {2, -1, 3, 1}).posteriors;
  };
  EXPECT_THAT(posteriors(Rule::ms, Precision::f32), ElementsAre(1, 0, 2, 0));
  EXPECT_THAT(posteriors(Rule::nms, Precision::f16), ElementsAre(1.25, -0.25, 2.25, 0.25));
  EXPECT_THAT(posteriors(Rule::oms, Precision::i8), ElementsAre(1.5, -0.5, 2.5, 0.5));
  const auto message = [](double a, double b, double c) {
    return static_cast<float>(2 * std::atanh(std::tanh(a / 2) * std::tanh(b / 2) * std::tanh(c / 2)));
  };
  EXPECT_THAT(posteriors(Rule::spa, Precision::f32),
              Pointwise(FloatNear(2e-3F),
                        {2 + message(-1, 3, 1), -1 + message(2, 3, 1), 3 + message(2, -1, 1), 1 + message(2, -1, 3)}));
  // The two weakest inputs get that too, and the others the value of all four.
  const auto all = static_cast<float>(2 * std::atanh(std::tanh(-message(2, -1, 3) / 2) * std::tanh(0.5)));
  EXPECT_THAT(posteriors(Rule::amin, Precision::f32),
              Pointwise(FloatNear(2e-3F), {2 - all, -1 + message(2, 3, 1), 3 - all, 1 + message(2, -1, 3)}));
}

TEST_P(BatchDecoder, TheLastFactorOrOffsetHoldsForFurtherIterations) {
  const auto first_posterior = [&](DecoderOptions options, int iterations) {
    options.iterations = iterations;
    options.early_stop = false;
    return decode_all(single_check(2), options, execution(), {1, -4}).posteriors[0];
  };
  DecoderOptions options{.rule = Rule::nms, .factors = {0.25, 0.5, 1}};
  EXPECT_EQ(first_posterior(options, 3), -3);
  options.factors = {1, 0.5};
  EXPECT_EQ(first_posterior(options, 5), -1);
  EXPECT_EQ(first_posterior({.rule = Rule::oms, .offsets = {0, 1.5}}, 2), -1.5);
  EXPECT_THAT(message_of<UsageError>([&] { first_posterior(options, 1); }), HasSubstr("2 factors for 1 iterations"));
}

TEST_P(BatchDecoder, FixedPointRoundsTiesToOddAndLosesNothingToSaturation) {
  DecoderOptions options = fixed_nms(1);
  options.llr_scale = 1;
  EXPECT_THAT(decode_all(single_check(2), options, execution(), {0, -2, 0, 6, 0, 5}).posteriors,
              ElementsAre(-1, -2, 5, 6, 4, 5));

  // One check opposes bit 0 and four support it, 30 each. Its posterior is then saturated, and stays so.
  options.rule = Rule::ms;
  options.iterations = 9;
  options.early_stop = false;
  const Code star = Code::from_rows(6, {0, 2, 4, 6, 8, 10}, {0, 1, 0, 2, 0, 3, 0, 4, 0, 5});
  options.llr_bits = 8;
  EXPECT_EQ(decode_all(star, options, execution(), {60, 30, 30, 30, 30, -30}).posteriors[0], 127);
}

TEST_P(BatchDecoder, SumProductIsNotCappedWhereTanhRoundsToOne) {
  // Two inputs of 50 give 50 - ln 2; a clamp on a product of tanh would give about 17.
  EXPECT_NEAR(decode_all(single_check(3), float_spa(1), execution(), {0, 50, -50}).posteriors[0], -49.307, 0.05);
  DecoderOptions clipped = float_spa(1);
  clipped.clip = 20;
  EXPECT_NEAR(decode_all(single_check(3), clipped, execution(), {0, 50, -50}).posteriors[0], -19.307, 0.05);
}

TEST_P(BatchDecoder, ExtremeInputsGiveFiniteOutputs) {
  const Code code = Code::standard("ccsds-tc-128-1/2");
  const std::array<float, 8> extremes{0, -0.0F, 1e30F, -1e30F, kInfinite, -kInfinite, 1e-40F, 3};
  std::mt19937 random(1);
  std::vector<float> llrs(code.n(), 0);
  llrs.resize(2 * std::size_t{code.n()}, kInfinite);
  while (llrs.size() < 4 * std::size_t{code.n()}) llrs.push_back(extremes.at(random() % extremes.size()));
  for (DecoderOptions options : every_decoder(60)) {
    if (is_min_sum(options.rule) && options.rule != Rule::ms) continue;
    options.early_stop = false;
    const Decoded decoded = decode_all(code, options, execution(), llrs);
    EXPECT_TRUE(std::ranges::all_of(decoded.posteriors, [](float value) { return std::isfinite(value); }))
        << describe(options);
    EXPECT_EQ(std::count(decoded.bits.begin(), decoded.bits.begin() + 256, 0), 256) << describe(options);
    EXPECT_THAT(decoded.iterations, Each(60));
  }
}

TEST_P(BatchDecoder, EveryCheckCountsInTheSyndromeAtAnyLaneBoundary) {
  // Separate checks on pairs of bits; frame f breaks check f beyond repair, as the factor leaves both signs as they
  // are.
  for (const std::uint32_t checks : {31, 32, 33, 64, 65}) {
    std::vector<Entry> ones;
    for (std::uint32_t column = 0; column < 2 * checks; ++column) ones.push_back({column / 2, column});
    std::vector<float> llrs(std::size_t{checks + 1} * 2 * checks, 4);
    for (std::size_t frame = 0; frame < checks; ++frame) llrs[frame * 2 * checks + 2 * frame] = -4;
    const Decoded decoded = decode_all(Code::from_entries(checks, 2 * checks, ones), fixed_nms(3), execution(), llrs);
    EXPECT_THAT(std::span(decoded.converged).first(checks), Each(0)) << checks;
    EXPECT_THAT(std::span(decoded.iterations).first(checks), Each(3)) << checks;
    EXPECT_EQ(decoded.converged.back(), 1);
    EXPECT_EQ(decoded.iterations.back(), 1);
  }
}

TEST_P(BatchDecoder, CorrectsErrorsInBatchesOfAnySize) {
  const Code code = Code::standard("ccsds-tc-128-1/2");
  Decoder decoder(code, fixed_nms(10), execution());
  std::mt19937 random(2);
  for (const std::size_t frames : {0, 1, 130}) {
    std::vector<std::uint8_t> messages(frames * code.k());
    for (std::uint8_t& bit : messages) bit = random() & 1;
    const std::vector<std::uint8_t> codewords = code.encode(messages);
    std::vector<float> llrs;
    for (const std::uint8_t bit : codewords)
      llrs.push_back((bit == 0 ? 1.0F : -1.0F) * (llrs.size() % 37 == 0 ? -1.0F : 3.0F));
    std::vector<std::uint8_t> bits(llrs.size());
    decoder.decode(llrs, {.bits = bits, .posteriors = {}, .iterations = {}, .converged = {}});
    EXPECT_EQ(bits, codewords);
  }
}

TEST(DecoderInput, NanIsNamedAndBitsGivenAsLlrsAreSuspected) {
  std::string warning;
  Execution execution = on_device("cpu");
  execution.on_message = [&](Severity severity, std::string_view text) {
    warning += severity == Severity::warning ? text : "";
  };
  const auto decode = [&](const std::vector<float>& llrs) { decode_all(single_check(3), {}, execution, llrs); };
  EXPECT_THAT(message_of<InputError>([&] { decode({1, 2, 3, 4, 5, std::nanf("")}); }),
              HasSubstr("LLR 2 of frame 1 is NaN"));
  EXPECT_THAT(message_of<UsageError>([&] { decode({1, 2, 3, 4}); }), HasSubstr("whole number of frames"));
  decode({1, -1, -1});
  EXPECT_EQ(warning, "");
  decode({1, 0, 1});
  EXPECT_THAT(warning, HasSubstr("no LLR is negative"));
  decode_all(single_check(3), fixed_nms(1), execution, {20, -30, kInfinite});
  EXPECT_THAT(warning, HasSubstr("100% of the LLRs are clipped to 7.75"));
}

TEST(DecoderChoices, EachCombinationRunsOrSaysWhatWould) {
  const Code code = Code::standard("ccsds-tc-128-1/2");
  for (const auto& [rule_name, rule] : named_values<Rule>()) {
    for (const auto& [precision_name, precision] : named_values<Precision>()) {
      const DecoderOptions options = decoder_of(rule, Schedule::layered, precision, 5);
      if (!is_min_sum(rule) && (precision == Precision::f16 || precision == Precision::i8)) {
        EXPECT_THAT(message_of<UsageError>([&] { Decoder(code, options); }), HasSubstr("use precision f32"));
        continue;
      }
      const Results results = simulate(code, run_of(options, 8, 4), on_device("cpu"));
      EXPECT_EQ(results.points.at(0).frame_errors, 0) << rule_name << " " << precision_name;
      EXPECT_EQ(resolve_options(code, results.conditions.decoder, true), results.conditions.decoder);
    }
  }
  DecoderOptions options;
  options.offset = 0.5;
  EXPECT_THAT(message_of<UsageError>([&] { Decoder(code, options); }), HasSubstr("offset needs the rule oms"));
  options = fixed_nms(5);
  options.message_bits = 8;
  EXPECT_THAT(message_of<UsageError>([&] { Decoder(code, options); }), HasSubstr("from 2 to 7"));
}

TEST(ReferenceDecoder, SelfCorrectionErasesAnInputThatChangedSign) {
  // Bit 1 is in both checks. The second turns it from -1 to 2, so in iteration 2 the first check sees 0 in its place.
  const Code code = Code::from_rows(3, {0, 2, 4}, {0, 1, 1, 2});
  const auto first_posterior = [&](Rule rule, int iterations) {
    DecoderOptions options = decoder_of(rule, Schedule::flooding, Precision::f32, iterations);
    options.early_stop = false;
    return decode_all(code, options, on_device("reference"), {5, -1, 3}).posteriors[0];
  };
  EXPECT_EQ(first_posterior(Rule::ms, 2), 7);
  EXPECT_EQ(first_posterior(Rule::scms, 2), 5);
  EXPECT_EQ(first_posterior(Rule::scms, 3), 7);
}

TEST(ReferenceDecoder, RoundsToHalfPrecision) {
  EXPECT_EQ(nearest_half(0.1), 0.0999755859375);
  EXPECT_EQ(nearest_half(2049), 2048);
  EXPECT_EQ(nearest_half(-2051), -2052);
  EXPECT_EQ(nearest_half(0x1.8p-24), 0x1p-23);
  EXPECT_EQ(nearest_half(0x1p-25), 0);
}

/// Each parity bit is the sum of three of the k message bits.
Code generator_code(std::uint32_t k, std::uint32_t parities) {
  std::minstd_rand random;
  std::vector<std::uint32_t> message(k);
  std::iota(message.begin(), message.end(), 0);
  std::vector<std::uint32_t> starts{0};
  std::vector<std::uint32_t> columns;
  for (std::uint32_t row = 0; row < parities; ++row) {
    std::sample(message.begin(), message.end(), std::back_inserter(columns), 3, random);
    columns.push_back(k + row);
    starts.push_back(static_cast<std::uint32_t>(columns.size()));
  }
  return Code::from_rows(k + parities, std::move(starts), std::move(columns));
}

std::vector<Experiment> proved_experiments() {
  std::vector<Experiment> experiments;
  for (const Code& code : {Code::standard("wifi-648-1/2"), Code::standard("nr-bg2-z64"), single_check(2)}) {
    for (const DecoderOptions& decoder : {fixed_nms(6), float_spa(1), float_spa(50)}) {
      experiments.emplace_back(code, run_of(decoder, 0, 1));
    }
  }
  // On noise these multiply a rounding error many times in each iteration.
  for (const Code& code : {Code::standard("nr-bg2-z16"), generator_code(40, 1200)}) {
    experiments.emplace_back(code, run_of(decoder_of(Rule::spa, Schedule::layered, Precision::f32, 50), 0, 1));
  }
  return experiments;
}

TEST(Proof, ADecoderCannotPassWithAFault) {
  using Fault = std::function<void(Arithmetic&, const DecodeOutput&)>;
  const std::vector<Fault> faults{
      [](Arithmetic& arithmetic, const DecodeOutput&) { arithmetic.message_limit = 0; },
      [](Arithmetic&, const DecodeOutput& output) { std::ranges::fill(output.bits, 0); },
      [](Arithmetic&, const DecodeOutput& output) { std::ranges::fill(output.iterations, 0); },
      [](Arithmetic&, const DecodeOutput& output) { std::ranges::fill(output.converged, 0); },
  };
  for (const Experiment& experiment : proved_experiments()) {
    const auto stages = stages_on(experiment, cpu_device());
    const auto prove = [&](const DecodeCall& decode) {
      prove_decoder(*experiment.job(), make_arithmetic(experiment.conditions().decoder), "faulty", true, decode);
    };
    prove([&](const auto&... arguments) { stages->decode(arguments...); });
    EXPECT_THROW(prove([](const auto&...) {}), DeviceError);
    for (const Fault& fault : faults) {
      const auto decode = [&](Arithmetic arithmetic, std::span<const float> llrs, const DecodeOutput& output) {
        fault(arithmetic, output);
        stages->decode(arithmetic, llrs, output);
        fault(arithmetic, output);
      };
      EXPECT_THROW(prove(decode), DeviceError) << experiment.code().name() << " " << &fault - faults.data();
    }
  }
}

/// The CPU's trial loop, with one fault.
class FaultyTrials final : public Trials {
 public:
  enum class Fault : std::uint8_t { none, channel, counter };
  FaultyTrials(const Experiment& experiment, Fault fault)
      : sound_(stages_on(experiment, cpu_device())), fault_(fault) {}

  [[nodiscard]] BatchSizes batch_sizes() const override { return sound_->batch_sizes(); }
  double time_decoder(const Point& /*point*/, FrameRange /*frames*/) override { return 0; }
  Tally run(const Point& point, FrameRange frames, const StopSignal& /*stop*/) override {
    Tally tally = sound_->simulate(point, frames);
    if (fault_ == Fault::counter) tally.failures.clear();
    return tally;
  }
  std::vector<float> receive(const Point& point, FrameRange frames) override {
    if (fault_ == Fault::channel) frames.first &= 0xFFFFFFFF;
    return sound_->receive(point, frames);
  }

 private:
  std::unique_ptr<Stages> sound_;
  Fault fault_;
};

TEST(Recheck, CatchesCountsThatGoWrongOnlyInTheRealJob) {
  constexpr FrameRange kFrames{100, 64};
  for (const DecoderOptions& decoder : {fixed_nms(20), float_spa(50)}) {
    const Experiment experiment(Code::standard("ccsds-tc-128-1/2"), run_of(decoder, 2, 1));
    const auto stages = stages_on(experiment, cpu_device());
    const auto recheck = [&](double value, const std::function<void(Tally&)>& spoil) {
      Tally tally = stages->simulate(experiment.point(value), kFrames);
      spoil(tally);
      Rechecker(experiment).recheck(stages->trials(), experiment.point(value), kFrames, tally, {});
    };
    recheck(2, [](Tally& tally) { EXPECT_GT(tally.failures.size(), 5); });
    EXPECT_THROW(recheck(-2, [](Tally& tally) { tally.failures.clear(); }), DeviceError);
    EXPECT_THROW(recheck(6, [](Tally& tally) { tally.failures = {{61, 9}, {62, 9}, {63, 9}}; }), DeviceError);
  }
}

TEST(Proof, AFaultyChannelOrAStuckCounterCannotPass) {
  for (const Experiment& experiment : proved_experiments()) {
    FaultyTrials sound(experiment, FaultyTrials::Fault::none);
    prove_trials(sound, experiment);
    for (const auto fault : {FaultyTrials::Fault::channel, FaultyTrials::Fault::counter}) {
      FaultyTrials faulty(experiment, fault);
      EXPECT_THROW(prove_trials(faulty, experiment), DeviceError) << experiment.code().name();
    }
  }
}

}  // namespace
}  // namespace tercet::ldpc::helpers
