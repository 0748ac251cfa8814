// What keeps a faulty device or driver from printing a wrong curve. Each decoder also proves itself
// (decoder/proof.hpp).
#pragma once

#include "ldpc/sim/trials.hpp"

namespace tercet::ldpc {

/// Past 2^32 and across two data words, where indexing goes wrong if it does.
inline constexpr std::uint64_t kFirstProvedFrame = (std::uint64_t{1} << 33) + 30;

/// To within what a device's own rounding may change.
bool same_llr(float made, float expected);

/// Compares the link's LLRs with the reference's, and the counts on frames that are bound to fail. Throws DeviceError.
void prove_trials(Trials& trials, const Experiment& experiment);

}  // namespace tercet::ldpc
