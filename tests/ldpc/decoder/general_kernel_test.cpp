// What is particular to the general kernels. The conformance tests hold them to every rule and precision.
#include <numeric>

#include "ldpc/decoder/device_decoder.hpp"
#include "ldpc/decoder/gpu/general_steps.hpp"
#include "ldpc/helpers.hpp"
#include "ldpc/options/decoder_options.hpp"
#include "tercet/ldpc/matrices.hpp"

namespace tercet::ldpc::helpers {
namespace {

/// A device with little memory free, which keeps account of what is taken.
class WatchedGpu final : public Gpu {
 public:
  WatchedGpu(Gpu& real, std::uint64_t free) : real_(real), free_(free) {}

  [[nodiscard]] const Device& device() const override { return real_.device(); }
  [[nodiscard]] const GpuTraits& traits() const override { return real_.traits(); }
  [[nodiscard]] std::uint64_t free_bytes() const override { return free_; }
  Buffer allocate(std::size_t bytes) override {
    ++allocations;
    allocated_bytes += bytes;
    return real_.allocate(bytes);
  }
  PinnedBuffer allocate_pinned(std::size_t bytes) override { return real_.allocate_pinned(bytes); }
  Buffer borrow(const void* address, std::size_t bytes) override { return real_.borrow(address, bytes); }
  std::unique_ptr<Stream> make_stream() override { return real_.make_stream(); }
  const Program& load(const KernelSource& source, std::string_view text) override { return real_.load(source, text); }
  std::shared_ptr<Build> build(const KernelSource& source, std::string_view text) override {
    return real_.build(source, text);
  }
  bool is_built(const KernelSource& source, std::string_view text) override { return real_.is_built(source, text); }

  std::size_t allocations = 0;
  std::size_t allocated_bytes = 0;

 private:
  Gpu& real_;
  std::uint64_t free_;
};

/// Rows of 2 to 29 ones on a staircase that is broken once, and a row of one.
Code staircase_code() {
  constexpr std::uint32_t kRows = 60;
  constexpr std::uint32_t kData = 199;
  std::vector<Entry> ones{{kRows, 5}};
  std::uint32_t next = 0;
  for (std::uint32_t row = 0; row < kRows; ++row) {
    const std::uint32_t degree = row % 20 == 7 ? 27 : row % 9;
    for (std::uint32_t edge = 0; edge < degree; ++edge) ones.push_back({row, next++ * 71 % kData});
    if (row != 0 && row != 33) ones.push_back({row, kData + row - 1});
    ones.push_back({row, kData + row});
  }
  return Code::from_entries(kRows + 1, kData + kRows, ones);
}

class GeneralKernel : public testing::BackendTest {
 protected:
  /// Decodes the same frames twice, and compares the second time with the reference.
  void expect_reference(const Code& code, const DecoderOptions& decoder, double ebn0_db, std::uint32_t frames,
                        std::uint64_t free_bytes = 1 << 30) {
    SCOPED_TRACE(describe(decoder));
    const Experiment experiment(code, run_of(decoder, ebn0_db, 1));
    const Point point = experiment.point(ebn0_db);
    const auto reference = stages_on(experiment, reference_device());
    const std::vector<float> llrs = reference->receive(point, {0, frames});
    Decoded expected(frames, code.n());
    reference->decode(point.arithmetic, llrs, expected.output());

    Gpu& real = open_gpu(device());
    WatchedGpu gpu(real, free_bytes);
    const auto general = offer(*experiment.job(), gpu::hardware_of(device(), gpu.traits()), true)->start(gpu);
    Decoded made(frames, code.n());
    gpu::DeviceBatch batch{.frames = frames, .output_columns = code.n(), .output_stride = code.n()};
    batch.llrs = real.upload(llrs);
    const auto stream = real.make_stream();
    general->decode(*stream, point.arithmetic, batch);
    EXPECT_LE(gpu.allocated_bytes, free_bytes / 2);
    const std::size_t allocations = gpu.allocations;

    batch.posteriors = real.upload(made.posteriors);
    batch.iterations = real.upload(made.iterations);
    batch.converged = real.upload(made.converged);
    general->decode(*stream, point.arithmetic, batch);
    stream->download(made.posteriors.data(), batch.posteriors, 0, batch.posteriors.bytes);
    stream->download(made.iterations.data(), batch.iterations, 0, batch.iterations.bytes);
    stream->download(made.converged.data(), batch.converged, 0, batch.converged.bytes);
    stream->wait();
    EXPECT_EQ(gpu.allocations, allocations);
    EXPECT_EQ(made.iterations, expected.iterations);
    EXPECT_EQ(made.converged, expected.converged);
    EXPECT_TRUE(made.posteriors == expected.posteriors);
  }

