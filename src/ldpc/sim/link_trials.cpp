#include "ldpc/sim/link_trials.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "ldpc/decoder/device_decoder.hpp"
#include "ldpc/decoder/host_decoder.hpp"
#include "ldpc/decoder/proof.hpp"
#include "ldpc/decoder/reference.hpp"
#include "ldpc/link/block_link.hpp"
#include "ldpc/link/cpu/sliced_link.hpp"
#include "ldpc/link/gpu/device_block_link.hpp"
#include "ldpc/sim/checks.hpp"
#include "ldpc/sim/recheck.hpp"

namespace tercet::ldpc {
namespace {

/// One round of some blocks, in host memory or on a device. An empty list stands for all the frames' blocks.
class BlockTrials {
 public:
  virtual ~BlockTrials() = default;

  /// In frames.
  [[nodiscard]] virtual BatchSizes batch_sizes() const = 0;
  virtual void begin(const ChannelPoint& point, FrameRange frames) = 0;
  /// Adds the blocks' faults, in any order. The tally has no failures, and means nothing once `stop` is set.
  virtual Tally run(std::size_t round, std::span<const BlockId> blocks, const Arithmetic& arithmetic,
                    const StopSignal& stop, std::vector<BlockFault>& faults) = 0;
  /// The LLRs that run() gives the decoder. Needs: a list.
  virtual std::vector<float> receive(std::size_t round, std::span<const BlockId> blocks) = 0;
  /// The first round's LLRs of these frames, if it still has them.
  virtual std::vector<float> held_llrs(const ChannelPoint& /*point*/, FrameRange /*frames*/) { return {}; }
};

/// The codewords of a batch stay for all its rounds, a bit for each place.
constexpr std::uint32_t kMostHostPlaces = 1U << 28U;

class HostBlockTrials final : public BlockTrials {
 public:
  /// `decoders` has an entry for each of the experiment's jobs.
  HostBlockTrials(const Experiment& experiment, std::vector<HostDecoders> decoders, bool is_reference)
      : experiment_(experiment),
        plan_(*experiment.frame_plan()),
        decoders_(std::move(decoders)),
        link_(is_reference ? make_reference_block_link(plan_) : make_simd_block_link(plan_)),
        in_groups_(!is_reference) {}

  [[nodiscard]] BatchSizes batch_sizes() const override {
    const BatchSizes sizes = decoders_[0].batch_sizes();
    // The encoders take a slice of frames at once, however few are wanted; but a slice of long frames takes long.
    const std::uint32_t together = plan_.blocks() <= 16 ? kSlicedFrames : kGroupFrames;
    const std::uint32_t least = std::max(divide_up(sizes.least, plan_.blocks()), in_groups_ ? together : 1);
    return {.least = least,
            .most = std::max(std::min(sizes.most / plan_.blocks(), kMostHostPlaces / plan_.places()), least)};
  }

  void begin(const ChannelPoint& point, FrameRange frames) override {
    frames_ = frames.count;
    link_->begin(point, frames);
  }

  Tally run(std::size_t round, std::span<const BlockId> blocks, const Arithmetic& arithmetic, const StopSignal& stop,
            std::vector<BlockFault>& faults) override {
    list_blocks(blocks);
    Tally tally;
    tally.iteration_histogram.resize(experiment_.job()->options.iterations + 1);
    const auto examine = [&](const FinishedFrame& done) {
      ++tally.iteration_histogram[done.iterations];
      BlockFault fault = link_->examine(list_[done.frame], done.decisions);
      fault.converged = done.converged;
      if (fault.wrong != 0) faults.push_back(fault);
    };
    TimedSource source(link_->send(round, list_));
    const Stopwatch watch;
    tally.decoder = decoders_[experiment_.job_of_round(round)].decode(
        arithmetic,
        {.frames = {0, static_cast<std::uint32_t>(list_.size())}, .source = &source, .finish = examine, .stop = stop});
    tally.decoder_seconds = watch.seconds() - source.seconds();
    return tally;
  }

  std::vector<float> receive(std::size_t round, std::span<const BlockId> blocks) override {
    FrameSource& source = link_->send(round, blocks);
    std::vector<float> all;
    for (std::size_t index = 0; index < blocks.size(); ++index) {
      const std::span<const float> one = source.llrs({.first = index, .count = 1});
      all.insert(all.end(), one.begin(), one.end());
    }
    return all;
  }

