// Known answers for `tercet selftest`.
#pragma once

#include <string>

#include "tercet/device.hpp"

namespace tercet::ldpc {

/// Says what it checked on the one device of `execution`, or throws DeviceError.
std::string selftest(const Execution& execution);

}  // namespace tercet::ldpc
