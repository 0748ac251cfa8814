#include "ldpc/options/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "ldpc/names.hpp"
#include "ldpc/options/rules.hpp"
#include "runtime/bytes.hpp"

namespace tercet::ldpc {
namespace {

// The types of value: from text, and into a field.

void read_option(std::string_view text, bool& value) {
  value = find_word(text, {"off", "on", "false", "true"}) % 2 != 0;
}

void read_option(std::string_view text, double& value) {
  const std::optional<double> number = parse_number<double>(trim(text));
  if (!number || !std::isfinite(*number)) throw UsageError(fmt::format("{} is not a number", excerpt(text)));
  value = *number;
}

/// Decimal, and perhaps like 1e9.
template <std::integral T>
void read_option(std::string_view text, T& value) {
  std::optional<T> whole = parse_number<T>(trim(text));
  const double real = parse_number<double>(trim(text)).value_or(NAN);
  constexpr auto kLeast = std::numeric_limits<T>::min();
  constexpr auto kMost = std::numeric_limits<T>::max();
  if (!whole && real == std::floor(real) && real >= kLeast && real < static_cast<double>(kMost))
    whole = static_cast<T>(real);
  if (!whole) throw UsageError(fmt::format("{} is not a whole number from {} to {}", excerpt(text), kLeast, kMost));
  value = *whole;
}

template <class Enum>
  requires std::is_enum_v<Enum>
void read_option(std::string_view text, Enum& value) {
  value = parse_name<Enum>(text);
}

template <class T>
void read_option(std::string_view text, std::optional<T>& value) {
  read_option(text, value.emplace());
}

template <class T>
void read_option(std::string_view text, std::vector<T>& values) {
  values.clear();
  if (trim(text).empty()) return;
  for (const std::string_view item : split(text, ',')) read_option(item, values.emplace_back());
}

template <class T>
Field::Value option_value(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return name_of(value);
  } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    return std::cmp_less(value, 0) ? Field::Value(static_cast<double>(value)) : static_cast<std::uint64_t>(value);
  } else {
    return value;
  }
}

template <class T>
Field::Value option_value(const std::optional<T>& value) {
  return value ? option_value(*value) : Field::Value();
}

template <class T>
Field::Value option_value(const std::vector<T>& values) {
  return std::vector<std::uint64_t>(values.begin(), values.end());
}

template <class T>
constexpr bool kIsOptional = false;
template <class T>
constexpr bool kIsOptional<std::optional<T>> = true;

/// The member of SimulationOptions that these pointers lead to, one after the other.
template <auto... kPath>
OptionRow::Access option_at() {
  using T = std::remove_cvref_t<decltype((std::declval<SimulationOptions&>().*....*kPath))>;
  OptionRow::Access access{
      .get = [](const SimulationOptions& options) { return option_value((options.*....*kPath)); },
      .set = [](SimulationOptions& options, std::string_view text) { read_option(text, (options.*....*kPath)); },
      .is_optional = kIsOptional<T>};
  if constexpr (std::is_enum_v<T>) access.words = [] { return words_of(T{}); };
  if constexpr (std::is_same_v<T, std::optional<bool>>) {
    access.words = [] { return std::vector<std::string_view>{"on", "off"}; };
  }
  return access;
}

template <auto kMember>
OptionRow::Access of_decoder() {
  return option_at<&SimulationOptions::decoder, kMember>();
}

template <auto kMember>
OptionRow::Access of_link() {
  return option_at<&SimulationOptions::link, kMember>();
}

template <auto kMember>
OptionRow::Access of_standard() {
  return option_at<&SimulationOptions::link, &LinkOptions::standard, kMember>();
}

/// A number, or one like 517/1024.
template <auto kMember>
OptionRow::Access standard_fraction() {
  OptionRow::Access access = of_standard<kMember>();
  access.set = [](SimulationOptions& options, std::string_view text) {
    const std::size_t slash = text.find('/');
    double above = 0;
    double below = 1;
    read_option(text.substr(0, slash), above);
    if (slash != std::string_view::npos) read_option(text.substr(slash + 1), below);
    if (!std::isfinite(above / below)) throw UsageError(fmt::format("{} is not a number", excerpt(text)));
    options.link.standard.*kMember = above / below;
  };
  return access;
}

