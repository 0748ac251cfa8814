// The node and edge layouts against the reference, and the encoder's kernels against the host's.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "ldpc/code/gpu_encoder.hpp"
#include "ldpc/decoder/device_decoder.hpp"
#include "ldpc/helpers.hpp"
#include "support/backends.hpp"
#include "tercet/ldpc/matrices.hpp"

namespace tercet::ldpc {
namespace {

class PaperLayouts : public tercet::testing::BackendTest {
 protected:
  // Both layouts must receive, decode and count as the reference does.
  void expect_like_reference(const Code& code, SimulationOptions options, double value, FrameRange frames) {
    const Experiment plain(code, options);
    const Point point = plain.point(value);
    const auto reference = helpers::stages_on(plain, reference_device());
    const auto llrs = reference->receive(point, frames);
    const Decoded wanted = decode(*reference, point, llrs, frames);
    const Tally wanted_tally = reference->simulate(point, frames);
    EXPECT_FALSE(wanted_tally.failures.empty());
    EXPECT_LT(wanted_tally.failures.size(), frames.count);

    for (const Layout layout : {Layout::node, Layout::edge}) {
      options.decoder.layout = layout;
      const auto stages = helpers::stages_on(Experiment(code, options), device());
      expect_close(stages->receive(point, frames), llrs);
      const Decoded got = decode(*stages, point, llrs, frames);
      expect_close(got.posteriors, wanted.posteriors);
      EXPECT_EQ(got.iterations, wanted.iterations);
      EXPECT_EQ(got.converged, wanted.converged);
      const Tally tally = stages->simulate(point, frames);
      EXPECT_THAT(tally.decoder, ::testing::StartsWith(name_of(layout)));
      EXPECT_EQ(tally.iteration_histogram, wanted_tally.iteration_histogram);
      EXPECT_EQ(errors_by_frame(tally), errors_by_frame(wanted_tally));
    }
  }

 private:
  struct Decoded {
    std::vector<float> posteriors;
    std::vector<std::uint32_t> iterations;
    std::vector<std::uint8_t> converged;
  };

  static Decoded decode(helpers::Stages& stages, const Point& point, const std::vector<float>& llrs,
                        FrameRange frames) {
    Decoded out{llrs, std::vector<std::uint32_t>(frames.count), std::vector<std::uint8_t>(frames.count)};
    stages.decode(point.arithmetic, llrs, {{}, out.posteriors, out.iterations, out.converged});
    return out;
  }

  static void expect_close(const std::vector<float>& got, const std::vector<float>& wanted) {
    ASSERT_EQ(got.size(), wanted.size());
    for (std::size_t i = 0; i < got.size(); ++i) {
      if (got[i] != wanted[i]) {
        ASSERT_NEAR(got[i], wanted[i], 0.01 + 0.002 * std::abs(wanted[i])) << i;
      }
    }
  }

  static std::map<std::uint32_t, std::pair<std::uint32_t, std::uint32_t>> errors_by_frame(const Tally& tally) {
    std::map<std::uint32_t, std::pair<std::uint32_t, std::uint32_t>> errors;
    for (const Failure& failure : tally.failures) errors[failure.offset] = {failure.bit_errors, failure.converged};
    return errors;
  }
};
TERCET_TEST_BACKENDS(PaperLayouts, gpu_backends);

class PaperLayoutsSmall : public PaperLayouts {};
TERCET_TEST_BACKENDS(PaperLayoutsSmall, gpu_backends);

TEST_P(PaperLayoutsSmall, RegularCode) {
  SimulationOptions options;
  options.decoder.iterations = 3;
  expect_like_reference(make_regular(24, 3, 6), options, 1, {(std::uint64_t{1} << 40) + 29, 6});
}

TEST_P(PaperLayouts, IrregularCodeWithFillersPuncturingAndQam) {
  SimulationOptions options;
  options.decoder.iterations = 7;
  options.link.info_bits = 72;
  options.link.sent_bits = 200;
  options.link.modulation = Modulation::qam16;
  expect_like_reference(Code::standard("nr-bg2-z8"), options, 4, {5, 70});
}

TEST_P(PaperLayouts, ErasuresStayTiesWithTheZeroWord) {
  SimulationOptions options;
  options.decoder.iterations = 6;
  options.decoder.early_stop = false;
  options.link.channel = Channel::bec;
  options.axis = Axis::probability;
  options.zero_word = true;
  expect_like_reference(make_regular(24, 3, 6), options, 0.4, {0, 40});
}

TEST_P(PaperLayoutsSmall, TheEncoderKernelsEqualTheHost) {
  const Code code = make_regular(24, 3, 6);
  constexpr std::size_t kFrames = 33;
  std::mt19937 random(8);
  std::vector<std::uint8_t> messages(kFrames * code.k());
  std::ranges::generate(messages, [&] { return random() & 1; });
  Gpu& gpu = open_gpu(device());
  const GpuEncoder encoder(gpu, code);
  std::vector<std::uint8_t> codewords(kFrames * code.n());
  const Buffer out = gpu.allocate(codewords.size());
  const Buffer in = gpu.upload(messages);
  if (device().backend == Backend::cuda) {
    code.encode_cuda({static_cast<const std::uint8_t*>(in.handle.get()), in.bytes},
                     {static_cast<std::uint8_t*>(out.handle.get()), out.bytes});
  } else {
    encoder.encode(in, out, kFrames);
  }
  gpu.make_stream()->download(codewords.data(), out, 0, codewords.size());
  EXPECT_EQ(codewords, code.encode(messages));
  messages.back() = 2;
  EXPECT_THROW(encoder.encode(gpu.upload(messages), out, kFrames), UsageError);
}

TEST(PaperGrid, HoldsAsManyWholeNodesAsFit) {
  const auto shape = [](std::uint32_t nodes, std::uint32_t degree) {
    const Grid grid = gpu::paper_grid(nodes, degree, 256);
    return std::array{grid.group_size, grid.group_size_y, grid.groups};
  };
  EXPECT_THAT(shape(1008, 3), ::testing::ElementsAre(3, 85, 12));
  EXPECT_THAT(shape(170, 3), ::testing::ElementsAre(3, 85, 2));
  EXPECT_THAT(shape(24, 6), ::testing::ElementsAre(6, 24, 1));
  EXPECT_THAT(shape(5, 300), ::testing::ElementsAre(256, 1, 5));
}

}  // namespace
}  // namespace tercet::ldpc
