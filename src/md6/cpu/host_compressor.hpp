// The `cpu` and `reference` back ends, which differ only in their compression function.
#pragma once

#include <memory>

#include "md6/tree/compressor.hpp"

namespace tercet::md6 {

std::shared_ptr<Compressor> make_host_compressor(Backend backend);

}  // namespace tercet::md6
