#include "md6/lists/checksum_list.hpp"

#include <gmock/gmock.h>

#include "md6/messages.hpp"

namespace tercet::md6 {
namespace {

using ::testing::ElementsAre;

/// "LABEL KIND NAME" for each entry, "conflict", or "bad" with the line's number.
std::vector<std::string> read_list(std::string_view text, const StatedParameters& given = {},
                                   std::size_t part_bytes = 999) {
  std::vector<std::string> lines;
  ListReader reader("list", given, [&](const ListLine& line) {
    const std::optional<ListEntry>& entry = line.entry;
    if (!entry || !entry->conflict.empty())
      return lines.push_back(entry ? "conflict" : "bad " + std::to_string(line.number));
    const bool is_file = entry->subject.kind == Subject::Kind::file;
    lines.push_back(name(entry->parameters) + (is_file ? " file " : " spelled ") + entry->subject.name);
  });
  for (std::size_t i = 0; i < text.size(); i += part_bytes) reader.feed(text.substr(i, part_bytes));
  reader.finish();
  return lines;
}

TEST(Md6Lists, TakesLinesAsPeopleSaveThem) {
  const std::string_view text =
      "\xef\xbb\xbf"
      "0aF3  a b\r\n\r\n# note\n  0af3 *b\n \t\n; note\n0af3 c\n0af3\td\n\xef\xbb\xbf"
      "md6-16-l2(e)= 0AF0";
  for (const std::size_t part_bytes : {1, 5, 999}) {
    EXPECT_THAT(read_list(text, {.digest_bits = 16}, part_bytes),
                ElementsAre("MD6-16 file a b", "MD6-16 file b", "MD6-16 file c", "MD6-16 file d", "MD6-16-L2 file e"));
  }
}

TEST(Md6Lists, NamesEachMalformedLine) {
  for (const std::string& line : std::vector<std::string>{"0af3",
                                                          "0af3 ",
                                                          "2024 release checksums",
                                                          "A note",
                                                          "xyz  a",
                                                          "\\0af3  a\\q",
                                                          "\\0af3  a\\",
                                                          "MD6-16 (a) = 0af",
                                                          "MD6-16 (a) 0af3",
                                                          "MD6-16 () = 0af3",
                                                          "MD6-0 (a) = 0",
                                                          "MD6-16-r256 (a) = 0af3",
                                                          "MD6-16-r5-L2 (a) = 0af3",
                                                          "SHA256 (a) = 0af3",
                                                          "-d513",
                                                          "-L-1",
                                                          "-----BEGIN PGP SIGNATURE-----",
                                                          "-K" + std::string(65, 'k'),
                                                          std::string(129, '0') + "  a",
                                                          "0af3  " + std::string(ListReader::kMaxLineBytes, 'a')}) {
    EXPECT_THAT(read_list("#\n" + line + "\n0af3  a\n"), ElementsAre("bad 2", "MD6-16 file a")) << line.substr(0, 40);
  }
  EXPECT_THROW(read_list("\xff\xfe"
                         "0"),
               InputError);
}

TEST(Md6Lists, ReadsTheReferenceProgramsOutput) {
  EXPECT_THAT(read_list("-d16\n-Kkey\n-L1\n-- Fri Dec 25 11:43:35 2026\n0af3 a\\\\b\\nc\n0af3  *d\n0af3 -\n0af3 \\-Me\n"
                        "-r5\n-K\n-d13\n0af0 -Mx\\y\n0af0 -B1e3\n-- Length = 3 bytes\n"),
              ElementsAre("MD6-16-k3-L1 file a\\b\nc", "MD6-16-k3-L1 file  *d", "MD6-16-k3-L1 file -Me",
                          "MD6-13-L1-r5 spelled -Mx\\y", "MD6-13-L1-r5 spelled -B1e3"));
}

TEST(Md6Lists, AListCannotOverruleTheUser) {
  const StatedParameters keyed{.key = "key"};
  EXPECT_THAT(read_list("MD6-16-k3 (a) = 0af3\nMD6-16 (a) = 0af3\nMD6-16-k4 (a) = 0af3\n0af3  a\n-K\n0af3 a\n", keyed),
              ElementsAre("MD6-16-k3 file a", "conflict", "conflict", "MD6-16-k3 file a", "conflict"));
  EXPECT_THAT(read_list("MD6-16-k3 (a) = 0af3\n"), ElementsAre("conflict"));
  EXPECT_THAT(read_list("MD6-13-r0 (a) = 0af0\n0af0  a\n0a  a\n", {.digest_bits = 13, .rounds = 43}),
              ElementsAre("conflict", "MD6-13 file a", "bad 3"));
}

TEST(Md6Lists, TheFirstPlainLineSaysHowManyBlanksPrecedeAName) {
  const std::string hex(32, 'a');
  EXPECT_THAT(read_list(hex + " a\n" + hex + "  b\n" + hex + " *c\n"),
              ElementsAre("MD6-128 file a", "MD6-128 file  b", "MD6-128 file *c"));
  EXPECT_THAT(read_list("A note\n" + hex + "  a\n" + hex + "  b\n"),
              ElementsAre("bad 1", "MD6-128 file a", "MD6-128 file b"));
}

TEST(Md6Lists, AStrayNulSpoilsOnlyItsLine) {
  using namespace std::string_literals;
  EXPECT_THAT(read_list("0af3  a\n0af3  b\n\0"s), ElementsAre("MD6-16 file a", "MD6-16 file b", "bad 3"));
  EXPECT_THAT(read_list("0af3  a\n\0\0\0"s), ElementsAre("MD6-16 file a", "bad 2"));
  EXPECT_THAT(read_list("0af3  a\0x\n0af3  b\n"s), ElementsAre("bad 1", "MD6-16 file b"));
  EXPECT_THAT(read_list("0af3  a\nx\0"
                        "0af3  b\0"s),
              ElementsAre("MD6-16 file a\nx", "MD6-16 file b"));
}

TEST(Md6Lists, TakesADigestOfWholeBytes) {
  EXPECT_THAT(read_list("0af  a\n0af0  b\n0af1  c\n0af00  d\n", {.digest_bits = 12}),
              ElementsAre("MD6-12 file a", "MD6-12 file b", "bad 3", "bad 4"));
}

TEST(Md6Lists, LinesKnowTheirPlacesInALongList) {
  std::string text = "\xef\xbb\xbf";
  for (int i = 0; i < 30000; ++i) text += "0af3  " + std::to_string(i) + (i % 7 == 0 ? "\r\n# note\r\n" : "\r\n");
  int count = 0;
  ListReader reader("list", {}, [&](const ListLine& line) {
    ASSERT_EQ(text.substr(line.begin, line.end - line.begin), "0af3  " + std::to_string(count++) + "\r\n");
  });
  for (std::size_t i = 0; i < text.size(); i += 9999) reader.feed(std::string_view(text).substr(i, 9999));
  reader.finish();
  EXPECT_EQ(count, 30000);
  EXPECT_EQ(reader.line_end(), "\r\n");
}

TEST(Md6Lists, ReadsWhateverIsWritten) {
  constexpr std::string_view kAlphabet = " \t\n\r\\*#()=-Mn\xff";
  std::mt19937 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    Subject subject;
    for (auto left = 1 + random() % 5; left > 0; --left) subject.name += kAlphabet[random() % kAlphabet.size()];
    const LineStyle style{.tagged = trial % 2 == 0, .binary = trial % 3 == 0, .zero = trial % 5 == 0};
    const std::string listed = spelled_subject(subject.name) ? "./" + subject.name : subject.name;
    ASSERT_THAT(read_list(checksum_line(hash("").hex(), subject, {}, style)), ElementsAre("MD6-256 file " + listed))
        << trial;
  }
}

}  // namespace
}  // namespace tercet::md6
