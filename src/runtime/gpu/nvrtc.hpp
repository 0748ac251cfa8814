// Compiles kernels for CUDA at run time.
#pragma once

#include <string>
#include <string_view>

namespace tercet {

bool has_nvrtc();
int nvrtc_major_release();

/// Machine code for this compute capability (90), or PTX where the card is newer than NVRTC. Needs no GPU.
/// Throws DeviceError, with the compiler's log or what is missing.
std::string compile_with_nvrtc(std::string_view name, const std::string& text, int compute_capability);

}  // namespace tercet
