// The figure's theory against closed forms and published limits, and what the figure says.
#include "tercet/ldpc/plot.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "ldpc/plot/theory.hpp"
#include "tercet/error.hpp"

namespace tercet::ldpc {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

LinkTheory theory_of(Modulation modulation, Channel channel, double rate) {
  LinkOptions link;
  link.modulation = modulation;
  link.channel = channel;
  return {link, rate};
}

double gaussian_tail_at(double x) { return std::erfc(x / std::numbers::sqrt2) / 2; }

Results run_to_plot(Rule rule) {
  Results run;
  run.conditions.code = "a<b";
  run.conditions.info_bits = 50;
  run.conditions.sent_bits = 100;
  run.conditions.decoder.rule = rule;
  for (const std::uint64_t errors : {100, 10, 0}) {
    PointResult& point = run.points.emplace_back();
    point.value = static_cast<double>(run.points.size());
    point.info_bits = 50;
    point.frames = 1000;
    point.frame_errors = point.bit_errors = errors;
    point.bit_errors_squared = static_cast<double>(errors);
  }
  return run;
}

TEST(Curves, ATableAsUsersSaveIt) {
  for (const char* text :
       {"ebn0_db,fer\n1.5,0.25\n2,1e-3\n", "sep=;\nFER against Eb/N0\nebn0;fer\n1.5;0.25\n2;1e-3\n",
        "\xEF\xBB\xBF\"Eb/N0 (dB)\";BLER\r\n1,5;0,25\r\n;\r\n2;1E-03", "# a paper\n EbN0  FER\n1.5 0.25\n\n2\t0.001\n",
        "note,fer,ebn0,ber\n\"a,\nb\",.25,1.5,\n,.001,2,NaN\n",
        "ebn0_db\tframes\tframe_errors\n1.5\t400\t100\n2\t1e5\t100\n"}) {
    const Curve curve = Curve::from_csv(text, "c");
    ASSERT_EQ(curve.points.size(), 2U) << text;
    EXPECT_EQ(std::tuple(curve.points[0].ebn0_db, curve.points[0].fer->value, curve.points[1].fer->value),
              std::tuple(1.5, 0.25, 0.001));
    EXPECT_FALSE(curve.points[1].ber);
  }
  for (const auto& refusal :
       std::vector<std::pair<const char*, const char*>>{{"1,0.1\n2,0.01\n", "c:1: this is no result file"},
                                                        {"snr,fer\n1,0.1\n", "ebn0_db, esn0_db"},
                                                        {"ebn0,fer\n1,5,0,1\n", "c:2: this line has 4 cells"},
                                                        {"ebn0,fer\n1,0.1\n2,-3\n", "c:3: fer must be"},
                                                        {"ebn0,fer\n1,0.1\n#REF!,0.2\n", "c:3:"},
                                                        {"ebn0,fer,bler\n", "two columns"},
                                                        {"ebn0,fer\n", "no points"}}) {
    EXPECT_THAT([&] { Curve::from_csv(refusal.first, "c"); },
                ::testing::ThrowsMessage<InputError>(HasSubstr(refusal.second)));
  }
}

TEST(Curves, AreDrawnBesideRunsOnTheirAxis) {
  const Curve paper = Curve::from_csv("ebn0,fer\n1,0.2\n2,0.02\n", "paper");
  const Curve by_esn0 = Curve::from_csv("esn0,ber\n1,0.2\n", "other");
  using Sources = std::vector<PlotSource>;
  EXPECT_THAT(plot_sources_svg(Sources{paper, run_to_plot(Rule::spa)}),
              AllOf(HasSubstr("paper, FER"), Not(HasSubstr("paper, BER")), HasSubstr("Tercet, BER")));
  EXPECT_THAT(plot_sources_svg(Sources{by_esn0}), HasSubstr("Es/N0"));
  EXPECT_THROW(plot_sources_svg(Sources{run_to_plot(Rule::spa), by_esn0}), UsageError);
  EXPECT_THROW(plot_sources_svg(Sources{paper}, {.fer = false}), UsageError);
}

TEST(LinkTheory, UncodedRatesMatchClosedForms) {
  for (const double db : {0.0, 6.0, 12.0}) {
    const double snr = std::pow(10, db / 10);
    const auto ber = [&](Modulation modulation, Channel channel) {
      return theory_of(modulation, channel, 0.5).uncoded_ber(db);
    };
    const auto q = gaussian_tail_at;
    const double d = std::sqrt(snr / 5);
    EXPECT_NEAR(ber(Modulation::bpsk, Channel::awgn) / q(std::sqrt(2 * snr)), 1, 1e-3);
    EXPECT_NEAR(ber(Modulation::qpsk, Channel::awgn) / q(std::sqrt(snr)), 1, 1e-3);
    EXPECT_NEAR(ber(Modulation::qam16, Channel::awgn) / ((3 * q(d) + 2 * q(3 * d) - q(5 * d)) / 4), 1, 1e-3);
    EXPECT_NEAR(ber(Modulation::bpsk, Channel::rayleigh) / ((1 - std::sqrt(snr / (1 + snr))) / 2), 1, 1e-3);
  }
  // At high SNR, Gray 8PSK errs only to its two neighbours, in one bit of three.
  const double neighbours = 2 * gaussian_tail_at(std::sqrt(200) * std::sin(std::numbers::pi / 8)) / 3;
  EXPECT_NEAR(theory_of(Modulation::psk8, Channel::awgn, 0.5).uncoded_ber(20) / neighbours, 1, 1e-3);
}

TEST(LinkTheory, CapacityLimitsAreTheKnownOnes) {
  const auto ebn0_limit = [](Modulation modulation, int bits, Channel channel, double rate) {
    return theory_of(modulation, channel, rate).capacity_limit().value_or(NAN) - 10 * std::log10(rate * bits);
  };
  EXPECT_NEAR(ebn0_limit(Modulation::bpsk, 1, Channel::awgn, 0.5), 0.187, 0.002);
  EXPECT_NEAR(ebn0_limit(Modulation::qpsk, 2, Channel::awgn, 1.0 / 3), -0.495, 0.002);
  EXPECT_NEAR(ebn0_limit(Modulation::bpsk, 1, Channel::rayleigh, 0.5), 1.83, 0.01);
  EXPECT_NEAR(ebn0_limit(Modulation::qam16, 4, Channel::awgn, 0.5), 2.11, 0.02);
  EXPECT_NEAR(ebn0_limit(Modulation::apsk32, 5, Channel::awgn, 0.001), -1.59, 0.02);  // ln 2, as the rate falls to 0
  EXPECT_NEAR(theory_of(Modulation::bpsk, Channel::bsc, 0.5).capacity_limit().value_or(NAN), 0.110028, 1e-6);
  EXPECT_EQ(theory_of(Modulation::bpsk, Channel::bec, 0.75).capacity_limit(), 0.25);
}

TEST(ResultPlot, TheTitleHasWhatIsCommonAndTheLegendWhatDiffers) {
  std::vector<Results> runs{run_to_plot(Rule::spa), run_to_plot(Rule::nms), run_to_plot(Rule::nms)};
  runs[1].conditions.decoder.factor = 0.75;
  runs[2].conditions.decoder.factor = 0.5;
  EXPECT_THAT(plot_svg(runs), AllOf(HasSubstr("a&#60;b, BPSK, AWGN, flooding, 50 iterations"),
                                    HasSubstr(">sum-product, FER<"), HasSubstr(">normalised min-sum, factor 0.5, BER<"),
                                    HasSubstr("uncoded"), HasSubstr("capacity, R = 0.5")));
  PlotOptions options;
  options.labels = {"one", "two", "three"};
  options.ber = options.capacity = false;
  EXPECT_THAT(plot_svg(runs, options), AllOf(HasSubstr(">three<"), Not(HasSubstr("BER")), Not(HasSubstr("capacity"))));
}

TEST(ResultPlot, RefusesWhatItCannotDraw) {
  std::vector<Results> runs{run_to_plot(Rule::spa), run_to_plot(Rule::ms)};
  PlotOptions options;
  options.y_min = 0;
  EXPECT_THROW(plot_svg(runs, options), UsageError);
  options = {};
  options.labels = {"one"};
  EXPECT_THROW(plot_svg(runs, options), UsageError);
  runs[1].conditions.axis = Axis::probability;
  EXPECT_THROW(plot_svg(runs), UsageError);
  EXPECT_THROW(plot_svg({}), UsageError);
}

}  // namespace
}  // namespace tercet::ldpc
