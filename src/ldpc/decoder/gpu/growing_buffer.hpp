// Device memory that is taken when a call needs it.
#pragma once

#include <algorithm>

#include "runtime/gpu.hpp"

namespace tercet::ldpc::gpu {

class GrowingBuffer {
 public:
  /// At least so many bytes. What it held is lost if it grows. Needs: no queued work uses it.
  const Buffer& reserve(Gpu& gpu, std::size_t bytes) {
    if (bytes > buffer_.bytes) {
      buffer_ = {};
      buffer_ = gpu.allocate(bytes);
    }
    return buffer_;
  }

  [[nodiscard]] const Buffer& get() const { return buffer_; }

 private:
  Buffer buffer_;
};

}  // namespace tercet::ldpc::gpu
