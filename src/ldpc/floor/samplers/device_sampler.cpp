// sampler.hpp on a CUDA or OpenCL device: the host's side of kernels/sampler.cl.
#include <algorithm>
#include <deque>

#include "ldpc/decoder/device_decoder.hpp"
#include "ldpc/floor/samplers/kernels/sampler.cl.hpp"
#include "ldpc/floor/samplers/sampler.hpp"

namespace tercet::ldpc {
namespace {

/// The products of one launch of weigh_frames: some tens of milliseconds on a small card.
constexpr std::uint64_t kProductsPerLaunch = 1 << 28;

/// What the streams of one device share.
struct SamplerStages {
  SamplerStages(DecoderJobs all_jobs, Gpu& device) : jobs(std::move(all_jobs)), gpu(device) {
    constexpr double kExpectedFrames = 1e9;
    for (const auto& job : jobs) decoders.emplace_back(job, gpu, kExpectedFrames, forced_kind());
    const Code& graph = jobs[0]->graph;
    row_starts = gpu.upload_bytes(graph.row_starts().data(), graph.row_starts().size_bytes());
    row_columns = gpu.upload_bytes(graph.row_columns().data(), graph.row_columns().size_bytes());
  }

  DecoderJobs jobs;
  Gpu& gpu;
  std::deque<gpu::DeviceDecoders> decoders;
  Buffer row_starts;
  Buffer row_columns;
};

class DeviceSampler final : public Sampler {
 public:
  explicit DeviceSampler(std::shared_ptr<SamplerStages> stages)
      : stages_(std::move(stages)),
        gpu_(stages_->gpu),
        program_(gpu_.load(kernels::sampler)),
        stream_(gpu_.make_stream()) {}

  void begin(const NoiseChannel& channel, const MixtureTables& mixture, std::uint32_t slots) override {
    channel_ = &channel;
    mixture_ = &mixture;
    slots_.reserve(gpu_, sizeof(float) * slots * channel.pitch);
    send(signals_, std::span(channel.signals));
    send(slopes_, std::span(channel.slopes));
    send(roles_, std::span(channel.roles));
    send(starts_, std::span(mixture.starts));
    send(blocks_, std::span(mixture.blocks));
    send(offsets_, std::span(mixture.offsets));
    send(means_, std::span(mixture.means));
    send(biases_, std::span(mixture.biases));
    stream_->wait();
  }

  void decode(const SampleBatch& batch) override {
    const SamplerSizes sizes = sizes_for(batch.draws.size());
    const std::size_t value_bytes = sizeof(float) * sizes.frames * sizes.columns;
    const gpu::DeviceBatch frames{.frames = sizes.frames,
                                  .output_columns = sizes.columns,
                                  .output_stride = sizes.columns,
                                  .llrs = llrs_.reserve(gpu_, value_bytes),
                                  .posteriors = results_.reserve(gpu_, value_bytes),
                                  .iterations = iterations_.reserve(gpu_, sizeof(std::uint32_t) * sizes.frames),
                                  .converged = converged_.reserve(gpu_, sizes.frames),
                                  .stop = batch.stop};
    const Buffer& verdicts = verdicts_.reserve(gpu_, batch.verdicts.size_bytes());
    const Buffer& draws = send(requests_, batch.draws);
    const Buffer& words = send(words_, batch.words);
    gpu::launch_threads(gpu_, *stream_, program_.kernel("draw_frames"), std::uint64_t{sizes.frames} * sizes.pitch / 4,
                        {sizes, batch.move, draws, signals_.get(), slopes_.get(), words, slots_.get(), frames.llrs});
    if (std::ranges::any_of(batch.draws, [](const Draw& draw) { return draw.gain != 0; })) {
      gpu::launch_threads(gpu_, *stream_, program_.kernel("add_means"), std::uint64_t{sizes.frames} * kNoiseLanes,
                          {sizes, draws, signals_.get(), slopes_.get(), words, starts_.get(), blocks_.get(),
                           offsets_.get(), means_.get(), slots_.get(), frames.llrs});
    }
    stages_->decoders[batch.job].decode(*stream_, channel_->arithmetic, frames);
    if (batch.stop.is_set()) return stream_->wait();
    launch_groups("judge_frames", sizes.frames,
                  {sizes, draws, roles_.get(), words, stages_->row_starts, stages_->row_columns, frames.posteriors,
                   frames.iterations, frames.converged, verdicts});
    if (!batch.posteriors.empty()) stream_->download(batch.posteriors.data(), frames.posteriors, 0, value_bytes);
    stream_->download(batch.verdicts.data(), verdicts, 0, batch.verdicts.size_bytes());
    stream_->wait();
  }

