// Frames of bits and LLRs. tests/cli/ldpc/test_codec.py holds the .npy format against NumPy itself.
#include "ldpc/io/frame_files.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <sstream>

#include "tercet/error.hpp"

namespace tercet::ldpc {
namespace {

using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr FrameShape kThreeLlrs{3, false};
constexpr FrameShape kThreeBits{3, true};

std::vector<float> read_all_frames(const std::string& bytes, FrameShape shape, std::optional<FrameFormat> format = {}) {
  std::stringbuf in(bytes);
  FrameReader reader(in, "f", shape, {format});
  std::vector<float> all;
  for (auto values = reader.read(2); !values.empty(); values = reader.read(2))
    all.insert(all.end(), values.begin(), values.end());
  return all;
}

template <typename T>
std::string write_frames_singly(const std::vector<T>& values, FrameShape shape, FrameFormat format, bool can_seek) {
  std::ostringstream out;
  FrameWriter writer(out, can_seek, format, shape);
  for (std::size_t i = 0; i < values.size(); i += shape.length)
    writer.write(std::span(values).subspan(i, shape.length));
  writer.finish();
  return out.str();
}

TEST(FrameFiles, TextAsUsersSaveIt) {
  for (const char* text :
       {"1.5 -2 0\ninf 4 -5\n", "\xEF\xBB\xBF# note\r\n+1.5,-2,0\r\n\r\nInf,4,-5e0 % more", "1.5\n-2\n0\nINF\n4\n-5",
        " 1.5;\t-2; 0; inf; 4; -5;", "1.5, -2, 0\rinf, 4, -5\r", R"("1.5","-2","0","inf","4","-5")"}) {
    EXPECT_THAT(read_all_frames(text, kThreeLlrs), ElementsAre(1.5, -2, 0, INFINITY, 4, -5)) << text;
  }
  for (const char* text : {"011\n100\n", "0 1 1\n1 0 0", "011100", "0.0,1.0,1.0\n1.000e+00,0.000e+00,0.000e+00\n"}) {
    EXPECT_THAT(read_all_frames(text, kThreeBits), ElementsAre(0, 1, 1, 1, 0, 0)) << text;
  }
}

TEST(FrameFiles, DoubtfulTextIsRefused) {
  const auto refusal = [](const std::string& text, FrameShape shape, const char* message) {
    EXPECT_THAT([&] { read_all_frames(text, shape); }, ThrowsMessage<InputError>(HasSubstr(message))) << text;
  };
  refusal("# nothing\n", kThreeLlrs, "f: there are no frames");
  refusal("1 2 3\n\n4 5\n", kThreeLlrs, "f:3: this line has 2 values");
  refusal("1 2\n3 4\n5 6\n", kThreeLlrs, "f:1: this line has 2 values");
  refusal("1 2 3 4 5 6\n1 2 3 4 5 6\n", kThreeLlrs, "f:2: this line has 6 values");
  refusal("1\n2\n3\n4\n", kThreeLlrs, "frame 1 ends after 1 of its 3");
  refusal("1,5 2,5 3,5\n", kThreeLlrs, "decimal commas");
  refusal("1 2 3\n1 nan 3\n", kThreeLlrs, "frame 1, position 1 (both from 0) is NaN");
  refusal("1,2,3\n#DIV/0!,2,3\n", kThreeLlrs, "f:2:");
  refusal(R"("1,5","2,5","3,5")", kThreeLlrs, "decimal commas");
  refusal("1 two 3\n", kThreeLlrs, "is not a number");
  refusal(std::string("\x01\0\x80?", 4), kThreeLlrs, "name the input format");
  refusal(
      "\xFF\xFE"
      "1",
      kThreeLlrs, "UTF-16");
  refusal("0 1 2\n", kThreeBits, "is not a bit");
  refusal("0 0.5 1\n", kThreeBits, "is not a bit");
}

TEST(FrameFiles, WhatIsWrittenReadsBackExactly) {
  const std::vector<float> llrs{0.1F, -1e-30F, INFINITY, 3e38F, -7.25F, 0, 1, 2, 1.0F / 3};
  const std::vector<std::uint8_t> bits{1, 0, 1, 1, 1, 0, 0, 0, 1, 0, 0, 0, 1, 1, 1};
  for (const bool can_seek : {false, true}) {
    for (const FrameFormat format :
         {FrameFormat::text, FrameFormat::f32, FrameFormat::npy, FrameFormat::u8, FrameFormat::packed}) {
      EXPECT_THAT(read_all_frames(write_frames_singly(bits, kThreeBits, format, can_seek), kThreeBits, format),
                  ElementsAreArray(bits));
      if (format == FrameFormat::u8 || format == FrameFormat::packed) continue;
      EXPECT_EQ(read_all_frames(write_frames_singly(llrs, kThreeLlrs, format, can_seek), kThreeLlrs, format), llrs);
    }
  }
  EXPECT_EQ(write_frames_singly(bits, kThreeBits, FrameFormat::packed, false), "\xB8\x8E");
}

TEST(FrameFiles, ACutComesAfterTheWholeFramesWhateverTheBatch) {
  const std::vector<float> llrs{1, -2, 3, -4, 5, -6, 7, 8, -9};
  for (const FrameFormat format : {FrameFormat::text, FrameFormat::f32, FrameFormat::i8, FrameFormat::npy}) {
    const std::string bytes = write_frames_singly(llrs, kThreeLlrs, format, true);
    for (const std::size_t batch : {2, 100}) {
      std::stringbuf in(bytes.substr(0, bytes.size() - batch % 3 - 1 + (format == FrameFormat::i8 ? 1 : 0)));
      FrameReader reader(in, "f", kThreeLlrs, {format});
      EXPECT_THAT(reader.read(batch), ElementsAre(1, -2, 3, -4, 5, -6));
      EXPECT_THROW(reader.read(batch), CutInput);
    }
  }
}

TEST(FrameFiles, BinaryInputMustBeWholeAndOfTheRightShape) {
  const std::string npy = write_frames_singly(std::vector<float>(6, 1), kThreeLlrs, FrameFormat::npy, true);
  for (std::size_t size = 0; size < npy.size(); ++size) {
    EXPECT_THROW(read_all_frames(npy.substr(0, size), kThreeLlrs), InputError) << size;
  }
  EXPECT_THAT([&] { read_all_frames(npy + npy, kThreeLlrs); }, ThrowsMessage<InputError>(HasSubstr("more than the 6")));
  EXPECT_THAT([&] { read_all_frames(npy, FrameShape{2, false}); },
              ThrowsMessage<InputError>(HasSubstr("shape is (2, 3)")));
  EXPECT_THROW(read_all_frames(std::string(13, '\0'), kThreeLlrs, FrameFormat::f32), InputError);
  EXPECT_THROW(read_all_frames("\xFF", kThreeBits, FrameFormat::packed), InputError);
  EXPECT_THROW(read_all_frames("011", kThreeBits, FrameFormat::u8), InputError);
  EXPECT_THROW(read_all_frames("011", kThreeLlrs, FrameFormat::u8), UsageError);
}

}  // namespace
}  // namespace tercet::ldpc
