// Users' frames of bits or LLRs, read and written as streams, so that memory does not grow with their number.
#pragma once

#include <cstdint>
#include <exception>
#include <filesystem>
#include <memory>
#include <optional>
#include <ostream>
#include <span>
#include <streambuf>
#include <string>
#include <vector>

#include "tercet/error.hpp"
#include "tercet/ldpc/code.hpp"

namespace tercet::ldpc {

enum class FrameFormat : std::uint8_t {
  text,    // a frame to a line, a value to a line, or all on one line
  f32,     // raw little-endian floats
  npy,     // NumPy's
  u8,      // bits only: one to a byte
  packed,  // bits only: eight to a byte, the first on top, with no gap between frames
  i8,      // raw signed bytes
};

struct FrameShape {
  std::size_t length = 0;  // values in a frame, at least 1
  bool bits = false;       // or else LLRs,
  bool complex = false;    // or symbols, each of which is two values: I and Q
};

// From the extension: .npy; .f32, .raw or .bin (for bits only .f32, since raw bits come in two forms); .u8; .i8.
std::optional<FrameFormat> format_of_path(const std::filesystem::path& path, bool bits);

struct FrameReadOptions {
  // By default that of the name's extension, or else .npy if the input begins like that, and otherwise text.
  std::optional<FrameFormat> format;
  bool in_columns = false;  // text and .npy: a frame to a column, as MATLAB has them
  NoticeCallback warn;
};

// The input ends within a frame, as a recording that was stopped does. The frames before it are sound.
class CutInput : public InputError {
 public:
  using InputError::InputError;
};

// One format's values, without regard to frames. Errors are InputErrors that name the file.
class ValueSource {
 public:
  virtual ~ValueSource() = default;
  // Fills `values`, unless the input ends first; returns how many it read.
  virtual std::size_t read(std::span<float> values) = 0;
};

std::unique_ptr<ValueSource> text_values(std::streambuf& in, const std::string& name, FrameShape shape,
                                         bool in_columns);
std::unique_ptr<ValueSource> binary_values(std::streambuf& in, const std::string& name, FrameFormat format,
                                           FrameShape shape, bool in_columns);
// Reads all of a table with `length` rows, in row order, and gives its columns. No frame is whole before the end.
// A cell has `width` values.
std::unique_ptr<ValueSource> transposed_values(ValueSource& table, std::size_t length, std::size_t width = 1);

class FrameReader {
 public:
  FrameReader(std::streambuf& in, std::string name, FrameShape shape, const FrameReadOptions& options = {});

  // The next frames, `max_frames` unless the input ends; they last until the next call. Bits are 0 or 1, and no LLR
  // is NaN. Throws InputError, also for an input without a whole frame, and CutInput after the last whole one.
  std::span<float> read(std::size_t max_frames);

 private:
  // False at the end of the input.
  bool read_frame(std::span<float> frame);
  void check_floats(std::span<const float> values) const;

  std::string name_;
  FrameShape shape_;
  FrameFormat format_;
  bool format_is_stated_;
  NoticeCallback warn_;
  std::unique_ptr<ValueSource> source_;
  std::vector<float> values_;
  std::uint64_t frames_read_ = 0;
  std::exception_ptr cut_;
};

// Writes to `out`. A .npy header holds the number of frames, so where `out` cannot seek that format is kept in memory
// until finish().
class FrameWriter {
 public:
  FrameWriter(std::ostream& out, bool can_seek, FrameFormat format, FrameShape shape, char separator = ' ');

  // Whole frames: the first for a shape of bits, the second for LLRs, which for i8 must be whole numbers that fit.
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
  char separator_;  // between the values of a line of text
  std::string held_;
  std::uint64_t values_written_ = 0;
  unsigned partial_byte_ = 0;
};

}  // namespace tercet::ldpc
