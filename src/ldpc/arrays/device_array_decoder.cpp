// Arrays on a CUDA or OpenCL device. Only the caller's own values cross the bus: the map runs on the device.
//
// Host memory passes through pinned buffers. Several streams have a thread each, so that one's copying overlaps
// another's decoding.
#include <bit>
#include <cstring>

#include "ldpc/arrays/array_decoder.hpp"
#include "ldpc/arrays/device_frames.hpp"
#include "ldpc/decoder/device_decoder.hpp"

namespace tercet::ldpc {
namespace gpu {
namespace {

/// An array passes through two pinned halves of this size, which stay in the processor's cache.
constexpr std::size_t kChunkBytes = 1 << 20;
/// The kernels write a small output straight to the host, which saves the start of a copy.
constexpr std::size_t kMappedBytes = 64 << 10;
/// Of a stream's inputs: what is worth a thread of its own, and what hides the cost of the launches, or of a turn.
constexpr std::size_t kLeastPieceBytes = 2 << 20;
constexpr std::size_t kQueuedPieceBytes = 8 << 20;
constexpr std::size_t kPieceBytes = 32 << 20;
/// A server's core copies some 4 GB/s, and the bus carries up to 55.
constexpr double kCopyBytesPerSecond = 4e9;
constexpr int kMostCopyingStreams = 14;
constexpr u32 kKnownColumn = 1U << 31U;

/// What the streams of one device share.
struct MappedDecoders {
  MappedDecoders(const std::shared_ptr<const DecoderJob>& job, std::shared_ptr<const FrameMap> frame_map, Gpu& device,
                 double expected_frames, const std::string& kind)
      : gpu(device),
        map(std::move(frame_map)),
        decided_columns(output_columns(*job, map->decided_columns())),
        decoders(job, gpu, expected_frames, kind),
        program(gpu.load(kernels::frames)),
        outputs(gpu.upload(map->outputs.sources())) {
    std::vector<u32> all_starts;
    std::vector<u32> all_sources;
    for (std::uint32_t column = 0; column <= map->columns; ++column) {
      all_starts.push_back(static_cast<u32>(all_sources.size()));
      for (const Selection& layer : map->input_layers) {
        if (column >= layer.size() || layer.sources()[column] == Selection::kNone) break;
        all_sources.push_back(layer.sources()[column]);
      }
    }
    for (const std::uint32_t column : map->known_columns) all_starts[column] |= kKnownColumn;
    starts = gpu.upload(all_starts);
    sources = gpu.upload(all_sources);
  }

  Gpu& gpu;
  std::shared_ptr<const FrameMap> map;
  std::uint32_t decided_columns;
  DeviceDecoders decoders;
  const Program& program;
  Buffer outputs;
  Buffer starts;
  Buffer sources;
};

/// One of the caller's arrays, as the device sees it.
class Passage {
 public:
  /// Empty for an empty array.
  template <class T>
  Buffer open(Gpu& gpu, Stream& stream, std::span<T> values, bool in_cuda_memory) {
    const std::size_t bytes = values.size_bytes();
    result_ = {};
    is_mapped_ = false;
    if (bytes == 0) return {};
    if (in_cuda_memory) return gpu.borrow(values.data(), bytes);
    const std::size_t pinned_bytes = std::min(std::bit_ceil(bytes), 2 * kChunkBytes);
    if (pinned_.bytes < pinned_bytes) pinned_ = gpu.allocate_pinned(pinned_bytes);
    const Buffer& buffer = on_device_.reserve(gpu, bytes);
    if constexpr (std::is_const_v<T>) {
      for (std::size_t offset = 0; offset < bytes; offset += kChunkBytes) {
        const std::size_t size = std::min(bytes - offset, kChunkBytes);
        std::memcpy(half_for(offset), &std::as_bytes(values)[offset], size);
        if (offset != 0) stream.wait();  // The other half, which is filled next, has then gone.
        stream.upload(buffer, offset, half_for(offset), size);
      }
    } else {
      result_ = std::as_writable_bytes(values);
      const Buffer mapped = bytes <= kMappedBytes ? gpu.map(pinned_) : Buffer{};
      is_mapped_ = mapped.bytes != 0;
      if (is_mapped_) return mapped;
    }
    return buffer;
  }

