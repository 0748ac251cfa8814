#include "ldpc/floor/floor_workers.hpp"

#include <algorithm>

#include "ldpc/code/serialize.hpp"
#include "ldpc/floor/floor_sums.hpp"
#include "ldpc/link/reference_link.hpp"
#include "ldpc/options/table.hpp"
#include "runtime/clock.hpp"
#include "runtime/proofs.hpp"

namespace tercet::ldpc {
namespace {

constexpr const char* kFloorKind = "ldpc-floor";
constexpr std::size_t kScoutedFrames = 32;

// One list of the members serves for packing and unpacking.
template <class Visit>
void visit_members(Visit visit, auto& result) {
  auto& sums = result.sums;
  visit(result.is_cut_short, result.decodings, result.placements, result.learned.share, result.learned.columns,
        result.learned.means, sums.covered, sums.covered_undetected, sums.remainder, sums.remainder_undetected,
        sums.covered_by_splitting, sums.classes);
  for (auto& frame : result.frames) {
    visit(frame.codeword, frame.llrs, frame.decisions, frame.posteriors, frame.wrong_columns, frame.unsatisfied_checks,
          frame.bit_errors, frame.iterations, frame.converged);
  }
}

class FloorWorker final : public Worker {
 public:
  /// `proofs` is null for the reference.
  FloorWorker(FloorModel model, std::unique_ptr<Sampler> sampler, std::shared_ptr<Proofs> proofs)
      : model_(std::move(model)), sampler_(std::move(sampler)), proofs_(std::move(proofs)) {}

  Grain begin(std::string_view task) override {
    since_begin_.restart();
    Unpacker bytes(task);
    bytes.read(task_);
    scene_.components.resize(bytes.next<std::size_t>());
    for (FloorComponent& component : scene_.components) {
      component = {bytes.next<double>(), bytes.next<std::vector<std::uint32_t>>(), bytes.next<std::vector<float>>()};
    }
    const Point point = model_.experiment.point(task_.value, task_.llr_scale);
    key_ = point.channel.key;
    scene_.channel = model_.channel(point);
    scene_.mixture = MixtureTables(scene_.components, model_.z);
    scene_.population = task_.population;
    scene_.cut = task_.cut;
    scene_.inflation = task_.inflation;
    if (proofs_) {
      proofs_->require("sampler", [&] {
        prove_sampler(*sampler_, model_.jobs, scene_.channel, model_.z,
                      FloorPiece(model_, scene_, *sampler_, {}, {}).words());
      });
    }
    sampler_->begin(scene_.channel, scene_.mixture, 2 * scene_.population);
    return {};
  }

  Bytes run(PieceRange pieces, const std::stop_token& token) override {
    const auto index = static_cast<std::uint32_t>(pieces.first);
    // The last word keeps these counters apart from those of a simulation's frames, which are below 2^60.
    const auto key = reference_philox({index, task_.round, static_cast<std::uint32_t>(task_.stage), ~0U}, key_);
    FloorPiece piece(model_, scene_, *sampler_, {key[0], key[1]},
                     StopSignal(token, task_.seconds - since_begin_.seconds()));
    FloorPieceResult result;
    try {
      result = carry_out(piece, index);
    } catch (const FloorPiece::Stopped&) {
      result.is_cut_short = true;
    }
    result.decodings = piece.decodings();
    Bytes bytes = pack(result.frames.size());
    visit_members([&](const auto&... members) { bytes += pack(members...); }, result);
    return bytes;
  }

 private:
  FloorPieceResult carry_out(FloorPiece& piece, std::uint32_t index) const {
    if (task_.stage == FloorStage::placing) {
      const std::uint32_t most = scene_.population / kPlacementBackgrounds;
      const auto left = static_cast<std::uint32_t>(scene_.components.size()) - index * most;
      return {.placements = place_components(piece, index * most, std::min(most, left))};
    }
    if (task_.stage == FloorStage::learning) return {.learned = learn_component(piece, index)};

    FloorPieceResult result;
    const bool scouts = task_.stage == FloorStage::scouting;
    std::vector<WeighedFailure> failures;
    if (scouts || index % 2 == 1) {
      failures = run_splitting(piece);
      add_run(result.sums, failures);
      if (scouts) std::erase_if(failures, [](const WeighedFailure& failure) { return failure.is_covered; });
    } else {
      for (std::uint64_t turn = 0; turn < kSampledPopulations; ++turn) {
        failures = sample_mixture(piece);
        std::erase_if(failures, [](const WeighedFailure& failure) { return !failure.is_covered; });
        add_frames(result.sums, failures, scene_.population);
      }
    }
    const std::size_t wanted = std::min(failures.size(), scouts ? kScoutedFrames : 1);
    if (!scouts && wanted != 0) std::swap(failures[0], *std::ranges::max_element(failures, {}, &WeighedFailure::value));
    for (std::size_t frame = 0; frame < wanted; ++frame) {
      const WeighedFailure& failure = failures[frame * failures.size() / wanted];
      result.frames.push_back(piece.replay(failure.slot, failure.word));
    }
    // Only under a rule that is not exact can a frame pass at the second try.
    std::erase_if(result.frames, [](const Replay& frame) { return frame.bit_errors == 0; });
    return result;
  }

  FloorModel model_;
  FloorScene scene_;
  std::unique_ptr<Sampler> sampler_;
  std::shared_ptr<Proofs> proofs_;
  FloorTask task_;
  std::array<std::uint32_t, 2> key_{};
  Stopwatch since_begin_;
};

WorkerFactory floor_factory(const FloorModel& model, std::uint32_t population) {
  return [model, population](const Device& device, int threads) {
    Samplers samplers;
    if (device.backend == Backend::reference) {
      samplers.push_back(make_reference_sampler(model.jobs));
    } else {
      samplers = runs_kernels(device) ? make_device_samplers(model.jobs, device)
                                      : make_simd_samplers(model.jobs, device, threads, 2 * population);
    }
    const auto proofs = device.backend == Backend::reference ? nullptr : std::make_shared<Proofs>();
    Workers workers;
    for (auto& sampler : samplers) workers.push_back(std::make_unique<FloorWorker>(model, std::move(sampler), proofs));
    return workers;
  };
}

}  // namespace

Bytes pack_floor_task(const FloorTask& task, std::span<const FloorComponent> components) {
  Bytes bytes = pack(task, components.size());
  for (const FloorComponent& component : components) bytes += pack(component.share, component.columns, component.means);
  return bytes;
}

FloorPieceResult unpack_floor_piece(std::string_view bytes) {
  Unpacker unpacker(bytes);
  FloorPieceResult result;
  result.frames.resize(unpacker.next<std::size_t>());
  visit_members([&](auto&... members) { (unpacker.read(members), ...); }, result);
  return result;
}

PoolPlan floor_plan(const FloorModel& model, std::uint64_t seed, std::uint32_t population) {
  const auto setup = [experiment = model.experiment, seed, population] {
    SimulationOptions options = options_of(experiment.conditions());
    options.seed = seed;
    return pack(serialize_code(experiment.code()), population, pack_options(options));
  };
  return {.make_workers = floor_factory(model, population), .remote = {.kind = kFloorKind, .setup = setup}};
}

RemoteKind floor_kind() {
  return {.kind = kFloorKind, .make_factory = [](std::string_view setup) {
            std::string code;
            std::uint32_t population = 0;
            std::string options;
            unpack(setup, code, population, options);
            return floor_factory(FloorModel(deserialize_code(code), unpack_options(options)), population);
          }};
}

}  // namespace tercet::ldpc
