// The `cuda` and `opencl` back ends. A compressor is one stream with its own buffers. It reads into one pinned buffer
// while the other is copied; the hashing overlaps both because several compressors of a card work at once.
#pragma once

#include <atomic>
#include <optional>

#include "md6/gpu/launch_limit.hpp"
#include "md6/tree/compressor.hpp"
#include "runtime/gpu.hpp"

namespace tercet::md6 {

/// A place in device memory. Needs: for a kernel, `offset` is whole blocks (input) or chunks (output).
struct Place {
  const Buffer* buffer;
  std::size_t offset = 0;
};

/// What the compressors of a device have learnt of its kernels.
struct KernelLimits {
  explicit KernelLimits(int compute_units) : wide(compute_units), cooperative(compute_units) {}

  LaunchLimit wide;
  LaunchLimit cooperative;
  std::atomic<std::uint64_t> checked_chain_turns = 0;  ///< Of the longest launch that the host has found right.
};

class GpuCompressor final : public Compressor {
 public:
  GpuCompressor(Gpu& gpu, KernelLimits& limits);

  [[nodiscard]] std::size_t capacity() const override;
  [[nodiscard]] std::uint64_t longest_run() const override;
  [[nodiscard]] std::size_t gather_bytes() const override { return 3 * kPieceBytes / 2; }
  std::string reduce(const Config& config, std::span<const Md6Row> rows, std::string_view input) override;
  ReducedPieces reduce_pieces(const Config& config, PieceRange pieces, const SliceReader& read) override;
  std::string chain(const Config& config, const Md6Row& row, std::string_view chunk, std::string_view input) override;
  std::string run(const Config& config, MessageBatch batch) override;

  // For input that is on the device already. What is queued has run after download() or wait().

  /// Queues a copy that is aligned and padded to whole blocks, and returns its place.
  Place queue_padded_copy(Place input, std::size_t byte_count);
  /// Queues reduce(), with 5/16 of the input's size as scratch memory. Returns the place of the chunks. That is
  /// `output` if there is one, where zeros then follow them to the end of a block.
  Place queue_rows(const Config& config, std::span<const Md6Row> rows, Place input, std::optional<Place> output = {});
  /// A buffer that those two leave alone, unless it is their `output`.
  const Buffer& spare(std::size_t byte_count);
  std::string download(Place from, std::size_t byte_count);
  void wait() { stream_->wait(); }

  /// For the benchmark: the device's time for a row of blocks under the kernel of this name.
  double time_kernel(const Config& config, const std::string& name, std::uint32_t node_count);

 private:
  /// Slice 0 or 1.
  std::span<char> staging(std::size_t slice = 0);
  void reserve(Buffer& buffer, std::size_t byte_count);
  /// Queues a copy to input_, padded with zeros, by way of `staged`.
  void upload(std::size_t offset, std::string_view bytes, std::size_t padded_size, char* staged);
  /// Reads up to a bundle and queues its copy to input_. Returns the count of bytes.
  std::size_t upload_slices(const SliceReader& read, std::uint64_t offset, std::size_t byte_count);
  /// Queues a row on the kernel that suits its width, in as many launches as that kernel's limit asks for.
  void queue_row(const Config& config, Md6Row row, Place input, Place output, const Buffer& list = {},
                 std::uint32_t first_listed = 0);
  void launch(const Kernel& kernel, const Config& config, const Md6Row& row, Place input, Place output,
              const Buffer& list = {}, std::uint32_t first_listed = 0);
  [[nodiscard]] bool suits_wide_kernel(const Config& config, std::uint64_t node_count) const;

  Gpu& gpu_;
  KernelLimits& limits_;
  const Program& program_;
  const Kernel& wide_;
  const Kernel& cooperative_;
  PinnedBuffer staging_;
  Buffer input_;
  Buffer spare_;
  std::array<Buffer, 2> chunks_;    ///< Those of odd and of even levels.
  std::unique_ptr<Stream> stream_;  ///< Last, so that it ends before its buffers do.
};

/// Pinning and allocating take milliseconds, so a compressor that is no longer used waits for the next job.
std::shared_ptr<GpuCompressor> lend_gpu_compressor(const Device& device);

}  // namespace tercet::md6
