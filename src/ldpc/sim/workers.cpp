#include "ldpc/sim/workers.hpp"

#include <algorithm>
#include <numeric>

#include "ldpc/code/serialize.hpp"
#include "ldpc/decoder/known_answer.hpp"
#include "runtime/clock.hpp"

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
  std::optional<double> decoder_seconds;
};

Bytes pack_range(const Tally& tally, FrameRange frames, double seconds, const std::string& kernel) {
  RangeTotals totals{.frames = frames, .seconds = seconds, .decoder_seconds = tally.decoder_seconds};
  totals.frame_errors = tally.failures.size();
  for (const Failure& failure : tally.failures) {
    totals.undetected_errors += failure.converged;
    totals.bit_errors += failure.bit_errors;
    totals.bit_errors_squared += static_cast<double>(failure.bit_errors) * failure.bit_errors;
  }
  std::vector<Failure> first(std::min(tally.failures.size(), kMaxLoggedFailures));
  std::ranges::partial_sort_copy(tally.failures, first, {}, &Failure::offset, &Failure::offset);
  return pack(totals, tally.iteration_histogram, first, kernel);
}

class SimulationWorker final : public Worker {
 public:
  SimulationWorker(Experiment experiment, std::unique_ptr<FrameEngine> engine, std::shared_ptr<ProvenKernels> proven)
      : experiment_(std::move(experiment)), engine_(std::move(engine)), proven_(std::move(proven)) {}

  Grain begin(std::string_view task) override {
    unpack(task, point_);
    prove();
    const BatchSizes sizes = engine_->batch_sizes();
    return {.least = sizes.least, .most = sizes.most};
  }

  Bytes run(PieceRange pieces, const std::stop_token& /*stop*/) override {
    const FrameRange frames{.first = pieces.first, .count = static_cast<std::uint32_t>(pieces.size())};
    const Stopwatch watch;
    const Tally tally = engine_->simulate(point_, frames);
    const double seconds = watch.seconds();
    prove();  // It may have taken up a kernel that was being built.
    if (std::reduce(tally.iteration_histogram.begin(), tally.iteration_histogram.end()) != frames.count) {
      throw DeviceError("the LDPC kernel \"" + engine_->kernel_name() + "\" lost count of its frames");
    }
    return pack_range(tally, frames, seconds, engine_->kernel_name());
  }

 private:
  void prove() {
    proven_->prove(*engine_, [&] { check_chain(*engine_, experiment_); });
  }

  Experiment experiment_;
  std::unique_ptr<FrameEngine> engine_;
  std::shared_ptr<ProvenKernels> proven_;
  Point point_;
};

WorkerFactory simulation_factory(const Experiment& experiment, double expected_frames) {
  return [experiment, expected_frames](const Device& device, int threads) {
    const auto proven = std::make_shared<ProvenKernels>(device);
    Workers workers;
    for (auto& engine : make_engines(experiment.setup(), device, threads, expected_frames)) {
      workers.push_back(std::make_unique<SimulationWorker>(experiment, std::move(engine), proven));
    }
    return workers;
  };
}

/// Calls `action` with all that an Experiment reads of the options, so that packing and unpacking cannot disagree.
template <class Action>
auto with_shared_options(SimulationOptions& options, const Action& action) {
  LinkOptions& link = options.link;
  return action(options.decoder, options.axis, options.seed, options.zero_word, link.modulation, link.demapper,
                link.channel, link.fading_block, link.info_bits, link.sent_bits, link.punctured,
                link.redundancy_versions, link.buffer_bits, link.interleave);
}

}  // namespace

PoolPlan simulation_plan(const Experiment& experiment, std::uint64_t seed, double expected_frames,
                         const Workload& workload) {
  const auto setup = [experiment, seed, expected_frames] {
    const Conditions& conditions = experiment.conditions();
    SimulationOptions options;
    options.decoder = conditions.decoder;
    options.link = conditions.link;
    options.axis = conditions.axis;
    options.seed = seed;
    options.zero_word = conditions.zero_word;
    return with_shared_options(options, [&](const auto&... values) {
      return pack(serialize_code(experiment.setup()->code), expected_frames, values...);
    });
  };
  return {.make_workers = simulation_factory(experiment, expected_frames),
          .workload = workload,
          .remote = {.kind = kSimulationKind, .setup = setup}};
}

RemoteKind simulation_kind() {
  return {.kind = kSimulationKind, .make_factory = [](std::string_view setup) {
            std::string code;
            double expected_frames = 0;
            SimulationOptions options;
            with_shared_options(options, [&](auto&... values) { unpack(setup, code, expected_frames, values...); });
            return simulation_factory(Experiment(deserialize_code(code), options), expected_frames);
          }};
}

RangeResult unpack_range(std::string_view bytes, std::uint64_t seed) {
  RangeTotals totals;
  std::vector<Failure> failures;
  RangeResult result;
  PointResult& counts = result.counts;
  unpack(bytes, totals, counts.iteration_histogram, failures, result.kernel);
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
