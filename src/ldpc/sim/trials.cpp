#include "ldpc/sim/trials.hpp"

#include "ldpc/decoder/device_decoder.hpp"
#include "ldpc/decoder/host_decoder.hpp"
#include "ldpc/link/cpu/sliced_link.hpp"
#include "ldpc/link/gpu/device_link.hpp"
#include "ldpc/link/host_link.hpp"
#include "ldpc/sim/link_trials.hpp"

namespace tercet::ldpc {
namespace {

/// The decoder pulls frames from the link as it has room for them, and each is judged as it ends.
class HostTrials final : public Trials {
 public:
  HostTrials(Experiment experiment, HostDecoders decoders, bool is_reference)
      : experiment_(std::move(experiment)),
        decoders_(std::move(decoders)),
        link_((is_reference ? make_reference_link : make_simd_link)(experiment_.code(), experiment_.link())) {}

  [[nodiscard]] BatchSizes batch_sizes() const override {
    // The link encodes this many frames at once, however few are wanted.
    const BatchSizes sizes = decoders_.batch_sizes();
    return {.least = link_->makes_groups() ? std::max(sizes.least, kSlicedFrames) : sizes.least, .most = sizes.most};
  }

  Tally run(const Point& point, FrameRange frames, const StopSignal& stop) override {
    Tally tally;
    tally.iteration_histogram.resize(experiment_.job()->options.iterations + 1);
    const auto judge = [&](const FinishedFrame& done) {
      ++tally.iteration_histogram[done.iterations];
      const std::uint32_t errors = link_->count_bit_errors(done.frame, done.decisions);
      link_->release(done.frame);
      if (errors == 0) return;
      tally.failures.push_back({.offset = static_cast<std::uint32_t>(done.frame - frames.first),
                                .bit_errors = errors,
                                .converged = done.converged ? 1U : 0U});
    };
    decode(point, {.frames = frames, .finish = judge, .stop = stop}, tally);
    return tally;
  }

  std::vector<float> receive(const Point& point, FrameRange frames) override {
    link_->begin(point.channel, frames);
    std::vector<float> all;
    for (std::uint64_t frame = frames.first; frame < frames.first + frames.count; ++frame) {
      const std::span<const float> one = link_->llrs({.first = frame, .count = 1});
      all.insert(all.end(), one.begin(), one.end());
      link_->release(frame);
    }
    return all;
  }

  double time_decoder(const Point& point, FrameRange frames) override {
    Tally tally;
    const auto release = [&](const FinishedFrame& done) { link_->release(done.frame); };
    decode(point, {.frames = frames, .finish = release, .wants_syndrome = false}, tally);
    return tally.decoder_seconds;
  }

 private:
  void decode(const Point& point, HostBatch batch, Tally& tally) {
    link_->begin(point.channel, batch.frames);
    TimedSource source(*link_);
    batch.source = &source;
    const Stopwatch watch;
    tally.decoder = decoders_.decode(point.arithmetic, batch);
    tally.decoder_seconds = watch.seconds() - source.seconds();
  }

  Experiment experiment_;
  HostDecoders decoders_;
  std::unique_ptr<HostLink> link_;
};

/// What the streams of one device share.
struct DeviceStages {
  DeviceStages(Experiment shared_experiment, Gpu& device, double expected_frames, const std::string& kind)
      : experiment(std::move(shared_experiment)),
        gpu(device),
        decoders(experiment.job(), gpu, expected_frames, kind),
        link(experiment.code(), experiment.link(), gpu) {}

  Experiment experiment;
  Gpu& gpu;
  gpu::DeviceDecoders decoders;
  gpu::LinkOnDevice link;
};

/// Each stage takes the whole batch in turn, and only the counts come back to the host.
class DeviceTrials final : public Trials {
 public:
  explicit DeviceTrials(std::shared_ptr<DeviceStages> stages)
      : stages_(std::move(stages)),
        job_(*stages_->experiment.job()),
        gpu_(stages_->gpu),
        link_(stages_->link, gpu_),
        stream_(gpu_.make_stream()) {}

