// Every code is rate-matched as 5G NR's are (TS 38.212, section 5.4.2): the columns that the code does not puncture
// form a circular buffer, from which E bits are read, passing over those that are known or punctured by the user.
#include "ldpc/link/rate_matching.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "ldpc/code/internals.hpp"
#include "ldpc/link/modem.hpp"
#include "ldpc/names.hpp"
#include "runtime/rounding.hpp"

namespace tercet::ldpc {
namespace {

constexpr std::uint32_t kLargestLifting = 384;
/// TS 38.212, section 7.2.2, gives its limits of 292 and 3824 for the payload, which a CRC of 16 bits then follows.
constexpr std::uint32_t kShortNrBlock = 292 + 16;
constexpr double kNrBorderRate = 0.67;

/// 1 or 2 for a built-in NR code, else 0.
int nr_base_graph(const Code& code) {
  if (code.family() == Family::nr_bg1) return 1;
  return code.family() == Family::nr_bg2 ? 2 : 0;
}

std::string nr_code_name(bool second_graph, std::uint32_t info_bits) {
  std::uint32_t blocks = 22;
  if (second_graph) {
    blocks = 6;
    if (info_bits > 192) blocks = 8;
    if (info_bits > 560) blocks = 9;
    if (info_bits > 640) blocks = 10;
  }
  std::uint32_t lifting = kLargestLifting;
  for (std::uint32_t z : {2, 3, 5, 7, 9, 11, 13, 15}) {
    while (blocks * z < info_bits) z *= 2;
    lifting = std::min(lifting, z);
  }
  return fmt::format("nr-bg{}-z{}", second_graph ? 2 : 1, lifting);
}

/// k0 of table 5.4.2.1-2.
std::size_t buffer_start(const Code& code, int version, std::size_t buffer_bits) {
  if (version == 0) return 0;
  const bool first_graph = nr_base_graph(code) == 1;
  const std::size_t blocks = first_graph ? 66 : 50;
  const std::size_t z = code.n() / (blocks + 2);
  const auto starts =
      first_graph ? std::array<std::size_t, 4>{0, 17, 33, 56} : std::array<std::size_t, 4>{0, 13, 25, 43};
  return starts.at(version) * buffer_bits / (blocks * z) * z;
}

/// Its columns, with kIdleSlot for those that are passed over.
std::vector<std::uint32_t> circular_buffer(const Code& code, const LinkOptions& options) {
  std::vector<std::uint32_t> buffer(code.n());
  std::iota(buffer.begin(), buffer.end(), 0);
  constexpr std::uint32_t kOutside = kIdleSlot - 1;
  for (const std::uint32_t column : options.punctured) buffer[column] = kIdleSlot;
  for (const std::uint32_t column : code.information_positions().subspan(options.info_bits.value_or(code.k()))) {
    buffer[column] = kIdleSlot;
  }
  for (const std::uint32_t column : code.punctured()) buffer[column] = kOutside;
  std::erase(buffer, kOutside);
  if (options.buffer_bits) buffer.resize(*options.buffer_bits);
  return buffer;
}

void resolve_nr_options(const Code& code, LinkOptions& options) {
  const bool is_nr = nr_base_graph(code) != 0;
  options.interleave = options.interleave.value_or(is_nr);
  if (!is_nr) {
    if (options.redundancy_versions.empty() && !options.buffer_bits) return;
    throw UsageError(
        "redundancy versions and a limited buffer need a 5G NR code: nr, or one of nr-bg1-zZ and nr-bg2-zZ");
  }
  if (options.redundancy_versions.empty()) options.redundancy_versions = {0};
  for (const int version : options.redundancy_versions) {
    if (version < 0 || version > 3) throw UsageError(fmt::format("a redundancy version is 0 to 3, not {}", version));
  }
  const auto whole = static_cast<std::uint32_t>(code.n() - code.punctured().size());
  const std::uint32_t buffer_bits = options.buffer_bits.value_or(whole);
  if (buffer_bits < 1 || buffer_bits > whole) {
    throw UsageError(fmt::format("the buffer of {} has 1 to {} bits, not {}", code.name(), whole, buffer_bits));
  }
  options.buffer_bits = buffer_bits;
}

void resolve_sent_bits(const Code& code, LinkOptions& options) {
  const std::vector<std::uint32_t> buffer = circular_buffer(code, options);
  const auto usable = static_cast<std::uint32_t>(buffer.size() - std::ranges::count(buffer, kIdleSlot));
  if (usable == 0) throw UsageError("every bit is punctured or known, so there is nothing to send");

  const std::uint32_t rows = options.interleave == true ? bits_per_symbol(options.modulation) : 1;
  std::vector<std::uint32_t>& each = options.transmission_bits;
  if (!each.empty() && options.sent_bits)
    throw UsageError("give the sent bits once, or for each transmission, not both");
  if (!each.empty() && each.size() != std::max<std::size_t>(options.redundancy_versions.size(), 1)) {
    throw UsageError(
        fmt::format("{} numbers of sent bits need as many redundancy versions of an NR code", each.size()));
  }
  if (std::ranges::adjacent_find(each, std::not_equal_to{}) == each.end()) {
    options.sent_bits = each.empty() ? options.sent_bits.value_or(std::max(usable / rows, 1U) * rows) : each[0];
    each.clear();
  }
  std::uint64_t total = 0;
  for (const std::uint32_t sent : bits_of_transmissions(options)) {
    total += sent;
    if (sent == 0) throw UsageError("a transmission has at least one bit");
    if (sent % rows != 0) {
      throw UsageError(fmt::format("the interleaver needs whole {} symbols: send {} or {} bits, not {}",
                                   name_of(options.modulation), sent / rows * rows, (sent / rows + 1) * rows, sent));
    }
  }
  if (total > kMaxSentBits) {
    throw UsageError(fmt::format("{} sent bits a frame are more than the limit of {}", total, kMaxSentBits));
  }
  // An NR retransmission may be of any length.
  if (nr_base_graph(code) == 0) require_room(total, options.info_bits.value_or(0));
}

/// Pads each transmission to whole symbols, and to at least `least_bits`. Puts the bits of a QAM symbol's first axis
/// (0, 2, 4, ...) first.
std::vector<std::uint32_t> modulated_slots(std::span<const std::uint32_t> sent, std::span<const std::uint32_t> lengths,
                                           std::size_t least_bits, std::size_t symbol_bits, std::size_t axes) {
  std::vector<std::uint32_t> slots;
  for (const std::size_t length : lengths) {
    for (std::size_t symbol = 0; symbol < std::max(length, least_bits); symbol += symbol_bits) {
      for (std::size_t axis = 0; axis < axes; ++axis) {
        for (std::size_t bit = symbol + axis; bit < symbol + symbol_bits; bit += axes) {
          slots.push_back(bit < length ? sent[bit] : kIdleSlot);
        }
      }
    }
    sent = sent.subspan(length);
  }
  return slots;
}

}  // namespace

std::vector<std::uint32_t> bits_of_transmissions(const LinkOptions& options) {
  if (!options.transmission_bits.empty()) return options.transmission_bits;
  std::vector<std::uint32_t> lengths(std::max<std::size_t>(options.redundancy_versions.size(), 1),
                                     options.sent_bits.value_or(0));
  return lengths;
}

void require_room(std::uint64_t sent_bits, std::uint32_t info_bits) {
  if (sent_bits < info_bits)
    throw UsageError(fmt::format("{} sent bits cannot carry {} information bits", sent_bits, info_bits));
}

Code nr_code_for(const LinkOptions& link, const NoticeCallback& notice) {
  const std::uint32_t sent_bits = bits_of_transmissions(link).front();
  if (!link.info_bits || sent_bits == 0)
    throw UsageError("the code nr needs --info-bits and --sent-bits (info_bits and sent_bits)");
  Code code = nr_code(*link.info_bits, sent_bits);
  const double rate = static_cast<double>(*link.info_bits) / sent_bits;
  if (notice && *link.info_bits > kShortNrBlock && *link.info_bits <= 10 * kLargestLifting &&
      std::abs(rate - kNrBorderRate) < 0.015) {
    notice(fmt::format(
        "the standard takes base graph 2 up to a target rate of {}, and K / E is {:.3f}: this is {}; if your "
        "target rate lies on the other side, name the code instead",
        kNrBorderRate, rate, code.name()));
  }
  return code;
}

Code nr_code(std::uint32_t info_bits, std::uint32_t sent_bits) {
  if (info_bits < 1 || info_bits > 22 * kLargestLifting) {
    throw UsageError(fmt::format("an NR code block has 1 to 8448 information bits, not {}", info_bits));
  }
  const double rate = static_cast<double>(info_bits) / std::max(sent_bits, 1U);
  // The standard would cut a longer block of low rate in two; here it takes graph 1 and repeats bits.
  const bool second_graph = info_bits <= kShortNrBlock || (info_bits <= 10 * kLargestLifting && rate <= kNrBorderRate);
  // The first release held K, with its CRC, to the limits for the payload.
  const bool was_second_graph =
      second_graph && (info_bits <= 292 || rate <= (info_bits <= 3824 ? kNrBorderRate : 0.25));
  return CodeInternals::with_former_choice(Code::standard(nr_code_name(second_graph, info_bits)),
                                           nr_code_name(was_second_graph, info_bits));
}

Code nr_code_of_graph(int base_graph, std::uint32_t info_bits) {
  return Code::standard(nr_code_name(base_graph == 2, info_bits));
}

void resolve_channel(LinkOptions& options) {
  const bool binary = options.channel == Channel::bsc || options.channel == Channel::bec;
  if (binary && options.modulation != Modulation::bpsk) {
    throw UsageError(
        fmt::format("the {} carries bits, not {} symbols: leave out the modulation, or use awgn or rayleigh",
                    name_of(options.channel), name_of(options.modulation)));
  }
  if (options.channel != Channel::rayleigh && options.fading_block != 1) {
    throw UsageError("a fading block needs the rayleigh channel");
  }
  if (bits_per_symbol(options.modulation) <= 2) options.demapper = Demapper::exact;  // The two are the same there.
}

std::size_t whole_frames(std::size_t values, std::size_t per_frame) {
  if (values % per_frame != 0) {
    throw UsageError(fmt::format("{} values are not a whole number of frames of {}", values, per_frame));
  }
  return values / per_frame;
}

void index_slots_by_column(LinkPlan& plan) {
  plan.column_slot_starts.assign(plan.column_kinds.size() + 1, 0);
  for (const std::uint32_t column : plan.slot_columns) {
    if (column != kIdleSlot) ++plan.column_slot_starts[column + 1];
  }
  std::partial_sum(plan.column_slot_starts.begin(), plan.column_slot_starts.end(), plan.column_slot_starts.begin());
  plan.column_slots.resize(plan.column_slot_starts.back());
  std::vector<std::uint32_t> next = plan.column_slot_starts;
  for (std::uint32_t slot = 0; slot < plan.slot_columns.size(); ++slot) {
    if (plan.slot_columns[slot] != kIdleSlot) plan.column_slots[next[plan.slot_columns[slot]]++] = slot;
  }
}

void require_code_alone(const Code& code, const LinkOptions& options) {
  if (options.standard == StandardOptions()) return;
  throw UsageError(
      fmt::format("{} is a code alone; options such as mcs, bytes, rnti and harq are for links like nr-tb and wifi-ht",
                  printable(code.name())));
}

LinkOptions resolve_link(const Code& code, LinkOptions options) {
  require_code_alone(code, options);
  resolve_channel(options);
  resolve_nr_options(code, options);

  if (code.k() == 0)
    throw UsageError(fmt::format("{} has no information bits: its H has full column rank", code.name()));
  const std::uint32_t info_bits = options.info_bits.value_or(code.k());
  if (info_bits < 1 || info_bits > code.k()) {
    throw UsageError(fmt::format("{} carries 1 to {} information bits, not {}", code.name(), code.k(), info_bits));
  }
  options.info_bits = info_bits;

  std::vector<std::uint32_t>& punctured = options.punctured;
  punctured.insert(punctured.end(), code.punctured().begin(), code.punctured().end());
  std::ranges::sort(punctured);
  punctured.erase(std::unique(punctured.begin(), punctured.end()), punctured.end());
  if (!punctured.empty() && punctured.back() >= code.n()) {
    throw UsageError(fmt::format("column {} cannot be punctured: {} has columns 0 to {}", punctured.back(), code.name(),
                                 code.n() - 1));
  }
  resolve_sent_bits(code, options);
  return options;
}

RateMatcher::RateMatcher(const Code& code, const LinkOptions& options) : length_(code.n()) {
  LinkOptions link = resolve_link(code, options);
  const std::span<const std::uint32_t> information = code.information_positions();
  const auto first_known = information.begin() + link.info_bits.value_or(0);
  data_columns_.assign(information.begin(), first_known);
  known_columns_.assign(first_known, information.end());

  const std::vector<std::uint32_t> buffer = circular_buffer(code, link);
  const std::vector<std::uint32_t> lengths = bits_of_transmissions(link);
  const std::size_t rows = link.interleave == true ? bits_per_symbol(link.modulation) : 1;
  if (link.redundancy_versions.empty()) link.redundancy_versions = {0};
  for (std::size_t index = 0; const int version : link.redundancy_versions) {
    const std::size_t sent = lengths[index++];
    const std::size_t row_length = sent / rows;
    const std::size_t start = sent_columns_.size();
    sent_columns_.resize(start + sent);
    // The usable columns are taken out first, so that reading costs E steps however many are passed over.
    std::vector<std::uint32_t> usable = buffer;
    std::ranges::rotate(usable,
                        usable.begin() + static_cast<std::ptrdiff_t>(buffer_start(code, version, buffer.size())));
    std::erase(usable, kIdleSlot);
    for (std::size_t bit = 0; bit < sent; ++bit) {
      sent_columns_[start + bit / row_length + bit % row_length * rows] = usable[bit % usable.size()];
    }
  }
}

std::vector<std::uint8_t> RateMatcher::select(std::span<const std::uint8_t> codewords) const {
  std::vector<std::uint8_t> sent;
  sent.reserve(whole_frames(codewords.size(), length_) * sent_columns_.size());
  for (std::size_t start = 0; start < codewords.size(); start += length_) {
    for (const std::uint32_t column : sent_columns_) sent.push_back(codewords[start + column]);
  }
  return sent;
}

std::vector<float> RateMatcher::combine(std::span<const float> received) const {
  std::vector<float> llrs(whole_frames(received.size(), sent_columns_.size()) * length_);
  auto next = received.begin();
  for (std::size_t start = 0; start < llrs.size(); start += length_) {
    for (const std::uint32_t column : sent_columns_) llrs[start + column] += *next++;
    for (const std::uint32_t column : known_columns_) llrs[start + column] = std::numeric_limits<float>::infinity();
  }
  return llrs;
}

std::vector<ColumnKind> column_kinds(const Code& code, const RateMatcher& matcher) {
  std::vector<ColumnKind> kinds(code.n(), ColumnKind::unsent);
  for (const std::uint32_t column : matcher.sent_columns()) kinds[column] = ColumnKind::sent;
  for (const std::uint32_t column : matcher.known_columns()) kinds[column] = ColumnKind::known;
  return kinds;
}

Code decoding_graph(const Code& code, const RateMatcher& matcher) {
  std::vector<ColumnKind> kinds = column_kinds(code, matcher);
  for (const std::uint32_t column : matcher.data_columns()) kinds[column] = ColumnKind::sent;  // They need decisions.
  return decoding_graph(code, kinds);
}

Code decoding_graph(const Code& code, const std::vector<ColumnKind>& kinds) {
  if (std::ranges::count(kinds, ColumnKind::unsent) == 0) return code;
  const auto is_mute = [&](std::uint32_t row) {
    return std::ranges::any_of(code.row(row), [&](std::uint32_t column) {
      return kinds[column] == ColumnKind::unsent && code.column(column).size() == 1;
    });
  };

  const std::uint32_t z = code.quasi_cyclic() != nullptr ? code.quasi_cyclic()->z : 1;
  std::vector<std::uint32_t> starts{0};
  std::vector<std::uint32_t> columns;
  for (std::uint32_t first = 0; first < code.m(); first += z) {
    std::uint32_t mute_rows = 0;
    while (mute_rows < z && is_mute(first + mute_rows)) ++mute_rows;
    for (std::uint32_t row = first; mute_rows < z && row < first + z; ++row) {
      columns.insert(columns.end(), code.row(row).begin(), code.row(row).end());
      starts.push_back(static_cast<std::uint32_t>(columns.size()));
    }
  }
  if (columns.empty() || starts.size() > code.m()) return code;

  std::uint32_t last = std::ranges::max(columns);
  for (std::uint32_t column = last; column < code.n(); ++column) {
    if (kinds[column] != ColumnKind::unsent) last = column;
  }
  return Code::from_rows((last / z + 1) * z, std::move(starts), std::move(columns), code.name());
}

LinkPlan make_link_plan(const Code& code, const LinkOptions& options, const RateMatcher& matcher,
                        std::uint32_t columns) {
  const std::span<const std::uint32_t> sent = matcher.sent_columns();
  const std::vector<std::uint32_t> lengths = bits_of_transmissions(options);
  LinkPlan plan;
  plan.channel = options.channel;
  plan.demapper = options.demapper;
  plan.data_columns.assign(matcher.data_columns().begin(), matcher.data_columns().end());
  plan.constellation =
      make_constellation(options.modulation, static_cast<double>(plan.data_columns.size()) / lengths.front());
  plan.column_kinds = column_kinds(code, matcher);
  plan.column_kinds.resize(columns);

  const auto distinct = static_cast<std::size_t>(std::ranges::count(plan.column_kinds, ColumnKind::sent));
  plan.direct = options.channel == Channel::awgn && plan.constellation.bits == 1 && distinct == sent.size();
  if (plan.direct) {
    plan.slot_columns.assign(columns, kIdleSlot);
    for (const std::uint32_t column : sent) plan.slot_columns[column] = column;
  } else {
    const std::uint32_t symbol_bits = bits_per_symbol(options.modulation);
    const std::uint32_t axes = symbol_bits / plan.constellation.bits;
    // A gain that lasts a whole transmission needs them all of one length.
    const std::uint32_t longest = std::ranges::max(lengths);
    const std::uint32_t symbols = divide_up(longest, symbol_bits);
    plan.slot_columns = modulated_slots(sent, lengths, options.fading_block == 0 ? longest : 0, symbol_bits, axes);
    plan.symbols_per_gain = axes * (options.fading_block == 0 ? symbols : std::min(options.fading_block, kMaxSentBits));
  }
  index_slots_by_column(plan);
  return plan;
}

}  // namespace tercet::ldpc
