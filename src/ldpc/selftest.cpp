#include "ldpc/selftest.hpp"

#include <fmt/core.h>

#include <cmath>

#include "ldpc/options/decoder_options.hpp"
#include "tercet/ldpc/simulation.hpp"

namespace tercet::ldpc {

std::string selftest(const Execution& execution) {
  struct KnownRun {
    Rule rule;
    Schedule schedule;
    Precision precision;
    Channel channel;
    double point;
    double frame_errors;
    double bit_errors;
    double tolerance;  ///< Devices round Gaussian noise in their own ways; a BSC in fixed point is exact.
  };
  // The reference decoder's counts.
  constexpr auto kRuns = std::to_array<KnownRun>({
      {Rule::spa, Schedule::flooding, Precision::f32, Channel::awgn, 1.5, 43, 386, 0.1},
      {Rule::nms, Schedule::layered, Precision::f16, Channel::awgn, 1.5, 23, 223, 0.1},
      {Rule::nms, Schedule::layered, Precision::i8, Channel::bsc, 0.07, 8, 61, 0},
  });
  constexpr std::uint64_t kFrames = 64;

  const Code code = Code::standard("wifi-648-1/2");
  for (const KnownRun& run : kRuns) {
    SimulationOptions options;
    options.decoder.rule = run.rule;
    options.decoder.schedule = run.schedule;
    options.decoder.precision = run.precision;
    options.decoder.iterations = 8;
    options.link.channel = run.channel;
    options.axis = run.channel == Channel::bsc ? Axis::probability : Axis::ebn0_db;
    options.points = {run.point};
    options.stop.frames = kFrames;
    const PointResult counts = simulate(code, options, execution).points.at(0);
    if (std::abs(static_cast<double>(counts.frame_errors) - run.frame_errors) > run.tolerance * run.frame_errors ||
        std::abs(static_cast<double>(counts.bit_errors) - run.bit_errors) > run.tolerance * run.bit_errors) {
      throw DeviceError(fmt::format("{} counts {} frame and {} bit errors, not {} and {}", describe(options.decoder),
                                    counts.frame_errors, counts.bit_errors, run.frame_errors, run.bit_errors));
    }
  }
  return fmt::format("{} frames through {} decoders", kFrames, kRuns.size());
}

}  // namespace tercet::ldpc
