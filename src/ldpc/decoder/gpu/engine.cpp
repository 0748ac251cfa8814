#include "ldpc/decoder/gpu/engine.hpp"

#include "ldpc/decoder/gpu/chain.hpp"

namespace tercet::ldpc {
namespace gpu {
namespace {

/// What the engines of one device have in common.
class SharedParts {
 public:
  SharedParts(const std::shared_ptr<const Setup>& setup, Gpu& gpu, KernelChoice choice, double expected_frames)
      : setup_(setup), gpu_(gpu), decoder_(setup, gpu, choice, expected_frames) {}

  [[nodiscard]] const Setup& setup() const { return *setup_; }
  [[nodiscard]] Gpu& gpu() const { return gpu_; }
  DecoderKernels& decoder() { return decoder_; }

  /// Made on first use: decoding alone needs no encoder.
  const ChainTables& chain_tables() {
    const std::scoped_lock lock(mutex_);
    if (!chain_tables_) chain_tables_.emplace(*setup_, gpu_);
    return *chain_tables_;
  }

 private:
  std::shared_ptr<const Setup> setup_;
  Gpu& gpu_;
  DecoderKernels decoder_;
  std::mutex mutex_;
  std::optional<ChainTables> chain_tables_;
};

/// The values of frames first .. first + count - 1, there being `each` to a frame; none if there are none.
template <class T>
std::span<T> values_of_frames(std::span<T> all, std::size_t first, std::size_t count, std::size_t each) {
  return all.empty() ? all : all.subspan(first * each, count * each);
}

class GpuEngine final : public FrameEngine {
 public:
  explicit GpuEngine(std::shared_ptr<SharedParts> shared)
      : shared_(std::move(shared)), gpu_(shared_->gpu()), n_(shared_->setup().graph.n()), stream_(gpu_.make_stream()) {}

  [[nodiscard]] BatchSizes batch_sizes() const override {
    return {.least = std::min(shared_->decoder().slots(), most_frames()), .most = most_frames()};
  }

  [[nodiscard]] std::string kernel_name() const override { return shared_->decoder().name(); }

  void decode(const Arithmetic& arithmetic, std::span<const float> llrs, const DecodeOutput& output) override {
    const auto reserve = [&](GrowingBuffer& buffer, auto values) {
      return values.empty() ? Buffer{} : buffer.reserve(gpu_, values.size_bytes());
    };
    const auto download = [&](auto values, const Buffer& buffer) {
      if (!values.empty()) stream_->download(values.data(), buffer, 0, values.size_bytes());
    };
    for_each_batch(llrs, output, [&](std::span<const float> in, const DecodeOutput& out) {
      const DecodeJob job{.arithmetic = arithmetic,
                          .frames = static_cast<std::uint32_t>(in.size() / n_),
                          .output_columns = n_,
                          .output_stride = n_,
                          .llrs = reserve(llrs_, in),
                          .bits = reserve(bits_, out.bits),
                          .posteriors = reserve(posteriors_, out.posteriors),
                          .iterations = reserve(iterations_, out.iterations),
                          .converged = reserve(converged_, out.converged)};
      stream_->upload(job.llrs, 0, in.data(), in.size_bytes());
      shared_->decoder().decode(*stream_, job);
      download(out.bits, job.bits);
      download(out.posteriors, job.posteriors);
      download(out.iterations, job.iterations);
      download(out.converged, job.converged);
      stream_->wait();
    });
  }

  std::optional<std::uint64_t> decode_cuda(const Arithmetic& arithmetic, std::span<const float> llrs,
                                           const DecodeOutput& output) override {
    if (gpu_.device().backend != Backend::cuda) return FrameEngine::decode_cuda(arithmetic, llrs, output);
    const auto borrow = [&](auto values) {
      return values.empty() ? Buffer{} : gpu_.borrow(values.data(), values.size_bytes());
    };
    std::optional<std::uint64_t> first_nan;
    for_each_batch(llrs, output, [&](std::span<const float> in, const DecodeOutput& out) {
      if (first_nan) return;
      const DecodeJob job{.arithmetic = arithmetic,
                          .frames = static_cast<std::uint32_t>(in.size() / n_),
                          .output_columns = n_,
                          .output_stride = n_,
                          .llrs = borrow(in),
                          .bits = borrow(out.bits),
                          .posteriors = borrow(out.posteriors),
                          .iterations = borrow(out.iterations),
                          .converged = borrow(out.converged)};
      const Buffer& found = iterations_.reserve(gpu_, sizeof(std::uint32_t));
      if (const auto nan = find_nan(gpu_, *stream_, job.llrs, job.frames * n_, found)) {
        first_nan = in.data() - llrs.data() + *nan;
      } else {
        shared_->decoder().decode(*stream_, job);
      }
    });
    return first_nan;
  }

