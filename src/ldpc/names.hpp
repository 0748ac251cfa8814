// The words for the engine's enumerations: the same on the command line, in Python, in JSON and in result files.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/text.hpp"
#include "tercet/ldpc/simulation.hpp"

namespace tercet::ldpc {

/// In the order of the enumerators. The argument only selects the overload.
std::vector<std::string_view> words_of(Rule);
std::vector<std::string_view> words_of(Schedule);
std::vector<std::string_view> words_of(LayerOrder);
std::vector<std::string_view> words_of(Precision);
std::vector<std::string_view> words_of(Layout);
std::vector<std::string_view> words_of(Modulation);
std::vector<std::string_view> words_of(Demapper);
std::vector<std::string_view> words_of(Channel);
std::vector<std::string_view> words_of(Axis);
std::vector<std::string_view> words_of(Ending);

template <class Enum>
std::string name_of(Enum value) {
  return std::string(words_of(value).at(static_cast<std::size_t>(value)));
}

template <class Enum>
std::vector<std::pair<std::string, Enum>> named_values() {
  std::vector<std::pair<std::string, Enum>> values;
  for (const std::string_view word : words_of(Enum{})) values.emplace_back(word, static_cast<Enum>(values.size()));
  return values;
}

/// The word's place in the list, in any letter case. Throws UsageError, with the list, if it is not there.
std::size_t find_word(std::string_view word, const std::vector<std::string_view>& words);

template <class Enum>
Enum parse_name(std::string_view word) {
  return static_cast<Enum>(find_word(word, words_of(Enum{})));
}

/// The first few that share the longest beginning with this one, if that has three letters or more.
std::vector<std::string_view> closest_names(std::string_view name, const std::vector<std::string_view>& names);

/// Rising numbers as "0-23,100".
std::string format_ranges(const std::vector<std::uint32_t>& numbers);
/// Such a list of columns, in any order, as rising numbers. Throws UsageError.
std::vector<std::uint32_t> parse_ranges(std::string_view text, std::uint32_t columns = kMaxCodeLength);

}  // namespace tercet::ldpc
