// A code's encoder on a GPU.
#pragma once

#include <algorithm>
#include <span>

#include "runtime/gpu.hpp"
#include "runtime/rounding.hpp"
#include "tercet/ldpc/code.hpp"

namespace tercet::ldpc {

// A new buffer with these numbers.
inline Buffer upload_indices(Gpu& gpu, std::span<const std::uint32_t> indices) {
  return gpu.upload_bytes(indices.data(), indices.size_bytes());
}

// A grid with a work-item for each of `items` along x, and `rows` of those along y.
inline Grid grid_of_rows(const Kernel& kernel, std::uint32_t items, std::uint32_t rows) {
  const std::uint32_t size = std::min(256U, kernel.max_group_size());
  return {.groups = divide_up(items, size), .group_size = size, .groups_y = rows};
}

class GpuEncoder {
 public:
  GpuEncoder(Gpu& gpu, Code code);

  // The words of the plan, for one unit of 32 frames.
  [[nodiscard]] std::uint32_t word_count() const { return word_count_; }

  // Queues the plan on `units` runs of word_count() words, whose information positions are filled.
  void run(Stream& stream, const Buffer& words, std::uint32_t units) const;

  // As Code::encode, between buffers. Needs: they hold `frames` frames.
  void encode(const Buffer& messages, const Buffer& codewords, std::uint64_t frames) const;

 private:
  Gpu& gpu_;
  Code code_;
  const Program& program_;
  std::uint32_t word_count_;
  std::uint32_t levels_;
  Buffer level_starts_;
  Buffer targets_;
  Buffer source_starts_;
  Buffer sources_;
};

}  // namespace tercet::ldpc
