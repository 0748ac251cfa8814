// Random streams, constellations and channels, against Random123, the standards and theory.
#include <Random123/philox.h>

#include <bit>
#include <complex>
#include <numbers>

#include "ldpc/helpers.hpp"
#include "ldpc/link/modem.hpp"
#include "ldpc/link/reference_link.hpp"
#include "ldpc/names.hpp"
#include "ldpc/plot/theory.hpp"
// Last, since the kernel dialect has short macro names.
#include "ldpc/link/channel_settings.hpp"

namespace tercet::ldpc::helpers {
namespace {

double gaussian_tail(double x) { return std::erfc(x / std::numbers::sqrt2) / 2; }

std::complex<double> ring_point(const Constellation& constellation, std::size_t label) {
  return {constellation.points.at(2 * label), constellation.points.at(2 * label + 1)};
}

TEST(RandomStreams, PhiloxIsRandom123s) {
  r123::Philox4x32::ctr_type counter{{0, 0, 0, 0}};
  r123::Philox4x32::key_type key{{0, 0}};
  for (int trial = 0; trial < 100; ++trial) {
    const auto expected = r123::Philox4x32()(counter, key);
    EXPECT_THAT(reference_philox({counter[0], counter[1], counter[2], counter[3]}, {key[0], key[1]}),
                ::testing::ElementsAreArray(expected.v));
    const RandomWords words = random_words(key[0], key[1], counter[1], counter[2] | u64{counter[3]} << 32, counter[0]);
    EXPECT_THAT(expected.v, ::testing::ElementsAre(words.x, words.y, words.z, words.w));
    key = {{counter[3], counter[1]}};
    counter = expected;
  }
}

TEST(RandomStreams, NoiseReachesSixAndTwoThirdsSigma) {
  EXPECT_NEAR(normal_pair(0, 0).first, 6.6604, 1e-3);
  EXPECT_NEAR(normal_pair(0, 0x80000000).first, -6.6604, 1e-3);
  EXPECT_NEAR(normal_pair(0xFFFFFFFF, 0).first, 0, 1e-3);
}

TEST(RandomStreams, SeedsAndPointsHaveTheirOwnKeys) {
  const Code code = Code::standard("ccsds-tc-128-1/2");
  SimulationOptions options = run_of(float_spa(1), 1, 1);
  const Experiment first(code, options);
  options.seed += std::uint64_t{1} << 40;
  EXPECT_NE(first.point(1).channel.key, Experiment(code, options).point(1).channel.key);
  EXPECT_NE(first.point(1).channel.key, first.point(1.000001).channel.key);
  EXPECT_EQ(first.point(0.3).channel.key, first.point(0.1 + 0.2).channel.key);
}

TEST(Constellations, QamIsThatOfNrAndGrayLabelled) {
  const float step = 1 / std::sqrt(42.0F);
  EXPECT_THAT(make_constellation(Modulation::qam64, 0.5).points,
              ::testing::Pointwise(::testing::FloatEq(),
                                   {3 * step, step, 5 * step, 7 * step, -3 * step, -step, -5 * step, -7 * step}));
  for (const Modulation modulation : {Modulation::qam16, Modulation::qam256, Modulation::qam1024}) {
    const std::vector<float> levels = make_constellation(modulation, 0.5).points;
    std::vector<std::pair<float, unsigned>> rising;
    double energy = 0;
    for (const float level : levels) {
      rising.emplace_back(level, rising.size());
      energy += 2.0 * level * level / static_cast<double>(levels.size());
    }
    std::ranges::sort(rising);
    for (std::size_t at = 1; at < rising.size(); ++at)
      EXPECT_EQ(std::popcount(rising[at].second ^ rising[at - 1].second), 1);
    EXPECT_NEAR(energy, 1, 1e-6);
  }
}

TEST(Constellations, RingsHaveUnitEnergyAndTheRatiosOfTheirRate) {
  for (const Modulation modulation : {Modulation::psk8, Modulation::apsk16, Modulation::apsk32}) {
    const Constellation constellation = make_constellation(modulation, 0.75);
    const std::size_t labels = std::size_t{1} << constellation.bits;
    std::complex<double> centre;
    double energy = 0;
    for (std::size_t label = 0; label < labels; ++label) {
      centre += ring_point(constellation, label);
      energy += std::norm(ring_point(constellation, label));
      for (std::size_t other = 0; other < label; ++other) {
        EXPECT_GT(std::abs(ring_point(constellation, label) - ring_point(constellation, other)), 0.3);
      }
    }
    EXPECT_NEAR(std::abs(centre), 0, 1e-5);
    EXPECT_NEAR(energy, labels, 1e-4);
  }
  const Constellation apsk = make_constellation(Modulation::apsk16, 0.9);
  EXPECT_NEAR(std::abs(ring_point(apsk, 0) / ring_point(apsk, 12)), 2.57, 1e-5);
}

class Uncoded : public testing::BackendTest {
 protected:
  struct Measured {
    double ber = 0;  ///< A tie counts half.
    double bits = 0;
    double mean_error_probability = 0;  ///< As the LLRs themselves give it.
  };

