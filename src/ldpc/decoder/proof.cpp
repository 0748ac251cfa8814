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

/// How far a decoder's frame may be from the reference's.
struct Tolerance {
  float strong = 0;  ///< The largest input.
  float margin = 0;  ///< 0 in exact arithmetic.

  /// Empty if it is near enough. Posteriors are compared if there are any.
  [[nodiscard]] std::string_view fault_of(const DecodedFrame& made, const DecodedFrame& known) const {
    if (made.iterations != known.iterations) return "it takes other iterations than the reference decoder";
    if (made.converged != known.converged) return "it tests the checks wrongly";
    std::size_t compared = 0;
    std::size_t unlike = 0;
    for (std::size_t column = 0; column < known.bits.size(); ++column) {
      const float wanted = known.posteriors[column];
      if (std::abs(wanted) < margin) continue;  // Rounding may decide it either way.
      ++compared;
      const bool close = made.posteriors.empty() ||
                         std::abs(made.posteriors[column] - wanted) <= margin * (1 + std::abs(wanted) / strong);
      unlike += close && made.bits[column] == known.bits[column] ? 0 : 1;
    }
    // Some rules jump where two inputs tie, which rounding may then move.
    const bool differs = compared == 0 || unlike > (margin == 0 ? 0 : compared / 100);
    return differs ? "it decides other bits than the reference decoder" : "";
  }
};

/// On noise, a graph of low rate multiplies each rounding error many times in every iteration. This takes fewer
/// iterations, and then weaker LLRs, until the reference itself passes the comparison with slightly changed inputs.
void make_steady(const DecoderJob& job, const Tolerance& tolerance, Arithmetic& arithmetic, std::span<float> llrs) {
  std::minstd_rand random;
  for (float scale = 1; scale > 0.2F;) {
    std::vector<float> nudged(llrs.begin(), llrs.end());
    for (float& llr : nudged) llr += tolerance.margin / (random() / 64 % 2 == 0 ? 16.0F : -16.0F);
    if (tolerance.fault_of(reference_decode(job, arithmetic, nudged), reference_decode(job, arithmetic, llrs)).empty())
      return;
    if (arithmetic.iterations > 1) {
      --arithmetic.iterations;
    } else {
      scale /= 2;
      for (float& llr : llrs) llr /= 2;
    }
  }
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
  const Tolerance tolerance{strong, job.is_bit_exact() ? 0 : 0.002F + 0.01F * strong};

  require_no_fault(job, name, [&](int attempt) -> std::string_view {
    std::vector<float> llrs = proof_frames(n, frames, strong, attempt);
    Arithmetic brief = arithmetic;
    if (attempt > 0 && !is_min_sum(job.options.rule)) make_steady(job, tolerance, brief, std::span(llrs).first(n));
    std::vector<std::uint8_t> bits(llrs.size(), 2);
    std::vector<float> posteriors(soft ? llrs.size() : 0, NAN);
    std::vector<std::uint32_t> iterations(frames);
    std::vector<std::uint8_t> converged(frames, 2);
    decode(brief, llrs, {bits, posteriors, iterations, converged});

    for (std::size_t frame = 0; frame < frames; ++frame) {
      if (converged[frame] > 1) return "it tests the checks wrongly";
      const auto part = [&](const auto& all) {
        return std::vector(all.begin() + all.size() / frames * frame, all.begin() + all.size() / frames * (frame + 1));
      };
      const DecodedFrame made{part(bits), part(posteriors), iterations[frame], converged[frame] != 0};
      const std::string_view fault = tolerance.fault_of(made, reference_decode(job, brief, part(llrs)));
      if (!fault.empty()) return fault;
    }
    return {};
  });
}

}  // namespace tercet::ldpc
