// NumPy's .npy (described in numpy.lib.format), versions 1 to 3, which holds both matrices and frames.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <streambuf>
#include <string>
#include <string_view>
#include <vector>

namespace tercet::ldpc {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyHeader {
  std::string type;  // such as "<f4"
  bool fortran_order = false;
  std::vector<std::uint64_t> shape;
  std::uint64_t elements = 1;
  std::size_t bytes = 0;  // before the first element
};

// Leaves `in` at the first element. Throws InputError, which starts with `name`.
NpyHeader read_npy_header(std::streambuf& in, std::string_view name);

// A real, integer or bool type, in either byte order.
class ElementType {
 public:
  // `type` is as NumPy writes it. Throws InputError, which starts with `name`, for any other kind.
  ElementType(std::string_view type, std::string_view name);

  [[nodiscard]] std::size_t size() const { return size_; }
  // Needs: size() bytes for each value.
  void convert(std::string_view bytes, std::span<float> values) const;
  [[nodiscard]] double at(std::string_view bytes, std::size_t index) const;

 private:
  std::size_t size_ = 0;
  bool big_endian_ = false;
  void (*to_floats_)(const char* bytes, bool big_endian, std::span<float> values) = nullptr;
  void (*to_doubles_)(const char* bytes, bool big_endian, std::span<double> values) = nullptr;
};

// The next bytes; fewer than `most` only at the end.
std::string take_bytes(std::streambuf& in, std::size_t most);

}  // namespace tercet::ldpc
