// Users' frames of bits or LLRs, read and written as streams, so that memory does not grow with their number.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <ostream>
#include <span>
#include <streambuf>
#include <string>
#include <vector>

namespace tercet::ldpc {

enum class FrameFormat : std::uint8_t {
  text,    // a frame to a line, a value to a line, or all on one line
  f32,     // raw little-endian floats
  npy,     // NumPy's
  u8,      // bits only: one to a byte
  packed,  // bits only: eight to a byte, the first on top, with no gap between frames
};

struct FrameShape {
  std::size_t length = 0;  // values in a frame, at least 1
  bool bits = false;       // or else LLRs
};

// From the extension: .npy; .f32, .raw or .bin (for bits only .f32, since raw bits come in two forms); .u8.
std::optional<FrameFormat> format_of_path(const std::filesystem::path& path, bool bits);

// One format's values, without regard to frames. Errors are InputErrors that name the file.
class ValueSource {
 public:
  virtual ~ValueSource() = default;
  // Fills `values`, unless the input ends first; returns how many it read.
  virtual std::size_t read(std::span<float> values) = 0;
};

std::unique_ptr<ValueSource> text_values(std::streambuf& in, const std::string& name, FrameShape shape);
std::unique_ptr<ValueSource> binary_values(std::streambuf& in, const std::string& name, FrameFormat format,
                                           FrameShape shape);

class FrameReader {
 public:
  // Without a format, the input is .npy if it begins like that, and otherwise text.
  FrameReader(std::streambuf& in, std::string name, std::optional<FrameFormat> format, FrameShape shape);

  // The next frames, `max_frames` unless the input ends; they last until the next call. Bits are 0 or 1, and no LLR
  // is NaN. Throws InputError, also for an input that is empty or ends within a frame.
  std::span<float> read(std::size_t max_frames);

 private:
  std::string name_;
  FrameShape shape_;
  bool packed_;
  std::unique_ptr<ValueSource> source_;
  std::vector<float> values_;
  std::uint64_t frames_read_ = 0;
};

// Writes to `out`. A .npy header holds the number of frames, so where `out` cannot seek that format is kept in memory
// until finish().
class FrameWriter {
 public:
  FrameWriter(std::ostream& out, bool can_seek, FrameFormat format, FrameShape shape);

  // Whole frames: the first for a shape of bits, the second for LLRs.
  void write(std::span<const std::uint8_t> bits);
  void write(std::span<const float> llrs);
  void finish();

 private:
  void put(std::string_view bytes, std::size_t values);
  [[nodiscard]] std::string npy_header() const;

  std::ostream& out_;
  bool hold_back_;
  FrameFormat format_;
  FrameShape shape_;
  std::string held_;
  std::uint64_t values_written_ = 0;
  unsigned partial_byte_ = 0;
};

}  // namespace tercet::ldpc
