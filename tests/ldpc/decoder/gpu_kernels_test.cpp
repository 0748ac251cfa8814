// A specialised kernel may take over from the general one at any moment, so the two must give the same bits.
#include <fmt/core.h>

#include <random>

#include "ldpc/decoder/device_decoder.hpp"
#include "ldpc/helpers.hpp"
#include "runtime/clock.hpp"
#include "tercet/ldpc/matrices.hpp"

namespace tercet::ldpc {
namespace {

using namespace helpers;  // NOLINT(google-build-using-namespace)
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr gpu::Hardware kHopper{.max_group_size = 1024, .shared_bytes = 227 * 1024, .multiprocessors = 132};

SimulationOptions grouped_run(Rule rule, Schedule schedule, Precision precision, double ebn0_db) {
  DecoderOptions decoder = decoder_of(rule, schedule, precision, 8);
  if (schedule == Schedule::layered) decoder.layer_order = LayerOrder::grouped;
  return run_of(decoder, ebn0_db, 1);
}

auto sorted_counts(const Tally& tally) {
  std::vector<std::array<std::uint32_t, 3>> failures;
  for (const Failure& failure : tally.failures)
    failures.push_back({failure.offset, failure.bit_errors, failure.converged});
  std::ranges::sort(failures);
  return std::pair(tally.iteration_histogram, failures);
}

class SpecialisedKernel : public tercet::testing::BackendTest {
 protected:
  /// Soft output takes a build of its own in the circulant kernel, so it is asked for only where that is the point.
  void expect_same(const Code& code, const SimulationOptions& options, const std::string& kernel, std::uint32_t frames,
                   bool soft = false) {
    const Experiment experiment(code, options, true);
    SCOPED_TRACE(fmt::format("{}, {}", code.name(), describe(experiment.conditions().decoder)));
    Gpu& gpu = open_gpu(device());
    if (!gpu.traits().can_specialise) GTEST_SKIP() << "no run-time compiler";
    const std::string kind = kernel.substr(0, kernel.find(','));
    if (gpu::device_offers(*experiment.job(), gpu::hardware_of(device(), gpu.traits()), soft, kind).empty() &&
        gpu.traits().max_shared_bytes < kHopper.shared_bytes && code.n() > 4000) {
      GTEST_SKIP() << "the device's shared memory holds no frame of " << code.name();
    }
    const auto general = stages_on(experiment, device(), "general");
    const auto special = stages_on(experiment, device(), kind);

    // On a GPU, enough frames that slots are refilled.
    const FrameRange range{77, frames + (device().is_gpu && !soft ? 2 * special->batch_sizes().least : 0)};
    const Point point = experiment.point(options.points[0]);
    const std::vector<float> llrs = general->receive(point, {range.first, frames});
    const auto decode = [&](Stages& stages, const std::string& name) {
      Decoded decoded(frames, experiment.job()->graph.n());
      if (!soft) decoded.posteriors.clear();
      EXPECT_THAT(stages.decode(point.arithmetic, llrs, decoded.output()), StartsWith(name));
      return decoded;
    };
    const Decoded expected = decode(*general, "general");
    const Decoded decoded = decode(*special, kernel);
    EXPECT_EQ(decoded.iterations, expected.iterations);
    EXPECT_EQ(decoded.converged, expected.converged);
    EXPECT_TRUE(decoded.bits == expected.bits);
    EXPECT_TRUE(decoded.posteriors == expected.posteriors);
    EXPECT_TRUE(sorted_counts(special->simulate(point, range)) == sorted_counts(general->simulate(point, range)));
  }