 private:
  /// In the order that the link likes: the SIMD one sends a block of several frames at once, the reference a frame.
  void list_blocks(std::span<const BlockId> blocks) {
    list_.assign(blocks.begin(), blocks.end());
    if (in_groups_) std::ranges::stable_sort(list_, {}, &BlockId::block);
    const std::uint32_t step = in_groups_ ? kGroupFrames : 1;
    for (std::uint32_t first = 0; blocks.empty() && first < frames_; first += step) {
      for (std::uint32_t block = 0; block < plan_.blocks(); ++block) {
        for (std::uint32_t frame = first; frame < std::min(first + step, frames_); ++frame)
          list_.push_back({frame, block});
      }
    }
  }

  Experiment experiment_;
  const FramePlan& plan_;
  std::vector<HostDecoders> decoders_;
  std::unique_ptr<BlockLink> link_;
  bool in_groups_;
  std::uint32_t frames_ = 0;
  std::vector<BlockId> list_;
};

/// What the streams of one device share.
struct DeviceBlockStages {
  Experiment experiment;
  Gpu& gpu;
  gpu::FrameOnDevice link{*experiment.frame_plan(), gpu};
  std::vector<std::unique_ptr<gpu::DeviceDecoders>> decoders{};  ///< For each of the experiment's jobs.
};

class DeviceBlockTrials final : public BlockTrials {
 public:
  explicit DeviceBlockTrials(std::shared_ptr<DeviceBlockStages> stages)
      : stages_(std::move(stages)),
        plan_(stages_->link.plan),
        gpu_(stages_->gpu),
        link_(stages_->link, gpu_),
        stream_(gpu_.make_stream()) {}

  [[nodiscard]] BatchSizes batch_sizes() const override {
    const BatchSizes sizes = stages_->decoders[0]->batch_sizes(plan_.layout.code.n());
    const std::uint32_t most = std::max(sizes.most / plan_.blocks(), 1U);
    return {.least = std::clamp(sizes.least / plan_.blocks(), 1U, most), .most = most};
  }

  void begin(const ChannelPoint& point, FrameRange frames) override {
    frames_ = frames;
    llrs_.point = point;
    llrs_.frames = {};
    link_.begin(*stream_, point, frames);
  }

  Tally run(std::size_t round, std::span<const BlockId> blocks, const Arithmetic& arithmetic, const StopSignal& stop,
            std::vector<BlockFault>& faults) override {
    const std::size_t job_index = stages_->experiment.job_of_round(round);
    const DecoderJob& job = *stages_->experiment.jobs()[job_index];
    gpu::DeviceDecoders& decoders = *stages_->decoders[job_index];
    const double busy_before = decoders.busy_seconds();
    const LinkLayout& layout = plan_.layout;

    gpu::DeviceBatch batch;
    batch.frames = blocks.empty() ? frames_.count * plan_.blocks() : static_cast<std::uint32_t>(blocks.size());
    batch.output_columns = gpu::output_columns(
        job, layout.first_column + std::ranges::max(layout.blocks, {}, &BlockLayout::columns).columns);
    batch.output_stride = gpu::round_up(batch.output_columns, 4);
    batch.llrs = send(round, blocks, batch.frames);
    batch.bits = bits_.reserve(gpu_, std::size_t{batch.frames} * batch.output_stride);
    batch.iterations = iterations_.reserve(gpu_, sizeof(std::uint32_t) * batch.frames);
    batch.converged = converged_.reserve(gpu_, batch.frames);
    batch.stop = stop;
    std::string decoder = decoders.decode(*stream_, arithmetic, batch).name;
    if (stop.is_set()) return {};
    Tally tally = link_.examine(*stream_,
                                {.stride = batch.output_stride,
                                 .most_iterations = static_cast<std::uint32_t>(job.options.iterations),
                                 .bits = batch.bits,
                                 .iterations = batch.iterations,
                                 .converged = batch.converged},
                                faults);
    // The other stream's turn counts too, since this call has waited for it.
    tally.decoder_seconds = decoders.busy_seconds() - busy_before;
    tally.decoder = std::move(decoder);
    return tally;
  }

  std::vector<float> receive(std::size_t round, std::span<const BlockId> blocks) override {
    std::vector<float> llrs(blocks.size() * plan_.rounds[round].graph.n());
    stream_->download(llrs.data(), send(round, blocks, blocks.size()), 0, sizeof(float) * llrs.size());
    stream_->wait();
    return llrs;
  }

  std::vector<float> held_llrs(const ChannelPoint& point, FrameRange frames) override {
    return llrs_.holds(point, frames) ? llrs_.fetch(*stream_, frames) : std::vector<float>();
  }

