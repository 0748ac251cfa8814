// One JSON object on one line, with its fields in the order they are added.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tercet::cli {

/// Invalid UTF-8 becomes U+FFFD, and a number that is not finite becomes null.
std::string json_value(std::string_view text);
std::string json_value(double number);
inline std::string json_value(std::integral auto number) {
  if constexpr (std::same_as<decltype(number), bool>) {
    return number ? "true" : "false";
  } else {
    return std::to_string(number);
  }
}
template <class T>
std::string json_value(const std::optional<T>& value) {
  return value ? json_value(*value) : "null";
}
template <class T>
std::string json_value(const std::vector<T>& values) {
  std::string text;
  for (const T& value : values) text += (text.empty() ? "" : ",") + json_value(value);
  return "[" + text + "]";
}

class JsonLine {
 public:
  template <class T>
  JsonLine& add(std::string_view key, const T& value) {
    return add_json(key, json_value(value));
  }
  /// A value that is JSON already, such as another JsonLine's text().
  JsonLine& add_json(std::string_view key, std::string_view json);

  [[nodiscard]] std::string text() const { return "{" + fields_ + "}"; }
  /// To standard output.
  void print() const;

 private:
  std::string fields_;
};

}  // namespace tercet::cli
