#include "ldpc/options/decoder_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "ldpc/decoder/reference.hpp"
#include "ldpc/names.hpp"
#include "ldpc/options/table.hpp"

namespace tercet::ldpc {
namespace {

/// A posterior is a sum of one input and a column's messages. It has to stay under 65504 in f16, and under 32768 in
/// the 16 bits in which i8 flooding adds them up.
constexpr double kLargestHalfSum = 60000;
constexpr std::uint32_t kMaxReducedColumnDegree = 500;

std::uint32_t largest_column_degree(const Code& code) {
  const std::span<const std::uint32_t> starts = code.column_starts();
  std::uint32_t largest = 0;
  for (std::size_t column = 0; column < code.n(); ++column) {
    largest = std::max(largest, starts[column + 1] - starts[column]);
  }
  return largest;
}

Precision fastest_precision(const DecoderOptions& options, bool on_gpu) {
  if (!is_min_sum(options.rule)) return Precision::f32;
  if (options.llr_bits || options.message_bits || options.llr_scale) return Precision::i8;
  return on_gpu || options.clip ? Precision::f16 : Precision::i8;
}

void settle_clip(DecoderOptions& options, std::uint32_t column_degree) {
  if (options.precision == Precision::i8) {
    if (options.clip) throw UsageError("clip needs precision f32 or f16; i8 has llr-bits and message-bits");
    return;
  }
  double fallback = 1e6;
  double largest = 1e30;
  if (!is_min_sum(options.rule)) {
    fallback = 64;
    largest = 80;
  } else if (options.precision == Precision::f16) {
    largest = std::floor(kLargestHalfSum / (column_degree + 1));
    fallback = std::min(512.0, largest);
  }
  const double clip = options.clip.emplace(options.clip.value_or(fallback));
  if (!(clip >= 0.01 && clip <= largest)) {
    throw UsageError(fmt::format("clip must be from 0.01 to {}, not {}", largest, clip));
  }
}

/// The factors or offsets, iteration by iteration.
std::vector<double> each_of(const std::optional<double>& one, const std::vector<double>& each, double neutral) {
  return each.empty() ? std::vector{one.value_or(neutral)} : each;
}

/// One spelling for one decoder, so that its runs can be merged: the last value is not repeated, and one stands alone.
void settle_by_iteration(std::string_view name, int iterations, std::optional<double>& one, std::vector<double>& each) {
  if (std::ssize(each) > iterations) {
    throw UsageError(fmt::format("there are {} {}s for {} iterations", each.size(), name, iterations));
  }
  while (each.size() > 1 && each.back() == each[each.size() - 2]) each.pop_back();
  if (each.size() != 1) return;
  one = each[0];
  each.clear();
}

float largest_in_bits(std::optional<int> bits) { return static_cast<float>((1 << (bits.value_or(1) - 1)) - 1); }

/// A saturated posterior that one check opposes with r can settle at 127 - r, which gives the others 127 - 2r. Were
/// that below the limit, their messages would shrink in turn, and a decoded NR frame would fall apart again.
float fixed_message_limit(const DecoderOptions& options) {
  const float limit = largest_in_bits(options.message_bits);
  const double factor = std::ranges::max(each_of(options.factor, options.factors, 1));
  const auto stable = static_cast<float>(std::floor(127 / (1 + 2 * factor)));
  return options.schedule == Schedule::layered ? std::min(limit, stable) : limit;
}

}  // namespace

DecoderOptions DecoderOptions::fast() {
  DecoderOptions options;
  // No one factor suits every family, but an offset of 0.5 does: on NR and DVB codes it gains 0.3 dB or more over
  // nms, and takes a third fewer iterations.
  options.rule = Rule::oms;
  options.schedule = Schedule::layered;
  options.layer_order = LayerOrder::grouped;
  options.precision = Precision::fastest;
  options.iterations = 20;
  return options;
}

DecoderOptions resolve_options(const Code& code, DecoderOptions options, bool on_gpu) {
  if (options.iterations < 1 || options.iterations > kMaxIterations) {
    throw UsageError(fmt::format("iterations must be from 1 to {}, not {}", kMaxIterations, options.iterations));
  }
  if (options.layout != Layout::tuned && (options.rule != Rule::spa || options.schedule != Schedule::flooding)) {
    throw UsageError(
        fmt::format("the {} layout needs the rule spa and the schedule flooding", name_of(options.layout)));
  }
  if (options.schedule == Schedule::flooding) options.layer_order = LayerOrder::natural;

  const std::uint32_t column_degree = options.precision == Precision::f32 ? 0 : largest_column_degree(code);
  const bool too_dense = column_degree > kMaxReducedColumnDegree;
  if (options.precision == Precision::fastest) {
    options.precision = too_dense ? Precision::f32 : fastest_precision(options, on_gpu);
  }
  if (options.precision != Precision::f32 && !is_min_sum(options.rule)) {
    throw UsageError(fmt::format("{} runs in f32 only: use precision f32, or for {} a min-sum rule",
                                 kRules.at(static_cast<std::size_t>(options.rule)).help, name_of(options.precision)));
  }
  if (options.precision != Precision::f32 && too_dense) {
    throw UsageError(fmt::format("{} allows columns of degree up to {}, and {} has one of {}: use precision f32",
                                 name_of(options.precision), kMaxReducedColumnDegree, code.name(), column_degree));
  }

  if ((options.factor && !options.factors.empty()) || (options.offset && !options.offsets.empty())) {
    throw UsageError("give one factor or offset, or one for each iteration, but not both");
  }
  settle_decoder_numbers(options);
  settle_clip(options, column_degree);
  if (options.precision == Precision::i8) {
    if (options.factor) options.factor = std::round(32 * *options.factor) / 32;
    for (double& factor : options.factors) factor = std::round(32 * factor) / 32;
  }
  settle_by_iteration("factor", options.iterations, options.factor, options.factors);
  settle_by_iteration("offset", options.iterations, options.offset, options.offsets);
  return options;
}

double input_steps(const DecoderOptions& options) {
  // A corrected message must be able to outweigh an input, and a posterior needs two bits more than an input. nms
  // needs more room: it shrinks messages at each hop along a chain of degree-2 columns, so they must start larger.
  const float most = options.rule == Rule::nms ? 24 : 31;
  return std::min({largest_in_bits(options.llr_bits), std::ceil(0.73F * fixed_message_limit(options)), most});
}

Arithmetic make_arithmetic(const DecoderOptions& options, std::optional<double> fitted_scale) {
  const auto exact = [&](double value) {
    return static_cast<float>(options.precision == Precision::f16 ? nearest_half(value) : value);
  };
  Arithmetic arithmetic;
  arithmetic.iterations = static_cast<std::uint32_t>(options.iterations);
  if (options.precision == Precision::i8) {
    const double spanning_eight = std::bit_ceil(static_cast<unsigned>(input_steps(options)) + 1) / 8.0;
    arithmetic.llr_scale = static_cast<float>(options.llr_scale.value_or(fitted_scale.value_or(spanning_eight)));
    arithmetic.llr_limit = largest_in_bits(options.llr_bits);
    arithmetic.known = 127;
    arithmetic.message_limit = fixed_message_limit(options);
  } else {
    arithmetic.llr_limit = arithmetic.known = arithmetic.message_limit = exact(options.clip.value_or(0));
  }
  arithmetic.corrections.clear();
  for (const double factor : each_of(options.factor, options.factors, 1)) {
    for (const double offset : each_of(options.offset, options.offsets, 0)) {  // One of the two lists has one value.
      const float steps = std::min(std::round(exact(offset) * arithmetic.llr_scale), arithmetic.message_limit);
      arithmetic.corrections.push_back(
          {.factor = exact(factor), .offset = options.precision == Precision::i8 ? steps : exact(offset)});
    }
  }
  return arithmetic;
}

std::string describe(const DecoderOptions& options) {
  std::string text = name_of(options.schedule) + " " + name_of(options.rule);
  if (options.factor) text += fmt::format(" (factor {:g})", *options.factor);
  if (options.offset) text += fmt::format(" (offset {:g})", *options.offset);
  if (!options.factors.empty()) text += fmt::format(" (factors {:g})", fmt::join(options.factors, ","));
  if (!options.offsets.empty()) text += fmt::format(" (offsets {:g})", fmt::join(options.offsets, ","));
  if (options.schedule == Schedule::layered) text += fmt::format(", {} order", name_of(options.layer_order));
  text += ", " + name_of(options.precision);
  if (options.llr_bits && options.message_bits) {
    text += fmt::format(" ({}-bit LLRs, {}-bit messages)", *options.llr_bits, *options.message_bits);
  }
  if (options.clip) text += fmt::format(" (clip {:g})", *options.clip);
  if (options.layout != Layout::tuned) text += fmt::format(", {} layout", name_of(options.layout));
  const std::string iterations = fmt::format("{} iteration{}", options.iterations, options.iterations == 1 ? "" : "s");
  return text + (options.early_stop ? ", at most " + iterations : ", " + iterations + ", no early stop");
}

}  // namespace tercet::ldpc
