// The plainest way to run one kind of host decoder, for proofs and tests.
#pragma once

#include <algorithm>

#include "ldpc/decoder/host_decoder.hpp"

namespace tercet::ldpc {

/// Frames that follow one another in memory, with every column and every output.
class FramesInMemory final : public FrameSource {
 public:
  FramesInMemory(std::span<const float> llrs, std::size_t n) : llrs_(llrs), n_(n) {}

  std::span<const float> llrs(FrameRange frames) override {
    return llrs_.subspan(frames.first * n_, frames.count * n_);
  }

  HostBatch batch_into(const DecodeOutput& output) {
    const auto store = [output, n = n_](const FinishedFrame& done) {
      done.decisions.copy_to(output.bits.subspan(done.frame * n, n));
      std::ranges::copy(done.posteriors, &output.posteriors[done.frame * n]);
      output.iterations[done.frame] = done.iterations;
      output.converged[done.frame] = done.converged ? 1 : 0;
    };
    return {.frames = {0, static_cast<std::uint32_t>(llrs_.size() / n_)},
            .source = this,
            .finish = store,
            .wants_posteriors = true};
  }

 private:
  std::span<const float> llrs_;
  std::size_t n_;
};

}  // namespace tercet::ldpc
