// The trial loop: transmit, decode, judge. It is written once for host memory and once for device memory.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ldpc/common/frames.hpp"
#include "ldpc/sim/experiment.hpp"

namespace tercet::ldpc {

/// One CPU thread's, or one GPU stream's. Its calls never overlap. Memory is taken when a call needs it.
class Trials {
 public:
  virtual ~Trials() = default;

  [[nodiscard]] virtual BatchSizes batch_sizes() const = 0;

  /// The result means nothing once `stop` is set.
  virtual Tally run(const Point& point, FrameRange frames, const StopSignal& stop) = 0;

  /// The LLRs that run() gives the decoder for these frames. For replay and checks; it need not be fast.
  virtual std::vector<float> receive(const Point& point, FrameRange frames) = 0;

  /// Seconds that the decoder alone takes for these frames, from LLRs in its own memory to decisions there. Without
  /// early stop it need not work out the syndrome.
  virtual double time_decoder(const Point& point, FrameRange frames) = 0;
};

/// `threads` of them for the CPU, and for a GPU as many as keep it busy. They share what they can.
/// `expected_frames` forecasts the job (infinity if it is open-ended), to tell whether building a kernel pays.
std::vector<std::unique_ptr<Trials>> make_trials(const Experiment& experiment, const Device& device, int threads,
                                                 double expected_frames, const std::string& kind = forced_kind());

}  // namespace tercet::ldpc
