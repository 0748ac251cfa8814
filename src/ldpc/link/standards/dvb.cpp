// The frames of DVB-S2, S2X and T2 (EN 302 307-1, 302 307-2 and 302 755), from a baseband frame to its symbols.
#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <cmath>

#include "ldpc/code/layers.hpp"
#include "ldpc/link/standards/layout.hpp"
#include "ldpc/link/standards/tables/dvb_constellations.tsv.hpp"
#include "ldpc/link/standards/tables/dvb_modes.tsv.hpp"
#include "ldpc/names.hpp"
#include "runtime/rounding.hpp"

namespace tercet::ldpc {
namespace {

/// A row of dvb_modes.tsv.
struct DvbMode {
  std::string_view name;
  std::uint32_t number = 0;
  std::string_view code;
  std::uint32_t k_bch = 0;
  std::uint32_t bch_m = 0;
  std::uint32_t bch_t = 0;
  std::uint32_t shortened = 0;        ///< Zeros before the BCH word, which are not sent.
  std::uint32_t puncture_period = 0;  ///< Parity bits 0, P, 2P, ... are left out,
  std::uint32_t punctured = 0;        ///< until so many are gone.
  std::uint32_t spread = 0;           ///< Each bit is sent so many times in a row.
  std::uint32_t bits = 0;             ///< Of a symbol.
  std::string_view columns;           ///< S2: bit b of a label comes from the frame's run columns[b].
  bool parity_interleave = false;     ///< T2, as are the next two.
  std::vector<std::uint32_t> twist;
  std::vector<std::uint32_t> demux;
  std::string_view constellation;
  std::optional<double> threshold_db;

  [[nodiscard]] std::uint32_t coded_bits() const {
    const std::uint32_t n = 16200U << (bch_m - 14);
    return (n - shortened - punctured) * spread;
  }
  /// 128APSK fills its last label with zeros, and adds 12 labels of ones to make whole slots.
  [[nodiscard]] std::uint32_t sent_bits() const {
    return bits * (divide_up(coded_bits(), bits) + (bits == 7 ? 12 : 0));
  }

