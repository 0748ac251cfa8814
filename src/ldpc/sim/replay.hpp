// What a floor's failed frame shares with replay().
#pragma once

#include "tercet/ldpc/simulation.hpp"

namespace tercet::ldpc {

/// Among the code's rows that the decoder uses.
std::vector<std::uint32_t> unsatisfied_checks(const Code& code, const Code& graph,
                                              std::span<const std::uint8_t> decisions);

}  // namespace tercet::ldpc
