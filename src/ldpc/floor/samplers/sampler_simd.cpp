// sampler.hpp on a host thread. A vector holds neighbouring columns of one frame, or in weighing neighbouring shifts.
#include <algorithm>
#include <cmath>

#include "ldpc/decoder/host_decoder.hpp"
#include "ldpc/floor/samplers/sampler.hpp"
#include "runtime/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ldpc/floor/samplers/sampler_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "ldpc/link/cpu/random-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercet::ldpc::HWY_NAMESPACE {
namespace {

static_assert(kNoiseLanes == kGroupFrames);

/// The decoder pulls frames from it as it has room for them, and each is judged as it ends.
class VectorSampler final : public Sampler, FrameSource {
 public:
  VectorSampler(DecoderJobs jobs, std::vector<HostDecoders> decoders)
      : jobs_(std::move(jobs)), decoders_(std::move(decoders)), n_(jobs_[0]->graph.n()) {}

  void begin(const NoiseChannel& channel, const MixtureTables& mixture, std::uint32_t slots) override {
    channel_ = &channel;
    mixture_ = &mixture;
    pitch_ = channel.pitch;
    slots_.resize(slots * pitch_);
    llrs_.resize(kGroupFrames * pitch_);
    posteriors_.resize(pitch_);
    unjudged_.resize(pitch_);
    for (std::size_t column = 0; column < pitch_; ++column)
      unjudged_[column] = channel.roles[column] != 0 ? 0 : INFINITY;

    rings_.resize(2 * n_ + kFloatLanes);
    ring_places_.resize(mixture.means.size());
    for (std::size_t entry = 0; entry < ring_places_.size(); ++entry) {
      ring_places_[entry] = 2 * mixture.blocks[entry] + mixture.offsets[entry];
    }
    exponents_.resize(mixture.biases.size() * mixture.z + kFloatLanes);
  }

  void decode(const SampleBatch& batch) override {
    batch_ = &batch;
    decoders_[batch.job].decode(channel_->arithmetic,
                                {.frames = {0, static_cast<std::uint32_t>(batch.draws.size())},
                                 .source = this,
                                 .finish = [this](const FinishedFrame& done) HWY_ATTR { judge(done); },
                                 .wants_posteriors = true,
                                 .stop = batch.stop});
  }

  std::vector<float> log_ratios(std::span<const std::uint32_t> slots, const StopSignal& stop) override {
    std::vector<float> ratios(slots.size());
    for (std::size_t frame = 0; frame < slots.size() && !stop.is_set(); ++frame) {
      ratios[frame] = log_ratio_at(&slots_[slots[frame] * pitch_]);
    }
    return ratios;
  }

  std::vector<float> energies(std::span<const std::uint32_t> slots) override {
    std::vector<float> sums(slots.size());
    for (std::size_t frame = 0; frame < slots.size(); ++frame) {
      Floats sum = Zero(kFloats);
      for (std::size_t at = 0; at < pitch_; at += kFloatLanes) {
        const Floats values = Load(kFloats, &slots_[slots[frame] * pitch_ + at]);
        sum = MulAdd(values, values, sum);
      }
      sums[frame] = GetLane(SumOfLanes(kFloats, sum));
    }
    return sums;
  }

  std::vector<float> noise(std::span<const std::uint32_t> slots) override {
    std::vector<float> values(slots.size() * pitch_);
    for (std::size_t frame = 0; frame < slots.size(); ++frame) {
      std::copy_n(&slots_[slots[frame] * pitch_], pitch_, &values[frame * pitch_]);
    }
    return values;
  }

 private:
  std::span<const float> llrs(FrameRange frames) override {
    // A frame's padding runs into the next one's room, which is written after it.
    for (std::size_t index = 0; index < frames.count; ++index) {
      const Draw& draw = batch_->draws[frames.first + index];
      float* const noise = &slots_[draw.to * pitch_];
      make_noise(draw, batch_->move.first + frames.first + index, noise);
      float* const to = &llrs_[index * n_];
      const float* const slopes = channel_->slopes.data();
      const float* const signals = channel_->signals.data();
      for (std::size_t at = 0, end = n_; at < end; at += kFloatLanes) {
        const Floats llrs =
            fused(Neg(LoadU(kFloats, slopes + at)), Load(kFloats, noise + at), LoadU(kFloats, signals + at));
        StoreU(signed_by_bits(llrs, at, draw.word), kFloats, to + at);
      }
    }
    return {llrs_.data(), frames.count * n_};
  }

  [[nodiscard]] HWY_INLINE Floats signed_by_bits(Floats values, std::size_t column, std::uint32_t word) const {
    const Words bits = ShiftLeftSame(LoadU(kWords, &batch_->words[column]), static_cast<int>(31 - word));
    return Xor(values, And(BitCast(kFloats, bits), SignBit(kFloats)));
  }

