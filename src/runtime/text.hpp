// Small helpers for reading text as users save it, and for writing numbers as they read them.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tercet {

/// Drops a leading UTF-8 byte-order mark. Throws InputError("NAME: ... UTF-16 ...") for a UTF-16 one.
std::string_view without_bom(std::string_view text, std::string_view name);

/// The lines of a text, without their LF or CRLF. The last line needs no line end.
std::vector<std::string_view> split_lines(std::string_view text);

/// The parts between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The runs of characters between white space.
std::vector<std::string_view> split_words(std::string_view text);

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);

/// The whole text as a decimal integer or a floating-point number, with an optional '+'; nothing if it is not one or
/// does not fit T.
template <class T>
std::optional<T> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value{};
  const char* const first = text.data();
  const auto [end, error] = std::from_chars(first, first + text.size(), value);
  if (error != std::errc() || end != first + text.size()) return std::nullopt;
  return value;
}

/// Users' text for an error message: in quotes, cut to 40 bytes, with other than printable ASCII as \xNN.
std::string excerpt(std::string_view text);

/// A name as it is safe to show on one line: control characters, those of UTF-8 too, become \xNN.
std::string printable(std::string_view text);

/// Three significant digits and an SI prefix, ready for a unit: "12.3 G", "512 ".
std::string format_si(double value);

/// "0.25 s", "42 s", "3 min 20 s", "5 h 02 min", "12 d 3 h", "4.1 years"
std::string format_duration(double seconds);

/// SHA-256 in lower-case hex.
std::string sha256_hex(std::string_view bytes);

/// The CRC-32 of zlib.
std::uint32_t crc32_of(std::string_view bytes);

/// The value of an environment variable; empty if it is not set.
std::string environment(const char* name);

}  // namespace tercet
