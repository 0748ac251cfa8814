#include "mersenne/sweep/batch.hpp"

#include <algorithm>
#include <utility>

#include "mersenne/numbers.hpp"
#include "mersenne/search/class_worker.hpp"

namespace tercet::mersenne {
namespace {

std::vector<Stretch> stretches_of(const SmallJob& job, Form form) {
  std::vector<Stretch> stretches;
  for (std::uint32_t k = job.first_k; k <= std::min(job.last_k, job.first_k + kClassCount - 1); ++k) {
    if (is_kept_class(job.exponent, form, k % kClassCount))
      stretches.push_back({k, (job.last_k - k) / kClassCount + 1});
  }
  return stretches;
}

class SerialBatchSearcher : public BatchSearcher {
 public:
  explicit SerialBatchSearcher(std::unique_ptr<Searcher> searcher) : searcher_(std::move(searcher)) {}

  BatchHits search(std::span<const SmallJob> jobs, Form form, const std::stop_token& stop) override {
    BatchHits found;
    for (std::uint32_t index = 0; index < jobs.size() && !stop.stop_requested(); ++index) {
      const SmallJob& job = jobs[index];
      const std::vector<Stretch> stretches = stretches_of(job, form);
      if (stretches.empty()) continue;
      const Task task{.exponent = job.exponent,
                      .bit_lo = bit_length(candidate_of(job.exponent, job.first_k)) - 1,
                      .bit_hi = bit_length(candidate_of(job.exponent, job.last_k)),
                      .witness_bits = job.witness_bits,
                      .k_count = static_cast<double>(job.last_k - job.first_k + 1),
                      .form = form};
      found.kernel = searcher_->begin(task).kernel;
      for (const Hit& hit : searcher_->search(stretches, stop)) found.hits.push_back({index, hit.k, hit.divides});
    }
    return found;
  }

 private:
  std::unique_ptr<Searcher> searcher_;
};

}  // namespace

BatchSearchers batch_searchers_of(const Device& device, int threads) {
  // Each stream's host thread spends about as long on checking hits as it waits for the card.
  constexpr int kStreams = 4;
  BatchSearchers searchers;
  if (runs_kernels(device)) {
    for (int stream = 0; stream < kStreams; ++stream) searchers.push_back(make_gpu_batch_searcher(device));
  } else {
    for (auto& searcher : searchers_of(device, threads)) {
      searchers.push_back(std::make_unique<SerialBatchSearcher>(std::move(searcher)));
    }
  }
  return searchers;
}

}  // namespace tercet::mersenne
