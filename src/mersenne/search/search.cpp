#include "mersenne/search/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "mersenne/numbers.hpp"
#include "mersenne/search/witnesses.hpp"
#include "mersenne/search/wording.hpp"
#include "runtime/clock.hpp"

namespace tercet::mersenne {

/// One call of Search::run.
class Search::Run {
 public:
  Run(Search& search, SearchState& state, const SearchPlan& plan)
      : search_(search),
        state_(state),
        plan_(plan),
        layout_(state.job, state.taken_over),
        ghz_days_(ghz_days(state.job)),
        job_mean_(mean_witnesses(0, layout_.piece_count())),
        earlier_seconds_(state.seconds),
        start_(layout_.piece_at(state.next)),
        next_(start_),
        end_(layout_.piece_at({plan.end_class, 0})),
        whole_watch_(job_mean_) {}

  bool to_end() {
    constexpr Uint128 kMostPiecesPerTask = Uint128{1} << 62;
    for (const Uint128 factor : state_.factors) consider_ending(factor);
    // A shortage that builds up over many short runs counts too.
    watch(whole_watch_, state_.witnesses.size(), mean_witnesses(0, start_), "earlier runs");

    while (next_ < end_) {
      const Order order{state_.job.exponent, layout_.range(), state_.taken_over, next_,
                        state_.witness_bits, plan_.kernel,    state_.job.form};
      const auto count = static_cast<std::uint64_t>(std::min(end_ - next_, kMostPiecesPerTask));
      const auto combiner = [this](const PieceResult& result) { return combine(result); };
      if (search_.pool_.run(order.to_bytes(), {0, count}, combiner) == Outcome::cancelled) return next_ >= end_;
    }
    state_.next = layout_.start_of(next_);
    return true;
  }

 private:
  [[nodiscard]] double mean_witnesses(Uint128 first, Uint128 end) const {
    return expected_witnesses(layout_, state_.witness_bits, first, end);
  }

  // A job ends only at the end of a class, so that its result does not depend on how the pieces were dealt.
  void consider_ending(Uint128 factor) {
    if (!plan_.ends_job || !plan_.ends_job(factor)) return;
    const Position begun = layout_.start_of(next_);
    const std::uint32_t after_factor = class_of(k_of(state_.job.exponent, factor)) + 1;
    const std::uint32_t after_begun = begun.class_number + (begun.row > 0 ? 1 : 0);
    end_ = std::min(end_, layout_.piece_at({std::max(after_factor, after_begun), 0}));
  }

  [[nodiscard]] bool is_before_end(Uint128 k) const { return layout_.piece_at({class_of(k), 0}) < end_; }

  void watch(WitnessWatch& watch, std::size_t count, double mean, std::string_view device) const {
    if (watch.add(count, mean)) return;
    throw AuditFault(fmt::format("device fault: {} found too few witnesses for {}, and may have missed a factor",
                                 device, number_name(state_.job)));
  }

  void take_divisors(std::vector<Uint128> divisors) {
    std::ranges::sort(divisors, {}, class_of);
    for (const Uint128 k : divisors) {
      if (!is_before_end(k)) break;
      const Uint128 divisor = candidate_of(state_.job.exponent, k);
      for (const Uint128 outside : add_divisor(state_, divisor, search_.execution_.stop)) {
        search_.execution_.say(Severity::detail, fmt::format("a composite divisor of {} has the prime part {}, which "
                                                             "is below the range",
                                                             number_name(state_.job), outside));
      }
      if (state_.factors.contains(divisor)) consider_ending(divisor);
    }
  }

  void take_witnesses(const Findings& findings, const std::string& device, double mean) {
    std::size_t count = 0;
    for (const Uint128 k : findings.witnesses) count += is_before_end(k) && state_.witnesses.insert(k).second ? 1 : 0;
    watch(device_watches_.try_emplace(device, job_mean_).first->second, count, mean, device);
    watch(whole_watch_, count, mean, search_.pool_.description());
  }

  bool combine(const PieceResult& result) {
    Findings findings;
    findings.read(result.bytes);
    const std::string device(result.device);
    if (const std::string approach = device + ": " + findings.approach; search_.told_.insert(approach).second) {
      search_.execution_.say(Severity::detail, approach);
    }

    const std::set<Uint128> earlier_factors = state_.factors;
    take_divisors(findings.divisors);
    if (!findings.false_hits.empty()) {
      throw AuditFault(fmt::format("device fault: {} with kernel {} gave a false witness for {} (k = {})", device,
                                   findings.kernel, number_name(state_.job), findings.false_hits.front()));
    }
    const Uint128 reached = std::min(next_ + result.pieces.size(), end_);
    take_witnesses(findings, device, mean_witnesses(next_, reached));

    next_ = reached;
    state_.next = layout_.start_of(next_);
    state_.seconds = earlier_seconds_ + clock_.seconds();
    state_.kernel = findings.kernel;
    std::vector<Uint128> new_factors;
    std::ranges::set_difference(state_.factors, earlier_factors, std::back_inserter(new_factors));
    report(new_factors);
    return next_ < end_;
  }

