// Constellations and their labels.
#pragma once

#include <complex>

#include "ldpc/link/link_plan.hpp"

namespace tercet::ldpc {

std::uint32_t bits_per_symbol(Modulation modulation);
/// QPSK or the QAM with so many bits; BPSK for any other number.
Modulation square_modulation(std::uint32_t bits);

/// Of unit mean energy; for QPSK and QAM one axis, which has half of it. The exception is QPSK's axis, which is
/// stretched to +-1. The code rate picks APSK's ring ratios, as in DVB-S2.
Constellation make_constellation(Modulation modulation, double rate);

/// That of the DVB mode with this modulation whose rate is nearest. Needs: PSK or APSK of 3 bits or more.
Constellation dvb_constellation_near(Modulation modulation, double rate);

/// From a symbol's bits to the complex plane. A constellation with half of its bits serves for each axis.
struct Mapping {
  std::uint32_t bits = 1;
  Constellation constellation;
  bool axes_alternate = true;      ///< The even bits give I and the odd bits Q; or else the first and the second half.
  std::complex<float> factor = 1;  ///< Of every point. It leaves a mean energy of 1.
  bool turns = false;              ///< Odd symbols are also multiplied by j.

  [[nodiscard]] std::uint32_t axes() const { return bits / constellation.bits; }
  /// A symbol's bits in the order of its slots: those of I, and then those of Q.
  [[nodiscard]] std::vector<std::uint32_t> slot_order() const;
};

Mapping make_mapping(Modulation modulation, double rate);

/// The noise's standard deviation on each axis of that constellation.
double noise_sigma(Modulation modulation, double esn0_db);

}  // namespace tercet::ldpc
