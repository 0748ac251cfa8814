// Lays a job's candidates out as a table: a column for each class that can hold a factor, a row for each 4620 values
// of k. The search goes down one column after another, in numbered pieces that are the same on every device.
#pragma once

#include <cstdint>
#include <vector>

#include "mersenne/backend.hpp"
#include "tercet/mersenne.hpp"

namespace tercet::mersenne {

static_assert(kClassCount == kClassStride);

/// Whether 2kp + 1 can be a factor by its rest mod 8, and is prime to 3, 5, 7 and 11.
bool is_kept_class(std::uint64_t exponent, Form form, std::uint32_t class_number);

/// All such values of k mod 4620; 960 of them if p > 11.
std::vector<std::uint32_t> kept_classes(std::uint64_t exponent, Form form = Form::mersenne);

/// Every factor is 1 mod 8, or this. (2 is a square modulo a factor of 2^p - 1, and -2 modulo one of 2^p + 1.)
inline std::uint32_t other_rest_mod_8(Form form) { return form == Form::wagstaff ? 3 : 7; }

/// What check_job() asks of all but the exponent.
void check_ranges(const Job& job);

/// k_range_of() and ghz_days() without the test for a prime exponent, which takes most of their time.
/// Needs: an exponent above 1, and ranges that pass check_ranges().
KRange unchecked_k_range(const Job& job);
double unchecked_ghz_days(const Job& job);

inline std::uint32_t class_of(Uint128 k) { return static_cast<std::uint32_t>(k % kClassCount); }

inline Uint128 size_of(const KRange& range) { return range.first > range.last ? 0 : range.last - range.first + 1; }

/// Whether the job's k_range, if it has one, leaves out nothing of its bit range.
bool covers_bit_range(const Job& job);

/// A place in the search: all lower classes are done, and so many rows of this one.
struct Position {
  std::uint32_t class_number = 0;  ///< kClassCount at the end.
  Uint128 row = 0;

  auto operator<=>(const Position&) const = default;
};

class Layout {
 public:
  /// A piece takes a core some milliseconds, and the reference half a second. That bounds what a stop loses.
  static constexpr std::uint64_t kPieceRows = 1 << 20;

  /// The classes that were taken over get no column.
  Layout(std::uint64_t exponent, const KRange& range, const TakenOver& taken_over = {}, Form form = Form::mersenne);
  explicit Layout(const Job& job, const TakenOver& taken_over = {})
      : Layout(job.exponent, k_range_of(job), taken_over, job.form) {}

  [[nodiscard]] std::uint64_t exponent() const { return exponent_; }
  [[nodiscard]] const KRange& range() const { return range_; }
  [[nodiscard]] const std::vector<std::uint32_t>& classes() const { return classes_; }
  [[nodiscard]] std::size_t classes_taken_over() const { return classes_taken_over_; }
  /// Row 0 holds range().first. The first and last rows may be partly outside the range.
  [[nodiscard]] Uint128 rows() const { return rows_; }
  [[nodiscard]] Uint128 piece_count() const { return pieces_per_class_ * classes_.size(); }

  /// The piece that holds this position, or the first one after it.
  [[nodiscard]] Uint128 piece_at(const Position& position) const;
  [[nodiscard]] Position start_of(Uint128 piece) const;

  /// The candidates of pieces [first, end): a stretch for each class that has some.  Needs: fewer than 2^44 pieces.
  [[nodiscard]] std::vector<Stretch> stretches(Uint128 first, Uint128 end) const;

  /// How many of the candidates of pieces [first, end) are prime, by the prime number theorem.  Needs: p > 11.
  [[nodiscard]] double expected_primes(Uint128 first, Uint128 end) const;

 private:
  /// Calls visit(first_k, count) for each class's part of these pieces.
  template <class Visit>
  void for_each_part(Uint128 first, Uint128 end, const Visit& visit) const;

  std::uint64_t exponent_;
  KRange range_;
  std::vector<std::uint32_t> classes_;
  std::size_t classes_taken_over_;
  Uint128 origin_;  // the k of row 0 in class 0
  Uint128 rows_;
  Uint128 pieces_per_class_;
};

/// The mean of 1 / ln(2kp + 1) over `span` values of k from `first_k` on.
double mean_prime_density(std::uint64_t exponent, double first_k, double span);

}  // namespace tercet::mersenne
