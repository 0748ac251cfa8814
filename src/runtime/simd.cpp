#include "runtime/simd.hpp"

#include <fmt/core.h>

#include <array>
#include <atomic>

#include "runtime/text.hpp"
#include "tercet/error.hpp"

namespace tercet {
namespace {

SimdTarget initial_simd_target() {
  const std::string wanted = environment("TERCET_SIMD");
  for (const SimdTarget target : simd_targets()) {
    if (wanted.empty() || equal_ignoring_case(wanted, simd_name(target))) return target;
  }
  throw UsageError(fmt::format("TERCET_SIMD: this CPU has no target {}", excerpt(wanted)));
}

std::atomic<SimdTarget>& chosen_simd_target() {
  static std::atomic<SimdTarget> target = initial_simd_target();
  return target;
}

}  // namespace

std::string_view simd_name(SimdTarget target) {
  constexpr std::array kNames = {"portable", "neon", "avx2", "avx512"};
  return kNames.at(static_cast<std::size_t>(target));
}

std::vector<SimdTarget> simd_targets() {
  std::vector<SimdTarget> targets;
#if defined(__x86_64__)
  // Every CPU with these also has the rest of what Highway's AVX2 target enables (F16C, AES, CLMUL).
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  if (avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw")) {
    targets.push_back(SimdTarget::avx512);
  }
  if (avx2) targets.push_back(SimdTarget::avx2);
#elif defined(__aarch64__)
  targets.push_back(SimdTarget::neon);
#endif
  targets.push_back(SimdTarget::portable);
  return targets;
}

SimdTarget simd_target() { return chosen_simd_target().load(std::memory_order_relaxed); }

void force_simd_target(SimdTarget target) { chosen_simd_target() = target; }

}  // namespace tercet