 private:
  const Buffer& send(std::size_t round, std::span<const BlockId> blocks, std::size_t count) {
    const Buffer& llrs = llrs_.buffer.reserve(gpu_, sizeof(float) * count * plan_.rounds[round].graph.n());
    llrs_.frames = round == 0 && blocks.empty() ? frames_ : FrameRange{};
    link_.send(*stream_, round, blocks, llrs);
    return llrs;
  }

  std::shared_ptr<DeviceBlockStages> stages_;
  const FramePlan& plan_;
  Gpu& gpu_;
  gpu::DeviceBlockLink link_;
  FrameRange frames_{};
  gpu::HeldLlrs llrs_{.length = std::size_t{plan_.blocks()} * plan_.rounds[0].graph.n()};
  gpu::GrowingBuffer bits_;
  gpu::GrowingBuffer iterations_;
  gpu::GrowingBuffer converged_;
  std::unique_ptr<Stream> stream_;  ///< Last, so that its work ends before the memory goes.
};

/// Compares the LLRs and the faults of a hopeless frame's first and last block with the reference's, in the first
/// round and in the last.
void prove_blocks(BlockTrials& trials, const Experiment& experiment) {
  const FramePlan& plan = *experiment.frame_plan();
  Point point = experiment.point(experiment.hopeless_value());
  point.arithmetic.iterations = 1;
  std::vector<BlockId> blocks{{0, 0}};
  if (plan.blocks() > 1) blocks.push_back({0, plan.blocks() - 1});
  const std::unique_ptr<BlockLink> reference = make_reference_block_link(plan);
  FrameRange frames{.first = kFirstProvedFrame, .count = 1};

  const auto check_round = [&](std::size_t round, std::uint32_t& errors) -> std::string_view {
    const DecoderJob& job = *experiment.jobs()[experiment.job_of_round(round)];
    const std::vector<float> received = trials.receive(round, blocks);
    std::vector<BlockFault> faults;
    trials.run(round, round == 0 ? std::span<const BlockId>() : blocks, point.arithmetic, {}, faults);
    FrameSource& known_llrs = reference->send(round, blocks);
    for (std::size_t index = 0; index < blocks.size(); ++index) {
      const auto llrs = std::span(received).subspan(index * job.graph.n(), job.graph.n());
      if (!std::ranges::equal(llrs, known_llrs.llrs({.first = index, .count = 1}), same_llr)) {
        return "its encoders or channel give wrong LLRs";
      }
      const DecodedFrame decoded = reference_decode(job, point.arithmetic, llrs);
      BlockFault known = reference->examine(blocks[index], {.bytes = decoded.bits});
      known.converged = decoded.converged;
      errors += known.wrong;
      const auto fault = std::ranges::find(faults, known.id, &BlockFault::id);
      const std::int64_t wrong = fault == faults.end() ? 0 : fault->wrong;
      // Rounding may break a tie either way.
      const auto judged =
          std::span(decoded.posteriors).subspan(plan.layout.first_column, plan.layout.blocks[known.id.block].columns);
      const auto ties = std::ranges::count_if(judged, [](float posterior) { return std::abs(posterior) < 0.002F; });
      if (job.is_bit_exact() ? wrong != known.wrong || (wrong != 0 && *fault != known)
                             : std::abs(wrong - known.wrong) > ties + known.wrong / 10) {
        return "it finds other errors than the reference";
      }
    }
    return {};
  };

  require_no_fault(*experiment.job(), "link", [&](int /*attempt*/) {
    std::string_view fault;
    std::uint32_t errors = 0;
    // A few payload bits may be right by chance.
    for (int set = 0; set < 64 && errors == 0 && fault.empty(); ++set, frames.first += kFramesPerDataWord) {
      trials.begin(point.channel, frames);
      reference->begin(point.channel, frames);
      fault = check_round(0, errors);
      if (fault.empty() && plan.rounds.size() > 1) fault = check_round(plan.rounds.size() - 1, errors);
    }
    return fault;
  });
}

bool fails_own_check(const BlockFault& fault) { return fault.all_zero || fault.block_syndrome != 0; }

class LinkTrials final : public Trials {
 public:
  /// `rechecker` is null for the host.
  LinkTrials(const Experiment& experiment, std::unique_ptr<BlockTrials> blocks, std::shared_ptr<Rechecker> rechecker)
      : experiment_(experiment),
        plan_(*experiment.frame_plan()),
        blocks_(std::move(blocks)),
        rechecker_(std::move(rechecker)) {}

  void prove() { prove_blocks(*blocks_, experiment_); }