  /// For an offer that was made for other hardware than this.
  void expect_reference(const Experiment& experiment, const gpu::DeviceOffer& offer, double ebn0_db,
                        std::uint32_t frames, bool soft) {
    const std::uint32_t n = experiment.code().n();
    const Point point = experiment.point(ebn0_db);
    const auto reference = stages_on(experiment, reference_device());
    const std::vector<float> llrs = reference->receive(point, {0, frames});
    Decoded expected(frames, n);
    reference->decode(point.arithmetic, llrs, expected.output());

    EXPECT_GT(std::ranges::max(expected.iterations), std::ranges::min(expected.iterations));

    Gpu& gpu = open_gpu(device());
    Decoded made(frames, n);
    const gpu::DeviceBatch batch{.frames = frames,
                                 .output_columns = n,
                                 .output_stride = n,
                                 .llrs = gpu.upload(llrs),
                                 .bits = gpu.upload(made.bits),
                                 .posteriors = soft ? gpu.upload(made.posteriors) : Buffer{},
                                 .iterations = gpu.upload(made.iterations)};
    const auto stream = gpu.make_stream();
    offer.start(gpu)->decode(*stream, point.arithmetic, batch);
    stream->download(made.bits.data(), batch.bits, 0, batch.bits.bytes);
    stream->download(made.posteriors.data(), batch.posteriors, 0, batch.posteriors.bytes);
    stream->download(made.iterations.data(), batch.iterations, 0, batch.iterations.bytes);
    stream->wait();
    EXPECT_EQ(made.iterations, expected.iterations);
    EXPECT_TRUE(made.bits == expected.bits);
    EXPECT_TRUE(!soft || made.posteriors == expected.posteriors);
  }
};
TERCET_TEST_BACKENDS(SpecialisedKernel, gpu_backends);

// Block columns of every kind (in registers, shared, leaves), and lanes side by side.
Code small_circulant_code() {
  const QuasiCyclic blocks{.z = 7,
                           .block_rows = 3,
                           .block_columns = 7,
                           .circulants = {{0, 0, 1},
                                          {0, 1, 2},
                                          {0, 2, 4},
                                          {0, 4, 0},
                                          {1, 0, 3},
                                          {1, 1, 0},
                                          {1, 3, 5},
                                          {1, 4, 1},
                                          {1, 5, 0},
                                          {2, 0, 6},
                                          {2, 2, 1},
                                          {2, 3, 2},
                                          {2, 5, 3},
                                          {2, 6, 0}}};
  return Code::from_circulants(blocks);
}

TEST_P(SpecialisedKernel, SmallCirculantCodeInHalves) {
  expect_same(small_circulant_code(), grouped_run(Rule::nms, Schedule::layered, Precision::f16, 2), "circulant, 2", 41);
}

TEST_P(SpecialisedKernel, SmallCirculantCodeWithAFactorForEachIteration) {
  SimulationOptions options = grouped_run(Rule::nms, Schedule::layered, Precision::f16, 2);
  options.decoder.factors = {0.5, 1, 0.625};
  expect_same(small_circulant_code(), options, "circulant, 2", 41);
}

// The planner puts messages in registers, shared memory and global memory only where a code is large for its device.
TEST_P(SpecialisedKernel, CirculantsOfWholeWarpsWithMessagesInEveryHome) {
  QuasiCyclic blocks{.z = 64, .block_rows = 3, .block_columns = 8, .circulants = {}};
  for (std::uint32_t block = 0; block < 24; ++block) {
    if (block % 8 != 7 || block == 7) blocks.circulants.push_back({block / 8, block % 8, block * block * 5 % 64});
  }
  const Experiment experiment(Code::from_circulants(blocks),
                              grouped_run(Rule::oms, Schedule::layered, Precision::f32, 3));
  Gpu& gpu = open_gpu(device());
  if (!gpu.traits().can_specialise) GTEST_SKIP() << "no run-time compiler";
  gpu::Hardware cramped = gpu::hardware_of(device(), gpu.traits());
  cramped.is_cuda = false;
  cramped.shared_bytes = 4096;
  cramped.most_registers = 48;
  const std::optional<gpu::DeviceOffer> offer = gpu::offer_circulant(*experiment.job(), cramped, true);
  ASSERT_TRUE(offer);
  EXPECT_THAT(offer->specialisation,
              ::testing::AllOf(HasSubstr("kShared"), HasSubstr("kGlobal"), HasSubstr("PROBES 1")));
  expect_reference(experiment, *offer, 3, 9, true);
}

TEST_P(SpecialisedKernel, FloodingWithNoRoomForPosteriors) {
  const Experiment experiment(make_regular(96, 3, 6), grouped_run(Rule::scms, Schedule::flooding, Precision::i8, 3));
  const GpuTraits& traits = open_gpu(device()).traits();
  if (!traits.can_specialise) GTEST_SKIP() << "no run-time compiler";
  gpu::Hardware cramped = gpu::hardware_of(device(), traits);
  cramped.is_cuda = false;
  cramped.shared_bytes = 1950;
  EXPECT_FALSE(gpu::offer_gather(*experiment.job(), cramped, true));
  const std::optional<gpu::DeviceOffer> offer = gpu::offer_gather(*experiment.job(), cramped, false);
  ASSERT_TRUE(offer);
  EXPECT_THAT(offer->specialisation, HasSubstr("IN_PLACE 1"));
  expect_reference(experiment, *offer, 3, 19, false);
}

// Its circulants are too large for a group, so they are split.
TEST_P(SpecialisedKernel, FloodingAndSelfCorrectionOnCirculants) {
  const bool holds_257 = open_gpu(device()).traits().max_group_size >= 257;
  const QuasiCyclic blocks{.z = holds_257 ? 514U : 640U,
                           .block_rows = 2,
                           .block_columns = 4,
                           .circulants = {{0, 0, 1}, {0, 1, 513}, {0, 2, 0}, {1, 0, 77}, {1, 1, 200}, {1, 3, 5}}};
  expect_same(Code::from_circulants(blocks), grouped_run(Rule::scms, Schedule::flooding, Precision::f16, 9),
              "circulant, 2", 9);
}

TEST_P(SpecialisedKernel, SmallFloodingSumProduct) {
  expect_same(make_regular(96, 3, 6), grouped_run(Rule::spa, Schedule::flooding, Precision::f32, 2), "gather", 9, true);
}

TEST_P(SpecialisedKernel, SmallLayeredCodeWithoutStructure) {
  // Two rows to a layer keep the kernel short.
  const Code code = Code::from_rows(9, {0, 4, 7, 11, 14}, {0, 1, 2, 5, 3, 4, 6, 0, 3, 5, 7, 1, 4, 8});
  expect_same(code, grouped_run(Rule::scms, Schedule::layered, Precision::i8, 1), "gather, 2", 41, true);
}

// Six layers of unequal degree, the first of which holds a column twice.
Code small_dvb_code() {
  constexpr std::uint32_t kLayers = 6;
  constexpr std::uint32_t kRows = kLayers * kDvbGroup;
  const std::vector<std::vector<std::uint32_t>> addresses{{6, 301, 1002, 77}, {14, 903, 1600}};
  std::vector<Entry> ones;
  std::uint32_t column = 0;
  for (const auto& group : addresses) {
    for (std::uint32_t j = 0; j < kDvbGroup; ++j, ++column) {
      for (const std::uint32_t address : group) ones.push_back({(address + j * kLayers) % kRows, column});
    }
  }
  for (std::uint32_t row = 0; row < kRows; ++row) {
    ones.push_back({row, column + row});
    if (row > 0) ones.push_back({row, column + row - 1});
  }
  return Code::from_entries(kRows, column + kRows, ones);
}

TEST_P(SpecialisedKernel, SmallDvbCode) {
  if (open_gpu(device()).traits().max_group_size < kDvbGroup) GTEST_SKIP() << "the device's groups are too small";
  SimulationOptions options = grouped_run(Rule::oms, Schedule::layered, Precision::i8, 6);
  options.decoder.iterations = 2;
  expect_same(small_dvb_code(), options, "dvb, 2", 2, true);
}

TEST_P(SpecialisedKernel, DvbCodeWithRecordsInBothMemories) {
  const Experiment experiment(small_dvb_code(), grouped_run(Rule::oms, Schedule::layered, Precision::f16, 8));
  const GpuTraits& traits = open_gpu(device()).traits();
  if (!traits.can_specialise) GTEST_SKIP() << "no run-time compiler";
  gpu::Hardware cramped = gpu::hardware_of(device(), traits);
  if (cramped.max_group_size < kDvbGroup) GTEST_SKIP() << "the device's groups are too small";
  cramped.is_cuda = false;
  cramped.shared_bytes = 20000;
  const std::optional<gpu::DeviceOffer> offer = gpu::offer_dvb(*experiment.job(), cramped, true);
  ASSERT_TRUE(offer);
  EXPECT_THAT(offer->specialisation, ::testing::AllOf(HasSubstr("GLOBAL_LAYERS 4"), HasSubstr("PACK 2")));
  expect_reference(experiment, *offer, 8, 11, true);
}

TEST_P(SpecialisedKernel, StreamingInChains) {
  expect_same(small_dvb_code(), run_of(decoder_of(Rule::spa, Schedule::layered, Precision::f32, 2), 5, 1), "streaming",
              3, true);
}

TEST_P(SpecialisedKernel, EveryRuleAndPrecision) {
  TERCET_SKIP_UNLESS_FULL();
  for (const DecoderOptions& decoder : every_decoder(8)) {
    if (decoder.rule == Rule::ms) continue;
    SimulationOptions options = run_of(decoder, 2, 1);
    options.zero_word = decoder.rule == Rule::oms;
    options.decoder.early_stop = decoder.precision != Precision::f32 || decoder.rule != Rule::nms;
    expect_same(small_circulant_code(), options, "circulant", 41, decoder.rule == Rule::oms);
    expect_same(small_circulant_code(), options, "streaming", 41, true);
    if (decoder.schedule == Schedule::flooding) expect_same(small_circulant_code(), options, "gather", 41, true);
  }
}

TEST_P(SpecialisedKernel, LongCodes) {
  TERCET_SKIP_UNLESS_FULL();
  const auto fast = [](double ebn0_db) { return grouped_run(Rule::nms, Schedule::layered, Precision::f16, ebn0_db); };
  const auto accurate = [](double ebn0_db) {
    return grouped_run(Rule::spa, Schedule::flooding, Precision::f32, ebn0_db);
  };
  for (const auto& [sent_bits, ebn0_db] : {std::pair(25344, 1.5), {16896, 1.9}, {9600, 4.1}}) {
    SimulationOptions options = fast(ebn0_db);
    options.link.sent_bits = sent_bits;
    expect_same(Code::standard("nr-bg1-z384"), options, "circulant", 7);
  }
  expect_same(Code::standard("wifi-648-1/2"), fast(2), "circulant", 41);
  expect_same(Code::standard("wimax-2304-1/2"), fast(2), "circulant", 21);
  expect_same(Code::standard("dvbs2-64800-1/2"), fast(2.4), "dvb", 3);
  expect_same(make_regular(1008, 3, 6), accurate(2.5), "gather", 21);
  expect_same(make_regular(1008, 3, 6), fast(2.5), "gather", 21);
  expect_same(make_regular(8000, 3, 6), fast(2.2), "gather", 5);
  expect_same(Code::standard("ccsds-tc-512-1/2"), fast(2.8), "gather", 5);
  expect_same(Code::standard("dvbs2-16200-1/2"), grouped_run(Rule::nms, Schedule::layered, Precision::i8, 2.4), "dvb",
              5, true);
  expect_same(Code::standard("dvbs2-16200-2/3"), grouped_run(Rule::oms, Schedule::layered, Precision::f32, 2.5), "dvb",
              5);
  expect_same(Code::standard("dvbs2-64800-9/10"), fast(4.3), "dvb", 3);
  expect_same(Code::standard("nr-bg1-z384"), accurate(3), "circulant", 5);
  expect_same(Code::standard("ccsds-ar4ja-k16384-1/2"), accurate(4), "circulant", 3);
  expect_same(Code::standard("dvbs2-16200-1/2"), accurate(3), "gather", 3);
  expect_same(make_regular(8000, 3, 6), accurate(2.5), "gather", 5);
}

TEST_P(SpecialisedKernel, TakesOverInTheBackgroundOnlyInALongJob) {
  if (!device().is_gpu || !open_gpu(device()).traits().can_specialise) GTEST_SKIP() << "only on a GPU that can compile";
  // A code of its own, so that no cache has its kernel.
  const Code code = make_regular(600, 3, 6, std::random_device()());
  const Experiment experiment(code, run_of(float_spa(10), 2, 1), true);
  const Point point = experiment.point(2);
  const Tally brief = stages_on(experiment, device(), "", 500)->simulate(point, {0, 500});
  EXPECT_THAT(brief.decoder, ::testing::Not(StartsWith("gather")));

  const auto lasting = stages_on(experiment, device(), "", 1e12);
  const Stopwatch watch;
  for (Tally tally; tally.decoder != "gather";) {
    tally = lasting->simulate(point, {0, 500});
    ASSERT_TRUE(sorted_counts(tally) == sorted_counts(brief));
    ASSERT_LT(watch.seconds(), 120);
  }
}

class DeviceMemory : public tercet::testing::BackendTest {};
INSTANTIATE_TEST_SUITE_P(Every, DeviceMemory, ::testing::Values("cuda"),
                         [](const auto& instance) { return instance.param; });

TEST_P(DeviceMemory, DecodesInPlaceAndFindsANan) {
  constexpr std::uint32_t kFrames = 100;
  const Code code = Code::standard("wifi-648-1/2");
  const Experiment experiment(code, run_of(float_spa(10), 2, 1), true);
  std::vector<float> llrs = stages_on(experiment, device())->receive(experiment.point(2), {0, kFrames});
  const Decoded expected = decode_all(code, float_spa(10), execution(), llrs);

  Gpu& gpu = open_gpu(device());
  const Buffer bits = gpu.allocate(llrs.size());
  const auto decode = [&] {
    const Buffer input = gpu.upload(llrs);
    DecodeOutput output;
    output.bits = {static_cast<std::uint8_t*>(bits.handle.get()), llrs.size()};
    Decoder(code, float_spa(10), execution())
        .decode_cuda({static_cast<const float*>(input.handle.get()), llrs.size()}, output);
  };
  decode();
  std::vector<std::uint8_t> decisions(llrs.size());
  const auto stream = gpu.make_stream();
  stream->download(decisions.data(), bits, 0, decisions.size());
  stream->wait();
  EXPECT_TRUE(decisions == expected.bits);

  llrs[77 * code.n() + 123] = llrs.back() = std::nanf("");
  const std::string message = message_of<InputError>(decode);
  EXPECT_EQ(message, message_of<InputError>([&] { decode_all(code, float_spa(10), execution(), llrs); }));
  EXPECT_THAT(message, ::testing::HasSubstr("NaN"));
}

TEST(GpuPlans, EveryStandardFamilyWithSingleCirculantsHasSpecialisedKernels) {
  for (const char* name : {"wifi-648-1/2", "wifi-1944-5/6", "wimax-576-2/3a", "nr-bg1-z18", "nr-bg1-z384", "nr-bg2-z52",
                           "dvbs2-64800-1/4", "dvbs2-64800-9/10", "dvbs2x-32400-1/5"}) {
    const auto options = grouped_run(Rule::nms, Schedule::layered, Precision::f16, 2);
    const Experiment experiment(Code::standard(name), options, true);
    EXPECT_THAT(gpu::device_offers(*experiment.job(), kHopper, false).at(0).name,
                StartsWith(name[0] == 'd' ? "dvb" : "circulant"))
        << name;
  }
}

}  // namespace
}  // namespace tercet::ldpc