OptionRow::Access link_name_access() {
  const auto get = [](const SimulationOptions& options) {
    return options.link.standard.name.empty() ? Field::Value() : options.link.standard.name;
  };
  const auto set = [](SimulationOptions& options, std::string_view text) { options.link.standard.name = text; };
  return {.get = get, .set = set, .is_optional = true};
}

template <auto kMember>
OptionRow::Access of_stop() {
  return option_at<&SimulationOptions::stop, kMember>();
}

/// One number, or a list of them, which a field has as text. `kPart` is the decoder or the link.
template <auto kPart, auto kOne, auto kEach>
OptionRow::Access one_or_each() {
  const auto get = [](const SimulationOptions& options) -> Field::Value {
    const auto& each = options.*kPart.*kEach;
    return each.empty() ? option_value(options.*kPart.*kOne) : fmt::format("{}", fmt::join(each, ","));
  };
  const auto set = [](SimulationOptions& options, std::string_view text) {
    auto& each = options.*kPart.*kEach;
    read_option(text, each);
    if (each.empty()) throw UsageError("there is no number");
    (options.*kPart.*kOne).reset();
    if (each.size() == 1) options.*kPart.*kOne = std::exchange(each, {})[0];
  };
  return {.get = get, .set = set, .is_optional = true};
}

std::vector<std::string_view> preset_words() { return {"accurate", "fast"}; }

OptionRow::Access preset_access() {
  const auto set = [](SimulationOptions& options, std::string_view text) {
    options.decoder = find_word(text, preset_words()) == 1 ? DecoderOptions::fast() : DecoderOptions();
  };
  return {.get = [](const SimulationOptions&) { return Field::Value(); }, .set = set, .words = preset_words};
}

OptionRow::Access punctured_access() {
  return {
      .get = [](const SimulationOptions& options) -> Field::Value { return format_ranges(options.link.punctured); },
      .set = [](SimulationOptions& options, std::string_view text) { options.link.punctured = parse_ranges(text); }};
}

/// Absent unless the transmissions differ in length.
OptionRow::Access unequal_access() {
  OptionRow::Access access = of_link<&LinkOptions::transmission_bits>();
  access.get = [](const SimulationOptions& options) {
    return options.link.transmission_bits.empty() ? Field::Value() : option_value(options.link.transmission_bits);
  };
  access.is_optional = true;
  return access;
}

std::string rule_help() {
  std::vector<std::string> rules;
  for (const RuleRow& rule : kRules) rules.push_back(fmt::format("{}: {}", rule.word, rule.help));
  return fmt::format("{}", fmt::join(rules, "; "));
}

bool has_layers(const SimulationOptions& options) { return options.decoder.schedule == Schedule::layered; }
bool has_factor(const SimulationOptions& options) { return options.decoder.rule == Rule::nms; }
bool has_offset(const SimulationOptions& options) { return options.decoder.rule == Rule::oms; }
bool is_fixed_point(const SimulationOptions& options) { return options.decoder.precision == Precision::i8; }
bool is_nr_link(const SimulationOptions& options) { return options.link.standard.name.starts_with("nr"); }
bool is_wifi_link(const SimulationOptions& options) { return options.link.standard.name.starts_with("wifi"); }
bool has_fading(const SimulationOptions& options) { return options.link.channel == Channel::rayleigh; }

