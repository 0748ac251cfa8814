// What the JSON files of simulations and of floors share: strict reading, and their conditions.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "ldpc/names.hpp"

namespace tercet::ldpc {

using ResultJson = nlohmann::json;

struct JsonFormat {
  std::string_view tag;
  std::uint64_t version;  ///< The latest.
  std::string_view noun;
  std::string_view command;  ///< That writes it.
};

/// Gives `read` the object of a file of that format. Throws InputError, which starts with `name`.
void read_json_file(std::string_view text, std::string_view name, const JsonFormat& format,
                    const std::function<void(const ResultJson&)>& read);

/// The members of an object, without its braces. Fields that do not apply are left out.
std::string json_members(const std::vector<Field>& fields);
Conditions read_conditions(const ResultJson& json);

inline void require_sound(bool sound, std::string_view what) {
  if (!sound) throw InputError(std::string(what));
}

/// Reads a value of exactly this type and within its range, or returns false.
template <class T>
bool read_value(const ResultJson& json, T& value) {
  if constexpr (std::is_enum_v<T>) {
    if (!json.is_string()) return false;
    value = parse_name<T>(json.get<std::string>());
    return true;
  } else {
    bool fits = json.is_string();
    if constexpr (std::is_same_v<T, bool>) {
      fits = json.is_boolean();
    } else if constexpr (std::is_integral_v<T>) {
      fits = json.is_number_unsigned() && std::in_range<T>(json.get<std::uint64_t>());
    } else if constexpr (std::is_floating_point_v<T>) {
      fits = json.is_number();
    }
    if (fits) value = json.get<T>();
    return fits;
  }
}

template <class T>
bool read_value(const ResultJson& json, std::vector<T>& values) {
  if (!json.is_array()) return false;
  return std::all_of(json.begin(), json.end(),
                     [&](const ResultJson& item) { return read_value(item, values.emplace_back()); });
}

inline const ResultJson& member_of(const ResultJson& object, const char* name) {
  if (!object.contains(name)) throw InputError(fmt::format("\"{}\" is missing", name));
  return object[name];
}

template <class T>
void read_member(const ResultJson& object, const char* name, T& value) {
  if (!read_value(member_of(object, name), value))
    throw InputError(fmt::format("\"{}\" has an impossible value", name));
}

template <class T>
void read_member(const ResultJson& object, const char* name, std::optional<T>& value) {
  if (object.contains(name)) read_member(object, name, value.emplace());
}

}  // namespace tercet::ldpc
