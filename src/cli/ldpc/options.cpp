// The options that the LDPC commands share.
#include <fmt/format.h>

#include "cli/ldpc/commands.hpp"

namespace tercet::cli {
namespace {

using TakeOption = std::function<void(const ldpc::OptionRow&, const std::string& text)>;

void add_option_rows(Command& command, ldpc::OptionGroup group, const TakeOption& take) {
  using enum ldpc::OptionGroup;
  for (const ldpc::OptionRow& row : ldpc::option_table()) {
    if (row.group != group || row.flag.empty()) continue;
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

}  // namespace

void add_table_options(Command& command, ldpc::OptionGroup group, ldpc::GivenOptions& given) {
  add_option_rows(command, group,
                  [&given](const ldpc::OptionRow& row, const std::string& text) { given.set(row, text); });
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