  [[nodiscard]] BatchSizes batch_sizes() const override {
    return stages_->decoders.batch_sizes(stages_->experiment.code().n());
  }

  Tally run(const Point& point, FrameRange frames, const StopSignal& stop) override {
    const double busy_before = stages_->decoders.busy_seconds();
    gpu::DeviceBatch batch = transmit(point, frames);
    batch.iterations = iterations_.reserve(gpu_, sizeof(std::uint32_t) * frames.count);
    batch.converged = converged_.reserve(gpu_, frames.count);
    batch.stop = stop;
    std::string decoder = stages_->decoders.decode(*stream_, point.arithmetic, batch).name;
    if (stop.is_set()) return {};
    Tally tally = link_.count(*stream_, frames,
                              {.stride = batch.output_stride,
                               .most_iterations = static_cast<std::uint32_t>(job_.options.iterations),
                               .bits = batch.bits,
                               .iterations = batch.iterations,
                               .converged = batch.converged});
    // The other stream's turn counts too, since this call has waited for it.
    tally.decoder_seconds = stages_->decoders.busy_seconds() - busy_before;
    tally.decoder = std::move(decoder);
    return tally;
  }

  std::vector<float> receive(const Point& point, FrameRange frames) override {
    if (!llrs_.holds(point.channel, frames)) transmit(point, frames);
    return llrs_.fetch(*stream_, frames);
  }

  double time_decoder(const Point& point, FrameRange frames) override {
    stages_->decoders.wait_for_builds();
    return stages_->decoders.decode(*stream_, point.arithmetic, transmit(point, frames)).seconds;
  }

 private:
  /// Queues all that comes before the decoder. The batch asks for the decisions on the data, and nothing else.
  gpu::DeviceBatch transmit(const Point& point, FrameRange frames) {
    gpu::DeviceBatch batch;
    batch.frames = frames.count;
    batch.output_columns = gpu::output_columns(job_, stages_->experiment.link().data_columns.back() + 1);
    batch.output_stride = gpu::round_up(batch.output_columns, 4);
    batch.llrs = llrs_.buffer.reserve(gpu_, sizeof(float) * frames.count * job_.graph.n());
    batch.bits = bits_.reserve(gpu_, std::size_t{frames.count} * batch.output_stride);
    link_.transmit(*stream_, point.channel, frames, batch.llrs);
    llrs_.point = point.channel;
    llrs_.frames = frames;
    return batch;
  }

  std::shared_ptr<DeviceStages> stages_;
  const DecoderJob& job_;
  Gpu& gpu_;
  gpu::DeviceLink link_;
  gpu::HeldLlrs llrs_{.length = job_.graph.n()};
  gpu::GrowingBuffer bits_;
  gpu::GrowingBuffer iterations_;
  gpu::GrowingBuffer converged_;
  std::unique_ptr<Stream> stream_;  ///< Last, so that its work ends before the memory goes.
};

}  // namespace

std::vector<std::unique_ptr<Trials>> make_trials(const Experiment& experiment, const Device& device, int threads,
                                                 double expected_frames, const std::string& kind) {
  if (experiment.frame_plan() != nullptr) return make_link_trials(experiment, device, threads, expected_frames, kind);
  std::vector<std::unique_ptr<Trials>> made;
  if (runs_kernels(device)) {
    const auto stages = std::make_shared<DeviceStages>(experiment, open_gpu(device), expected_frames, kind);
    for (int stream = 0; stream < gpu::stream_count(device); ++stream) {
      made.push_back(std::make_unique<DeviceTrials>(stages));
    }
  } else {
    const std::size_t link_bytes = simd_link_bytes(experiment.code(), experiment.link());
    for (HostDecoders& decoders : HostDecoders::make(experiment.job(), device, threads, link_bytes, kind)) {
      made.push_back(
          std::make_unique<HostTrials>(experiment, std::move(decoders), device.backend == Backend::reference));
    }
  }
  return made;
}

}  // namespace tercet::ldpc
