// Constellations and their labels.
#pragma once

#include "ldpc/link/link_plan.hpp"

namespace tercet::ldpc {

std::uint32_t bits_per_symbol(Modulation modulation);

/// Of unit mean energy; for QPSK and QAM one axis, which has half of it. The exception is QPSK's axis, which is
/// stretched to +-1. The code rate picks APSK's ring ratios, as in DVB-S2.
Constellation make_constellation(Modulation modulation, double rate);

/// The noise's standard deviation on each axis of that constellation.
double noise_sigma(Modulation modulation, double esn0_db);

}  // namespace tercet::ldpc
