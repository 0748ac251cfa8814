// A decoder proves itself against the reference, on the job's own graph, before its results count.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "ldpc/decoder/job.hpp"

namespace tercet::ldpc {

using DecodeCall = std::function<void(const Arithmetic&, std::span<const float> llrs, const DecodeOutput&)>;

/// Compares some iterations on a frame of noise, whose decisions are zeros and ones, and on frames that converge:
/// decisions, iterations, convergence and, if `soft`, posteriors. Throws DeviceError.
void prove_decoder(const DecoderJob& job, Arithmetic arithmetic, std::string_view name, bool soft,
                   const DecodeCall& decode);

/// Runs attempt(0), attempt(1), ... until one finds no fault, and throws DeviceError if none does. A sound decoder
/// that is not bit-exact can differ on a rare frame, so it gets several attempts; an exact one gets one.
void require_no_fault(const DecoderJob& job, std::string_view name,
                      const std::function<std::string_view(int)>& attempt);

}  // namespace tercet::ldpc
