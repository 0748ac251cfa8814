#include "mersenne/sweep/batch_worker.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <utility>

#include "mersenne/numbers.hpp"
#include "mersenne/search/witnesses.hpp"

namespace tercet::mersenne {
namespace {

class BatchWorker : public Worker {
 public:
  explicit BatchWorker(std::unique_ptr<BatchSearcher> searcher) : searcher_(std::move(searcher)) {}

  Grain begin(std::string_view task) override {
    order_.read(task);
    return {.least = 1, .most = 8192};
  }

  Bytes run(PieceRange pieces, const std::stop_token& stop) override {
    BatchFindings findings;
    std::vector<SmallJob> jobs;
    for (std::uint64_t piece = pieces.first; piece < pieces.end; ++piece) jobs.push_back(plan(piece, findings));

    BatchHits found = searcher_->search(jobs, order_.sweep.form, stop);
    findings.kernel = found.kernel.empty() ? "none" : found.kernel;
    const auto place_of = [](const BatchHit& hit) { return std::pair(hit.job, hit.k); };
    std::ranges::sort(found.hits, {}, place_of);
    for (auto hit = found.hits.begin(); hit != found.hits.end() && findings.false_hits.empty(); ++hit) {
      const bool is_repeated = hit != found.hits.begin() && place_of(hit[-1]) == place_of(*hit);
      if (is_repeated || !file_hit(*hit, jobs.at(hit->job), findings)) findings.false_hits.push_back(*hit);
    }
    return findings.to_bytes();
  }

 private:
  // Notes the job's witness test in the findings.
  SmallJob plan(std::uint64_t piece, BatchFindings& findings) const {
    // A witness takes the host as long to check as a large GPU needs for some 2^21 values of k.
    constexpr double kKPerWitness = 1 << 22;
    const std::uint64_t exponent = order_.exponents[piece];
    const KRange range = unchecked_k_range(order_.sweep.job(exponent));
    const auto size = static_cast<double>(size_of(range));
    assert(size == 0 || range.last <= kMaxSmallK);

    // Half of the candidates are searched, by their rest mod 8, and being odd they are prime twice as often as other
    // numbers. That holds only where each class has its share.
    int bits = 0;
    if (order_.witnesses != 0 && exponent >= kLeastAuditedExponent && size >= kClassCount) {
      const double primes = size * mean_prime_density(exponent, static_cast<double>(range.first), size - 1);
      bits =
          witness_bits_for(primes, order_.witnesses ? *order_.witnesses : std::clamp(size / kKPerWitness, 0.25, 64.0));
      findings.expected_witnesses += std::ldexp(primes, -bits);
    }
    findings.witness_bits.push_back(bits);
    if (size == 0) return {exponent};
    return {exponent, static_cast<std::uint32_t>(range.first), static_cast<std::uint32_t>(range.last),
            bits == 0 ? kMaxWitnessBits : bits};
  }

  // False if the hit is not what the device says it is. A composite divisor's primes in the range are hits themselves.
  bool file_hit(const BatchHit& hit, const SmallJob& job, BatchFindings& findings) const {
    if (hit.k < job.first_k || hit.k > job.last_k) return false;
    const Uint128 candidate = candidate_of(job.exponent, hit.k);
    const Uint128 residue = exact_residue(job.exponent, candidate, order_.sweep.form);
    if (hit.divides != (residue == 1) || !passes_witness_test(residue, job.witness_bits)) return false;
    if ((hit.divides || findings.witness_bits[hit.job] != 0) && is_prime(candidate)) findings.hits.push_back(hit);
    return true;
  }

  std::unique_ptr<BatchSearcher> searcher_;
  BatchOrder order_;
};

}  // namespace

WorkerFactory batch_workers(BatchSearcherFactory make) {
  return [make = std::move(make)](const Device& device, int threads) {
    Workers workers;
    for (auto& searcher : make(device, threads)) workers.push_back(std::make_unique<BatchWorker>(std::move(searcher)));
    return workers;
  };
}

RemoteKind remote_batch_workers() {
  return {"mersenne-sweep", [](std::string_view /*setup*/) { return batch_workers(); }};
}

}  // namespace tercet::mersenne
