#include "ldpc/sim/experiment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ldpc/link/frame_plan.hpp"
#include "ldpc/link/modem.hpp"
#include "ldpc/link/rate_matching.hpp"
#include "ldpc/link/reference_link.hpp"
#include "ldpc/names.hpp"

namespace tercet::ldpc {
namespace {

constexpr double kLargestDecibels = 100;
/// The LLR of a bit that a BEC or a perfect BSC delivers.
constexpr double kCertainLlr = 64;

void check_axis_and_word(const SimulationOptions& options) {
  const Channel channel = options.link.channel;
  const bool binary = channel == Channel::bsc || channel == Channel::bec;
  if (binary != (options.axis == Axis::probability)) {
    throw UsageError(binary ? fmt::format("the {} is swept by probability, not in dB", name_of(channel))
                            : "a probability needs the channel bsc or bec");
  }
  if (options.zero_word && bits_per_symbol(options.link.modulation) > 2) {
    throw UsageError(
        fmt::format("the all-zero word would send one {} symbol only, and bias the result: use random data",
                    name_of(options.link.modulation)));
  }
}

/// The magnitudes of some thousand received LLRs, rising. The seed plays no part, so runs can be merged.
std::vector<float> sampled_magnitudes(const LinkPlan& link, ChannelPoint channel) {
  channel.key = {};
  std::vector<float> magnitudes;
  // Under block fading the sample must also hold many gains.
  const std::size_t wanted = link.symbols_per_gain > 2 ? 1 << 17 : 1 << 13;
  for (std::uint64_t frame = 0; magnitudes.size() < wanted && frame < 256; ++frame) {
    std::vector<std::uint8_t> bits;
    for (const std::uint32_t word : stream_words(channel, RandomStream::data, frame, link.column_kinds.size())) {
      bits.push_back(word & 1);
    }
    const std::vector<float> llrs = reference_llrs(link, channel, frame, bits);
    for (std::size_t column = 0; column < llrs.size(); ++column) {
      if (link.column_kinds[column] == ColumnKind::sent) magnitudes.push_back(std::abs(llrs[column]));
    }
  }
  std::ranges::sort(magnitudes);
  return magnitudes;
}

/// The same, where of a long frame the first few blocks of one transmission are enough.
std::vector<float> sampled_magnitudes(const Experiment& experiment, const ChannelPoint& channel) {
  constexpr std::size_t kSampledBlocks = 4;
  const FramePlan* const plan = experiment.frame_plan();
  if (plan == nullptr || plan->blocks() <= 4 * kSampledBlocks || plan->link.options().redundancy_versions.size() > 1) {
    return sampled_magnitudes(experiment.link(), channel);
  }
  LinkPlan start = experiment.link();
  start.slot_columns.resize(std::size_t{plan->symbols[kSampledBlocks - 1][0].end} * start.constellation.bits);
  start.column_kinds.resize(kSampledBlocks * plan->stride);
  start.column_kinds.resize((kSampledBlocks + 1) * plan->stride, ColumnKind::unsent);  // It may share the last symbol.
  return sampled_magnitudes(start, channel);
}

/// Spreads the LLRs over the steps that there are.
double fitted_scale(const std::vector<float>& magnitudes, const DecoderOptions& options, Channel channel) {
  const double steps = input_steps(options);
  const auto quantile = [&](double share) -> double {
    return magnitudes[static_cast<std::size_t>(share * static_cast<double>(magnitudes.size()))];
  };
  // The top step takes its share of the LLRs, like any other. But QAM and fading give a long tail of bits that are
  // all but certain, and steps spent on those would be missed near 0.
  constexpr double kNearlyCertain = 16;
  double range = std::min(quantile(steps / (steps + 1)), kNearlyCertain);
  // Where the LLRs are all much alike, as on a BSC, messages need room above them. Under fading, though, the frames
  // that fail are the weak ones, however strong the rest are.
  if (channel != Channel::rayleigh) range = std::max(range, 2 * quantile(0.25));
  if (range == 0) range = kCertainLlr;
  // At low rates the LLRs are small, but messages that cannot grow to about 10 leave an error floor. Only where even
  // the usual LLR would then have less than four steps does resolution matter more.
  constexpr double kLeastMessageRange = 10.5;
  const double most =
      std::max({make_arithmetic(options).message_limit / kLeastMessageRange, 4.0, 4 / std::max(quantile(0.5), 1e-9)});
  // Four significant bits, so that the last digits of a machine's logarithm cannot change it.
  int exponent = 0;
  const double fraction = std::frexp(std::min(steps / range, most), &exponent);
  const double scale = std::ldexp(std::floor(16 * fraction + 1e-3), exponent - 4);
  // An offset is a whole number of steps, so a scale that makes it exact is worth some range or some resolution.
  const double offset = options.offsets.empty() ? options.offset.value_or(0) : options.offsets.back();
  const double offset_steps = offset * scale;
  return offset_steps < 0.6 ? scale : std::max(std::floor(offset_steps + 0.4), 1.0) / offset;
}

}  // namespace

Experiment::Experiment(const Code& code, const SimulationOptions& options, bool on_gpu)
    : code_(code), seed_(options.seed) {
  const DecoderOptions decoder = resolve_options(code, options.decoder, on_gpu);
  check_axis_and_word(options);
  if (!options.link.standard.name.empty()) {
    plan_standard_link(options, decoder);
    return;
  }
  const LinkOptions link = resolve_link(code, options.link);
  if (!options.zero_word && !code.has_encoder()) {
    throw UsageError(fmt::format(
        "{} is too large to find an encoder for: simulate it with the all-zero word (zero-word)", code.name()));
  }
  const RateMatcher matcher(code, link);
  require_room(matcher.sent_columns().size(), *link.info_bits);
  const Code graph = decoding_graph(code, matcher);
  LinkPlan plan = make_link_plan(code, link, matcher, graph.n());
  plan.zero_word = options.zero_word;
  link_ = std::make_shared<const LinkPlan>(std::move(plan));
  jobs_ = {make_decoder_job(graph, decoder, options.zero_word)};
  conditions_ = {.code = code.name(),
                 .sha256 = code.sha256(),
                 .n = code.n(),
                 .info_bits = static_cast<std::uint32_t>(matcher.data_columns().size()),
                 .sent_bits = static_cast<std::uint32_t>(matcher.sent_columns().size()),
                 .decoder = decoder,
                 .link = link,
                 .axis = options.axis,
                 .zero_word = options.zero_word};
}

void Experiment::plan_standard_link(const SimulationOptions& options, const DecoderOptions& decoder) {
  const Link link(options.link.standard.name, options.link);
  if (options.zero_word) throw UsageError(fmt::format("{} sends random payloads, not the all-zero word", link.name()));
  if (link.code().name() != code_.name()) {
    throw UsageError(fmt::format("this {} has the code {}, not {}", link.name(), link.code().name(), code_.name()));
  }
  code_ = link.code();
  frame_plan_ = std::make_shared<const FramePlan>(link);
  link_ = std::make_shared<const LinkPlan>(frame_plan_->channel_until(0));
  for (const Round& round : frame_plan_->rounds) {
    // Graphs only grow from round to round.
    const bool is_new =
        jobs_.empty() || jobs_.back()->graph.m() != round.graph.m() || jobs_.back()->graph.n() != round.graph.n();
    if (is_new) jobs_.push_back(make_decoder_job(round.graph, decoder));
    round_jobs_.push_back(jobs_.size() - 1);
  }
  conditions_ = {.code = link.name(),
                 .sha256 = code_.sha256(),
                 .n = code_.n(),
                 .info_bits = link.payload_bits(),
                 .sent_bits = link.sent_bits(),
                 .decoder = decoder,
                 .link = link.options(),
                 .axis = options.axis,
                 .blocks = link.blocks()};
}

double Experiment::esn0_db(double value) const {
  if (conditions_.axis == Axis::esn0_db) return value;
  return value + 10 * std::log10(bits_per_symbol(conditions_.link.modulation) * conditions_.rate());
}

void Experiment::check_value(double value) const {
  if (conditions_.axis != Axis::probability) {
    if (std::abs(value) <= kLargestDecibels) return;
    throw UsageError(
        fmt::format("a signal-to-noise ratio must be from -{0} to {0} dB, not {1}", kLargestDecibels, value));
  }
  const double largest = conditions_.link.channel == Channel::bsc ? 0.5 : 1;
  if (value >= 0 && value <= largest) return;
  throw UsageError(fmt::format("the {}'s probability must be from 0 to {}, not {}", name_of(conditions_.link.channel),
                               largest, value));
}

ChannelPoint Experiment::channel(double value) const {
  check_value(value);
  ChannelPoint point;
  if (conditions_.axis == Axis::probability) {
    const bool flips = conditions_.link.channel == Channel::bsc && value > 0;
    point.threshold = static_cast<std::uint32_t>(std::min(std::round(std::ldexp(value, 32)), 0x1p32 - 1));
    point.hard_llr = static_cast<float>(flips ? std::min(std::log((1 - value) / value), kCertainLlr) : kCertainLlr);
  } else {
    point.sigma = static_cast<float>(noise_sigma(conditions_.link.modulation, esn0_db(value)));
  }
  // A point is known by its value, not its place, so its frames are the same in any sweep.
  const auto place = static_cast<std::uint64_t>(std::llround(value * 1e12));
  const auto high = [](std::uint64_t number) { return static_cast<std::uint32_t>(number >> 32); };
  const auto words = reference_philox({static_cast<std::uint32_t>(place), high(place), 0, 0},
                                      {static_cast<std::uint32_t>(seed_), high(seed_)});
  point.key = {words[0], words[1]};
  return point;
}

Point Experiment::point(double value, std::optional<double> llr_scale) const {
  const DecoderOptions& options = conditions_.decoder;
  Point point{.channel = channel(value), .arithmetic = make_arithmetic(options, llr_scale)};
  if (options.precision == Precision::i8 && !options.llr_scale && !llr_scale) {
    const std::vector<float> magnitudes = sampled_magnitudes(*this, point.channel);
    point.arithmetic = make_arithmetic(options, fitted_scale(magnitudes, options, conditions_.link.channel));
  }
  return point;
}

PointResult Experiment::blank_result(double value) const {
  const auto [channel, arithmetic] = point(value);
  PointResult result;
  result.value = value;
  result.info_bits = conditions_.info_bits;
  result.iteration_histogram.resize(conditions_.decoder.iterations + 1);
  if (frame_plan_) result.link.errors_after.resize(frame_plan_->rounds.size());
  if (conditions_.axis != Axis::probability) {
    const double symbol_to_bit = 10 * std::log10(bits_per_symbol(conditions_.link.modulation) * conditions_.rate());
    result.esn0_db = esn0_db(value);
    result.ebn0_db = conditions_.axis == Axis::ebn0_db ? value : value - symbol_to_bit;
  }
  if (conditions_.decoder.precision == Precision::i8) {
    const std::vector<float> magnitudes = sampled_magnitudes(*this, channel);
    const auto clipped = std::ranges::upper_bound(magnitudes, (arithmetic.llr_limit + 0.5F) / arithmetic.llr_scale);
    result.llr_scale = arithmetic.llr_scale;
    result.clipped_share = static_cast<double>(magnitudes.end() - clipped) / static_cast<double>(magnitudes.size());
  }
  return result;
}

double Experiment::easy_value() const {
  const double rate = std::min(conditions_.rate(), 1.0);
  const Channel channel = conditions_.link.channel;
  if (channel == Channel::bsc) return 0.04 * (1 - rate) * (1 - rate);
  if (channel == Channel::bec) return 0.3 * (1 - rate);
  const double bits_per_axis = std::max(bits_per_symbol(conditions_.link.modulation) / 2.0, 1.0) * rate;
  const double shannon_db = 10 * std::log10((std::exp2(2 * bits_per_axis) - 1) / (2 * bits_per_axis));
  const double ebn0_db = shannon_db + (channel == Channel::rayleigh ? 10 : 5);
  if (conditions_.axis == Axis::ebn0_db) return ebn0_db;
  return ebn0_db + 10 * std::log10(bits_per_symbol(conditions_.link.modulation) * rate);
}

double Experiment::hopeless_value() const {
  if (conditions_.link.channel == Channel::bsc) return 0.4;
  return conditions_.link.channel == Channel::bec ? 0.95 : std::max(easy_value() - 11, -kLargestDecibels);
}

}  // namespace tercet::ldpc
