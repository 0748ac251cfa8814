#include "ldpc/link/standards/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "ldpc/link/rate_matching.hpp"
#include "ldpc/names.hpp"
#include "ldpc/options/table.hpp"

namespace tercet::ldpc {

std::uint32_t LinkLayout::payload_columns(const BlockLayout& block) const {
  return std::min(block.bits, payload_bits - std::min(payload_bits, block.first_bit));
}

std::vector<std::uint32_t> LinkLayout::known_columns(const BlockLayout& block) const {
  std::vector<std::uint32_t> known;
  for (const std::uint32_t column : code.information_positions()) {
    const bool is_data = column >= first_column && column < first_column + block.columns;
    if (!is_data && std::ranges::count(block_check_columns, column) == 0) known.push_back(column);
  }
  return known;
}

std::vector<std::uint8_t> encode_blocks(const LinkLayout& layout, std::span<const std::uint8_t> words) {
  const Code& code = layout.code;
  const std::span<const std::uint32_t> information = code.information_positions();
  const LinearCheck& block_check = layout.block_check;
  std::vector<std::uint8_t> messages;
  std::vector<std::uint8_t> word(layout.payload_bits + layout.frame_check.bits);
  for (std::size_t first = 0; first < words.size(); first += layout.payload_bits) {
    const std::span<const std::uint8_t> payload = words.subspan(first, layout.payload_bits);
    std::ranges::copy(payload, word.begin());
    const CheckBits frame_bits =
        layout.frame_check.sum(payload.first(layout.frame_check.bits != 0 ? payload.size() : 0));
    for (std::uint32_t j = 0; j < layout.frame_check.bits; ++j) word[payload.size() + j] = check_bit(frame_bits, j);

    for (const BlockLayout& block : layout.blocks) {
      messages.resize(messages.size() + code.k());
      const std::span<std::uint8_t> message = std::span(messages).last(code.k());
      // In all these codes a run's columns are among the first, which are the message's own first bits.
      const std::span<std::uint8_t> run = message.subspan(layout.first_column, block.bits);
      std::copy_n(&word[block.first_bit], block.bits, run.begin());
      if (block_check.bits == 0) continue;
      const CheckBits block_bits = block_check.sum(run);
      for (std::uint32_t j = 0; j < block_check.bits; ++j) {
        const auto position = std::ranges::lower_bound(information, layout.block_check_columns[j]);
        message[position - information.begin()] = check_bit(block_bits, j);
      }
    }
  }
  return code.encode(messages);
}

Code decoding_graph(const LinkLayout& layout, std::span<const std::uint8_t> received) {
  std::vector<ColumnKind> kinds;
  for (const std::uint8_t flag : received) kinds.push_back(flag != 0 ? ColumnKind::sent : ColumnKind::unsent);
  for (const std::uint32_t column : layout.code.information_positions()) kinds[column] = ColumnKind::sent;
  return decoding_graph(layout.code, kinds);
}

void accept_only(const LinkOptions& options, std::initializer_list<std::string_view> names) {
  if (!options.transmission_bits.empty()) {
    throw UsageError("a link takes one number of sent bits; a transmission of another size is a link of its own");
  }
  const SimulationOptions given{.link = options};
  for (const OptionRow& row : option_table()) {
    if (row.group != OptionGroup::rate_matching && row.group != OptionGroup::standard) continue;
    const bool is_derived = row.name == "link" || row.name == "modulation" || row.name == "sent_bits";
    if (is_derived || std::ranges::count(names, row.name) != 0 || row.access.get(given) == row.access.get({})) continue;
    throw UsageError(fmt::format("{} takes no {}", options.standard.name, row.flag.substr(2)));
  }
}

std::uint32_t settle_option(std::string_view name, std::optional<std::uint32_t>& value,
                            std::optional<std::uint32_t> fallback, std::uint32_t least, std::uint32_t most) {
  if (!value) value = fallback;
  if (!value) throw UsageError(fmt::format("this link needs {}, from {} to {}", name, least, most));
  if (*value < least || *value > most) {
    throw UsageError(fmt::format("{} must be from {} to {}, not {}", name, least, most, *value));
  }
  return *value;
}

void derive_option(std::string_view name, std::optional<std::uint32_t>& value, std::uint32_t derived,
                   std::string_view cause) {
  if (value && *value != derived) throw UsageError(fmt::format("{} has {} {}, not {}", cause, name, derived, *value));
  value = derived;
}

void derive_modulation(LinkOptions& options, Modulation derived, std::string_view cause) {
  if (options.modulation != LinkOptions().modulation && options.modulation != derived) {
    throw UsageError(
        fmt::format("{} has the modulation {}, not {}", cause, name_of(derived), name_of(options.modulation)));
  }
  options.modulation = derived;
}

std::vector<std::uint8_t> shift_register(std::uint32_t state, std::initializer_list<std::uint32_t> delays,
                                         std::size_t count) {
  std::vector<std::uint8_t> bits(count);
  for (std::uint8_t& bit : bits) {
    for (const std::uint32_t delay : delays) bit ^= state >> (delay - 1) & 1U;
    state = state << 1U | bit;
  }
  return bits;
}

void scramble(std::span<const std::uint8_t> sequence, std::span<std::uint8_t> bits) {
  for (std::size_t first = 0; !sequence.empty() && first < bits.size(); first += sequence.size()) {
    std::ranges::transform(sequence, bits.subspan(first), &bits[first], std::bit_xor<std::uint8_t>());
  }
}

std::vector<std::vector<std::string_view>> table_rows(std::string_view text) {
  std::vector<std::vector<std::string_view>> rows;
  for (const std::string_view line : split_lines(text.substr(text.find('\n') + 1))) rows.push_back(split(line, '\t'));
  return rows;
}

}  // namespace tercet::ldpc
