// Digests from the reference library of April 2009, by which a device proves itself.
#pragma once

#include <string>

#include "md6/tree/compressor.hpp"

namespace tercet::md6 {

/// Bytes 0, 1, ..., 250, 0, 1, ...: a period that divides no block size.
std::string test_pattern(std::size_t byte_count);

/// Checks every kernel of a compressor, in some microseconds. Throws DeviceError.
void check_kernels(Compressor& compressor, const Device& device);

/// Checks whole hashes and a batch on the devices of `execution`. Throws DeviceError, or says what it checked.
std::string selftest(const Execution& execution);

}  // namespace tercet::md6
