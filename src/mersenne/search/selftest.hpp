// A check of a device on published factors of every size, through the whole search.
#pragma once

#include <string>

#include "tercet/device.hpp"

namespace tercet::mersenne {

/// Returns what was checked, or throws DeviceError.
std::string selftest(const Execution& execution);

}  // namespace tercet::mersenne
