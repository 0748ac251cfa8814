// The kind "general": takes waves of frames through the steps of kernels/general.h, in launches that are all short.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "ldpc/decoder/gpu/general_steps.hpp"
#include "ldpc/decoder/gpu/kernels/general_floats.cl.hpp"
#include "ldpc/decoder/gpu/kernels/general_halves.cl.hpp"
#include "ldpc/decoder/gpu/plan.hpp"

namespace tercet::ldpc::gpu {
namespace {

/// How launches are shaped on a kind of device. Work is counted in edges times frames.
struct LaunchLimits {
  std::uint32_t group_size;  ///< At most.
  std::uint32_t lanes;
  std::uint32_t chain_rows;
  std::uint32_t launch_work;
  std::uint32_t launch_turns;  ///< See GeneralSteps::turns().
  std::uint32_t wave_work;     ///< In an iteration. It has to outweigh the launches, and the host's look at the frames.
};

/// A launch lasts 0.6 ms on an H200, and 70 ms where memory moves 30 GB/s.
constexpr LaunchLimits kGpuLimits{.group_size = 256,
                                  .lanes = kMostLanes,
                                  .chain_rows = 8,
                                  .launch_work = 1 << 27,
                                  .launch_turns = 8192,
                                  .wave_work = 1 << 29};
/// PoCL compiles anew for each group size, so there is only one. Mesa's llvmpipe silently leaves a thread's loops
/// after 65,535 rounds in all, and a turn may have 200.
constexpr LaunchLimits kCpuLimits{
    .group_size = 16, .lanes = 4, .chain_rows = 8, .launch_work = 1 << 22, .launch_turns = 160, .wave_work = 1 << 22};

constexpr std::uint32_t kMostWaveFrames = 1 << 16;
// As measured on an H200.
constexpr double kTurnSeconds = 1.2e-6;
constexpr double kStepLaunchSeconds = 3.5e-6;
constexpr double kChainRowSeconds = 3e-7;
constexpr double kWordsPerSecond = 1.5e9;  ///< Edge updates of a multiprocessor, for each frame of a word.
/// The host waits for the device, and under early stop looks at the frames, after so much work.
constexpr double kSecondsBetweenWaits = 2e-3;
constexpr double kSecondsBetweenLooks = 3e-4;

/// Half the bytes are worth having even where fp16 is worked out in floats.
bool keeps_halves(const DecoderJob& job) { return job.options.precision != Precision::f32; }

class GeneralDecoder final : public DeviceDecoder {
 public:
  GeneralDecoder(const DecoderJob& job, const KernelSource& source, const std::string& specialisation, Gpu& gpu)
      : job_(job),
        halves_(keeps_halves(job)),
        gpu_(gpu),
        build_(specialisation.empty() ? nullptr : gpu.build(source, specialisation)),
        program_(build_ ? build_->wait() : gpu.load(source, gpu.device().is_gpu ? "" : "#define LDPC_ROLLED\n")),
        light_kernel_(program_.kernel(gpu.device().is_gpu ? "run_light_step" : "run_steps")),
        row_kernel_(program_.kernel(gpu.device().is_gpu ? "run_row_step" : "run_steps")),
        column_kernel_(program_.kernel(gpu.device().is_gpu ? "run_column_step" : "run_steps")),
        step_kernel_(program_.kernel("run_steps")),
        chain_kernel_(program_.kernel("run_chains")),
        limits_(limits_here()),
        steps_(job, limits_.chain_rows, !specialisation.empty()),
        layout_(steps_.layout()),
        tables_(gpu.upload(steps_.tables())) {
    if (steps_.has_chains()) limits_.lanes = std::min(limits_.lanes, limits_.group_size / limits_.chain_rows);
    const std::uint64_t memory = scratch_allowance(gpu);
    const std::uint64_t vectors = std::max<std::uint64_t>(memory / lane_bytes(), 1);
    limits_.lanes = std::bit_floor(std::min<std::uint64_t>(limits_.lanes, vectors));

    // A wide step is to fill the device several times over. Narrow ones can at best have a tile for each group.
    const std::uint32_t tile_frames = limits_.lanes * vector_frames();
    const std::uint32_t size = group_size(limits_.lanes);
    const std::uint32_t groups = resident_groups(size);
    const std::uint32_t filling =
        std::min(groups, ceil_div(std::uint64_t{8} * groups * size, std::uint64_t{steps_.width()} * limits_.lanes));
    const auto affordable =
        static_cast<std::uint32_t>(std::min<std::uint64_t>(vectors / limits_.lanes, kMostWaveFrames / tile_frames));
    const std::uint32_t worthwhile = limits_.wave_work / tile_frames / std::max(job.graph.edges(), 1U);
    slots_ = std::min(filling, affordable) * tile_frames;
    wave_frames_ = std::min(std::max(worthwhile / filling, 1U) * filling, affordable) * tile_frames;
  }

