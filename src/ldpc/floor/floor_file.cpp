#include "ldpc/floor/floor_file.hpp"

#include <fmt/format.h>

#include <cmath>

#include "ldpc/floor/floor_sums.hpp"
#include "ldpc/sim/result_json.hpp"
#include "ldpc/sim/results.hpp"
#include "runtime/files.hpp"

namespace tercet::ldpc {
namespace {

constexpr JsonFormat kFloorFormat{"tercet-ldpc-floor", 1, "floor file", "floor"};
/// JSON has no infinity, which is the LLR of a known bit.
constexpr float kStoredInfinity = 3e38F;

constexpr std::array kMomentMembers{
    std::pair("covered", &FloorSums::covered), std::pair("covered_undetected", &FloorSums::covered_undetected),
    std::pair("remainder", &FloorSums::remainder), std::pair("remainder_undetected", &FloorSums::remainder_undetected),
    std::pair("covered_by_splitting", &FloorSums::covered_by_splitting)};

std::vector<Field> floor_point_fields(const FloorPoint& point) {
  const FloorEstimate estimate = point.estimate();
  const auto given = [](bool applies, const auto& value) { return applies ? Field::Value(value) : Field::Value(); };
  const bool has_limits = estimate.fer_high.has_value();
  return {{"ebn0_db", point.ebn0_db},
          {"esn0_db", point.esn0_db},
          {"fer", estimate.fer},
          {"fer_low", estimate.fer_low},
          {"fer_high", given(has_limits, estimate.fer_high.value_or(0))},
          {"doubt", given(!has_limits, estimate.doubt)},
          {"undetected_fer", estimate.undetected.value},
          {"undetected_fer_low", estimate.undetected.low},
          {"undetected_fer_high", given(has_limits, estimate.undetected.high)},
          {"covered_fer", estimate.covered.value},
          {"remainder_fer", estimate.remainder.value},
          {"decodings", point.decodings},
          {"runs", point.sums.remainder.count},
          {"population", std::uint64_t{point.population}},
          {"ended_by", name_of(point.ended_by)},
          {"seconds", point.seconds},
          {"device", point.device},
          {"llr_scale", given(point.llr_scale.has_value(), point.llr_scale.value_or(0))}};
}

template <class T>
std::string json_list(const std::vector<T>& values) {
  return fmt::format("[{}]", fmt::join(values, ","));
}

std::string frame_json(Replay frame) {
  for (float& llr : frame.llrs) llr = std::min(llr, kStoredInfinity);
  return fmt::format(R"({{"bit_errors":{},"iterations":{},"converged":{},"wrong_columns":{},"unsatisfied_checks":{},)"
                     R"("codeword":{},"decisions":{},"llrs":{},"posteriors":{}}})",
                     frame.bit_errors, frame.iterations, frame.converged, json_list(frame.wrong_columns),
                     json_list(frame.unsatisfied_checks), json_list(frame.codeword), json_list(frame.decisions),
                     json_list(frame.llrs), json_list(frame.posteriors));
}

std::string floor_point_json(const FloorPoint& point) {
  std::string text = "{" + json_members(floor_point_fields(point));
  for (const auto& [name, member] : kMomentMembers) {
    const auto& [count, sum, squares, largest] = point.sums.*member;
    text +=
        fmt::format(R"(,"{}":{{"count":{},"sum":{},"squares":{},"largest":{}}})", name, count, sum, squares, largest);
  }
  std::vector<std::string> classes;
  for (const auto& [a, b, covered, remainder] : point.sums.classes) {
    classes.push_back(fmt::format(R"({{"a":{},"b":{},"covered":{},"remainder":{}}})", a, b, covered, remainder));
  }
  std::vector<std::string> mixture;
  for (const auto& [share, columns, means] : point.mixture) {
    mixture.push_back(
        fmt::format(R"({{"share":{},"columns":{},"means":{}}})", share, json_list(columns), json_list(means)));
  }
  text += fmt::format(R"(,"class_sums":{},"cut":{},"mixture":{})", json_list(classes), point.cut, json_list(mixture));
  return text + (point.frame ? R"(,"frame":)" + frame_json(*point.frame) : "") + "}";
}

Replay read_frame(const ResultJson& json, std::size_t n) {
  Replay frame;
  read_member(json, "bit_errors", frame.bit_errors);
  read_member(json, "iterations", frame.iterations);
  read_member(json, "converged", frame.converged);
  read_member(json, "wrong_columns", frame.wrong_columns);
  read_member(json, "unsatisfied_checks", frame.unsatisfied_checks);
  read_member(json, "codeword", frame.codeword);
  read_member(json, "decisions", frame.decisions);
  read_member(json, "llrs", frame.llrs);
  read_member(json, "posteriors", frame.posteriors);
  std::ranges::replace(frame.llrs, kStoredInfinity, INFINITY);
  require_sound(frame.codeword.size() == n && frame.decisions.size() == n && frame.llrs.size() == n &&
                    frame.posteriors.size() == n,
                "a frame has another length than the code");
  return frame;
}

bool is_a_sum(double value) { return value >= 0 && value <= 1e100; }

FloorSums read_floor_sums(const ResultJson& json) {
  FloorSums sums;
  for (const auto& [name, member] : kMomentMembers) {
    auto& [count, sum, squares, largest] = sums.*member;
    const ResultJson& moments = member_of(json, name);
    read_member(moments, "count", count);
    read_member(moments, "sum", sum);
    read_member(moments, "squares", squares);
    read_member(moments, "largest", largest);
    require_sound(count >> 60 == 0 && is_a_sum(sum) && is_a_sum(squares) && is_a_sum(largest) && largest <= sum &&
                      (count != 0 || sum == 0),
                  "a point's sums are impossible");
  }
  require_sound(sums.covered_undetected.count == sums.covered.count &&
                    sums.remainder_undetected.count == sums.remainder.count &&
                    sums.covered_by_splitting.count == sums.remainder.count,
                "a point's counts contradict one another");
  for (const ResultJson& entry : member_of(json, "class_sums")) {
    FloorSums::OfClass added;
    read_member(entry, "a", added.a);
    read_member(entry, "b", added.b);
    read_member(entry, "covered", added.covered);
    read_member(entry, "remainder", added.remainder);
    const bool rises =
        sums.classes.empty() || std::pair(sums.classes.back().a, sums.classes.back().b) < std::pair(added.a, added.b);
    require_sound(rises && is_a_sum(added.covered) && is_a_sum(added.remainder), "a point's classes are impossible");
    sums.classes.push_back(added);
  }
  return sums;
}

std::vector<FloorComponent> read_mixture(const ResultJson& json, std::uint32_t n) {
  std::vector<FloorComponent> mixture;
  double shares = 0;
  for (const ResultJson& entry : json) {
    auto& [share, columns, means] = mixture.emplace_back();
    read_member(entry, "share", share);
    read_member(entry, "columns", columns);
    read_member(entry, "means", means);
    shares += share;
    require_sound(share > 0 && !columns.empty() && columns.size() == means.size() && columns.back() < n &&
                      std::ranges::adjacent_find(columns, std::greater_equal()) == columns.end() &&
                      std::ranges::all_of(means, [](float mean) { return std::abs(mean) < 1e9F; }),
                  "a mean of a mixture is impossible");
  }
  require_sound(mixture.empty() || std::abs(shares - 1) < 1e-6, "the shares of a mixture do not add up to 1");
  return mixture;
}

FloorPoint read_floor_point(const ResultJson& json, const Conditions& conditions) {
  FloorPoint point;
  read_member(json, name_of(conditions.axis).c_str(), point.value);
  read_member(json, "ebn0_db", point.ebn0_db);
  read_member(json, "esn0_db", point.esn0_db);
  read_member(json, "llr_scale", point.llr_scale);
  read_member(json, "population", point.population);
  read_member(json, "cut", point.cut);
  read_member(json, "ended_by", point.ended_by);
  read_member(json, "decodings", point.decodings);
  read_member(json, "seconds", point.seconds);
  read_member(json, "device", point.device);
  point.sums = read_floor_sums(json);
  point.mixture = read_mixture(member_of(json, "mixture"), conditions.n);
  if (json.contains("frame")) point.frame = read_frame(json["frame"], conditions.n);
  require_sound(std::abs(point.ebn0_db) <= 1000 && std::abs(point.esn0_db) <= 1000 && is_a_sum(point.seconds) &&
                    is_a_sum(point.cut) && point.llr_scale.value_or(1) > 0 && point.population >= kLeastPopulation &&
                    point.population <= most_population(conditions.n),
                "a point is out of range");
  require_sound(point.cut > 0 || point.sums == FloorSums(), "a point has sums, and no cut");
  return point;
}

}  // namespace

std::vector<Field> record(const Conditions& conditions, std::uint64_t seed, const FloorPoint& point) {
  std::vector<Field> fields = floor_point_fields(point);
  std::ranges::move(condition_fields(conditions), std::back_inserter(fields));
  fields.push_back({"seed", seed});
  return fields;
}

FloorOptions floor_options_of(const SimulationOptions& options) {
  return {.decoder = options.decoder,
          .link = options.link,
          .axis = options.axis,
          .points = options.points,
          .stop = {.seconds = options.stop.seconds},
          .seed = options.seed,
          .zero_word = options.zero_word,
          .output = options.output};
}

bool is_floor_text(std::string_view text) { return text.find(kFloorFormat.tag) < text.find("tercet-ldpc-results"); }

std::string format_floor(const FloorResults& results) {
  std::vector<std::string> points;
  for (const FloorPoint& point : results.points) points.push_back(floor_point_json(point));
  return fmt::format(
      "{{\"format\":\"{}\",\"version\":{},\n\"conditions\":{{{}}},\n\"seed\":{},\n\"points\":[\n{}\n]}}\n",
      kFloorFormat.tag, kFloorFormat.version, json_members(condition_fields(results.conditions)), results.seed,
      fmt::join(points, ",\n"));
}

FloorResults parse_floor(std::string_view text, std::string_view name) {
  FloorResults results;
  read_json_file(text, name, kFloorFormat, [&](const ResultJson& json) {
    results.conditions = read_conditions(member_of(json, "conditions"));
    require_sound(results.conditions.link.channel == Channel::awgn, "its channel is not awgn");
    read_member(json, "seed", results.seed);
    const ResultJson& points = member_of(json, "points");
    require_sound(points.is_array() && points.size() <= kMaxFloorPoints, "\"points\" has an impossible value");
    for (const ResultJson& entry : points) {
      FloorPoint point = read_floor_point(entry, results.conditions);
      for (const FloorPoint& other : results.points)
        require_sound(!same_point(other.value, point.value), "a point occurs twice");
      results.points.push_back(std::move(point));
    }
  });
  return results;
}

FloorOutput::FloorOutput(const std::filesystem::path& path) {
  if (path.empty()) return;
  check_extension(path, {".json"});
  file_.emplace(path);
}

std::optional<FloorResults> FloorOutput::saved() const {
  const std::optional<std::string> text = file_ ? file_->saved_text() : std::nullopt;
  if (!text) return std::nullopt;
  return parse_floor(*text, name());
}

void FloorOutput::save(const FloorResults& results) {
  if (!file_) return;
  since_save_.restart();
  file_->save_text(format_floor(results), "floor file");
  save_interval_ = std::max(1.0, 20 * since_save_.seconds());
  since_save_.restart();
}

void FloorOutput::save_if_due(const FloorResults& results) {
  if (file_ && file_->is_replaced() && since_save_.seconds() >= save_interval_) save(results);
}

FloorResults FloorResults::load(const std::filesystem::path& path) {
  return parse_floor(read_file(path, kMaxResultBytes), path.string());
}

void FloorResults::save(const std::filesystem::path& path) const { FloorOutput(path).save(*this); }

}  // namespace tercet::ldpc
