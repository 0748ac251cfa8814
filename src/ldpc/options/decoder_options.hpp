// Turns users' decoder options into what a decoder takes. All that can be refused is refused here, before any work.
#pragma once

#include <optional>
#include <string>

#include "ldpc/decoder/job.hpp"
#include "runtime/devices.hpp"

namespace tercet::ldpc {

/// The options with every default that applies written out, and Precision::fastest settled. Throws UsageError.
DecoderOptions resolve_options(const Code& code, DecoderOptions options, bool on_gpu);

/// Needs: resolved options. Where i8 has no llr_scale it takes `fitted_scale`, or else one for LLRs of up to 8.
Arithmetic make_arithmetic(const DecoderOptions& options, std::optional<double> fitted_scale = {});

/// i8: how many steps the LLRs should span.
double input_steps(const DecoderOptions& options);

/// "layered nms (factor 0.75), natural order, i8 (6-bit LLRs, 7-bit messages), at most 20 iterations"
std::string describe(const DecoderOptions& options);

}  // namespace tercet::ldpc