  void report(const std::vector<Uint128>& new_factors) {
    constexpr double kSecondsPerDay = 86400;
    const auto classes = static_cast<double>(layout_.classes().size() + layout_.classes_taken_over());
    const double total =
        static_cast<double>(layout_.piece_count()) * classes / static_cast<double>(layout_.classes().size());
    const double taken_over = static_cast<double>(layout_.classes_taken_over()) / classes;
    const double seconds = clock_.seconds();
    // The first result bears the devices' start-up, so later rates are counted from it.
    const double pieces_per_second = static_cast<double>(next_ - pace_start_) / (seconds - pace_start_seconds_);
    if (pace_start_seconds_ == 0) {
      pace_start_ = next_;
      pace_start_seconds_ = seconds;
    }
    const Status status{.job = state_.job,
                        .current_class = state_.next.class_number,
                        .fraction_done = taken_over + static_cast<double>(next_) / total,
                        .seconds = seconds - pace_start_seconds_,
                        .ghz_days_per_day = ghz_days_ * pieces_per_second / total * kSecondsPerDay,
                        .seconds_left = static_cast<double>(end_ - next_) / pieces_per_second};
    if (plan_.on_advance) plan_.on_advance(status, new_factors);
    search_.execution_.report({status.fraction_done * classes, classes, "classes", seconds});
  }

  Search& search_;
  SearchState& state_;
  const SearchPlan& plan_;
  Layout layout_;
  double ghz_days_;
  double job_mean_;
  double earlier_seconds_;
  Uint128 start_;  // these three are piece numbers
  Uint128 next_;
  Uint128 end_;
  WitnessWatch whole_watch_;
  std::map<std::string, WitnessWatch> device_watches_;
  Stopwatch clock_;
  Uint128 pace_start_ = start_;
  double pace_start_seconds_ = 0;
};

SearchState start_state(const Job& job, std::optional<int> wanted_witnesses) {
  SearchState state;
  state.job = job;
  state.witness_bits = choose_witness_bits(Layout(job), wanted_witnesses);
  return state;
}

std::vector<Uint128> add_divisor(SearchState& state, Uint128 divisor, const std::stop_token& stop) {
  const KRange range = k_range_of(state.job);
  std::vector<Uint128> outside;
  for (const Uint128 prime : split_divisor(state.job.exponent, divisor, stop)) {
    const Uint128 k = k_of(state.job.exponent, prime);
    if (k >= range.first && k <= range.last) {
      state.factors.insert(prime);
    } else {
      outside.push_back(prime);
    }
  }
  return outside;
}

Search::Search(const Execution& execution, SearcherFactory make, const LoadLimits& limits)
    : execution_(execution),
      pool_(execution_, {.make_workers = with_limits(class_workers(std::move(make)), limits),
                         .remote = remote_with_limits(remote_class_workers(), limits)}) {}

bool Search::run(SearchState& state, const SearchPlan& plan) { return Run(*this, state, plan).to_end(); }

Result Search::result_of(const SearchState& state) const {
  return {.job = state.job,
          .factors = {state.factors.begin(), state.factors.end()},
          .range_complete = state.next.class_number == kClassCount && covers_bit_range(state.job),
          .audit = {.witness_bits = state.witness_bits,
                    .taken_over = state.taken_over,
                    .end_class = state.next.class_number,
                    .witnesses = {state.witnesses.begin(), state.witnesses.end()}},
          .kernel = state.kernel,
          .device = pool_.description(),
          .seconds = state.seconds};
}

Result Search::factor(const Job& job, const Options& options) {
  SearchState state = start_state(job, options.witnesses);
  SearchPlan plan;
  plan.kernel = options.kernel;
  plan.on_advance = [&](const Status& status, const std::vector<Uint128>& new_factors) {
    for (const Uint128 found : new_factors) {
      if (options.on_factor) options.on_factor(job, found);
    }
    if (options.on_status) options.on_status(status);
  };
  if (!run(state, plan)) throw Cancelled();
  return result_of(state);
}

Result factor(const Job& job, const Options& options, const Execution& execution) {
  check_job(job);
  check_witness_count(options.witnesses);
  return Search(execution, searchers_of, load_limits_of(options)).factor(job, options);
}

}  // namespace tercet::mersenne
