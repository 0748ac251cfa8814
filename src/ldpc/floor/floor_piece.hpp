// One numbered piece of the estimator's work, on one sampler, and the four things that a piece can be.
#pragma once

#include <optional>
#include <random>

#include "ldpc/floor/floor_model.hpp"

namespace tercet::ldpc {

/// What all the pieces of a task share.
struct FloorScene {
  NoiseChannel channel;
  std::vector<FloorComponent> components;
  MixtureTables mixture;
  std::uint32_t population = 0;  ///< A sampler has twice as many slots.
  double cut = 0;
  double inflation = 1;  ///< Splitting looks for failures in noise of this deviation.
};

/// Its noise, codewords and choices are a function of the key alone.
class FloorPiece {
 public:
  /// Thrown once the piece's StopSignal is set.
  struct Stopped {};

  FloorPiece(const FloorModel& model, const FloorScene& scene, Sampler& sampler, std::array<std::uint32_t, 2> key,
             StopSignal stop);

  [[nodiscard]] const FloorScene& scene() const { return scene_; }
  [[nodiscard]] std::span<const std::uint32_t> words() const { return words_; }
  [[nodiscard]] std::uint64_t decodings() const { return decodings_; }

  /// From 0 to count - 1, and from 0 to just below 1.
  std::uint32_t random_below(std::uint64_t count) {
    return static_cast<std::uint32_t>((random_() >> 32) * count >> 32);
  }
  double random_share() { return std::ldexp(static_cast<double>(random_() >> 11), -53); }

  /// Noise of this deviation, with the share `keep` of that in Draw::from. Without early stop, the iterations are those
  /// that it would take.
  std::span<const DrawVerdict> decode(std::span<const Draw> draws, float keep, double deviation = 1);
  /// p / q at the noise of each slot; infinity if the mixture is empty.
  std::vector<double> weights(std::span<const std::uint32_t> slots);
  std::vector<float> energies(std::span<const std::uint32_t> slots) { return sampler_.energies(slots); }
  std::vector<float> noise(std::span<const std::uint32_t> slots) { return sampler_.noise(slots); }
  /// A frame that has failed, in full. Under a rule that is exact the reference decodes it too, and a DeviceError is
  /// thrown if that differs.
  Replay replay(std::uint32_t slot, std::uint32_t word);

 private:
  void end_if_stopped() const;

  const FloorModel& model_;
  const FloorScene& scene_;
  Sampler& sampler_;
  StopSignal stop_;
  Move move_;
  std::mt19937_64 random_;
  std::vector<std::uint32_t> words_;
  std::vector<DrawVerdict> verdicts_, last_verdicts_;
  std::uint64_t decodings_ = 0;
};

/// A frame that has failed, and its part of the piece's sums.
struct WeighedFailure {
  std::uint32_t slot = 0;
  std::uint32_t word = 0;
  DrawVerdict verdict{};
  double value = 0;
  bool is_covered = false;
};

/// The gain at which a component's direction makes the decoder fail, and the chance of so much noise along it.
struct Placement {
  float gain = 0;
  double harm = 0;
};
/// So many frames each.
inline constexpr std::uint32_t kPlacementBackgrounds = 16;
/// Needs: means of length 1, and kPlacementBackgrounds * count <= population.
std::vector<Placement> place_components(FloorPiece& piece, std::uint32_t first, std::uint32_t count);

/// A component moved to the mean of its failures. Its share is its part of the covered FER.
FloorComponent learn_component(FloorPiece& piece, std::uint32_t index);

/// Draws a population from the mixture. The value of a failure is its weight.
std::vector<WeighedFailure> sample_mixture(FloorPiece& piece);

/// One run of splitting. The values of its failures add up to an estimate of the FER.
std::vector<WeighedFailure> run_splitting(FloorPiece& piece);

}  // namespace tercet::ldpc
