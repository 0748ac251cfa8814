// Short ways to set up and run LDPC decoders in tests.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "ldpc/arrays/array_decoder.hpp"
#include "ldpc/names.hpp"
#include "ldpc/sim/trials.hpp"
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
    for (const Precision precision : {Precision::f32, Precision::f16, Precision::i8}) {
      for (const auto& [name, rule] : named_values<Rule>()) {
        if (is_min_sum(rule) || precision == Precision::f32)
          all.push_back(decoder_of(rule, schedule, precision, iterations));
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

/// An experiment's trial loop on one device, and its decoder alone.
class Stages {
 public:
  Stages(const Experiment& experiment, const Device& device, const std::string& kind, double expected_frames)
      : trials_(std::move(make_trials(experiment, device, 1, expected_frames, kind).front())),
        decoder_(std::move(make_array_decoders(experiment.job(), device, 1, expected_frames, kind).front())),
        n_(experiment.job()->graph.n()) {}

  [[nodiscard]] Trials& trials() const { return *trials_; }
  [[nodiscard]] BatchSizes batch_sizes() const { return trials_->batch_sizes(); }
  Tally simulate(const Point& point, FrameRange frames) { return trials_->run(point, frames, {}); }
  std::vector<float> receive(const Point& point, FrameRange frames) { return trials_->receive(point, frames); }
  /// Returns the name of the decoder that ran.
  std::string decode(const Arithmetic& arithmetic, std::span<const float> llrs, const DecodeOutput& output) {
    return decoder_->decode(arithmetic, {.frames = llrs.size() / n_, .floats = llrs, .output = output}, {});
  }

 private:
  std::unique_ptr<Trials> trials_;
  std::unique_ptr<ArrayDecoder> decoder_;
  std::size_t n_;
};

inline std::unique_ptr<Stages> stages_on(const Experiment& experiment, const Device& device,
                                         const std::string& kind = forced_kind(), double expected_frames = 1) {
  return std::make_unique<Stages>(experiment, device, kind, expected_frames);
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
