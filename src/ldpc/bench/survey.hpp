// `tercet bench ldpc --survey` and `--batches`: many codes and decoders, through the calls that users make.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tercet/device.hpp"

namespace tercet::ldpc {

/// A list that is empty stands for the usual one.
struct SurveyOptions {
  /// Built-in names or matrix files. A number N is the random (N,3,6) code of seed 1.
  std::vector<std::string> codes;
  std::vector<std::string> decoders;  ///< Of survey_decoders().
  std::vector<std::uint32_t> batches;
  std::optional<std::uint32_t> sent_bits;  ///< E. Only the edges that are then decoded count.
  double seconds = 0.15;                   ///< For each figure.
};

std::vector<std::string> survey_decoders();

// Both run 10 iterations with no early stop, on one thread of a CPU or on a whole GPU, with every kernel built
// beforehand. They throw UsageError for an unknown code or decoder, before measuring any.

/// The whole chain of simulate(), in edge updates a second.
void measure_survey(const SurveyOptions& options, const Device& device, const Execution& execution,
                    const std::function<void(const Measurement&)>& report);

/// The time of a call of Decoder::decode_frames, from host memory to host memory, against the frames in it.
void measure_batches(const SurveyOptions& options, const Device& device, const Execution& execution,
                     const std::function<void(const Measurement&)>& report);

}  // namespace tercet::ldpc
