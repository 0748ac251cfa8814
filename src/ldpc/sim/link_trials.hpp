// The trial loop of a standard link: transmit, decode, outer check, retransmit what failed, judge.
#pragma once

#include "ldpc/link/frame_plan.hpp"
#include "ldpc/sim/trials.hpp"

namespace tercet::ldpc {

/// What a receiver makes of a frame in which these blocks, and no others, have faults.
struct Verdict {
  bool accepted = true;
  std::uint32_t bit_errors = 0;  ///< In the payload that it then has.
};

Verdict judge_frame(const LinkLayout& layout, std::span<const BlockFault> faults);

/// make_trials() for an experiment with a FramePlan. Trials::receive() gives the first round's LLRs, by frame and
/// block.
std::vector<std::unique_ptr<Trials>> make_link_trials(const Experiment& experiment, const Device& device, int threads,
                                                      double expected_frames, const std::string& kind);

/// prove_trials() for one of those.
void prove_link_trials(Trials& trials);

}  // namespace tercet::ldpc
