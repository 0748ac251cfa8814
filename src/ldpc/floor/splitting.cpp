// Adaptive multilevel splitting: a population of frames is driven towards failure, level by level. The frames nearest
// to failing are cloned, and each clone takes a random walk that leaves the noise's distribution as it is, refusing
// any step that falls back. The product of the shares that were kept is the chance of getting so far.
//
// In weak noise the frames that are about to pass for a light codeword look like any others, and are lost. So a deep
// floor is split in stronger noise, which is then tempered down to its true deviation: in small steps, the failed
// frames are weighed by the ratio of the two densities, cloned by their weights, and walked among the failures. The
// failures of weak noise gain on the others all the way, so they are not lost.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "ldpc/floor/floor_piece.hpp"

namespace tercet::ldpc {
namespace {

/// A run that has come this far without its failures is ended, with those that it has.
constexpr double kLeastSplitChance = 1e-60;
constexpr double kLeastChanceOverCut = 1e-10;

constexpr double kKeptShare = 0.3;      ///< At each level.
constexpr double kAcceptedShare = 0.3;  ///< Of the moves; the step is tuned to it.
/// A level's moves end at either: the second is how far the noise has lost its correlation with where it began.
constexpr int kMostMoves = 10;
constexpr double kEnoughRenewal = 0.5;

/// A step of tempering, in standard deviations of the noise's energy, and the moves after it. With less renewal the
/// frames' energies lag, and a few frames take all the weight.
constexpr double kTemperingStep = 0.5;
constexpr double kTemperingRenewal = 0.2;
constexpr int kMostTemperingMoves = 40;

/// Higher is nearer to failing.
using Score = std::uint64_t;
constexpr Score kFailedScore = ~Score{0};
constexpr int kTieBits = 17;

/// By iterations, then by the least posterior, then at random. A frame that never converges though its data is right
/// counts as having taken no iterations: it is stuck on parity bits, which need not lead to any failure.
Score score_of(const DrawVerdict& verdict, std::uint32_t tie) {
  static_assert(kMaxIterations < 1 << (32 - kTieBits));
  if (verdict.failed != 0) return kFailedScore;
  const auto bits = std::bit_cast<std::uint32_t>(verdict.least + 0.0F);
  const std::uint32_t weakness = bits >> 31 != 0 ? bits : 0x7FFFFFFF - bits;
  return (Score{verdict.converged != 0 ? verdict.iterations : 0} << 32 | weakness) << kTieBits | tie;
}

class Splitting {
 public:
  explicit Splitting(FloorPiece& piece)
      : piece_(piece), frames_(piece.scene().population), draws_(frames_.size()), deviation_(piece.scene().inflation) {
    move(0);
  }

  std::vector<WeighedFailure> run() {
    const double least_chance = std::max(kLeastSplitChance, piece_.scene().cut * kLeastChanceOverCut);
    while (chance_ > least_chance && raise_level()) walk(kEnoughRenewal, kMostMoves);
    while (deviation_ > 1 && temper()) walk(kTemperingRenewal, kMostTemperingMoves);
    return failures();
  }

 private:
  struct Frame {
    Score score = 0;
    std::uint32_t slot = 0;
    std::uint32_t word = 0;
    DrawVerdict verdict{};
  };

  void walk(double renewal, int most_moves) {
    for (int moves = 0; moves < most_moves && renewal > 0; ++moves) {
      const double keep = std::sqrt(1 - step_ * step_);
      const double accepted = move(static_cast<float>(keep));
      renewal -= accepted * (1 - keep);
      step_ = std::clamp(step_ * std::exp(accepted - kAcceptedShare), 0.01, 1.0);
    }
  }