  [[nodiscard]] std::uint32_t slots() const override { return slots_; }

  double decode(Stream& stream, const Arithmetic& arithmetic, const DeviceBatch& batch) override {
    Call call{.stream = stream,
              .batch = batch,
              .shape = shape_of(job_, arithmetic, batch),
              .numbers = numbers_for(job_, arithmetic, halves_),
              .corrections = corrections_.get(gpu_, job_, arithmetic, halves_)};
    for (std::uint32_t first = 0; first < batch.frames && !batch.stop.is_set(); first += wave_frames_) {
      decode_wave(call, first, std::min(wave_frames_, batch.frames - first));
    }
    return call.seconds;
  }

 private:
  struct Call {
    Stream& stream;
    const DeviceBatch& batch;
    BatchShape shape;
    Numbers numbers;
    const Buffer& corrections;
    Wave wave{};
    std::uint32_t occupied = 0;  ///< The wave's frames that still run are in its first so many slots.
    Buffer origins{};
    double seconds = 0;
    double queued_seconds = 0;  ///< By estimate, since the last wait.
  };

  [[nodiscard]] LaunchLimits limits_here() const {
    LaunchLimits limits = gpu_.device().is_gpu ? kGpuLimits : kCpuLimits;
    limits.group_size = std::bit_floor(
        std::min({limits.group_size, light_kernel_.max_group_size(), row_kernel_.max_group_size(),
                  column_kernel_.max_group_size(), step_kernel_.max_group_size(), chain_kernel_.max_group_size()}));
    limits.lanes = std::min(limits.lanes, limits.group_size);
    if (limits.group_size < limits.chain_rows) {
      throw DeviceError(fmt::format("{} cannot run it in groups of {} threads", gpu_.device().id, limits.chain_rows));
    }
    return limits;
  }

  [[nodiscard]] std::uint32_t vector_frames() const { return kVectorWords * (halves_ ? 2 : 1); }
  [[nodiscard]] std::size_t lane_bytes() const { return sizeof(u32) * kVectorWords * layout_.lines; }
  [[nodiscard]] std::uint32_t lanes_for(std::uint32_t frames) const {
    return std::min(std::bit_ceil(ceil_div(frames, vector_frames())), limits_.lanes);
  }

  [[nodiscard]] std::uint32_t group_size(std::uint32_t lanes) const {
    if (!gpu_.device().is_gpu) return limits_.group_size;
    const std::uint32_t workers = steps_.has_chains() ? limits_.chain_rows : std::bit_ceil(steps_.width());
    return std::min(std::max(workers * lanes, kWarp), limits_.group_size);
  }

  [[nodiscard]] std::uint32_t resident_groups(std::uint32_t size) const {
    const Kernel& kernel = steps_.has_chains() ? chain_kernel_ : step_kernel_;
    return gpu_.device().compute_units * kernel.resident_groups(size, 0);
  }

  void occupy(Call& call, std::uint32_t slots) {
    call.occupied = slots;
    call.wave.busy_lane_bits = std::countr_zero(lanes_for(slots));
    group_size_ = group_size(lanes_for(slots));
    resident_groups_ = resident_groups(group_size_);
  }

  void decode_wave(Call& call, std::uint32_t first_frame, std::uint32_t frames) {
    call.wave = {.first_frame = first_frame,
                 .frames = frames,
                 .lanes = lanes_for(frames),
                 .wants_syndrome = call.batch.converged.bytes != 0 ? 1U : 0U};
    call.origins = {};
    occupy(call, frames);
    const std::uint32_t lanes = round_up(ceil_div(frames, vector_frames()), call.wave.lanes);
    state_.reserve(gpu_, lanes * lane_bytes());
    due_.reserve(gpu_, sizeof(u32) * lanes * vector_frames());

    call.stream.start_timer();
    for (Position at{.iteration = 1, .step = 0}; at.iteration <= call.shape.iterations;) {
      at = launch_from(call, at);
      const bool looks = is_time_to_look(call, at);
      if (!looks && call.queued_seconds < kSecondsBetweenWaits) continue;
      if (looks) {
        host_due_.resize(call.occupied);
        call.stream.download(host_due_.data(), due_.get(), 0, sizeof(u32) * call.occupied);
      }
      call.seconds += call.stream.stop_timer();
      call.queued_seconds = 0;
      call.stream.start_timer();
      if (call.batch.stop.is_set() || (looks && !drop_ended_frames(call, at.iteration))) break;
    }
    call.seconds += call.stream.stop_timer();
    call.queued_seconds = 0;
  }