  decltype(&gpu::offer_general) offer = gpu::offer_general;
};
TERCET_TEST_BACKENDS(GeneralKernel, gpu_backends);

TEST_P(GeneralKernel, TakesAStaircaseInChains) {
  const Code code = staircase_code();
  for (const Rule rule : {Rule::nms, Rule::scms}) {
    const DecoderOptions decoder =
        decoder_of(rule, Schedule::layered, rule == Rule::nms ? Precision::i8 : Precision::f32, 6);
    ASSERT_TRUE(gpu::GeneralSteps(*Experiment(code, run_of(decoder, 6, 1)).job(), 8, false).has_chains());
    expect_reference(code, decoder, 6, 21);
  }
}

TEST_P(GeneralKernel, CompressesTheMessagesOfShortAndLongRows) {
  if (!open_gpu(device()).traits().can_specialise) GTEST_SKIP() << "no NVRTC";
  offer = gpu::offer_streaming;
  const auto expect_compressed = [&](const Code& code, const DecoderOptions& decoder) {
    ASSERT_TRUE(gpu::GeneralSteps(*Experiment(code, run_of(decoder, 3, 1)).job(), 8, true).compresses());
    expect_reference(code, decoder, 3, 21);
  };
  expect_compressed(staircase_code(), decoder_of(Rule::scms, Schedule::layered, Precision::f32, 6));
  DecoderOptions fast = decoder_of(Rule::oms, Schedule::layered, Precision::f16, 6);
  fast.layer_order = LayerOrder::grouped;
  expect_compressed(make_regular(120, 3, 6), fast);
}

// Most frames end early and some never, so those that run are moved together more than once.
TEST_P(GeneralKernel, KeepsTrackOfFramesThatItMoves) {
  const Code code = Code::standard("wifi-648-1/2");
  const std::uint32_t frames = device().is_gpu ? 3000 : 75;
  expect_reference(code, decoder_of(Rule::scms, Schedule::flooding, Precision::f32, 30), 1.7, frames);
  expect_reference(code, decoder_of(Rule::oms, Schedule::layered, Precision::f16, 30), 1.7, frames);
}

// Column 0 gets 100 large messages of one sign and then 100 of the other, whose sum fp16 would round.
TEST_P(GeneralKernel, AddsFixedPointMessagesExactly) {
  std::vector<Entry> ones;
  std::vector<float> llrs{1};
  for (std::uint32_t row = 0; row < 200; ++row) {
    ones.insert(ones.end(), {{row, 0}, {row, row + 1}});
    llrs.push_back(row < 100 ? 61 : -61);
  }
  DecoderOptions decoder = decoder_of(Rule::ms, Schedule::flooding, Precision::i8, 1);
  decoder.llr_bits = 8;
  decoder.llr_scale = 1;
  EXPECT_EQ(decode_all(Code::from_entries(200, 201, ones), decoder, execution(), llrs).posteriors[0], 1);
}

TEST_P(GeneralKernel, MakesDoWithTheMemoryThatIsFree) {
  // The state of all these frames would take 600 kB.
  expect_reference(Code::standard("wifi-648-1/2"), decoder_of(Rule::ms, Schedule::flooding, Precision::f32, 9), 2.5, 41,
                   300000);
}

// All of it in one launch would be more loop rounds than Mesa's llvmpipe allows.
TEST_P(GeneralKernel, RunsThousandsOfIterations) {
  DecoderOptions decoder = decoder_of(Rule::nms, Schedule::layered, Precision::f32, 4000);
  decoder.early_stop = false;
  expect_reference(make_regular(24, 3, 6), decoder, 0, 2);
}

TEST(GeneralSteps, AreShortHoweverLongTheCode) {
  std::vector<std::uint32_t> starts(3 << 18);
  std::iota(starts.begin(), starts.end(), 0U);
  for (std::uint32_t& start : starts) start *= 2;
  std::vector<std::uint32_t> columns(starts.back());
  std::iota(columns.begin(), columns.end(), 0U);
  const Code code = Code::from_rows(starts.back(), starts, columns);
  const auto job = make_decoder_job(code, resolve_options(code, {}, true));
  const gpu::GeneralSteps steps(*job, 32, false);
  std::uint64_t updated = 0;
  for (std::uint32_t index = 0; index < steps.layout().steps; ++index) {
    EXPECT_LE(steps.step(index).edges, gpu::kMostStepEdges);
    updated += steps.step(index).kind == gpu::kStepRows ? steps.step(index).edges : 0;
  }
  EXPECT_EQ(updated, code.edges());
}

}  // namespace
}  // namespace tercet::ldpc::helpers
