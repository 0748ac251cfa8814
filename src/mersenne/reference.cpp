#include "mersenne/reference.hpp"

#include <algorithm>

#include "mersenne/numbers.hpp"
#include "runtime/text.hpp"

namespace tercet::mersenne {
namespace {

// x * x mod q by long multiplication, in digits as wide as 128 bits leave room for.  Needs: x < q < 2^q_bits <= 2^120.
u128 schoolbook_square(u128 x, u128 q, int q_bits) {
  const int digit_bits = 127 - q_bits;
  const u128 digit_mask = (u128{1} << digit_bits) - 1;
  u128 square = 0;
  for (int shift = (q_bits - 1) / digit_bits * digit_bits; shift >= 0; shift -= digit_bits) {
    square = ((square << digit_bits) + x * ((x >> shift) & digit_mask)) % q;  // each term is below 2^127
  }
  return square;
}

class ReferenceSearcher : public Searcher {
 public:
  Approach begin(const Task& task) override {
    if (!task.kernel.empty() && task.kernel != "reference") {
      throw UsageError("the reference device has no kernel " + excerpt(task.kernel));
    }
    task_ = task;
    return {"reference", "schoolbook powering, no sieve", 10'000, 2e6};
  }

  std::vector<Hit> search(std::span<const Stretch> stretches, const std::stop_token& stop) override {
    const u128 low_bits = (u128{1} << task_.witness_bits) - 1;
    std::vector<Hit> hits;
    for (const Stretch& stretch : stretches) {
      for (std::uint64_t row = 0; row < stretch.count && !stop.stop_requested(); ++row) {
        const u128 k = stretch.first_k + u128{row} * kClassStride;
        const u128 candidate = candidate_of(task_.exponent, k);
        const u128 power = reference_residue(task_.exponent, candidate);
        const u128 residue = task_.form == Form::wagstaff ? candidate - power : power;
        if (((residue - 1) & low_bits) == 0) hits.push_back({k, residue == 1});
      }
    }
    std::ranges::sort(hits, {}, &Hit::k);
    return hits;
  }

 private:
  Task task_;
};

}  // namespace

u128 reference_residue(std::uint64_t exponent, u128 candidate) {
  const int candidate_bits = bit_length(candidate);
  u128 residue = 1;
  for (int bit = bit_length(exponent) - 1; bit >= 0; --bit) {
    residue = schoolbook_square(residue, candidate, candidate_bits);
    if (((exponent >> bit) & 1) != 0) residue = (residue + (residue & 1) * candidate) / 2;  // halve modulo q
  }
  return residue;
}

std::unique_ptr<Searcher> make_reference_searcher() { return std::make_unique<ReferenceSearcher>(); }

}  // namespace tercet::mersenne