std::vector<OptionRow> make_option_table() {
  using enum OptionGroup;
  using D = DecoderOptions;
  using S = SimulationOptions;
  using L = LinkOptions;
  using Std = StandardOptions;
  // clang-format off
  return {
      {"preset", decoder, preset_access(), "--preset", "",
       "accurate (default): flooding spa, f32, 50 iterations; fast: layered oms, grouped order, reduced precision, "
       "20 iterations. Other options override it", ""},
      {"rule", decoder, of_decoder<&D::rule>(), "--rule", "", rule_help(), "rule"},
      {"schedule", decoder, of_decoder<&D::schedule>(), "--schedule", "", "The order of the updates", "schedule"},
      {"layer_order", decoder, of_decoder<&D::layer_order>(), "--layer-order", "",
       "Rows in rising order (default), or independent rows together", "layer_order", has_layers},
      {"precision", decoder, of_decoder<&D::precision>(), "--precision", "",
       "f16 and i8 are for the min-sum rules; fastest picks one by device", "precision"},
      {"iterations", decoder, of_decoder<&D::iterations>(), "--iterations", "N", "At most this many", "iterations"},
      {"early_stop", decoder, of_decoder<&D::early_stop>(), "--no-early-stop", "",
       "Run every iteration, even after a codeword is found", "early_stop"},
      {"factor", decoder, one_or_each<&S::decoder, &D::factor, &D::factors>(), "--factor", "A[,A...]",
       "For nms: one, or one for each iteration", "factor", has_factor, "the rule nms", "0.75", 1. / 32, 1},
      {"offset", decoder, one_or_each<&S::decoder, &D::offset, &D::offsets>(), "--offset", "B[,B...]",
       "For oms, in LLR units: one, or one for each iteration", "offset", has_offset, "the rule oms", "0.5", 0, 1000},
      {"clip", decoder, of_decoder<&D::clip>(), "--clip", "X",
       "f32, f16: the largest LLR and message (default 64 for spa)", "clip"},
      {"llr_bits", decoder, of_decoder<&D::llr_bits>(), "--llr-bits", "N",
       "i8: width of the input LLRs, 2 to 8", "llr_bits", is_fixed_point, "precision i8", "6", 2, 8},
      {"message_bits", decoder, of_decoder<&D::message_bits>(), "--message-bits", "N",
       "i8: width of the messages, 2 to 7", "message_bits", is_fixed_point, "precision i8", "7", 2, 7},
      {"llr_scale", decoder, of_decoder<&D::llr_scale>(), "--llr-scale", "X",
       "i8: steps for one unit of LLR (default: sim fits it to each point, decode spans LLRs of up to 8)",
       "fixed_llr_scale", is_fixed_point, "precision i8", "", 1e-6, 1e6},
      {"layout", decoder, of_decoder<&D::layout>(), "--layout", "",
       "Flooding spa on CUDA or OpenCL: force a work-item for each node, or for each edge", "layout"},

      // Results record these two as Conditions::info_bits and Conditions::sent_bits.
      {"info_bits", rate_matching, of_link<&L::info_bits>(), "--info-bits", "K",
       "Shorten the code to K information bits (NR: fillers)", ""},
      {"sent_bits", rate_matching, one_or_each<&S::link, &L::sent_bits, &L::transmission_bits>(),
       "--sent-bits", "E[,E...]", "Send E bits: leave out the last, or repeat the first. NR: one, or one for each --rv", ""},
      {"modulation", rate_matching, of_link<&L::modulation>(), "--modulation", "", "Default bpsk", "modulation"},
      {"demapper", channel, of_link<&L::demapper>(), "--demapper", "", "Default exact", "demapper"},
      {"channel", channel, of_link<&L::channel>(), "--channel", "", "Default awgn", "channel"},
      {"fading_block", channel, of_link<&L::fading_block>(), "--fading-block", "N",
       "Rayleigh: symbols that share a gain (default 1; 0: a whole transmission)", "fading_block", has_fading},
      {"punctured", rate_matching, punctured_access(), "--puncture", "COLUMNS",
       "Columns never sent, from 0, such as 0-26,300", "punctured"},
      {"redundancy_versions", rate_matching, of_link<&L::redundancy_versions>(), "--rv", "V[,V...]",
       "NR: a transmission for each redundancy version, soft-combined (default 0)", "redundancy_versions"},
      {"buffer_bits", rate_matching, of_link<&L::buffer_bits>(), "--buffer-bits", "N",
       "NR: length of a limited circular buffer", "buffer_bits"},
      {"interleave", rate_matching, of_link<&L::interleave>(), "--interleave", "",
       "NR's bit interleaver (default: on for NR codes only)", "interleave"},
      {"axis", points, option_at<&SimulationOptions::axis>(), "", "", "", "axis"},
      {"zero_word", channel, option_at<&SimulationOptions::zero_word>(), "--zero-word", "",
       "Send the all-zero word, which needs no encoder", "zero_word"},
      {"transmission_bits", rate_matching, unequal_access(), "", "", "", "transmission_bits"},

      {"link", standard, link_name_access(), "", "", "", "link"},
      {"mcs", standard, of_standard<&Std::mcs>(), "--mcs", "I", "nr-tb, wifi-ht, wifi-vht: modulation and rate", "mcs"},
      {"mcs_table", standard, of_standard<&Std::mcs_table>(), "--mcs-table", "T",
       "nr-tb: 1 (default) up to 64QAM, 2 up to 256QAM, 3 for low rates, 4 up to 1024QAM", "mcs_table"},
      {"prbs", standard, of_standard<&Std::prbs>(), "--prbs", "N", "nr-tb: resource blocks", "prbs"},
      {"symbols", standard, of_standard<&Std::symbols>(), "--symbols", "N", "nr-tb: OFDM symbols (default 14)", "symbols"},
      {"overhead", standard, of_standard<&Std::overhead>(), "--overhead", "N",
       "nr-tb: elements of a resource block that carry no data (default 12)", "overhead"},
      {"tb_scaling", standard, standard_fraction<&Std::tb_scaling>(), "--tb-scaling", "X",
       "nr-tb: 1 (default), 0.5 or 0.25", "tb_scaling"},
      {"payload_bits", standard, of_standard<&Std::payload_bits>(), "--payload-bits", "A",
       "nr-tb: with --target-rate, --modulation and --sent-bits, in place of --mcs and --prbs", "payload_bits"},
      {"target_rate", standard, standard_fraction<&Std::target_rate>(), "--target-rate", "R",
       "nr-tb: such as 517/1024; it picks the base graph", "target_rate"},
      {"layers", standard, of_standard<&Std::layers>(), "--layers", "V", "nr-tb: 1 (default) to 4", "layers"},
      {"lbrm_bits", standard, of_standard<&Std::lbrm_bits>(), "--lbrm-bits", "TBS",
       "nr-tb: TBS_LBRM, for a limited buffer", "lbrm_bits"},
      {"rnti", standard, of_standard<&Std::rnti>(), "--rnti", "R", "nr-tb: scramble, for this user", "rnti"},
      {"scrambling_id", standard, of_standard<&Std::scrambling_id>(), "--scrambling-id", "I",
       "nr-tb: with --rnti (default 0)", "scrambling_id"},
      {"codeword_index", standard, of_standard<&Std::codeword_index>(), "--codeword-index", "Q",
       "nr-tb: with --rnti, 0 (default) or 1", "codeword_index"},
      {"harq", standard, of_standard<&Std::harq>(), "--harq", "V[,V...]",
       "nr-tb: send these redundancy versions in turn until the CRCs hold, such as 0,2,3,1", "harq", is_nr_link},
      {"bytes", standard, of_standard<&Std::bytes>(), "--bytes", "N", "Wi-Fi: the packet's length", "bytes"},
      {"bandwidth", standard, of_standard<&Std::bandwidth>(), "--bandwidth", "MHZ",
       "Wi-Fi: 20 (default), 40, 80 or 160", "bandwidth"},
      {"streams", standard, of_standard<&Std::streams>(), "--streams", "N", "Wi-Fi: spatial streams (default 1)", "streams"},
      {"symbol_bits", standard, of_standard<&Std::symbol_bits>(), "--symbol-bits", "N_CBPS",
       "Wi-Fi: with --code-rate and --modulation, in place of --mcs", "symbol_bits"},
      {"code_rate", standard, standard_fraction<&Std::code_rate>(), "--code-rate", "R",
       "Wi-Fi: 1/2, 2/3, 3/4 or 5/6", "code_rate"},
      {"stbc", standard, of_standard<&Std::stbc>(), "--stbc", "",
       "Wi-Fi: space-time block coding, which takes OFDM symbols in pairs", "stbc", is_wifi_link},
      {"scrambler_seed", standard, of_standard<&Std::scrambler_seed>(), "--scrambler-seed", "S",
       "Wi-Fi: scramble the payload from this state, 1 to 127", "scrambler_seed"},

      {"errors", points, of_stop<&StopRule::errors>(), "--errors", "N",
       "Frame errors that end a point (default 100; 0: no such limit)", ""},
      {"frames", points, of_stop<&StopRule::frames>(), "--frames", "N", "Frames that end a point (default 1e9)", ""},
      {"seconds", points, of_stop<&StopRule::seconds>(), "--seconds", "S", "Time that ends a point", ""},
      {"min_fer", points, of_stop<&StopRule::min_fer>(), "--min-fer", "X",
       "End the sweep after a point with a lower FER", ""},
      {"min_ber", points, of_stop<&StopRule::min_ber>(), "--min-ber", "X",
       "End the sweep after a point with a lower BER", ""},
      {"seed", points, option_at<&SimulationOptions::seed>(), "--seed", "S", "Of data and noise (default 1)", ""},
  };
  // clang-format on
}

