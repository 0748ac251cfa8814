// Messages that lie in a GPU's own memory.
#pragma once

#include "md6/tree/config.hpp"
#include "runtime/gpu.hpp"

namespace tercet::md6 {

/// Hashes the first `byte_count` bytes of `memory`. `aligned`: whether its address is a multiple of 16.
Digest hash_resident(const Config& config, const Execution& execution, const Device& device, const Buffer& memory,
                     std::size_t byte_count, bool aligned = true);

}  // namespace tercet::md6
