// find_sets(): branches for one size after another, so that a search that ends early is exhaustive up to some size, and
// leaves heavy codewords to Stern's search.
#include "ldpc/floor/sets/set_search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <memory>
#include <optional>

#include "ldpc/code/serialize.hpp"
#include "ldpc/floor/sets/branching.hpp"
#include "ldpc/floor/sets/stern.hpp"
#include "runtime/clock.hpp"
#include "runtime/text.hpp"

namespace tercet::ldpc {
namespace {

constexpr const char* kSetSearchKind = "ldpc-sets";
constexpr std::uint32_t kDefaultMaxOdd = 4;
// What branching may spend on codewords before Stern's search takes over: about half a second of one core.
constexpr std::uint64_t kCodewordBranchingWork = 1 << 26;
// Stern's search goes on until an orbit should have been met kExpectedHits times, and each known one has been met
// kLeastHits times. The second rule covers codewords that information sets favour less than the model says.
constexpr double kExpectedHits = 20;
constexpr std::uint32_t kLeastHits = 9;
// A short orbit is met up to z times less often. It is allowed for as far as trials times n^2 stay below this: about a
// second of one core.
constexpr double kShortOrbitEffort = 3e8;
constexpr std::size_t kMaxCodewordBytes = 1 << 29;
constexpr std::size_t kBytesPerKnownOrbit = 112;  // beside its columns

struct SetTask {
  bool is_stern = false;
  BranchingTask branching;  // for Stern's search, its size alone: the largest weight
  std::uint64_t seed = 0;
  std::uint64_t max_listed = 0;
  double seconds = 0;
};

class SetWorker final : public Worker {
 public:
  SetWorker(Code code, const std::shared_ptr<const BranchingGraph>& graph)
      : code_(std::move(code)), pieces_(graph->pieces()), brancher_(graph) {}

  Grain begin(std::string_view task) override {
    unpack(task, task_);
    since_begin_.restart();
    if (task_.is_stern) return {.most = 16};
    // Subtrees differ so much that a measured pace says little.
    return {.least = std::max<std::uint64_t>(pieces_ >> 16, 1), .most = pieces_ >> 10};
  }

  Bytes run(PieceRange pieces, const std::stop_token& token) override {
    const StopSignal stop(token, task_.seconds - since_begin_.seconds());
    if (task_.is_stern) return run_trials(pieces, stop);
    ClassCounts found(task_.max_listed);
    const Brancher::Effort effort = brancher_.run(task_.branching, pieces, stop, found);
    return pack(effort.work, effort.is_cut_short) + found.packed();
  }

 private:
  // For each trial its orbits, and whether time ran out in it.
  Bytes run_trials(PieceRange trials, const StopSignal& stop) {
    if (!stern_) stern_.emplace(code_);
    Bytes bytes;
    for (std::uint64_t trial = trials.first; trial < trials.end; ++trial) {
      const auto found = stern_->run(task_.seed, trial, static_cast<std::uint32_t>(task_.branching.size), stop);
      bytes += pack(found.size());
      for (const SetOrbit& orbit : found) bytes += pack(orbit.columns, orbit.shifts);
      const bool is_late = stop.is_set();
      bytes += pack(is_late);
      if (is_late) break;
    }
    return bytes;
  }

