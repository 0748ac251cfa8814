// The kernel dialect: the C subset of OpenCL 1.2 under these names compiles as CUDA and as OpenCL. The build puts
// this file ahead of every kernel. Host C++ may include it too, to share or test DEVICE_FN arithmetic; there the
// names for groups, barriers and atomics do not exist.
//
//   KERNEL(threads) name(GLOBAL const u32* RESTRICT in, u32 count) { ... }   at most `threads` to a group
//   KERNEL_RESIDENT(threads, groups) name(...)     also keeps registers for `groups` groups on a multiprocessor
//   KERNEL(256) name(u32 count DYNAMIC_SHARED_PARAMETER) { LOCAL u32* words = DYNAMIC_SHARED(u32); ... }
//   SHARED u32 words[64];      shared memory; only at the top level of a kernel. A pointer to it is LOCAL.
//   CONSTANT u32 kTable[2] = {1, 2};     at file scope. A pointer to it is CONSTANT_POINTER.
//
// Exactly one of TERCET_CUDA, TERCET_OPENCL and TERCET_HOST is 1. TERCET_SM is the compute capability (90) wherever
// inline PTX works, which includes NVIDIA's OpenCL, and 0 elsewhere. TERCET_FP64 says whether double exists.
// No back end fuses a * b + c: write fma() where it is meant.
#ifndef TERCET_PRELUDE_H
#define TERCET_PRELUDE_H

#if defined(__OPENCL_VERSION__) || defined(__OPENCL_C_VERSION__)

#define TERCET_CUDA 0
#define TERCET_OPENCL 1
#define TERCET_HOST 0
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define TERCET_FP64 1
#else
#define TERCET_FP64 0
#endif

typedef char i8;
typedef ulong u64;
typedef long i64;

#define KERNEL(threads) __kernel void
#define KERNEL_RESIDENT(threads, groups) __kernel void
#define DEVICE_FN static inline __attribute__((always_inline))
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define CONSTANT __constant
#define CONSTANT_POINTER __constant
#define RESTRICT restrict
#define DYNAMIC_SHARED_PARAMETER , __local uint4* dynamic_shared
#define DYNAMIC_SHARED(type) ((__local type*)dynamic_shared)
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#define STATIC_ASSERT(condition, name) typedef char name[(condition) ? 1 : -1]

#elif defined(__CUDACC__)

#define TERCET_CUDA 1
#define TERCET_OPENCL 0
#define TERCET_HOST 0
#define TERCET_FP64 1
#ifdef __CUDA_ARCH__
#define TERCET_SM (__CUDA_ARCH__ / 10)
#endif

typedef signed char i8;
typedef unsigned long long u64;
typedef long long i64;

#define KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)
#define KERNEL_RESIDENT(threads, groups) extern "C" __global__ void __launch_bounds__(threads, groups)
#define DEVICE_FN static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define CONSTANT static __constant__ const
#define CONSTANT_POINTER const
#define RESTRICT __restrict__
#define DYNAMIC_SHARED_PARAMETER
#define DYNAMIC_SHARED(type) ((type*)dynamic_shared)
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#define STATIC_ASSERT(condition, name) static_assert(condition, #name)
extern __shared__ uint4 dynamic_shared[];

#else

#include <math.h>

#include <algorithm>
#include <bit>
#include <cstdint>

#define TERCET_CUDA 0
#define TERCET_OPENCL 0
#define TERCET_HOST 1
#define TERCET_FP64 1

typedef std::int8_t i8;
typedef std::uint64_t u64;
typedef std::int64_t i64;

#define DEVICE_FN static inline
#define GLOBAL
#define LOCAL
#define CONSTANT static constexpr
#define CONSTANT_POINTER const
#define RESTRICT __restrict__
#define UNROLL
#define NO_UNROLL
#define STATIC_ASSERT(condition, name) static_assert(condition, #name)
using std::max;
using std::min;

#endif

#ifndef TERCET_SM
#define TERCET_SM 0
#endif

typedef unsigned char u8;
typedef unsigned short u16;
typedef short i16;
typedef unsigned int u32;
typedef int i32;

// The fast_ functions are a GPU's special-function unit: about 22 good bits, not the same bits on every device.
// leading_zeros32(0) is 32. The atomic_ functions return the old value.
#if TERCET_OPENCL

