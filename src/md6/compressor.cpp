#include "md6/compressor.hpp"

#include <mutex>
#include <set>

#include "md6/gpu_compressor.hpp"
#include "md6/known_answers.hpp"
#include "runtime/devices.hpp"
#include "runtime/simd.hpp"

namespace tercet::md6 {

std::shared_ptr<Compressor> make_compressor(const Device& device) {
  std::shared_ptr<Compressor> compressor =
      runs_kernels(device) ? lend_gpu_compressor(device) : make_host_compressor(device.backend);

  static std::mutex mutex;
  static std::set<std::pair<std::string, SimdTarget>> proven;
  const std::scoped_lock lock(mutex);
  const std::pair key(device.id, device.backend == Backend::cpu ? simd_target() : SimdTarget::portable);
  if (!proven.contains(key)) {
    prove(*compressor, device);
    proven.insert(key);
  }
  return compressor;
}

}  // namespace tercet::md6