  Code code_;
  std::uint64_t pieces_;
  Brancher brancher_;
  std::optional<SternSearch> stern_;
  SetTask task_;
  Stopwatch since_begin_;
};

WorkerFactory set_worker_factory(const Code& code) {
  return [code, graph = std::make_shared<const BranchingGraph>(code)](const Device& /*device*/, int threads) {
    Workers workers;
    for (int i = 0; i < threads; ++i) workers.push_back(std::make_unique<SetWorker>(code, graph));
    return workers;
  };
}

void check_set_options(const SetOptions& options) {
  if (options.max_size < 1 || options.max_size > kMaxSetSize) {
    throw UsageError(fmt::format("the largest size of a set must be from 1 to {}", kMaxSetSize));
  }
  if (options.max_odd > kMaxSetSize) throw UsageError(fmt::format("a set may have up to {} odd checks", kMaxSetSize));
  if (options.kind == SetKind::codeword && options.max_odd > 0U) throw UsageError("a codeword has no odd checks");
  if (options.seconds && !(*options.seconds > 0)) throw UsageError("the seconds of a search must be above 0");
}

Execution on_the_cpu(Execution execution) {
  if (DeviceChoice(execution.device).mode() == DeviceChoice::Mode::named &&
      !equal_ignoring_case(trim(execution.device), "cpu")) {
    throw UsageError(fmt::format("the search for sets runs on the device cpu, not on {}", excerpt(execution.device)));
  }
  execution.device = "cpu";
  return execution;
}

class SetSearch {
 public:
  SetSearch(const Code& code, const SetOptions& options, const Execution& execution)
      : code_(code),
        options_(options),
        execution_(execution),
        max_size_(std::min(options.max_size, code.n())),
        pool_(on_the_cpu(execution),
              {.make_workers = set_worker_factory(code),
               .remote = {.kind = kSetSearchKind, .setup = [code] { return serialize_code(code); }}}) {
    sets_.circulant_size = circulant_size_of(code);
  }

  Sets run() {
    const bool may_use_stern = options_.kind == SetKind::codeword && fits_stern(code_);
    if (may_use_stern && code_.k() == 0) sets_.exhaustive_size = max_size_;
    if (may_use_stern && !options_.exhaustive && stern_chance(code_, max_size_) > 0)
      work_left_ = kCodewordBranchingWork;
    while (sets_.exhaustive_size < max_size_ && branch_for(sets_.exhaustive_size + 1)) ++sets_.exhaustive_size;
    if (sets_.exhaustive_size == max_size_) {
      sets_.exhaustive_size = options_.max_size;
    } else if (sets_.ended_by == SetEnding::finished) {
      run_stern();
    }
    sets_.seconds = watch_.seconds();
    return std::move(sets_);
  }

 private:
  Outcome run_task(SetTask task, PieceRange pieces, const Combiner& combine) {
    task.seed = options_.seed;
    task.max_listed = options_.max_listed;
    task.seconds = options_.seconds.value_or(StopSignal::kNever) - watch_.seconds();
    const Outcome outcome = pool_.run(pack(task), pieces, combine);
    if (outcome == Outcome::cancelled) sets_.ended_by = SetEnding::interrupted;
    return outcome;
  }

  // Whether it found them all. If it runs out of work, what it found is dropped, as that depends on the threads.
  bool branch_for(std::uint32_t size) {
    const bool of_codewords = options_.kind == SetKind::codeword;
    const BranchingTask task{.kind = options_.kind,
                             .size = static_cast<int>(size),
                             .max_odd = static_cast<int>(options_.max_odd.value_or(of_codewords ? 0 : kDefaultMaxOdd)),
                             .least_weight = static_cast<int>(sets_.classes.empty() ? size : sets_.classes[0].a),
                             .max_work = work_left_};
    const std::uint64_t roots = code_.n() / sets_.circulant_size;
    const std::string unit = fmt::format("roots of size {}", size);
    const Stopwatch watch;
    ClassCounts found(options_.max_listed);
    bool is_out_of_work = false;
    const auto combine = [&](const PieceResult& result) {
      Unpacker bytes(result.bytes);
      const auto work = bytes.next<std::uint64_t>();
      is_out_of_work = work > work_left_;
      if (is_out_of_work) return false;
      work_left_ -= work;
      if (bytes.next<bool>()) sets_.ended_by = SetEnding::seconds;
      found.add(bytes);
      execution_.report({.done = static_cast<double>(result.pieces.end) / BranchingGraph::kPiecesPerRoot,
                         .total = static_cast<double>(roots),
                         .unit = unit,
                         .seconds = watch.seconds()});
      return sets_.ended_by == SetEnding::finished;
    };
    const Outcome outcome = run_task({.branching = task}, {0, roots * BranchingGraph::kPiecesPerRoot}, combine);
    if (is_out_of_work) return false;
    found.move_to(sets_.classes, outcome == Outcome::finished);
    execution_.say(Severity::detail, fmt::format("size {} took {}", size, format_duration(watch.seconds())));
    return outcome == Outcome::finished;
  }

