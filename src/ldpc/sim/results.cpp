#include "ldpc/sim/results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "ldpc/names.hpp"
#include "ldpc/options/table.hpp"

namespace tercet::ldpc {
namespace {

template <class T>
Field::Value field_value(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return name_of(value);
  } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    return static_cast<std::uint64_t>(value);
  } else {
    return value;
  }
}

template <class T>
Field::Value field_value(const std::optional<T>& value) {
  return value ? field_value(*value) : Field::Value();
}

template <class T>
[[gnu::noinline]] void add_field(std::vector<Field>& fields, std::string_view name, const T& value,
                                 bool applies = true) {
  fields.push_back({std::string(name), applies ? field_value(value) : Field::Value()});
}

void add_estimate(std::vector<Field>& fields, const std::string& name, const Estimate& estimate) {
  add_field(fields, name, estimate.value);
  add_field(fields, name + "_low", estimate.low);
  add_field(fields, name + "_high", estimate.high);
}

std::uint64_t sum_of_counts(std::uint64_t a, std::uint64_t b) {
  if (a + b < a) throw InputError("the counts add up to more than 2^64");
  return a + b;
}

void merge_point(Results& sum, const PointResult& part) {
  const auto point =
      std::ranges::find_if(sum.points, [&](const PointResult& known) { return same_point(known.value, part.value); });
  if (point == sum.points.end()) {
    if (sum.points.size() == kMaxPoints) throw InputError(fmt::format("the runs have more than {} points", kMaxPoints));
    sum.points.push_back(part);
    return;
  }
  if (point->llr_scale != part.llr_scale) {
    throw InputError(fmt::format("the runs have different fixed-point scales at {}: {} and {}", part.value,
                                 point->llr_scale.value_or(0), part.llr_scale.value_or(0)));
  }
  add_counts(*point, part);
  point->ended_by = Ending::merged;
  point->seconds += part.seconds;
  point->decoder_seconds = point->decoder_seconds && part.decoder_seconds
                               ? std::optional(*point->decoder_seconds + *part.decoder_seconds)
                               : std::nullopt;
}

}  // namespace

std::vector<Field> condition_fields(const Conditions& conditions) {
  std::vector<Field> fields;
  add_field(fields, "code", conditions.code);
  add_field(fields, "sha256", conditions.sha256);
  add_field(fields, "n", conditions.n);
  add_field(fields, "info_bits", conditions.info_bits);
  add_field(fields, "sent_bits", conditions.sent_bits);
  add_field(fields, "rate", conditions.rate());
  const SimulationOptions options = options_of(conditions);
  for (const OptionRow& row : option_table()) {
    if (row.field.empty() || (row.group == OptionGroup::standard && !conditions.is_standard_link())) continue;
    fields.push_back({std::string(row.field), row.value_in(options)});
  }
  if (conditions.is_standard_link()) add_field(fields, "blocks", conditions.blocks);
  return fields;
}

std::vector<Field> link_fields(const Conditions& conditions, const PointResult& point) {
  std::vector<Field> fields;
  if (!conditions.is_standard_link()) return fields;
  const double blocks = std::max(static_cast<double>(point.frames) * conditions.blocks, 1.0);
  add_field(fields, "block_errors", point.link.block_errors);
  add_field(fields, "block_error_rate", static_cast<double>(point.link.block_errors) / blocks);
  add_field(fields, "rejected_frames", point.link.rejected_frames);
  add_field(fields, "transmissions", point.link.transmissions);
  add_field(fields, "mean_transmissions", point.mean_transmissions());
  add_field(fields, "throughput", point.throughput(conditions));
  add_field(fields, "frame_errors_after", point.link.errors_after);
  for (std::size_t index = 0; index < conditions.link.standard.harq.size(); ++index) {
    add_field(fields, fmt::format("fer_after_{}", index + 1), point.fer_after(index).value);
  }
  return fields;
}

std::vector<Field> point_fields(Axis axis, const PointResult& point) {
  const double information = static_cast<double>(point.frames) * point.info_bits;
  std::vector<Field> fields;
  add_field(fields, "ebn0_db", point.ebn0_db);
  add_field(fields, "esn0_db", point.esn0_db);
  add_field(fields, "probability", point.value, axis == Axis::probability);
  add_field(fields, "frames", point.frames);
  add_field(fields, "frame_errors", point.frame_errors);
  add_field(fields, "bit_errors", point.bit_errors);
  add_field(fields, "undetected_errors", point.undetected_errors);
  add_estimate(fields, "fer", point.fer());
  add_estimate(fields, "ber", point.ber());
  add_field(fields, "mean_iterations", point.mean_iterations());
  add_field(fields, "ended_by", point.ended_by);
  add_field(fields, "seconds", point.seconds);
  add_field(fields, "decoder_seconds", point.decoder_seconds);
  add_field(fields, "info_bits_per_second", information / std::max(point.seconds, 1e-9), point.seconds > 0);
  add_field(fields, "device", point.device);
  add_field(fields, "llr_scale", point.llr_scale);
  add_field(fields, "clipped_share", point.clipped_share);
  add_field(fields, "iteration_histogram", point.iteration_histogram);
  return fields;
}

