// The kind "lanes": keeps a LaneDecoder's lanes filled with frames, and takes the results of those that finish.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "ldpc/decoder/cpu/lanes.hpp"
#include "ldpc/decoder/host_decoder.hpp"
#include "runtime/simd.hpp"

namespace tercet::ldpc {
namespace {

class LaneKind final : public HostDecoder {
 public:
  LaneKind(const DecoderJob& job, std::shared_ptr<const LaneGraph> graph, const LaneLayout& layout)
      : job_(job),
        graph_(std::move(graph)),
        lanes_(layout.lanes),
        all_lanes_(~LaneMask{0} >> (kMostLanes - layout.lanes)),
        decoder_(layout.make(*graph_, job.options)),
        group_(layout.group_bytes),
        decisions_(graph_->columns) {}

  /// A lane whose frame has finished takes the next before the next iteration.
  void decode(const Arithmetic& arithmetic, const HostBatch& batch) override {
    decoder_->begin(arithmetic);
    posteriors_.resize(batch.wants_posteriors ? graph_->columns : 0);
    const bool early_stop = job_.options.early_stop;
    const std::uint64_t end = batch.frames.first + batch.frames.count;
    busy_ = 0;
    for (std::uint64_t next = batch.frames.first; (next < end || busy_ != 0) && !batch.stop.is_set();) {
      while (busy_ != all_lanes_ && next < end) next = fill_lanes(batch, next, end);

      decoder_->iterate(iterations_);
      LaneMask expired = 0;
      for (LaneMask rest = busy_; rest != 0; rest &= rest - 1) {
        const int lane = std::countr_zero(rest);
        if (++iterations_[lane] == arithmetic.iterations) expired |= LaneMask{1} << lane;
      }
      const LaneMask tested = early_stop ? busy_ : expired;
      if (tested == 0) continue;

      const bool checks = early_stop || batch.wants_syndrome;
      if (checks) decoder_->decide(job_.ties_decide_one, decisions_);
      const LaneMask converged = checks ? tested & ~unsatisfied_lanes(*graph_, decisions_.data(), tested) : 0;
      const bool in_bytes = std::cmp_greater(std::popcount(expired | converged), lanes_ / 2) &&
                            decoder_->transpose_decisions(job_.ties_decide_one);
      if (!checks && !in_bytes) decoder_->decide(job_.ties_decide_one, decisions_);
      for (LaneMask rest = expired | converged; rest != 0; rest &= rest - 1) {
        const auto lane = static_cast<std::uint32_t>(std::countr_zero(rest));
        if (batch.wants_posteriors) decoder_->posteriors(lane, posteriors_);
        batch.finish({.frame = frames_[lane],
                      .iterations = iterations_[lane],
                      .converged = (converged >> lane & 1U) != 0,
                      .decisions = in_bytes ? Decisions{.bytes = decoder_->take_decisions(lane)}
                                            : Decisions{.masks = decisions_, .lane = lane},
                      .posteriors = posteriors_});
      }
      busy_ &= ~(expired | converged);
    }
  }

 private:
  static constexpr std::uint32_t kMostLanes = 8 * sizeof(LaneMask);

  /// Gives idle lanes the frames from `next` on, as far as its group goes. Returns the first that is left.
  std::uint64_t fill_lanes(const HostBatch& batch, std::uint64_t next, std::uint64_t end) {
    if (busy_ == 0 && next % kGroupFrames == 0 && end - next >= lanes_ && !batch.int8_llrs.empty() &&
        decoder_->load_bytes(&batch.int8_llrs[next * graph_->columns], batch.int8_factor)) {
      std::iota(frames_.begin(), frames_.end(), next);
      iterations_.fill(0);
      busy_ = all_lanes_;
      return next + lanes_;
    }
    const auto first_in_group = static_cast<std::uint32_t>(next % kGroupFrames);
    if (next == batch.frames.first || first_in_group == 0) {
      const auto count = static_cast<std::uint32_t>(std::min<std::uint64_t>(kGroupFrames - first_in_group, end - next));
      if (batch.int8_llrs.empty() || count < kGroupFrames ||
          !decoder_->quantise_bytes(&batch.int8_llrs[next * graph_->columns], batch.int8_factor, group_.data())) {
        decoder_->quantise(*batch.source, {next, count}, group_.data());
      }
    }
    const LaneMask was_busy = busy_;
    do {
      const int lane = std::countr_one(busy_);
      frames_[lane] = next++;
      iterations_[lane] = 0;
      busy_ |= busy_ + 1;
    } while (busy_ != all_lanes_ && next < end && next % kGroupFrames != 0);
    decoder_->load(group_.data(), first_in_group, busy_ & ~was_busy);
    return next;
  }

  const DecoderJob& job_;
  std::shared_ptr<const LaneGraph> graph_;
  std::uint32_t lanes_;
  LaneMask all_lanes_;
  std::unique_ptr<LaneDecoder> decoder_;
  AlignedVector<std::byte> group_;
  std::vector<LaneMask> decisions_;
  std::vector<float> posteriors_;
  LaneMask busy_ = 0;
  std::array<std::uint64_t, kMostLanes> frames_{};
  std::array<std::uint32_t, kMostLanes> iterations_{};
};

}  // namespace

std::optional<HostOffer> offer_lanes(const DecoderJob& job, int threads) {
  const auto graph = std::make_shared<const LaneGraph>(job);
  const LaneLayout layout = lane_layout(*graph, job.options, host_memory_budget(job));
  const double edge_seconds = edge_vector_seconds(job.options, layout.decoder_bytes, threads);
  const double vector_seconds = edge_seconds * job.graph.edges() * job.typical_iterations();
  return HostOffer{.name = fmt::format("lanes, a frame in each of {} ({})", layout.lanes, layout.target),
                   .least_frames = std::max(layout.lanes, kGroupFrames),
                   .bytes = layout.decoder_bytes + layout.group_bytes + std::size_t{kGroupFrames} * job.graph.n(),
                   .seconds = [=](double frames) { return vector_seconds * std::ceil(frames / layout.lanes); },
                   .start = [&job, graph, layout] { return std::make_unique<LaneKind>(job, graph, layout); }};
}

}  // namespace tercet::ldpc
