#include "ldpc/floor/mixture_search.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ldpc/floor/sets/orbits.hpp"
#include "runtime/clock.hpp"
#include "runtime/rounding.hpp"

namespace tercet::ldpc {
namespace {

/// Weighing a failure takes a product for each column of each shift of each component.
constexpr std::size_t kMostWeighingProducts = 1 << 18;
constexpr std::size_t kLeastComponents = 32;
/// A component that promises less of the FER is left to splitting.
constexpr double kLeastComponentPart = 1e-5;
/// The nearest codewords keep this share, with means that are not learned. Under a floor of detected failures nothing
/// else would find the undetected ones.
constexpr std::size_t kKeptCodewords = 8;
constexpr double kCodewordsShare = 0.1;
constexpr int kScoutingRounds = 2;
constexpr std::uint64_t kScouts = 2;  ///< Runs of splitting in a round.
constexpr std::size_t kLargestScoutedSet = 100;
constexpr std::size_t kMostLearned = 128;
constexpr std::size_t kMostLearningPasses = 4;

class MixtureSearch {
 public:
  MixtureSearch(const FloorModel& model, double frame_share, double seconds, const RunFloorStage& run,
                const FloorPoint& point)
      : model_(model),
        slopes_(model.channel(model.experiment.point(point.value, point.llr_scale)).slopes),
        cut_factor_(cut_factor(frame_share, point.population)),
        seconds_(seconds),
        run_(run),
        task_{.value = point.value, .llr_scale = point.llr_scale, .population = point.population} {}

  /// Tries the direction of each set that is new.
  void place(const std::set<SetOrbit>& sets) {
    std::vector<FloorComponent> directions;
    std::vector<std::uint32_t> shifts;
    for (const SetOrbit& set : sets) {
      FloorComponent direction = direction_of(set.columns);
      if (direction.columns.empty() || !placed_.insert(set).second) continue;
      if (odd_checks(model_.graph(), set.columns).empty()) keep_if_near(direction, set.shifts);
      directions.push_back(std::move(direction));
      shifts.push_back(set.shifts);
    }
    std::size_t index = 0;
    const std::uint64_t pieces = divide_up(directions.size(), task_.population / kPlacementBackgrounds);
    run_(next_task(FloorStage::placing), directions, pieces, [&](const FloorPieceResult& result) {
      for (const auto& [gain, harm] : result.placements) {
        FloorComponent& component = parts_.emplace_back(directions[index]);
        for (float& mean : component.means) mean *= gain;
        component.share = harm * shifts[index++];
      }
    });
    keep_leading();
  }

  /// The sets on which the failures end that the mixture does not cover.
  std::set<SetOrbit> scout() {
    std::set<SetOrbit> ends;
    run_(next_task(FloorStage::scouting), mixture(), kScouts, [&](const FloorPieceResult& result) {
      ++scouts_;
      scouted_fer_ += result.sums.remainder.sum + result.sums.covered_by_splitting.sum;
      for (const Replay& frame : result.frames) {
        if (frame.wrong_columns.size() <= kLargestScoutedSet) ends.insert(orbit_of(frame.wrong_columns, model_.z));
      }
    });
    return ends;
  }

  /// A few components are learned several times over, each from where it was left.
  void learn() {
    for (std::size_t pass = 0, done = 0; pass < kMostLearningPasses && 2 * done < kMostLearned; ++pass) {
      std::size_t index = 0;
      run_(next_task(FloorStage::learning), mixture(), std::min(parts_.size(), kMostLearned),
           [&](FloorPieceResult& result) { parts_[index++] = std::move(result.learned); });
      done += index;
      keep_leading();
    }
  }

  /// Shares as the roots of the parts give the least variance, if all components waste alike.
  [[nodiscard]] std::vector<FloorComponent> mixture() const {
    std::vector<FloorComponent> components;
    const auto add = [&](std::span<const FloorComponent> group, double whole) {
      double sum = 0;
      for (const FloorComponent& part : group) sum += std::sqrt(part.share);
      for (const FloorComponent& part : group)
        components.emplace_back(part).share = whole * std::sqrt(part.share) / sum;
    };
    add(parts_, codewords_.empty() ? 1 : 1 - kCodewordsShare);
    add(codewords_, parts_.empty() ? 1 : kCodewordsShare);
    return components;
  }

