// The Encoder and Decoder of a link, against the code's own with the rate matcher around them.
#include <random>

#include "ldpc/helpers.hpp"
#include "runtime/gpu.hpp"

namespace tercet::ldpc::helpers {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Bits = std::vector<std::uint8_t>;

Bits random_bits(std::size_t count) {
  std::mt19937 random(count);
  Bits bits(count);
  std::ranges::generate(bits, [&] { return random() & 1; });
  return bits;
}

/// Whole numbers, about one in twenty of the wrong sign.
std::vector<float> noisy_llrs(const Bits& bits) {
  std::mt19937 random(7);
  std::vector<float> llrs;
  for (const std::uint8_t bit : bits)
    llrs.push_back(static_cast<float>((bit != 0 ? -1 : 1) * (static_cast<int>(random() % 20) - 1)));
  return llrs;
}

Bits packed_frames(const Bits& bits, std::size_t length) {
  const std::size_t bytes = (length + 7) / 8;
  Bits packed(bits.size() / length * bytes);
  for (std::size_t i = 0; i < bits.size(); ++i)
    packed[i / length * bytes + i % length / 8] |= bits[i] << (7 - i % length % 8);
  return packed;
}

template <class T>
std::vector<T> columns_of(const std::vector<T>& frames, std::size_t n, std::span<const std::uint32_t> columns) {
  std::vector<T> picked;
  for (std::size_t first = 0; first < frames.size(); first += n) {
    for (const std::uint32_t column : columns) picked.push_back(frames[first + column]);
  }
  return picked;
}

std::vector<std::pair<Code, LinkOptions>> sample_links() {
  const Code nr = Code::standard("nr-bg2-z7");
  return {
      {Code::standard("ccsds-tc-128-1/2"), {}},
      {Code::standard("ccsds-tc-128-1/2"), {.info_bits = 59, .sent_bits = 150, .punctured = {3, 100}}},
      {nr, {.info_bits = 53, .sent_bits = 110}},
      {nr, {.modulation = Modulation::qam16, .info_bits = 53, .sent_bits = 800}},
      {nr,
       {.modulation = Modulation::qpsk,
        .info_bits = 53,
        .redundancy_versions = {0, 2, 3},
        .transmission_bits = {90, 20, 64}}},
      // Its information bits are not the first.
      {Code::from_rows(6, {0, 2, 4, 6}, {0, 1, 2, 3, 4, 5}), {}},
  };
}

DecoderOptions three_iterations() {
  DecoderOptions options = decoder_of(Rule::oms, Schedule::layered, Precision::i8, 3);
  options.early_stop = false;
  return options;
}

TEST(EncoderOfALink, SendsWhatTheRateMatcherSelects) {
  for (const auto& [code, link] : sample_links()) {
    const RateMatcher matcher(code, link);
    const Encoder encoder(code, link);
    const Bits messages = random_bits(std::size_t{70} * encoder.input_length());
    const Bits codewords = Encoder(code, link, {.codeword_output = true}).encode(messages);
    EXPECT_TRUE(code.is_codeword(std::span(codewords).last(code.n())));
    EXPECT_EQ(columns_of(codewords, code.n(), matcher.data_columns()), messages);
    EXPECT_THAT(columns_of(codewords, code.n(), matcher.known_columns()), Each(0));
    EXPECT_EQ(encoder.encode(messages), matcher.select(codewords));
    EXPECT_EQ(Encoder(code, link, {.packed = true}).encode(packed_frames(messages, encoder.input_length())),
              packed_frames(matcher.select(codewords), encoder.output_length()));
    EXPECT_THROW((void)encoder.encode(Bits(encoder.input_length() + 1)), UsageError);
  }
}

class LinkDecoding : public testing::BackendTest {};
TERCET_TEST_ALL_BACKENDS(LinkDecoding);
class LinkDecodingSmall : public LinkDecoding {};
TERCET_TEST_BACKENDS(LinkDecodingSmall, gpu_backends);

void expect_like_whole_words(const Code& code, const LinkOptions& link, std::size_t frames,
                             const Execution& execution) {
  const RateMatcher matcher(code, link);
  const Encoder encoder(code, link);
  const std::size_t k = encoder.input_length();
  const std::vector<float> quarters = noisy_llrs(encoder.encode(random_bits(frames * k)));
  std::vector<float> llrs = quarters;
  for (float& llr : llrs) llr /= 4;
  const Decoded whole = decode_all(code, three_iterations(), on_device("reference", 1), matcher.combine(llrs));
  const std::vector<float> posteriors = columns_of(whole.posteriors, code.n(), matcher.data_columns());

  Decoded plain(frames, k);
  Decoder::for_link(code, link, three_iterations(), {}, execution).decode(llrs, plain.output());
  EXPECT_EQ(plain.bits, columns_of(whole.bits, code.n(), matcher.data_columns()));
  EXPECT_EQ(plain.posteriors, posteriors);

  std::vector<std::int8_t> bytes;
  for (const float quarter : quarters) bytes.push_back(static_cast<std::int8_t>(-quarter));
  Decoded other(frames, k);
  other.bits.resize(frames * ((k + 7) / 8));
  std::vector<std::int8_t> integers(frames * k);
  DecodeOutput output = other.output();
  output.fixed_posteriors = integers;
  Decoder::for_link(code, link, three_iterations(), {.packed = true, .positive_is_one = true, .input_scale = 4},
                    execution)
      .decode_frames({.int8_llrs = bytes}, output);
  EXPECT_EQ(other.bits, packed_frames(plain.bits, k));
  EXPECT_EQ(other.converged, plain.converged);
  for (std::size_t i = 0; i < posteriors.size(); ++i) {
    ASSERT_EQ(other.posteriors[i], -posteriors[i]) << i;
    ASSERT_EQ(integers[i], 4 * posteriors[i]) << i;
  }
}

TEST_P(LinkDecoding, GivesWhatWholeWordsGiveInEveryLayout) {
  for (const auto& [code, link] : sample_links()) {
    SCOPED_TRACE(code.name() + ", " + std::to_string(link.sent_bits.value_or(0)));
    expect_like_whole_words(code, link, 19, execution());
  }
}

TEST_P(LinkDecodingSmall, StaysInsideItsArrays) {
  const auto [code, link] = sample_links().at(1);
  expect_like_whole_words(code, link, 2, execution());
}

TEST_P(LinkDecoding, ALargeCallIsSharedOutAndItsFirstNanIsNamed) {
  const auto [code, link] = sample_links().at(2);
  const Bits messages = random_bits(std::size_t{53} * 1500);
  const Bits sent = Encoder(code, link).encode(messages);
  std::vector<float> llrs;
  for (const std::uint8_t bit : sent) llrs.push_back(bit != 0 ? -3 : 3);
  Decoder decoder = Decoder::for_link(code, link, fixed_nms(8), {}, execution());
  Bits bits(messages.size());
  decoder.decode(llrs, {.bits = bits});
  EXPECT_TRUE(bits == messages);
  llrs[700 * 110 + 9] = llrs.back() = NAN;
  EXPECT_THAT(message_of<InputError>([&] { decoder.decode(llrs, {.bits = bits}); }),
              HasSubstr("LLR 9 of frame 700 is"));
}

TEST_P(LinkDecoding, AFrameThatSaysTooLittleHasNotConverged) {
  const Code code = Code::standard("ccsds-tc-128-1/2");
  std::vector<float> llrs(std::size_t{3} * 128);
  std::fill_n(&llrs[128], 63, 5);
  std::fill_n(&llrs[256], 120, 5);
  EXPECT_THAT(decode_all(code, {}, execution(), llrs).converged, ElementsAre(0, 0, 1));

  // Two copies of a bit that are both certain, and differ, say nothing either.
  Decoded decoded(1, 1);
  Decoder::for_link(Code::from_rows(2, {0, 2}, {0, 1}), {.sent_bits = 4}, {}, {}, execution())
      .decode(std::vector<float>{INFINITY, 0, -INFINITY, 0}, decoded.output());
  EXPECT_THAT(decoded.posteriors, ElementsAre(0));
  EXPECT_THAT(decoded.converged, ElementsAre(0));
}

TEST_P(LinkDecoding, FindsTheWordOfAGivenSyndrome) {
  constexpr std::size_t kFrames = 5;
  const Code code = Code::standard("wifi-648-1/2");
  const Bits words = random_bits(kFrames * code.n());
  Bits syndromes(kFrames * code.m());
  for (std::size_t i = 0; i < syndromes.size(); ++i) {
    for (const std::uint32_t column : code.row(i % code.m())) syndromes[i] ^= words[i / code.m() * code.n() + column];
  }
  std::vector<float> llrs;
  for (const std::uint8_t bit : words) llrs.push_back((bit != 0) != (llrs.size() % 29 == 0) ? -3 : 3);
  for (const DecoderOptions& options : {float_spa(20), fixed_nms(20)}) {
    Decoder decoder(code, options, execution());
    Decoded decoded(kFrames, code.n());
    decoder.decode_frames({.llrs = llrs, .syndromes = syndromes}, decoded.output());
    EXPECT_TRUE(decoded.bits == words);
    EXPECT_THAT(decoded.converged, Each(1));
    decoder.decode(llrs, decoded.output());
    EXPECT_THAT(decoded.converged, Each(0));
  }

  // Bits that are certain cannot be made to fit.
  Decoder pair(Code::from_rows(2, {0, 2}, {0, 1}), decoder_of(Rule::ms, Schedule::flooding, Precision::f32, 5),
               execution());
  Decoded decoded(1, 2);
  const std::vector<float> certain(2, INFINITY);
  pair.decode_frames({.llrs = certain, .syndromes = Bits{1}}, decoded.output());
  EXPECT_THAT(decoded.converged, ElementsAre(0));
  EXPECT_THROW(pair.decode_frames({.llrs = certain, .syndromes = Bits{2}}, decoded.output()), UsageError);
}

TEST(DecoderOfALink, LeavesOutTheRowsThatWereNotSent) {
  // With every row, the parity bits that were not sent would still be undecided after one iteration.
  const Code code = Code::standard("nr-bg1-z16");
  const LinkOptions link{.sent_bits = 400};
  std::vector<float> llrs;
  for (const std::uint8_t bit : Encoder(code, link).encode(random_bits(352))) llrs.push_back(bit != 0 ? -9 : 9);
  const auto iterations = [&](const FrameLayout& layout) {
    std::uint32_t count = 0;
    Decoder::for_link(code, link, {}, layout, on_device("cpu")).decode(llrs, {.iterations = {&count, 1}});
    return count;
  };
  EXPECT_LT(iterations({}), iterations({.codeword_output = true}));
}

TEST(DecoderOfALink, WarnsOfClippingAmongTheBitsThatWereSent) {
  std::string warnings;
  Execution execution = on_device("cpu");
  execution.on_message = [&](Severity severity, std::string_view text) {
    warnings += severity == Severity::warning ? text : "";
  };
  std::vector<float> llrs(200, 1000);
  llrs[0] = -1000;
  for (const DecoderOptions& options : {DecoderOptions{}, DecoderOptions::fast()}) {
    const auto warnings_at = [&](double scale) {
      Decoder::for_link(nr_code(100, 200), {.info_bits = 100, .sent_bits = 200}, options, {.input_scale = scale},
                        execution)
          .decode(llrs, {});
      return std::exchange(warnings, "");
    };
    EXPECT_THAT(warnings_at(1), HasSubstr("100% of the LLRs are clipped"));
    EXPECT_EQ(warnings_at(250), "");
  }
}

class LinkInCudaMemory : public testing::BackendTest {};
INSTANTIATE_TEST_SUITE_P(Every, LinkInCudaMemory, ::testing::Values("cuda"),
                         [](const auto& instance) { return instance.param; });

TEST_P(LinkInCudaMemory, EncodesAndDecodesAsOnTheHost) {
  constexpr std::size_t kFrames = 100;
  Gpu& gpu = open_gpu(device());
  const auto on_card = [](const Buffer& buffer) {
    return std::span(static_cast<std::uint8_t*>(buffer.handle.get()), buffer.bytes);
  };
  const auto fetched = [&](const Buffer& buffer) {
    Bits bytes(buffer.bytes);
    gpu.make_stream()->download(bytes.data(), buffer, 0, bytes.size());
    return bytes;
  };
  for (const auto& [code, link] : sample_links()) {
    const Encoder plain(code, link);
    const Bits messages = random_bits(kFrames * plain.input_length());
    const std::vector<float> llrs = noisy_llrs(plain.encode(messages));
    const std::vector<std::int8_t> bytes(llrs.begin(), llrs.end());
    for (const bool packed : {false, true}) {
      const Encoder encoder(code, link, {.packed = packed});
      const Bits input = packed ? packed_frames(messages, plain.input_length()) : messages;
      const Buffer messages_on_card = gpu.upload(input);
      const Buffer sent = gpu.allocate(encoder.encode(input).size());
      encoder.encode_cuda(on_card(messages_on_card), on_card(sent));
      EXPECT_EQ(fetched(sent), encoder.encode(input));

      const FrameLayout layout{.packed = packed, .input_scale = 4};
      Bits expected(input.size());
      Decoder::for_link(code, link, three_iterations(), layout, on_device("cpu")).decode(llrs, {.bits = expected});
      const Buffer bytes_on_card = gpu.upload(bytes);
      const Buffer bits = gpu.allocate(input.size());
      Decoder::for_link(code, link, three_iterations(), layout, execution())
          .decode_frames({.int8_llrs = {static_cast<const std::int8_t*>(bytes_on_card.handle.get()), bytes.size()},
                          .in_cuda_memory = true},
                         {.bits = on_card(bits)});
      EXPECT_EQ(fetched(bits), expected);
    }
  }
}

}  // namespace
}  // namespace tercet::ldpc::helpers
