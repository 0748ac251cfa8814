#include "ldpc/floor/sets/stern.hpp"

#include <algorithm>
#include <bit>
#include <cassert>
#include <cmath>
#include <numeric>
#include <utility>

#include "ldpc/floor/sets/orbits.hpp"

namespace tercet::ldpc {
namespace {

constexpr std::size_t kMaxColumnsPerTrial = 1 << 20;

struct SternShape {
  std::uint32_t ones_per_half;
  std::uint32_t window;
};

// The window is as wide as leaves about one match for each pair. Two million pairs, at k = 4096, take 24 MiB.
SternShape stern_shape(const Code& code) {
  const std::uint64_t half = code.k() / 2;
  const std::uint32_t ones = code.k() <= 4096 ? 2 : 1;
  const std::uint64_t pairs = ones == 2 ? half * (half + 1) / 2 : half;
  return {ones, std::min(static_cast<std::uint32_t>(std::bit_width(pairs)), (code.n() - code.k()) / 2)};
}

double log_binomial(std::uint32_t n, std::uint32_t k) {
  double sum = 0;
  for (std::uint32_t i = 0; i < k; ++i) sum += std::log((n - i) / (i + 1.0));
  return sum;
}

// Unlike std::shuffle, the same with every standard library.
void shuffle_portably(std::vector<std::uint32_t>& values, std::mt19937_64& random) {
  for (std::size_t i = values.size(); i > 1; --i) std::swap(values[i - 1], values[random() % i]);
}

}  // namespace

bool fits_stern(const Code& code) {
  return std::uint64_t{code.n()} * std::max(code.m(), 1024U) <= 1 << 28 && code.has_encoder();
}

double stern_chance(const Code& code, std::uint32_t weight) {
  const SternShape shape = stern_shape(code);
  const std::uint32_t left = code.k() / 2;
  const std::uint32_t right = code.k() - left;
  const std::uint32_t rest = code.n() - code.k() - shape.window;
  double chance = 0;
  for (std::uint32_t i = 0; i <= std::min(shape.ones_per_half, left); ++i) {
    for (std::uint32_t j = 0; j <= std::min(shape.ones_per_half, right); ++j) {
      if (i + j == 0 || i + j > weight || weight - i - j > rest) continue;
      chance += std::exp(log_binomial(left, i) + log_binomial(right, j) + log_binomial(rest, weight - i - j) -
                         log_binomial(code.n(), weight));
    }
  }
  return chance;
}

SternSearch::SternSearch(Code code)
    : code_(std::move(code)), words_((code_.m() + 63) / 64), order_(code_.n()), pivot_of_row_(code_.m()) {
  assert(fits_stern(code_));
}

bool SternSearch::has_one(std::uint32_t place, std::uint32_t row) const {
  return (matrix_[place * words_ + row / 64] >> row % 64 & 1) != 0;
}

// Gauss-Jordan. Afterwards a column of the information set is the sum of the pivots of the rows where it has ones.
void SternSearch::eliminate(const StopSignal& stop) {
  const std::uint32_t n = zero_place();
  const std::size_t words = words_;
  matrix_.assign((n + 1) * words, 0);
  for (std::uint32_t place = 0; place < n; ++place) {
    for (const std::uint32_t row : code_.column(order_[place])) matrix_[place * words + row / 64] |= 1ULL << row % 64;
  }
  pivot_rows_.clear();
  information_.clear();
  std::vector<std::uint64_t> used_rows(words);
  std::vector<std::uint32_t> holders(n);
  for (std::uint32_t place = 0; place < n; ++place) {
    if (place % 64 == 0 && stop.is_set()) return;
    std::uint64_t* const pivot = &matrix_[place * words];
    std::size_t word = 0;
    while (word < words && (pivot[word] & ~used_rows[word]) == 0) ++word;
    if (word == words) {
      information_.push_back(place);
      continue;
    }
    const int bit = std::countr_zero(pivot[word] & ~used_rows[word]);
    used_rows[word] |= 1ULL << bit;
    pivot[word] ^= 1ULL << bit;
    pivot_rows_.push_back(static_cast<std::uint32_t>(word * 64 + bit));
    pivot_of_row_[pivot_rows_.back()] = order_[place];
    // Earlier columns have no one in this row. The later ones that do are listed first, to spare a random branch.
    std::size_t count = 0;
    for (std::uint32_t later = place + 1; later < n; ++later) {
      holders[count] = later;
      count += matrix_[later * words + word] >> bit & 1;
    }
    for (std::size_t holder = 0; holder < count; ++holder) {
      std::uint64_t* const column = &matrix_[holders[holder] * words];
      for (std::size_t i = 0; i < words; ++i) column[i] ^= pivot[i];
    }
  }
}

void SternSearch::make_keys(std::mt19937_64& random) {
  const std::uint32_t window = stern_shape(code_).window;
  shuffle_portably(pivot_rows_, random);
  keys_.assign(order_.size() + 1, 0);
  for (const std::uint32_t place : information_) {
    for (std::uint32_t i = 0; i < window; ++i) keys_[place] |= (has_one(place, pivot_rows_[i]) ? 1U : 0U) << i;
  }
  key_starts_.assign((std::size_t{1} << window) + 1, 0);
}

// Every choice of up to ones_per_half among information_[first .. end), with its key.
template <class Visit>
void SternSearch::for_each_pair(std::size_t first, std::size_t end, const Visit& visit) const {
  const bool takes_two = stern_shape(code_).ones_per_half == 2;
  visit(Pair{zero_place(), zero_place()}, 0);
  for (std::size_t i = first; i < end; ++i) {
    const std::uint32_t place = information_[i];
    visit(Pair{place, zero_place()}, keys_[place]);
    for (std::size_t j = first; takes_two && j < i; ++j) {
      visit(Pair{place, information_[j]}, keys_[place] ^ keys_[information_[j]]);
    }
  }
}

// Leaves out the pairs' own ones.
inline bool SternSearch::is_light(Pair left, Pair right, std::uint32_t max_weight) const {
  std::uint32_t weight = 0;
  for (std::size_t i = 0; i < words_ && weight < max_weight; ++i) {
    weight += std::popcount(matrix_[left.first * words_ + i] ^ matrix_[left.second * words_ + i] ^
                            matrix_[right.first * words_ + i] ^ matrix_[right.second * words_ + i]);
  }
  return weight < max_weight;
}

std::vector<std::uint32_t> SternSearch::codeword_of(Pair left, Pair right) const {
  const auto places = {left.first, left.second, right.first, right.second};
  std::vector<std::uint32_t> columns;
  for (const std::uint32_t place : places) {
    if (place != zero_place()) columns.push_back(order_[place]);
  }
  for (std::size_t i = 0; i < words_; ++i) {
    std::uint64_t sum = 0;
    for (const std::uint32_t place : places) sum ^= matrix_[place * words_ + i];
    for (; sum != 0; sum &= sum - 1) columns.push_back(pivot_of_row_[i * 64 + std::countr_zero(sum)]);
  }
  return columns;
}

std::set<SetOrbit> SternSearch::run(std::uint64_t seed, std::uint64_t trial, std::uint32_t max_weight,
                                    const StopSignal& stop) {
  std::seed_seq seeds{seed & 0xffffffff, seed >> 32, trial & 0xffffffff, trial >> 32};
  std::mt19937_64 random(seeds);
  std::iota(order_.begin(), order_.end(), 0);
  shuffle_portably(order_, random);
  eliminate(stop);
  if (stop.is_set()) return {};
  assert(information_.size() == code_.k());
  shuffle_portably(information_, random);
  make_keys(random);

  const std::size_t half = information_.size() / 2;
  for_each_pair(0, half, [&](Pair, std::uint32_t key) { ++key_starts_[key]; });
  std::partial_sum(key_starts_.begin(), key_starts_.end(), key_starts_.begin());
  left_pairs_.resize(key_starts_.back());
  for_each_pair(0, half, [&](Pair left, std::uint32_t key) { left_pairs_[--key_starts_[key]] = left; });

  const std::uint32_t z = circulant_size_of(code_);
  std::set<SetOrbit> found;
  std::size_t columns_met = 0;
  std::uint32_t matches = 0;
  bool ends = false;
  for_each_pair(half, information_.size(), [&](Pair right, std::uint32_t key) {
    for (std::uint32_t i = key_starts_[key]; i < key_starts_[key + 1] && !ends; ++i) {
      if (++matches % (1 << 16) == 0) ends = stop.is_set();
      if (!is_light(left_pairs_[i], right, max_weight)) continue;
      const std::vector<std::uint32_t> columns = codeword_of(left_pairs_[i], right);
      if (columns.empty() || columns.size() > max_weight) continue;
      assert(odd_checks(code_, columns).empty());
      found.insert(orbit_of(columns, z));
      columns_met += columns.size();
      ends = ends || columns_met > kMaxColumnsPerTrial;
    }
  });
  return found;
}

}  // namespace tercet::ldpc