  [[nodiscard]] BatchSizes batch_sizes() const override { return blocks_->batch_sizes(); }

  Tally run(const Point& point, FrameRange frames, const StopSignal& stop) override {
    blocks_->begin(point.channel, frames);
    Tally tally;
    tally.link.errors_after.resize(plan_.rounds.size());
    tally.link.transmissions = frames.count;
    std::vector<BlockId> blocks;
    std::vector<BlockFault> faults;
    Tally first_round;
    for (std::size_t round = 0; round == 0 || !blocks.empty(); ++round) {
      const Tally part = blocks_->run(round, blocks, point.arithmetic, stop, faults);
      if (stop.is_set()) return {};
      add_round(tally, part, round == 0 ? std::size_t{frames.count} * plan_.blocks() : blocks.size());
      for (const BlockFault& fault : std::span(faults).first(round == 0 ? faults.size() : 0)) {
        first_round.failures.push_back({fault.id.frame * plan_.blocks() + fault.id.block, fault.wrong});
      }
      blocks = judge_round(round, faults, tally);
    }
    tally.link.block_errors = first_round.failures.size();
    first_round.decoder = tally.decoder;
    if (rechecker_) rechecker_->recheck(*this, point, frames, first_round, stop);
    return tally;
  }

  std::vector<float> receive(const Point& point, FrameRange frames) override {
    if (std::vector<float> held = blocks_->held_llrs(point.channel, frames); !held.empty()) return held;
    blocks_->begin(point.channel, frames);
    std::vector<BlockId> blocks;
    for (std::uint32_t index = 0; index < frames.count * plan_.blocks(); ++index) {
      blocks.push_back({index / plan_.blocks(), index % plan_.blocks()});
    }
    return blocks_->receive(0, blocks);
  }

  double time_decoder(const Point& point, FrameRange frames) override { return run(point, frames, {}).decoder_seconds; }

 private:
  static void add_round(Tally& tally, const Tally& round, std::size_t blocks) {
    const std::vector<std::uint64_t>& histogram = round.iteration_histogram;
    if (std::reduce(histogram.begin(), histogram.end()) != blocks) {
      throw DeviceError("the LDPC kernel \"" + round.decoder + "\" lost count of its blocks");
    }
    tally.iteration_histogram.resize(histogram.size());
    std::ranges::transform(histogram, tally.iteration_histogram, tally.iteration_histogram.begin(), std::plus());
    tally.decoder_seconds += round.decoder_seconds;
    if (tally.decoder.empty()) tally.decoder = round.decoder;
  }

  /// Counts the frames that end here, and returns the blocks to decode again. Of the faults it leaves those of the
  /// blocks that have passed their CRC wrongly, in frames that go on.
  std::vector<BlockId> judge_round(std::size_t round, std::vector<BlockFault>& faults, Tally& tally) const {
    std::ranges::sort(faults, {}, &BlockFault::id);
    LinkCounts& counts = tally.link;
    std::vector<BlockId> again;
    std::vector<BlockFault> kept;
    for (auto first = faults.begin(), end = first; first != faults.end(); first = end) {
      const std::uint32_t frame = first->id.frame;
      end = std::find_if(first, faults.end(), [&](const BlockFault& fault) { return fault.id.frame != frame; });
      const std::span<const BlockFault> own(first, end);
      const Verdict verdict = judge_frame(plan_.layout, own);
      const bool ends = verdict.accepted || round + 1 == plan_.rounds.size();
      for (std::size_t after = round; verdict.bit_errors != 0 && after < (ends ? plan_.rounds.size() : round + 1);
           ++after) {
        ++counts.errors_after[after];
      }
      if (ends) {
        if (!verdict.accepted) ++counts.rejected_frames;
        if (verdict.bit_errors != 0) tally.failures.push_back({frame, verdict.bit_errors, verdict.accepted ? 1U : 0U});
        continue;
      }
      ++counts.transmissions;
      if (std::ranges::none_of(own, fails_own_check)) {  // Only the frame's CRC has failed, so any block may be wrong.
        for (std::uint32_t block = 0; block < plan_.blocks(); ++block) again.push_back({frame, block});
        continue;
      }
      for (const BlockFault& fault : own) fails_own_check(fault) ? again.push_back(fault.id) : kept.push_back(fault);
    }
    faults = std::move(kept);
    return again;
  }

