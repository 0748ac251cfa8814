#include "runtime/text.hpp"

#include <gtest/gtest.h>

#include "runtime/bytes.hpp"
#include "runtime/devices.hpp"
#include "runtime/plot.hpp"

namespace tercet {
namespace {

using Views = std::vector<std::string_view>;

TEST(Text, LinesAsUsersSaveThem) {
  const std::string text = std::string("\xEF\xBB\xBF") + "a\r\n\nb c";
  EXPECT_EQ(split_lines(without_bom(text, "file")), (Views{"a", "", "b c"}));
  EXPECT_EQ(split_lines(""), Views{});
  EXPECT_EQ(split_words(" a\tb  "), (Views{"a", "b"}));
  EXPECT_EQ(trim(" \t "), "");
  EXPECT_THROW(without_bom("\xFF\xFEx", "file"), InputError);
}

TEST(Text, ANumberIsTheWholeText) {
  EXPECT_EQ(parse_number<int>("+012"), 12);
  EXPECT_EQ(parse_number<double>("-1e3"), -1000);
  for (const char* bad : {"", "+", "+-1", "1x", " 1", "-1", "256"})
    EXPECT_EQ(parse_number<std::uint8_t>(bad), std::nullopt);
}

TEST(Text, Formats) {
  EXPECT_EQ(format_si(999.7), "1 k");
  EXPECT_EQ(format_si(12.34e9), "12.3 G");
  EXPECT_EQ(format_duration(59.7), "1 min 00 s");
  EXPECT_EQ(format_duration(3 * 86400 + 7200), "3 d 2 h");
  EXPECT_EQ(excerpt("a\x1b"), "'a\\x1b'");
  EXPECT_EQ(crc32_of("123456789"), 0xCBF43926);
  EXPECT_EQ(sha256_hex("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(Plot, UsersTextStaysText) {
  EXPECT_EQ(xml_text("<a>&\x01\xFF\xEF\xBF\xBF é"), "&#60;a&#62;&#38;\uFFFD\uFFFD\uFFFD é");
  const std::string svg = to_svg({.title = "<script>", .series = {{"</text>", {{1, 2}}}}});
  EXPECT_EQ(svg.find("<script"), std::string::npos);
  EXPECT_NE(svg.find("&#60;/text&#62;"), std::string::npos);
}

TEST(Plot, DegenerateDataGivesFiniteCoordinates) {
  const double huge = std::numeric_limits<double>::infinity();
  for (const PlotPoint& point :
       {PlotPoint{0, 0}, PlotPoint{1, 1e-9, 0, 1}, PlotPoint{huge, huge}, PlotPoint{1e200, 1}}) {
    const std::string svg = to_svg({.y = {.logarithmic = true}, .series = {{"a", {point}}}});
    EXPECT_EQ(svg.find("nan"), std::string::npos);
    EXPECT_EQ(svg.find("inf"), std::string::npos);
  }
}

TEST(Bytes, ComeBackAsTheyWerePacked) {
  int number = 0;
  std::string text;
  std::vector<double> values;
  const Bytes bytes = pack(7, std::string("ab"), std::vector{0.5, 2.0});
  unpack(bytes, number, text, values);
  EXPECT_EQ(std::tie(number, text, values), std::tuple(7, "ab", std::vector{0.5, 2.0}));
  EXPECT_THROW(unpack(bytes.substr(0, bytes.size() - 1), number, text, values), Error);
}

TEST(Devices, TextIsCheckedAndEachDeviceCountsOnce) {
  EXPECT_EQ(select_devices({.device = "CPU, reference,cpu"}).size(), 2);
  EXPECT_TRUE(DeviceChoice(" CUDA:1 ").allows({.backend = Backend::cuda, .index = 1}));
  EXPECT_FALSE(DeviceChoice("cuda:10,cpu").allows({.backend = Backend::cuda, .index = 1}));
  for (const char* bad : {"", "gpu", "cuda:", "cuda:-1", "cpu:0", "auto,cpu", "cuda:0:0"}) {
    EXPECT_THROW(select_devices({.device = bad}), UsageError) << bad;
  }
  EXPECT_THROW(select_devices({.device = "cuda:99"}), DeviceError);
  EXPECT_THROW(select_devices({.device = "cpu,opencl:99"}), DeviceError);
}

}  // namespace
}  // namespace tercet
