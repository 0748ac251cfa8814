// MD6's compression function on the CPU's vector unit. Blocks and chunks are big-endian bytes, at any alignment.
#pragma once

#include <span>

#include "md6/tree/config.hpp"

namespace tercet::md6 {

/// One compression, with its place in memory.
struct Compression {
  std::uint64_t id;
  std::uint64_t control;
  const char* block;
  char* chunk;
};

/// Runs independent compressions, one to a lane. A chunk may overwrite the block of its own or an earlier compression.
void compress_simd(const Md6Setup& setup, std::span<const Compression> compressions);

}  // namespace tercet::md6
