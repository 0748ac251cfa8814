// Packs plain values into the byte strings that carry set-ups, tasks and results between threads and ranks.
// The layout is the machine's own, so it is for messages, never for files.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tercet/error.hpp"

namespace tercet {

using Bytes = std::string;

template <class T>
concept Plain = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::is_same_v<T, std::string_view>;

template <Plain T>
void pack_into(Bytes& out, const T& value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

inline void pack_into(Bytes& out, std::string_view text) {
  pack_into(out, std::uint64_t{text.size()});
  out.append(text);
}

template <Plain T>
void pack_into(Bytes& out, const std::vector<T>& values) {
  pack_into(out, std::string_view(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)));
}

/// Plain values, strings and vectors of plain values, one after the other.
template <class... T>
Bytes pack(const T&... values) {
  Bytes out;
  (pack_into(out, values), ...);
  return out;
}

/// Reads back what pack() wrote, in the same order.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  template <Plain T>
  void read(T& value) {
    std::memcpy(static_cast<void*>(&value), take(sizeof value).data(), sizeof value);
  }
  void read(std::string& text) { text = take(next<std::uint64_t>()); }
  template <Plain T>
  void read(std::vector<T>& values) {
    const std::string_view bytes = take(next<std::uint64_t>());
    values.resize(bytes.size() / sizeof(T));
    if (!values.empty()) std::memcpy(static_cast<void*>(values.data()), bytes.data(), values.size() * sizeof(T));
  }
  template <class T>
  T next() {
    T value{};
    read(value);
    return value;
  }

 private:
  std::string_view take(std::size_t size) {
    if (size > rest_.size()) throw Error("a message between workers is cut short");
    const std::string_view front = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return front;
  }

  std::string_view rest_;
};

template <class... T>
void unpack(std::string_view bytes, T&... values) {
  Unpacker unpacker(bytes);
  (unpacker.read(values), ...);
}

}  // namespace tercet
