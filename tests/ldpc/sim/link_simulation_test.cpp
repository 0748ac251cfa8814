// Simulations of the standard links: every back end against the reference, and that against the public receiver.
#include "ldpc/helpers.hpp"
#include "ldpc/link/block_link.hpp"
#include "ldpc/sim/checks.hpp"
#include "ldpc/sim/link_trials.hpp"
#include "ldpc/sim/results.hpp"

namespace tercet::ldpc {
namespace {

struct LinkCase {
  const char* name;
  LinkOptions options;
  double point;  ///< Es/N0 or a probability, at which some frames fail.
  std::uint32_t frames;
};

LinkOptions small_blocks(std::uint32_t payload, Modulation modulation, std::uint32_t sent, std::vector<int> harq) {
  return {.modulation = modulation,
          .sent_bits = sent,
          .standard = {.payload_bits = payload, .target_rate = 0.25, .rnti = 4321, .harq = std::move(harq)}};
}

LinkOptions under(Channel channel, std::uint32_t fading_block, LinkOptions options) {
  options.channel = channel;
  options.fading_block = fading_block;
  return options;
}

SimulationOptions link_run(const LinkCase& test) {
  SimulationOptions options = helpers::run_of(helpers::decoder_of(Rule::oms, Schedule::layered, Precision::f32, 8),
                                              test.point, test.frames, Link(test.name, test.options).options());
  if (options.axis != Axis::probability) options.axis = Axis::esn0_db;
  return options;
}

PointResult link_point(const LinkCase& test, const Execution& execution) {
  return simulate(Link(test.name, test.options), link_run(test), execution).points.at(0);
}

class LinkTrialsOnDevice : public testing::BackendTest {};
TERCET_TEST_BACKENDS(LinkTrialsOnDevice, tuned_backends);

// Devices round the noise in their own ways, which may turn a frame that is on the edge, and no more.
TEST_P(LinkTrialsOnDevice, CountWhatTheReferenceCounts) {
  const std::vector<LinkCase> cases{
      {"nr-tb", small_blocks(40, Modulation::qpsk, 80, {0, 2, 3, 1}), -1, 150},
      {"nr-tb", small_blocks(3901, Modulation::qpsk, 5202, {0, 2}), 4.6, 21},
      {"nr-tb", under(Channel::rayleigh, 0, small_blocks(3901, Modulation::qam16, 5204, {0, 3, 1})), 9, 19},
      {"wifi-ht", under(Channel::rayleigh, 7, {.standard = {.mcs = 5, .bytes = 201}}), 17.5, 37},
      {"wifi-vht", under(Channel::bsc, 1, {.standard = {.mcs = 0, .bytes = 130}}), 0.07, 37},
      {"dvbs2x-bpsks-1/5-short", {}, -8.2, 5},
      {"dvbs2-8psk-8/9-short", {}, 10.6, 5},
      {"ccsds-c2-8160", {}, 2.85, 5}};
  for (const LinkCase& test : cases) {
    SCOPED_TRACE(std::string(test.name) + " at " + std::to_string(test.point));
    const Experiment experiment(Link(test.name, test.options).code(), link_run(test));
    const Point point = experiment.point(test.point);
    const FrameRange frames{.first = (std::uint64_t{1} << 32) - 3, .count = test.frames};
    const auto run_on = [&](const Device& device) {
      return make_trials(experiment, device, 1, 1).front()->run(point, frames, {});
    };
    const Tally known = run_on(select_devices(helpers::on_device("reference")).front());
    const Tally found = run_on(device());
    prove_trials(*make_trials(experiment, device(), 1, 1).front(), experiment);
    EXPECT_GT(known.link.block_errors, 0U);
    EXPECT_NEAR(found.link.block_errors, known.link.block_errors, 1);
    EXPECT_NEAR(found.link.transmissions, known.link.transmissions, 1);
    EXPECT_NEAR(found.link.rejected_frames, known.link.rejected_frames, 1);
    for (std::size_t round = 0; round < known.link.errors_after.size(); ++round) {
      EXPECT_NEAR(found.link.errors_after.at(round), known.link.errors_after[round], 1);
    }
    const auto is_found = [&](const Failure& failure) {
      return std::ranges::count(found.failures, failure.offset, &Failure::offset) == 1;
    };
    EXPECT_NEAR(std::ranges::count_if(known.failures, is_found), known.failures.size(), 1);
  }
}

class SmallLinkTrials : public testing::BackendTest {};
TERCET_TEST_BACKENDS(SmallLinkTrials, gpu_backends);

TEST_P(SmallLinkTrials, ProveThemselvesAndRetransmit) {
  const LinkCase test{"nr-tb", small_blocks(8, Modulation::qpsk, 30, {2, 0}), 15, 2};
  const PointResult point = link_point(test, execution());
  EXPECT_THAT(point.link.errors_after, ::testing::ElementsAre(2, 0));
  EXPECT_EQ(point.link.transmissions, 4U);
}

// The simulation judges by the errors alone, and makes earlier transmissions again. A receiver does neither.
TEST(LinkSimulation, CountsWhatAReceiverWithASoftBufferGets) {
  const LinkCase test{"nr-tb", small_blocks(3901, Modulation::qpsk, 5202, {0, 2, 1}), 0.1, 12};
  const Link link(test.name, test.options);
  const SimulationOptions options = link_run(test);
  const Experiment experiment(link.code(), options);
  const FramePlan& plan = *experiment.frame_plan();
  const ChannelPoint point = experiment.point(test.point).channel;
  const std::unique_ptr<BlockLink> channel = make_reference_block_link(plan);
  channel->begin(point, {0, test.frames});

  LinkCounts counts{.errors_after = {0, 0, 0}};
  LinkDecoder decoder(link, options.decoder, helpers::on_device("cpu", 1));
  const std::vector<std::uint8_t>& flips = plan.layout.sent_scrambler;
  for (std::uint32_t frame = 0; frame < test.frames; ++frame) {
    const std::vector<std::uint8_t> places = reference_frame(plan, point, frame);
    std::vector<std::uint8_t> payload;
    for (const std::uint32_t place : plan.channel.data_columns) payload.push_back(places[place]);
    SoftBuffer buffer(link);
    DecodedFrames decoded{.passed = {0}};
    for (std::size_t round = 0; round < 3; ++round) {
      if (decoded.passed[0] == 0) {
        // What this transmission adds to the sums. None of them sends a bit twice.
        const std::vector<BlockId> blocks{{frame, 0}, {frame, 1}};
        const std::span<const float> sums = channel->send(round, blocks).llrs({0, 2});
        const std::vector<float> before = buffer.values();
        const std::size_t skipped = link.code().punctured().size();
        std::vector<float> llrs;
        for (const SentBit bit : std::span(plan.layout.sent).subspan(round * link.sent_bits(), link.sent_bits())) {
          const float gain = sums[bit.block * sums.size() / 2 + bit.column] -
                             before[bit.block * before.size() / 2 + bit.column - skipped];
          llrs.push_back(flips[llrs.size()] != 0 ? -gain : gain);
        }
        buffer.add(link.retransmission({test.options.standard.harq[round]}), llrs);
        decoded = decoder.decode(buffer);
        ++counts.transmissions;
      }
      if (decoded.payloads != payload) ++counts.errors_after[round];
    }
  }
  const PointResult simulated = link_point(test, helpers::on_device("reference"));
  EXPECT_EQ(simulated.link.errors_after, counts.errors_after);
  EXPECT_EQ(simulated.link.transmissions, counts.transmissions);
  EXPECT_GT(counts.errors_after[1], 0U);
  EXPECT_LT(counts.errors_after[1], test.frames);
}

TEST(LinkSimulation, WrongPayloadsThatPassAreCountedBesideTheVerdict) {
  // The CRC passes one wrong word in 65,536.
  LinkCase test{"nr-tb", small_blocks(24, Modulation::qpsk, 60, {}), -10, 600'000};
  const PointResult point = link_point(test, helpers::on_device("cpu"));
  EXPECT_GT(point.undetected_errors, 0U);
  EXPECT_LT(point.undetected_errors, 30U);
  EXPECT_EQ(point.link.rejected_frames + point.undetected_errors, point.frames);

  const Link two("nr-tb", small_blocks(3901, Modulation::qpsk, 5202, {}));
  const auto accepts = [&](const std::vector<BlockFault>& faults) {
    return judge_frame(layout_of(two), faults).accepted;
  };
  EXPECT_TRUE(accepts({{.wrong = 9, .frame_syndrome = 5}, {.wrong = 9, .frame_syndrome = 5}}));
  EXPECT_FALSE(accepts({{.wrong = 9, .frame_syndrome = 5}}));
  EXPECT_FALSE(accepts({{.wrong = 9, .block_syndrome = 1}}));
  EXPECT_FALSE(accepts({{.wrong = 9, .all_zero = true}}));
  const Link dvb("dvbs2-qpsk-1/4-short");
  EXPECT_EQ(judge_frame(layout_of(dvb), {{{.wrong = 12, .wrong_payload = 11}}}).bit_errors, 0U);
  EXPECT_EQ(judge_frame(layout_of(dvb), {{{.wrong = 13, .wrong_payload = 11}}}).bit_errors, 11U);
}

TEST(LinkSimulation, AVersionThatSaysNothingIsRejected) {
  LinkOptions options = small_blocks(1000, Modulation::qpsk, 1100, {2, 0});
  options.standard.target_rate = 0.9;
  const PointResult point = link_point({"nr-tb", options, 15, 20}, helpers::on_device("cpu"));
  EXPECT_THAT(point.link.errors_after, ::testing::ElementsAre(20, 0));
  EXPECT_EQ(point.mean_transmissions(), 2);
  EXPECT_DOUBLE_EQ(point.throughput({.sent_bits = 1100, .link = options}), 1000.0 / 1100);
}

TEST(LinkSimulation, CountsDoNotDependOnThreadsAndSurviveTheirFile) {
  const LinkCase test{"nr-tb", small_blocks(100, Modulation::qam16, 200, {0, 2, 3}), 0.5, 700};
  const Link link(test.name, test.options);
  const Results run = simulate(link, link_run(test), helpers::on_device("cpu", 1));
  const PointResult other = link_point(test, helpers::on_device("cpu", 3));
  EXPECT_EQ(helpers::counts_of(run.points[0]), helpers::counts_of(other));
  EXPECT_EQ(run.points[0].link, other.link);
  const Results read = parse_results(format_results(run), "run");
  EXPECT_EQ(read.conditions, run.conditions);
  EXPECT_EQ(read.points.at(0).link, other.link);
}

}  // namespace
}  // namespace tercet::ldpc
