#include "ldpc/decoder/proof.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "ldpc/decoder/reference.hpp"

namespace tercet::ldpc {
namespace {

/// Above this the reference's share of a proof would pass some milliseconds, so it gets fewer frames and iterations.
constexpr std::uint32_t kSmallGraphEdges = 10000;

/// The first frame is noise. The others are the all-zero word: clean, and with one bit in 50 weakly wrong.
std::vector<float> proof_frames(std::size_t n, std::size_t frames, float strong, int attempt) {
  std::minstd_rand random(attempt + 1);
  std::vector<float> llrs;
  for (std::size_t index = 0; index < frames * n; ++index) {
    const float magnitude = strong * (0.5F + static_cast<float>(random() % 4096) / 8192);
    const auto draw = random() / 64;
    if (index < n) {
      llrs.push_back(draw % 2 == 0 ? magnitude : -magnitude);
    } else {
      llrs.push_back(index >= 2 * n && draw % 50 == 0 ? -0.4F * magnitude : magnitude);
    }
  }
  return llrs;
}

}  // namespace

void require_no_fault(const DecoderJob& job, std::string_view name,
                      const std::function<std::string_view(int)>& attempt) {
  std::string_view fault;
  for (int index = 0; index < (job.is_bit_exact() ? 1 : 4); ++index) {
    fault = attempt(index);
    if (fault.empty()) return;
  }
  throw DeviceError(fmt::format("the LDPC kernel \"{}\" failed its known-answer test: {}", name, fault));
}

void prove_decoder(const DecoderJob& job, Arithmetic arithmetic, std::string_view name, bool soft,
                   const DecodeCall& decode) {
  const bool small = job.graph.edges() <= kSmallGraphEdges;
  arithmetic.iterations = std::min(arithmetic.iterations, small ? 4U : 2U);
  const std::size_t n = job.graph.n();
  const std::size_t frames = small ? 3 : 2;
  const float strong =
      std::min(arithmetic.llr_limit, job.options.precision == Precision::i8 ? 16.0F : 4.0F) / arithmetic.llr_scale;
  const float tolerance = job.is_bit_exact() ? 0 : 0.002F + 0.01F * strong;

  require_no_fault(job, name, [&](int attempt) -> std::string_view {
    const std::vector<float> llrs = proof_frames(n, frames, strong, attempt);
    std::vector<std::uint8_t> bits(llrs.size(), 2);
    std::vector<float> posteriors(soft ? llrs.size() : 0, NAN);
    std::vector<std::uint32_t> iterations(frames);
    std::vector<std::uint8_t> converged(frames, 2);
    decode(arithmetic, llrs, {bits, posteriors, iterations, converged});

    for (std::size_t frame = 0; frame < frames; ++frame) {
      const DecodedFrame known = reference_decode(job, arithmetic, std::span(llrs).subspan(frame * n, n));
      if (iterations[frame] != known.iterations) return "it takes other iterations than the reference decoder";
      if (converged[frame] != (known.converged ? 1 : 0)) return "it tests the checks wrongly";
      std::size_t compared = 0;
      std::size_t unlike = 0;
      for (std::size_t column = 0, at = frame * n; column < n; ++column, ++at) {
        const float wanted = known.posteriors[column];
        if (std::abs(wanted) < tolerance) continue;  // Rounding may decide it either way.
        ++compared;
        const bool close = !soft || std::abs(posteriors[at] - wanted) <= tolerance * (1 + std::abs(wanted) / strong);
        unlike += close && bits[at] == known.bits[column] ? 0 : 1;
      }
      // Some rules jump where two inputs tie, which rounding may then move.
      if (compared == 0 || unlike > (job.is_bit_exact() ? 0 : compared / 100)) {
        return "it decides other bits than the reference decoder";
      }
    }
    return {};
  });
}

}  // namespace tercet::ldpc
