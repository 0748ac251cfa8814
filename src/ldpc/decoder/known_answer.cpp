#include "ldpc/decoder/known_answer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ldpc/decoder/reference.hpp"
#include "ldpc/link/reference_link.hpp"

namespace tercet::ldpc {
namespace {

/// Keeps the reference's share of a check to some milliseconds for a short code, and to a few iterations for any.
constexpr double kCheckedEdges = 2e4;
constexpr double kCheckedEdgeUpdates = 1e6;
/// Past 2^32 and across two data words, where indexing goes wrong if it does.
constexpr std::uint64_t kFirstCheckedFrame = (std::uint64_t{1} << 33) + 30;

std::uint32_t frames_to_check(const Setup& setup) {
  return static_cast<std::uint32_t>(std::clamp(kCheckedEdges / std::max(setup.graph.edges(), 1U), 1.0, 4.0));
}

/// The reference's result, if it converges within the budget. Such a frame ends on the same word however a back end
/// rounds sum-product or f16, and in about as many iterations.
std::optional<DecodedFrame> known_result(const Setup& setup, const Arithmetic& arithmetic, std::span<const float> llrs,
                                         bool ties_decide_one) {
  const bool rounds_alike = setup.options.rule != Rule::spa && setup.options.precision != Precision::f16;
  const int affordable =
      static_cast<int>(std::clamp(kCheckedEdgeUpdates / std::max(setup.graph.edges(), 1U), 6.0, 12.0));
  Setup brief{setup.code, setup.graph, setup.layers, setup.options, {}};
  brief.options.early_stop = true;
  brief.options.iterations = std::min(setup.options.iterations - (rounds_alike ? 0 : 1), affordable);
  DecodedFrame frame = reference_decode(brief, arithmetic, llrs, ties_decide_one);
  if (!frame.converged) return std::nullopt;
  return frame;
}

[[noreturn]] void fail_check(const FrameEngine& engine, std::string_view what) {
  throw DeviceError(fmt::format("the LDPC kernel \"{}\" failed its known-answer test: {}", engine.kernel_name(), what));
}

bool same_llr(float made, float expected) {
  return made == expected || std::abs(made - expected) <= 0.1 + 0.01 * std::abs(expected);
}

}  // namespace

void check_chain(FrameEngine& engine, const Experiment& experiment) {
  const Setup& setup = *experiment.setup();
  const Point point = experiment.point(experiment.easy_value());
  const FrameRange frames{kFirstCheckedFrame, std::min(frames_to_check(setup), engine.batch_sizes().most)};
  const Tally tally = engine.simulate(point, frames);
  const std::vector<float> received = engine.receive(point, frames);

  double iterations = 0;
  for (std::size_t count = 0; count < tally.iteration_histogram.size(); ++count) {
    iterations += static_cast<double>(count * tally.iteration_histogram[count]);
  }
  bool all_known = true;
  for (std::uint32_t offset = 0; offset < frames.count; ++offset) {
    const auto llrs = std::span(received).subspan(std::size_t{offset} * setup.graph.n(), setup.graph.n());
    const auto sent = reference_codeword(setup.code, setup.link, point.channel, frames.first + offset);
    if (!std::ranges::equal(llrs, reference_llrs(setup.link, point.channel, frames.first + offset, sent), same_llr)) {
      fail_check(engine, "its encoder or channel gives wrong LLRs");
    }
    const std::optional<DecodedFrame> known = known_result(setup, point.arithmetic, llrs, setup.link.zero_word);
    all_known = all_known && known;
    if (!known) continue;
    iterations -= known->iterations;
    // Without early stop a poor decoder may leave a codeword again, so only the right word is sure to stay.
    const std::uint32_t expected = count_bit_errors(setup.link, sent, known->bits);
    if (!setup.options.early_stop && expected != 0) continue;
    const auto failure = std::ranges::find(tally.failures, offset, &Failure::offset);
    if ((failure == tally.failures.end() ? 0 : failure->bit_errors) != expected) {
      fail_check(engine, "it counts other errors than the reference decoder");
    }
  }
  if (all_known && setup.options.early_stop && std::abs(iterations) > frames.count) {
    fail_check(engine, "it takes other iterations than the reference decoder");
  }
}

void check_decoder(FrameEngine& engine, const Setup& setup, const Arithmetic& arithmetic) {
  // The all-zero word, with about one bit in 200 weakly wrong.
  const std::size_t n = setup.graph.n();
  const float strong = std::min(arithmetic.llr_limit, 16.0F) / arithmetic.llr_scale;
  std::vector<float> llrs;
  for (const std::uint32_t word : stream_words({}, RandomStream::noise, 0, n * frames_to_check(setup))) {
    llrs.push_back(strong * (word % 200 == 0 ? -0.2F : 0.5F + static_cast<float>(word >> 24) / 512));
  }
  std::vector<std::uint8_t> bits(llrs.size(), 2);
  engine.decode(arithmetic, llrs, {.bits = bits, .posteriors = {}, .iterations = {}, .converged = {}});
  for (std::size_t start = 0; start < llrs.size(); start += n) {
    const std::optional<DecodedFrame> known = known_result(setup, arithmetic, std::span(llrs).subspan(start, n), false);
    if (known && !std::ranges::equal(known->bits, std::span(bits).subspan(start, n))) {
      fail_check(engine, "it decides other bits than the reference decoder");
    }
  }
}

}  // namespace tercet::ldpc
