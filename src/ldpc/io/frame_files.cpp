#include "ldpc/io/frame_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "ldpc/npy.hpp"
#include "runtime/text.hpp"
#include "tercet/error.hpp"

namespace tercet::ldpc {
namespace {

static_assert(std::endian::native == std::endian::little, "floats are written as they lie in memory");

void check_frame_format(FrameFormat format, FrameShape shape) {
  if (shape.complex && format != FrameFormat::f32 && format != FrameFormat::npy) {
    throw UsageError("symbols are f32 (I and Q in turn, as in GNU Radio) or a complex npy");
  }
  if (!shape.bits && (format == FrameFormat::u8 || format == FrameFormat::packed)) {
    throw UsageError("the formats u8 and packed hold bits; LLRs need text, f32, i8 or npy");
  }
}

template <typename T>
std::string_view bytes_of_values(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

FrameFormat format_of_input(std::streambuf& in, const std::string& name, FrameShape shape) {
  if (const auto format = format_of_path(name, shape.bits)) return *format;
  // Raw floats may begin with any byte, so among symbols only the name can say npy.
  if (shape.complex) return FrameFormat::f32;
  return in.sgetc() == static_cast<unsigned char>(kNpyMagic[0]) ? FrameFormat::npy : FrameFormat::text;
}

class TransposedValues final : public ValueSource {
 public:
  TransposedValues(ValueSource& table, std::size_t length, std::size_t width) : length_(length), width_(width) {
    std::vector<float> chunk(4096);
    while (const std::size_t count = table.read(chunk))
      values_.insert(values_.end(), chunk.data(), chunk.data() + count);
  }

  std::size_t read(std::span<float> values) override {
    const std::size_t frames = values_.size() / length_ / width_;
    const std::size_t count = std::min(values.size(), values_.size() - next_);
    for (std::size_t i = 0; i < count; ++i, ++next_) {
      const std::size_t cell = next_ / width_;
      values[i] = values_[(cell % length_ * frames + cell / length_) * width_ + next_ % width_];
    }
    return count;
  }

 private:
  std::size_t length_;
  std::size_t width_;
  std::vector<float> values_;
  std::size_t next_ = 0;
};

}  // namespace

std::unique_ptr<ValueSource> transposed_values(ValueSource& table, std::size_t length, std::size_t width) {
  try {
    return std::make_unique<TransposedValues>(table, length, width);
  } catch (const CutInput& cut) {  // Here it leaves no frame whole.
    throw InputError(cut.what());
  }
}

std::optional<FrameFormat> format_of_path(const std::filesystem::path& path, bool bits) {
  const std::string extension = to_lower(path.extension().string());
  if (extension == ".npy") return FrameFormat::npy;
  if (extension == ".f32") return FrameFormat::f32;
  if (extension == ".u8") return FrameFormat::u8;
  if (extension == ".i8") return FrameFormat::i8;
  if (extension != ".raw" && extension != ".bin") return std::nullopt;
  if (!bits) return FrameFormat::f32;
  throw UsageError(
      fmt::format("{}: name the format of these bits: u8 (one to a byte), packed (eight) or f32", path.string()));
}

FrameReader::FrameReader(std::streambuf& in, std::string name, FrameShape shape, const FrameReadOptions& options)
    : name_(std::move(name)),
      shape_(shape),
      format_(options.format ? *options.format : format_of_input(in, name_, shape)),
      format_is_stated_(options.format || to_lower(name_).ends_with(".f32")),
      warn_(options.warn) {
  check_frame_format(format_, shape);
  if (options.in_columns && format_ != FrameFormat::text && format_ != FrameFormat::npy) {
    throw UsageError("only text and npy have columns; MATLAB's fwrite already writes one column after another");
  }
  source_ = format_ == FrameFormat::text ? text_values(in, name_, shape, options.in_columns)
                                         : binary_values(in, name_, format_, shape, options.in_columns);
}

std::span<float> FrameReader::read(std::size_t max_frames) {
  if (cut_) std::rethrow_exception(cut_);
  std::size_t frames = 0;
  try {
    for (; frames < max_frames; ++frames, ++frames_read_) {
      values_.resize(std::max(values_.size(), (frames + 1) * shape_.length));
      if (!read_frame(std::span(values_).subspan(frames * shape_.length, shape_.length))) break;
    }
  } catch (const CutInput& cut) {
    if (frames_read_ == 0) {
      check_floats(values_);
      throw InputError(cut.what());
    }
    if (frames == 0) throw;
    cut_ = std::current_exception();
  }
  return std::span(values_).first(frames * shape_.length);
}

bool FrameReader::read_frame(std::span<float> frame) {
  if (const std::size_t count = source_->read(frame); count < frame.size()) {
    const bool padding =
        format_ == FrameFormat::packed && count < 8 && std::ranges::count(frame.first(count), 1.0F) == 0;
    if (count != 0 && !padding) {
      throw CutInput(
          fmt::format("{}: frame {} ends after {} of its {} values", name_, frames_read_, count, frame.size()));
    }
    if (frames_read_ == 0) throw InputError(fmt::format("{}: there are no frames", name_));
    return false;
  }
  if (frames_read_ == 0) check_floats(frame);
  const auto bad = shape_.bits ? std::ranges::find_if(frame, [](float value) { return value != 0 && value != 1; })
                               : std::ranges::find_if(frame, [](float value) { return std::isnan(value); });
  if (bad != frame.end()) {
    throw InputError(fmt::format("{}: frame {}, position {} (both from 0) is {}", name_, frames_read_,
                                 bad - frame.begin(), shape_.bits ? fmt::format("{}, not 0 or 1", *bad) : "NaN"));
  }
  return true;
}

// Raw data of any other type gives floats of every exponent. Huge ones may be meant, for known bits, but not tiny ones.
void FrameReader::check_floats(std::span<const float> values) const {
  if (format_ != FrameFormat::f32 || shape_.bits) return;
  if (shape_.complex) {
    if (!bytes_of_values(values).starts_with(kNpyMagic)) return;
    throw InputError(name_ + ": these symbols begin like a .npy file; give --input-format npy");
  }
  const auto tiny = std::ranges::count_if(values, [](float value) { return value != 0 && std::abs(value) < 1e-12F; });
  if (tiny * 16 <= std::ranges::count_if(values, [](float value) { return value != 0; })) return;
  const std::string hint = fmt::format(
      "{}: as float32, many of these LLRs are below 1e-12; if they are signed bytes, give --input-format i8", name_);
  if (!format_is_stated_) throw InputError(hint + ", and if they are floats, f32");
  if (warn_) warn_(hint);
}

FrameWriter::FrameWriter(std::ostream& out, bool can_seek, FrameFormat format, FrameShape shape, char separator)
    : out_(out),
      hold_back_(format == FrameFormat::npy && !can_seek),
      format_(format),
      shape_(shape),
      separator_(separator) {
  check_frame_format(format, shape);
  if (format == FrameFormat::npy && can_seek) out_ << npy_header();
}

// Always 128 bytes, so that the final one can be written over the first.
std::string FrameWriter::npy_header() const {
  const char* const real_type = shape_.complex ? "<c8" : "<f4";
  const std::string fields =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}, {}), }}", shape_.bits ? "|u1" : real_type,
                  values_written_ / shape_.length, shape_.length / (shape_.complex ? 2 : 1));
  return std::string("\x93NUMPY\x01\x00\x76\x00", 10) + fmt::format("{:<117}\n", fields);
}

