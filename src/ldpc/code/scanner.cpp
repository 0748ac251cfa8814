#include "ldpc/code/scanner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/text.hpp"
#include "tercet/error.hpp"

namespace tercet::ldpc {

bool is_spreadsheet_error(std::string_view comment) {
  constexpr std::array kCells{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"};
  return std::ranges::any_of(kCells, [&](const char* cell) { return comment.starts_with(cell); });
}

bool Scanner::next_line() {
  const auto is_gap = [](char c) { return c == ' ' || c == '\t' || c == ',' || c == ';' || c == '"' || c == '\f'; };
  words_.clear();
  while (words_.empty() && !rest_.empty()) {
    ++line_number_;
    line_ = {rest_.begin(), std::ranges::find_if(rest_, [](char c) { return c == '\n' || c == '\r'; })};
    rest_.remove_prefix(line_.size());
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest_.size()));
    const std::string_view comment(std::ranges::find_if(line_, [](char c) { return c == '#' || c == '%'; }),
                                   line_.end());
    if (is_spreadsheet_error(comment)) fail(fmt::format("{} is a spreadsheet's error value", excerpt(comment)));
    line_.remove_suffix(comment.size());
    for (const auto* end = line_.begin();;) {
      const auto* begin = std::find_if_not(end, line_.end(), is_gap);
      if (begin == line_.end()) break;
      end = std::find_if(begin, line_.end(), is_gap);
      words_.emplace_back(begin, end);
    }
  }
  return !words_.empty();
}

void Scanner::need_line(std::string_view wanted) {
  if (!next_line()) fail(fmt::format("the file ends before {}", wanted));
}

void Scanner::need_end(std::string_view after) {
  if (next_line()) fail(fmt::format("unexpected {} after {}", excerpt(trim(line_)), after));
}

std::int64_t Scanner::integer(std::string_view word, std::int64_t least, std::int64_t most,
                              std::string_view what) const {
  auto value = parse_number<std::int64_t>(word);
  if (!value) {
    const auto real = parse_number<double>(word);
    if (real && std::abs(*real) < 1e15 && *real == std::trunc(*real)) value = static_cast<std::int64_t>(*real);
  }
  if (!value || *value < least || *value > most) {
    fail(most == least + 1 ? fmt::format("{} must be {} or {}, not {}", what, least, most, excerpt(word))
                           : fmt::format("{} must be from {} to {}, not {}", what, least, most, excerpt(word)));
  }
  return *value;
}

void Scanner::fail_at(std::size_t line_number, std::string_view cause) const {
  throw InputError(fmt::format("{}:{}: {}", name_, std::max<std::size_t>(line_number, 1), cause));
}

}  // namespace tercet::ldpc