  void make_noise(const Draw& draw, std::uint64_t number, float* to) const {
    const Move move = batch_->move;
    std::array<std::uint64_t, kGroupFrames> lanes{};
    for (std::size_t lane = 0; lane < kGroupFrames; ++lane) lanes[lane] = kNoiseLanes * number + lane;
    const GroupStream stream({.key = {move.key0, move.key1}}, RandomStream::noise, lanes);
    const float* const from = &slots_[draw.from * pitch_];
    std::array<LlrRow, kChunkRows> chunk;
    for (std::size_t first = 0; first < pitch_; first += kChunkRows * kNoiseLanes) {
      const std::size_t count = std::min<std::size_t>(kChunkRows * kNoiseLanes, pitch_ - first);
      stream.normals(static_cast<std::uint32_t>(first / kNoiseLanes), std::span(chunk).first(count / kNoiseLanes));
      const auto* const samples = reinterpret_cast<const float*>(chunk.data());
      for (std::size_t at = 0; at < count; at += kFloatLanes) {
        const Floats fresh = all(move.fresh) * Load(kFloats, samples + at);
        Store(move.keep == 0 ? fresh : fused(all(move.keep), Load(kFloats, from + first + at), fresh), kFloats,
              to + first + at);
      }
    }
    if (draw.gain == 0) return;
    for (std::uint32_t entry = mixture_->starts[draw.mean]; entry < mixture_->starts[draw.mean + 1]; ++entry) {
      float& value = to[mixture_->column(entry, draw.shift)];
      value = std::fma(draw.gain, mixture_->means[entry], value);
    }
  }

  /// Most frames are right in every column, which their least posterior shows.
  void judge(const FinishedFrame& done) {
    const std::uint32_t word = batch_->draws[done.frame].word;
    DrawVerdict& verdict =
        batch_->verdicts[done.frame] = {.iterations = done.iterations, .converged = done.converged ? 1U : 0U};
    std::ranges::copy(done.posteriors, posteriors_.begin());
    Floats least = all(INFINITY);
    for (std::size_t at = 0, end = n_; at < end; at += kFloatLanes) {
      least = Min(least, signed_by_bits(Load(kFloats, &posteriors_[at]), at, word) + Load(kFloats, &unjudged_[at]));
    }
    verdict.least = GetLane(MinOfLanes(kFloats, least));
    if (!done.converged || verdict.least <= 0) {
      judge_posteriors(*jobs_[batch_->job], *channel_, done.posteriors, batch_->words, word, verdict);
    }
    if (!batch_->posteriors.empty()) std::ranges::copy(done.posteriors, &batch_->posteriors[done.frame * n_]);
  }

  float log_ratio_at(const float* noise) {
    const MixtureTables& mixture = *mixture_;
    const std::size_t z = mixture.z;
    for (std::size_t first = 0; first < n_; first += z) {
      std::copy_n(noise + first, z, std::copy_n(noise + first, z, &rings_[2 * first]));
    }
    // A component's last vector runs into the next one's exponents, which are written after it.
    float* const exponents = exponents_.data();
    const std::size_t count = mixture.biases.size() * z;
    for (std::size_t mean = 0; mean < mixture.biases.size(); ++mean) {
      for (std::size_t shift = 0; shift < z; shift += kFloatLanes) {
        Floats sum = all(mixture.biases[mean]);
        for (std::size_t entry = mixture.starts[mean], end = mixture.starts[mean + 1]; entry < end; ++entry) {
          sum = MulAdd(all(mixture.means[entry]), LoadU(kFloats, &rings_[ring_places_[entry] + shift]), sum);
        }
        StoreU(sum, kFloats, exponents + mean * z + shift);
      }
    }
    StoreU(all(-INFINITY), kFloats, exponents + count);
    Floats largest = all(-INFINITY);
    for (std::size_t at = 0; at < count; at += kFloatLanes) largest = Max(largest, Load(kFloats, exponents + at));
    largest = MaxOfLanes(kFloats, largest);
    Floats sum = Zero(kFloats);
    for (std::size_t at = 0; at < count; at += kFloatLanes)
      sum += exp_negative(largest - Load(kFloats, exponents + at));
    return GetLane(largest) + std::log(GetLane(SumOfLanes(kFloats, sum)));
  }

  DecoderJobs jobs_;
  std::vector<HostDecoders> decoders_;
  std::size_t n_;
  std::size_t pitch_ = 0;
  const NoiseChannel* channel_ = nullptr;
  const MixtureTables* mixture_ = nullptr;
  const SampleBatch* batch_ = nullptr;
  AlignedVector<float> slots_, llrs_, posteriors_, exponents_;
  AlignedVector<float> unjudged_;  ///< Infinity for a column without a role, and 0 for the others.
  AlignedVector<float> rings_;     ///< Each block of a frame's noise twice over, so that a shift needs no wrapping.
  std::vector<std::uint32_t> ring_places_;
};

}  // namespace

std::unique_ptr<Sampler> make_vector_sampler(const DecoderJobs& jobs, std::vector<HostDecoders> decoders) {
  return std::make_unique<VectorSampler>(jobs, std::move(decoders));
}

}  // namespace tercet::ldpc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercet::ldpc {

Samplers make_simd_samplers(const DecoderJobs& jobs, const Device& device, int threads, std::uint32_t slots) {
  const std::size_t noise_bytes = sizeof(float) * slots * jobs[0]->graph.n();
  std::vector<std::vector<HostDecoders>> by_thread(threads);
  for (const auto& job : jobs) {
    std::vector<HostDecoders> made = HostDecoders::make(job, device, threads, noise_bytes, forced_kind());
    while (by_thread.size() > made.size()) by_thread.pop_back();
    for (std::size_t thread = 0; thread < by_thread.size(); ++thread)
      by_thread[thread].push_back(std::move(made[thread]));
  }
  Samplers samplers;
  for (auto& decoders : by_thread) {
    samplers.push_back(TERCET_SIMD_DISPATCH(make_vector_sampler)(jobs, std::move(decoders)));
  }
  return samplers;
}

}  // namespace tercet::ldpc
#endif
