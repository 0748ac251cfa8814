// The standard links' transmitters and receivers, against outside programs' results and on the cases that users hit.
#include <fmt/core.h>

#include <map>
#include <random>

#include "ldpc/helpers.hpp"
#include "ldpc/link/standards/layout.hpp"
#include "support/data.hpp"

namespace tercet::ldpc {
namespace {

using helpers::message_of;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using LinkBits = std::vector<std::uint8_t>;

struct VectorRow : std::map<std::string, std::string> {
  [[nodiscard]] std::uint32_t number(const std::string& name) const { return std::stoul(at(name)); }
};

std::vector<VectorRow> link_vectors(const std::string& file) {
  const auto table = testing::read_shared_table("ldpc/links/" + file + ".tsv");
  std::vector<VectorRow> rows(table.size() - 1);
  for (std::size_t row = 1; row < table.size(); ++row) {
    for (std::size_t cell = 0; cell < table[0].size(); ++cell) rows[row - 1][table[0][cell]] = table[row].at(cell);
  }
  EXPECT_FALSE(rows.empty());
  return rows;
}

LinkBits hex_bits(std::string_view hex) {
  LinkBits bits;
  for (const char digit : hex) {
    for (int bit = 3; bit >= 0; --bit) bits.push_back((digit <= '9' ? digit - '0' : digit - 'a' + 10) >> bit & 1);
  }
  return bits;
}

LinkBits stream_of(const std::string& id, std::size_t count) {
  std::string hex;
  for (int counter = 0; 4 * hex.size() < count; ++counter) hex += sha256_hex(fmt::format("{}:{}", id, counter));
  LinkBits bits = hex_bits(hex);
  bits.resize(count);
  return bits;
}

std::string hash_of(std::span<const std::uint8_t> bits) {
  std::string digits(bits.size(), '0');
  for (std::size_t i = 0; i < bits.size(); ++i) digits[i] = static_cast<char>('0' + bits[i]);
  return sha256_hex(digits);
}

LinkBits check_bits_of(const LinearCheck& check, const LinkBits& message) {
  const CheckBits sum = check.sum(message);
  LinkBits bits;
  for (std::uint32_t j = 0; j < check.bits; ++j) bits.push_back(check_bit(sum, j));
  return bits;
}

std::uint64_t step_of(const Link& link, std::string_view name) {
  const std::vector<Field> fields = link.summary();
  const auto field = std::ranges::find(fields, name, &Field::name);
  if (field == fields.end()) throw Error(fmt::format("no {}", name));
  return std::get<std::uint64_t>(field->value);
}

LinkOptions sized_block(std::uint32_t payload, double rate_x1024, std::uint32_t qm, std::uint32_t sent,
                        int version = 0) {
  return {.modulation = square_modulation(qm),
          .sent_bits = sent,
          .redundancy_versions = {version},
          .standard = {.payload_bits = payload, .target_rate = rate_x1024 / 1024}};
}

Link transport_block(std::uint32_t payload, double rate_x1024, std::uint32_t sent, int version = 0) {
  return Link("nr-tb", sized_block(payload, rate_x1024, 2, sent, version));
}

std::vector<float> clean_llrs(const LinkBits& bits, float magnitude = 8) {
  std::vector<float> llrs;
  for (const std::uint8_t bit : bits) llrs.push_back(bit != 0 ? -magnitude : magnitude);
  return llrs;
}

LinkDecoder receiver_of(const Link& link, int iterations = 20) {
  return LinkDecoder(link, helpers::decoder_of(Rule::oms, Schedule::layered, Precision::f32, iterations),
                     helpers::on_device("cpu", 1));
}

TEST(LinkVectors, TransportBlocks) {
  TERCET_SKIP_WITHOUT_SHARED();
  for (const VectorRow& row : link_vectors("vectors/nr-transport-blocks")) {
    SCOPED_TRACE(row.at("id"));
    LinkOptions options = sized_block(row.number("a"), std::stod(row.at("rate_x1024")), row.number("qm"),
                                      row.number("g"), static_cast<int>(row.number("rv")));
    options.standard.layers = row.number("layers");
    if (row.number("tbs_lbrm") != 0) options.standard.lbrm_bits = row.number("tbs_lbrm");
    const LinkBits payload = stream_of(row.at("id"), row.number("a"));
    const Link plain("nr-tb", options);
    EXPECT_EQ(hash_of(plain.encode(payload)), row.at("coded_sha256"));
    EXPECT_EQ(check_bits_of(layout_of(plain).frame_check, payload), hex_bits(row.at("tb_crc")));
    for (const auto& [step, column] : std::map<std::string, std::string>{{"base_graph", "bg"},
                                                                         {"blocks", "c"},
                                                                         {"lifting_size", "z"},
                                                                         {"block_bits", "k_prime"},
                                                                         {"fillers", "fillers"},
                                                                         {"buffer_bits", "n_cb"},
                                                                         {"block_sent_bits", "e_short"},
                                                                         {"longer_blocks", "long_blocks"}}) {
      EXPECT_EQ(step_of(plain, step), row.number(column)) << step;
    }
    options.standard.rnti = row.number("rnti");
    options.standard.codeword_index = row.number("q");
    options.standard.scrambling_id = row.number("n_id");
    EXPECT_EQ(hash_of(Link("nr-tb", options).encode(payload)), row.at("scrambled_sha256"));
  }
}

TEST(LinkVectors, TransportBlockSizes) {
  TERCET_SKIP_WITHOUT_SHARED();
  for (const VectorRow& row : link_vectors("vectors/nr-tbs")) {
    const Link link("nr-tb", {.standard = {.mcs = row.number("mcs"),
                                           .mcs_table = row.number("table"),
                                           .prbs = row.number("prbs"),
                                           .symbols = row.number("symbols"),
                                           .overhead = row.number("overhead"),
                                           .tb_scaling = std::stod(row.at("scaling")),
                                           .layers = row.number("layers")}});
    EXPECT_EQ(link.payload_bits(), row.number("tbs")) << row.at("case");
  }
}

TEST(LinkVectors, SoftBuffers) {
  TERCET_SKIP_WITHOUT_SHARED();
  for (const VectorRow& row : link_vectors("vectors/nr-soft-buffer")) {
    SCOPED_TRACE(row.at("id"));
    const std::uint32_t block_bits = (row.number("bg") == 1 ? 22 : 10) * row.number("z") - row.number("fillers");
    LinkOptions options =
        sized_block(block_bits - (block_bits > 3840 ? 24 : 16), row.number("bg") == 1 ? 900 : 200, 1, 1);
    options.standard.lbrm_bits = (2 * row.number("n_cb") + 2) / 3;
    const Link first("nr-tb", options);
    SoftBuffer buffer(first);
    const LinkBits stream = stream_of(row.at("id"), 8 * 60000);
    auto next = stream.begin();
    for (const std::string_view transmission : split_words(row.at("transmissions"))) {
      std::vector<std::uint32_t> numbers;
      for (const std::string_view part : split(transmission, ':'))
        numbers.push_back(*parse_number<std::uint32_t>(part));
      std::vector<float> llrs(numbers[2]);
      for (float& llr : llrs) {
        int byte = 0;
        for (int bit = 0; bit < 8; ++bit) byte = 2 * byte + *next++;
        llr = static_cast<float>(byte % 15 - 7);
      }
      buffer.add(first.retransmission({static_cast<int>(numbers[0]), square_modulation(numbers[1]), numbers[2]}), llrs);
    }
    std::string bytes;
    for (const float sum : buffer.values()) bytes += static_cast<char>(static_cast<std::int8_t>(sum));
    EXPECT_EQ(sha256_hex(bytes), row.at("buffer_sha256"));
  }
}

TEST(LinkVectors, DvbFramesAndPoints) {
  TERCET_SKIP_WITHOUT_SHARED();
  std::map<std::string, std::vector<std::complex<float>>> points;
  for (const VectorRow& row : link_vectors("tables/dvb-constellations")) {
    for (const std::string_view point : split_words(row.at("points"))) {
      const auto parts = split(point, ',');
      points[row.at("constellation")].emplace_back(*parse_number<float>(parts[0]), *parse_number<float>(parts[1]));
    }
  }
  std::map<std::string, VectorRow> modes;
  for (const VectorRow& row : link_vectors("tables/dvb-modes")) modes[row.at("mode")] = row;
  const std::vector<VectorRow> rows = link_vectors("vectors/dvb-frames");
  EXPECT_EQ(rows.size(), 172U);
  for (const VectorRow& row : rows) {
    const VectorRow& mode = modes.at(row.at("mode"));
    SCOPED_TRACE(row.at("mode"));
    const Link link(row.at("mode"));
    LinkBits payload = stream_of(row.at("id"), link.payload_bits());
    const LinkBits sent = link.encode(payload);
    EXPECT_EQ(hash_of(sent), row.at("labels_sha256"));
    scramble(layout_of(link).payload_scrambler, payload);
    EXPECT_EQ(check_bits_of(layout_of(link).frame_check, payload), hex_bits(row.at("bch_parity")));

    const std::vector<std::complex<float>> symbols = Modem(link).modulate(sent);
    ASSERT_EQ(symbols.size(), mode.number("symbols"));
    const std::size_t bits = mode.number("bits");
    const auto& wanted = points.at(mode.at("constellation"));
    float worst = 0;
    for (std::size_t symbol = 0; symbol < 2000; ++symbol) {
      std::size_t label = bits == 1 ? symbol % 2 : 0;
      for (std::size_t bit = 0; bit < bits; ++bit) label = 2 * label + sent[symbol * bits + bit];
      worst = std::max(worst, std::abs(symbols[symbol] - wanted[label]));
    }
    EXPECT_LT(worst, 1e-5);
  }
}

TEST(LinkVectors, BchErrors) {
  TERCET_SKIP_WITHOUT_SHARED();
  std::optional<Link> link;
  for (const VectorRow& row : link_vectors("vectors/dvb-bch-errors")) {
    if (!link || link->name() != row.at("mode")) link.emplace(row.at("mode"));
    const LinkLayout& layout = layout_of(*link);
    LinkBits right = stream_of("word", layout.payload_bits);
    std::ranges::copy(check_bits_of(layout.frame_check, right), std::back_inserter(right));
    LinkBits damaged = right;
    for (const std::string_view bit : split(row.at("flipped"), ',')) damaged.at(*parse_number<std::size_t>(bit)) ^= 1;
    LinkBits word = damaged;
    const auto corrected = layout.bch->correct(layout.frame_check, word);
    EXPECT_EQ(corrected ? std::to_string(*corrected) : "fail", row.at("corrected")) << row.at("flipped");
    EXPECT_TRUE(word == (corrected ? right : damaged));
  }
}

TEST(LinkVectors, WifiPackets) {
  TERCET_SKIP_WITHOUT_SHARED();
  for (const VectorRow& row : link_vectors("vectors/wifi-packets")) {
    SCOPED_TRACE(row.at("id"));
    const double rate = (row.at("rate")[0] - '0') / static_cast<double>(row.at("rate")[2] - '0');
    const Link link("wifi-" + row.at("format"), {.standard = {.bytes = row.number("length"),
                                                              .symbol_bits = row.number("n_cbps"),
                                                              .code_rate = rate,
                                                              .stbc = row.number("m_stbc") == 2}});
    for (const auto& [step, column] : std::map<std::string, std::string>{{"payload_bits", "n_pld"},
                                                                         {"blocks", "n_cw"},
                                                                         {"n", "l_ldpc"},
                                                                         {"shortened", "n_shrt"},
                                                                         {"punctured", "n_punc"},
                                                                         {"repeated", "n_rep"},
                                                                         {"ofdm_symbols", "n_sym"}}) {
      EXPECT_EQ(step_of(link, step), row.number(column)) << step;
    }
    EXPECT_EQ(hash_of(link.encode(stream_of(row.at("id"), link.payload_bits()))), row.at("sent_sha256"));
  }
  const std::vector<VectorRow> annex = link_vectors("vectors/wifi-annex");
  const Link example("wifi-ht", {.standard = {.mcs = 4, .bytes = 100, .scrambler_seed = 0b1011101}});
  EXPECT_EQ(example.encode(hex_bits(annex.at(0).at("hex"))), hex_bits(annex.at(2).at("hex")));
}

TEST(LinkVectors, Ccsds) {
  TERCET_SKIP_WITHOUT_SHARED();
  for (const VectorRow& row : link_vectors("vectors/ccsds-c2")) {
    EXPECT_EQ(hash_of(Link("ccsds-c2-" + row.at("n")).encode(stream_of(row.at("id"), row.number("k")))),
              row.at("sent_sha256"));
  }
}

TEST(TransportBlock, CrcsAndScramblerGiveTheirKnownValues) {
  const LinkBits digits = hex_bits("313233343536373839");
  EXPECT_EQ(check_bits_of(polynomial_check(0x11021, 72), digits), hex_bits("31c3"));
  EXPECT_EQ(check_bits_of(polynomial_check(0x1864CFB, 72), digits), hex_bits("cde703"));
  EXPECT_EQ(check_bits_of(polynomial_check(0x1800063, 72), digits), hex_bits("23ef52"));
  LinkOptions options = sized_block(24, 300, 2, 64);
  options.standard.rnti = 0;
  options.standard.scrambling_id = 1;
  EXPECT_EQ(Link("nr-tb", options).encode(LinkBits(24)), hex_bits("028303742b9afde2"));
}

TEST(TransportBlock, TheGraphFollowsThePayloadAndTheTargetRate) {
  EXPECT_EQ(step_of(transport_block(288, 772, 404), "base_graph"), 2U);
  EXPECT_EQ(step_of(transport_block(3824, 679, 5600), "base_graph"), 2U);
  EXPECT_EQ(step_of(transport_block(3824, 687, 20000), "base_graph"), 1U);
  EXPECT_EQ(step_of(transport_block(9000, 256, 10000), "base_graph"), 2U);
}

TEST(TransportBlock, TheCrcCountsTowardsABlockAndThePayloadKeepsItsSize) {
  EXPECT_EQ(transport_block(8424, 500, 17000).blocks(), 1U);
  EXPECT_EQ(transport_block(3824, 200, 20000).blocks(), 1U);
  EXPECT_EQ(transport_block(3840, 200, 20000).blocks(), 2U);
  const Link odd = transport_block(8425, 500, 17000);
  EXPECT_EQ(odd.blocks(), 2U);
  const LinkBits payload = stream_of("odd", 8425);
  const DecodedFrames decoded = receiver_of(odd).decode(clean_llrs(odd.encode(payload)));
  EXPECT_TRUE(decoded.payloads == payload);
  EXPECT_THAT(decoded.passed, ElementsAre(1));
}

TEST(TransportBlock, KbOnlyPicksTheLifting) {
  const Link link = transport_block(176, 308, 684);
  EXPECT_EQ(link.code().name(), "nr-bg2-z32");
  EXPECT_EQ(step_of(link, "fillers"), 128U);
}

TEST(TransportBlock, SizesRoundHalvesUpAndMayExceedWhatIsSent) {
  EXPECT_EQ(Link("nr-tb", {.standard = {.mcs = 11, .prbs = 224, .symbols = 13, .layers = 2}}).payload_bits(), 96264U);
  const Link tiny("nr-tb", {.standard = {.mcs = 28, .prbs = 1, .symbols = 2}});
  EXPECT_EQ(std::tuple(tiny.payload_bits(), step_of(tiny, "block_bits"), tiny.sent_bits()), std::tuple(64, 80, 72));
  EXPECT_EQ(tiny.encode(LinkBits(64, 1)).size(), 72U);
}

TEST(TransportBlock, AVersionMayStartAmongTheFillersOrEndBeforeThem) {
  // Z is 7, and the buffer has fillers from 26 to 55. Of 60 bits, version 2 starts at 28 and version 3 at 49.
  LinkOptions options = sized_block(24, 300, 1, 4);
  options.standard.lbrm_bits = 40;
  const Link first("nr-tb", options);
  SoftBuffer buffer(first);
  buffer.add(first, std::vector<float>{1, 1, 1, 1});
  buffer.add(first.retransmission({.redundancy_version = 2, .sent_bits = 5}), std::vector<float>{2, 2, 2, 2, 2});
  std::vector<float> wanted(350);
  std::fill_n(wanted.begin(), 4, 1.0F);
  std::fill_n(wanted.begin() + 56, 4, 2.0F);
  wanted[0] += 2;  // Repeated LLRs add.
  EXPECT_EQ(buffer.values(), wanted);
  buffer.clear();
  EXPECT_THAT(buffer.values(), Each(0.0F));
}

TEST(SoftBuffer, RefusesAnotherPayloadAndSaturates) {
  const Link link = transport_block(24, 100, 1000);
  SoftBuffer buffer(link);
  EXPECT_THAT(message_of<UsageError>([&] { buffer.add(transport_block(25, 100, 1000), std::vector<float>(1000)); }),
              HasSubstr("25 payload bits"));
  EXPECT_THAT(message_of<InputError>([&] { buffer.add(link, std::vector<float>(1000, NAN)); }), HasSubstr("is NaN"));
  const LinkBits payload = stream_of("sure", 24);
  buffer.add(link, clean_llrs(link.encode(payload), INFINITY));
  buffer.add(link, clean_llrs(link.encode(payload), -3e38F));
  buffer.add(link, clean_llrs(link.encode(payload), 3e38F));
  EXPECT_TRUE(std::ranges::all_of(buffer.values(), [](float sum) { return std::isfinite(sum); }));
  EXPECT_EQ(receiver_of(link).decode(buffer).payloads, payload);
}

TEST(SoftBuffer, OnlyFailedBlocksAreDecodedAgain) {
  LinkOptions options = sized_block(4000, 200, 4, 8000);
  options.standard.rnti = 77;
  const Link link("nr-tb", options);
  const LinkBits payload = stream_of("harq", 4000);
  std::vector<float> llrs = clean_llrs(link.encode(payload));
  std::fill(llrs.begin() + 5000, llrs.end(), 0.0F);
  SoftBuffer buffer(link);
  LinkDecoder decoder = receiver_of(link);
  buffer.add(link, llrs);
  DecodedFrames decoded = decoder.decode(buffer);
  EXPECT_THAT(decoded.blocks_passed, ElementsAre(1, 0));
  EXPECT_THAT(decoded.passed, ElementsAre(0));

  const Link again =
      link.retransmission({.redundancy_version = 2, .modulation = Modulation::qpsk, .sent_bits = 6000, .layers = 2});
  buffer.add(again, clean_llrs(again.encode(payload)));
  decoded = decoder.decode(buffer);
  EXPECT_THAT(decoded.iterations, ElementsAre(0, ::testing::Gt(0)));
  EXPECT_THAT(decoded.passed, ElementsAre(1));
  EXPECT_TRUE(decoded.payloads == payload);
}

TEST(LinkDecoder, BlocksOfTwoFramesPassTheirOwnCrcsButNotTheFrames) {
  const Link link = transport_block(4000, 200, 8000);
  LinkBits sent = link.encode(stream_of("one", 4000));
  std::copy_n(link.encode(stream_of("other", 4000)).begin(), 4000, sent.begin());
  const DecodedFrames decoded = receiver_of(link).decode(clean_llrs(sent));
  EXPECT_THAT(decoded.converged, ElementsAre(1, 1));
  EXPECT_THAT(decoded.passed, ElementsAre(0));
}

TEST(LinkDecoder, KnowingNothingIsNoPassButZerosThatWereSentAre) {
  const Link wifi("wifi-ht", {.standard = {.mcs = 0, .bytes = 30}});
  for (const Link& link : {transport_block(1000, 900, 1140), wifi, Link("dvbs2-qpsk-8/9-short")}) {
    LinkDecoder decoder = receiver_of(link);
    EXPECT_THAT(decoder.decode(std::vector<float>(link.sent_bits())).passed, ElementsAre(0)) << link.name();
    EXPECT_THAT(decoder.decode(std::vector<float>(link.sent_bits(), 5)).passed, ElementsAre(1)) << link.name();
  }
  const Link parity_only = transport_block(1000, 900, 1140, 2);
  const LinkBits sent = parity_only.encode(stream_of("lost", 1000));
  EXPECT_THAT(receiver_of(parity_only).decode(clean_llrs(sent)).passed, ElementsAre(0));
}

TEST(DvbFrame, AModeIsMoreThanARate) {
  const std::map<std::string, std::tuple<std::string, int, int>> wanted{
      {"dvbs2-qpsk-2/3", {"dvbs2-64800-2/3", 10, 160}},
      {"dvbs2x-16apsk-2/3l", {"dvbs2x-64800-20/30", 12, 192}},
      {"dvbs2x-16apsk-7/9", {"dvbs2x-64800-140/180", 12, 192}},
      {"dvbs2x-64apsk-7/9", {"dvbs2x-64800-7/9", 12, 192}},
      {"dvbt2-qpsk-3/5-short", {"dvbt2-16200-3/5", 12, 168}},
      {"dvbs2x-bpsk-1/3-medium", {"dvbs2x-32400-1/3", 12, 180}}};
  for (const auto& [name, sizes] : wanted) {
    const Link link(name);
    EXPECT_EQ(std::tuple(link.code().name(), layout_of(link).bch->t(), layout_of(link).frame_check.bits), sizes);
  }
  EXPECT_THAT(message_of<UsageError>([] { return Link("dvbs2-qpsk-9/10-short"); }), HasSubstr("dvbs2-qpsk-9/10"));
  const std::vector<float> points = layout_of(Link("dvbs2-16apsk-4/5-short")).mapping.constellation.points;
  EXPECT_NEAR(points.at(0) / points.at(24), 2.75, 1e-4);
}

TEST(DvbFrame, HasTheStandardsGeneratorScramblerAndColumns) {
  Polynomial generator;
  for (const std::uint8_t bit : hex_bits("11c07255f712797bd19fc6d7504f9662b"))
    generator = generator << 1 | Polynomial(bit);
  EXPECT_EQ(Bch(0x1002D, 8).generator(), generator);
  // Zeros become the scrambler's sequence, which is the top bit of the first labels; the runs are not whole bytes.
  const Link link("dvbs2-16apsk-2/3-short");
  const LinkBits sent = link.encode(LinkBits(link.payload_bits()));
  const LinkBits sequence = hex_bits("03f6083430b8a393");
  for (std::size_t i = 0; i < sequence.size(); ++i) EXPECT_EQ(sent[4 * i], sequence[i]);
  EXPECT_EQ(layout_of(link).sent[1].column, 4050);
}

TEST(DvbFrame, BchMendsUpToTBitsAndNoMore) {
  const Bch bch(0x402B, 12);
  const LinearCheck check = polynomial_check(bch.generator(), 500);
  std::mt19937 random(1);
  for (std::uint32_t errors = 0; errors < 40; ++errors) {
    LinkBits word(check.length);
    std::fill_n(word.begin(), errors, 1);
    std::ranges::shuffle(word, random);
    EXPECT_EQ(bch.correct(check, word), errors <= 12 ? std::optional(errors) : std::nullopt);
    EXPECT_EQ(std::ranges::count(word, 1), errors <= 12 ? 0 : errors);
  }
  // What looks like one error just before the shortened word.
  LinkBits longer(501);
  longer[0] = 1;
  LinkBits word(500);
  std::ranges::copy(check_bits_of(polynomial_check(bch.generator(), 501), longer), std::back_inserter(word));
  EXPECT_EQ(bch.correct(check, word), std::nullopt);
}

TEST(DvbFrame, BchRunsWhenTheDecoderHasNotConverged) {
  const Link link("dvbs2-qpsk-8/9-short");
  const LinkBits payload = stream_of("bch", link.payload_bits());
  std::vector<float> llrs = clean_llrs(link.encode(payload), 1);
  for (const std::size_t bit : {2000, 7000, 14300}) llrs[bit] *= -1000;
  const DecodedFrames decoded = receiver_of(link, 1).decode(llrs);
  EXPECT_THAT(decoded.converged, ElementsAre(0));
  EXPECT_THAT(decoded.passed, ElementsAre(1));
  EXPECT_THAT(decoded.corrected, ElementsAre(3));
  EXPECT_TRUE(decoded.payloads == payload);
}

TEST(WifiPacket, WordsDifferAndRepeat) {
  const auto packet = [](const char* name, std::uint32_t bytes, std::uint32_t symbol_bits, double rate) {
    return Link(name, {.standard = {.bytes = bytes, .symbol_bits = symbol_bits, .code_rate = rate}});
  };
  const Link three = packet("wifi-ht", 300, 52, 0.5);
  EXPECT_EQ(layout_of(three).blocks.at(0).bits + 1, layout_of(three).blocks.at(2).bits);
  const Link extra = packet("wifi-ht", 1, 104, 0.75);  // One symbol would puncture 82 bits.
  EXPECT_EQ(std::tuple(step_of(extra, "ofdm_symbols"), step_of(extra, "repeated")), std::tuple(2, 22));
  const LinkBits tiny = packet("wifi-ht", 1, 1296, 5. / 6).encode(stream_of("tiny", 24));
  EXPECT_TRUE(std::equal(tiny.begin() + 348, tiny.end(), tiny.begin()));
  EXPECT_EQ(packet("wifi-vht", 300, 52, 0.5).payload_bits(), three.payload_bits() + 2);

  std::vector<float> llrs = clean_llrs(three.encode(stream_of("three", three.payload_bits())));
  std::fill(llrs.end() - 1500, llrs.end(), 0.0F);
  const DecodedFrames decoded = receiver_of(three).decode(llrs);
  EXPECT_THAT(decoded.blocks_passed, ElementsAre(1, 1, 0));
  EXPECT_THAT(decoded.passed, ElementsAre(0));
}

TEST(Modem, EachStandardHasItsOwnLabels) {
  const auto first_symbols = [](const Link& link, LinkBits bits, float scale) {
    bits.resize(link.sent_bits());
    const auto symbols = Modem(link).modulate(bits);
    const auto level = [&](float x) { return static_cast<int>(std::lround(x * std::sqrt(scale))); };
    return std::vector{level(symbols[0].real()), level(symbols[0].imag()), level(symbols[1].real()),
                       level(symbols[1].imag())};
  };
  const auto wifi = [](std::uint32_t mcs) { return Link("wifi-ht", {.standard = {.mcs = mcs, .bytes = 9}}); };
  EXPECT_THAT(first_symbols(wifi(0), {0, 1}, 1), ElementsAre(-1, 0, 1, 0));
  EXPECT_THAT(first_symbols(wifi(1), {0, 1, 1, 1}, 2), ElementsAre(-1, 1, 1, 1));
  EXPECT_THAT(first_symbols(wifi(3), {0, 1, 0, 0, 1, 0, 1, 1}, 10), ElementsAre(-1, -3, 3, 1));
  LinkOptions nr = sized_block(24, 300, 4, 80);
  EXPECT_THAT(first_symbols(Link("nr-tb", nr), {0, 1, 0, 0, 1, 0, 1, 1}, 10), ElementsAre(1, -1, -3, 3));
  nr.modulation = Modulation::bpsk;
  EXPECT_THAT(first_symbols(Link("nr-tb", nr), {0, 1}, 2), ElementsAre(1, 1, -1, -1));
  nr.modulation = Modulation::pi2bpsk;
  EXPECT_THAT(first_symbols(Link("nr-tb", nr), {0, 1}, 2), ElementsAre(1, 1, 1, -1));
}

class ModemOnCpu : public testing::BackendTest {};
TERCET_TEST_BACKENDS(ModemOnCpu, cpu_backends);

TEST_P(ModemOnCpu, DemapsToTheTrueLlrsAtTheGivenNoise) {
  for (const auto& [name, modulation] : named_values<Modulation>()) {
    const std::uint32_t bits = bits_per_symbol(modulation);
    const Modem modem(modulation, 2 * bits, 0.75);
    const std::vector<std::complex<float>> received{{0.31F, -0.52F}, {-0.83F, 0.14F}};
    std::vector<std::array<double, 2>> likelihoods(2 * std::size_t{bits});
    for (std::uint32_t label = 0; label < 1U << bits; ++label) {
      LinkBits sent;
      for (std::uint32_t bit = 0; bit < 2 * bits; ++bit) sent.push_back(label >> bit % bits & 1);
      const auto symbols = modem.modulate(sent);
      for (std::size_t bit = 0; bit < sent.size(); ++bit) {
        likelihoods[bit][sent[bit]] += std::exp(-std::norm(received[bit / bits] - symbols[bit / bits]) / 0.2);
      }
    }
    const std::vector<float> llrs = modem.demap(received, 0.2);
    for (std::size_t bit = 0; bit < llrs.size(); ++bit) {
      EXPECT_NEAR(llrs[bit], std::log(likelihoods[bit][0] / likelihoods[bit][1]), 1e-3) << name << " " << bit;
    }
  }
}

}  // namespace
}  // namespace tercet::ldpc
