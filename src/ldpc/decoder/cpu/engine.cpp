// The cpu back end: keeps a LaneDecoder's lanes filled with frames, and takes the results of those that finish.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "ldpc/decoder/cpu/chain.hpp"
#include "ldpc/decoder/cpu/transpose.hpp"
#include "runtime/clock.hpp"
#include "runtime/simd.hpp"

namespace tercet::ldpc {
namespace {

constexpr std::size_t kMiB = std::size_t{1} << 20U;

/// What all of a job's engines may take together. A job that fills it runs on fewer threads than it was offered:
/// its decoders are far out of the caches by then.
std::size_t memory_budget(const Code& graph) { return graph.n() <= 1U << 16U ? 768 * kMiB : 4096 * kMiB; }

/// What the engines of a job share.
struct CpuJob {
  explicit CpuJob(const std::shared_ptr<const Setup>& job_setup)
      : setup(job_setup), graph(*setup), layout(lane_layout(graph, setup->options, memory_budget(setup->graph))) {
    const std::vector<std::uint32_t>& data_columns = setup->link.data_columns;
    counted.resize(data_columns.empty() ? 0 : data_columns.back() + 1);
    for (const std::uint32_t column : data_columns) counted[column] = 1;
  }

  /// Frames in lanes come from a few batches of codewords; stragglers can hold on to more for a while.
  [[nodiscard]] std::size_t engine_bytes() const {
    const std::size_t column_bytes = 5 * sizeof(std::uint64_t) + (setup->link.direct ? 0 : sizeof(LlrRow));
    return layout.decoder_bytes + layout.group_bytes + column_bytes * setup->code.n();
  }

  std::shared_ptr<const Setup> setup;
  LaneGraph graph;
  LaneLayout layout;
  std::vector<std::uint64_t> counted;  ///< 1 for a data column.
};

/// A frame whose decisions are ready in its lane.
struct FinishedFrame {
  std::uint64_t frame;
  std::uint32_t lane;
  std::uint32_t iterations;
  bool converged;
};

/// Where the frames of one call come from, and where they go.
struct FrameFlow {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  bool zero_decides_one = false;
  bool wants_syndrome = true;
  /// Returns the quantised group that starts at this multiple of kGroupFrames.
  std::function<const std::byte*(std::uint64_t first_frame)> make_group;
  std::function<void(const FinishedFrame&)> finish;
};

/// The codewords of the frames that are on their way through the decoder.
class CodewordsInFlight {
 public:
  CodewordsInFlight(const Setup& setup, const ChannelPoint& point, FrameRange frames)
      : setup_(setup), point_(point), frames_(frames) {}

  /// Needs: the frame's batch has a frame of the range that is not yet released.
  const SlicedCodewords& of(std::uint64_t frame) { return batch_of(frame)->codewords; }

  void release(std::uint64_t frame) {
    const auto batch = batch_of(frame);
    if (--batch->frames_left == 0) batches_.erase(batch);
  }

 private:
  struct Batch {
    std::uint64_t number;
    std::uint64_t frames_left;
    SlicedCodewords codewords;
  };

  std::vector<Batch>::iterator batch_of(std::uint64_t frame) {
    const std::uint64_t number = frame / kSlicedFrames;
    const auto found = std::ranges::find(batches_, number, &Batch::number);
    if (found != batches_.end()) return found;
    const std::uint64_t first = std::max(number * kSlicedFrames, frames_.first);
    const std::uint64_t frames =
        std::min(kSlicedFrames - first % kSlicedFrames, frames_.count - (first - frames_.first));
    return batches_.insert(batches_.end(), {number, frames, make_codewords(setup_, point_, number)});
  }

  const Setup& setup_;
  ChannelPoint point_;
  FrameRange frames_;
  std::vector<Batch> batches_;
};

class CpuEngine final : public FrameEngine {
 public:
  explicit CpuEngine(std::shared_ptr<const CpuJob> job) : job_(std::move(job)), setup_(*job_->setup) {}

  [[nodiscard]] BatchSizes batch_sizes() const override {
    // The upper limit only bounds the list of failures.
    return {std::max(job_->layout.lanes, kGroupFrames), 1U << 16U};
  }

  [[nodiscard]] std::string kernel_name() const override {
    return fmt::format("{}, a frame in each of {} lanes", job_->layout.target, job_->layout.lanes);
  }

