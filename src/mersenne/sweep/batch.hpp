// What a sweep asks of a device: to search many small jobs in one call.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "tercet/mersenne.hpp"

namespace tercet::mersenne {

/// A job is small if no k of it is above this. At that size an H200 takes about 2 ms either way: in a batch, or
/// on its own with a set-up and a deeper sieve.
inline constexpr std::uint32_t kMaxSmallK = 1 << 30;

struct SmallJob {
  std::uint64_t exponent = 3;
  std::uint32_t first_k = 1;  ///< Above last_k if the job has no candidate.
  std::uint32_t last_k = 0;
  int witness_bits = 0;  ///< As in Task.
};

/// As a Hit, of the job with this index.
struct BatchHit {
  std::uint32_t job = 0;
  Uint128 k = 0;
  bool divides = false;
};

struct BatchHits {
  std::vector<BatchHit> hits;  ///< In any order.
  std::string kernel;
};

/// One CPU thread, or one stream of a GPU.
class BatchSearcher {
 public:
  virtual ~BatchSearcher() = default;

  /// Every prime q is tested; a composite one may be skipped. After a stop request the list is incomplete.
  virtual BatchHits search(std::span<const SmallJob> jobs, Form form, const std::stop_token& stop) = 0;
};

using BatchSearchers = std::vector<std::unique_ptr<BatchSearcher>>;

/// Those of any device. A GPU has kernels for the purpose, and the others take one job after another.
BatchSearchers batch_searchers_of(const Device& device, int threads);

std::unique_ptr<BatchSearcher> make_gpu_batch_searcher(const Device& device);

}  // namespace tercet::mersenne