DEVICE_FN u32 local_id(void) { return get_local_id(0); }
DEVICE_FN u32 local_id_y(void) { return get_local_id(1); }
DEVICE_FN u32 group_id(void) { return get_group_id(0); }
DEVICE_FN u32 group_id_y(void) { return get_group_id(1); }
DEVICE_FN u32 group_size(void) { return get_local_size(0); }
DEVICE_FN u32 group_size_y(void) { return get_local_size(1); }
DEVICE_FN u32 group_count(void) { return get_num_groups(0); }
// Orders the group's writes, to shared and to global memory, before its later reads.
#define group_sync() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
// These take a GLOBAL or a LOCAL pointer.
#define atomic_add32(pointer, value) atomic_add(pointer, value)
#define atomic_or32(pointer, value) atomic_or(pointer, value)
#define atomic_and32(pointer, value) atomic_and(pointer, value)
#define atomic_xor32(pointer, value) atomic_xor(pointer, value)
#define atomic_min32(pointer, value) atomic_min(pointer, value)
#define atomic_max32(pointer, value) atomic_max(pointer, value)
DEVICE_FN u32 mul_hi32(u32 a, u32 b) { return mul_hi(a, b); }
DEVICE_FN u64 mul_hi64(u64 a, u64 b) { return mul_hi(a, b); }
DEVICE_FN u32 popcount32(u32 x) { return popcount(x); }
DEVICE_FN u32 leading_zeros32(u32 x) { return clz(x); }
DEVICE_FN u32 float_bits(float x) { return as_uint(x); }
DEVICE_FN float float_from_bits(u32 x) { return as_float(x); }
#if TERCET_FP64
DEVICE_FN u64 double_bits(double x) { return as_ulong(x); }
DEVICE_FN double double_from_bits(u64 x) { return as_double(x); }
#endif

#elif TERCET_CUDA

DEVICE_FN u32 local_id() { return threadIdx.x; }
DEVICE_FN u32 local_id_y() { return threadIdx.y; }
DEVICE_FN u32 group_id() { return blockIdx.x; }
DEVICE_FN u32 group_id_y() { return blockIdx.y; }
DEVICE_FN u32 group_size() { return blockDim.x; }
DEVICE_FN u32 group_size_y() { return blockDim.y; }
DEVICE_FN u32 group_count() { return gridDim.x; }
#define group_sync() __syncthreads()
#define atomic_add32(pointer, value) atomicAdd(pointer, value)
#define atomic_or32(pointer, value) atomicOr(pointer, value)
#define atomic_and32(pointer, value) atomicAnd(pointer, value)
#define atomic_xor32(pointer, value) atomicXor(pointer, value)
#define atomic_min32(pointer, value) atomicMin(pointer, value)
#define atomic_max32(pointer, value) atomicMax(pointer, value)
DEVICE_FN u32 mul_hi32(u32 a, u32 b) { return __umulhi(a, b); }
DEVICE_FN u64 mul_hi64(u64 a, u64 b) { return __umul64hi(a, b); }
DEVICE_FN u32 popcount32(u32 x) { return __popc(x); }
DEVICE_FN u32 leading_zeros32(u32 x) { return __clz(x); }
DEVICE_FN u32 float_bits(float x) { return __float_as_uint(x); }
DEVICE_FN float float_from_bits(u32 x) { return __uint_as_float(x); }
DEVICE_FN u64 double_bits(double x) { return __double_as_longlong(x); }
DEVICE_FN double double_from_bits(u64 x) { return __longlong_as_double(x); }

#else

DEVICE_FN u32 mul_hi32(u32 a, u32 b) { return static_cast<u32>((u64{a} * b) >> 32); }
DEVICE_FN u64 mul_hi64(u64 a, u64 b) { return static_cast<u64>((static_cast<__uint128_t>(a) * b) >> 64); }
DEVICE_FN u32 popcount32(u32 x) { return std::popcount(x); }
DEVICE_FN u32 leading_zeros32(u32 x) { return std::countl_zero(x); }
DEVICE_FN u32 float_bits(float x) { return std::bit_cast<u32>(x); }
DEVICE_FN float float_from_bits(u32 x) { return std::bit_cast<float>(x); }
DEVICE_FN u64 double_bits(double x) { return std::bit_cast<u64>(x); }
DEVICE_FN double double_from_bits(u64 x) { return std::bit_cast<double>(x); }

#endif

#if !TERCET_HOST
DEVICE_FN u32 global_id(void) { return group_id() * group_size() + local_id(); }
#endif
// Needs: x != 0.
DEVICE_FN u32 trailing_zeros32(u32 x) { return 31 - leading_zeros32(x & (0 - x)); }

#if TERCET_SM
#define TERCET_SPECIAL_FUNCTION(name, instruction, opencl, host)   \
  DEVICE_FN float name(float x) {                                  \
    float y;                                                       \
    asm(instruction ".approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x)); \
    return y;                                                      \
  }
#elif TERCET_OPENCL
#define TERCET_SPECIAL_FUNCTION(name, instruction, opencl, host) \
  DEVICE_FN float name(float x) { return opencl(x); }
#else
#define TERCET_SPECIAL_FUNCTION(name, instruction, opencl, host) \
  DEVICE_FN float name(float x) { return host(x); }
#endif
TERCET_SPECIAL_FUNCTION(fast_exp2, "ex2", native_exp2, exp2f)
TERCET_SPECIAL_FUNCTION(fast_log2, "lg2", native_log2, log2f)
TERCET_SPECIAL_FUNCTION(fast_reciprocal, "rcp", native_recip, 1.0F /)
TERCET_SPECIAL_FUNCTION(fast_sqrt, "sqrt", native_sqrt, sqrtf)
TERCET_SPECIAL_FUNCTION(fast_sin, "sin", native_sin, sinf)
TERCET_SPECIAL_FUNCTION(fast_cos, "cos", native_cos, cosf)

#endif  // TERCET_PRELUDE_H