  /// Offers each frame a step, with a new codeword and tie. Returns the share that took it.
  double move(float keep) {
    is_used_.assign(2 * frames_.size(), 0);
    for (const Frame& frame : frames_) is_used_[frame.slot] = 1;
    for (std::uint32_t index = 0, spare = 0; index < frames_.size(); ++index, ++spare) {
      while (is_used_[spare] != 0) ++spare;
      draws_[index] = {.from = frames_[index].slot, .to = spare, .word = piece_.random_below(kSentWords)};
    }
    const std::span<const DrawVerdict> verdicts = piece_.decode(draws_, keep, deviation_);
    double accepted = 0;
    for (std::size_t index = 0; index < frames_.size(); ++index) {
      const Score score = score_of(verdicts[index], piece_.random_below(1 << kTieBits));
      if (score <= level_) continue;
      frames_[index] = {score, draws_[index].to, draws_[index].word, verdicts[index]};
      ++accepted;
    }
    return accepted / static_cast<double>(frames_.size());
  }

  /// Replaces the frames at or below the next level with clones of the others. False if that would lose failures.
  bool raise_level() {
    std::vector<Score> scores;
    for (const Frame& frame : frames_) scores.push_back(frame.score);
    const auto border =
        scores.begin() + static_cast<std::ptrdiff_t>((1 - kKeptShare) * static_cast<double>(scores.size()));
    std::ranges::nth_element(scores, border);
    level_ = *border;
    std::vector<double> weights;
    for (const Frame& frame : frames_) weights.push_back(frame.score > level_ ? 1 : 0);
    return clone_by(weights);
  }

  /// Lowers the deviation by a step, and keeps only failures. False if there are none.
  bool temper() {
    const auto values = static_cast<double>(piece_.scene().channel.pitch);
    const double lower = std::max(deviation_ * std::exp(-kTemperingStep / std::sqrt(2 * values)), 1.0);
    const double per_energy = (1 / (deviation_ * deviation_) - 1 / (lower * lower)) / 2;
    const double at_zero = values * std::log(deviation_ / lower);
    std::vector<std::uint32_t> slots;
    for (const Frame& frame : frames_) slots.push_back(frame.slot);
    std::vector<double> weights;
    for (const float energy : piece_.energies(slots)) {
      weights.push_back(frames_[weights.size()].score == kFailedScore ? std::exp(at_zero + per_energy * energy) : 0);
    }
    deviation_ = lower;
    level_ = kFailedScore - 1;
    return clone_by(weights);
  }

  /// Each frame gets clones in proportion to its weight on average, and as nearly so as can be. False if all are 0.
  bool clone_by(std::span<const double> weights) {
    const double mean = std::reduce(weights.begin(), weights.end()) / static_cast<double>(weights.size());
    if (mean == 0) return false;
    chance_ *= mean;
    std::vector<Frame> clones;
    double due = -piece_.random_share();
    for (std::size_t index = 0; index < frames_.size(); ++index) {
      for (due += weights[index] / mean; due > 0; --due) clones.push_back(frames_[index]);
    }
    clones.resize(frames_.size(), Frame(clones.back()));  // Only rounding can make this add or drop one.
    frames_ = std::move(clones);
    return true;
  }

  std::vector<WeighedFailure> failures() {
    std::vector<WeighedFailure> all;
    std::vector<std::uint32_t> slots;
    for (const Frame& frame : frames_) {
      if (frame.score != kFailedScore) continue;
      all.push_back({frame.slot, frame.word, frame.verdict, chance_ / static_cast<double>(frames_.size())});
      slots.push_back(frame.slot);
    }
    const std::vector<double> weights = piece_.weights(slots);
    for (std::size_t index = 0; index < all.size(); ++index)
      all[index].is_covered = weights[index] <= piece_.scene().cut;
    return all;
  }

  FloorPiece& piece_;
  std::vector<Frame> frames_;
  std::vector<Draw> draws_;
  std::vector<std::uint8_t> is_used_;
  double deviation_;
  Score level_ = 0;
  double chance_ = 1;  ///< Of a score above the level.
  double step_ = 1;    ///< The share of fresh noise in a move.
};

}  // namespace

std::vector<WeighedFailure> run_splitting(FloorPiece& piece) { return Splitting(piece).run(); }

}  // namespace tercet::ldpc