  [[nodiscard]] bool is_time_to_look(const Call& call, Position at) const {
    return job_.options.early_stop && at.step == layout_.first_update && at.iteration > 1 &&
           at.iteration <= call.shape.iterations && call.queued_seconds >= kSecondsBetweenLooks;
  }

  /// Queues the step at this position, and those after it that can share its launch. Returns the next position.
  Position launch_from(Call& call, const Position start) {
    const std::uint32_t tiles = ceil_div(call.occupied, call.wave.lanes * vector_frames());
    const auto rounds_of = [&](Position at) {
      return ceil_div(std::uint64_t{steps_.step(at.step).nodes} << call.wave.busy_lane_bits, group_size_);
    };
    const auto is_chain = [&](Position at) { return steps_.step(at.step).kind == kStepChain; };
    const auto turns_of = [&](Position at) {
      return std::uint64_t{rounds_of(at)} * steps_.turns(at.step) + (is_chain(at) ? steps_.step(at.step).nodes : 0);
    };
    // In rounds of the whole device, if the step is shared out.
    const auto spread_of = [&](Position at) { return 1.0 * rounds_of(at) * tiles / resident_groups_; };
    const auto is_wide = [&](Position at) {
      const double gain = 1.0 * rounds_of(at) * ceil_div(tiles, resident_groups_) - std::max(spread_of(at), 1.0);
      return !is_chain(at) && (gain * steps_.turns(at.step) * kTurnSeconds > kStepLaunchSeconds || spread_of(at) > 32 ||
                               turns_of(at) > limits_.launch_turns);
    };

    const bool wide = is_wide(start);
    Position at = start;
    std::uint32_t count = 0;
    std::uint64_t edges = 0;
    std::uint64_t turns = 0;
    do {
      ++count;
      edges += steps_.step(at.step).edges;
      turns += turns_of(at);
      call.queued_seconds += kTurnSeconds * std::max(spread_of(at), wide ? 3.0 : 1.0 * rounds_of(at));
      at = next_position(at, &layout_, &call.shape, &call.wave);
    } while (!wide && at.iteration <= call.shape.iterations && !is_wide(at) && is_chain(at) == is_chain(start) &&
             !(is_chain(at) && at.iteration != start.iteration) && !is_time_to_look(call, at) &&
             (edges + steps_.step(at.step).edges) * call.occupied <= limits_.launch_work &&
             turns + turns_of(at) <= limits_.launch_turns);

    const u32 kind = steps_.step(start.step).kind;
    Grid grid{.groups = 1, .group_size = group_size_};
    if (wide) {
      // A test's threads give up early, so each gets many rows. Others get few, so that few tiles share the cache.
      const double wanted = kind == kStepTest ? std::min(spread_of(start), 64.0) : std::min(spread_of(start) / 4, 4.0);
      const std::uint32_t most = limits_.launch_turns / steps_.turns(start.step);
      grid.groups = ceil_div(rounds_of(start), std::max(std::min(static_cast<std::uint32_t>(wanted), most), 1U));
    }
    const Kernel& kernel = kind == kStepChain     ? chain_kernel_
                           : !wide                ? step_kernel_
                           : kind == kStepRows    ? row_kernel_
                           : kind == kStepColumns ? column_kernel_
                                                  : light_kernel_;
    const std::uint64_t tile_work = std::max<std::uint64_t>(edges, 1) * vector_frames() << call.wave.busy_lane_bits;
    const std::uint32_t tiles_each =
        count > 1 ? tiles : ceil_div(tiles, ceil_div(tiles * tile_work, limits_.launch_work));
    const DeviceBatch& batch = call.batch;
    for (Stretch stretch{.start = start, .steps = count, .first_tile = 0}; stretch.first_tile < tiles;
         stretch.first_tile += tiles_each) {
      grid.groups_y = std::min(tiles_each, tiles - stretch.first_tile);
      call.stream.launch(
          kernel, grid,
          {call.shape, call.numbers, layout_, call.wave, stretch, call.corrections, tables_, state_.get(), due_.get(),
           call.origins, batch.llrs, batch.bits, batch.posteriors, batch.iterations, batch.converged});
    }
    return at;
  }

