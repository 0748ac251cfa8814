// The built-in codes and their encoders, against the index and against codewords made elsewhere.
#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "ldpc/code/encoding_plan.hpp"
#include "ldpc/code/tables/index.tsv.hpp"
#include "runtime/text.hpp"
#include "support/data.hpp"
#include "tercet/error.hpp"
#include "tercet/ldpc/matrices.hpp"

namespace tercet::ldpc {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

std::vector<std::uint8_t> bits_of_hex(std::string_view hex, std::size_t count) {
  std::vector<std::uint8_t> bits(count);
  for (std::size_t i = 0; i < count; ++i)
    bits[i] = std::stoi(std::string(1, hex[i / 4]), nullptr, 16) >> (3 - i % 4) & 1;
  return bits;
}

// Would show a table that is short of rows, or one lifting size that encodes wrongly.
TEST(StandardCodes, EachMatchesItsIndexLineAndEncodes) {
  ASSERT_EQ(standard_codes().size(), 299U);
  std::mt19937 random(1);
  for (const StandardCode& listed : standard_codes()) {
    SCOPED_TRACE(listed.name);
    const Code code = Code::standard(listed.name);
    EXPECT_EQ(code.sha256(), listed.sha256);
    EXPECT_TRUE(code.family() == listed.family && listed.family != Family::none);
    EXPECT_EQ(std::tuple(code.n(), code.m(), code.k(), code.punctured().size(), code.edges()),
              std::tuple(listed.n, listed.m, listed.k, listed.punctured, listed.edges));
    const std::uint32_t leading = listed.name == "ccsds-c2-8176-7/8" ? 7154 : listed.k;
    EXPECT_EQ(code.information_positions()[leading - 1], leading - 1);

    std::vector<std::uint8_t> message(code.k());
    std::ranges::generate(message, [&] { return random() & 1; });
    const auto codeword = code.encode(message);
    EXPECT_TRUE(code.is_codeword(codeword));
    EXPECT_TRUE(std::equal(message.begin(), message.begin() + leading, codeword.begin()));
    if (!listed.name.starts_with("ccsds") && !listed.name.starts_with("10g")) {
      EXPECT_LE(encoding_plan(code).sources.size(), 2 * code.edges());
      EXPECT_LE(encoding_plan(code).level_starts.size(), 33U);
    }
  }
}

TEST(StandardCodes, ShortOnesHaveTheListedFourCycles) {
  for (const std::string_view line : split_lines(tables::index)) {
    const auto fields = split(line, '\t');
    if (parse_number<int>(fields[2]).value_or(1'000'000) > 2000) continue;
    EXPECT_EQ(std::to_string(summarize_graph(Code::standard(fields[0])).cycles4), fields[7]) << fields[0];
  }
}

TEST(StandardCodes, NamesTakeAnyCaseAndMistakesGetSuggestions) {
  EXPECT_EQ(Code::load("WiMAX-576-2/3A").name(), "wimax-576-2/3a");
  EXPECT_THAT([] { Code::load("wifi-648-1/3"); }, ThrowsMessage<UsageError>(HasSubstr("wifi-648-1/2")));
  EXPECT_THAT([] { Code::standard("turbo"); }, ThrowsMessage<UsageError>(HasSubstr("turbo")));
  EXPECT_THROW(Code::load("wifi-missing.alist"), FileError);
}

TEST(StandardCodes, EncodersGiveThePublishedCodewords) {
  TERCET_SKIP_WITHOUT_SHARED();
  const auto rows = tercet::testing::read_shared_table("ldpc/vectors/encoder.tsv");
  ASSERT_GT(rows.size(), 100U);
  for (const auto& row : std::span(rows).subspan(1)) {
    const auto message = bits_of_hex(row[4], std::stoul(row[1]));
    const auto parity = bits_of_hex(row[5], std::stoul(row[2]));
    const auto codeword = Code::standard(row[0]).encode(message);
    EXPECT_TRUE(std::ranges::equal(std::span(codeword).subspan(message.size(), parity.size()), parity)) << row[0];
  }
}

TEST(StandardCodes, DvbEncodersGiveThePublishedParity) {
  TERCET_SKIP_WITHOUT_SHARED();
  const auto rows = tercet::testing::read_shared_table("ldpc/vectors/dvb.tsv");
  ASSERT_EQ(rows.size(), 58U);
  for (const auto& row : std::span(rows).subspan(1)) {
    std::vector<std::uint8_t> message(std::stoul(row[1]));
    for (std::size_t i = 0; i < message.size(); ++i) message[i] = i / 8 % 256 >> (7 - i % 8) & 1;
    const auto codeword = Code::standard(row[0]).encode(message);
    std::string parity;
    for (const std::uint8_t bit : std::span(codeword).subspan(message.size())) parity += bit != 0 ? '1' : '0';
    EXPECT_EQ(sha256_hex(parity), row.back()) << row[0];
  }
}

}  // namespace
}  // namespace tercet::ldpc
