// The result file: one JSON object, with a line for each point. It holds counts; rates are there for other readers.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "ldpc/names.hpp"
#include "ldpc/sim/result_json.hpp"
#include "ldpc/sim/results.hpp"

namespace tercet::ldpc {
namespace {

/// Version 2 is for standard links, which a reader of version 1 would take for their code alone.
constexpr JsonFormat kResultFormat{"tercet-ldpc-results", 2, "result file", "sim"};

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

}  // namespace

std::string format_results(const Results& results) {
  std::vector<std::string> points;
  points.reserve(results.points.size());
  for (const PointResult& point : results.points) points.push_back(point_json(results.conditions, point));
  return fmt::format(
      "{{\"format\":\"{}\",\"version\":{},\n\"conditions\":{{{}}},\n\"seeds\":[{}],\n\"points\":[\n{}\n]}}\n",
      kResultFormat.tag, results.conditions.is_standard_link() ? kResultFormat.version : 1,
      json_members(condition_fields(results.conditions)), fmt::join(results.seeds, ","), fmt::join(points, ",\n"));
}

Results parse_results(std::string_view text, std::string_view name) {
  Results results;
  read_json_file(text, name, kResultFormat, [&](const ResultJson& json) { results = read_results(json); });
  return results;
}

}  // namespace tercet::ldpc
