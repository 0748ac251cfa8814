#include "ldpc/io/frame_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "runtime/text.hpp"
#include "tercet/error.hpp"

namespace tercet::ldpc {
namespace {

static_assert(std::endian::native == std::endian::little, "floats are written as they lie in memory");

constexpr int kFirstByteOfNpy = 0x93;

void check_frame_format(FrameFormat format, FrameShape shape) {
  if (!shape.bits && (format == FrameFormat::u8 || format == FrameFormat::packed)) {
    throw UsageError("the formats u8 and packed hold bits; LLRs need text, f32 or npy");
  }
}

template <typename T>
std::string_view bytes_of_values(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

}  // namespace

std::optional<FrameFormat> format_of_path(const std::filesystem::path& path, bool bits) {
  const std::string extension = to_lower(path.extension().string());
  if (extension == ".npy") return FrameFormat::npy;
  if (extension == ".f32") return FrameFormat::f32;
  if (extension == ".u8") return FrameFormat::u8;
  if (extension != ".raw" && extension != ".bin") return std::nullopt;
  if (!bits) return FrameFormat::f32;
  throw UsageError(
      fmt::format("{}: name the format of these bits: u8 (one to a byte), packed (eight) or f32", path.string()));
}

FrameReader::FrameReader(std::streambuf& in, std::string name, std::optional<FrameFormat> format, FrameShape shape)
    : name_(std::move(name)), shape_(shape), packed_(format == FrameFormat::packed) {
  if (!format) format = in.sgetc() == kFirstByteOfNpy ? FrameFormat::npy : FrameFormat::text;
  check_frame_format(*format, shape);
  source_ = format == FrameFormat::text ? text_values(in, name_, shape) : binary_values(in, name_, *format, shape);
}

std::span<float> FrameReader::read(std::size_t max_frames) {
  std::size_t frames = 0;
  for (; frames < max_frames; ++frames, ++frames_read_) {
    values_.resize(std::max(values_.size(), (frames + 1) * shape_.length));
    const auto frame = std::span(values_).subspan(frames * shape_.length, shape_.length);
    if (const std::size_t count = source_->read(frame); count < frame.size()) {
      const bool padding = packed_ && count < 8 && std::ranges::count(frame.first(count), 1.0F) == 0;
      if (count != 0 && !padding) {
        throw InputError(
            fmt::format("{}: frame {} ends after {} of its {} values", name_, frames_read_, count, frame.size()));
      }
      if (frames_read_ == 0) throw InputError(fmt::format("{}: there are no frames", name_));
      break;
    }
    const auto bad = shape_.bits ? std::ranges::find_if(frame, [](float value) { return value != 0 && value != 1; })
                                 : std::ranges::find_if(frame, [](float value) { return std::isnan(value); });
    if (bad != frame.end()) {
      throw InputError(fmt::format("{}: frame {}, position {} (both from 0) is {}", name_, frames_read_,
                                   bad - frame.begin(), shape_.bits ? fmt::format("{}, not 0 or 1", *bad) : "NaN"));
    }
  }
  return std::span(values_).first(frames * shape_.length);
}

FrameWriter::FrameWriter(std::ostream& out, bool can_seek, FrameFormat format, FrameShape shape)
    : out_(out), hold_back_(format == FrameFormat::npy && !can_seek), format_(format), shape_(shape) {
  check_frame_format(format, shape);
  if (format == FrameFormat::npy && can_seek) out_ << npy_header();
}

// Always 128 bytes, so that the final one can be written over the first.
std::string FrameWriter::npy_header() const {
  const std::string fields = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}, {}), }}",
                                         shape_.bits ? "|u1" : "<f4", values_written_ / shape_.length, shape_.length);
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
    bytes.assign(2 * bits.size(), ' ');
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
  if (format_ != FrameFormat::text) {
    put(bytes_of_values(llrs), llrs.size());
    return;
  }
  for (std::size_t first = 0; first < llrs.size(); first += shape_.length) {
    put(fmt::format("{}\n", fmt::join(llrs.subspan(first, shape_.length), " ")), shape_.length);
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