bool is_absent(const Field::Value& value) { return std::holds_alternative<std::monostate>(value); }

}  // namespace

std::span<const OptionRow> option_table() {
  static const std::vector<OptionRow> table = make_option_table();
  return table;
}

Field::Value OptionRow::value_in(const SimulationOptions& options) const {
  return applies == nullptr || applies(options) ? access.get(options) : Field::Value();
}

std::string option_text(const Field::Value& value) {
  return std::visit(
      []<class T>(const T& held) -> std::string {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return "";
        } else if constexpr (std::is_same_v<T, std::vector<std::uint64_t>>) {
          return fmt::format("{}", fmt::join(held, ","));
        } else {
          return fmt::format("{}", held);
        }
      },
      value);
}

void settle_decoder_numbers(DecoderOptions& options) {
  SimulationOptions all{.decoder = options};
  for (const OptionRow& row : option_table()) {
    if (row.needs.empty()) continue;
    const std::string_view name = row.flag.substr(2);
    const Field::Value given = row.access.get(all);
    if (!row.applies(all) && !is_absent(given)) throw UsageError(fmt::format("{} needs {}", name, row.needs));
    const std::string text = is_absent(given) ? std::string(row.fallback) : option_text(given);
    if (!row.applies(all) || text.empty()) continue;
    for (const std::string_view item : split(text, ',')) {
      const double number = parse_number<double>(item).value_or(NAN);
      if (!(number >= row.least && number <= row.most)) {
        throw UsageError(fmt::format("{} must be from {} to {}, not {}", name, row.least, row.most, item));
      }
    }
    row.access.set(all, text);
  }
  options = all.decoder;
}

