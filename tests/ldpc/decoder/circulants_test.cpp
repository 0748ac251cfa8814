// The CPU's one-frame decoder against its frame-per-lane one, which the other suites hold against the reference.
#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "ldpc/code/layers.hpp"
#include "ldpc/decoder/frames_in_memory.hpp"
#include "ldpc/decoder/host_decoder.hpp"
#include "ldpc/helpers.hpp"
#include "runtime/simd.hpp"
#include "support/backends.hpp"

namespace tercet::ldpc {
namespace {

class LdpcCirculants : public testing::BackendTest {};
TERCET_TEST_BACKENDS(LdpcCirculants, cpu_backends);

/// Four block rows, of which one is empty, and eight block columns of degree 0 to 3. With `sums`, some blocks hold two
/// or three circulants.
Code random_circulants(std::uint32_t z, bool sums, std::mt19937& random) {
  QuasiCyclic blocks{z, 4, 8, {}};
  std::vector<std::uint32_t> shifts(z);
  std::iota(shifts.begin(), shifts.end(), 0U);
  for (const std::uint32_t row : {0, 1, 3}) {
    for (std::uint32_t column = 1; column < 8; ++column) {
      std::shuffle(shifts.begin() + (random() % 4 == 0 ? 1 : 0), shifts.end(), random);
      const std::uint32_t count =
          sums && column % 4 == row % 2 + 1 ? 2 + column / 6 : static_cast<std::uint32_t>(column > row);
      for (std::uint32_t i = 0; i < count; ++i) blocks.circulants.push_back({row, column, shifts[i]});
    }
  }
  return Code::from_circulants(blocks);
}

/// DVB's construction in small. The first row, which lacks an entry, meets one block twice.
Code three_group_dvb_code() {
  constexpr std::uint32_t kStep = 3;
  constexpr std::uint32_t kRows = kStep * kDvbGroup;
  const std::vector<std::vector<std::uint32_t>> addresses{{0, 333, 7, 500}, {30, 61, 1079}, {900, 2, 5, 4}};
  const auto k = static_cast<std::uint32_t>(addresses.size() * kDvbGroup);
  std::vector<Entry> ones;
  for (std::uint32_t column = 0; column < k; ++column) {
    for (const std::uint32_t address : addresses[column / kDvbGroup])
      ones.push_back({(address + column * kStep) % kRows, column});
  }
  for (std::uint32_t row = 0; row < kRows; ++row) {
    if (row > 0) ones.push_back({row, k + row - 1});
    ones.push_back({row, k + row});
  }
  return Code::from_entries(kRows, k + kRows, ones);
}

/// Noise; and a codeword whose last bit is 1, with erasures, known bits and a few weak errors.
std::vector<float> two_test_frames(const Code& code, std::mt19937& random) {
  std::vector<std::uint8_t> codeword;
  do {
    std::vector<std::uint8_t> message(code.k());
    std::ranges::generate(message, [&] { return random() % 2; });
    codeword = code.encode(message);
  } while (codeword.back() == 0);
  std::vector<float> llrs(code.n());
  std::ranges::generate(llrs, [&] { return std::normal_distribution<float>(0, 5)(random); });
  for (const std::uint8_t bit : codeword) {
    const auto draw = random() % 200;
    llrs.push_back((bit != 0 ? -1.0F : 1.0F) * (draw < 3 ? std::array{0.0F, INFINITY, -0.7F}[draw] : 3 + 0.02F * draw));
  }
  return llrs;
}

/// Returns how many frames converged.
int expect_the_same_bits(const Code& code, DecoderOptions options, const std::vector<float>& llrs) {
  if (options.schedule == Schedule::layered) options.layer_order = LayerOrder::grouped;
  if (options.rule == Rule::nms && options.precision != Precision::f32) options.factors = {0.5, 0.875, 0.75};
  const DecoderOptions resolved = resolve_options(code, options, false);
  SCOPED_TRACE(describe(resolved));
  const auto job = make_decoder_job(code, resolved, options.rule == Rule::ms);
  const auto decode = [&](const HostOffer& offer) {
    helpers::Decoded decoded(llrs.size() / code.n(), code.n());
    FramesInMemory frames(llrs, code.n());
    offer.start()->decode(make_arithmetic(resolved), frames.batch_into(decoded.output()));
    return decoded;
  };
  const std::optional<HostOffer> offer = offer_circulants(*job);
  EXPECT_TRUE(offer || !is_min_sum(options.rule));
  if (!offer) return 0;
  const helpers::Decoded found = decode(*offer);
  const helpers::Decoded wanted = decode(*offer_lanes(*job));
  EXPECT_TRUE(found.posteriors == wanted.posteriors && found.bits == wanted.bits);
  EXPECT_EQ(found.iterations, wanted.iterations);
  EXPECT_EQ(found.converged, wanted.converged);
  return found.converged[0] + found.converged[1];
}

TEST_P(LdpcCirculants, EveryDecoderGivesTheSameBitsAtEveryBlockSize) {
  std::mt19937 random(1);
  std::vector<Code> codes{three_group_dvb_code(), random_circulants(17, true, random),
                          random_circulants(70, true, random)};
  for (const std::uint32_t z : {16, 27, 64, 81}) codes.push_back(random_circulants(z, false, random));
  for (const Code& code : codes) {
    SCOPED_TRACE(code.n());
    const std::vector<float> llrs = two_test_frames(code, random);
    int converged = 0;
    for (const DecoderOptions& options : helpers::every_decoder(4))
      converged += expect_the_same_bits(code, options, llrs);
    EXPECT_GT(converged, 0);
  }
}

TEST_P(LdpcCirculants, ASimulationCountsTheSame) {
  for (const LinkOptions& link : {LinkOptions{}, helpers::link_of(Modulation::qpsk)}) {
    const Experiment experiment(Code::standard("nr-bg2-z5"), {.decoder = helpers::fixed_nms(8), .link = link});
    const auto failures = [&](const std::string& kind) {
      const Tally tally = helpers::stages_on(experiment, device(), kind)->simulate(experiment.point(1), {59, 40});
      EXPECT_TRUE(tally.decoder.starts_with(kind));
      std::vector<std::uint64_t> numbers(40);
      for (const Failure& failure : tally.failures) numbers[failure.offset] = failure.bit_errors;
      return std::pair(numbers, tally.iteration_histogram);
    };
    EXPECT_EQ(failures("circulants"), failures("lanes"));
  }
}

TEST(LdpcCpuKinds, OneFrameOrALongCodeGoesAcrossTheLanes) {
  if (simd_target() == SimdTarget::portable) GTEST_SKIP() << "no SIMD";
  const auto kind = [](const char* name, const DecoderOptions& options, double frames) {
    const Code code = Code::standard(name);
    const auto job = make_decoder_job(code, resolve_options(code, options, false));
    return offer_circulants(*job)->seconds(frames) < offer_lanes(*job)->seconds(frames) ? "circulants" : "lanes";
  };
  EXPECT_STREQ(kind("wifi-648-1/2", DecoderOptions::fast(), 1), "circulants");
  EXPECT_STREQ(kind("wifi-648-1/2", DecoderOptions::fast(), 1024), "lanes");
  EXPECT_STREQ(kind("nr-bg1-z384", {}, 1024), "circulants");
  EXPECT_STREQ(kind("dvbs2-64800-1/2", DecoderOptions::fast(), 1024), "circulants");
}

// Sum-product rounds otherwise on DVB, so there the one-frame decoder takes every batch.
TEST(LdpcCpuKinds, MeasuredTimesSettleACloseChoice) {
  // Offer 0 is estimated to take 10 ms, and takes 21.
  const auto choices = [](double other_estimate, double other_seconds) {
    const std::vector<HostOffer> offers{{.seconds = [](double) { return 0.01; }},
                                        {.seconds = [=](double) { return other_estimate; }}};
    OfferChoice choice(offers);
    std::string made;
    while (made.size() < 14) {
      const std::size_t index = choice.choose(64);
      choice.record(index, 64, index == 0 ? 0.021 : other_seconds);
      made += std::to_string(index);
    }
    return made;
  };
  EXPECT_EQ(choices(0.015, 0.015), "00000010101111");
  EXPECT_EQ(choices(0.015, 0.025), "00000010101000");
  EXPECT_EQ(choices(0.03, 0.015), "00000000000000");
}

TEST(LdpcCpuKinds, SumProductOnDvbFollowsTheReferenceWhateverTheBatch) {
  const Code code = Code::standard("dvbs2-16200-8/9");
  std::mt19937 random(2);
  const std::vector<float> llrs = two_test_frames(code, random);
  for (const DecoderOptions& options :
       {DecoderOptions{.iterations = 2},
        DecoderOptions{.schedule = Schedule::layered, .layer_order = LayerOrder::grouped, .iterations = 2}}) {
    EXPECT_EQ(offer_circulants(*make_decoder_job(code, resolve_options(code, options, false)))->seconds(1e6), 0);
    const std::vector<float> found = helpers::decode_all(code, options, helpers::on_device("cpu", 1), llrs).posteriors;
    const std::vector<float> wanted = helpers::decode_all(code, options, {.device = "reference"}, llrs).posteriors;
    for (std::size_t i = 0; i < llrs.size(); ++i)
      ASSERT_NEAR(found[i], wanted[i], 2e-3 + 1e-3 * std::abs(wanted[i])) << i;
  }
}

}  // namespace
}  // namespace tercet::ldpc
