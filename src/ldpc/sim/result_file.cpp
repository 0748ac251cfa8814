// The result file: one JSON object, with a line for each point. It holds counts; rates are there for other readers.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "ldpc/names.hpp"
#include "ldpc/options/table.hpp"
#include "ldpc/sim/results.hpp"

namespace tercet::ldpc {
namespace {

using ResultJson = nlohmann::json;

constexpr std::string_view kResultFormat = "tercet-ldpc-results";
/// Version 2 is for standard links, which a reader of version 1 would take for their code alone.
constexpr std::uint64_t kResultVersion = 2;

/// The members of an object, without its braces. Fields that do not apply are left out.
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

std::string point_json(const Conditions& conditions, const PointResult& point) {
  std::vector<Field> fields = point_fields(conditions.axis, point);
  std::ranges::move(link_fields(conditions, point), std::back_inserter(fields));
  std::vector<std::string> failed;
  failed.reserve(point.failed_frames.size());
  for (const auto& [seed, index, bit_errors, undetected] : point.failed_frames) {
    failed.push_back(fmt::format(R"({{"seed":{},"index":{},"bit_errors":{},"undetected":{}}})", seed, index, bit_errors,
                                 undetected));
  }
  return fmt::format(R"({{{},"bit_errors_squared":{},"failed_frames":[{}]}})", json_members(fields),
                     point.bit_errors_squared, fmt::join(failed, ","));
}

void require_sound(bool sound, std::string_view what) {
  if (!sound) throw InputError(std::string(what));
}

/// Reads a value of exactly this type and within its range, or returns false.
template <class T>
bool read_value(const ResultJson& json, T& value) {
  if constexpr (std::is_enum_v<T>) {
    if (!json.is_string()) return false;
    value = parse_name<T>(json.get<std::string>());
    return true;
  } else {
    bool fits = json.is_string();
    if constexpr (std::is_same_v<T, bool>) {
      fits = json.is_boolean();
    } else if constexpr (std::is_integral_v<T>) {
      fits = json.is_number_unsigned() && std::in_range<T>(json.get<std::uint64_t>());
    } else if constexpr (std::is_floating_point_v<T>) {
      fits = json.is_number();
    }
    if (fits) value = json.get<T>();
    return fits;
  }
}

template <class T>
bool read_value(const ResultJson& json, std::vector<T>& values) {
  if (!json.is_array()) return false;
  return std::all_of(json.begin(), json.end(),
                     [&](const ResultJson& item) { return read_value(item, values.emplace_back()); });
}

const ResultJson& member_of(const ResultJson& object, const char* name) {
  if (!object.contains(name)) throw InputError(fmt::format("\"{}\" is missing", name));
  return object[name];
}

template <class T>
void read_member(const ResultJson& object, const char* name, T& value) {
  if (!read_value(member_of(object, name), value))
    throw InputError(fmt::format("\"{}\" has an impossible value", name));
}

template <class T>
void read_member(const ResultJson& object, const char* name, std::optional<T>& value) {
  if (object.contains(name)) read_member(object, name, value.emplace());
}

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

/// Returns the number of decodings.
std::uint64_t check_link_counts(const PointResult& point, const Conditions& conditions) {
  const LinkCounts& link = point.link;
  const std::size_t rounds = std::max<std::size_t>(conditions.link.standard.harq.size(), 1);
  const std::uint64_t decodings = std::reduce(point.iteration_histogram.begin(), point.iteration_histogram.end());
  require_sound(link.errors_after.size() == rounds && link.errors_after.back() == point.frame_errors &&
                    std::ranges::max(link.errors_after) <= point.frames && link.transmissions >= point.frames &&
                    link.transmissions / rounds <= point.frames && link.rejected_frames <= point.frames &&
                    point.undetected_errors <= point.frames - link.rejected_frames &&
                    link.block_errors / conditions.blocks <= point.frames &&
                    decodings / conditions.blocks >= point.frames &&
                    decodings / conditions.blocks <= link.transmissions,
                "a point's counts contradict one another");
  return decodings;
}

void check_counts(const PointResult& point, const Conditions& conditions) {
  constexpr std::string_view kBadHistogram = "a point's iteration histogram does not add up to its frames";
  std::uint64_t unaccounted = conditions.is_standard_link() ? check_link_counts(point, conditions) : point.frames;
  for (const std::uint64_t frames : point.iteration_histogram) {
    require_sound(frames <= unaccounted, kBadHistogram);
    unaccounted -= frames;
  }
  require_sound(unaccounted == 0 && std::ssize(point.iteration_histogram) == conditions.decoder.iterations + 1,
                kBadHistogram);
  const auto bit_errors = static_cast<double>(point.bit_errors);
  require_sound(point.frame_errors <= point.frames && point.undetected_errors <= point.frame_errors &&
                    point.frame_errors <= point.bit_errors && point.failed_frames.size() <= point.frame_errors &&
                    bit_errors <= static_cast<double>(point.frame_errors) * point.info_bits &&
                    point.bit_errors_squared >= bit_errors &&
                    point.bit_errors_squared <= 2 * bit_errors * point.info_bits,
                "a point's counts contradict one another");
  const auto is_time = [](double seconds) { return seconds >= 0 && seconds <= 1e15; };
  require_sound(is_time(point.seconds) && is_time(point.decoder_seconds.value_or(0)), "a point's time is impossible");
  require_sound(conditions.axis == Axis::probability
                    ? point.value >= 0 && point.value <= 1
                    : std::abs(point.ebn0_db.value_or(0)) <= 1000 && std::abs(point.esn0_db.value_or(0)) <= 1000,
                "a point is out of range");
}

PointResult read_point(const ResultJson& json, const Conditions& conditions) {
  PointResult point;
  point.info_bits = conditions.info_bits;
  read_member(json, name_of(conditions.axis).c_str(), point.value);
  if (conditions.axis != Axis::probability) {
    read_member(json, "ebn0_db", point.ebn0_db.emplace());
    read_member(json, "esn0_db", point.esn0_db.emplace());
  }
  read_member(json, "frames", point.frames);
  read_member(json, "frame_errors", point.frame_errors);
  read_member(json, "undetected_errors", point.undetected_errors);
  read_member(json, "bit_errors", point.bit_errors);
  read_member(json, "bit_errors_squared", point.bit_errors_squared);
  read_member(json, "iteration_histogram", point.iteration_histogram);
  read_member(json, "llr_scale", point.llr_scale);
  read_member(json, "clipped_share", point.clipped_share);
  read_member(json, "ended_by", point.ended_by);
  read_member(json, "seconds", point.seconds);
  read_member(json, "decoder_seconds", point.decoder_seconds);
  read_member(json, "device", point.device);
  if (conditions.is_standard_link()) {
    read_member(json, "frame_errors_after", point.link.errors_after);
    read_member(json, "transmissions", point.link.transmissions);
    read_member(json, "block_errors", point.link.block_errors);
    read_member(json, "rejected_frames", point.link.rejected_frames);
  }
  for (const ResultJson& entry : member_of(json, "failed_frames")) {
    FailedFrame& frame = point.failed_frames.emplace_back();
    read_member(entry, "seed", frame.seed);
    read_member(entry, "index", frame.index);
    read_member(entry, "bit_errors", frame.bit_errors);
    read_member(entry, "undetected", frame.undetected);
  }
  check_counts(point, conditions);
  return point;
}

Results read_results(const ResultJson& json) {
  Results results;
  results.conditions = read_conditions(member_of(json, "conditions"));
  read_member(json, "seeds", results.seeds);
  require_sound(!results.seeds.empty(), "it names no seed");
  const ResultJson& points = member_of(json, "points");
  require_sound(points.is_array() && points.size() <= kMaxPoints, "\"points\" has an impossible value");
  for (const ResultJson& entry : points) {
    PointResult point = read_point(entry, results.conditions);
    for (const PointResult& other : results.points)
      require_sound(!same_point(other.value, point.value), "a point occurs twice");
    results.points.push_back(std::move(point));
  }
  return results;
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

std::string format_results(const Results& results) {
  std::vector<std::string> points;
  points.reserve(results.points.size());
  for (const PointResult& point : results.points) points.push_back(point_json(results.conditions, point));
  return fmt::format(
      "{{\"format\":\"{}\",\"version\":{},\n\"conditions\":{{{}}},\n\"seeds\":[{}],\n\"points\":[\n{}\n]}}\n",
      kResultFormat, results.conditions.is_standard_link() ? kResultVersion : 1,
      json_members(condition_fields(results.conditions)), fmt::join(results.seeds, ","), fmt::join(points, ",\n"));
}

Results parse_results(std::string_view text, std::string_view name) {
  ResultJson json;
  try {
    if (is_shaped_like_results(text)) json = ResultJson::parse(without_bom(text, name));
  } catch (const ResultJson::exception& error) {
    const std::string_view cause = error.what();  // "[json.exception...] parse error at line 3, column 7: ..."
    if (text.find(kResultFormat) != std::string_view::npos) {
      throw InputError(fmt::format("{}: the result file is damaged: {}", name, cause.substr(cause.find(' ') + 1, 200)));
    }
  }
  if (!json.contains("format") || json["format"] != std::string(kResultFormat)) {
    throw InputError(fmt::format("{}: not a result file, as `tercet ldpc sim --output` writes them", name));
  }
  std::uint64_t version = 0;
  try {
    read_member(json, "version", version);
    if (version >= 1 && version <= kResultVersion) return read_results(json);
  } catch (const Error& error) {
    throw InputError(fmt::format("{}: the result file is damaged: {}", name, error.what()));
  }
  throw InputError(fmt::format("{}: the result file has format version {}, and this Tercet reads versions 1 to {}",
                               name, version, kResultVersion));
}

}  // namespace tercet::ldpc