  [[nodiscard]] Modulation modulation() const {
    return bits == 1 ? Modulation::pi2bpsk : parse_name<Modulation>(split(name, '-').at(1));
  }
};

const std::vector<DvbMode>& dvb_modes() {
  static const std::vector<DvbMode> modes = [] {
    const auto number = [](std::string_view cell) { return parse_number<std::uint32_t>(cell).value_or(0); };
    const auto list = [&](std::string_view cell) {
      std::vector<std::uint32_t> numbers;
      for (const std::string_view item : split(cell, ',')) {
        if (item != "-") numbers.push_back(number(item));
      }
      return numbers;
    };
    std::vector<DvbMode> all;
    for (const auto& row : table_rows(tables::dvb_modes)) {
      all.push_back({row[0], number(row[1]), row[2], number(row[3]), number(row[4]), number(row[5]), number(row[6]),
                     number(row[7]), number(row[8]), number(row[9]), number(row[10]), row[11] == "-" ? "" : row[11],
                     row[12] == "1", list(row[13]), list(row[14]), row[15], parse_number<double>(row.at(16))});
    }
    return all;
  }();
  return modes;
}

Constellation tabulated_constellation(const DvbMode& mode) {
  Constellation constellation{.bits = mode.bits, .dimensions = 2, .points = {}};
  for (const auto& row : table_rows(tables::dvb_constellations)) {
    if (row[0] != mode.constellation) continue;
    for (const std::string_view point : split_words(row[1])) {
      for (const std::string_view axis : split(point, ',')) {
        constellation.points.push_back(parse_number<float>(axis).value_or(0));
      }
    }
  }
  assert(constellation.points.size() == 2U << mode.bits);
  return constellation;
}

Mapping dvb_mapping(const DvbMode& mode) {
  Mapping mapping = make_mapping(mode.modulation(), 0);
  std::vector<float>& points = mapping.constellation.points;
  if (mapping.constellation.dimensions == 2) {
    mapping.constellation = tabulated_constellation(mode);
  } else if (mode.bits > 2) {  // T2's QAM is NR's, with all the bits of an axis inverted but its sign.
    const auto middle = points.begin() + std::ssize(points) / 2;
    std::reverse(points.begin(), middle);
    std::reverse(middle, points.end());
  }
  return mapping;
}

/// The codeword without its shortened and punctured bits, and with T2's order of the parity.
std::vector<SentBit> dvb_frame(const DvbMode& mode, const Code& code) {
  std::vector<SentBit> frame;
  const std::uint32_t k = code.k();
  for (std::uint32_t bit = mode.shortened; bit < code.n(); ++bit) {
    std::uint32_t column = bit;
    if (bit >= k) {
      const std::uint32_t parity = bit - k;
      if (parity < mode.punctured * mode.puncture_period && parity % mode.puncture_period == 0) continue;
      if (mode.parity_interleave) column = k + parity % kDvbGroup * (code.m() / kDvbGroup) + parity / kDvbGroup;
    }
    frame.insert(frame.end(), mode.spread, {0, static_cast<std::uint16_t>(column)});
  }
  return frame;
}

std::vector<SentBit> dvb_interleave(const DvbMode& mode, std::vector<SentBit> frame) {
  frame.resize(divide_up(mode.coded_bits(), mode.bits) * std::size_t{mode.bits}, {SentBit::kPadding, 0});
  std::vector<SentBit> sent = frame;
  const std::size_t runs = std::max(mode.columns.size(), mode.twist.size());
  for (std::size_t j = 0; j < runs; ++j) {
    const std::size_t length = frame.size() / runs;
    for (std::size_t i = 0; i < length; ++i) {
      if (mode.twist.empty()) {
        sent[i * runs + j] = frame[(mode.columns[j] - '0') * length + i];
      } else {
        sent[(i + mode.twist[j]) % length * runs + mode.demux[j]] = frame[j * length + i];
      }
    }
  }
  sent.resize(mode.sent_bits(), {SentBit::kPadding, 1});
  return sent;
}

}  // namespace

std::vector<StandardLink> dvb_links() {
  std::vector<StandardLink> links;
  for (const DvbMode& mode : dvb_modes()) {
    links.push_back({std::string(mode.name), fmt::format("BCH and {}", mode.code), mode.k_bch, mode.sent_bits()});
  }
  return links;
}

Constellation dvb_constellation_near(Modulation modulation, double rate) {
  return tabulated_constellation(*std::ranges::min_element(dvb_modes(), {}, [&](const DvbMode& mode) {
    return mode.modulation() == modulation ? std::abs(1.0 * mode.k_bch / mode.coded_bits() - rate) : INFINITY;
  }));
}

LinkLayout dvb_layout(LinkOptions options) {
  const DvbMode& mode = *std::ranges::find(dvb_modes(), options.standard.name, &DvbMode::name);
  accept_only(options, {});
  derive_modulation(options, mode.modulation(), mode.name);
  derive_option("sent-bits", options.sent_bits, mode.sent_bits(), mode.name);

  constexpr std::array<std::uint32_t, 3> kPrimitives{0x402B, 0x802D, 0x1002D};
  Bch bch(kPrimitives.at(mode.bch_m - 14), mode.bch_t);
  LinkLayout layout{.code = Code::standard(mode.code),
                    .options = options,
                    .payload_bits = mode.k_bch,
                    .payload_scrambler = shift_register(0b000'0000'1010'1001, {14, 15}, mode.k_bch),
                    .outer = OuterCode::bch,
                    .frame_check = polynomial_check(bch.generator(), mode.k_bch),
                    .bch = std::move(bch),
                    .first_column = mode.shortened,
                    .mapping = dvb_mapping(mode)};
  layout.blocks = {{.first_bit = 0, .bits = layout.frame_check.length, .columns = layout.frame_check.length}};
  layout.sent = dvb_interleave(mode, dvb_frame(mode, layout.code));

  if (mode.number != 0) layout.add_step("modcod", mode.number);
  layout.add_step("bch_bits", layout.frame_check.bits);
  layout.add_step("bch_t", mode.bch_t);
  layout.add_step("shortened", mode.shortened);
  layout.add_step("punctured", mode.punctured);
  if (mode.threshold_db) layout.steps.push_back({"threshold_esn0_db", *mode.threshold_db});
  return layout;
}

}  // namespace tercet::ldpc
