#include "ldpc/npy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cmath>
#include <cstring>

#include "runtime/text.hpp"
#include "tercet/error.hpp"

namespace tercet::ldpc {
namespace {

static_assert(std::endian::native == std::endian::little);

struct NpyHalf {
  std::uint16_t bits;

  template <class Real>
  explicit operator Real() const {
    const int exponent = bits >> 10 & 31;
    const auto fraction = static_cast<float>(bits & 1023);
    float magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
    return bits >> 15 != 0 ? -magnitude : magnitude;
  }
};

template <class T, class Real>
void convert_elements(const char* bytes, bool big_endian, std::span<Real> values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::array<char, sizeof(T)> element{};
    std::memcpy(element.data(), bytes + i * sizeof(T), sizeof(T));
    if (big_endian) std::ranges::reverse(element);
    values[i] = static_cast<Real>(std::bit_cast<T>(element));
  }
}

}  // namespace

std::string take_bytes(std::streambuf& in, std::size_t most) {
  std::string bytes(most, '\0');
  bytes.resize(static_cast<std::size_t>(in.sgetn(bytes.data(), static_cast<std::streamsize>(most))));
  return bytes;
}

NpyHeader read_npy_header(std::streambuf& in, std::string_view name) {
  const auto refuse = [&](std::string_view cause) { throw InputError(fmt::format("{}: {}", name, cause)); };
  const std::string magic = take_bytes(in, 8);
  if (magic.size() < 8 || !magic.starts_with(kNpyMagic) || magic[6] < 1 || magic[6] > 3) {
    refuse("this is not a .npy file of version 1 to 3");
  }
  const int length_bytes = magic[6] == 1 ? 2 : 4;
  std::uint32_t length = 0;
  in.sgetn(reinterpret_cast<char*>(&length), length_bytes);
  const std::string text = take_bytes(in, std::min<std::size_t>(length, 65535));
  if (text.size() != length) refuse("the .npy header is damaged");

  // The header is a Python dictionary. This finds the text of a value, from after `opening` up to one of `closing`.
  const auto field = [&](std::string_view key, char opening, std::string_view closing) {
    const std::size_t at = text.find(key);
    const std::size_t begin = at == std::string::npos ? at : text.find(opening, at + key.size());
    const std::size_t end = begin == std::string::npos ? begin : text.find_first_of(closing, begin + 1);
    if (end == std::string::npos) refuse(fmt::format("the .npy header lacks {}", key));
    return trim(std::string_view(text).substr(begin + 1, end - begin - 1));
  };
  NpyHeader header{.bytes = magic.size() + length_bytes + length};
  for (const std::string_view part : split(field("'shape'", '(', ")"), ',')) {
    if (trim(part).empty()) continue;
    const std::uint64_t size = parse_number<std::uint64_t>(trim(part)).value_or(UINT64_MAX);
    if (size == UINT64_MAX || __builtin_mul_overflow(header.elements, size, &header.elements)) {
      refuse("the .npy header is damaged");
    }
    header.shape.push_back(size);
  }
  header.type = field("'descr'", '\'', "'");
  header.fortran_order = field("'fortran_order'", ':', ",}") != "False";
  return header;
}

ElementType::ElementType(std::string_view type, std::string_view name) : big_endian_(type.starts_with('>')) {
  const std::string_view kind = type.substr(type.empty() ? 0 : 1);
  const auto offer = [&]<class T>(std::string_view code, T /*sample*/) {
    if (code != kind) return;
    size_ = sizeof(T);
    to_floats_ = &convert_elements<T, float>;
    to_doubles_ = &convert_elements<T, double>;
  };
  offer("f2", NpyHalf{});
  offer("f4", float{});
  offer("f8", double{});
  offer("i1", std::int8_t{});
  offer("i2", std::int16_t{});
  offer("i4", std::int32_t{});
  offer("i8", std::int64_t{});
  offer("u1", std::uint8_t{});
  offer("u2", std::uint16_t{});
  offer("u4", std::uint32_t{});
  offer("u8", std::uint64_t{});
  offer("b1", std::uint8_t{});
  if (size_ == 0) {
    throw InputError(fmt::format("{}: the array's type is {}, not real, integer or bool{}", name, excerpt(type),
                                 kind == "O" ? "; save a sparse matrix with scipy.sparse.save_npz" : ""));
  }
}

void ElementType::convert(std::string_view bytes, std::span<float> values) const {
  assert(bytes.size() >= values.size() * size_);
  to_floats_(bytes.data(), big_endian_, values);
}

double ElementType::at(std::string_view bytes, std::size_t index) const {
  assert(index < bytes.size() / size_);
  double value = 0;
  to_doubles_(bytes.data() + index * size_, big_endian_, {&value, 1});
  return value;
}

}  // namespace tercet::ldpc
