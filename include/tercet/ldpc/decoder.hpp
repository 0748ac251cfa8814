// Belief-propagation decoders. An LLR is ln(P(bit = 0) / P(bit = 1)): positive means 0.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tercet/device.hpp"
#include "tercet/ldpc/code.hpp"
#include "tercet/ldpc/link.hpp"

namespace tercet::ldpc {

/// What a check sends to a bit, m being the least magnitude among its other inputs.
enum class Rule : std::uint8_t {
  spa,   ///< Sum-product (log-domain belief propagation).
  ms,    ///< Min-sum: m.
  nms,   ///< Normalised min-sum: factor * m.
  oms,   ///< Offset min-sum: max(m - offset, 0).
  scms,  ///< Self-corrected min-sum: m, after inputs that have just changed sign are erased.
  amin,  ///< A-min*: sum-product's value to the weakest input, and to the others that of all the inputs together.
};

enum class Schedule : std::uint8_t { flooding, layered };

/// The order in which the layered schedule takes the rows of H.
enum class LayerOrder : std::uint8_t {
  natural,  ///< Rising.
  grouped,  ///< Independent rows together, which a GPU needs for DVB and unstructured codes.
};

enum class Precision : std::uint8_t {
  f32,
  f16,      ///< Min-sum rules only.
  i8,       ///< Min-sum rules only. The same LLRs give the same bits on every device.
  fastest,  ///< For the min-sum rules f16 on a GPU and i8 elsewhere. Results name the one that was used.
};

/// How flooding sum-product in f32 is spread over the work-items of a CUDA or OpenCL device.
enum class Layout : std::uint8_t {
  tuned,  ///< The fastest kernel for the code.
  node,   ///< The classic architecture: a work-item for each node of the graph.
  edge,   ///< Savinkov and Naumenko's: a work-item for each edge.
};

inline constexpr int kMaxIterations = 10000;

/// The defaults are the accurate decoder. An option that the rule or precision has no use for is a UsageError.
struct DecoderOptions {
  Rule rule = Rule::spa;
  Schedule schedule = Schedule::flooding;
  LayerOrder layer_order = LayerOrder::natural;
  Precision precision = Precision::f32;
  int iterations = 50;     ///< At most.
  bool early_stop = true;  ///< Stop after the first iteration whose decisions satisfy every check.

  std::optional<double> factor;  ///< nms: in (0, 1], by default 0.75. i8 rounds it to a multiple of 1/32.
  std::optional<double> offset;  ///< oms: in LLR units, by default 0.5.
  /// f32 and f16: the largest magnitude of an input LLR and of a check's message. By default 64 for spa, which allows
  /// up to 80, and for the other rules 10^6 in f32 and 512 in f16.
  std::optional<double> clip;

  std::optional<int> llr_bits;      ///< i8: width of the input LLRs, 2 to 8.
  std::optional<int> message_bits;  ///< i8: width of the checks' messages, 2 to 7. Posteriors have 8 bits.
  /// i8: steps for one unit of LLR. By default a simulation fits it to each point, and a Decoder spans LLRs of up to
  /// 8, which is a scale of 4 at the default widths.
  std::optional<double> llr_scale;

  Layout layout = Layout::tuned;

  /// In place of `factor` and `offset`: a value for each iteration, the last of which holds for any further ones.
  std::vector<double> factors{};
  std::vector<double> offsets{};

  /// The fastest good decoder: layered offset min-sum in grouped order and reduced precision.
  static DecoderOptions fast();

  bool operator==(const DecoderOptions&) const = default;
};

/// What a Decoder reads: any number of frames, with input_length() LLRs each, in one of the two types.
struct DecodeInput {
  std::span<const float> llrs{};
  std::span<const std::int8_t> int8_llrs{};  ///< Each counts as the float of the same value.
  /// If given, m a frame, each 0 or 1: the decoder looks for a word x with H x equal to that, not for a codeword.
  std::span<const std::uint8_t> syndromes{};
  /// Every span, in and out, is memory of one CUDA device, which does the work. Nothing is copied to the host.
  bool in_cuda_memory = false;
};

/// Where a Decoder writes. Leave empty what you do not need.
struct DecodeOutput {
  std::span<std::uint8_t> bits;         ///< output_length() a frame: the decisions, 0 or 1, unless they are packed.
  std::span<float> posteriors;          ///< output_length() a frame, in LLR units.
  std::span<std::uint32_t> iterations;  ///< One a frame.
  /// One a frame: 1 if its decisions satisfy every check. But a frame in which so many LLRs are 0 that the others
  /// cannot determine a codeword has not converged.
  std::span<std::uint8_t> converged;
  /// For Precision::i8, output_length() a frame: the posteriors as the decoder holds them, negative for a 1.
  std::span<std::int8_t> fixed_posteriors{};
};

/// Decodes batches of frames. Use one from one thread at a time.
class Decoder {
 public:
  /// For whole words: n LLRs in, with 0 for a punctured bit, and n decisions out. Keeps a copy of `execution`. Throws
  /// UsageError for options that cannot be combined.
  explicit Decoder(const Code& code, const DecoderOptions& options = {}, const Execution& execution = {});
  /// For a link: the E LLRs of the bits sent in, and the K information bits out. It undoes what Encoder does, and
  /// leaves out the rows that hear of no sent parity bit, as a simulation does. Channel and demapper play no part.
  static Decoder for_link(const Code& code, const LinkOptions& link, const DecoderOptions& options = {},
                          const FrameLayout& layout = {}, const Execution& execution = {});
  ~Decoder();
  Decoder(Decoder&&) noexcept;
  Decoder& operator=(Decoder&&) noexcept;

  [[nodiscard]] const Code& code() const;
  /// The values of a frame.
  [[nodiscard]] std::uint32_t input_length() const;
  [[nodiscard]] std::uint32_t output_length() const;

  /// The results are in place on return. Infinities are welcome; a NaN is an InputError that names its position.
  /// Warns, once, if no LLR is negative or most are clipped.
  void decode_frames(const DecodeInput& input, const DecodeOutput& output);
  /// The same for floats in the host's memory, and in a CUDA device's.
  void decode(std::span<const float> llrs, const DecodeOutput& output);
  void decode_cuda(std::span<const float> llrs, const DecodeOutput& output);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tercet::ldpc