  Experiment experiment_;
  const FramePlan& plan_;
  std::unique_ptr<BlockTrials> blocks_;
  std::shared_ptr<Rechecker> rechecker_;
};

std::vector<std::unique_ptr<BlockTrials>> make_host_blocks(const Experiment& experiment, const Device& device,
                                                           int threads, const std::string& kind) {
  const FramePlan& plan = *experiment.frame_plan();
  const std::size_t link_bytes = 3 * sizeof(std::uint64_t) * plan.places() + 3 * sizeof(LlrRow) * plan.stride;
  std::vector<std::vector<HostDecoders>> by_thread(threads);
  for (const auto& job : experiment.jobs()) {
    std::vector<HostDecoders> made =
        HostDecoders::make(job, device, static_cast<int>(by_thread.size()), link_bytes, kind);
    by_thread.resize(made.size());
    for (std::size_t thread = 0; thread < made.size(); ++thread) by_thread[thread].push_back(std::move(made[thread]));
  }
  std::vector<std::unique_ptr<BlockTrials>> all;
  for (std::vector<HostDecoders>& decoders : by_thread) {
    all.push_back(
        std::make_unique<HostBlockTrials>(experiment, std::move(decoders), device.backend == Backend::reference));
  }
  return all;
}

std::vector<std::unique_ptr<BlockTrials>> make_device_blocks(const Experiment& experiment, const Device& device,
                                                             double expected_frames, const std::string& kind) {
  const auto stages = std::make_shared<DeviceBlockStages>(DeviceBlockStages{experiment, open_gpu(device)});
  for (const auto& job : experiment.jobs()) {
    // How many blocks the later rounds get is not known, so their kernels are built once they have been busy.
    const double blocks = stages->decoders.empty() ? expected_frames * experiment.frame_plan()->blocks() : 0;
    stages->decoders.push_back(std::make_unique<gpu::DeviceDecoders>(job, stages->gpu, blocks, kind));
  }
  std::vector<std::unique_ptr<BlockTrials>> all;
  for (int stream = 0; stream < gpu::stream_count(device); ++stream)
    all.push_back(std::make_unique<DeviceBlockTrials>(stages));
  return all;
}

SimulationOptions with_link(SimulationOptions options, const Link& link) {
  const LinkOptions given = std::exchange(options.link, link.options());
  if (given == LinkOptions() || given == link.options()) return options;
  if (given != LinkOptions{.demapper = given.demapper, .channel = given.channel, .fading_block = given.fading_block}) {
    throw UsageError("a link's modulation and sizes are its own: give them when it is made");
  }
  options.link.demapper = given.demapper;
  options.link.channel = given.channel;
  options.link.fading_block = given.fading_block;
  return options;
}

}  // namespace

Results simulate(const Link& link, const SimulationOptions& options, const Execution& execution,
                 const PointCallback& on_point) {
  return simulate(link.code(), with_link(options, link), execution, on_point);
}

Threshold find_threshold(const Link& link, const SimulationOptions& options, double target_fer,
                         const Execution& execution, const PointCallback& on_point) {
  return find_threshold(link.code(), with_link(options, link), target_fer, execution, on_point);
}

void prove_link_trials(Trials& trials) { dynamic_cast<LinkTrials&>(trials).prove(); }

Verdict judge_frame(const LinkLayout& layout, std::span<const BlockFault> faults) {
  Verdict verdict;
  std::uint32_t syndrome = 0;
  for (const BlockFault& fault : faults) {
    // A heavier pattern passes for another BCH word about once in 10^5 at most, and is a frame error either way.
    if (layout.bch && fault.wrong <= layout.bch->t()) continue;
    verdict.bit_errors += fault.wrong_payload;
    syndrome ^= fault.frame_syndrome;
    const bool passes = layout.outer == OuterCode::crc || (layout.outer == OuterCode::none && fault.converged);
    verdict.accepted = verdict.accepted && passes && !fails_own_check(fault);
  }
  verdict.accepted = verdict.accepted && syndrome == 0;
  return verdict;
}

std::vector<std::unique_ptr<Trials>> make_link_trials(const Experiment& experiment, const Device& device, int threads,
                                                      double expected_frames, const std::string& kind) {
  const auto rechecker = runs_kernels(device) ? std::make_shared<Rechecker>(experiment) : nullptr;
  std::vector<std::unique_ptr<Trials>> made;
  for (auto& blocks : runs_kernels(device) ? make_device_blocks(experiment, device, expected_frames, kind)
                                           : make_host_blocks(experiment, device, threads, kind)) {
    made.push_back(std::make_unique<LinkTrials>(experiment, std::move(blocks), rechecker));
  }
  return made;
}

}  // namespace tercet::ldpc
