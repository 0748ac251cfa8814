#include <random>
#include <thread>

#include "ldpc/helpers.hpp"
#include "runtime/gpu.hpp"

namespace tercet::ldpc::helpers {
namespace {

class DeviceArrays : public testing::BackendTest {};
TERCET_TEST_BACKENDS(DeviceArrays, gpu_backends);

std::vector<float> mostly_positive_llrs(std::size_t count, std::minstd_rand& random) {
  std::vector<float> llrs(count);
  for (float& llr : llrs) llr = static_cast<float>(random() % 1000) / 100 - 2;
  return llrs;
}

// Three and a half times the half of a pinned buffer, in and out.
TEST_P(DeviceArrays, PassWholeThroughThePinnedBuffers) {
  const Code code = Code::standard("wifi-648-1/2");
  std::minstd_rand random(3);
  const std::vector<float> llrs = mostly_positive_llrs(std::size_t{1400} * code.n(), random);
  const DecoderOptions decoder = decoder_of(Rule::ms, Schedule::layered, Precision::f32, 1);
  const Decoded expected = decode_all(code, decoder, on_device("cpu"), llrs);
  const Decoded made = decode_all(code, decoder, execution(), llrs);
  EXPECT_TRUE(made.bits == expected.bits);
  EXPECT_TRUE(made.posteriors == expected.posteriors);
}

// The host's recheck must not take them for the LLRs.
TEST_P(DeviceArrays, PosteriorsMayReplaceTheLlrs) {
  const Code code = Code::standard("wifi-648-1/2");
  std::minstd_rand random(4);
  std::vector<float> values = mostly_positive_llrs(std::size_t{5} * code.n(), random);
  const DecoderOptions decoder = decoder_of(Rule::ms, Schedule::layered, Precision::f32, 1);
  const Decoded expected = decode_all(code, decoder, on_device("cpu"), values);
  Decoder(code, decoder, execution()).decode(values, {.posteriors = values});
  EXPECT_TRUE(values == expected.posteriors);
}

// Each has a workspace of its own. The first batch of each needs no ticket, and the second fills the device thrice.
TEST_P(DeviceArrays, StreamsDecodeSideBySideOnASpecialisedKernel) {
  if (!open_gpu(device()).traits().can_specialise) GTEST_SKIP() << "no run-time compiler";
  const Code code = Code::standard("nr-bg2-z2");
  DecoderOptions options = decoder_of(Rule::nms, Schedule::layered, Precision::f32, 3);
  options.factors = {0.5, 0.75};
  const Experiment experiment(code, run_of(options, 1, 1));
  const ArrayDecoders streams = make_array_decoders(experiment.job(), device(), 6, 1, "circulant");
  const std::size_t slots = streams[0]->batch_sizes(true).least;
  const auto decode = [&](ArrayDecoder& stream, unsigned seed) {
    std::minstd_rand random(seed);
    for (const std::size_t frames : {slots / 2 + 1, 2 * slots + 3}) {
      const std::vector<float> llrs = mostly_positive_llrs(frames * code.n(), random);
      Decoded made(frames, code.n());
      stream.decode(experiment.point(1).arithmetic, {.frames = frames, .floats = llrs, .output = made.output()}, {});
      const Decoded expected = decode_all(code, options, on_device("cpu"), llrs);
      EXPECT_TRUE(made.posteriors == expected.posteriors && made.iterations == expected.iterations) << frames;
    }
  };
  std::vector<std::jthread> threads;
  for (const auto& stream : streams) threads.emplace_back(decode, std::ref(*stream), threads.size() + 1);
}

}  // namespace
}  // namespace tercet::ldpc::helpers
