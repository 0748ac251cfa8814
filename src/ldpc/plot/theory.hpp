// What theory says of a link: its error rate without a code, and its capacity.
#pragma once

#include <optional>
#include <vector>

#include "tercet/ldpc/link.hpp"

namespace tercet::ldpc {

// A point is Es/N0 in dB, or on BSC and BEC the probability. `rate` matters to both, since it picks APSK's radii.
class LinkTheory {
 public:
  LinkTheory(const LinkOptions& link, double rate);

  // The BER when the nearest symbol is decided on. An erased bit is guessed.
  [[nodiscard]] double uncoded_ber(double point) const;

  // Where the capacity of the channel, with this constellation used evenly, is `rate` bits for each bit sent.
  // Nothing for a rate of 1 or more, or where a frame has one gain, so that no rate is free of outage.
  [[nodiscard]] std::optional<double> capacity_limit() const;

 private:
  struct Point {
    double x = 0;
    double y = 0;
  };
  // Noise that carries a symbol at least this far in one direction changes the expected BER by `weight`.
  struct Crossing {
    double distance_squared = 0;
    double weight = 0;
  };

  void trace_ray(std::size_t sent, Point direction, double weight);
  [[nodiscard]] double information_per_bit(double esn0_db) const;

  LinkOptions link_;
  double rate_;
  unsigned bits_ = 1;
  unsigned dimensions_ = 1;
  std::vector<Point> points_;  // by label
  std::vector<Crossing> crossings_;
};

}  // namespace tercet::ldpc
