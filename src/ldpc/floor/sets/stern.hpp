// Stern's random search for light codewords.
//
// A trial brings H to systematic form on a random information set, and splits that set in two. It finds each codeword
// with at most two ones in either half (one, in a long code) and none in a window of the other columns, by matching the
// halves' sums on that window.
#pragma once

#include <cstdint>
#include <random>
#include <set>
#include <vector>

#include "ldpc/common/frames.hpp"
#include "tercet/ldpc/sets.hpp"

namespace tercet::ldpc {

/// Whether H is small enough to hold as a dense matrix on every thread: 2^28 entries.
bool fits_stern(const Code& code);

/// The chance that a trial finds a given codeword of this weight, if all information sets were equally likely.
double stern_chance(const Code& code, std::uint32_t weight);

class SternSearch {
 public:
  /// Needs: fits_stern(code).
  explicit SternSearch(Code code);

  /// The orbits of weight up to `max_weight` that one trial meets; only some, if it is stopped or meets very many.
  std::set<SetOrbit> run(std::uint64_t seed, std::uint64_t trial, std::uint32_t max_weight, const StopSignal& stop);

 private:
  // Two places in the order of this trial; zero_place() stands for none.
  struct Pair {
    std::uint32_t first;
    std::uint32_t second;
  };

  void eliminate(const StopSignal& stop);
  void make_keys(std::mt19937_64& random);
  template <class Visit>
  void for_each_pair(std::size_t first, std::size_t end, const Visit& visit) const;
  [[nodiscard]] bool is_light(Pair left, Pair right, std::uint32_t max_weight) const;
  [[nodiscard]] std::vector<std::uint32_t> codeword_of(Pair left, Pair right) const;

  [[nodiscard]] std::uint32_t zero_place() const { return static_cast<std::uint32_t>(order_.size()); }
  [[nodiscard]] bool has_one(std::uint32_t place, std::uint32_t row) const;

  Code code_;
  std::size_t words_;                        // of a column
  std::vector<std::uint32_t> order_;         // the column at each place
  std::vector<std::uint64_t> matrix_;        // by place, and then a column of zeros
  std::vector<std::uint32_t> pivot_rows_;    // as many as the rank
  std::vector<std::uint32_t> pivot_of_row_;  // a column
  std::vector<std::uint32_t> information_;   // places
  std::vector<std::uint32_t> keys_;          // by place: its ones in the window
  std::vector<std::uint32_t> key_starts_;    // in left_pairs_
  std::vector<Pair> left_pairs_;             // by key
};

}  // namespace tercet::ldpc
