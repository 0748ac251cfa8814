// What a decoder is given, and the arithmetic in which every kind of decoder works.
//
// L is a column's input, P its posterior (L at first), r a check's message to a column (0 at first), q the reverse.
//
//   flooding   every q = P - r; every r from the q; every P = L + r + r + ..., in rising row order
//   layered    for each row of DecoderJob::layers in turn: q = P - r; r from the q; P = q + r
//
// An edge's r has the product of the signs of the check's other q (0 counts as +). With m the least of their
// magnitudes and message_limit, its magnitude is m for ms and scms, factor * m for nms, max(m - offset, 0) for oms,
// and for spa the exact value, at most message_limit (so a check of degree 1 sends that), to about 10^-3 or 0.1%.
// amin sends that to each edge whose q is the least in magnitude, and to the others what one more edge would get.
// Factor and offset are those of the iteration in hand.
// Under scms the check sees 0 in place of a q whose sign is opposite to what it saw on that edge one iteration before
// (0 being opposite to nothing); P = q + r takes the true q.
//
// A column decides 1 when P < 0. Floating-point inputs have +0 added, so the sign bit may serve as that test.
// The syndrome is that of the decisions after a whole iteration. Early stop tests it after each, never before the
// first, and a frame's result is its state at that moment.
//
// f32  L = clamp(llr, +-llr_limit). Each operation above rounds once; none is fused. So the min-sum rules give the
//      same bits everywhere.
// f16  L = clamp(llr, +-llr_limit) rounded to half, and each operation rounds to half (nearest, ties to even). nms
//      keeps s = +-m unscaled and fuses the product: q = fma(-factor, s, P), with the factor that s was sent
//      with, and P = fma(factor, s, q); flooding likewise.
//      A CPU may round each result to float first. The limits are such that nothing overflows.
// i8   L = clamp(rint(llr * llr_scale), +-llr_limit), ties to even. sat() clamps to [-128, 127].
//      nms rounds factor * m to nearest, ties to odd: ties up cost NR codes 0.12 dB, and ties down WiMAX 0.07.
//      flooding: q = P - r; P = sat(L + r + r + ...), the sum being exact (it fits 16 bits).
//      layered:  q = P - r; P = sat(q + r); and then the edge keeps r = P - q, the part of its message that P took.
//      So P is always L plus the kept messages, and never gives back what it did not get, which would show as an
//      error floor. nms alone takes q = sat(P - r), which is faster in bytes; its smaller messages make that harmless.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "ldpc/code/layers.hpp"
#include "ldpc/options/rules.hpp"
#include "tercet/ldpc/decoder.hpp"

namespace tercet::ldpc {

struct Correction {
  float factor = 1;  ///< 1 but for nms.
  float offset = 0;  ///< 0 but for oms.

  bool operator==(const Correction&) const = default;
};

/// The decoder's constants, in its own units: each is exact in its precision, and for i8 all but llr_scale and factor
/// are integers. They may change from call to call, so pass them to kernels as arguments.
struct Arithmetic {
  std::uint32_t iterations = 1;  ///< At most. A proof takes fewer than the job's options say.
  float llr_scale = 1;           ///< 1 but for i8. A posterior leaves the decoder as P / llr_scale.
  float llr_limit = 0;
  float known = 0;          ///< L for an LLR of +infinity; -known for -infinity.
  float message_limit = 0;  ///< At most 63 for i8, and 80 for spa.
  /// By iteration; the last holds for the rest. There are several only if DecoderJob::corrections_vary().
  std::vector<Correction> corrections{Correction{}};

  /// Counting from 0.
  [[nodiscard]] Correction correction(std::uint32_t iteration) const {
    return corrections[std::min<std::size_t>(iteration, corrections.size() - 1)];
  }
};

/// What stays the same from batch to batch.
struct DecoderJob {
  Code graph;              ///< Rows and columns of degree 0 may occur. It need have no encoder.
  Layers layers;           ///< Empty for flooding.
  DecoderOptions options;  ///< Resolved: the precision is never `fastest`. Take numbers from Arithmetic.
  /// A posterior of 0 decides 1, in the syndrome too, so that a tie cannot pass as right when only zeros are sent.
  bool ties_decide_one = false;

  [[nodiscard]] bool corrections_vary() const { return !options.factors.empty() || !options.offsets.empty(); }
  /// Whether every device gives the reference's bits.
  [[nodiscard]] bool is_bit_exact() const { return is_min_sum(options.rule) && options.precision != Precision::f16; }
  /// For comparing costs.
  [[nodiscard]] int typical_iterations() const {
    return options.early_stop ? std::min(options.iterations, 4) : options.iterations;
  }
};

/// Needs: resolved options.
std::shared_ptr<const DecoderJob> make_decoder_job(const Code& graph, const DecoderOptions& options,
                                                   bool ties_decide_one = false);

/// What the environment variable TERCET_LDPC_KERNEL asks for: a kind of decoder by its name, "specialised" for the
/// cheapest that takes a build, or nothing.
std::string forced_kind();

}  // namespace tercet::ldpc
