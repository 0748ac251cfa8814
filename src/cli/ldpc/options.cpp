// The options that the LDPC commands share.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/ldpc/commands.hpp"
#include "runtime/text.hpp"

namespace tercet::cli {
namespace {

using TakeOption = std::function<void(const ldpc::OptionRow&, const std::string& text)>;

void add_option_rows(Command& command, ldpc::OptionGroup group, const TakeOption& take,
                     std::initializer_list<std::string_view> only = {}) {
  using enum ldpc::OptionGroup;
  for (const ldpc::OptionRow& row : ldpc::option_table()) {
    if (row.group != group || row.flag.empty()) continue;
    if (only.size() != 0 && std::ranges::count(only, row.name) == 0) continue;
    const std::string flag(row.flag);
    const std::string value =
        row.access.words != nullptr ? fmt::format("{}", fmt::join(row.access.words(), "|")) : std::string(row.value);
    const std::string help = row.fallback.empty() ? row.help : fmt::format("{} (default {})", row.help, row.fallback);
    const auto turn_over = [&row, take] { take(row, std::get<bool>(row.access.get({})) ? "off" : "on"); };
    const auto parse = [&row, take](const std::string& text) { take(row, text); };
    Option option = value.empty() ? command.flag(flag, turn_over, help) : command.parsed(flag, value, parse, help);
    option.group(group == decoder    ? "Decoder"
                 : group == points   ? "Points"
                 : group == standard ? "Standard link"
                                     : "Link");
  }
}

std::vector<double> parse_points(const std::string& text) {
  std::vector<double> points;
  for (const std::string_view item : split(text, ',')) {
    std::vector<double> numbers;
    for (const std::string_view number : split(item, ':'))
      parse_value(std::string(trim(number)), numbers.emplace_back());
    if (numbers.size() == 1) numbers = {numbers[0], numbers[0], 1};
    if (numbers.size() != 3 || numbers[2] == 0) throw UsageError(fmt::format("{} is not FROM:TO:STEP", excerpt(item)));
    const double span = numbers[1] - numbers[0];
    const double steps = std::floor(std::abs(span / numbers[2]) + 1e-9);
    if (steps == 0 && span != 0) {
      throw UsageError(fmt::format("{} has a step larger than its range: the order is FROM:TO:STEP", excerpt(item)));
    }
    if (!(steps < static_cast<double>(ldpc::kMaxPoints - points.size()))) {
      throw UsageError(fmt::format("a sweep may have {} points at most", ldpc::kMaxPoints));
    }
    for (int step = 0; step <= static_cast<int>(steps); ++step) {
      const double value = numbers[0] + step * std::copysign(numbers[2], span);
      points.push_back(std::round(value * 1e12) / 1e12 + 0.0);  // 0.3, not 0.30000000000000004; 0, not -0
    }
  }
  return points;
}

}  // namespace

void add_axis_options(Command& command, PointFlags& points, std::initializer_list<ldpc::Axis> axes) {
  constexpr std::array kFlags{std::pair("--ebn0", "Eb/N0 in dB"), std::pair("--esn0", "Es/N0 in dB"),
                              std::pair("--probability", "Of a flip (bsc) or an erasure (bec)")};
  std::vector<Option> earlier;
  for (const ldpc::Axis axis : axes) {
    const auto [flag, help] = kFlags.at(static_cast<std::size_t>(axis));
    const auto parse = [&points, axis](const std::string& text) { points = {axis, parse_points(text)}; };
    Option option = command.parsed(flag, "FROM:TO:STEP|X[,Y...]", parse, help).group("Points");
    for (const Option& other : earlier) option.excludes(other);
    earlier.push_back(option);
  }
}

void add_table_options(Command& command, ldpc::OptionGroup group, ldpc::GivenOptions& given,
                       std::initializer_list<std::string_view> only) {
  add_option_rows(
      command, group, [&given](const ldpc::OptionRow& row, const std::string& text) { given.set(row, text); }, only);
}

void add_decoder_options(Command& command, DecoderFlags& flags) {
  add_table_options(command, ldpc::OptionGroup::decoder, flags.given);
}

void add_rate_matching_options(Command& command, ldpc::LinkOptions& link) {
  for (const ldpc::OptionGroup group : {ldpc::OptionGroup::rate_matching, ldpc::OptionGroup::standard}) {
    add_option_rows(command, group, [&link](const ldpc::OptionRow& row, const std::string& text) {
      ldpc::SimulationOptions options{.link = link};
      row.access.set(options, text);
      link = options.link;
    });
  }
}

}  // namespace tercet::cli
