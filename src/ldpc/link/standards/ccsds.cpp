// CCSDS's near-Earth code C2 (131.0-B): the (8176,7154) subcode, and its shortened form (8160,7136).
#include <algorithm>

#include "ldpc/link/standards/layout.hpp"

namespace tercet::ldpc {
namespace {

constexpr std::uint32_t kC2Circulant = 511;
constexpr std::uint32_t kC2Circulants = 14;
constexpr std::uint32_t kC2MessageBits = kC2Circulants * kC2Circulant;

/// 511 ones in either parity block are a codeword, so H leaves one bit of each block free. The standard's generator is
/// made of circulants whose first rows end in 0, and those give these two bits.
void pick_c2_parity(LinkLayout& layout) {
  const Code& code = layout.code;
  const std::span<const std::uint32_t> free = code.information_positions().subspan(kC2MessageBits);
  std::vector<std::uint8_t> units(std::size_t{kC2Circulants} * code.k());
  for (std::size_t i = 0; i < kC2Circulants; ++i) units[i * code.k() + i * kC2Circulant] = 1;
  const std::vector<std::uint8_t> rows = code.encode(units);

  layout.block_check_columns.assign(free.begin(), free.end());
  layout.block_check = {.bits = 2, .length = layout.payload_bits + 2, .masks = {}};
  for (std::uint32_t bit = layout.first_column; bit < kC2MessageBits; ++bit) {
    std::uint32_t mask = 0;
    for (std::uint32_t j = 0; j < 2; ++j) {
      const std::uint8_t* const row = &rows[bit / kC2Circulant * code.n() + free[j] - free[j] % kC2Circulant];
      const std::uint32_t place = (free[j] + kC2Circulant - bit % kC2Circulant) % kC2Circulant;
      mask |= static_cast<std::uint32_t>(row[place] ^ row[kC2Circulant - 1]) << j;
    }
    layout.block_check.masks.push_back(mask);
  }
  layout.block_check.masks.insert(layout.block_check.masks.end(), {1, 2});
}

}  // namespace

LinkLayout ccsds_layout(LinkOptions options) {
  accept_only(options, {});
  const bool is_shortened = options.standard.name == "ccsds-c2-8160";
  const std::uint32_t shortened = is_shortened ? 18 : 0;
  const std::uint32_t payload = kC2MessageBits - shortened;
  derive_option("sent-bits", options.sent_bits, is_shortened ? 8160 : 8176, options.standard.name);
  LinkLayout layout{.code = Code::standard("ccsds-c2-8176-7/8"),
                    .options = options,
                    .payload_bits = payload,
                    .first_column = shortened,
                    .blocks = {{.first_bit = 0, .bits = payload, .columns = payload}},
                    .mapping = make_mapping(options.modulation, 7. / 8)};
  pick_c2_parity(layout);
  for (std::uint32_t column = shortened; column < layout.code.n(); ++column) {
    layout.sent.push_back({0, static_cast<std::uint16_t>(column)});
  }
  layout.sent.resize(layout.transmission_bits(), {SentBit::kPadding, 0});
  layout.add_step("shortened", shortened);
  return layout;
}

}  // namespace tercet::ldpc
