// From a device to its back end.
#pragma once

#include <memory>

#include "md6/tree/compressor.hpp"

namespace tercet::md6 {

/// A compressor on a device that has given the known answers. Cheap after the first for that device.
std::shared_ptr<Compressor> make_compressor(const Device& device);

}  // namespace tercet::md6
