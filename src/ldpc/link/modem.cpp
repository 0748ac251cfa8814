#include "ldpc/link/modem.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

namespace tercet::ldpc {
namespace {

struct RingPoint {
  int ring;
  double degrees;
};

/// The rings' radii for one code rate.
struct RingRadii {
  double rate;
  std::array<double, 3> radii;
};

// DVB-S2 (EN 302 307-1, section 5.4), by label.
constexpr auto kPsk8 =
    std::to_array<RingPoint>({{0, 45}, {0, 0}, {0, 180}, {0, 225}, {0, 90}, {0, 315}, {0, 135}, {0, 270}});
constexpr auto kApsk16 = std::to_array<RingPoint>({
    {1, 45},
    {1, -45},
    {1, 135},
    {1, -135},
    {1, 15},
    {1, -15},
    {1, 165},
    {1, -165},  //
    {1, 75},
    {1, -75},
    {1, 105},
    {1, -105},
    {0, 45},
    {0, -45},
    {0, 135},
    {0, -135},
});
constexpr auto kApsk32 = std::to_array<RingPoint>({
    {1, 45},   {1, 75},   {1, -45},   {1, -75},   {1, 135},   {1, 105},   {1, -135},   {1, -105},    //
    {2, 22.5}, {2, 67.5}, {2, -45},   {2, -90},   {2, 135},   {2, 90},    {2, -157.5}, {2, -112.5},  //
    {1, 15},   {0, 45},   {1, -15},   {0, -45},   {1, 165},   {0, 135},   {1, -165},   {0, -135},    //
    {2, 0},    {2, 45},   {2, -22.5}, {2, -67.5}, {2, 157.5}, {2, 112.5}, {2, 180},    {2, -135},
});
constexpr auto kPsk8Radii = std::to_array<RingRadii>({{1, {1}}});
constexpr auto kApsk16Radii = std::to_array<RingRadii>({{2. / 3, {1, 3.15}},
                                                        {3. / 4, {1, 2.85}},
                                                        {4. / 5, {1, 2.75}},
                                                        {5. / 6, {1, 2.70}},
                                                        {8. / 9, {1, 2.60}},
                                                        {9. / 10, {1, 2.57}}});
constexpr auto kApsk32Radii = std::to_array<RingRadii>({{3. / 4, {1, 2.84, 5.27}},
                                                        {4. / 5, {1, 2.72, 4.87}},
                                                        {5. / 6, {1, 2.64, 4.64}},
                                                        {8. / 9, {1, 2.54, 4.33}},
                                                        {9. / 10, {1, 2.53, 4.30}}});

Constellation ring_constellation(std::uint32_t bits, std::span<const RingPoint> labels,
                                 std::span<const RingRadii> by_rate, double rate) {
  const auto& radii =
      std::ranges::min_element(by_rate, {}, [&](const RingRadii& row) { return std::abs(row.rate - rate); })->radii;
  double energy = 0;
  for (const RingPoint& point : labels) energy += radii[point.ring] * radii[point.ring];
  const double scale = std::sqrt(static_cast<double>(labels.size()) / energy);

  Constellation constellation{.bits = bits, .dimensions = 2, .points = {}};
  for (const RingPoint& point : labels) {
    const double angle = point.degrees * std::numbers::pi / 180;
    constellation.points.push_back(static_cast<float>(scale * radii[point.ring] * std::cos(angle)));
    constellation.points.push_back(static_cast<float>(scale * radii[point.ring] * std::sin(angle)));
  }
  return constellation;
}

// TS 38.211, section 5.1: with s = 1 - 2 * bit, three bits give the level s0 * (4 - s1 * (2 - s2)).
Constellation qam_axis(std::uint32_t bits) {
  const int levels = 1 << bits;
  const double scale = std::sqrt(1.5 / (levels * levels - 1));
  Constellation constellation{.bits = bits, .dimensions = 1, .points = {}};
  for (int label = 0; label < levels; ++label) {
    int level = 0;
    for (int weight = 1; weight < levels; weight *= 2) level = ((label & weight) != 0 ? -1 : 1) * (weight - level);
    constellation.points.push_back(static_cast<float>(scale * level));
  }
  return constellation;
}

}  // namespace

std::uint32_t bits_per_symbol(Modulation modulation) {
  constexpr auto kBits = std::to_array<std::uint32_t>({1, 2, 3, 4, 5, 4, 6, 8, 10, 1, 3, 6, 7, 8});
  return kBits.at(static_cast<std::size_t>(modulation));
}

Modulation square_modulation(std::uint32_t bits) {
  using enum Modulation;
  for (const Modulation modulation : {qpsk, qam16, qam64, qam256, qam1024}) {
    if (bits_per_symbol(modulation) == bits) return modulation;
  }
  return bpsk;
}

Constellation make_constellation(Modulation modulation, double rate) {
  const std::uint32_t bits = bits_per_symbol(modulation);
  if (bits <= 2) return {};
  if (modulation == Modulation::psk8) return ring_constellation(bits, kPsk8, kPsk8Radii, rate);
  if (modulation == Modulation::apsk16) return ring_constellation(bits, kApsk16, kApsk16Radii, rate);
  if (modulation == Modulation::apsk32) return ring_constellation(bits, kApsk32, kApsk32Radii, rate);
  return modulation == square_modulation(bits) ? qam_axis(bits / 2) : dvb_constellation_near(modulation, rate);
}

std::vector<std::uint32_t> Mapping::slot_order() const {
  std::vector<std::uint32_t> order;
  for (std::uint32_t slot = 0; slot < bits; ++slot) {
    order.push_back(axes_alternate ? slot % constellation.bits * axes() + slot / constellation.bits : slot);
  }
  return order;
}

Mapping make_mapping(Modulation modulation, double rate) {
  constexpr float kRootOfHalf = std::numbers::sqrt2_v<float> / 2;
  Mapping mapping{.bits = bits_per_symbol(modulation), .constellation = make_constellation(modulation, rate)};
  if (modulation == Modulation::qpsk) mapping.factor = kRootOfHalf;
  mapping.turns = modulation == Modulation::pi2bpsk;
  if (mapping.turns) mapping.factor = {kRootOfHalf, kRootOfHalf};
  return mapping;
}

double noise_sigma(Modulation modulation, double esn0_db) {
  const double symbol_energy = modulation == Modulation::qpsk ? 2 : 1;
  return std::sqrt(symbol_energy / (2 * std::pow(10.0, esn0_db / 10)));
}

}  // namespace tercet::ldpc
