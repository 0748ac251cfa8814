#include "mersenne/audit/audit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <utility>

#include "mersenne/numbers.hpp"
#include "mersenne/search/witnesses.hpp"
#include "runtime/rounding.hpp"

namespace tercet::mersenne {
namespace {

// For each of three tests: the count, the spread over classes, and the spread over k.
constexpr double kFalseAlarmsPerTest = 3e-7;
constexpr std::size_t kSpreadCells = 96;

bool is_too_few(double count, double mean, double tries = 1) {
  return shortfall(count, mean) > std::log(tries / kFalseAlarmsPerTest);
}

// A run of classes, or a band of k, from `first` to `last`.
struct Cell {
  Uint128 first = 0;
  Uint128 last = 0;
  double mean = 0;
  double count = 0;
};

// Looks at every run of neighbouring cells, and tells of the one that lacks most, if it lacks too much.
void check_spread(const std::vector<Cell>& cells, std::string_view what, Verification& verification) {
  Cell worst;
  double worst_shortfall = 0;
  for (auto first = cells.begin(); first != cells.end(); ++first) {
    Cell run{.first = first->first};
    for (auto last = first; last != cells.end(); ++last) {
      run = {run.first, last->last, run.mean + last->mean, run.count + last->count};
      if (const double lack = shortfall(run.count, run.mean); lack > worst_shortfall) {
        worst = run;
        worst_shortfall = lack;
      }
    }
  }
  const auto cell_count = static_cast<double>(cells.size());
  if (cells.empty() || !is_too_few(worst.count, worst.mean, cell_count * (cell_count + 1) / 2)) return;
  add_problem(verification, fmt::format("uneven spread: {} {} to {} have {} witnesses, where {:.0f} are expected", what,
                                        worst.first, worst.last, worst.count, worst.mean));
}

// Needs: the value is in one of the cells.
void count_in(std::vector<Cell>& cells, Uint128 value) {
  ++std::ranges::lower_bound(cells, value, {}, &Cell::last)->count;
}

class RecordCheck {
 public:
  explicit RecordCheck(const AuditRecord& record)
      : record_(record),
        audit_(record.audit),
        layout_(record.job, audit_.taken_over),
        classes_(audited_classes(record)) {}

