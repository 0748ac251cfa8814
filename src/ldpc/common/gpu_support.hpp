// Small things that the host side of every kernel needs.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "runtime/gpu.hpp"
#include "runtime/rounding.hpp"

namespace tercet::ldpc::gpu {

inline constexpr std::uint32_t kWarp = 32;

inline std::uint32_t ceil_div(std::uint64_t a, std::uint64_t b) { return static_cast<std::uint32_t>(divide_up(a, b)); }
inline std::uint32_t round_up(std::uint32_t a, std::uint32_t b) { return ceil_div(a, b) * b; }

/// Device memory that is taken when a call needs it.
class GrowingBuffer {
 public:
  /// At least so many bytes. What it held is lost if it grows. Needs: no queued work uses it.
  const Buffer& reserve(Gpu& gpu, std::size_t bytes) {
    if (bytes > buffer_.bytes) {
      buffer_ = {};
      // Up to a quarter more, since batches vary a little, and to free memory is to wait for the whole device.
      const std::size_t step = std::max<std::size_t>(std::bit_floor(bytes) / 4, 1);
      buffer_ = gpu.allocate(std::max(bytes, std::min(divide_up(bytes, step) * step, gpu.traits().max_buffer_bytes)));
    }
    return buffer_;
  }

  [[nodiscard]] const Buffer& get() const { return buffer_; }

 private:
  Buffer buffer_;
};

/// At least so many threads, in groups of any size.
inline void launch_threads(const Gpu& gpu, Stream& stream, const Kernel& kernel, std::uint64_t threads,
                           std::initializer_list<Argument> arguments) {
  const std::uint32_t group_size = std::min(kernel.max_group_size(), gpu.device().is_gpu ? 256U : 16U);
  stream.launch(kernel, {.groups = ceil_div(threads, group_size), .group_size = group_size}, arguments);
}

/// The most frames of so many LLRs in one batch: they take at most a sixteenth of the free memory, and have
/// indices of 30 bits.
inline std::uint32_t most_batch_frames(const Gpu& gpu, std::uint32_t length) {
  const Device& device = gpu.device();
  const std::uint64_t bytes =
      std::min<std::uint64_t>(device.is_gpu ? gpu.free_bytes() / 16 : 1 << 25, gpu.traits().max_buffer_bytes);
  const std::uint64_t values = std::min<std::uint64_t>(bytes / sizeof(float), 1 << 30);
  return static_cast<std::uint32_t>(std::clamp<std::uint64_t>(values / length, 1, 1 << 20));
}

/// A GPU gets two streams, each with a host thread: one copies or transmits while the other decodes.
inline int stream_count(const Device& device) { return device.is_gpu ? 2 : 1; }

}  // namespace tercet::ldpc::gpu
