// The back end of the floor estimator: it holds noise vectors in numbered slots, makes new ones from them, decodes
// those, and weighs them. Which to keep is the caller's choice, so only a few numbers a frame leave a device.
//
// Noise is standard normal, a value x for each column, and a positive x does harm. A column that is received with the
// amplitude a, in units of the noise, has the LLR fma(-2a, x, 2a^2), negated if it sends a 1.
//
// Frame f of a batch has the number F = Move::first + f, and its noise is
//
//   x = fma(keep, slot[from], fresh * e), and then x = fma(gain, m, x) on the columns of m,
//
// where m is the mixture's mean number `mean`, moved `shift` places within each block of z columns. e[16 r + l] is
// sample r of frame 16 F + l, by the noise stream of link_plan.hpp. If `keep` is 0, slot[from] is not read.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "ldpc/common/frames.hpp"
#include "ldpc/decoder/job.hpp"
#include "tercet/ldpc/floor.hpp"

namespace tercet::ldpc {

#include "ldpc/floor/samplers/kernels/sampler_arguments.h"

inline constexpr std::uint32_t kSentWords = 32;

/// A point's channel. The vectors have a value for each column of the decoding graph, and are padded to `pitch`.
struct NoiseChannel {
  std::uint32_t pitch = 0;  ///< A multiple of kNoiseBlock.
  Arithmetic arithmetic;
  std::vector<float> signals;  ///< 2a^2; infinity for a known column.
  std::vector<float> slopes;   ///< 2a; 0 for a known column.
  std::vector<std::uint8_t> roles;
};

/// The density q, under which a component is drawn by its share, and each of its z shifts is as likely.
struct MixtureTables {
  MixtureTables() = default;
  MixtureTables(std::span<const FloorComponent> components, std::uint32_t circulant_size);

  std::uint32_t z = 1;
  std::vector<std::uint32_t> starts{0};  ///< Of each component, in the next three.
  std::vector<std::uint32_t> blocks;     ///< The first column of the block.
  std::vector<std::uint32_t> offsets;    ///< Within it.
  std::vector<float> means;
  std::vector<float> biases;  ///< ln(share / z) - |m|^2 / 2

  [[nodiscard]] std::uint32_t column(std::uint32_t entry, std::uint32_t shift) const {
    return blocks[entry] + (offsets[entry] + shift) % z;
  }
};

struct SampleBatch {
  std::span<const Draw> draws;  ///< No frame writes a slot that another reads or writes.
  Move move{};
  std::span<const std::uint32_t> words;  ///< `pitch` of them. Bit w of words[c] is column c of codeword w.
  std::size_t job = 0;                   ///< Among those that the sampler was made with.
  std::span<DrawVerdict> verdicts;
  std::span<float> posteriors;  ///< n a frame, or empty.
  StopSignal stop;
};

/// One CPU thread's, or one GPU stream's.
class Sampler {
 public:
  virtual ~Sampler() = default;

  /// It refers to both until the next call.
  virtual void begin(const NoiseChannel& channel, const MixtureTables& mixture, std::uint32_t slots) = 0;
  virtual void decode(const SampleBatch& batch) = 0;
  /// ln(q / p) at the noise of each slot, p being its true density. Needs: a mixture that is not empty.
  virtual std::vector<float> log_ratios(std::span<const std::uint32_t> slots, const StopSignal& stop) = 0;
  /// The sum of the squares of each slot's `pitch` values.
  virtual std::vector<float> energies(std::span<const std::uint32_t> slots) = 0;
  /// `pitch` values for each.
  virtual std::vector<float> noise(std::span<const std::uint32_t> slots) = 0;
};

using DecoderJobs = std::vector<std::shared_ptr<const DecoderJob>>;
using Samplers = std::vector<std::unique_ptr<Sampler>>;

// The jobs have one graph.
std::unique_ptr<Sampler> make_reference_sampler(const DecoderJobs& jobs);
/// For as many of the threads as there is memory for, with so many slots each.
Samplers make_simd_samplers(const DecoderJobs& jobs, const Device& device, int threads, std::uint32_t slots);
Samplers make_device_samplers(const DecoderJobs& jobs, const Device& device);

// The reference's steps for one frame.
std::vector<float> reference_frame_llrs(const NoiseChannel& channel, std::span<const float> noise,
                                        std::span<const std::uint32_t> words, std::uint32_t word);
/// Fills in all but the iterations and `converged`, which it reads.
void judge_posteriors(const DecoderJob& job, const NoiseChannel& channel, std::span<const float> posteriors,
                      std::span<const std::uint32_t> words, std::uint32_t word, DrawVerdict& verdict);

/// Throws DeviceError unless a few frames come out as the reference's. The sampler must then begin() anew.
void prove_sampler(Sampler& sampler, const DecoderJobs& jobs, NoiseChannel channel, std::uint32_t circulant_size,
                   std::span<const std::uint32_t> words);

}  // namespace tercet::ldpc
