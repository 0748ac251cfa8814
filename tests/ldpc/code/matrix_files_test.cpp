// Matrix files: every layout, as users save it, and every way in which one is refused.
#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "runtime/text.hpp"
#include "support/data.hpp"
#include "tercet/error.hpp"
#include "tercet/ldpc/matrices.hpp"

namespace tercet::ldpc {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

// All hold the matrix 1100 / 0111.
constexpr std::string_view kSmallAlist = "4 2\n2 3\n1 2 1 1\n2 3\n1 0\n1 2\n2 0\n2 0\n1 2 0\n2 3 4\n";
constexpr std::array<std::string_view, 13> kSameMatrix{
    kSmallAlist,
    "# unpadded and unsorted\n4 2 2\n2 3\n1 2\n1 1\n2 3\n1\n2 1\n2\n2\n\n1 2\n4 2 3 # last",
    "2 4\n3 2\n2 3\n1 2 1 1\n1 2\n2 3 4\n1\n1 2\n2\n2\n",
    "4 2 1\n\n0 0 -1 -1\n-1 0 0 0\n",
    "%%MatrixMarket matrix coordinate pattern general\n% note\n2 4 5\n2 4\n1 1\n1 2\n2 2\n2 3\n",
    "%%matrixmarket MATRIX coordinate real general\n2 4 6\n1 1 1.0\n1 2 1\n1 3 0\n2 2 1e0\n2 3 1\n2 4 1\n",
    "%%MatrixMarket matrix array integer general\n2 4\n1\n0\n1\n1\n0\n1\n0\n1\n",
    "1 1 0 0\n0 1 1 1\n",
    "1100\n0111\n",
    "\"1\";\"1\";0;0\n0;1;1;1;\n",
    "1.0e+00, 1.0e+00, 0.0e+00, 0.0e+00\n0.0, 1.0, 1.0, 1.0\n",
    "nc: 4\nmc: 2\nnnz: 5\npuncture [0]:\nshorten [0]:\n0 0\n0 1\n1 1\n1 2\n1 3\n",
    "4 2 4 0\n1 2 0 0\n2 3 4 0\n"};

std::string replace_everywhere(std::string_view text, char from, std::string_view to) {
  std::string result;
  for (const char c : text) result += c == from ? std::string(to) : std::string(1, c);
  return result;
}

std::string alist_with_line(std::size_t number, std::string_view replacement) {
  std::string text;
  for (const std::string_view line : split_lines(kSmallAlist)) (text += --number == 0 ? replacement : line) += '\n';
  return text;
}

TEST(MatrixFiles, EveryLayoutGivesTheSameMatrixHoweverItIsSaved) {
  for (const std::string_view text : kSameMatrix) {
    for (const std::string& saved : {std::string(text), "\xEF\xBB\xBF" + replace_everywhere(text, '\n', " \r\n\r\n"),
                                     replace_everywhere(text, '\n', "\r"), replace_everywhere(text, ' ', "\t ")}) {
      const Code code = Code::from_text(saved, "h");
      EXPECT_EQ(code.n(), 4U) << saved;
      EXPECT_THAT(code.row_starts(), ElementsAre(0, 2, 5)) << saved;
      EXPECT_THAT(code.row_columns(), ElementsAre(0, 1, 1, 2, 3)) << saved;
    }
  }
}

TEST(MatrixFiles, DoubtfulReadingsComeWithANotice) {
  const auto notices = [](std::string_view text) {
    std::string all;
    Code::from_text(text, "h", [&](std::string_view notice) { all += notice; });
    return all;
  };
  EXPECT_EQ(notices(kSmallAlist), "");
  EXPECT_THAT(notices(kSameMatrix[2]), HasSubstr("transposed: 2 rows, 4 columns"));
  EXPECT_THAT(notices("1 0\n1 1\n0 1\n"), HasSubstr("more rows (3) than columns (2)"));
  EXPECT_THAT(notices("3 1 4\n0 5 2\n"), HasSubstr("modulo 4"));
}

TEST(MatrixFiles, RowListsWithoutAHeader) {
  const std::string wanted = Code::from_text("11110\n10011\n", "h").sha256();
  for (const char* text : {"1 2 3 4\n1 4 5\n", "1 2 3 4\r\n1 4 5 0\r\n", "0,1,2,3\n4,0,3\n", "4 3 2 1 0\n5 4 1 0 0"}) {
    std::string notice;
    EXPECT_EQ(Code::from_text(text, "h", [&](std::string_view said) { notice = said; }).sha256(), wanted) << text;
    EXPECT_THAT(notice, HasSubstr("counted from"));
  }
  constexpr std::string_view kAmbiguous = "3 2 1 0\n4 3 1 0\n";
  EXPECT_THROW(Code::from_text(kAmbiguous, "h"), InputError);
  EXPECT_EQ(Code::from_text(kAmbiguous, "h", {}, {.row_lists_from = 0}).edges(), 8U);
  EXPECT_EQ(Code::from_text(kAmbiguous, "h", {}, {.row_lists_from = 1}).edges(), 6U);
  EXPECT_EQ(Code::from_text("0 1 2 3\n0 3 4 -1", "h", {}, {.row_lists_from = 0}).sha256(), wanted);
}

TEST(MatrixFiles, TheUserHasTheLastWordOnTransposing) {
  for (const std::string_view text : kSameMatrix) {
    const bool holds_transpose = text == kSameMatrix[2];
    const Code right = Code::from_text(text, "h", {}, {.transposed = holds_transpose});
    EXPECT_THAT(right.row_columns(), ElementsAre(0, 1, 1, 2, 3)) << text;
    const Code tall = Code::from_text(text, "h", {}, {.transposed = !holds_transpose});
    EXPECT_THAT(tall.row_columns(), ElementsAre(0, 0, 1, 1, 1)) << text;
  }
}

TEST(MatrixFiles, NealsPchk) {
  const std::vector<std::int32_t> words{0x5080, 3, 4, -1, 1, 2, -3, 2, 3, 4, 0};
  const std::string bytes(reinterpret_cast<const char*>(words.data()), 4 * words.size());
  EXPECT_EQ(Code::from_text(bytes, "h").sha256(), Code::from_text("1100\n0000\n0111", "h").sha256());
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THROW(Code::from_text(bytes.substr(0, size), "h"), InputError);
  for (std::size_t word = 1; word < words.size(); ++word) {
    EXPECT_THROW(Code::from_text(std::string(bytes).replace(4 * word + 3, 1, "\x7F"), "h"), InputError) << word;
  }
}

TEST(MatrixFiles, DamageIsNamedWithFileLineAndCause) {
  const std::string market = "%%MatrixMarket matrix coordinate integer general\n";
  const std::vector<std::array<std::string, 3>> cases{
      {"", "h:1:", "ends before"},
      {"hello", "h:1:", "no matrix layout"},
      {alist_with_line(1, "4 2 64"), "h:1:", "binary"},
      {alist_with_line(1, "4000000000 2"), "h:1:", "16777216"},
      {alist_with_line(3, "1 2 1"), "h:3:", "found 3"},
      {alist_with_line(3, "1 3 1 1"), "h:3:", "from 0 to 2"},
      {alist_with_line(4, "3 3"), "h:4:", "add up to 5"},
      {alist_with_line(5, "3 0"), "h:5:", "from 0 to 2"},
      {alist_with_line(5, "2 0"), "h:5:", "does not list column 1"},
      {alist_with_line(6, "1 1"), "h:6:", "twice"},
      {alist_with_line(6, "0 1"), "h:6:", "count from 1"},
      {alist_with_line(6, "1 x"), "h:6:", "x"},
      {alist_with_line(10, ""), "h:10:", "after 1 of its 2 row lists"},
      {alist_with_line(10, "2 3 4\n1"), "h:11:", "more after"},
      {"3 2 4\n0 1 2\n", "h:2:", "1 of its 2 block rows"},
      {"3 1 4\n0 -2 2\n", "h:2:", "shift"},
      {"3 1 4\n0 1 2\n1 2 1\n", "h:3:", "flag"},
      {"3 1 4\n0 1 2\n0 0 0\n", "h:3:", "every column"},
      {"3000 1000 16000000\n", "h:1:", "limit"},
      {"0 -1 5 3\n1 2 -1 0\n", "h:1:", "'4 2 Z'"},
      {market + "2 2 2\n1 1 1\n1 1 1\n", "h:4:", "already on line 3"},
      {market + "2 2 1\n1 1 -1\n", "h:3:", "0 or 1"},
      {market + "2 2 1\n0 1 1\n", "h:3:", "row"},
      {market + "2 2 2\n1 1 1\n", "h:3:", "1 of its 2 entries"},
      {market + "2 2 1\n1 1 1\n2 2 1\n", "h:4:", "after the last entry"},
      {"%%MatrixMarket matrix coordinate complex general\n1 1 1\n1 1 1 0\n", "h:1:", "supported"},
      {"1 0 1\n1 1\n", "h:2:", "has 2 entries"},
      {"#N/A,1\n0,1\n", "h:1:", "spreadsheet"},
      {"1,,1\n0,,1\n", "h:1:", "empty"},
      {"\t1\t1\t\n1\t\t1\t\n", "h:2:", "if cells are empty"},
      {"1\t1\t1\n1\t\t1\n", "h:2:", "if cells are empty"},
      {"1 2 3\n3 4 5\n", "h:2:", "give --row-lists 1"},
      {"7 3 25 11\n2 9 14 30\n", "h:1:", "give --row-lists 0 or 1"},
      {"101\n121\n", "h:2:", "0 or 1"},
      {"1 0 1; 0 1 1\n", "h:1:", "semicolons"},
      {"0 0\n0 0\n", "h:2:", "no ones"},
      {"nc: 2\nmc: 1\nnnz: 1\nshorten [1]: 0\n0 0\n", "h:4:", "shortened"}};
  for (const auto& entry : cases) {
    EXPECT_THAT([&] { Code::from_text(entry[0], "h"); },
                ThrowsMessage<InputError>(AllOf(HasSubstr(entry[1]), HasSubstr(entry[2]))))
        << entry[0];
  }
}

TEST(MatrixFiles, ADamagedAlistIsNeverAnotherMatrix) {
  const Code code = make_peg(24, 12, {{2, 1}, {3, 1}});
  const std::string text = matrix_text(code, MatrixFormat::alist);
  std::mt19937 random(7);
  int refused = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    std::string damaged = text;
    damaged.replace(random() % text.size(), random() % 3, random() % 2, "0123456789 \n"[random() % 12]);
    try {
      EXPECT_EQ(Code::from_text(damaged, "h").sha256(), code.sha256()) << damaged;
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 500);
}

TEST(MatrixFiles, WhatIsWrittenReadsBack) {
  EXPECT_EQ(matrix_text(Code::from_text(kSmallAlist, "h"), MatrixFormat::alist), kSmallAlist);
  const Code nr = Code::standard("nr-bg2-z5");
  for (const MatrixFormat format : {MatrixFormat::alist, MatrixFormat::qc, MatrixFormat::matrix_market}) {
    for (const Code& code : {nr, Code::from_circulants({3, 2, 3, {{0, 0, 1}, {0, 2, 0}}}),  // empty rows and columns
                             Code::from_circulants({3, 1, 2, {{0, 0, 1}, {0, 1, 0}}})}) {
      const Code copy = Code::from_text(matrix_text(code, format), "copy");
      EXPECT_EQ(std::pair(copy.sha256(), copy.n()), std::pair(code.sha256(), code.n()));
    }
  }
  EXPECT_TRUE(std::ranges::equal(Code::from_text(matrix_text(nr, MatrixFormat::qc), "").punctured(), nr.punctured()));
}

TEST(MatrixFiles, AFormatRefusesWhatItCannotHold) {
  EXPECT_THROW(matrix_text(Code::standard("ccsds-tc-128-1/2"), MatrixFormat::qc), UsageError);
  EXPECT_THROW(matrix_text(make_regular(96, 3, 6), MatrixFormat::qc), UsageError);
  EXPECT_THROW(matrix_text(Code::standard("wifi-648-1/2").with_punctured({0}), MatrixFormat::qc), UsageError);
  EXPECT_THROW(matrix_text(Code::from_text("1 0\n1 1\n0 1\n", "h"), MatrixFormat::alist), UsageError);
}

TEST(MatrixFiles, ThePictureHasEachOneAndAnEscapedName) {
  EXPECT_THAT(matrix_svg(Code::from_text(kSmallAlist, "a<b>")),
              AllOf(HasSubstr("'M0 0h1M1 0h1M1 1h1M2 1h1M3 1h1'"), HasSubstr("a&#60;b")));
}

TEST(MatrixFiles, FilesFromTheWild) {
  TERCET_SKIP_WITHOUT_SHARED();
  const auto rows = tercet::testing::read_shared_table("ldpc/matrices/wild/index.tsv");
  ASSERT_EQ(rows.size(), 20U);
  for (const auto& row : std::span(rows).subspan(1)) {
    SCOPED_TRACE(row[0]);
    const auto read = [&] { return Code::from_file(tercet::testing::shared_path("ldpc/matrices/wild/" + row[0])); };
    if (row[0] == "wifi-648-truncated.alist") {
      EXPECT_THAT(read, ThrowsMessage<InputError>(HasSubstr("after 636 of its 648 column lists")));
    } else if (row[0] == "nr-bg2-z52-base.txt") {
      EXPECT_THAT(read, ThrowsMessage<InputError>(HasSubstr("'52 42 Z'")));
    } else {
      const Code code = read();
      using std::to_string;
      EXPECT_THAT(row,
                  ElementsAre(row[0], to_string(code.n()), to_string(code.m()), to_string(code.edges()),
                              to_string(code.n() - code.k()), to_string(summarize_graph(code).cycles4), code.sha256()));
      EXPECT_TRUE(code.is_codeword(code.encode(std::vector<std::uint8_t>(code.k(), 1))));
      EXPECT_EQ(code.punctured().size(), row[0] == "ar4ja-8192.qc" ? 2048U : row[0] == "pairs-1152.txt" ? 128U : 0U);
    }
  }
}

}  // namespace
}  // namespace tercet::ldpc