  Verification run() && {
    result_.job = record_.job;
    result_.verdict = Verdict::passed;
    result_.factor_count = record_.factors.size();
    result_.classes_taken_over = static_cast<std::uint32_t>(layout_.classes_taken_over());
    check_factors();
    const std::vector<Uint128> witnesses = true_witnesses();
    result_.witness_count = witnesses.size();
    if (audit_.witness_bits != 0 && record_.job.exponent >= kLeastAuditedExponent) check_statistics(witnesses);
    if (result_.verdict == Verdict::failed) return std::move(result_);

    if (!is_too_few(0, result_.expected_witnesses)) {
      result_.verdict = Verdict::not_audited;  // even an empty list would have passed
    } else if (result_.classes_taken_over > 0) {
      result_.verdict = Verdict::partly_audited;
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool in_range(Uint128 k) const { return k >= layout_.range().first && k <= layout_.range().last; }

  void check_factors() {
    const std::uint64_t exponent = record_.job.exponent;
    for (const Uint128 factor : record_.factors) {
      if (!is_divisor(record_.job, factor)) {
        add_problem(result_, fmt::format("{} is not a factor", factor));
      } else if (!is_prime(factor) || !in_range(k_of(exponent, factor))) {
        add_problem(result_, fmt::format("the divisor {} is not a prime of the range", factor));
      }
    }
    if (record_.factors.empty() && layout_.piece_at({audit_.end_class, 0}) < layout_.piece_count()) {
      add_problem(result_, fmt::format("the search ends at class {} without a factor", audit_.end_class));
    }
  }

  [[nodiscard]] const char* flaw_of(Uint128 k) const {
    if (!in_range(k) || !std::ranges::binary_search(classes_, class_of(k))) return "is outside the audited range";
    const Uint128 candidate = candidate_of(record_.job.exponent, k);
    const Uint128 residue = exact_residue(record_.job.exponent, candidate, record_.job.form);
    if (residue == 1) return "is a divisor";
    if (audit_.witness_bits == 0 || !passes_witness_test(residue, audit_.witness_bits)) return "is false";
    return is_prime(candidate) ? nullptr : "is not prime";
  }

  std::vector<Uint128> true_witnesses() {
    std::vector<Uint128> witnesses;
    for (const Uint128 k : audit_.witnesses) {
      const char* flaw = flaw_of(k);
      if (flaw == nullptr && !witnesses.empty() && k <= witnesses.back()) flaw = "is repeated or out of order";
      if (flaw == nullptr) {
        witnesses.push_back(k);
      } else {
        add_problem(result_, fmt::format("the witness k = {} {}", k, flaw));
      }
    }
    return witnesses;
  }

  void check_statistics(const std::vector<Uint128>& witnesses) {
    const double mean = expected_witnesses(layout_, audit_.witness_bits, 0, layout_.piece_at({audit_.end_class, 0}));
    result_.expected_witnesses = mean;
    if (is_too_few(static_cast<double>(witnesses.size()), mean)) {
      add_problem(result_, fmt::format("too few witnesses: {}, where {:.0f} are expected", witnesses.size(), mean));
    }
    std::vector<Cell> runs = class_runs();
    std::vector<Cell> bands = k_bands(mean);
    for (const Uint128 k : witnesses) {
      count_in(runs, class_of(k));
      count_in(bands, k);
    }
    check_spread(runs, "classes", result_);
    check_spread(bands, "the values of k from", result_);
  }

  [[nodiscard]] std::vector<Cell> class_runs() const {
    const std::size_t step = divide_up(classes_.size(), kSpreadCells);
    std::vector<Cell> runs;
    for (std::size_t index = 0; index < classes_.size(); index += step) {
      const std::uint32_t first = classes_[index];
      const std::uint32_t last = classes_[std::min(index + step, classes_.size()) - 1];
      runs.push_back({first, last,
                      expected_witnesses(layout_, audit_.witness_bits, layout_.piece_at({first, 0}),
                                         layout_.piece_at({last + 1, 0}))});
    }
    return runs;
  }

  // Bands are whole rows, or nearly, so that each has its share of every class.
  [[nodiscard]] std::vector<Cell> k_bands(double mean) const {
    constexpr Uint128 kLeastRows = 64;
    const KRange& range = layout_.range();
    const Uint128 width = std::max(layout_.rows() / kSpreadCells + 1, kLeastRows) * kClassCount;
    std::vector<Cell> bands;
    double total = 0;
    for (Uint128 first = range.first; first <= range.last; first += width) {
      const Uint128 last = std::min(first + width - 1, range.last);
      const auto span = static_cast<double>(last - first + 1);
      bands.push_back({first, last, span * mean_prime_density(record_.job.exponent, static_cast<double>(first), span)});
      total += bands.back().mean;
    }
    for (Cell& band : bands) band.mean *= mean / total;
    return bands;
  }

  const AuditRecord& record_;
  const Audit& audit_;
  Layout layout_;
  std::vector<std::uint32_t> classes_;
  Verification result_;
};

// Tells of each value that is in only one of the two.
void compare_lists(const std::set<Uint128>& recorded, const std::set<Uint128>& found, std::string_view what,
                   Verification& verification) {
  for (const Uint128 value : found) {
    if (!recorded.contains(value)) add_problem(verification, fmt::format("the record lacks {}{}", what, value));
  }
  for (const Uint128 value : recorded) {
    if (!found.contains(value)) add_problem(verification, fmt::format("the second search lacks {}{}", what, value));
  }
}

}  // namespace

std::string_view verdict_name(Verdict verdict) {
  constexpr std::array kNames{"passed", "partly audited", "not audited", "failed"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

void add_problem(Verification& verification, std::string problem) {
  constexpr std::size_t kMostProblems = 10;
  verification.verdict = Verdict::failed;
  if (verification.problems.size() < kMostProblems) verification.problems.push_back(std::move(problem));
}

std::vector<std::uint32_t> audited_classes(const AuditRecord& record) {
  std::vector<std::uint32_t> classes = kept_classes(record.job.exponent, record.job.form);
  std::erase_if(classes, [&audit = record.audit](std::uint32_t number) {
    return number >= audit.end_class || audit.taken_over.contains(number);
  });
  return classes;
}

Verification check_record(const AuditRecord& record) { return RecordCheck(record).run(); }

void rerun_classes(const AuditRecord& record, const std::vector<std::uint32_t>& classes, Search& search,
                   const std::string& kernel, Verification& verification) {
  const std::uint64_t exponent = record.job.exponent;
  const auto chosen = [&](Uint128 k) { return std::ranges::binary_search(classes, class_of(k)); };
  std::set<Uint128> found_factors;
  std::set<Uint128> found_witnesses;
  const std::vector<std::uint32_t> kept = kept_classes(exponent, record.job.form);
  for (auto first = std::ranges::find_if(kept, chosen); first != kept.end();) {
    const auto end = std::find_if_not(first, kept.end(), chosen);
    SearchState state;
    state.job = record.job;
    state.witness_bits = record.audit.witness_bits;
    state.taken_over = {kClassCount, *first};
    SearchPlan plan;
    plan.kernel = kernel;
    plan.end_class = *std::prev(end) + 1;
    if (!search.run(state, plan)) throw Cancelled();
    found_factors.merge(state.factors);
    found_witnesses.merge(state.witnesses);
    first = std::find_if(end, kept.end(), chosen);
  }

  std::set<Uint128> factors(record.factors.begin(), record.factors.end());
  std::set<Uint128> witnesses(record.audit.witnesses.begin(), record.audit.witnesses.end());
  for (auto* list : {&factors, &found_factors})
    std::erase_if(*list, [&](Uint128 q) { return !chosen(k_of(exponent, q)); });
  std::erase_if(witnesses, std::not_fn(chosen));
  compare_lists(factors, found_factors, "the factor ", verification);
  compare_lists(witnesses, found_witnesses, "the witness k = ", verification);
  verification.classes_rerun = static_cast<std::uint32_t>(classes.size());
}

}  // namespace tercet::mersenne