  /// For an output: these two, with a wait between them.
  void download(Stream& stream, std::size_t offset = 0) const {
    if (offset < result_.size() && !is_mapped_)
      stream.download(half_for(offset), on_device_.get(), offset, result_size(offset));
  }
  void deliver(Stream& stream) const {
    for (std::size_t offset = 0; offset < result_.size(); offset += kChunkBytes) {
      if (offset != 0) stream.wait();
      download(stream, offset + kChunkBytes);
      std::memcpy(&result_[offset], half_for(offset), result_size(offset));
    }
  }

 private:
  [[nodiscard]] std::byte* half_for(std::size_t offset) const { return pinned_.data() + offset % (2 * kChunkBytes); }
  [[nodiscard]] std::size_t result_size(std::size_t offset) const {
    return std::min(result_.size() - offset, kChunkBytes);
  }

  PinnedBuffer pinned_;
  GrowingBuffer on_device_;
  std::span<std::byte> result_;
  bool is_mapped_ = false;
};

class DeviceArrayDecoder final : public ArrayDecoder {
 public:
  /// One of so many.
  DeviceArrayDecoder(std::shared_ptr<MappedDecoders> shared, std::uint32_t streams)
      : shared_(std::move(shared)),
        gpu_(shared_->gpu),
        map_(*shared_->map),
        streams_(streams),
        stream_(gpu_.make_stream()) {}

  [[nodiscard]] BatchSizes batch_sizes(bool in_cuda_memory) const override {
    const std::uint32_t length = std::max(map_.inputs, map_.columns);
    BatchSizes sizes = shared_->decoders.batch_sizes(length);
    if (in_cuda_memory) return sizes;
    // The streams share the memory that two would have. Where they take turns at the decoder, a piece should take
    // several times as long to copy as the decoder does for even one frame.
    const double frame_bytes = 1.0 * input_size_ * length;
    const std::uint32_t affordable = std::max(2 * sizes.most / std::max(streams_, 2U), 1U);
    const std::uint32_t slots = std::min(sizes.least, affordable);
    const double turn_seconds = shared_->decoders.least_turn_seconds(slots);
    const double least_bytes = std::max<double>(kLeastPieceBytes, 4 * kCopyBytesPerSecond * turn_seconds);
    const double most_bytes = turn_seconds == 0 ? kQueuedPieceBytes : kPieceBytes;
    const double rounds = std::min<double>(most_bytes / frame_bytes, affordable) / slots;
    sizes.most = slots * std::max(static_cast<std::uint32_t>(rounds), 1U);
    sizes.least = static_cast<std::uint32_t>(std::clamp<double>(least_bytes / frame_bytes, 1, sizes.most));
    return sizes;
  }

  const std::string& decode(const Arithmetic& arithmetic, const FrameArrays& arrays, const StopSignal& stop) override {
    stream_->wait();  // An exception may have left copies from the pinned buffers on their way.
    const auto frames = static_cast<u32>(arrays.frames);
    input_size_ = arrays.floats.empty() ? 1 : sizeof(float);
    const MapShape shape{frames, map_.inputs, map_.columns, map_.syndrome_bits, map_.least_informed, map_.input_factor};
    const std::size_t status_bytes = sizeof(u32) * (kStatusFrames + frames);
    stream_->zero(status_.reserve(gpu_, status_bytes), 0,
                  status_bytes);  // First, so that it runs while the host copies.
    Passage* next = passages_.data();
    const auto open = [&](auto values) { return next++->open(gpu_, *stream_, values, arrays.in_cuda_memory); };
    const Buffer floats = open(arrays.floats);
    const Buffer bytes = open(arrays.bytes);
    const Buffer syndromes = open(arrays.syndromes);
    const Buffer bits = open(arrays.output.bits);
    const Buffer posteriors = open(arrays.output.posteriors);
    const Buffer integers = open(arrays.output.fixed_posteriors);

    // Where the map changes nothing, the decoder works in the caller's own arrays.
    const std::uint32_t stride = shared_->decided_columns;
    const bool passes_floats = map_.passes_floats() && floats.bytes != 0;
    const bool passes_outputs = map_.outputs.is_prefix() && map_.outputs.size() == stride;
    const bool picks_bits = map_.syndrome_bits != 0 || (bits.bytes != 0 && (!passes_outputs || map_.packed));
    const bool picks_posteriors =
        integers.bytes != 0 || (posteriors.bytes != 0 && (!passes_outputs || map_.posterior_sign != 1));
    const std::size_t decisions = arrays.frames * stride;
    const DeviceBatch batch{
        .frames = frames,
        .output_columns = stride,
        .output_stride = stride,
        .llrs = passes_floats ? floats : llrs_.reserve(gpu_, sizeof(float) * arrays.frames * map_.columns),
        .bits = picks_bits ? bits_.reserve(gpu_, decisions) : bits,
        .posteriors = picks_posteriors ? posteriors_.reserve(gpu_, sizeof(float) * decisions) : posteriors,
        .iterations = open(arrays.output.iterations),
        .converged = open(arrays.output.converged),
        .stop = stop};

    gather(shape, floats, bytes, syndromes, passes_floats ? Buffer{} : batch.llrs);
    name_ = shared_->decoders.queue(*stream_, arithmetic, batch, workspace_);
    if (picks_bits && bits.bytes != 0) {
      pick_bits(gpu_, *stream_, {frames, stride, 0, map_.outputs.size(), map_.packed ? 1U : 0U}, shared_->outputs,
                batch.bits, bits);
    }
    if (picks_posteriors) {
      launch("pick_posteriors", arrays.frames * map_.outputs.size(),
             {frames, map_.outputs.size(), stride, map_.posterior_sign, arithmetic.llr_scale, shared_->outputs,
              batch.posteriors, posteriors, integers});
    }
    if (batch.converged.bytes != 0) {
      launch("amend_convergence", arrays.frames * std::max(map_.syndrome_bits, 1U),
             {shape, status_.get(), syndromes, batch.bits, stride, batch.converged});
    }
    finish(floats.bytes != 0 || syndromes.bytes != 0);
    return name_;
  }