  std::vector<float> log_ratios(std::span<const std::uint32_t> slots, const StopSignal& stop) override {
    std::vector<float> ratios(slots.size());
    if (slots.empty()) return ratios;
    const SamplerSizes sizes = sizes_for(slots.size());
    const Buffer& results = results_.reserve(gpu_, sizeof(float) * slots.size());
    const Buffer& chosen = send(requests_, slots);
    const std::uint32_t step = gpu::ceil_div(kProductsPerLaunch, (mixture_->means.size() + 1) * sizes.z);
    for (std::uint32_t first = 0; first < sizes.frames && !stop.is_set(); first += step) {
      launch_groups("weigh_frames", std::min(step, sizes.frames - first),
                    {sizes, static_cast<std::uint32_t>(mixture_->biases.size()), first, chosen, starts_.get(),
                     blocks_.get(), offsets_.get(), means_.get(), biases_.get(), slots_.get(), results});
      stream_->wait();
    }
    stream_->download(ratios.data(), results, 0, sizeof(float) * ratios.size());
    stream_->wait();
    return ratios;
  }

  std::vector<float> energies(std::span<const std::uint32_t> slots) override {
    std::vector<float> sums(slots.size());
    if (slots.empty()) return sums;
    const Buffer& results = results_.reserve(gpu_, sizeof(float) * slots.size());
    const SamplerSizes sizes = sizes_for(slots.size());
    launch_groups("sum_squares", sizes.frames, {sizes, send(requests_, slots), slots_.get(), results});
    stream_->download(sums.data(), results, 0, sizeof(float) * sums.size());
    stream_->wait();
    return sums;
  }

  std::vector<float> noise(std::span<const std::uint32_t> slots) override {
    std::vector<float> values(slots.size() * channel_->pitch);
    if (slots.empty()) return values;
    const Buffer& results = results_.reserve(gpu_, sizeof(float) * values.size());
    gpu::launch_threads(gpu_, *stream_, program_.kernel("gather_noise"), values.size(),
                        {sizes_for(slots.size()), send(requests_, slots), slots_.get(), results});
    stream_->download(values.data(), results, 0, sizeof(float) * values.size());
    stream_->wait();
    return values;
  }

 private:
  [[nodiscard]] SamplerSizes sizes_for(std::size_t frames) const {
    const DecoderJob& job = *stages_->jobs[0];
    return {.frames = static_cast<std::uint32_t>(frames),
            .columns = job.graph.n(),
            .pitch = channel_->pitch,
            .rows = job.graph.m(),
            .z = mixture_->z,
            .ties_decide_one = job.ties_decide_one ? 1U : 0U};
  }

  template <class T>
  const Buffer& send(gpu::GrowingBuffer& to, std::span<const T> values) {
    const Buffer& buffer = to.reserve(gpu_, values.size_bytes());
    if (!values.empty()) stream_->upload(buffer, 0, values.data(), values.size_bytes());
    return buffer;
  }

  void launch_groups(const std::string& name, std::uint32_t groups, std::initializer_list<Argument> arguments) {
    const Kernel& kernel = program_.kernel(name);
    const std::uint32_t threads =
        std::min<std::uint32_t>(gpu_.device().is_gpu ? kSamplerGroup : 4, kernel.max_group_size());
    stream_->launch(kernel, {.groups = groups, .group_size = threads}, arguments);
  }

  std::shared_ptr<SamplerStages> stages_;
  Gpu& gpu_;
  const Program& program_;
  const NoiseChannel* channel_ = nullptr;
  const MixtureTables* mixture_ = nullptr;
  gpu::GrowingBuffer signals_, slopes_, roles_, words_;
  gpu::GrowingBuffer starts_, blocks_, offsets_, means_, biases_;
  gpu::GrowingBuffer slots_, llrs_, iterations_, converged_, verdicts_;
  gpu::GrowingBuffer requests_, results_;  ///< Of whichever call is running.
  std::unique_ptr<Stream> stream_;         ///< Last, so that its work ends before the memory goes.
};

}  // namespace

Samplers make_device_samplers(const DecoderJobs& jobs, const Device& device) {
  const auto stages = std::make_shared<SamplerStages>(jobs, open_gpu(device));
  Samplers samplers;
  for (int stream = 0; stream < gpu::stream_count(device); ++stream) {
    samplers.push_back(std::make_unique<DeviceSampler>(stages));
  }
  return samplers;
}

}  // namespace tercet::ldpc