  Measured measure(const LinkOptions& link, double point_value) {
    SimulationOptions options = run_of(fixed_nms(1), point_value, 1, link);
    options.decoder.llr_scale = 1;
    if (options.axis == Axis::ebn0_db) options.axis = Axis::esn0_db;
    const Experiment experiment(code_, options);
    const Point point = experiment.point(point_value);
    const std::uint32_t frames = testing::full_run() ? 2048 : 32;
    const auto engine = stages_on(experiment, device());
    Measured measured;
    for (std::uint32_t first = 0; first < frames; first += 32) {
      const std::vector<float> llrs = engine->receive(point, {first, 32});
      const float* llr = llrs.data();
      for (std::uint32_t frame = first; frame < first + 32; ++frame) {
        for (const std::uint8_t bit : reference_codeword(code_, experiment.link(), point.channel, frame)) {
          measured.ber += *llr == 0 ? 0.5 : static_cast<double>((*llr < 0) != (bit == 1));
          measured.mean_error_probability += 1 / (1 + std::exp(std::abs(*llr++)));
          ++measured.bits;
        }
      }
    }
    measured.ber /= measured.bits;
    measured.mean_error_probability /= measured.bits;
    return measured;
  }

  /// Four standard deviations, doubled in variance since the bits of a symbol fail together.
  static double margin(const Measured& measured) { return 4 * std::sqrt(2 * measured.ber / measured.bits); }

  Code code_ = Code::standard("wimax-960-3/4a");  // Whole symbols of every modulation.
};
TERCET_TEST_ALL_BACKENDS(Uncoded);

TEST_P(Uncoded, ErrorRatesMatchClosedForms) {
  const auto expect_ber = [&](Modulation modulation, Channel channel, double point, double theory) {
    const Measured measured = measure(link_of(modulation, channel), point);
    EXPECT_NEAR(measured.ber, theory, margin(measured)) << name_of(modulation) << " on " << name_of(channel);
  };
  expect_ber(Modulation::bpsk, Channel::awgn, 0, gaussian_tail(std::numbers::sqrt2));
  expect_ber(Modulation::qpsk, Channel::awgn, 0, gaussian_tail(1));
  const double distance = std::numbers::sqrt2;  // sqrt(Es / (5 N0)) at 10 dB
  expect_ber(Modulation::qam16, Channel::awgn, 10,
             (3 * gaussian_tail(distance) + 2 * gaussian_tail(3 * distance) - gaussian_tail(5 * distance)) / 4);
  expect_ber(Modulation::bpsk, Channel::rayleigh, 0, (1 - std::sqrt(0.5)) / 2);
  expect_ber(Modulation::bpsk, Channel::bsc, 0.11, 0.11);
  expect_ber(Modulation::bpsk, Channel::bec, 0.4, 0.2);
}

TEST_P(Uncoded, EveryModulationMatchesTheoryOnEveryChannel) {
  for (const auto& [name, modulation] : named_values<Modulation>()) {
    if (modulation >= Modulation::apsk64 && !testing::full_run()) continue;  // Their theory takes seconds.
    for (const Channel channel : {Channel::awgn, Channel::rayleigh}) {
      SCOPED_TRACE(name + " on " + name_of(channel));
      LinkOptions link = link_of(modulation, channel);
      link.demapper = Demapper::max_log;  // Its signs are the bits of the nearest symbol.
      const double esn0_db = 2.8 * bits_per_symbol(modulation) - 2;
      const Measured measured = measure(link, esn0_db);
      EXPECT_NEAR(measured.ber, LinkTheory(link, 0.75).uncoded_ber(esn0_db), margin(measured));
    }
  }
}

// A true LLR of L is wrong with probability 1 / (1 + e^|L|). This holds the scale, which signs do not show.
TEST_P(Uncoded, ExactLlrsPredictTheirOwnErrors) {
  for (const Modulation modulation : {Modulation::bpsk, Modulation::qpsk, Modulation::apsk32, Modulation::qam64}) {
    const Channel channel = modulation == Modulation::bpsk ? Channel::awgn : Channel::rayleigh;
    const Measured measured = measure(link_of(modulation, channel), 1.0 * bits_per_symbol(modulation));
    EXPECT_NEAR(measured.ber, measured.mean_error_probability, margin(measured)) << name_of(modulation);
  }
}

TEST(Fading, ABlockOfSymbolsSharesOneGain) {
  LinkOptions link = link_of(Modulation::qpsk, Channel::rayleigh);
  link.fading_block = 8;
  const Experiment experiment(Code::standard("ccsds-tc-128-1/2"), run_of(float_spa(1), 90, 1, link));
  const std::vector<float> llrs = stages_on(experiment, reference_device())->receive(experiment.point(90), {0, 1});
  for (std::size_t bit = 1; bit < llrs.size(); ++bit) {
    EXPECT_EQ(std::abs(std::abs(llrs[bit] / llrs[bit - 1]) - 1) < 2e-3, bit % 16 != 0) << bit;
  }
}

}  // namespace
}  // namespace tercet::ldpc::helpers
