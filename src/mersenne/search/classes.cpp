#include "mersenne/search/classes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "mersenne/numbers.hpp"
#include "runtime/rounding.hpp"

namespace tercet::mersenne {
namespace {

// The largest k with 2kp + 1 < 2^bits.
Uint128 last_k_below(std::uint64_t exponent, int bits) {
  return bits < 1 ? 0 : ((Uint128{1} << (bits - 1)) - 1) / exponent;
}

// GIMPS's credit for the level that ends at 2^bits.
double level_ghz_days(std::uint64_t exponent, int bits) {
  double scale = 0.016968;
  if (bits <= 64) scale = bits <= 62 ? 0.011160 : 0.017832;
  return std::ldexp(scale, bits - 48) * 1680 / static_cast<double>(exponent);
}

}  // namespace

void check_job(const Job& job) {
  if (!is_prime(job.exponent)) {
    throw UsageError(fmt::format("the exponent {} is {}: Tercet looks for factors only where p is prime", job.exponent,
                                 job.exponent < 2 ? "not prime" : "composite, not prime"));
  }
  if (job.form == Form::wagstaff && job.exponent == 2) throw UsageError("a Wagstaff number needs an odd exponent");
  check_ranges(job);
}

void check_ranges(const Job& job) {
  if (job.bit_lo < 0 || job.bit_hi > kMaxFactorBits) {
    throw UsageError(fmt::format("the bit range {} to {} is outside the limits, 0 to {} bits", job.bit_lo, job.bit_hi,
                                 kMaxFactorBits));
  }
  if (job.bit_lo >= job.bit_hi) {
    throw UsageError(fmt::format("the bit range {} to {} is empty: the upper limit must be above the lower", job.bit_lo,
                                 job.bit_hi));
  }
  if (job.k_range && job.k_range->first > job.k_range->last) {
    throw UsageError("the range of k is empty: its first value is above its last");
  }
}

KRange unchecked_k_range(const Job& job) {
  KRange range{last_k_below(job.exponent, job.bit_lo) + 1, last_k_below(job.exponent, job.bit_hi)};
  if (job.exponent <= kMaxFactorBits + 1) {
    // The number is itself of the form 2kp + 1 (but for 3), and neither it nor anything above is a proper factor.
    const Uint128 power = Uint128{1} << job.exponent;
    const Uint128 number = job.form == Form::wagstaff ? (power + 1) / 3 : power - 1;
    range.last = std::min(range.last, k_of(job.exponent, number - 2));
  }
  if (job.k_range) range = {std::max(range.first, job.k_range->first), std::min(range.last, job.k_range->last)};
  return range;
}

KRange k_range_of(const Job& job) {
  check_job(job);
  return unchecked_k_range(job);
}

bool covers_bit_range(const Job& job) {
  if (!job.k_range) return true;
  Job whole = job;
  whole.k_range.reset();
  return size_of(unchecked_k_range(job)) == size_of(unchecked_k_range(whole));
}

double unchecked_ghz_days(const Job& job) {
  const KRange range = unchecked_k_range(job);
  double sum = 0;
  Uint128 last_k = last_k_below(job.exponent, job.bit_hi);
  for (int bits = job.bit_hi; bits > job.bit_lo && last_k >= range.first; --bits) {
    const KRange level{last_k / 2 + 1, last_k};  // last_k / 2 is last_k_below(bits - 1)
    const Uint128 covered = size_of({std::max(level.first, range.first), std::min(level.last, range.last)});
    const double share =
        covered == size_of(level) ? 1 : static_cast<double>(covered) / static_cast<double>(size_of(level));
    sum += level_ghz_days(job.exponent, bits) * share;
    last_k /= 2;
  }
  return sum;
}

double ghz_days(const Job& job) {
  check_job(job);
  return unchecked_ghz_days(job);
}

bool is_kept_class(std::uint64_t exponent, Form form, std::uint32_t class_number) {
  constexpr std::uint32_t kModulus = 2 * kClassCount;  // 8 * 3 * 5 * 7 * 11
  const std::uint32_t q = class_number * static_cast<std::uint32_t>(2 * (exponent % kModulus)) + 1;
  // These four primes divide only the numbers that they are: 7 = 2^3 - 1, 3 = (2^3 + 1) / 3 and 11 = (2^5 + 1) / 3.
  return (q % 8 == 1 || q % 8 == other_rest_mod_8(form)) && q % 3 != 0 && q % 5 != 0 && q % 7 != 0 && q % 11 != 0;
}

std::vector<std::uint32_t> kept_classes(std::uint64_t exponent, Form form) {
  std::vector<std::uint32_t> classes;
  for (std::uint32_t number = 0; number < kClassCount; ++number) {
    if (is_kept_class(exponent, form, number)) classes.push_back(number);
  }
  return classes;
}

Layout::Layout(std::uint64_t exponent, const KRange& range, const TakenOver& taken_over, Form form)
    : exponent_(exponent),
      range_(range),
      classes_(kept_classes(exponent, form)),
      classes_taken_over_(std::erase_if(classes_, [&](std::uint32_t number) { return taken_over.contains(number); })),
      origin_(range.first - class_of(range.first)),
      rows_(size_of(range) == 0 ? 0 : (range.last - origin_) / kClassCount + 1),
      pieces_per_class_(divide_up(rows_, kPieceRows)) {}

Uint128 Layout::piece_at(const Position& position) const {
  const auto column = std::ranges::lower_bound(classes_, position.class_number);
  const Uint128 top = static_cast<Uint128>(column - classes_.begin()) * pieces_per_class_;
  const bool is_kept = column != classes_.end() && *column == position.class_number;
  return is_kept ? top + std::min(position.row / kPieceRows, pieces_per_class_) : top;
}

Position Layout::start_of(Uint128 piece) const {
  if (piece >= piece_count()) return {kClassCount, 0};
  return {classes_[static_cast<std::size_t>(piece / pieces_per_class_)], piece % pieces_per_class_ * kPieceRows};
}

template <class Visit>
void Layout::for_each_part(Uint128 first, Uint128 end, const Visit& visit) const {
  for (Uint128 piece = first; piece < end;) {
    const Position start = start_of(piece);
    const Uint128 pieces = std::min(end - piece, pieces_per_class_ - start.row / kPieceRows);
    const Uint128 top = origin_ + start.class_number;
    const Uint128 first_row = std::max<Uint128>(start.row, top < range_.first ? 1 : 0);
    const Uint128 class_rows = top > range_.last ? 0 : (range_.last - top) / kClassCount + 1;
    const Uint128 end_row = std::min(start.row + pieces * kPieceRows, class_rows);
    if (first_row < end_row) visit(top + first_row * kClassCount, end_row - first_row);
    piece += pieces;
  }
}

std::vector<Stretch> Layout::stretches(Uint128 first, Uint128 end) const {
  std::vector<Stretch> result;
  for_each_part(first, end, [&](Uint128 first_k, Uint128 count) {
    result.push_back({first_k, static_cast<std::uint64_t>(count)});
  });
  return result;
}

double Layout::expected_primes(Uint128 first, Uint128 end) const {
  // No candidate of a kept class is a multiple of 2, 3, 5, 7, 11 or p, which makes primes so much more common.
  const double enrichment = 2.0 * 3 / 2 * 5 / 4 * 7 / 6 * 11 / 10 / (1 - 1 / static_cast<double>(exponent_));
  double sum = 0;
  for_each_part(first, end, [&](Uint128 first_k, Uint128 count) {
    const auto candidates = static_cast<double>(count);
    sum += candidates * mean_prime_density(exponent_, static_cast<double>(first_k), (candidates - 1) * kClassCount);
  });
  return sum * enrichment;
}

double mean_prime_density(std::uint64_t exponent, double first_k, double span) {
  // The midpoint rule. 1 / ln q is convex, so it errs low: by under 0.3% even for a range that starts at k = 1.
  const int points = span < 2 * first_k ? 2 : 8;
  double sum = 0;
  for (int point = 0; point < points; ++point) {
    sum += 1 / std::log(2 * static_cast<double>(exponent) * (first_k + span * (point + 0.5) / points) + 1);
  }
  return sum / points;
}

}  // namespace tercet::mersenne
