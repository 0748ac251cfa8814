// The measurements behind `tercet bench md6`. All are of MD6-256, by the wall clock, after a warm-up.
#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "runtime/plot.hpp"
#include "tercet/device.hpp"

namespace tercet::md6 {

using Report = std::function<void(const Measurement&)>;

/// The headline rates of a device, in a few seconds.
void bench_rates(const Device& device, const Execution& execution, const Report& report);

/// The rate on a file, which the warm-up brings into the page cache if it fits.
void bench_file(const std::filesystem::path& path, const Execution& execution, const Report& report);

struct SizeLimits {
  std::uint64_t max_bytes = std::uint64_t{4} << 30;
  double max_seconds = 60;  ///< A series ends before a size that would take longer.
};

/// The experiment of Li, Ye and Yu (2010): rate against size, from 2 bytes up. On the CPU it measures the reference
/// and each thread count; on a GPU, each kernel with and without the copy from the host.
std::vector<PlotSeries> bench_sizes(const Device& device, const Execution& execution, const SizeLimits& limits,
                                    const Report& report);

}  // namespace tercet::md6