void FrameWriter::put(std::string_view bytes, std::size_t values) {
  values_written_ += values;
  if (hold_back_) {
    held_ += bytes;
  } else {
    out_ << bytes;
  }
}

void FrameWriter::write(std::span<const std::uint8_t> bits) {
  std::string bytes;
  if (format_ == FrameFormat::text) {
    bytes.assign(2 * bits.size(), separator_);
    for (std::size_t i = 0; i < bits.size(); ++i) bytes[2 * i] = static_cast<char>('0' + bits[i]);
    for (std::size_t end = shape_.length; end <= bits.size(); end += shape_.length) bytes[2 * end - 1] = '\n';
  } else if (format_ == FrameFormat::packed) {
    for (std::size_t i = 0; i < bits.size(); ++i) {
      partial_byte_ = partial_byte_ << 1 | bits[i];
      if ((values_written_ + i) % 8 == 7) bytes += static_cast<char>(partial_byte_);
    }
  } else if (format_ == FrameFormat::f32) {
    const std::vector<float> floats(bits.begin(), bits.end());
    bytes = bytes_of_values<float>(floats);
  } else {
    bytes = bytes_of_values(bits);
  }
  put(bytes, bits.size());
}

void FrameWriter::write(std::span<const float> llrs) {
  if (format_ == FrameFormat::i8) {
    const std::vector<std::int8_t> bytes(llrs.begin(), llrs.end());
    put(bytes_of_values<std::int8_t>(bytes), llrs.size());
    return;
  }
  if (format_ != FrameFormat::text) {
    put(bytes_of_values(llrs), llrs.size());
    return;
  }
  for (std::size_t first = 0; first < llrs.size(); first += shape_.length) {
    put(fmt::format("{}\n", fmt::join(llrs.subspan(first, shape_.length), std::string_view(&separator_, 1))),
        shape_.length);
  }
}

void FrameWriter::finish() {
  if (format_ == FrameFormat::packed && values_written_ % 8 != 0) {
    out_.put(static_cast<char>(partial_byte_ << (8 - values_written_ % 8)));
  } else if (format_ == FrameFormat::npy) {
    if (!hold_back_) out_.seekp(0);
    out_ << npy_header() << held_;
  }
}

}  // namespace tercet::ldpc