void GivenOptions::set(const OptionRow& row, std::string text) {
  SimulationOptions trial;
  row.access.set(trial, text);
  texts_[row.name] = std::move(text);
}

SimulationOptions GivenOptions::options() const {
  SimulationOptions options;
  for (const OptionRow& row : option_table()) {
    if (const auto given = texts_.find(row.name); given != texts_.end()) row.access.set(options, given->second);
  }
  // These options imply the rule or precision that they belong to.
  const auto has = [&](std::string_view name) { return texts_.contains(name); };
  if (has("factor") && !has("rule") && options.decoder.rule == Rule::oms) options.decoder.rule = Rule::nms;
  if ((has("llr_bits") || has("message_bits")) && !has("precision")) options.decoder.precision = Precision::i8;
  return options;
}

SimulationOptions options_of(const Conditions& conditions) {
  return {.decoder = conditions.decoder,
          .link = conditions.link,
          .axis = conditions.axis,
          .zero_word = conditions.zero_word};
}

std::string pack_options(const SimulationOptions& options) {
  Bytes bytes;
  for (const OptionRow& row : option_table()) {
    const Field::Value value = row.value_in(options);
    bytes += pack(is_absent(value), option_text(value));
  }
  return bytes;
}

SimulationOptions unpack_options(std::string_view bytes) {
  SimulationOptions options;
  Unpacker unpacker(bytes);
  for (const OptionRow& row : option_table()) {
    const bool absent = unpacker.next<bool>();
    const auto text = unpacker.next<std::string>();
    if (!absent) row.access.set(options, text);
  }
  return options;
}

}  // namespace tercet::ldpc
