// The part of the CUDA driver's interface that we call. It is declared here so that a build needs no CUDA toolkit.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/shared_library.hpp"

namespace tercet::cuda {

using Status = int;  // 0 is success
using Handle = void*;
using Address = std::uint64_t;

inline constexpr Status kOutOfMemory = 2;
inline constexpr Status kStubLibrary = 34;
inline constexpr Status kNoDevice = 100;
inline constexpr Status kNotReady = 600;

enum DeviceAttribute : int {  // NOLINT(performance-enum-size): the driver's type
  kMaxThreadsPerBlock = 1,
  kMultiprocessorCount = 16,
  kPciBus = 33,
  kPciDevice = 34,
  kPciDomain = 50,
  kCapabilityMajor = 75,
  kCapabilityMinor = 76,
  kMaxSharedMemoryOptIn = 97,
};
inline constexpr int kFunctionMaxThreads = 0;
inline constexpr int kFunctionStaticShared = 1;
inline constexpr int kFunctionMaxDynamicShared = 8;
inline constexpr int kPointerDeviceOrdinal = 9;
inline constexpr unsigned kStreamNonBlocking = 1;
inline constexpr unsigned kEventBlockingSync = 1;
inline constexpr unsigned kEventDisableTiming = 2;
inline constexpr unsigned kHostAllocPortable = 1;

#define TERCET_CUDA_FUNCTION(name, symbol, ...) \
  Status (*name)(__VA_ARGS__) = library.function<Status(__VA_ARGS__)>(#symbol)

struct Driver {
  SharedLibrary library{"the NVIDIA driver", {"libcuda.so.1"}};

  TERCET_CUDA_FUNCTION(init, cuInit, unsigned);
  TERCET_CUDA_FUNCTION(version, cuDriverGetVersion, int*);
  TERCET_CUDA_FUNCTION(error_string, cuGetErrorString, Status, const char**);
  TERCET_CUDA_FUNCTION(device_count, cuDeviceGetCount, int*);
  TERCET_CUDA_FUNCTION(device_get, cuDeviceGet, int*, int);
  TERCET_CUDA_FUNCTION(device_name, cuDeviceGetName, char*, int, int);
  TERCET_CUDA_FUNCTION(device_memory, cuDeviceTotalMem_v2, std::size_t*, int);
  TERCET_CUDA_FUNCTION(device_attribute, cuDeviceGetAttribute, int*, DeviceAttribute, int);
  TERCET_CUDA_FUNCTION(context_retain, cuDevicePrimaryCtxRetain, Handle*, int);
  TERCET_CUDA_FUNCTION(context_release, cuDevicePrimaryCtxRelease_v2, int);
  TERCET_CUDA_FUNCTION(context_push, cuCtxPushCurrent_v2, Handle);
  TERCET_CUDA_FUNCTION(context_pop, cuCtxPopCurrent_v2, Handle*);
  TERCET_CUDA_FUNCTION(memory_info, cuMemGetInfo_v2, std::size_t*, std::size_t*);
  TERCET_CUDA_FUNCTION(allocate, cuMemAlloc_v2, Address*, std::size_t);
  TERCET_CUDA_FUNCTION(free, cuMemFree_v2, Address);
  TERCET_CUDA_FUNCTION(allocate_host, cuMemHostAlloc, void**, std::size_t, unsigned);
  TERCET_CUDA_FUNCTION(free_host, cuMemFreeHost, void*);
  TERCET_CUDA_FUNCTION(pointer_attribute, cuPointerGetAttribute, void*, int, Address);
  TERCET_CUDA_FUNCTION(upload, cuMemcpyHtoDAsync_v2, Address, const void*, std::size_t, Handle);
  TERCET_CUDA_FUNCTION(download, cuMemcpyDtoHAsync_v2, void*, Address, std::size_t, Handle);
  TERCET_CUDA_FUNCTION(copy, cuMemcpyDtoDAsync_v2, Address, Address, std::size_t, Handle);
  TERCET_CUDA_FUNCTION(fill, cuMemsetD8Async, Address, unsigned char, std::size_t, Handle);
  TERCET_CUDA_FUNCTION(stream_create, cuStreamCreate, Handle*, unsigned);
  TERCET_CUDA_FUNCTION(stream_destroy, cuStreamDestroy_v2, Handle);
  TERCET_CUDA_FUNCTION(stream_query, cuStreamQuery, Handle);
  TERCET_CUDA_FUNCTION(stream_synchronize, cuStreamSynchronize, Handle);
  TERCET_CUDA_FUNCTION(event_create, cuEventCreate, Handle*, unsigned);
  TERCET_CUDA_FUNCTION(event_destroy, cuEventDestroy_v2, Handle);
  TERCET_CUDA_FUNCTION(event_record, cuEventRecord, Handle, Handle);
  TERCET_CUDA_FUNCTION(event_synchronize, cuEventSynchronize, Handle);
  TERCET_CUDA_FUNCTION(event_milliseconds, cuEventElapsedTime, float*, Handle, Handle);
  TERCET_CUDA_FUNCTION(module_load, cuModuleLoadData, Handle*, const void*);
  TERCET_CUDA_FUNCTION(module_unload, cuModuleUnload, Handle);
  TERCET_CUDA_FUNCTION(module_function, cuModuleGetFunction, Handle*, Handle, const char*);
  TERCET_CUDA_FUNCTION(function_attribute, cuFuncGetAttribute, int*, int, Handle);
  TERCET_CUDA_FUNCTION(set_function_attribute, cuFuncSetAttribute, Handle, int, int);
  TERCET_CUDA_FUNCTION(occupancy, cuOccupancyMaxActiveBlocksPerMultiprocessor, int*, Handle, int, std::size_t);
  TERCET_CUDA_FUNCTION(launch, cuLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                       unsigned, Handle, const void* const*, void**);
};

}  // namespace tercet::cuda
