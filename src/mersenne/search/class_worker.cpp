#include "mersenne/search/class_worker.hpp"

#include <algorithm>
#include <utility>

#include "mersenne/numbers.hpp"
#include "mersenne/reference.hpp"
#include "mersenne/search/witnesses.hpp"
#include "runtime/rounding.hpp"

namespace tercet::mersenne {
namespace {

// Needs: one stretch to a class, by rising class.
bool lies_in(const std::vector<Stretch>& stretches, Uint128 k) {
  const auto found =
      std::ranges::lower_bound(stretches, class_of(k), {}, [](const Stretch& one) { return class_of(one.first_k); });
  return found != stretches.end() && class_of(found->first_k) == class_of(k) && k >= found->first_k &&
         (k - found->first_k) / kClassCount < found->count;
}

class ClassWorker : public Worker {
 public:
  explicit ClassWorker(std::unique_ptr<Searcher> searcher) : searcher_(std::move(searcher)) {}

  Grain begin(std::string_view task) override {
    order_.read(task);
    layout_ = std::make_unique<Layout>(order_.exponent, order_.range, order_.taken_over, order_.form);
    approach_ = searcher_->begin({.exponent = order_.exponent,
                                  .bit_lo = bit_length(candidate_of(order_.exponent, order_.range.first)) - 1,
                                  .bit_hi = bit_length(candidate_of(order_.exponent, order_.range.last)),
                                  .witness_bits = tested_bits(),
                                  .kernel = order_.kernel,
                                  .k_count = static_cast<double>(size_of(order_.range)),
                                  .form = order_.form});
    const auto piece_rows = static_cast<std::uint64_t>(std::min<Uint128>(layout_->rows(), Layout::kPieceRows));
    const std::uint64_t least = std::max<std::uint64_t>(divide_up(approach_.least_count, piece_rows), 1);
    // A short job goes in small calls, so that checking the hits of one overlaps the search of the next.
    const bool is_short = static_cast<double>(size_of(order_.range)) < approach_.count_per_second;
    return {.least = least, .most = is_short ? least : least << 20, .seconds = approach_.call_seconds};
  }

  Bytes run(PieceRange pieces, const std::stop_token& stop) override {
    const std::vector<Stretch> stretches =
        layout_->stretches(order_.first_piece + pieces.first, order_.first_piece + pieces.end);
    Findings findings;
    findings.kernel = approach_.kernel;
    findings.approach = approach_.description;
    if (stretches.empty()) return findings.to_bytes();

    Uint128 previous_k = 0;
    for (const Hit& hit : searcher_->search(stretches, stop)) {
      if (hit.k <= previous_k || !lies_in(stretches, hit.k) || !file_hit(hit, findings)) {
        findings.false_hits.push_back(hit.k);
        break;
      }
      previous_k = hit.k;
    }
    return findings.to_bytes();
  }

 private:
  [[nodiscard]] int tested_bits() const { return order_.witness_bits == 0 ? kMaxWitnessBits : order_.witness_bits; }

  // False if the hit is not what the device says it is.
  bool file_hit(const Hit& hit, Findings& findings) const {
    const Uint128 candidate = candidate_of(order_.exponent, hit.k);
    const Uint128 residue = exact_residue(order_.exponent, candidate, order_.form);
    if (residue == 1) {
      findings.divisors.push_back(hit.k);
    } else if (hit.divides || !passes_witness_test(residue, tested_bits())) {
      return false;
    } else if (order_.witness_bits != 0 && is_prime_candidate(order_.exponent, hit.k)) {
      findings.witnesses.push_back(hit.k);  // which composites are hits depends on the sieve; which primes does not
    }
    return true;
  }

  std::unique_ptr<Searcher> searcher_;
  Order order_;
  std::unique_ptr<Layout> layout_;
  Approach approach_;
};

}  // namespace

std::vector<std::unique_ptr<Searcher>> searchers_of(const Device& device, int threads) {
  if (device.backend != Backend::reference) return make_searchers(device, threads);
  std::vector<std::unique_ptr<Searcher>> searchers(threads);
  std::ranges::generate(searchers, make_reference_searcher);
  return searchers;
}

WorkerFactory class_workers(SearcherFactory make) {
  return [make = std::move(make)](const Device& device, int threads) {
    Workers workers;
    for (auto& searcher : make(device, threads)) workers.push_back(std::make_unique<ClassWorker>(std::move(searcher)));
    return workers;
  };
}

RemoteKind remote_class_workers() {
  return {"mersenne", [](std::string_view /*setup*/) { return class_workers(); }};
}

}  // namespace tercet::mersenne