  [[nodiscard]] double cut() const {
    return cut_factor_ * std::max({sum_of_parts(), scouted_fer_ / std::max(scouts_, 1), kNoPilotFer});
  }

 private:
  /// Of length 1, towards the nearest point at which the set's sum of LLRs is 0. It has a column wherever some shift of
  /// the set is sent.
  [[nodiscard]] FloorComponent direction_of(std::span<const std::uint32_t> columns) const {
    FloorComponent direction{.share = 1};
    float squares = 0;
    for (const std::uint32_t column : columns) {
      const float slope = slope_of_block(column);
      if (slope == 0) continue;
      direction.columns.push_back(column);
      direction.means.push_back(slope);
      squares += slope * slope;
    }
    for (float& mean : direction.means) mean /= std::sqrt(squares);
    return direction;
  }

  /// Its mean is halfway to the codeword.
  void keep_if_near(FloorComponent direction, std::uint32_t shifts) {
    float distance = 0;
    for (std::size_t entry = 0; entry < direction.columns.size(); ++entry) {
      distance += direction.means[entry] * slope_of_block(direction.columns[entry]) / 2;
    }
    for (float& mean : direction.means) mean *= distance;
    direction.share = shifts * std::erfc(distance / std::numbers::sqrt2) / 2;
    if (direction.share == 0) return;
    codewords_.insert(std::ranges::upper_bound(codewords_, direction.share, std::greater(), &FloorComponent::share),
                      direction);
    if (codewords_.size() > kKeptCodewords) codewords_.pop_back();
  }

  [[nodiscard]] float slope_of_block(std::uint32_t column) const {
    return std::ranges::max(std::span(slopes_).subspan(column - column % model_.z, model_.z));
  }

  /// A stage may take a third of the time that is left.
  FloorTask next_task(FloorStage stage) {
    ++task_.round;
    task_.stage = stage;
    task_.cut = cut();
    task_.seconds = (seconds_ - watch_.seconds()) / 3;
    return task_;
  }

  [[nodiscard]] double sum_of_parts() const {
    double sum = 0;
    for (const FloorComponent& component : parts_) sum += component.share;
    return sum;
  }

  void keep_leading() {
    std::ranges::stable_sort(parts_, std::greater(), &FloorComponent::share);
    const double least = kLeastComponentPart * sum_of_parts();
    std::size_t kept = 0;
    for (std::size_t products = 0; kept < parts_.size() && parts_[kept].share > least; ++kept) {
      products += parts_[kept].columns.size() * std::max(model_.z, 8U);
      if (products > kMostWeighingProducts && kept >= kLeastComponents) break;
    }
    parts_.resize(kept);
  }

  const FloorModel& model_;
  std::vector<float> slopes_;
  double cut_factor_;
  double seconds_;
  const RunFloorStage& run_;
  FloorTask task_;
  Stopwatch watch_;
  std::set<SetOrbit> placed_;
  std::vector<FloorComponent> parts_;      ///< Each share is the part of the FER that the component promises; falling.
  std::vector<FloorComponent> codewords_;  ///< Likewise.
  int scouts_ = 0;
  double scouted_fer_ = 0;  ///< Their sum.
};

}  // namespace

void find_mixture(const FloorModel& model, const std::set<SetOrbit>& suspects, double frame_share, double seconds,
                  const RunFloorStage& run, FloorPoint& point) {
  MixtureSearch search(model, frame_share, seconds, run, point);
  search.place(suspects);
  for (int round = 0; round < kScoutingRounds; ++round) {
    search.place(search.scout());
    search.learn();
  }
  point.mixture = search.mixture();
  point.cut = search.cut();
}

}  // namespace tercet::ldpc
