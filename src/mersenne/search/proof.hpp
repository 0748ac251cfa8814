// The known-answer checks that a device passes before it gets real work. They throw DeviceError.
#pragma once

#include <string>

#include "mersenne/runner.hpp"

namespace tercet::mersenne {

/// Checks the sieve and some hundred residues at the top of the kernel's range.
void prove_kernel(Runner& runner, const KernelRange& kernel, const std::string& device_id);

/// Checks that the deep sieve, with these very sizes, strikes multiples of its largest primes and leaves every prime.
void prove_deep_sieve(Runner& runner, const KernelConfig& config, const std::string& device_id);

}  // namespace tercet::mersenne
