// An OpenCL layer (OPENCL_LAYERS=this file) that makes PoCL pass for a card. $TERCET_TEST_CARD holds any of:
//   small   it has 32 KiB of shared memory, which is enforced, and 2 GiB of its own
//   gpu     it says that it is a GPU
//   full    it can allocate nothing
//   slow    each build takes a minute
//   late    it has no times for the commands that it has run
//   lossy   of a copy of over 16 KiB from the card, the last half arrives as zeros
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace {

constexpr cl_ulong kSharedBytes = 32 << 10;
constexpr cl_ulong kMemoryBytes = cl_ulong{2} << 30;

const cl_icd_dispatch* driver = nullptr;
cl_icd_dispatch layer;

bool is(const char* trait) {
  const char* const traits = std::getenv("TERCET_TEST_CARD");
  return traits != nullptr && std::strstr(traits, trait) != nullptr;
}

cl_int device_info(cl_device_id device, cl_device_info query, size_t size, void* value, size_t* size_out) {
  const cl_int status = driver->clGetDeviceInfo(device, query, size, value, size_out);
  if (status != CL_SUCCESS || value == nullptr) return status;
  auto* const number = static_cast<cl_ulong*>(value);
  if (is("gpu") && query == CL_DEVICE_TYPE) *number = CL_DEVICE_TYPE_GPU;
  if (is("small") && query == CL_DEVICE_LOCAL_MEM_SIZE) *number = kSharedBytes;
  if (is("small") && query == CL_DEVICE_GLOBAL_MEM_SIZE) *number = kMemoryBytes;
  if (is("small") && query == CL_DEVICE_MAX_MEM_ALLOC_SIZE) *number = kMemoryBytes / 4;
  return status;
}

cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void* host, cl_int* status) {
  if (!is("full") && !(is("small") && size > kMemoryBytes / 4)) {
    return driver->clCreateBuffer(context, flags, size, host, status);
  }
  *status = is("full") ? CL_MEM_OBJECT_ALLOCATION_FAILURE : CL_INVALID_BUFFER_SIZE;
  return nullptr;
}

cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset, const size_t* global,
              const size_t* local, cl_uint wait_count, const cl_event* waits, cl_event* event) {
  cl_ulong shared_bytes = 0;
  driver->clGetKernelWorkGroupInfo(kernel, nullptr, CL_KERNEL_LOCAL_MEM_SIZE, sizeof shared_bytes, &shared_bytes,
                                   nullptr);
  if (is("small") && shared_bytes > kSharedBytes) return CL_OUT_OF_RESOURCES;
  return driver->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, wait_count, waits, event);
}

cl_int build(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
             void (*notify)(cl_program, void*), void* data) {
  if (is("slow")) sleep(60);
  return driver->clBuildProgram(program, count, devices, options, notify, data);
}

cl_int download(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size, void* to,
                cl_uint wait_count, const cl_event* waits, cl_event* event) {
  if (is("lossy") && size > 16 << 10) {
    std::memset(to, 0, size);
    size /= 2;
  }
  return driver->clEnqueueReadBuffer(queue, buffer, blocks, offset, size, to, wait_count, waits, event);
}

cl_int profiling_info(cl_event event, cl_profiling_info query, size_t size, void* value, size_t* size_out) {
  return is("late") ? CL_PROFILING_INFO_NOT_AVAILABLE
                    : driver->clGetEventProfilingInfo(event, query, size, value, size_out);
}

}  // namespace

cl_int clGetLayerInfo(cl_layer_info query, size_t /*size*/, void* value, size_t* size_out) {
  if (query != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  if (value != nullptr) *static_cast<cl_layer_api_version*>(value) = CL_LAYER_API_VERSION_100;
  if (size_out != nullptr) *size_out = sizeof(cl_layer_api_version);
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* target, cl_uint* entries_out, const cl_icd_dispatch** own) {
  driver = target;
  layer.clGetDeviceInfo = device_info;
  layer.clCreateBuffer = create_buffer;
  layer.clEnqueueNDRangeKernel = launch;
  layer.clEnqueueReadBuffer = download;
  layer.clBuildProgram = build;
  layer.clGetEventProfilingInfo = profiling_info;
  *entries_out = std::min<cl_uint>(entries, sizeof layer / sizeof(void*));
  *own = &layer;
  return CL_SUCCESS;
}
