#include "ldpc/decoder/known_answer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ldpc/decoder/reference.hpp"
#include "ldpc/link/reference_link.hpp"

namespace tercet::ldpc {
namespace {

/// These keep the reference's share of a check to some milliseconds for a short code, and to one frame for any.
constexpr double kCheckedEdges = 2e4;
constexpr int kCheckedIterations = 12;
/// Past 2^32 and across two data words, where indexing goes wrong if it does.
constexpr std::uint64_t kFirstCheckedFrame = (std::uint64_t{1} << 33) + 30;

/// What a back end got wrong; empty if nothing.
using KernelFault = std::string_view;

std::uint32_t frames_to_check(const Setup& setup) {
  return static_cast<std::uint32_t>(std::clamp(kCheckedEdges / std::max(setup.graph.edges(), 1U), 1.0, 4.0));
}

bool is_bit_exact(const DecoderOptions& options) {
  return options.rule != Rule::spa && options.precision != Precision::f16;
}

/// The reference's result, if it is one that the back end must share. A frame that converges with an iteration to
/// spare does so however a back end rounds, and in about as many iterations.
std::optional<DecodedFrame> known_result(const Setup& setup, const Arithmetic& arithmetic, std::span<const float> llrs,
                                         bool ties_decide_one) {
  const bool exact = is_bit_exact(setup.options);
  const bool in_full = exact && setup.options.iterations <= kCheckedIterations;
  Setup brief{setup.code, setup.graph, setup.layers, setup.options, {}};
  if (!in_full) {
    brief.options.early_stop = true;
    brief.options.iterations = std::min(setup.options.iterations - 1, kCheckedIterations);
  }
  DecodedFrame frame = reference_decode(brief, arithmetic, llrs, ties_decide_one);
  return in_full || frame.converged ? std::optional(std::move(frame)) : std::nullopt;
}

bool same_llr(float made, float expected) {
  return made == expected || std::abs(made - expected) <= 0.1 + 0.01 * std::abs(expected);
}

KernelFault chain_fault(FrameEngine& engine, const Setup& setup, const Point& point, FrameRange frames) {
  const Tally tally = engine.simulate(point, frames);
  const std::vector<float> received = engine.receive(point, frames);
  double extra_iterations = 0;
  for (std::size_t count = 0; count < tally.iteration_histogram.size(); ++count) {
    extra_iterations += static_cast<double>(count * tally.iteration_histogram[count]);
  }
  bool all_known = true;
  for (std::uint32_t offset = 0; offset < frames.count; ++offset) {
    const auto llrs = std::span(received).subspan(std::size_t{offset} * setup.graph.n(), setup.graph.n());
    const auto sent = reference_codeword(setup.code, setup.link, point.channel, frames.first + offset);
    if (!std::ranges::equal(llrs, reference_llrs(setup.link, point.channel, frames.first + offset, sent), same_llr)) {
      return "its encoder or channel gives wrong LLRs";
    }
    const std::optional<DecodedFrame> known = known_result(setup, point.arithmetic, llrs, setup.link.zero_word);
    all_known = all_known && known;
    if (!known) continue;
    extra_iterations -= known->iterations;
    const auto failure = std::ranges::find(tally.failures, offset, &Failure::offset);
    if ((failure == tally.failures.end() ? 0 : failure->bit_errors) !=
        count_bit_errors(setup.link, sent, known->bits)) {
      return "it counts other errors than the reference decoder";
    }
  }
  const double slack = is_bit_exact(setup.options) ? 0 : frames.count;
  if (all_known && setup.options.early_stop && std::abs(extra_iterations) > slack) {
    return "it takes other iterations than the reference decoder";
  }
  return {};
}

KernelFault decoder_fault(FrameEngine& engine, const Setup& setup, const Arithmetic& arithmetic,
                          std::uint64_t variant) {
  // The all-zero word, with about one bit in 200 weakly wrong.
  const std::size_t n = setup.graph.n();
  const float strong = std::min(arithmetic.llr_limit, 16.0F) / arithmetic.llr_scale;
  std::vector<float> llrs;
  for (const std::uint32_t word : stream_words({}, RandomStream::noise, variant, n * frames_to_check(setup))) {
    llrs.push_back(strong * (word % 200 == 0 ? -0.2F : 0.5F + static_cast<float>(word >> 24) / 512));
  }
  std::vector<std::uint8_t> bits(llrs.size(), 2);
  engine.decode(arithmetic, llrs, {.bits = bits, .posteriors = {}, .iterations = {}, .converged = {}});
  for (std::size_t start = 0; start < llrs.size(); start += n) {
    const std::optional<DecodedFrame> known = known_result(setup, arithmetic, std::span(llrs).subspan(start, n), false);
    if (known && !std::ranges::equal(known->bits, std::span(bits).subspan(start, n))) {
      return "it decides other bits than the reference decoder";
    }
  }
  return {};
}

/// A sound kernel can differ on a rare frame: rounding breaks a tie the other way, or a poor decoder that is not
/// stopped leaves a codeword again. Where that can be, only a fault on several sets of frames counts.
template <class Trial>
void require_no_fault(const FrameEngine& engine, const DecoderOptions& options, const Trial& trial) {
  const int trials = is_bit_exact(options) && (options.early_stop || options.iterations <= kCheckedIterations) ? 1 : 4;
  KernelFault fault;
  for (int index = 0; index < trials; ++index) {
    fault = trial(static_cast<std::uint64_t>(index));
    if (fault.empty()) return;
  }
  throw DeviceError(
      fmt::format("the LDPC kernel \"{}\" failed its known-answer test: {}", engine.kernel_name(), fault));
}

}  // namespace

void check_chain(FrameEngine& engine, const Experiment& experiment) {
  const Setup& setup = *experiment.setup();
  const Point point = experiment.point(experiment.easy_value());
  const std::uint32_t frames = std::min(frames_to_check(setup), engine.batch_sizes().most);
  require_no_fault(engine, setup.options, [&](std::uint64_t trial) {
    return chain_fault(engine, setup, point, {kFirstCheckedFrame + trial * kFramesPerDataWord, frames});
  });
}

void check_decoder(FrameEngine& engine, const Setup& setup, const Arithmetic& arithmetic) {
  require_no_fault(engine, setup.options,
                   [&](std::uint64_t trial) { return decoder_fault(engine, setup, arithmetic, trial); });
}

}  // namespace tercet::ldpc