  [[nodiscard]] double planned_trials() const {
    const double chance = std::min(stern_chance(code_, sets_.exhaustive_size + 1), stern_chance(code_, max_size_));
    const double for_one_word = kExpectedHits / chance;
    const double cheap = kShortOrbitEffort / code_.n() / code_.n();
    return std::ceil(std::max({for_one_word / sets_.circulant_size, std::min(for_one_word, cheap), kExpectedHits}));
  }

  void run_stern() {
    const double planned = planned_trials();
    execution_.say(Severity::detail, fmt::format("Stern's search for weights above {} takes at least {:.3g} trials",
                                                 sets_.exhaustive_size, planned));
    const Stopwatch watch;
    std::map<SetOrbit, std::uint32_t> hits;
    std::size_t rare_orbits = 0;  // met fewer than kLeastHits times
    std::size_t held_bytes = 0;
    const auto count_hit = [&](SetOrbit orbit) {
      const std::size_t weight = orbit.columns.size();
      if (weight <= sets_.exhaustive_size) return;
      std::uint32_t& count = hits[std::move(orbit)];
      if (count == 0) {
        ++rare_orbits;
        held_bytes += kBytesPerKnownOrbit + weight * sizeof(std::uint32_t);
      }
      if (count == kLeastHits - 1) --rare_orbits;
      count = std::min(count + 1, kLeastHits);
    };
    const auto combine = [&](const PieceResult& result) {
      Unpacker bytes(result.bytes);
      while (sets_.trials < result.pieces.end) {
        for (auto orbits = bytes.next<std::size_t>(); orbits > 0; --orbits) {
          count_hit({bytes.next<std::vector<std::uint32_t>>(), bytes.next<std::uint32_t>()});
        }
        ++sets_.trials;
        if (bytes.next<bool>()) sets_.ended_by = SetEnding::seconds;
        if (held_bytes > kMaxCodewordBytes) sets_.ended_by = SetEnding::memory;
        const bool is_done = static_cast<double>(sets_.trials) >= planned && rare_orbits == 0;
        if (is_done || sets_.ended_by != SetEnding::finished) return false;
      }
      const auto done = static_cast<double>(sets_.trials);
      execution_.report(
          {.done = done, .total = done < planned ? planned : 0, .unit = "trials", .seconds = watch.seconds()});
      return true;
    };
    run_task({.is_stern = true, .branching = {.size = static_cast<int>(max_size_)}}, {}, combine);
    ClassCounts found(options_.max_listed);
    for (const auto& entry : hits) found.add(entry.first, 0);
    found.move_to(sets_.classes, false);
  }

  Stopwatch watch_;
  const Code& code_;
  const SetOptions& options_;
  const Execution& execution_;
  std::uint32_t max_size_;
  WorkerPool pool_;
  std::uint64_t work_left_ = std::numeric_limits<std::uint64_t>::max();
  Sets sets_;
};

}  // namespace

std::vector<std::string_view> words_of(SetKind) { return {"leafless", "elementary", "codeword"}; }
std::vector<std::string_view> words_of(SetEnding) { return {"finished", "seconds", "interrupted", "memory"}; }

RemoteKind set_search_kind() {
  return {.kind = kSetSearchKind,
          .make_factory = [](std::string_view setup) { return set_worker_factory(deserialize_code(setup)); }};
}

Sets find_sets(const Code& code, const SetOptions& options, const Execution& execution) {
  check_set_options(options);
  return SetSearch(code, options, execution).run();
}

}  // namespace tercet::ldpc
