#include "ldpc/names.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ldpc/options/rules.hpp"

namespace tercet::ldpc {

std::vector<std::string_view> words_of(Rule) {
  std::vector<std::string_view> words;
  for (const RuleRow& rule : kRules) words.push_back(rule.word);
  return words;
}
std::vector<std::string_view> words_of(Schedule) { return {"flooding", "layered"}; }
std::vector<std::string_view> words_of(LayerOrder) { return {"natural", "grouped"}; }
std::vector<std::string_view> words_of(Precision) { return {"f32", "f16", "i8", "fastest"}; }
std::vector<std::string_view> words_of(Layout) { return {"tuned", "node", "edge"}; }
std::vector<std::string_view> words_of(Modulation) {
  return {"bpsk",   "qpsk",    "8psk",    "16apsk", "32apsk", "16qam",   "64qam",
          "256qam", "1024qam", "pi2bpsk", "8apsk",  "64apsk", "128apsk", "256apsk"};
}
std::vector<std::string_view> words_of(Demapper) { return {"exact", "max-log"}; }
std::vector<std::string_view> words_of(Channel) { return {"awgn", "rayleigh", "bsc", "bec"}; }
std::vector<std::string_view> words_of(Axis) { return {"ebn0_db", "esn0_db", "probability"}; }
std::vector<std::string_view> words_of(Ending) {
  return {"running", "errors", "frames", "seconds", "interrupted", "merged"};
}

std::vector<std::string_view> closest_names(std::string_view name, const std::vector<std::string_view>& names) {
  constexpr std::size_t kMostShown = 6;
  std::size_t longest = 3;
  std::vector<std::string_view> closest;
  for (const std::string_view other : names) {
    const auto shared = static_cast<std::size_t>(std::ranges::mismatch(name, other).in1 - name.begin());
    if (shared > longest) closest.clear();
    longest = std::max(longest, shared);
    if (shared == longest && closest.size() < kMostShown) closest.push_back(other);
  }
  return closest;
}

std::size_t find_word(std::string_view word, const std::vector<std::string_view>& words) {
  for (std::size_t index = 0; index < words.size(); ++index) {
    if (equal_ignoring_case(word, words[index])) return index;
  }
  throw UsageError(fmt::format("{} is not one of {}", excerpt(word), fmt::join(words, ", ")));
}

std::string format_ranges(const std::vector<std::uint32_t>& numbers) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    text += fmt::format("{}{}", text.empty() ? "" : ",", numbers[first]);
    if (last > first) text += fmt::format("-{}", numbers[last]);
  }
  return text;
}

std::vector<std::uint32_t> parse_ranges(std::string_view text, std::uint32_t columns) {
  if (trim(text).empty()) return {};
  std::vector<std::pair<std::uint32_t, std::uint32_t>> ranges;
  for (const std::string_view part : split(text, ',')) {
    const std::vector<std::string_view> ends = split(part, '-');
    const auto first = parse_number<std::uint32_t>(trim(ends.front()));
    const auto last = parse_number<std::uint32_t>(trim(ends.back()));
    if (ends.size() > 2 || !first || !last || *first > *last || *last >= columns) {
      throw UsageError(fmt::format("{} is neither a column nor a range of columns such as 0-23", excerpt(part)));
    }
    ranges.emplace_back(*first, *last);
  }
  std::ranges::sort(ranges);
  std::vector<std::uint32_t> numbers;
  for (const auto& [first, last] : ranges) {
    const std::uint32_t start = numbers.empty() ? first : std::max(first, numbers.back() + 1);
    for (std::uint32_t number = start; number <= last; ++number) numbers.push_back(number);
  }
  return numbers;
}

}  // namespace tercet::ldpc
