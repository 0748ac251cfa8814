#include "ldpc/sim/result_json.hpp"

#include <fmt/format.h>

#include "ldpc/options/table.hpp"
#include "ldpc/sim/results.hpp"

namespace tercet::ldpc {
namespace {

SimulationOptions read_condition_options(const ResultJson& json) {
  SimulationOptions options;
  for (const OptionRow& row : option_table()) {
    const std::string name(row.field);
    const bool applies = row.applies == nullptr || row.applies(options);
    if (name.empty() || !applies || (row.access.is_optional && !json.contains(name))) continue;
    const ResultJson& value = member_of(json, name.c_str());
    std::vector<std::uint64_t> numbers;
    if (value.is_structured() && !read_value(value, numbers)) {
      throw InputError(fmt::format("\"{}\" has an impossible value", name));
    }
    row.access.set(options, value.is_array()    ? option_text(numbers)
                            : value.is_string() ? value.get<std::string>()
                                                : value.dump());
  }
  return options;
}

/// A parsed list, object or string takes some 80 bytes, so text that is little else would take 80 times its size.
bool is_shaped_like_results(std::string_view text) {
  constexpr int kMostDepth = 16;
  int depth = 0;
  std::size_t nodes = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size() && depth >= 0 && depth <= kMostDepth; ++i) {
    if (in_string) {
      in_string = text[i] != '"';
      if (text[i] == '\\') ++i;
    } else if (text[i] == '"' || text[i] == '[' || text[i] == '{') {
      in_string = text[i] == '"';
      depth += in_string ? 0 : 1;
      ++nodes;
    } else if (text[i] == ']' || text[i] == '}') {
      --depth;
    }
  }
  return depth <= kMostDepth && nodes <= 1000 + text.size() / 8;
}

}  // namespace

std::string json_members(const std::vector<Field>& fields) {
  std::vector<std::string> members;
  for (const auto& [name, value] : fields) {
    if (std::holds_alternative<std::monostate>(value)) continue;
    std::string text = to_text(value);
    if (std::holds_alternative<std::string>(value)) {
      text = ResultJson(text).dump(-1, ' ', false, ResultJson::error_handler_t::replace);
    } else if (const auto* numbers = std::get_if<std::vector<std::uint64_t>>(&value)) {
      text = fmt::format("[{}]", fmt::join(*numbers, ","));
    }
    members.push_back(fmt::format(R"("{}":{})", name, text));
  }
  return fmt::format("{}", fmt::join(members, ","));
}

Conditions read_conditions(const ResultJson& json) {
  const SimulationOptions options = read_condition_options(json);
  Conditions conditions{
      .decoder = options.decoder, .link = options.link, .axis = options.axis, .zero_word = options.zero_word};
  const DecoderOptions& decoder = conditions.decoder;
  LinkOptions& link = conditions.link;
  read_member(json, "code", conditions.code);
  read_member(json, "sha256", conditions.sha256);
  read_member(json, "n", conditions.n);
  read_member(json, "info_bits", conditions.info_bits);
  read_member(json, "sent_bits", conditions.sent_bits);
  if (conditions.is_standard_link()) read_member(json, "blocks", conditions.blocks);

  const std::uint64_t most_bits = conditions.is_standard_link() ? std::uint64_t{conditions.n} * conditions.blocks
                                                                : std::min(conditions.n, conditions.sent_bits);
  require_sound(conditions.info_bits >= 1 && conditions.info_bits <= most_bits && conditions.sent_bits >= 1,
                "its code's sizes are impossible");
  require_sound(decoder.iterations >= 1 && decoder.iterations <= kMaxIterations, "its iterations are out of range");
  require_sound(
      (conditions.axis == Axis::probability) == (link.channel == Channel::bsc || link.channel == Channel::bec),
      "its axis does not fit its channel");
  require_sound(link.punctured.empty() || link.punctured.back() < conditions.n, "it punctures a column that it lacks");
  if (!conditions.is_standard_link()) link.info_bits = conditions.info_bits;
  if (link.transmission_bits.empty())
    link.sent_bits = conditions.sent_bits / std::max<std::size_t>(link.redundancy_versions.size(), 1);
  return conditions;
}

void read_json_file(std::string_view text, std::string_view name, const JsonFormat& format,
                    const std::function<void(const ResultJson&)>& read) {
  const auto damaged = [&](std::string_view cause) {
    return InputError(fmt::format("{}: the {} is damaged: {}", name, format.noun, cause));
  };
  ResultJson json;
  try {
    if (is_shaped_like_results(text)) json = ResultJson::parse(without_bom(text, name));
  } catch (const ResultJson::exception& error) {
    const std::string_view cause = error.what();  // "[json.exception...] parse error at line 3, column 7: ..."
    if (text.find(format.tag) != std::string_view::npos) throw damaged(cause.substr(cause.find(' ') + 1, 200));
  }
  if (!json.contains("format") || json["format"] != std::string(format.tag)) {
    throw InputError(
        fmt::format("{}: not a {}, as `tercet ldpc {} --output` writes them", name, format.noun, format.command));
  }
  std::uint64_t version = 0;
  try {
    read_member(json, "version", version);
    if (version >= 1 && version <= format.version) return read(json);
  } catch (const Error& error) {
    throw damaged(error.what());
  }
  throw InputError(fmt::format("{}: the {} has format version {}, and this Tercet reads versions 1 to {}", name,
                               format.noun, version, format.version));
}

}  // namespace tercet::ldpc
