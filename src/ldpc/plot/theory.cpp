#include "ldpc/plot/theory.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numbers>

#include "ldpc/link/standards/layout.hpp"

namespace tercet::ldpc {
namespace {

// Where a rising function, below 0 at `low` and above at `high`, crosses 0.
template <typename Function>
double rising_root(double low, double high, Function function) {
  for (int step = 0; step < 40; ++step) (function((low + high) / 2) < 0 ? low : high) = (low + high) / 2;
  return low;
}

}  // namespace

// Craig's method, for any constellation. The noise is as likely in any direction, and goes farther than d with
// probability exp(-d^2 / 2 sigma^2); so it is enough to know where each ray from a symbol changes decision region.
LinkTheory::LinkTheory(const LinkOptions& link, double rate) : link_(link), rate_(rate) {
  // The other links' constellations differ from these only in the names of their labels.
  const Constellation constellation = link.standard.name.starts_with("dvbs2")
                                          ? layout_of(Link(link.standard.name)).mapping.constellation
                                          : make_constellation(link.modulation, rate);
  bits_ = constellation.bits;
  dimensions_ = constellation.dimensions;
  for (std::size_t i = 0; i < constellation.points.size(); i += dimensions_) {
    points_.push_back({constellation.points[i], dimensions_ == 2 ? constellation.points[i + 1] : 0});
  }
  constexpr int kRays = 360;
  for (int ray = 0; ray < kRays; ++ray) {
    const double angle = 2 * std::numbers::pi * (ray + 0.5) / kRays;
    for (std::size_t sent = 0; sent < points_.size(); ++sent) {
      trace_ray(sent, {std::cos(angle), std::sin(angle)}, 1.0 / kRays / bits_ / static_cast<double>(points_.size()));
    }
  }
}

// At t along the ray, the squared distance to symbol j is t^2 - 2 t along(j) + squared(j): a line, once t^2 is dropped.
void LinkTheory::trace_ray(std::size_t sent, Point direction, double weight) {
  const auto offset = [&](std::size_t j) {
    return Point{points_[j].x - points_[sent].x, points_[j].y - points_[sent].y};
  };
  const auto along = [&](std::size_t j) { return offset(j).x * direction.x + offset(j).y * direction.y; };
  const auto squared = [&](std::size_t j) { return offset(j).x * offset(j).x + offset(j).y * offset(j).y; };
  for (std::size_t nearest = sent;;) {
    std::size_t next = nearest;
    double distance = INFINITY;
    for (std::size_t j = 0; j < points_.size(); ++j) {
      if (along(j) <= along(nearest)) continue;
      if (const double t = (squared(j) - squared(nearest)) / (2 * (along(j) - along(nearest))); t < distance) {
        distance = t;
        next = j;
      }
    }
    if (next == nearest) return;
    crossings_.push_back({distance * distance, weight * (std::popcount(next ^ sent) - std::popcount(nearest ^ sent))});
    nearest = next;
  }
}

double LinkTheory::uncoded_ber(double point) const {
  if (link_.channel == Channel::bsc) return point;
  if (link_.channel == Channel::bec) return point / 2;
  const double n0 = 2 * std::pow(noise_sigma(link_.modulation, point), 2);
  double ber = 0;
  for (const auto& [distance_squared, weight] : crossings_) {
    // Under fading the squared gain is exponential, and the mean of exp(-g^2 x) is 1 / (1 + x).
    ber += weight *
           (link_.channel == Channel::rayleigh ? 1 / (1 + distance_squared / n0) : std::exp(-distance_squared / n0));
  }
  return ber;
}

// The mutual information on AWGN, over the bits of a label. The trapezoid rule converges fast under a Gaussian.
double LinkTheory::information_per_bit(double esn0_db) const {
  const int reach = dimensions_ == 1 ? 24 : 6;
  const double step = dimensions_ == 1 ? 0.25 : 0.75;
  const double sigma = noise_sigma(link_.modulation, esn0_db);
  const int y_reach = dimensions_ == 1 ? 0 : reach;
  double equivocation = 0;
  double total_weight = 0;
  for (int i = -reach; i <= reach; ++i) {
    for (int j = -y_reach; j <= y_reach; ++j) {
      const Point noise{i * step, j * step};
      const double weight = std::exp(-(noise.x * noise.x + noise.y * noise.y) / 2);
      for (const Point& sent : points_) {
        double likelihoods = 0;
        for (const Point& other : points_) {
          const double x = (sent.x - other.x) / sigma + noise.x;
          const double y = (sent.y - other.y) / sigma + noise.y;
          likelihoods += std::exp(-(x * x + y * y) / 2);
        }
        equivocation += weight * std::log2(likelihoods / weight);
        total_weight += weight;
      }
    }
  }
  return 1 - equivocation / total_weight / bits_;
}

std::optional<double> LinkTheory::capacity_limit() const {
  if (rate_ >= 1) return std::nullopt;
  if (link_.channel == Channel::bec) return 1 - rate_;
  if (link_.channel == Channel::bsc) {
    return rising_root(0, 0.5, [&](double p) { return rate_ - 1 - p * std::log2(p) - (1 - p) * std::log2(1 - p); });
  }
  if (link_.channel == Channel::awgn) {
    return rising_root(-80, 80, [&](double esn0_db) { return information_per_bit(esn0_db) - rate_; });
  }
  if (link_.fading_block == 0) return std::nullopt;

  // The mean over the received Es/N0, on one grid for all trial points, so that each value is worked out once.
  constexpr double kGridDb = 1;
  std::map<int, double> information;
  return rising_root(-80, 80, [&](double esn0_db) {
    double sum = 0;
    double total_weight = 0;
    for (auto node = static_cast<int>((esn0_db - 50) / kGridDb); node * kGridDb < esn0_db + 13; ++node) {
      if (!information.contains(node)) information[node] = information_per_bit(node * kGridDb);
      const double power = std::pow(10, (node * kGridDb - esn0_db) / 10);
      sum += power * std::exp(-power) * information[node];
      total_weight += power * std::exp(-power);
    }
    return sum / total_weight - rate_;
  });
}

}  // namespace tercet::ldpc
