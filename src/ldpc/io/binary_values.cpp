// Bits and LLRs as raw arrays, and as NumPy's .npy.
#include <fmt/format.h>

#include <algorithm>

#include "ldpc/io/frame_files.hpp"
#include "ldpc/npy.hpp"

namespace tercet::ldpc {
namespace {

class RawValues final : public ValueSource {
 public:
  // `type` is as NumPy writes it, such as "<f4". With a `total`, the input must hold just that many values.
  RawValues(std::streambuf& in, std::string name, std::string_view type, std::optional<std::uint64_t> total = {})
      : in_(in), name_(std::move(name)), type_(type, name_), total_(total) {}

  std::size_t read(std::span<float> values) override {
    const std::string bytes = take_bytes(in_, values.size() * type_.size());
    const std::size_t count = bytes.size() / type_.size();
    type_.convert(bytes, values.first(count));
    count_ += count;
    const auto mismatch = [&](std::string_view more_or_fewer) {
      return fmt::format("{}: the file has {} than the {} values that its header gives", name_, more_or_fewer, *total_);
    };
    if (total_ && count_ > *total_) throw InputError(mismatch("more"));
    if (total_ && count < values.size() && count_ < *total_) throw CutInput(mismatch("fewer"));
    if (bytes.size() % type_.size() != 0) {
      throw CutInput(fmt::format("{}: the input ends within a value of {} bytes", name_, type_.size()));
    }
    return count;
  }

 private:
  std::streambuf& in_;
  std::string name_;
  ElementType type_;
  std::optional<std::uint64_t> total_;
  std::uint64_t count_ = 0;
};

class PackedBits final : public ValueSource {
 public:
  explicit PackedBits(std::streambuf& in) : in_(in) {}

  std::size_t read(std::span<float> values) override {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (bits_left_ == 0) {
        byte_ = in_.sbumpc();
        if (byte_ == std::streambuf::traits_type::eof()) return i;
        bits_left_ = 8;
      }
      values[i] = static_cast<float>(byte_ >> --bits_left_ & 1);
    }
    return values.size();
  }

 private:
  std::streambuf& in_;
  int byte_ = 0;
  int bits_left_ = 0;
};

std::unique_ptr<ValueSource> npy_values(std::streambuf& in, const std::string& name, FrameShape shape,
                                        bool in_columns) {
  NpyHeader header = read_npy_header(in, name);
  const bool is_complex = header.type.ends_with("c8") || header.type.ends_with("c16");
  if (is_complex != shape.complex) {
    throw InputError(name + (is_complex ? ": the array is complex; symbols need their noise level, --esn0 or --n0"
                                        : ": the array is not complex64 or complex128, so it holds no symbols"));
  }
  if (is_complex) header.type = header.type.substr(0, 1) + (header.type.ends_with("c8") ? "f4" : "f8");
  const std::size_t width = is_complex ? 2 : 1;
  const std::size_t length = shape.length / width;
  std::vector<std::uint64_t> sizes = header.shape;
  std::erase(sizes, 1);
  if (header.elements % length != 0 || (sizes.size() > 1 && (in_columns ? sizes.front() : sizes.back()) != length)) {
    const bool fits_columns = !in_columns && sizes.size() == 2 && sizes.front() == length;
    throw InputError(fmt::format("{}: the array's shape is ({}), but frames of {} values need ({}){}", name,
                                 fmt::join(header.shape, ", "), length,
                                 in_columns ? fmt::format("{}, FRAMES", length) : fmt::format("FRAMES, {}", length),
                                 fits_columns ? "; if each column is a frame, give --frames-in-columns" : ""));
  }
  auto values = std::make_unique<RawValues>(in, name, header.type, width * header.elements);
  if (sizes.size() > 2 && (header.fortran_order || in_columns)) {
    throw InputError(name + ": an array in Fortran order, or with its frames in columns, may have two axes at most");
  }
  // Fortran order is what scipy.io.loadmat and transposing give.
  if (sizes.size() < 2 || header.fortran_order == in_columns) return values;
  return transposed_values(*values, length, width);
}

}  // namespace

std::unique_ptr<ValueSource> binary_values(std::streambuf& in, const std::string& name, FrameFormat format,
                                           FrameShape shape, bool in_columns) {
  if (format == FrameFormat::npy) return npy_values(in, name, shape, in_columns);
  if (format == FrameFormat::packed) return std::make_unique<PackedBits>(in);
  if (format == FrameFormat::f32) return std::make_unique<RawValues>(in, name, "<f4");
  return std::make_unique<RawValues>(in, name, format == FrameFormat::i8 ? "|i1" : "|u1");
}

}  // namespace tercet::ldpc
