// Small helpers for the tests of whole jobs.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tercet/mersenne.hpp"

namespace tercet::mersenne {

inline Uint128 wide(std::string_view digits) { return parse_decimal(digits).value(); }

/// "23,89"; so that a failure prints the values.
template <class Values>
std::string listed(const Values& values) {
  std::string text;
  for (const Uint128 value : values) text += (text.empty() ? "" : ",") + to_decimal(value);
  return text;
}

/// An execution that keeps its warnings.
struct Listener {
  std::vector<std::string> warnings;
  Execution execution{
      .device = "reference", .threads = 1, .on_message = [this](Severity severity, std::string_view text) {
        if (severity == Severity::warning) warnings.emplace_back(text);
      }};
};

}  // namespace tercet::mersenne
