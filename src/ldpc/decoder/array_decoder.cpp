#include "ldpc/decoder/array_decoder.hpp"

#include "ldpc/decoder/device_decoder.hpp"
#include "ldpc/decoder/host_decoder.hpp"
#include "ldpc/link/gpu/device_link.hpp"
#include "runtime/devices.hpp"

namespace tercet::ldpc {
namespace {

class HostArrayDecoder final : public ArrayDecoder {
 public:
  HostArrayDecoder(HostDecoders decoders, std::uint32_t n) : decoders_(std::move(decoders)), n_(n) {}

  [[nodiscard]] BatchSizes batch_sizes() const override { return decoders_.batch_sizes(); }

  std::string decode(const Arithmetic& arithmetic, std::span<const float> llrs, const DecodeOutput& output,
                     const StopSignal& stop) override {
    FramesInMemory frames(llrs, n_);
    HostBatch batch = frames.batch_into(output);
    batch.stop = stop;
    return decoders_.decode(arithmetic, batch);
  }

 private:
  HostDecoders decoders_;
  std::uint32_t n_;
};

class DeviceArrayDecoder final : public ArrayDecoder {
 public:
  DeviceArrayDecoder(std::shared_ptr<gpu::DeviceDecoders> decoders, Gpu& gpu, std::uint32_t n)
      : decoders_(std::move(decoders)), gpu_(gpu), n_(n), stream_(gpu.make_stream()) {}

  [[nodiscard]] BatchSizes batch_sizes() const override { return decoders_->batch_sizes(n_); }

  std::string decode(const Arithmetic& arithmetic, std::span<const float> llrs, const DecodeOutput& output,
                     const StopSignal& stop) override {
    const auto reserve = [&](std::size_t index, auto values) {
      return buffers_.at(index).reserve(gpu_, values.size_bytes());
    };
    const auto download = [&](auto values, const Buffer& buffer) {
      if (!values.empty()) stream_->download(values.data(), buffer, 0, values.size_bytes());
    };
    const gpu::DeviceBatch batch = batch_of(llrs, output, stop, reserve);
    stream_->upload(batch.llrs, 0, llrs.data(), llrs.size_bytes());
    std::string name = decoders_->decode(*stream_, arithmetic, batch).name;
    download(output.bits, batch.bits);
    download(output.posteriors, batch.posteriors);
    download(output.iterations, batch.iterations);
    download(output.converged, batch.converged);
    stream_->wait();
    return name;
  }

  std::optional<std::uint64_t> decode_cuda(const Arithmetic& arithmetic, std::span<const float> llrs,
                                           const DecodeOutput& output, const StopSignal& stop) override {
    const auto borrow = [&](std::size_t /*index*/, auto values) {
      return gpu_.borrow(values.data(), values.size_bytes());
    };
    const gpu::DeviceBatch batch = batch_of(llrs, output, stop, borrow);
    const Buffer& found = buffers_[0].reserve(gpu_, sizeof(std::uint32_t));
    if (const auto nan = gpu::find_nan(gpu_, *stream_, batch.llrs, batch.frames * n_, found)) return *nan;
    decoders_->decode(*stream_, arithmetic, batch);
    return std::nullopt;
  }

 private:
  template <class Place>
  [[nodiscard]] gpu::DeviceBatch batch_of(std::span<const float> llrs, const DecodeOutput& output,
                                          const StopSignal& stop, const Place& place) const {
    const auto buffer = [&](std::size_t index, auto values) {
      return values.empty() ? Buffer{} : place(index, values);
    };
    return {.frames = static_cast<std::uint32_t>(llrs.size() / n_),
            .output_columns = n_,
            .output_stride = n_,
            .llrs = buffer(0, llrs),
            .bits = buffer(1, output.bits),
            .posteriors = buffer(2, output.posteriors),
            .iterations = buffer(3, output.iterations),
            .converged = buffer(4, output.converged),
            .stop = stop};
  }

  std::shared_ptr<gpu::DeviceDecoders> decoders_;
  Gpu& gpu_;
  std::uint32_t n_;
  std::array<gpu::GrowingBuffer, 5> buffers_;
  std::unique_ptr<Stream> stream_;  ///< Last, so that its work ends before the memory goes.
};

}  // namespace

std::vector<std::unique_ptr<ArrayDecoder>> make_array_decoders(const std::shared_ptr<const DecoderJob>& job,
                                                               const Device& device, int threads,
                                                               double expected_frames, const std::string& kind) {
  std::vector<std::unique_ptr<ArrayDecoder>> made;
  if (runs_kernels(device)) {
    Gpu& gpu = open_gpu(device);
    const auto decoders = std::make_shared<gpu::DeviceDecoders>(job, gpu, expected_frames, kind);
    for (int stream = 0; stream < gpu::stream_count(device); ++stream) {
      made.push_back(std::make_unique<DeviceArrayDecoder>(decoders, gpu, job->graph.n()));
    }
  } else {
    for (HostDecoders& decoders : HostDecoders::make(job, device, threads, 0, kind)) {
      made.push_back(std::make_unique<HostArrayDecoder>(std::move(decoders), job->graph.n()));
    }
  }
  return made;
}

}  // namespace tercet::ldpc
