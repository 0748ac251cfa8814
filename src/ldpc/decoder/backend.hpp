// What a back end of the LDPC engine does, and the arithmetic that it does it in.
//
// L is a column's input, P its posterior (L at first), r a check's message to a column (0 at first), q the reverse.
//
//   flooding   every q = P - r; every r from the q; every P = L + r + r + ..., in rising row order
//   layered    for each row of Setup::layers in turn: q = P - r; r from the q; P = q + r
//
// An edge's r has the product of the signs of the check's other q (0 counts as +). With m the least of their
// magnitudes and message_limit, its magnitude is m for ms and scms, factor * m for nms, max(m - offset, 0) for oms,
// and for spa the exact value, at most message_limit (so a check of degree 1 sends that), to about 10^-3 or 0.1%.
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
//      keeps s = +-m unscaled and fuses the product: q = fma(-factor, s, P) and P = fma(factor, s, q); flooding
//      likewise. A CPU may round each result to float first. The limits are such that nothing overflows.
// i8   L = clamp(rint(llr * llr_scale), +-llr_limit), ties to even. sat() clamps to [-128, 127].
//      nms rounds factor * m to nearest, ties to odd: ties up cost NR codes 0.12 dB, and ties down WiMAX 0.07.
//      flooding: q = P - r; P = sat(L + r + r + ...), the sum being exact (it fits 16 bits).
//      layered:  q = P - r; P = sat(q + r); and then the edge keeps r = P - q, the part of its message that P took.
//      So P is always L plus the kept messages, and never gives back what it did not get, which would show as an
//      error floor. nms alone takes q = sat(P - r), which is faster in bytes; its smaller messages make that harmless.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ldpc/code/layers.hpp"
#include "ldpc/link/link_plan.hpp"
#include "tercet/device.hpp"
#include "tercet/ldpc/decoder.hpp"

namespace tercet::ldpc {

/// The decoder's constants, in its own units: each is exact in its precision, and for i8 all but llr_scale and factor
/// are integers. They may change from call to call, so pass them to kernels as arguments.
struct Arithmetic {
  float llr_scale = 1;  ///< 1 but for i8. A posterior leaves the decoder as P / llr_scale.
  float llr_limit = 0;
  float known = 0;  ///< L of a ColumnKind::known column, and in decode() of an LLR of +infinity (-known for -infinity).
  float message_limit = 0;  ///< At most 63 for i8, and 80 for spa.
  float factor = 1;         ///< 1 but for nms.
  float offset = 0;         ///< 0 but for oms.
};

/// What stays the same through a job. It is checked, and every back end runs every Setup.
struct Setup {
  Code code;  ///< For its encoder.
  /// What is decoded: the code, less the rows (whole block rows of a quasi-cyclic code) whose own parity bit is not
  /// sent. Columns keep their numbers, and unused ones at the end are cut off. Rows and columns of degree 0 may occur.
  Code graph;
  Layers layers;           ///< Of `graph`; empty for flooding.
  DecoderOptions options;  ///< Resolved: the precision is never `fastest`. Take numbers from Arithmetic.
  LinkPlan link;
};

struct Point {
  ChannelPoint channel;
  Arithmetic arithmetic;
};

/// Any range: neither end need be a multiple of anything.
struct FrameRange {
  std::uint64_t first = 0;
  std::uint32_t count = 0;
};

/// A frame with a wrong decision in one of LinkPlan::data_columns.
struct Failure {
  std::uint32_t offset = 0;  ///< From FrameRange::first.
  std::uint32_t bit_errors = 0;
  std::uint32_t converged = 0;  ///< 1 if its syndrome is zero, also without early stop.
};

/// To end a point exactly at an error, the driver simulates the range up to that frame once more.
struct Tally {
  std::vector<std::uint64_t> iteration_histogram;  ///< options.iterations + 1 entries, whose sum is the frame count.
  std::vector<Failure> failures;                   ///< All of them, in any order.
  std::optional<double> decoder_seconds;           ///< None where the chain is fused.
};

/// The frames that one call should get. Any count from 1 to `most` works.
struct BatchSizes {
  std::uint32_t least = 1;  ///< Fills the device once.
  std::uint32_t most = 1;
};

/// One CPU thread's, or one GPU stream's, decoder and chain. Its calls never overlap. Making one is cheap: memory is
/// taken when a call needs it.
class FrameEngine {
 public:
  virtual ~FrameEngine() = default;

  /// For simulate(). decode() takes any number of frames.
  [[nodiscard]] virtual BatchSizes batch_sizes() const = 0;

  /// graph.n() LLRs a frame, none of them NaN. The outputs are empty or of the right size. Ignores Setup::link.
  virtual void decode(const Arithmetic& arithmetic, std::span<const float> llrs, const DecodeOutput& output) = 0;

  /// As decode(), with every span in this CUDA device's memory. Returns the index of the first NaN, if there is one.
  virtual std::optional<std::uint64_t> decode_cuda(const Arithmetic& /*arithmetic*/, std::span<const float> /*llrs*/,
                                                   const DecodeOutput& /*output*/) {
    throw UsageError("only a CUDA device decodes from CUDA memory");
  }

  /// The whole chain.
  virtual Tally simulate(const Point& point, FrameRange frames) = 0;

  /// The LLRs that simulate() makes for these frames, before scale and clamp: graph.n() a frame, with +infinity for a
  /// known column. decode() on them gives exactly simulate()'s decisions. For replay and tests; it need not be fast.
  virtual std::vector<float> receive(const Point& point, FrameRange frames) = 0;

  /// Seconds that the decoder alone takes for these frames: from LLRs in its own precision and memory to packed
  /// decisions there. Without early stop it need not work out the syndrome.
  virtual double time_decoder(const Point& point, FrameRange frames) = 0;

  /// The kernel in use, for --verbose and the benchmark's conditions. When it changes, the driver checks the engine
  /// on a known answer again.
  [[nodiscard]] virtual std::string kernel_name() const = 0;
};

using FrameEngines = std::vector<std::unique_ptr<FrameEngine>>;

/// `threads` engines for the CPU, and for a GPU as many as keep it busy. They share what they can.
/// `expected_frames` forecasts the job (infinity if it is open-ended), to tell whether building a kernel pays.
FrameEngines make_engines(const std::shared_ptr<const Setup>& setup, const Device& device, int threads,
                          double expected_frames);

FrameEngines make_reference_engines(const std::shared_ptr<const Setup>& setup, int threads);
FrameEngines make_cpu_engines(const std::shared_ptr<const Setup>& setup, int threads);
FrameEngines make_gpu_engines(const std::shared_ptr<const Setup>& setup, const Device& device, double expected_frames);

}  // namespace tercet::ldpc
