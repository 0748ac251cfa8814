// Stands in for the tuned back ends in a tree that lacks them.
#include "mersenne/backend.hpp"

namespace tercet::mersenne {

std::vector<std::unique_ptr<Searcher>> make_searchers(const Device& device, int /*threads*/) {
  throw DeviceError("this build has no trial-factoring back end for " + device.id);
}

std::vector<Measurement> bench_kernels(const Device& /*device*/, const Execution& /*execution*/) { return {}; }

}  // namespace tercet::mersenne