std::vector<Field> record(const Conditions& conditions, std::span<const std::uint64_t> seeds,
                          const PointResult& point) {
  std::vector<Field> fields = point_fields(conditions.axis, point);
  std::ranges::move(condition_fields(conditions), std::back_inserter(fields));
  add_field(fields, "seeds", std::vector(seeds.begin(), seeds.end()));
  std::ranges::move(link_fields(conditions, point), std::back_inserter(fields));
  return fields;
}

std::string to_text(const Field::Value& value) {
  return std::visit(
      []<class T>(const T& held) -> std::string {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return "";
        } else if constexpr (std::is_same_v<T, std::vector<std::uint64_t>>) {
          return fmt::format("{}", fmt::join(held, " "));
        } else {
          return fmt::format("{}", held);
        }
      },
      value);
}

std::string first_difference(const Conditions& found, const Conditions& wanted) {
  const bool has_link = found.is_standard_link() || wanted.is_standard_link();
  if (has_link && found.link.standard.name != wanted.link.standard.name) {
    return fmt::format("{}, not {}", excerpt(found.code), excerpt(wanted.code));
  }
  if (has_link && found.link.standard.mcs != wanted.link.standard.mcs) return "another mcs";
  if (found.sha256 != wanted.sha256) return fmt::format("another matrix, named {}", excerpt(found.code));
  const std::vector<Field> found_fields = condition_fields(found);
  const std::vector<Field> wanted_fields = condition_fields(wanted);
  const auto shown = [](const Field& field) {
    const std::string text = to_text(field.value);
    return text.empty() ? "none" : text.substr(0, 80);
  };
  for (std::size_t index = 0; index < found_fields.size(); ++index) {
    const Field& field = found_fields[index];
    if (field.name == "code" || field.value == wanted_fields[index].value) continue;
    return fmt::format("{} {}, not {}", field.name, shown(field), shown(wanted_fields[index]));
  }
  return "";
}

bool same_point(double a, double b) { return std::round(a * 1e12) == std::round(b * 1e12); }

void add_counts(PointResult& sum, const PointResult& part) {
  sum.frames = sum_of_counts(sum.frames, part.frames);
  sum.bit_errors = sum_of_counts(sum.bit_errors, part.bit_errors);
  sum.frame_errors += part.frame_errors;
  sum.undetected_errors += part.undetected_errors;
  sum.bit_errors_squared += part.bit_errors_squared;
  sum.iteration_histogram.resize(std::max(sum.iteration_histogram.size(), part.iteration_histogram.size()));
  for (std::size_t count = 0; count < part.iteration_histogram.size(); ++count) {
    sum.iteration_histogram[count] += part.iteration_histogram[count];
  }
  sum.link.transmissions = sum_of_counts(sum.link.transmissions, part.link.transmissions);
  sum.link.block_errors = sum_of_counts(sum.link.block_errors, part.link.block_errors);
  sum.link.rejected_frames += part.link.rejected_frames;
  sum.link.errors_after.resize(std::max(sum.link.errors_after.size(), part.link.errors_after.size()));
  for (std::size_t index = 0; index < part.link.errors_after.size(); ++index) {
    sum.link.errors_after[index] += part.link.errors_after[index];
  }
  for (const FailedFrame& frame : part.failed_frames) {
    if (sum.failed_frames.size() < kMaxLoggedFailures) sum.failed_frames.push_back(frame);
  }
  add_device(sum.device, part.device);
}

void add_device(std::string& devices, std::string_view more) {
  for (const std::string_view device : split(more, '+')) {
    const std::vector<std::string_view> named = split(devices, '+');
    if (device.empty() || std::ranges::find(named, device) != named.end()) continue;
    devices += fmt::format("{}{}", devices.empty() ? "" : "+", device);
  }
}

Results merge(std::span<const Results> runs) {
  if (runs.empty()) throw UsageError("there are no runs to merge");
  Results sum{.conditions = runs.front().conditions, .seeds = {}, .points = {}};
  std::set<std::uint64_t> seeds;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const Results& run = runs[index];
    if (const std::string difference = first_difference(run.conditions, sum.conditions); !difference.empty()) {
      throw InputError(fmt::format("run {} was made under other conditions than run 1: {}", index + 1, difference));
    }
    for (const std::uint64_t seed : run.seeds) {
      if (!seeds.insert(seed).second) {
        throw InputError(
            fmt::format("run {} has seed {} again, so its frames would be counted twice", index + 1, seed));
      }
      sum.seeds.push_back(seed);
    }
    for (const PointResult& part : run.points) merge_point(sum, part);
  }
  std::ranges::sort(sum.points, {}, &PointResult::value);
  return sum;
}

}  // namespace tercet::ldpc
