#include "md6/backends.hpp"

#include "md6/cpu/host_compressor.hpp"
#include "md6/gpu/gpu_compressor.hpp"
#include "md6/known_answers.hpp"
#include "runtime/devices.hpp"
#include "runtime/proofs.hpp"
#include "runtime/simd.hpp"

namespace tercet::md6 {

std::shared_ptr<Compressor> make_compressor(const Device& device) {
  std::shared_ptr<Compressor> compressor =
      runs_kernels(device) ? lend_gpu_compressor(device) : make_host_compressor(device.backend);

  static Proofs proofs;
  proofs.require(device.id + std::string(simd_name(simd_target())), [&] { check_kernels(*compressor, device); });
  return compressor;
}

}  // namespace tercet::md6
