// The cases of `tercet bench ldpc`: the decoder alone and the whole chain, each with the error rate that it gives.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tercet/device.hpp"
#include "tercet/ldpc/decoder.hpp"

namespace tercet::ldpc {

struct ThroughputOptions {
  std::vector<std::string> cases;      ///< Empty for all.
  double seconds = 0.15;               ///< For each figure.
  std::optional<double> ebn0_db;       ///< In place of each case's own.
  std::optional<Precision> precision;  ///< For the min-sum cases, in place of the device's fastest.
};

std::vector<std::string> throughput_cases();

/// Measures one thread of the CPU, or one stream of a GPU; and on a CPU with several threads, how the work scales.
/// Throws UsageError for an unknown case, before measuring any.
void measure_throughput(const ThroughputOptions& options, const Device& device, const Execution& execution,
                        const std::function<void(const Measurement&)>& report);

}  // namespace tercet::ldpc