  void decode(const Arithmetic& arithmetic, std::span<const float> llrs, const DecodeOutput& output) override {
    begin(arithmetic);
    const std::size_t n = job_->graph.columns;
    FrameFlow flow;
    flow.count = llrs.size() / n;
    flow.wants_syndrome = !output.converged.empty();
    flow.make_group = [&](std::uint64_t first) {
      quantise_frames(llrs.subspan(first * n, std::min<std::uint64_t>(kGroupFrames, flow.count - first) * n));
      return group_.data();
    };
    flow.finish = [&](const FinishedFrame& done) {
      if (!output.bits.empty()) unpack_lane(decisions_, done.lane, &output.bits[done.frame * n]);
      if (!output.posteriors.empty()) decoder_->posteriors(done.lane, output.posteriors.subspan(done.frame * n, n));
      if (!output.iterations.empty()) output.iterations[done.frame] = done.iterations;
      if (!output.converged.empty()) output.converged[done.frame] = done.converged ? 1 : 0;
    };
    run(flow);
  }

  Tally simulate(const Point& point, FrameRange frames) override {
    begin(point.arithmetic);
    Tally tally;
    tally.iteration_histogram.resize(setup_.options.iterations + 1);
    CodewordsInFlight codewords(setup_, point.channel, frames);
    double link_seconds = 0;
    FrameFlow flow{frames.first, frames.count, setup_.link.zero_word, true, {}, {}};
    flow.make_group = [&](std::uint64_t first) {
      const Stopwatch link_watch;
      receive_group(point, first, codewords.of(first), group_.data());
      link_seconds += link_watch.seconds();
      return group_.data();
    };
    flow.finish = [&](const FinishedFrame& done) {
      ++tally.iteration_histogram[done.iterations];
      const std::uint32_t errors =
          count_bit_errors(job_->counted, decisions_.data(), done.lane, codewords.of(done.frame), done.frame);
      codewords.release(done.frame);
      if (errors == 0) return;
      tally.failures.push_back(
          {static_cast<std::uint32_t>(done.frame - frames.first), errors, done.converged ? 1U : 0U});
    };
    const Stopwatch watch;
    run(flow);
    tally.decoder_seconds = watch.seconds() - link_seconds;
    return tally;
  }

  std::vector<float> receive(const Point& point, FrameRange frames) override {
    const std::size_t n = job_->graph.columns;
    std::vector<float> llrs(frames.count * n);
    for (std::uint64_t done = 0; done < frames.count;) {
      const std::uint64_t frame = frames.first + done;
      const std::uint64_t skipped = frame % kGroupFrames;
      const std::uint64_t taken = std::min(kGroupFrames - skipped, frames.count - done);
      const auto transpose = [&](std::uint32_t first_column, std::span<const LlrRow> rows) {
        for (std::size_t f = 0; f < taken; ++f) {
          for (std::size_t i = 0; i < rows.size(); ++i) llrs[(done + f) * n + first_column + i] = rows[i][skipped + f];
        }
      };
      const SlicedCodewords codewords = make_codewords(setup_, point.channel, frame / kSlicedFrames);
      transmit_group(setup_.link, point.channel, frame - skipped, codewords, sums_, transpose);
      done += taken;
    }
    return llrs;
  }

  double time_decoder(const Point& point, FrameRange frames) override {
    begin(point.arithmetic);
    // The LLRs are made beforehand, in stretches. A short one stays in the cache, as they do in simulate(); but under
    // early stop the lanes run dry at the end of each.
    const std::size_t group_bytes = job_->layout.group_bytes;
    const std::size_t batches = setup_.options.early_stop ? std::max<std::size_t>(kMiB / group_bytes, 1) : 1;
    const std::uint64_t stretch = batches * kSlicedFrames;
    AlignedVector<std::byte> groups(stretch / kGroupFrames * group_bytes);
    double seconds = 0;
    for (std::uint64_t done = 0; done < frames.count;) {
      const std::uint64_t first = frames.first + done;
      const std::uint64_t count = std::min(stretch - first % stretch, frames.count - done);
      const auto group_of = [&](std::uint64_t frame) { return &groups[frame % stretch / kGroupFrames * group_bytes]; };
      CodewordsInFlight codewords(setup_, point.channel, {first, static_cast<std::uint32_t>(count)});
      for (std::uint64_t frame = first - first % kGroupFrames; frame < first + count; frame += kGroupFrames) {
        receive_group(point, frame, codewords.of(frame), group_of(frame));
      }
      const Stopwatch watch;
      run({first, count, setup_.link.zero_word, false, group_of, [](const FinishedFrame& /*done*/) {}});
      seconds += watch.seconds();
      done += count;
    }
    return seconds;
  }

