// Rates on the yardstick's exponent, sieve included.
#pragma once

#include <vector>

#include "tercet/device.hpp"

namespace tercet::mersenne {

/// GHz-days a day and the yardstick's time: of the whole device, then of each kernel on two streams or one thread.
/// A CPU adds the rate of small jobs.
std::vector<Measurement> bench_device(const Device& device, const Execution& execution);

}  // namespace tercet::mersenne
