// An experiment as the floor estimator sees it: a value of noise for each column. All that can be refused is refused
// here, before any work.
#pragma once

#include "ldpc/floor/samplers/sampler.hpp"
#include "ldpc/sim/experiment.hpp"

namespace tercet::ldpc {

struct FloorModel {
  /// Throws UsageError.
  FloorModel(const Code& code, const SimulationOptions& options, bool on_gpu = false);

  [[nodiscard]] const Code& graph() const { return jobs[0]->graph; }
  [[nodiscard]] NoiseChannel channel(const Point& point) const;

  Experiment experiment;
  /// The last is the user's decoder. The first stops early, for its iterations say how near a frame is to failing.
  DecoderJobs jobs;
  std::uint32_t z;  ///< The size of the graph's circulants.
};

}  // namespace tercet::ldpc
