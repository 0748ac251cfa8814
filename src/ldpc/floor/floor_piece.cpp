#include "ldpc/floor/floor_piece.hpp"

#include <algorithm>
#include <cmath>

#include "ldpc/code/encoding_plan.hpp"
#include "ldpc/decoder/reference.hpp"
#include "ldpc/link/reference_link.hpp"
#include "ldpc/sim/replay.hpp"

namespace tercet::ldpc {

// Fixed point decides a posterior of 0 in favour of the all-zero word, so real codewords are sent.
FloorPiece::FloorPiece(const FloorModel& model, const FloorScene& scene, Sampler& sampler,
                       std::array<std::uint32_t, 2> key, StopSignal stop)
    : model_(model),
      scene_(scene),
      sampler_(sampler),
      stop_(std::move(stop)),
      move_{.key0 = key[0], .key1 = key[1]},
      random_(std::uint64_t{key[0]} << 32 | key[1]) {
  const LinkPlan& link = model.experiment.link();
  if (!link.zero_word) {
    const EncodingPlan& encoder = encoding_plan(model.experiment.code());
    words_.resize(encoder.word_count);
    for (const std::uint32_t column : link.data_columns) words_[column] = static_cast<std::uint32_t>(random_());
    run_plan(encoder, std::span(words_));
  }
  words_.resize(scene.channel.pitch);
}

void FloorPiece::end_if_stopped() const {
  if (stop_.is_set()) throw Stopped();
}

std::span<const DrawVerdict> FloorPiece::decode(std::span<const Draw> draws, float keep, double deviation) {
  move_.keep = keep;
  move_.fresh = static_cast<float>(deviation * std::sqrt(1 - double{keep} * keep));
  verdicts_.resize(draws.size());
  sampler_.decode({.draws = draws, .move = move_, .words = words_, .verdicts = verdicts_, .stop = stop_});
  if (model_.jobs.size() > 1) {
    last_verdicts_.resize(draws.size());
    sampler_.decode(
        {.draws = draws, .move = move_, .words = words_, .job = 1, .verdicts = last_verdicts_, .stop = stop_});
    for (std::size_t frame = 0; frame < draws.size(); ++frame) {
      if (verdicts_[frame].failed != 0 || last_verdicts_[frame].failed != 0) verdicts_[frame] = last_verdicts_[frame];
    }
  }
  end_if_stopped();
  move_.first += static_cast<std::uint32_t>(draws.size());
  decodings_ += draws.size() * model_.jobs.size();
  return verdicts_;
}

std::vector<double> FloorPiece::weights(std::span<const std::uint32_t> slots) {
  std::vector<double> weights(slots.size(), INFINITY);
  if (scene_.components.empty()) return weights;
  std::ranges::transform(sampler_.log_ratios(slots, stop_), weights.begin(),
                         [](double ratio) { return std::exp(-ratio); });
  end_if_stopped();
  return weights;
}

Replay FloorPiece::replay(std::uint32_t slot, std::uint32_t word) {
  const DecoderJob& job = *model_.jobs.back();
  const Code& code = model_.experiment.code();
  const LinkPlan& link = model_.experiment.link();
  const std::uint32_t n = job.graph.n();
  const Draw again{.from = slot, .to = slot, .word = word};
  DrawVerdict verdict{};
  Replay frame{.posteriors = std::vector<float>(n)};
  sampler_.decode({.draws = {&again, 1},
                   .move = {.keep = 1},
                   .words = words_,
                   .job = model_.jobs.size() - 1,
                   .verdicts = {&verdict, 1},
                   .posteriors = frame.posteriors,
                   .stop = stop_});
  end_if_stopped();
  frame.iterations = verdict.iterations;
  frame.converged = verdict.converged != 0;
  frame.llrs = reference_frame_llrs(scene_.channel, std::span<const float>(noise({&slot, 1})).first(n), words_, word);
  std::vector<std::uint8_t> message;
  for (const std::uint32_t column : code.information_positions())
    message.push_back(column < n ? words_[column] >> word & 1 : 0);
  frame.codeword = link.zero_word ? std::vector<std::uint8_t>(code.n()) : code.encode(message);
  for (std::uint32_t column = 0; column < n; ++column) {
    const float posterior = frame.posteriors[column];
    frame.decisions.push_back((job.ties_decide_one ? posterior <= 0 : posterior < 0) ? 1 : 0);
    if (scene_.channel.roles[column] != 0 && frame.decisions[column] != frame.codeword[column]) {
      frame.wrong_columns.push_back(column);
    }
  }
  frame.bit_errors = count_bit_errors(link, frame.codeword, frame.decisions);
  if (job.is_bit_exact() &&
      (frame.bit_errors == 0 || reference_decode(job, scene_.channel.arithmetic, frame.llrs).bits != frame.decisions)) {
    throw DeviceError("a frame that it counted as failed comes out otherwise on the host");
  }
  frame.llrs.resize(code.n());
  frame.decisions.resize(code.n());
  frame.posteriors.resize(code.n());
  frame.unsatisfied_checks = unsatisfied_checks(code, job.graph, frame.decisions);
  return frame;
}

}  // namespace tercet::ldpc
