#include "ldpc/sim/workers.hpp"

#include <algorithm>
#include <numeric>

#include "ldpc/code/serialize.hpp"
#include "ldpc/link/reference_link.hpp"
#include "ldpc/options/table.hpp"
#include "ldpc/sim/checks.hpp"
#include "ldpc/sim/recheck.hpp"
#include "runtime/clock.hpp"
#include "runtime/proofs.hpp"

namespace tercet::ldpc {
namespace {

constexpr const char* kSimulationKind = "ldpc-sim";

struct RangeTotals {
  FrameRange frames;
  std::uint64_t frame_errors = 0;
  std::uint64_t undetected_errors = 0;
  std::uint64_t bit_errors = 0;
  double bit_errors_squared = 0;
  double seconds = 0;
  double decoder_seconds = 0;
};

Bytes pack_range(const Tally& tally, FrameRange frames, double seconds) {
  RangeTotals totals{.frames = frames, .seconds = seconds, .decoder_seconds = tally.decoder_seconds};
  totals.frame_errors = tally.failures.size();
  for (const Failure& failure : tally.failures) {
    totals.undetected_errors += failure.converged;
    totals.bit_errors += failure.bit_errors;
    totals.bit_errors_squared += static_cast<double>(failure.bit_errors) * failure.bit_errors;
  }
  std::vector<Failure> first(std::min(tally.failures.size(), kMaxLoggedFailures));
  std::ranges::partial_sort_copy(tally.failures, first, {}, &Failure::offset, &Failure::offset);
  const LinkCounts& link = tally.link;
  return pack(totals, tally.iteration_histogram, first, tally.decoder, link.errors_after, link.transmissions,
              link.block_errors, link.rejected_frames);
}

class SimulationWorker final : public Worker {
 public:
  /// `proofs` is null for the reference, and `rechecker` for the host, and for a standard link, whose trials have their
  /// own.
  SimulationWorker(Experiment experiment, std::unique_ptr<Trials> trials, std::shared_ptr<Proofs> proofs,
                   std::shared_ptr<Rechecker> rechecker)
      : experiment_(std::move(experiment)),
        trials_(std::move(trials)),
        proofs_(std::move(proofs)),
        rechecker_(std::move(rechecker)) {}

  Grain begin(std::string_view task) override {
    unpack(task, task_);
    point_ = experiment_.point(task_.value, task_.llr_scale);
    if (proofs_) proofs_->require("link", [&] { prove_trials(*trials_, experiment_); });
    const BatchSizes sizes = trials_->batch_sizes();
    since_begin_.restart();
    return {.least = sizes.least, .most = sizes.most};
  }

  Bytes run(PieceRange pieces, const std::stop_token& token) override {
    const FrameRange frames{.first = pieces.first, .count = static_cast<std::uint32_t>(pieces.size())};
    const StopSignal stop(token, task_.seconds - since_begin_.seconds());
    const Stopwatch watch;
    Tally tally = trials_->run(point_, frames, stop);
    const double seconds = watch.seconds();
    if (stop.is_set()) return pack_range({}, {}, 0);
    const std::uint64_t decodings = std::reduce(tally.iteration_histogram.begin(), tally.iteration_histogram.end());
    if (experiment_.frame_plan() == nullptr && decodings != frames.count) {
      throw DeviceError("the LDPC kernel \"" + tally.decoder + "\" lost count of its frames");
    }
    if (rechecker_) rechecker_->recheck(*trials_, point_, frames, tally, stop);
    if (guesses_erasures(experiment_.link())) {
      for (Failure& failure : tally.failures) {
        const auto guesses = wrong_guesses(point_.channel, frames.first + failure.offset, failure.bit_errors);
        failure.bit_errors = static_cast<std::uint32_t>(std::ranges::count(guesses, 1));
      }
      std::erase_if(tally.failures, [](const Failure& failure) { return failure.bit_errors == 0; });
    }
    return pack_range(tally, frames, seconds);
  }

 private:
  Experiment experiment_;
  std::unique_ptr<Trials> trials_;
  std::shared_ptr<Proofs> proofs_;
  std::shared_ptr<Rechecker> rechecker_;
  PointTask task_;
  Point point_;
  Stopwatch since_begin_;
};

WorkerFactory simulation_factory(const Experiment& experiment, double expected_frames) {
  return [experiment, expected_frames](const Device& device, int threads) {
    const auto proofs = device.backend == Backend::reference ? nullptr : std::make_shared<Proofs>();
    const auto rechecker =
        runs_kernels(device) && experiment.frame_plan() == nullptr ? std::make_shared<Rechecker>(experiment) : nullptr;
    Workers workers;
    for (auto& trials : make_trials(experiment, device, threads, expected_frames)) {
      workers.push_back(std::make_unique<SimulationWorker>(experiment, std::move(trials), proofs, rechecker));
    }
    return workers;
  };
}

}  // namespace

PoolPlan simulation_plan(const Experiment& experiment, std::uint64_t seed, double expected_frames) {
  const auto setup = [experiment, seed, expected_frames] {
    SimulationOptions options = options_of(experiment.conditions());
    options.seed = seed;
    return pack(serialize_code(experiment.code()), expected_frames, pack_options(options));
  };
  return {.make_workers = simulation_factory(experiment, expected_frames),
          .remote = {.kind = kSimulationKind, .setup = setup}};
}

RemoteKind simulation_kind() {
  return {.kind = kSimulationKind, .make_factory = [](std::string_view setup) {
            std::string code;
            double expected_frames = 0;
            std::string options;
            unpack(setup, code, expected_frames, options);
            return simulation_factory(Experiment(deserialize_code(code), unpack_options(options)), expected_frames);
          }};
}

RangeResult unpack_range(std::string_view bytes, std::uint64_t seed) {
  RangeTotals totals;
  std::vector<Failure> failures;
  RangeResult result;
  PointResult& counts = result.counts;
  LinkCounts& link = counts.link;
  unpack(bytes, totals, counts.iteration_histogram, failures, result.kernel, link.errors_after, link.transmissions,
         link.block_errors, link.rejected_frames);
  counts.frames = totals.frames.count;
  counts.frame_errors = totals.frame_errors;
  counts.undetected_errors = totals.undetected_errors;
  counts.bit_errors = totals.bit_errors;
  counts.bit_errors_squared = totals.bit_errors_squared;
  counts.seconds = totals.seconds;
  counts.decoder_seconds = totals.decoder_seconds;
  for (const Failure& failure : failures) {
    counts.failed_frames.push_back({.seed = seed,
                                    .index = totals.frames.first + failure.offset,
                                    .bit_errors = failure.bit_errors,
                                    .undetected = failure.converged != 0});
  }
  return result;
}

}  // namespace tercet::ldpc
