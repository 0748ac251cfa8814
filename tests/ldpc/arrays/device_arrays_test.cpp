#include <random>

#include "ldpc/helpers.hpp"

namespace tercet::ldpc::helpers {
namespace {

class DeviceArrays : public testing::BackendTest {};
TERCET_TEST_BACKENDS(DeviceArrays, gpu_backends);

// Three and a half times the half of a pinned buffer, in and out.
TEST_P(DeviceArrays, PassWholeThroughThePinnedBuffers) {
  const Code code = Code::standard("wifi-648-1/2");
  std::vector<float> llrs(std::size_t{1400} * code.n());
  std::minstd_rand random(3);
  for (float& llr : llrs) llr = static_cast<float>(random() % 1000) / 100 - 2;
  const DecoderOptions decoder = decoder_of(Rule::ms, Schedule::layered, Precision::f32, 1);
  const Decoded expected = decode_all(code, decoder, on_device("cpu"), llrs);
  const Decoded made = decode_all(code, decoder, execution(), llrs);
  EXPECT_TRUE(made.bits == expected.bits);
  EXPECT_TRUE(made.posteriors == expected.posteriors);
}

}  // namespace
}  // namespace tercet::ldpc::helpers
