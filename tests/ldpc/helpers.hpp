// Short ways to set up and run LDPC decoders in tests.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "ldpc/decoder/setup.hpp"
#include "ldpc/names.hpp"
#include "support/backends.hpp"
#include "tercet/ldpc.hpp"

namespace tercet::ldpc::helpers {

inline DecoderOptions decoder_of(Rule rule, Schedule schedule, Precision precision, int iterations) {
  DecoderOptions options;
  options.rule = rule;
  options.schedule = schedule;
  options.precision = precision;
  options.iterations = iterations;
  return options;
}

inline DecoderOptions float_spa(int iterations) {
  return decoder_of(Rule::spa, Schedule::flooding, Precision::f32, iterations);
}
inline DecoderOptions fixed_nms(int iterations) {
  return decoder_of(Rule::nms, Schedule::layered, Precision::i8, iterations);
}

/// Every combination of rule, schedule and precision that runs.
inline std::vector<DecoderOptions> every_decoder(int iterations) {
  std::vector<DecoderOptions> all;
  for (const Schedule schedule : {Schedule::flooding, Schedule::layered}) {
    all.push_back(decoder_of(Rule::spa, schedule, Precision::f32, iterations));
    for (const Precision precision : {Precision::f32, Precision::f16, Precision::i8}) {
      for (const auto& [name, rule] : named_values<Rule>()) {
        if (rule != Rule::spa) all.push_back(decoder_of(rule, schedule, precision, iterations));
      }
    }
  }
  return all;
}

/// One point, on the axis that the link's channel takes, with no limit but its frames.
inline SimulationOptions run_of(const DecoderOptions& decoder, double point, std::uint64_t frames,
                                const LinkOptions& link = {}) {
  SimulationOptions options;
  options.decoder = decoder;
  options.link = link;
  if (link.channel == Channel::bsc || link.channel == Channel::bec) options.axis = Axis::probability;
  options.points = {point};
  options.stop.errors = 0;
  options.stop.frames = frames;
  return options;
}

inline LinkOptions link_of(Modulation modulation, Channel channel = Channel::awgn) {
  LinkOptions link;
  link.modulation = modulation;
  link.channel = channel;
  return link;
}

inline Execution on_device(const std::string& device, int threads = 2) {
  Execution execution;
  execution.device = device;
  execution.threads = threads;
  return execution;
}

inline std::unique_ptr<FrameEngine> engine_on(const Experiment& experiment, const Device& device) {
  return std::move(make_engines(experiment.setup(), device, 1, 1).front());
}

/// Everything that a decoder gives.
struct Decoded {
  Decoded(std::size_t frames, std::size_t n)
      : bits(frames * n, 9), posteriors(frames * n), iterations(frames), converged(frames, 9) {}
  DecodeOutput output() { return {bits, posteriors, iterations, converged}; }

  std::vector<std::uint8_t> bits;
  std::vector<float> posteriors;
  std::vector<std::uint32_t> iterations;
  std::vector<std::uint8_t> converged;
};

inline Decoded decode_all(const Code& code, const DecoderOptions& options, const Execution& execution,
                          const std::vector<float>& llrs) {
  Decoded decoded(llrs.size() / code.n(), code.n());
  Decoder(code, options, execution).decode(llrs, decoded.output());
  return decoded;
}

/// All of a point that must not depend on how it was run.
inline auto counts_of(const PointResult& point) {
  return std::tuple(point.frames, point.frame_errors, point.undetected_errors, point.bit_errors,
                    point.bit_errors_squared, point.iteration_histogram, point.failed_frames);
}

template <class Exception, class Action>
std::string message_of(const Action& action) {
  try {
    action();
  } catch (const Exception& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace tercet::ldpc::helpers
