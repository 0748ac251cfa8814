#include "support/backends.hpp"

#include "runtime/devices.hpp"
#include "runtime/simd.hpp"
#include "runtime/text.hpp"

namespace tercet::testing {

std::vector<std::string> cpu_backends() {
#if defined(__aarch64__)
  return {"cpu_portable", "cpu_neon"};
#else
  return {"cpu_portable", "cpu_avx2", "cpu_avx512"};
#endif
}

std::vector<std::string> gpu_backends() { return {"cuda", "opencl"}; }

std::vector<std::string> tuned_backends() {
  std::vector<std::string> names = cpu_backends();
  for (const std::string& name : gpu_backends()) names.push_back(name);
  return names;
}

std::vector<std::string> all_backends() {
  std::vector<std::string> names = tuned_backends();
  names.insert(names.begin(), "reference");
  return names;
}

void BackendTest::SetUp() {
  const std::string& name = GetParam();
  if (name.starts_with("cpu_")) {
    for (const SimdTarget target : simd_targets()) {
      if (name.substr(4) != simd_name(target)) continue;
      force_simd_target(target);
      device_ = cpu_device();
      return;
    }
    GTEST_SKIP() << "this CPU lacks " << name.substr(4);
  }
  try {
    device_ = select_devices({.device = name}).front();
  } catch (const DeviceError& error) {
    GTEST_SKIP() << error.what();
  }
}

void BackendTest::TearDown() { force_simd_target(simd_targets().front()); }

Execution BackendTest::execution() const { return {.device = device_.id, .threads = 2}; }

bool full_run() { return environment("TERCET_FULL") == "1"; }

}  // namespace tercet::testing
