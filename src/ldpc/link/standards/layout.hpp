// A standard's frame as plain data. Each standard only fills this in; transmitter, receiver and simulation read it.
//
//   1. The payload is scrambled, and the frame's check bits are appended. That is the frame's word.
//   2. Each block takes a run of the word, from `first_column` on, and adds its own check bits. The code's other
//      information bits are zeros that both ends know.
//   3. The blocks are encoded, and `sent` picks and orders their bits.
//   4. Each transmission is scrambled, and mapped to symbols.
#pragma once

#include <initializer_list>
#include <optional>

#include "ldpc/link/modem.hpp"
#include "ldpc/link/outer/bch.hpp"
#include "tercet/ldpc/standard_link.hpp"

namespace tercet::ldpc {

enum class OuterCode : std::uint8_t { none, crc, bch };

struct BlockLayout {
  std::uint32_t first_bit = 0;  ///< Its run of the frame's word.
  std::uint32_t bits = 0;
  /// From LinkLayout::first_column on, those that the receiver judges it by: the run, any padding, and any CRC.
  std::uint32_t columns = 0;
};

struct SentBit {
  static constexpr std::uint16_t kPadding = 0xFFFF;

  std::uint16_t block = 0;   ///< Or kPadding,
  std::uint16_t column = 0;  ///< and then this is the bit itself.
};

struct LinkLayout {
  Code code;
  LinkOptions options;  ///< Resolved.
  std::uint32_t payload_bits = 0;
  std::vector<std::uint8_t> payload_scrambler{};  ///< Empty for none; likewise the other.

  OuterCode outer = OuterCode::none;
  LinearCheck frame_check{};
  std::optional<Bch> bch{};

  std::uint32_t first_column = 0;
  std::vector<BlockLayout> blocks{};
  /// Under OuterCode::crc each block's CRC, if there are several. CCSDS picks one of its parities with it.
  LinearCheck block_check{};
  std::vector<std::uint32_t> block_check_columns{};

  std::vector<SentBit> sent{};  ///< All the transmissions, of options.sent_bits each.
  std::vector<std::uint8_t> sent_scrambler{};
  Mapping mapping{};

  std::vector<Field> steps{};  ///< For Link::summary().

  [[nodiscard]] std::uint32_t transmission_bits() const { return options.sent_bits.value_or(0); }
  [[nodiscard]] bool has_block_crc() const { return outer == OuterCode::crc && block_check.bits != 0; }
  /// How many of a block's columns, from first_column on, are payload.
  [[nodiscard]] std::uint32_t payload_columns(const BlockLayout& block) const;
  [[nodiscard]] std::vector<std::uint32_t> known_columns(const BlockLayout& block) const;

  void add_step(std::string name, std::uint64_t value) { steps.push_back({std::move(name), value}); }
};

const LinkLayout& layout_of(const Link& link);

/// The links whose names begin most like this one; none if a code's begins as much like it.
std::vector<std::string_view> similar_links(std::string_view name);

/// Steps 1 to 3, without the scrambler: n bits for each block of each frame.
std::vector<std::uint8_t> encode_blocks(const LinkLayout& layout, std::span<const std::uint8_t> words);

/// The code, less the rows that can say nothing when only these columns (1 or 0 for each) have been received.
Code decoding_graph(const LinkLayout& layout, std::span<const std::uint8_t> received);

// The standards. options.standard.name is one of theirs, in lower case.
LinkLayout nr_layout(LinkOptions options);
LinkLayout dvb_layout(LinkOptions options);
LinkLayout wifi_layout(LinkOptions options);
LinkLayout ccsds_layout(LinkOptions options);
std::vector<StandardLink> dvb_links();

// What they share. All throw UsageError.

/// Refuses each option of rate matching, and of the standards, that is given and not named here.
void accept_only(const LinkOptions& options, std::initializer_list<std::string_view> names);
/// The value or else the fallback, which is written back.
std::uint32_t settle_option(std::string_view name, std::optional<std::uint32_t>& value,
                            std::optional<std::uint32_t> fallback, std::uint32_t least, std::uint32_t most);
/// Sets what follows from `cause`. It may have been given too, but only so.
void derive_option(std::string_view name, std::optional<std::uint32_t>& value, std::uint32_t derived,
                   std::string_view cause);
void derive_modulation(LinkOptions& options, Modulation derived, std::string_view cause);

/// `count` bits s[i], each the sum of s[i - d] over the delays. `state` holds s[-1] in its bit 0, s[-2] in bit 1, ...
std::vector<std::uint8_t> shift_register(std::uint32_t state, std::initializer_list<std::uint32_t> delays,
                                         std::size_t count);

/// Adds the sequence to each run of its length. An empty one changes nothing.
void scramble(std::span<const std::uint8_t> sequence, std::span<std::uint8_t> bits);

/// The cells of a tab-separated table, without its header.
std::vector<std::vector<std::string_view>> table_rows(std::string_view text);

}  // namespace tercet::ldpc
