// 5G NR's transport blocks: their sizes (TS 38.214), coding (TS 38.212) and scrambling (TS 38.211).
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "ldpc/link/rate_matching.hpp"
#include "ldpc/link/standards/layout.hpp"
#include "ldpc/link/standards/tables/nr_mcs.tsv.hpp"
#include "ldpc/names.hpp"
#include "runtime/rounding.hpp"

namespace tercet::ldpc {
namespace {

constexpr Polynomial kCrc16 = 0x11021;
constexpr Polynomial kCrc24A = 0x1864CFB;
constexpr Polynomial kCrc24B = 0x1800063;
constexpr std::uint32_t kLargestSmallPayload = 3824;
/// Above the standard's largest, which is 1024QAM on 275 resource blocks and 4 layers.
constexpr std::uint32_t kMostTransportBits = 1U << 21U;
constexpr std::size_t kMostTransmissions = 32;

/// Those from 24 to 192 are the multiples of 8.
constexpr auto kSmallPayloads = std::to_array<std::uint32_t>(
    {208,  224,  240,  256,  272,  288,  304,  320,  336,  352,  368,  384,  408,  432,  456,  480,  504,  528,
     552,  576,  608,  640,  672,  704,  736,  768,  808,  848,  888,  928,  984,  1032, 1064, 1128, 1160, 1192,
     1224, 1256, 1288, 1320, 1352, 1416, 1480, 1544, 1608, 1672, 1736, 1800, 1864, 1928, 2024, 2088, 2152, 2216,
     2280, 2408, 2472, 2536, 2600, 2664, 2728, 2792, 2856, 2976, 3104, 3240, 3368, 3496, 3624, 3752, 3824});

/// Needs: `information` (N_info) exact, as every product of the standard's numbers is in a double.
std::uint32_t transport_block_size(double information, double rate) {
  if (information <= kLargestSmallPayload) {
    const double step = std::ldexp(1, std::max(3, std::ilogb(information) - 6));
    const auto quantised = std::max(24U, static_cast<std::uint32_t>(step * std::floor(information / step)));
    return quantised <= 192 ? quantised : *std::ranges::lower_bound(kSmallPayloads, quantised);
  }
  const double step = std::ldexp(1, std::ilogb(information - 24) - 5);
  // Halves go up, not to even.
  const auto quantised =
      std::max(3840U, static_cast<std::uint32_t>(step * std::floor((information - 24) / step + 0.5)));
  std::uint32_t blocks = quantised > 8424 ? divide_up(quantised + 24, 8424U) : 1;
  if (rate <= 0.25) blocks = divide_up(quantised + 24, 3816U);
  return 8 * blocks * divide_up(quantised + 24, 8 * blocks) - 24;
}

/// Sets the modulation and the target rate.
void apply_nr_mcs(LinkOptions& options) {
  StandardOptions& nr = options.standard;
  const std::string table = std::to_string(settle_option("mcs-table", nr.mcs_table, 1, 1, 4));
  auto rows = table_rows(tables::nr_mcs);
  std::erase_if(rows, [&](const auto& row) { return row[0] != table; });
  const std::uint32_t mcs = nr.mcs.value_or(0);
  if (mcs >= rows.size()) {
    throw UsageError(fmt::format(
        "MCS table {} has the entries 0 to {}, not {}; a retransmission that names only its modulation takes the "
        "first transmission's payload-bits and target-rate",
        table, rows.size() - 1, mcs));
  }
  const std::string cause = fmt::format("MCS {} of table {}", mcs, table);
  derive_modulation(options, square_modulation(parse_number<std::uint32_t>(rows[mcs][2]).value_or(0)), cause);
  const double rate = parse_number<double>(rows[mcs][3]).value_or(0) / 1024;
  if (nr.target_rate.value_or(rate) != rate) {
    throw UsageError(fmt::format("{} has the target rate {}/1024, not {}", cause, rows[mcs][3], *nr.target_rate));
  }
  nr.target_rate = rate;
}

/// Sets the payload's size, and G unless that is given.
void apply_allocation(LinkOptions& options, std::uint32_t element_bits) {
  StandardOptions& nr = options.standard;
  const std::uint32_t prbs = settle_option("prbs", nr.prbs, {}, 1, 275);
  const std::uint32_t symbols = settle_option("symbols", nr.symbols, 14, 1, 14);
  const std::uint32_t elements = 12 * symbols - settle_option("overhead", nr.overhead, 12, 0, 12 * symbols - 1);
  const double scaling = nr.tb_scaling.emplace(nr.tb_scaling.value_or(1));
  if (scaling != 1 && scaling != 0.5 && scaling != 0.25) {
    throw UsageError(fmt::format("tb-scaling is 1, 0.5 or 0.25, not {}", scaling));
  }
  const double rate = nr.target_rate.value_or(0);
  const double information = prbs * std::min(elements, 156U) * element_bits * rate * scaling;
  derive_option("payload-bits", nr.payload_bits, transport_block_size(information, rate), "this allocation");
  if (!options.sent_bits) options.sent_bits = prbs * elements * element_bits;
}

void settle_nr_sizes(LinkOptions& options) {
  StandardOptions& nr = options.standard;
  if (nr.mcs) apply_nr_mcs(options);
  if (!nr.target_rate || (!nr.prbs && !(nr.payload_bits && options.sent_bits))) {
    throw UsageError("nr-tb needs mcs and prbs, or else payload-bits, target-rate, modulation and sent-bits");
  }
  if (nr.mcs_table && !nr.mcs) throw UsageError("mcs-table needs mcs");
  if (!nr.prbs && (nr.symbols || nr.overhead || nr.tb_scaling)) {
    throw UsageError("symbols, overhead and tb-scaling need prbs");
  }
  if (!(*nr.target_rate > 0 && *nr.target_rate < 1)) {
    throw UsageError(
        fmt::format("the target rate lies between 0 and 1, such as 517/1024, and is not {}", *nr.target_rate));
  }
  const std::uint32_t symbol_bits = bits_per_symbol(options.modulation);
  if (symbol_bits > 1 && options.modulation != square_modulation(symbol_bits)) {
    throw UsageError(fmt::format("5G NR has BPSK, QPSK and QAM, but no {}", name_of(options.modulation)));
  }
  const std::uint32_t element_bits = symbol_bits * settle_option("layers", nr.layers, 1, 1, 4);
  if (nr.prbs) apply_allocation(options, element_bits);
  settle_option("payload-bits", nr.payload_bits, {}, 1, kMostTransportBits);
  const std::uint32_t sent = settle_option("sent-bits", options.sent_bits, {}, 1, kMaxSentBits);
  if (sent % element_bits != 0) {
    throw UsageError(
        fmt::format("sent-bits must be a multiple of {}, the bits of a symbol times the layers, and {} is not",
                    element_bits, sent));
  }
}

/// The redundancy version of each transmission.
std::vector<int> settle_versions(LinkOptions& options) {
  const std::vector<int>& harq = options.standard.harq;
  std::vector<int>& versions = options.redundancy_versions;
  const std::vector<int> first{harq.empty() ? 0 : harq[0]};
  if (versions.empty()) versions = first;
  if (!harq.empty() && versions != first) throw UsageError("harq names the redundancy versions itself: leave out rv");
  const std::vector<int>& all = harq.empty() ? versions : harq;
  if (all.size() > kMostTransmissions || all.size() * options.sent_bits.value_or(0) > kMaxSentBits) {
    throw UsageError(fmt::format("a transport block may take {} transmissions and {} sent bits in all",
                                 kMostTransmissions, kMaxSentBits));
  }
  return all;
}

std::vector<std::uint8_t> nr_scrambler(StandardOptions& nr, std::uint32_t count) {
  if (!nr.rnti) {
    if (nr.scrambling_id || nr.codeword_index) throw UsageError("scrambling-id and codeword-index need rnti");
    return {};
  }
  const std::uint32_t seed = settle_option("rnti", nr.rnti, {}, 0, 65535) << 15U |
                             settle_option("codeword-index", nr.codeword_index, 0, 0, 1) << 14U |
                             settle_option("scrambling-id", nr.scrambling_id, 0, 0, 1023);
  std::uint32_t reversed = 0;
  for (std::uint32_t i = 0; i < 31; ++i) reversed |= (seed >> i & 1U) << (30 - i);
  // The Gold sequence starts at bit 1600 of its two registers, whose first 31 bits are their states.
  constexpr std::uint32_t kSkipped = 1600 - 31;
  const std::vector<std::uint8_t> first = shift_register(1U << 30U, {28, 31}, kSkipped + count);
  std::vector<std::uint8_t> second = shift_register(reversed, {28, 29, 30, 31}, kSkipped + count);
  for (std::size_t i = 0; i < second.size(); ++i) second[i] ^= first[i];
  return {second.begin() + kSkipped, second.end()};
}

/// Attaches the CRCs, and cuts the word into blocks.
LinkLayout segment_transport_block(const LinkOptions& options) {
  const std::uint32_t payload = options.standard.payload_bits.value_or(0);
  const double rate = options.standard.target_rate.value_or(0);
  // From the payload and the target rate, never from the block's size or the rate that it really has.
  const int graph = payload <= 292 || rate <= 0.25 || (payload <= kLargestSmallPayload && rate <= 0.67) ? 2 : 1;
  LinearCheck crc = polynomial_check(payload <= kLargestSmallPayload ? kCrc16 : kCrc24A, payload);
  const std::uint32_t word = crc.length;
  const std::uint32_t largest = graph == 1 ? 8448 : 3840;
  const std::uint32_t count = word <= largest ? 1 : divide_up(word, largest - 24);
  // The standard's own sizes leave no rest. For others, zeros follow the last run.
  const std::uint32_t run = divide_up(word, count);
  const std::uint32_t columns = count == 1 ? run : run + 24;

  LinkLayout layout{.code = nr_code_of_graph(graph, columns),
                    .options = options,
                    .payload_bits = payload,
                    .outer = OuterCode::crc,
                    .frame_check = std::move(crc)};
  for (std::uint32_t first = 0; first < word; first += run) {
    layout.blocks.push_back({.first_bit = first, .bits = std::min(run, word - first), .columns = columns});
  }
  if (count > 1) layout.block_check = polynomial_check(kCrc24B, run);
  for (std::uint32_t column = run; column < columns; ++column) layout.block_check_columns.push_back(column);

  layout.add_step("base_graph", graph);
  layout.add_step("lifting_size", layout.code.punctured().size() / 2);
  layout.add_step("crc_bits", layout.frame_check.bits);
  layout.add_step("block_bits", columns);
  layout.add_step("fillers", layout.code.k() - columns);
  return layout;
}

void match_transport_rate(LinkLayout& layout, const std::vector<int>& versions) {
  LinkOptions& options = layout.options;
  const auto count = static_cast<std::uint32_t>(layout.blocks.size());
  auto buffer_bits = static_cast<std::uint32_t>(layout.code.n() - layout.code.punctured().size());
  if (options.standard.lbrm_bits) {
    const std::uint32_t limit = settle_option("lbrm-bits", options.standard.lbrm_bits, {}, count, 1U << 30U);
    buffer_bits = std::min(buffer_bits, 3 * limit / (2 * count));
  }
  derive_option("buffer-bits", options.buffer_bits, buffer_bits,
                "this transport block, whose buffer lbrm-bits limits,");

  const std::uint32_t element_bits = bits_per_symbol(options.modulation) * options.standard.layers.value_or(1);
  const std::uint32_t elements = layout.transmission_bits() / element_bits;
  if (elements < count) {
    throw UsageError(fmt::format("each of the {} code blocks needs a symbol on each layer: send {} bits or more", count,
                                 count * element_bits));
  }
  const std::uint32_t first_long = count - elements % count;
  for (const int version : versions) {
    std::vector<std::uint32_t> columns;
    for (std::uint32_t block = 0; block < count; ++block) {
      if (block == 0 || block == first_long) {
        LinkOptions matching{.modulation = options.modulation};
        matching.info_bits = layout.blocks[block].columns;
        matching.sent_bits = element_bits * (elements / count + (block == first_long ? 1 : 0));
        matching.redundancy_versions = {version};
        matching.buffer_bits = buffer_bits;
        const RateMatcher matcher(layout.code, matching);
        columns.assign(matcher.sent_columns().begin(), matcher.sent_columns().end());
      }
      for (const std::uint32_t column : columns) {
        layout.sent.push_back({static_cast<std::uint16_t>(block), static_cast<std::uint16_t>(column)});
      }
    }
  }
  layout.add_step("block_sent_bits", std::uint64_t{element_bits} * (elements / count));
  layout.add_step("longer_blocks", elements % count);
}

}  // namespace

LinkLayout nr_layout(LinkOptions options) {
  accept_only(options,
              {"mcs", "mcs_table", "prbs", "symbols", "overhead", "tb_scaling", "payload_bits", "target_rate", "layers",
               "redundancy_versions", "harq", "lbrm_bits", "buffer_bits", "rnti", "scrambling_id", "codeword_index"});
  settle_nr_sizes(options);
  const std::vector<int> versions = settle_versions(options);
  std::vector<std::uint8_t> scrambler = nr_scrambler(options.standard, options.sent_bits.value_or(0));

  LinkLayout layout = segment_transport_block(options);
  match_transport_rate(layout, versions);
  layout.sent_scrambler = std::move(scrambler);
  layout.mapping = make_mapping(options.modulation, 0);
  if (options.modulation == Modulation::bpsk) layout.mapping.factor = make_mapping(Modulation::pi2bpsk, 0).factor;
  return layout;
}

}  // namespace tercet::ldpc