 private:
  void launch(const std::string& name, std::uint64_t threads, std::initializer_list<Argument> arguments) {
    launch_threads(gpu_, *stream_, shared_->program.kernel(name), threads, arguments);
  }

  void gather(const MapShape& shape, const Buffer& floats, const Buffer& bytes, const Buffer& syndromes,
              const Buffer& llrs) {
    const Kernel& kernel = shared_->program.kernel("gather_llrs");
    const std::uint32_t fitting = std::min(round_up(ceil_div(shape.columns, kGatherRun), kWarp), 256U);
    const std::uint32_t group_size = std::min(gpu_.device().is_gpu ? fitting : 16U, kernel.max_group_size());
    stream_->launch(
        kernel, {.groups = shape.frames * ceil_div(shape.columns, kGatherRun * group_size), .group_size = group_size},
        {shape, shared_->starts, shared_->sources, floats, bytes, syndromes, llrs, status_.get()});
  }

  void finish(bool input_may_be_bad) {
    std::array<u32, kStatusFrames> status{};
    for (const Passage& passage : passages_) passage.download(*stream_);
    if (pinned_status_.bytes == 0) pinned_status_ = gpu_.allocate_pinned(sizeof status);
    if (input_may_be_bad) stream_->download(pinned_status_.data(), status_.get(), 0, sizeof status);
    stream_->wait();
    if (input_may_be_bad) std::memcpy(status.data(), pinned_status_.data(), sizeof status);
    if (status[kStatusNan] != 0) throw BadInput(~status[kStatusNan]);
    if (status[kStatusNoBit] != 0) throw BadInput(BadInput::kNoNan);
    for (const Passage& passage : passages_) passage.deliver(*stream_);
  }

  std::shared_ptr<MappedDecoders> shared_;
  Gpu& gpu_;
  const FrameMap& map_;
  std::uint32_t streams_;
  std::size_t input_size_ = sizeof(float);  ///< In the latest call, which the next is likely to follow.
  std::string name_;
  std::array<Passage, 8> passages_;
  Workspace workspace_;
  GrowingBuffer llrs_;
  GrowingBuffer bits_;
  GrowingBuffer posteriors_;
  GrowingBuffer status_;
  PinnedBuffer pinned_status_;
  std::unique_ptr<Stream> stream_;  ///< Last, so that its work ends before the memory goes.
};

}  // namespace
}  // namespace gpu

ArrayDecoders make_device_array_decoders(const std::shared_ptr<const DecoderJob>& job, const Device& device,
                                         int threads, double expected_frames, const std::string& kind,
                                         const std::shared_ptr<const FrameMap>& map) {
  const auto shared = std::make_shared<gpu::MappedDecoders>(job, map, open_gpu(device), expected_frames, kind);
  ArrayDecoders made(device.is_gpu ? std::clamp(threads - 2, 2, gpu::kMostCopyingStreams) : 1);
  for (auto& decoder : made) decoder = std::make_unique<gpu::DeviceArrayDecoder>(shared, made.size());
  return made;
}

}  // namespace tercet::ldpc