  /// Returns whether any frame needs this iteration. Memory moves as long as one frame of a sector runs, so when half
  /// have ended, the others are moved together. That costs about half an iteration.
  bool drop_ended_frames(Call& call, std::uint32_t iteration) {
    const auto runs = [&](u32 due) { return due >= iteration; };
    const auto running = static_cast<std::uint32_t>(std::ranges::count_if(host_due_, runs));
    if (running == 0) return false;
    if (2 * running > call.occupied || call.occupied <= vector_frames() || iteration == call.shape.iterations) {
      return true;
    }

    if (call.origins.bytes == 0) {
      host_origins_.resize(call.occupied);
      std::iota(host_origins_.begin(), host_origins_.end(), 0U);
    }
    host_moves_.clear();
    for (u32 to = 0, from = running; to < running; ++to) {
      if (runs(host_due_[to])) continue;
      while (!runs(host_due_[from])) ++from;
      host_moves_.insert(host_moves_.end(), {from, to});
      host_origins_[to] = host_origins_[from];
      host_due_[to] = std::exchange(host_due_[from], 0);
    }
    const auto upload = [&](const Buffer& buffer, const std::vector<u32>& words) {
      call.stream.upload(buffer, 0, words.data(), sizeof(u32) * words.size());
    };
    call.origins = origins_.reserve(gpu_, due_.get().bytes);
    upload(due_.get(), host_due_);
    upload(call.origins, host_origins_);
    upload(moves_.reserve(gpu_, due_.get().bytes), host_moves_);
    const auto moves = static_cast<u32>(host_moves_.size() / 2);
    const u32 lines_each = limits_.launch_work / 4 / std::max(moves, 1U);
    for (u32 line = 0; line < layout_.folds && moves != 0; line += lines_each) {
      const u32 items = std::min(lines_each, layout_.folds - line) * moves;
      launch_threads(
          gpu_, call.stream, program_.kernel("move_frames"), items,
          {layout_.lines, call.wave.lanes * vector_frames(), line, items, moves, moves_.get(), state_.get()});
    }
    occupy(call, running);
    return true;
  }

  const DecoderJob& job_;
  bool halves_;
  Gpu& gpu_;
  std::shared_ptr<Build> build_;
  const Program& program_;
  const Kernel& light_kernel_;  ///< On a CPU these three would gain nothing for the time that they take to compile.
  const Kernel& row_kernel_;
  const Kernel& column_kernel_;
  const Kernel& step_kernel_;
  const Kernel& chain_kernel_;
  LaunchLimits limits_;
  GeneralSteps steps_;
  GeneralLayout layout_;
  Buffer tables_;
  std::uint32_t slots_ = 0;
  std::uint32_t wave_frames_ = 0;  ///< At most.

  // For the slots that are occupied.
  std::uint32_t group_size_ = 0;
  std::uint32_t resident_groups_ = 0;

  DeviceCorrections corrections_;
  GrowingBuffer state_, due_, origins_, moves_;
  std::vector<u32> host_due_, host_origins_, host_moves_;
};

/// `haste` is what its specialisation gains.
DeviceOffer general_offer(const DecoderJob& job, const Hardware& hardware, const GeneralSteps& steps, std::string name,
                          const std::string& specialisation, double haste) {
  const KernelSource* source = keeps_halves(job) ? &kernels::general_halves : &kernels::general_floats;
  const double least_seconds = steps.updates() * (steps.width() > 256 ? kStepLaunchSeconds : 2 * kTurnSeconds) +
                               (steps.has_chains() ? job.graph.m() * kChainRowSeconds : 0);
  const double frame_seconds =
      job.graph.edges() / (kWordsPerSecond * (keeps_halves(job) ? 2 : 1) * hardware.multiprocessors);
  const auto seconds = [=, iterations = job.typical_iterations()](double frames) {
    return 6 * kStepLaunchSeconds + iterations * (least_seconds + frames * frame_seconds) / haste;
  };
  return {.name = std::move(name),
          .source = source,
          .specialisation = specialisation,
          .seconds = seconds,
          .start = [&job, source, specialisation](Gpu& gpu) {
            return std::make_unique<GeneralDecoder>(job, *source, specialisation, gpu);
          }};
}

}  // namespace

std::optional<DeviceOffer> offer_general(const DecoderJob& job, const Hardware& hardware, bool /*soft*/) {
  return general_offer(job, hardware, GeneralSteps(job, kGpuLimits.chain_rows, false), "general", "", 1);
}

std::optional<DeviceOffer> offer_streaming(const DecoderJob& job, const Hardware& hardware, bool /*soft*/) {
  const GeneralSteps steps(job, (hardware.is_gpu ? kGpuLimits : kCpuLimits).chain_rows, true);
  std::string specialisation;
  Specialiser text(specialisation, job);
  text.define("LDPC_FLOODING", job.options.schedule == Schedule::flooding ? 1 : 0);
  text.define("LDPC_SPAN_SIZE", steps.span_size());
  text.define("LDPC_COMPRESSED", steps.compresses() ? 1 : 0);
  // In a chain, sum-product on whole spans would spill with 3.
  text.define("LDPC_GROUPS", steps.has_chains() && !is_min_sum(job.options.rule) && steps.span_size() > 6 ? 2 : 3);
  return general_offer(job, hardware, steps, "streaming", specialisation, steps.has_chains() ? 1.7 : 1.1);
}

}  // namespace tercet::ldpc::gpu