 private:
  static constexpr std::uint32_t kMostLanes = 8 * sizeof(LaneMask);

  void begin(const Arithmetic& arithmetic) {
    if (!decoder_) {
      group_.resize(job_->layout.group_bytes);
      decisions_.resize(job_->graph.columns);
      decoder_ = job_->layout.make(job_->graph, setup_.options);
    }
    decoder_->begin(arithmetic);
  }

  void receive_group(const Point& point, std::uint64_t first_frame, const SlicedCodewords& codewords,
                     std::byte* group) {
    transmit_group(setup_.link, point.channel, first_frame, codewords, sums_,
                   [this, group](std::uint32_t first_column, std::span<const LlrRow> llrs) {
                     decoder_->quantise(first_column, llrs, group);
                   });
  }

  /// Makes group_ from up to kGroupFrames frames that follow one another in memory.
  void quantise_frames(std::span<const float> llrs) {
    const std::uint32_t n = job_->graph.columns;
    std::array<LlrRow, kChunkRows> rows{};
    for (std::uint32_t first = 0; first < n; first += kChunkRows) {
      const std::uint32_t count = std::min(kChunkRows, n - first);
      interleave_frames(llrs, n, first, std::span(rows).first(count));
      decoder_->quantise(first, std::span(rows).first(count), group_.data());
    }
  }

  /// Decodes the frames. A lane whose frame has finished takes the next before the next iteration.
  void run(const FrameFlow& flow) {
    const bool early_stop = setup_.options.early_stop;
    const auto most_iterations = static_cast<std::uint32_t>(setup_.options.iterations);
    const LaneMask all_lanes = ~LaneMask{0} >> (kMostLanes - job_->layout.lanes);
    std::array<FinishedFrame, kMostLanes> states{};
    const std::byte* group = nullptr;
    LaneMask busy = 0;
    for (std::uint64_t started = 0; started < flow.count || busy != 0;) {
      while (busy != all_lanes && started < flow.count) {
        const auto first_in_group = static_cast<std::uint32_t>((flow.first + started) % kGroupFrames);
        if (group == nullptr || first_in_group == 0) group = flow.make_group(flow.first + started - first_in_group);
        const LaneMask was_busy = busy;
        do {
          const auto lane = static_cast<std::uint32_t>(std::countr_one(busy));
          states[lane] = {flow.first + started++, lane, 0, false};
          busy |= busy + 1;
        } while (busy != all_lanes && started < flow.count && (flow.first + started) % kGroupFrames != 0);
        decoder_->load(group, first_in_group, busy & ~was_busy);
      }

      decoder_->iterate();
      LaneMask expired = 0;
      for (LaneMask rest = busy; rest != 0; rest &= rest - 1) {
        FinishedFrame& state = states[std::countr_zero(rest)];
        if (++state.iterations == most_iterations) expired |= LaneMask{1} << state.lane;
      }
      const LaneMask tested = early_stop ? busy : expired;
      if (tested == 0) continue;

      decoder_->decide(flow.zero_decides_one, decisions_);
      LaneMask converged = 0;
      if (early_stop || flow.wants_syndrome) {
        converged = tested & ~unsatisfied_lanes(job_->graph, decisions_.data(), tested);
      }
      for (LaneMask rest = expired | converged; rest != 0; rest &= rest - 1) {
        FinishedFrame& state = states[std::countr_zero(rest)];
        state.converged = (converged >> state.lane & 1U) != 0;
        flow.finish(state);
      }
      busy &= ~(expired | converged);
    }
  }

  std::shared_ptr<const CpuJob> job_;
  const Setup& setup_;
  std::unique_ptr<LaneDecoder> decoder_;
  AlignedVector<std::byte> group_;
  std::vector<LaneMask> decisions_;
  std::vector<LlrRow> sums_;
};

}  // namespace

FrameEngines make_cpu_engines(const std::shared_ptr<const Setup>& setup, int threads) {
  const auto job = std::make_shared<const CpuJob>(setup);
  FrameEngines engines(std::clamp<std::size_t>(memory_budget(setup->graph) / job->engine_bytes(), 1, threads));
  for (auto& engine : engines) engine = std::make_unique<CpuEngine>(job);
  return engines;
}

}  // namespace tercet::ldpc
