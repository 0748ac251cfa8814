// What keeps a faulty device or driver from printing a wrong curve. Each decoder also proves itself
// (decoder/proof.hpp).
#pragma once

#include "ldpc/sim/trials.hpp"

namespace tercet::ldpc {

/// Compares the link's LLRs with the reference's, and the counts on frames that are bound to fail. Throws DeviceError.
void prove_trials(Trials& trials, const Experiment& experiment);

}  // namespace tercet::ldpc
