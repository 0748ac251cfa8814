// The LDPC packets of 802.11n (wifi-ht) and 802.11ac (wifi-vht).
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ldpc/link/standards/layout.hpp"
#include "ldpc/names.hpp"
#include "runtime/rounding.hpp"

namespace tercet::ldpc {
namespace {

/// Every rate is (b - 1) / b.
struct WifiMcs {
  std::uint32_t carrier_bits;
  std::uint32_t b;
};
constexpr auto kWifiMcs =
    std::to_array<WifiMcs>({{1, 2}, {2, 2}, {2, 4}, {4, 2}, {4, 4}, {6, 3}, {6, 4}, {6, 6}, {8, 4}, {8, 6}});

bool is_wifi_rate(double rate, std::uint32_t b) { return std::abs(rate - (b - 1.0) / b) < 0.005; }

/// Sets the modulation, the bits of an OFDM symbol and the rate.
void apply_wifi_mcs(LinkOptions& options, bool is_vht) {
  StandardOptions& wifi = options.standard;
  if (!is_vht && wifi.mcs > 7U) {
    throw UsageError(
        "wifi-ht has MCS 0 to 7: 802.11n's MCS 8 to 31 are those with streams 2 to 4, and 256QAM needs wifi-vht");
  }
  const WifiMcs& mcs = kWifiMcs.at(settle_option("mcs", wifi.mcs, {}, 0, kWifiMcs.size() - 1));
  const std::uint32_t streams = settle_option("streams", wifi.streams, 1, 1, is_vht ? 8 : 4);
  const std::uint32_t megahertz = wifi.bandwidth.emplace(wifi.bandwidth.value_or(20));
  constexpr std::array<std::uint32_t, 4> kCarriers{52, 108, 234, 468};
  std::size_t width = 0;
  while (width < kCarriers.size() && 20U << width != megahertz) ++width;
  if (width >= (is_vht ? 4U : 2U)) {
    throw UsageError(fmt::format("the bandwidth of {} is {} MHz, not {}", wifi.name,
                                 is_vht ? "20, 40, 80 or 160" : "20 or 40", megahertz));
  }
  const std::string cause = fmt::format("MCS {}", *wifi.mcs);
  derive_modulation(options, square_modulation(mcs.carrier_bits), cause);
  derive_option("symbol-bits", wifi.symbol_bits, kCarriers.at(width) * mcs.carrier_bits * streams, cause + " here");
  if (wifi.code_rate && !is_wifi_rate(*wifi.code_rate, mcs.b)) {
    throw UsageError(fmt::format("{} has the code rate {}/{}, not {}", cause, mcs.b - 1, mcs.b, *wifi.code_rate));
  }
  wifi.code_rate = (mcs.b - 1.0) / mcs.b;
}

/// Returns the rate's denominator.
std::uint32_t settle_wifi_symbol(LinkOptions& options, bool is_vht) {
  StandardOptions& wifi = options.standard;
  if (wifi.mcs) apply_wifi_mcs(options, is_vht);
  if (!wifi.bytes || !wifi.symbol_bits || !wifi.code_rate) {
    throw UsageError(fmt::format("{} needs bytes, and either mcs or else symbol-bits and code-rate", wifi.name));
  }
  if (!wifi.mcs && (wifi.bandwidth || wifi.streams)) throw UsageError("bandwidth and streams need mcs");
  const auto mcs = std::ranges::find_if(kWifiMcs, [&](WifiMcs row) { return is_wifi_rate(*wifi.code_rate, row.b); });
  if (mcs == kWifiMcs.end()) {
    throw UsageError(fmt::format("Wi-Fi's code rates are 1/2, 2/3, 3/4 and 5/6, not {}", *wifi.code_rate));
  }
  const std::uint32_t b = mcs->b;
  wifi.code_rate = (b - 1.0) / b;

  const std::uint32_t carrier_bits = bits_per_symbol(options.modulation);
  if (options.modulation != square_modulation(carrier_bits)) {
    throw UsageError(fmt::format("Wi-Fi has BPSK, QPSK and QAM, but no {}", name_of(options.modulation)));
  }
  const std::uint32_t symbol_bits = settle_option("symbol-bits", wifi.symbol_bits, {}, 1, 1U << 20U);
  if (symbol_bits % carrier_bits != 0) {
    throw UsageError(fmt::format("an OFDM symbol of {} bits is no whole number of {} carriers", symbol_bits,
                                 name_of(options.modulation)));
  }
  if (symbol_bits % b != 0) {
    throw UsageError(fmt::format("an OFDM symbol must carry a whole number of data bits, and {}/{} of {} is not one",
                                 b - 1, b, symbol_bits));
  }
  return b;
}

struct WifiSizes {
  std::uint32_t payload = 0;
  std::uint32_t sent = 0;
  std::uint32_t words = 1;
  std::uint32_t length = 1944;
  std::uint32_t shortened = 0;
  std::uint32_t punctured = 0;
  std::uint32_t repeated = 0;
  bool extra_symbol = false;
};

/// `step` is the bits of one OFDM symbol, or with space-time block coding of two.
WifiSizes wifi_sizes(std::uint32_t bytes, std::uint32_t step, std::uint32_t b, bool is_vht) {
  const std::uint32_t a = b - 1;
  WifiSizes sizes{.payload = 8 * bytes + 16};
  sizes.sent = step * divide_up(sizes.payload, step / b * a);
  if (is_vht) sizes.payload = sizes.sent / b * a;

  const auto has_room = [&](std::uint32_t bits) { return sizes.sent * b >= sizes.payload * b + bits; };
  if (sizes.sent <= 648) {
    sizes.length = has_room(912) ? 1296 : 648;
  } else if (sizes.sent <= 1296) {
    sizes.length = has_room(1464) ? 1944 : 1296;
  } else if (sizes.sent > 2592) {
    sizes.words = divide_up(sizes.payload, 1944 / b * a);
  } else if (sizes.sent > 1944) {
    sizes.words = 2;
    sizes.length = has_room(2916) ? 1944 : 1296;
  }

  const std::uint32_t parity = sizes.words * sizes.length / b;
  const std::uint32_t coded = sizes.payload + parity;
  const auto punctured = [&] { return coded - std::min(coded, sizes.sent); };
  sizes.shortened = parity * a - sizes.payload;
  sizes.extra_symbol =
      10 * punctured() > 3 * parity || (10 * punctured() > parity && 5 * sizes.shortened < 6 * a * punctured());
  if (sizes.extra_symbol) sizes.sent += step;
  sizes.punctured = punctured();
  sizes.repeated = sizes.sent + sizes.punctured - coded;
  return sizes;
}

/// Each axis is a reflected Gray code that rises from the lowest level.
Mapping wifi_mapping(Modulation modulation) {
  Mapping mapping = make_mapping(modulation, 0);
  mapping.axes_alternate = false;
  if (mapping.constellation.bits == 1) {
    mapping.factor = -mapping.factor;
    return mapping;
  }
  std::vector<float> levels = mapping.constellation.points;
  std::ranges::sort(levels);
  for (std::size_t i = 0; i < levels.size(); ++i) mapping.constellation.points[i ^ i >> 1U] = levels[i];
  return mapping;
}

}  // namespace

LinkLayout wifi_layout(LinkOptions options) {
  accept_only(options, {"bytes", "mcs", "bandwidth", "streams", "symbol_bits", "code_rate", "stbc", "scrambler_seed"});
  StandardOptions& wifi = options.standard;
  const bool is_vht = wifi.name == "wifi-vht";
  const std::uint32_t b = settle_wifi_symbol(options, is_vht);
  const std::uint32_t symbol_bits = wifi.symbol_bits.value_or(1);
  const WifiSizes sizes = wifi_sizes(settle_option("bytes", wifi.bytes, {}, 1, is_vht ? 1048575 : 65535),
                                     symbol_bits * (wifi.stbc ? 2 : 1), b, is_vht);
  derive_option("sent-bits", options.sent_bits, sizes.sent, "this packet");

  LinkLayout layout{.code = Code::standard(fmt::format("wifi-{}-{}/{}", sizes.length, b - 1, b)),
                    .options = options,
                    .payload_bits = sizes.payload,
                    .mapping = wifi_mapping(options.modulation)};
  if (wifi.scrambler_seed) {
    const std::uint32_t seed = settle_option("scrambler-seed", wifi.scrambler_seed, {}, 1, 127);
    layout.payload_scrambler = shift_register(seed, {4, 7}, sizes.payload);
  }

  const std::uint32_t k = layout.code.k();
  for (std::uint32_t word = 0, first_bit = 0; word < sizes.words; ++word) {
    const auto share = [&](std::uint32_t total) { return total / sizes.words + (word < total % sizes.words ? 1 : 0); };
    const std::uint32_t bits = k - share(sizes.shortened);
    const std::uint32_t distinct = bits + sizes.length - k - share(sizes.punctured);
    for (std::uint32_t i = 0; i < distinct + share(sizes.repeated); ++i) {
      const std::uint32_t bit = i % distinct;
      layout.sent.push_back(
          {static_cast<std::uint16_t>(word), static_cast<std::uint16_t>(bit < bits ? bit : bit - bits + k)});
    }
    layout.blocks.push_back({.first_bit = first_bit, .bits = bits, .columns = bits});
    first_bit += bits;
  }

  layout.add_step("ofdm_symbols", sizes.sent / symbol_bits);
  layout.steps.push_back({"extra_symbol", sizes.extra_symbol});
  layout.add_step("shortened", sizes.shortened);
  layout.add_step("punctured", sizes.punctured);
  layout.add_step("repeated", sizes.repeated);
  return layout;
}

}  // namespace tercet::ldpc
