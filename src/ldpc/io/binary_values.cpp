// Bits and LLRs as raw arrays, and as NumPy's .npy (described in numpy.lib.format), versions 1 to 3.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "ldpc/io/frame_files.hpp"
#include "runtime/text.hpp"
#include "tercet/error.hpp"

namespace tercet::ldpc {
namespace {

struct ElementType {
  std::string_view code;  // NumPy's, without the byte order
  std::size_t size;
  void (*convert)(const char* bytes, std::span<float> values);
};

struct NpyHalf {
  std::uint16_t bits;

  explicit operator float() const {
    const int exponent = bits >> 10 & 31;
    const auto fraction = static_cast<float>(bits & 1023);
    float magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
    return bits >> 15 != 0 ? -magnitude : magnitude;
  }
};

template <typename T>
constexpr ElementType element_type(std::string_view code) {
  return {code, sizeof(T), [](const char* bytes, std::span<float> values) {
            for (std::size_t i = 0; i < values.size(); ++i) {
              T element{};
              std::memcpy(&element, bytes + i * sizeof(T), sizeof(T));
              values[i] = static_cast<float>(element);
            }
          }};
}

constexpr std::array kElementTypes{
    element_type<NpyHalf>("f2"),       element_type<float>("f4"),         element_type<double>("f8"),
    element_type<std::int8_t>("i1"),   element_type<std::int16_t>("i2"),  element_type<std::int32_t>("i4"),
    element_type<std::int64_t>("i8"),  element_type<std::uint8_t>("u1"),  element_type<std::uint16_t>("u2"),
    element_type<std::uint32_t>("u4"), element_type<std::uint64_t>("u8"), element_type<std::uint8_t>("b1")};

std::string take_bytes(std::streambuf& in, std::size_t most) {
  std::string bytes(most, '\0');
  bytes.resize(static_cast<std::size_t>(in.sgetn(bytes.data(), static_cast<std::streamsize>(most))));
  return bytes;
}

class RawValues final : public ValueSource {
 public:
  // `type` is as NumPy writes it, such as "<f4". With a `total`, the input must hold just that many values.
  RawValues(std::streambuf& in, std::string name, std::string_view type, std::optional<std::uint64_t> total = {})
      : in_(in), name_(std::move(name)), big_endian_(type.starts_with('>')), total_(total) {
    const auto* found = std::ranges::find(kElementTypes, type.substr(type.empty() ? 0 : 1), &ElementType::code);
    if (found == kElementTypes.end()) {
      throw InputError(fmt::format("{}: the array's type is {}, not real, integer or bool", name_, excerpt(type)));
    }
    type_ = *found;
  }

  std::size_t read(std::span<float> values) override {
    std::string bytes = take_bytes(in_, values.size() * type_.size);
    const std::size_t count = bytes.size() / type_.size;
    count_ += count;
    if (total_ && (count_ > *total_ || (count < values.size() && count_ < *total_))) {
      throw InputError(fmt::format("{}: the file has {} than the {} values that its header gives", name_,
                                   count_ > *total_ ? "more" : "fewer", *total_));
    }
    if (bytes.size() % type_.size != 0) {
      throw InputError(fmt::format("{}: the input ends within a value of {} bytes", name_, type_.size));
    }
    for (std::size_t i = 0; big_endian_ && i < bytes.size(); i += type_.size) {
      std::ranges::reverse(std::span(bytes).subspan(i, type_.size));
    }
    type_.convert(bytes.data(), values.first(count));
    return count;
  }

 private:
  std::streambuf& in_;
  std::string name_;
  ElementType type_{};
  bool big_endian_;
  std::optional<std::uint64_t> total_;
  std::uint64_t count_ = 0;
};

// An array in Fortran order, as scipy.io.loadmat and transposing give. No frame is whole before the end of the file.
class ColumnMajorValues final : public ValueSource {
 public:
  ColumnMajorValues(ValueSource& source, std::size_t length) : length_(length) {
    std::vector<float> chunk(4096);
    while (const std::size_t count = source.read(chunk)) {
      values_.insert(values_.end(), chunk.data(), chunk.data() + count);
    }
  }

  std::size_t read(std::span<float> values) override {
    const std::size_t frames = values_.size() / length_;
    const std::size_t count = std::min(values.size(), values_.size() - next_);
    for (std::size_t i = 0; i < count; ++i, ++next_) values[i] = values_[next_ % length_ * frames + next_ / length_];
    return count;
  }

 private:
  std::size_t length_;
  std::vector<float> values_;
  std::size_t next_ = 0;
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

std::unique_ptr<ValueSource> npy_values(std::streambuf& in, const std::string& name, std::size_t frame_length) {
  const auto refuse = [&](std::string_view cause) { throw InputError(fmt::format("{}: {}", name, cause)); };
  const std::string magic = take_bytes(in, 8);
  if (magic.size() < 8 || !magic.starts_with("\x93NUMPY") || magic[6] < 1 || magic[6] > 3) {
    refuse("this is not a .npy file of version 1 to 3");
  }
  std::uint32_t header_size = 0;
  in.sgetn(reinterpret_cast<char*>(&header_size), magic[6] == 1 ? 2 : 4);
  const std::string header = take_bytes(in, std::min<std::size_t>(header_size, 65535));
  if (header.size() != header_size) refuse("the .npy header is damaged");

  // The header is a Python dictionary. This finds the text of a value, from after `opening` up to one of `closing`.
  const auto field = [&](std::string_view key, char opening, std::string_view closing) {
    const std::size_t at = header.find(key);
    const std::size_t begin = at == std::string::npos ? at : header.find(opening, at + key.size());
    const std::size_t end = begin == std::string::npos ? begin : header.find_first_of(closing, begin + 1);
    if (end == std::string::npos) refuse(fmt::format("the .npy header lacks {}", key));
    return trim(std::string_view(header).substr(begin + 1, end - begin - 1));
  };
  const std::string_view shape = field("'shape'", '(', ")");
  std::vector<std::uint64_t> sizes;  // those other than 1
  std::uint64_t total = 1;
  for (const std::string_view part : split(shape, ',')) {
    if (trim(part).empty()) continue;
    const std::uint64_t size = parse_number<std::uint64_t>(trim(part)).value_or(UINT64_MAX);
    if (size == UINT64_MAX || __builtin_mul_overflow(total, size, &total)) refuse("the .npy header is damaged");
    if (size != 1) sizes.push_back(size);
  }
  if (total % frame_length != 0 || (sizes.size() > 1 && sizes.back() != frame_length)) {
    refuse(fmt::format("the array's shape is ({}), but frames of {} values need (FRAMES, {})", shape, frame_length,
                       frame_length));
  }

  auto values = std::make_unique<RawValues>(in, name, field("'descr'", '\'', "'"), total);
  if (field("'fortran_order'", ':', ",}") == "False" || sizes.size() < 2) return values;
  if (sizes.size() > 2)
    refuse("an array in Fortran order may have two axes at most; save numpy.ascontiguousarray of it");
  return std::make_unique<ColumnMajorValues>(*values, frame_length);
}

}  // namespace

std::unique_ptr<ValueSource> binary_values(std::streambuf& in, const std::string& name, FrameFormat format,
                                           FrameShape shape) {
  if (format == FrameFormat::npy) return npy_values(in, name, shape.length);
  if (format == FrameFormat::packed) return std::make_unique<PackedBits>(in);
  return std::make_unique<RawValues>(in, name, format == FrameFormat::f32 ? "<f4" : "|u1");
}

}  // namespace tercet::ldpc
