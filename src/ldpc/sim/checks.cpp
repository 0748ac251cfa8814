#include "ldpc/sim/checks.hpp"

#include <algorithm>
#include <cmath>

#include "ldpc/decoder/proof.hpp"
#include "ldpc/decoder/reference.hpp"
#include "ldpc/link/reference_link.hpp"
#include "ldpc/sim/link_trials.hpp"

namespace tercet::ldpc {
namespace {

/// This keeps the reference's share of a proof to some milliseconds for a short code, and to one frame for any.
constexpr double kProvedEdges = 1e4;

std::uint32_t bit_errors_in(const Tally& tally, std::uint32_t offset) {
  const auto failure = std::ranges::find(tally.failures, offset, &Failure::offset);
  return failure == tally.failures.end() ? 0 : failure->bit_errors;
}

}  // namespace

bool same_llr(float made, float expected) {
  return made == expected || std::abs(made - expected) <= 0.05 + 0.01 * std::abs(expected);
}

void prove_trials(Trials& trials, const Experiment& experiment) {
  if (experiment.frame_plan() != nullptr) return prove_link_trials(trials);
  const DecoderJob& job = *experiment.job();
  const LinkPlan& link = experiment.link();
  const std::size_t n = job.graph.n();
  Point point = experiment.point(experiment.hopeless_value());
  point.arithmetic.iterations = 1;
  const auto wanted = static_cast<std::uint32_t>(std::clamp(kProvedEdges / std::max(job.graph.edges(), 1U), 1.0, 8.0));
  FrameRange frames{.first = kFirstProvedFrame, .count = std::min(wanted, trials.batch_sizes().most)};

  require_no_fault(job, "link", [&](int /*attempt*/) -> std::string_view {
    std::int64_t errors = 0;
    std::int64_t miscounted = 0;
    // A code of a few information bits may get them right by chance.
    for (int set = 0; set < 64 && errors == 0; ++set, frames.first += kFramesPerDataWord) {
      const Tally tally = trials.run(point, frames, {});
      if (tally.iteration_histogram.at(1) != frames.count) return "it loses count of its frames";
      const std::vector<float> received = trials.receive(point, frames);
      for (std::uint32_t offset = 0; offset < frames.count; ++offset) {
        const auto llrs = std::span(received).subspan(offset * n, n);
        const auto sent = reference_codeword(experiment.code(), link, point.channel, frames.first + offset);
        if (!std::ranges::equal(llrs, reference_llrs(link, point.channel, frames.first + offset, sent), same_llr)) {
          return "its encoder or channel gives wrong LLRs";
        }
        const DecodedFrame known = reference_decode(job, point.arithmetic, llrs);
        std::int64_t least = 0;  // Errors, whichever way rounding breaks the ties.
        std::int64_t ties = 0;
        for (const std::uint32_t column : link.data_columns) {
          const bool is_tie =
              !job.is_bit_exact() && link.channel != Channel::bec && std::abs(known.posteriors[column]) < 0.002F;
          ties += is_tie ? 1 : 0;
          least += !is_tie && known.bits[column] != sent[column] ? 1 : 0;
        }
        const std::int64_t counted = bit_errors_in(tally, offset);
        errors += least;
        miscounted += std::abs(counted - std::clamp(counted, least, least + ties));
      }
    }
    return miscounted > (job.is_bit_exact() ? 0 : errors / 10) ? "it counts other errors than the reference" : "";
  });
}

}  // namespace tercet::ldpc
