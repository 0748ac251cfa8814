// The catalogue of links, and their transmitter.
#include <fmt/format.h>

#include <algorithm>

#include "ldpc/link/rate_matching.hpp"
#include "ldpc/link/standards/layout.hpp"
#include "ldpc/names.hpp"
#include "ldpc/options/table.hpp"

namespace tercet::ldpc {
namespace {

LinkLayout make_layout(std::string_view name, LinkOptions options) {
  if (!is_standard_link(name)) {
    const std::vector<std::string_view> similar = similar_links(name);
    throw UsageError(fmt::format("there is no link {}{}{}", excerpt(name),
                                 similar.empty() ? "" : "; similar names: ", fmt::join(similar, ", ")));
  }
  const std::string& lower = options.standard.name = to_lower(name);
  LinkLayout layout = lower.starts_with("nr")     ? nr_layout(options)
                      : lower.starts_with("dvb")  ? dvb_layout(options)
                      : lower.starts_with("wifi") ? wifi_layout(options)
                                                  : ccsds_layout(options);
  resolve_channel(layout.options);
  return layout;
}

}  // namespace

const std::vector<StandardLink>& standard_links() {
  static const std::vector<StandardLink> links = [] {
    std::vector<StandardLink> all{{"nr-tb", "a 5G NR transport block"},
                                  {"wifi-ht", "an 802.11n packet"},
                                  {"wifi-vht", "an 802.11ac packet"},
                                  {"ccsds-c2-8160", "CCSDS C2, shortened", 7136, 8160},
                                  {"ccsds-c2-8176", "CCSDS C2", 7154, 8176}};
    std::ranges::move(dvb_links(), std::back_inserter(all));
    return all;
  }();
  return links;
}

bool is_standard_link(std::string_view name) {
  return std::ranges::count(standard_links(), to_lower(name), &StandardLink::name) != 0;
}

std::vector<std::string_view> similar_links(std::string_view name) {
  std::vector<std::string_view> names;
  for (const StandardCode& code : standard_codes()) names.push_back(code.name);
  for (const StandardLink& link : standard_links()) names.push_back(link.name);
  names = closest_names(to_lower(name), names);
  if (!std::ranges::all_of(names, is_standard_link)) names.clear();
  return names;
}

const LinkLayout& layout_of(const Link& link) { return *link.layout_; }

Link::Link(std::string_view name, const LinkOptions& options)
    : layout_(std::make_shared<const LinkLayout>(make_layout(name, options))) {}

const std::string& Link::name() const { return options().standard.name; }
const LinkOptions& Link::options() const { return layout_->options; }
const Code& Link::code() const { return layout_->code; }
std::uint32_t Link::blocks() const { return static_cast<std::uint32_t>(layout_->blocks.size()); }
std::uint32_t Link::payload_bits() const { return layout_->payload_bits; }

std::uint32_t Link::sent_bits() const {
  return layout_->transmission_bits() * std::max<std::uint32_t>(options().redundancy_versions.size(), 1);
}

std::vector<Field> Link::summary() const {
  std::vector<Field> fields{{"name", name()},
                            {"payload_bits", std::uint64_t{payload_bits()}},
                            {"sent_bits", std::uint64_t{sent_bits()}},
                            {"rate", static_cast<double>(payload_bits()) / sent_bits()},
                            {"modulation", name_of(options().modulation)},
                            {"sent_symbols", std::uint64_t{Modem(*this).frame_symbols()}},
                            {"code", code().name()},
                            {"n", std::uint64_t{code().n()}},
                            {"k", std::uint64_t{code().k()}},
                            {"blocks", std::uint64_t{blocks()}}};
  fields.insert(fields.end(), layout_->steps.begin(), layout_->steps.end());
  const SimulationOptions all{.link = options()};
  for (const OptionRow& row : option_table()) {
    const Field::Value value = row.access.get(all);
    const bool is_own = row.group == OptionGroup::standard || row.group == OptionGroup::rate_matching;
    const bool is_new = row.name != "link" && std::ranges::count(fields, row.name, &Field::name) == 0;
    if (is_own && is_new && value != row.access.get({})) fields.push_back({std::string(row.name), value});
  }
  return fields;
}

std::vector<std::uint8_t> Link::encode(std::span<const std::uint8_t> payloads) const {
  const LinkLayout& layout = *layout_;
  const std::size_t frames = whole_frames(payloads.size(), layout.payload_bits);
  if (std::ranges::any_of(payloads, [](std::uint8_t bit) { return bit > 1; })) {
    throw UsageError("a payload holds a byte other than 0 or 1");
  }
  const std::size_t n = code().n();
  const std::span<const SentBit> sources = std::span(layout.sent).first(sent_bits());
  std::vector<std::uint8_t> sent(frames * sources.size());
  // The encoder takes 64 codewords at a time.
  const std::size_t step = std::max<std::size_t>(256 / blocks(), 1);
  for (std::size_t first = 0; first < frames; first += step) {
    const std::size_t count = std::min(step, frames - first);
    const auto given = payloads.subspan(first * layout.payload_bits, count * layout.payload_bits);
    std::vector<std::uint8_t> words(given.begin(), given.end());
    scramble(layout.payload_scrambler, words);
    const std::vector<std::uint8_t> codewords = encode_blocks(layout, words);
    for (std::size_t frame = 0; frame < count; ++frame) {
      const std::uint8_t* const from = &codewords[frame * blocks() * n];
      std::ranges::transform(sources, &sent[(first + frame) * sources.size()], [&](SentBit bit) {
        return bit.block == SentBit::kPadding ? static_cast<std::uint8_t>(bit.column)
                                              : from[bit.block * n + bit.column];
      });
    }
  }
  scramble(layout.sent_scrambler, sent);
  return sent;
}

Link Link::retransmission(const Retransmission& changes) const {
  if (name() != "nr-tb")
    throw UsageError(fmt::format("{} has no redundancy versions: send the same link again", name()));
  LinkOptions next = options();
  StandardOptions& nr = next.standard;
  // The payload's size and the target rate stay, and no longer follow from the allocation.
  nr.mcs = nr.mcs_table = nr.prbs = nr.symbols = nr.overhead = std::nullopt;
  nr.tb_scaling.reset();
  nr.harq.clear();
  next.redundancy_versions = {changes.redundancy_version};
  next.modulation = changes.modulation.value_or(next.modulation);
  if (changes.sent_bits) next.sent_bits = changes.sent_bits;
  if (changes.layers) nr.layers = changes.layers;
  return Link(name(), next);
}

}  // namespace tercet::ldpc
