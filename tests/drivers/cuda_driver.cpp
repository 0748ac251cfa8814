// A libcuda.so.1 with one card that never runs anything. $TERCET_TEST_CUDA says why:
//   old        the driver is that of CUDA 11.0
//   full       there is no memory for a context
//   mismatch   the library does not match the kernel's module
//   stuck      starting takes a minute
#include <unistd.h>

#include <cstdlib>
#include <cstring>

namespace {

bool is(const char* state) {
  const char* const own = std::getenv("TERCET_TEST_CUDA");
  return own != nullptr && std::strcmp(own, state) == 0;
}

template <class T>
int answer(T* place, T value) {
  *place = value;
  return 0;
}

}  // namespace

extern "C" {

int cuInit() {
  if (is("stuck")) sleep(60);
  return is("mismatch") ? 803 : 0;
}
int cuDriverGetVersion(int* release) { return answer(release, is("old") ? 11000 : 99000); }
int cuGetErrorString(int /*status*/, const char** text) { return answer(text, "a stand-in's refusal"); }
int cuDeviceGetCount(int* count) { return answer(count, 1); }
int cuDeviceGetName(char* name) { return answer(name, 'X'); }
int cuDeviceTotalMem_v2(std::size_t* bytes) { return answer(bytes, std::size_t{1} << 32); }
int cuMemGetInfo_v2(std::size_t* free, std::size_t* all) {
  return cuDeviceTotalMem_v2(free) + cuDeviceTotalMem_v2(all);
}
int cuDeviceGetAttribute(int* value, int which) {
  if (which == 1) return answer(value, 1024);       // threads in a group
  if (which == 97) return answer(value, 48 << 10);  // shared memory
  return answer(value, 8);
}
int cuDevicePrimaryCtxRetain() { return is("full") ? 2 : 0; }
int cuMemHostAlloc(void** memory, std::size_t bytes) { return answer(memory, std::calloc(bytes, 1)); }
int cuModuleLoadData() { return 222; }

#define RETURNS(status, name) \
  int name() { return status; }
RETURNS(0, cuDeviceGet)
RETURNS(0, cuDevicePrimaryCtxRelease_v2)
RETURNS(0, cuCtxPushCurrent_v2)
RETURNS(0, cuCtxPopCurrent_v2)
RETURNS(0, cuMemAlloc_v2)
RETURNS(0, cuMemFree_v2)
RETURNS(0, cuMemFreeHost)
RETURNS(999, cuPointerGetAttribute)
RETURNS(0, cuMemcpyHtoDAsync_v2)
RETURNS(999, cuMemcpyDtoHAsync_v2)
RETURNS(0, cuMemcpyDtoDAsync_v2)
RETURNS(0, cuMemsetD8Async)
RETURNS(0, cuStreamCreate)
RETURNS(0, cuStreamDestroy_v2)
RETURNS(0, cuStreamQuery)
RETURNS(0, cuStreamSynchronize)
RETURNS(0, cuEventCreate)
RETURNS(0, cuEventDestroy_v2)
RETURNS(0, cuEventRecord)
RETURNS(0, cuEventSynchronize)
RETURNS(999, cuEventElapsedTime)
RETURNS(0, cuModuleUnload)
RETURNS(999, cuModuleGetFunction)
RETURNS(999, cuFuncGetAttribute)
RETURNS(999, cuFuncSetAttribute)
RETURNS(999, cuOccupancyMaxActiveBlocksPerMultiprocessor)
RETURNS(999, cuLaunchKernel)
}
