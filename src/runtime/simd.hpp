// Chooses the Highway target at run time. A file NAME_simd.cpp is compiled once for each target:
//
//   #undef HWY_TARGET_INCLUDE
//   #define HWY_TARGET_INCLUDE "md6/cpu/compress_simd.cpp"
//   #include <hwy/foreach_target.h>
//   #include <hwy/highway.h>
//   HWY_BEFORE_NAMESPACE();
//   namespace tercet::md6::HWY_NAMESPACE { void compress(...) { ... } }
//   HWY_AFTER_NAMESPACE();
//   #if HWY_ONCE
//   namespace tercet::md6 { void compress(...) { TERCET_SIMD_DISPATCH(compress)(...); } }
//   #endif
//
// Only Highway's headers are used, not HWY_EXPORT or hwy::AllocateAligned: libhwy 1.0.3 calibrates a timer as it
// loads, which takes 6 ms, longer than hashing a small file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <string_view>
#include <vector>

namespace tercet {

/// `portable` is Highway's scalar or emulated target. `avx512` is F, VL, DQ and BW.
enum class SimdTarget : std::uint8_t { portable, neon, avx2, avx512 };

std::string_view simd_name(SimdTarget target);

/// The targets that this CPU runs, best first.
std::vector<SimdTarget> simd_targets();

/// The best target, unless the environment variable TERCET_SIMD names another or one was forced.
SimdTarget simd_target();

/// For tests. Call it while no job runs.
void force_simd_target(SimdTarget target);

template <class Function>
Function* for_simd_target(Function* portable, std::type_identity_t<Function>* neon,
                          std::type_identity_t<Function>* avx2, std::type_identity_t<Function>* avx512) {
  const SimdTarget target = simd_target();
  if (target == SimdTarget::avx512 && avx512 != nullptr) return avx512;
  if (target >= SimdTarget::avx2 && avx2 != nullptr) return avx2;
  if (target == SimdTarget::neon && neon != nullptr) return neon;
  return portable;
}

#define TERCET_SIMD_DISPATCH(function)                                                                           \
  ::tercet::for_simd_target(HWY_CHOOSE_FALLBACK(function), HWY_CHOOSE_NEON(function), HWY_CHOOSE_AVX2(function), \
                            HWY_CHOOSE_AVX3(function))

/// Aligns to a cache line, which is enough for any vector.
template <class T>
struct AlignedAllocator {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{64};

  AlignedAllocator() = default;
  template <class U>
  explicit AlignedAllocator(const AlignedAllocator<U>& /*other*/) {}
  T* allocate(std::size_t count) { return static_cast<T*>(::operator new(count * sizeof(T), kAlignment)); }
  void deallocate(T* memory, std::size_t /*count*/) { ::operator delete(memory, kAlignment); }
  bool operator==(const AlignedAllocator&) const = default;
};

template <class T>
using AlignedVector = std::vector<T, AlignedAllocator<T>>;

}  // namespace tercet