  Tally simulate(const Point& point, FrameRange frames) override {
    const double busy_before = shared_->decoder().busy_seconds();
    DecodeJob job = transmit(point, frames);
    job.iterations = iterations_.reserve(gpu_, sizeof(std::uint32_t) * frames.count);
    job.converged = converged_.reserve(gpu_, frames.count);
    shared_->decoder().decode(*stream_, job);
    Tally tally = chain().count(
        frames,
        {.stride = job.output_stride, .bits = job.bits, .iterations = job.iterations, .converged = job.converged});
    // The other stream's turn counts too, since this call has waited for it.
    tally.decoder_seconds = shared_->decoder().busy_seconds() - busy_before;
    return tally;
  }

  std::vector<float> receive(const Point& point, FrameRange frames) override {
    std::vector<float> llrs(std::size_t{frames.count} * n_);
    stream_->download(llrs.data(), transmit(point, frames).llrs, 0, sizeof(float) * llrs.size());
    stream_->wait();
    return llrs;
  }

  double time_decoder(const Point& point, FrameRange frames) override {
    shared_->decoder().wait_for_specialised();
    return shared_->decoder().decode(*stream_, transmit(point, frames));
  }

 private:
  /// A batch's LLRs take at most a sixteenth of the device's memory, and have indices of 30 bits.
  [[nodiscard]] std::uint32_t most_frames() const {
    const Device& device = gpu_.device();
    const std::uint64_t bytes =
        std::min<std::uint64_t>(device.is_gpu ? device.memory_bytes / 16 : 1 << 25, gpu_.traits().max_buffer_bytes);
    const std::uint64_t values = std::min<std::uint64_t>(bytes / sizeof(float), 1 << 30);
    return static_cast<std::uint32_t>(std::clamp<std::uint64_t>(values / shared_->setup().code.n(), 1, 1 << 20));
  }

  template <class Action>
  void for_each_batch(std::span<const float> llrs, const DecodeOutput& output, const Action& action) const {
    const std::size_t frames = llrs.size() / n_;
    for (std::size_t first = 0; first < frames; first += most_frames()) {
      const std::size_t count = std::min<std::size_t>(most_frames(), frames - first);
      action(values_of_frames(llrs, first, count, n_),
             DecodeOutput{.bits = values_of_frames(output.bits, first, count, n_),
                          .posteriors = values_of_frames(output.posteriors, first, count, n_),
                          .iterations = values_of_frames(output.iterations, first, count, 1),
                          .converged = values_of_frames(output.converged, first, count, 1)});
    }
  }

  DeviceChain& chain() {
    if (!chain_) chain_.emplace(shared_->setup(), shared_->chain_tables(), gpu_, *stream_);
    return *chain_;
  }

  /// Queues all that comes before the decoder. The job asks for the decisions on the data, and nothing else.
  DecodeJob transmit(const Point& point, FrameRange frames) {
    DecodeJob job;
    job.arithmetic = point.arithmetic;
    job.frames = frames.count;
    job.output_columns = shared_->decoder().output_columns(shared_->setup().link.data_columns.back() + 1);
    job.output_stride = round_up(job.output_columns, 4);
    job.llrs = llrs_.reserve(gpu_, sizeof(float) * frames.count * n_);
    job.bits = bits_.reserve(gpu_, std::size_t{frames.count} * job.output_stride);
    chain().transmit(point.channel, frames, job.llrs);
    return job;
  }

  std::shared_ptr<SharedParts> shared_;
  Gpu& gpu_;
  std::uint32_t n_;
  GrowingBuffer llrs_;
  GrowingBuffer bits_;
  GrowingBuffer posteriors_;
  GrowingBuffer iterations_;
  GrowingBuffer converged_;
  std::optional<DeviceChain> chain_;
  std::unique_ptr<Stream> stream_;  ///< Last, so that its work ends before the memory goes.
};

}  // namespace

FrameEngines make_engines(const std::shared_ptr<const Setup>& setup, const Device& device, double expected_frames,
                          KernelChoice choice) {
  const auto shared = std::make_shared<SharedParts>(setup, open_gpu(device), choice, expected_frames);
  FrameEngines engines;
  // One's source and channel run while the other's last frames end and its host thread wakes.
  for (int stream = 0; stream < (device.is_gpu ? 2 : 1); ++stream)
    engines.push_back(std::make_unique<GpuEngine>(shared));
  return engines;
}

}  // namespace gpu

FrameEngines make_gpu_engines(const std::shared_ptr<const Setup>& setup, const Device& device, double expected_frames) {
  return gpu::make_engines(setup, device, expected_frames, gpu::kernel_choice_from_environment());
}

}  // namespace tercet::ldpc
