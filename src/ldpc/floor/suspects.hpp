// The sets of columns on which a decoder may fail, found from H alone in about a second.
#pragma once

#include <set>

#include "ldpc/common/frames.hpp"
#include "ldpc/floor/floor_model.hpp"
#include "tercet/ldpc/sets.hpp"

namespace tercet::ldpc {

/// Some hundred orbits each of light codewords and of small trapping sets. The work is fixed, so the list is always
/// the same unless `stop` cuts it short. It need not be complete: splitting finds what it lacks.
std::set<SetOrbit> find_suspects(const FloorModel& model, const StopSignal& stop);

}  // namespace tercet::ldpc
