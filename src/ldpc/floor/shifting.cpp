// Importance sampling by shifted noise: where to put a mean, how to improve it, and drawing from them all.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "ldpc/floor/floor_piece.hpp"

namespace tercet::ldpc {
namespace {

constexpr int kBisections = 7;
/// A set is pushed at most until it is received with this many times its amplitude, and the wrong sign.
constexpr float kMostOvershoot = 1.5F;
/// A mean moves only where its failures differ from it by this many standard errors: each needless change of d makes
/// the weights vary by a factor of exp(d^2).
constexpr double kSignificantErrors = 3.5;
constexpr double kSignificantErrorsIfMoved = 2;
constexpr double kLeastEffectiveFailures = 8;

Draw fresh_draw(FloorPiece& piece, std::uint32_t slot, std::uint32_t mean, float gain) {
  return {.to = slot,
          .word = piece.random_below(kSentWords),
          .mean = mean,
          .shift = piece.random_below(piece.scene().mixture.z),
          .gain = gain};
}

std::vector<WeighedFailure> weighed_failures(FloorPiece& piece, std::span<const Draw> draws) {
  const std::span<const DrawVerdict> verdicts = piece.decode(draws, 0);
  std::vector<std::uint32_t> slots;
  for (std::uint32_t frame = 0; frame < draws.size(); ++frame) {
    if (verdicts[frame].failed != 0) slots.push_back(frame);
  }
  std::vector<WeighedFailure> failures;
  for (const double weight : piece.weights(slots)) {
    const std::uint32_t slot = slots[failures.size()];
    failures.push_back({slot, draws[slot].word, verdicts[slot], weight, weight <= piece.scene().cut});
  }
  return failures;
}

}  // namespace

// Each background keeps its noise while its gain is bisected.
std::vector<Placement> place_components(FloorPiece& piece, std::uint32_t first, std::uint32_t count) {
  const FloorScene& scene = piece.scene();
  const MixtureTables& mixture = scene.mixture;
  const std::uint32_t frames = count * kPlacementBackgrounds;
  std::vector<Draw> draws;
  std::vector<std::uint32_t> slots;
  for (std::uint32_t frame = 0; frame < frames; ++frame) {
    draws.push_back(fresh_draw(piece, slots.emplace_back(frame), first + frame / kPlacementBackgrounds, 0));
  }
  piece.decode(draws, 0);
  const std::vector<float> backgrounds = piece.noise(slots);

  struct Bracket {
    float own = 0;  ///< The background's noise along the direction. The other two include it.
    float passes = 0;
    float fails = 0;
    bool has_failed = false;
  };
  std::vector<Bracket> brackets(frames);
  for (std::uint32_t frame = 0; frame < frames; ++frame) {
    Draw& draw = draws[frame];
    draw.from = frame;
    draw.to = frames + frame;
    for (std::uint32_t entry = mixture.starts[draw.mean]; entry < mixture.starts[draw.mean + 1]; ++entry) {
      const std::uint32_t column = mixture.column(entry, draw.shift);
      brackets[frame].own += mixture.means[entry] * backgrounds[std::size_t{frame} * scene.channel.pitch + column];
      brackets[frame].fails += mixture.means[entry] * scene.channel.slopes[column] * (1 + kMostOvershoot) / 2;
    }
  }
  for (int step = 0; step < kBisections; ++step) {
    const auto middle = [](const Bracket& bracket) { return (bracket.passes + bracket.fails) / 2; };
    for (std::uint32_t frame = 0; frame < frames; ++frame)
      draws[frame].gain = middle(brackets[frame]) - brackets[frame].own;
    const std::span<const DrawVerdict> verdicts = piece.decode(draws, 1);
    for (std::uint32_t frame = 0; frame < frames; ++frame) {
      Bracket& bracket = brackets[frame];
      bracket.has_failed = bracket.has_failed || verdicts[frame].failed != 0;
      (verdicts[frame].failed != 0 ? bracket.fails : bracket.passes) = middle(bracket);
    }
  }

  std::vector<Placement> placements(count);
  for (std::uint32_t frame = 0; frame < frames; ++frame) {
    const Bracket& bracket = brackets[frame];
    // Where the background fails by itself, the direction has no part in that.
    if (!bracket.has_failed || bracket.passes == 0) continue;
    const double harm = std::erfc(bracket.fails / std::numbers::sqrt2) / 2 / kPlacementBackgrounds;
    Placement& placement = placements[frame / kPlacementBackgrounds];
    placement.harm += harm;
    if (harm > 0) placement.gain += (bracket.fails - placement.gain) * static_cast<float>(harm / placement.harm);
  }
  return placements;
}

FloorComponent learn_component(FloorPiece& piece, std::uint32_t index) {
  const FloorScene& scene = piece.scene();
  const FloorComponent& old = scene.components[index];
  const std::uint32_t z = scene.mixture.z;
  const std::uint32_t frames = scene.population / 2;
  std::vector<Draw> draws;
  for (std::uint32_t frame = 0; frame < frames; ++frame) draws.push_back(fresh_draw(piece, frame, index, 1));
  std::vector<WeighedFailure> failures = weighed_failures(piece, draws);
  if (failures.empty()) return {.share = 0, .columns = old.columns, .means = old.means};

  // The largest weights are capped, so that enough failures have a say.
  std::ranges::stable_sort(failures, std::greater(), &WeighedFailure::value);
  const double cap = std::min(failures[static_cast<std::size_t>(std::sqrt(failures.size() - 1))].value, scene.cut);
  std::vector<std::uint32_t> slots;
  for (const WeighedFailure& failure : failures) slots.push_back(failure.slot);
  const std::vector<float> noise = piece.noise(slots);
  std::vector<double> means(scene.channel.pitch / z * z);
  double part = 0;
  double sum = 0;
  double squares = 0;
  for (std::size_t frame = 0; frame < failures.size(); ++frame) {
    const double weight = std::min(failures[frame].value, cap) / cap;
    part += std::min(failures[frame].value, scene.cut) * old.share / frames;
    sum += weight;
    squares += weight * weight;
    const std::uint32_t shift = draws[slots[frame]].shift;
    for (std::size_t first = 0; first < means.size(); first += z) {
      const float* const block = &noise[frame * scene.channel.pitch + first];
      for (std::uint32_t at = 0; at < z; ++at)
        means[first + at] += weight * block[at + shift - (at + shift < z ? 0 : z)];
    }
  }
  if (!(sum * sum >= kLeastEffectiveFailures * squares))
    return {.share = part, .columns = old.columns, .means = old.means};

  double along = 0;
  double length = 0;
  for (std::size_t entry = 0; entry < old.columns.size(); ++entry) {
    along += old.means[entry] * means[old.columns[entry]] / sum;
    length += old.means[entry] * old.means[entry];
  }
  FloorComponent learned{.share = part};
  for (std::uint32_t column = 0, entry = 0; column < means.size(); ++column) {
    const bool was_moved = entry < old.columns.size() && old.columns[entry] == column;
    const double kept = was_moved ? old.means[entry++] * along / length : 0;
    const double seen = means[column] / sum;
    const double errors = was_moved ? kSignificantErrorsIfMoved : kSignificantErrors;
    const bool differs = scene.channel.slopes[column] != 0 && std::abs(seen - kept) > errors * std::sqrt(squares) / sum;
    if (!was_moved && !differs) continue;
    learned.columns.push_back(column);
    learned.means.push_back(static_cast<float>(differs ? seen : kept));
  }
  return learned;
}

std::vector<WeighedFailure> sample_mixture(FloorPiece& piece) {
  const FloorScene& scene = piece.scene();
  if (scene.components.empty()) return {};
  std::vector<double> ends;
  for (const FloorComponent& component : scene.components)
    ends.push_back((ends.empty() ? 0 : ends.back()) + component.share);
  std::vector<Draw> draws;
  for (std::uint32_t frame = 0; frame < scene.population; ++frame) {
    const auto mean = std::upper_bound(ends.begin(), ends.end() - 1, piece.random_share() * ends.back()) - ends.begin();
    draws.push_back(fresh_draw(piece, frame, static_cast<std::uint32_t>(mean), 1));
  }
  return weighed_failures(piece, draws);
}

}  // namespace tercet::ldpc
