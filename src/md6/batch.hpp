// Many small messages at once: the nodes of different messages fill the lanes that one message cannot.
#pragma once

#include <span>
#include <vector>

#include "md6/tree/compressor.hpp"

namespace tercet::md6 {

/// The digest of each message, of any size, on the calling thread.
std::vector<Digest> hash_together(const Config& config, std::span<const Message> messages, Compressor& compressor);

}  // namespace tercet::md6
