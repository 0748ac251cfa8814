#include "runtime/gpu/nvrtc.hpp"

#include <fmt/core.h>

#include <memory>
#include <utility>
#include <vector>

#include "runtime/gpu/cuda_driver.hpp"
#include "tercet/error.hpp"

namespace tercet {
namespace {

struct Nvrtc {
  using Status = cuda::Status;
  using Handle = cuda::Handle;

  // Version 12 comes first: it runs under either driver, and still compiles for cards before Turing.
  SharedLibrary library{
      "NVRTC, the CUDA run-time compiler,",
      {"libnvrtc.so.12", "libnvrtc.so.13", "libnvrtc.so.11.2", "libnvrtc.so", "/usr/local/cuda/lib64/libnvrtc.so"}};

  TERCET_CUDA_FUNCTION(version, nvrtcVersion, int*, int*);
  TERCET_CUDA_FUNCTION(create, nvrtcCreateProgram, Handle*, const char*, const char*, int, const char**, const char**);
  TERCET_CUDA_FUNCTION(destroy, nvrtcDestroyProgram, Handle*);
  TERCET_CUDA_FUNCTION(compile, nvrtcCompileProgram, Handle, int, const char* const*);
  TERCET_CUDA_FUNCTION(log_size, nvrtcGetProgramLogSize, Handle, std::size_t*);
  TERCET_CUDA_FUNCTION(log, nvrtcGetProgramLog, Handle, char*);
  TERCET_CUDA_FUNCTION(cubin_size, nvrtcGetCUBINSize, Handle, std::size_t*);
  TERCET_CUDA_FUNCTION(cubin, nvrtcGetCUBIN, Handle, char*);
  TERCET_CUDA_FUNCTION(ptx_size, nvrtcGetPTXSize, Handle, std::size_t*);
  TERCET_CUDA_FUNCTION(ptx, nvrtcGetPTX, Handle, char*);
  TERCET_CUDA_FUNCTION(architecture_count, nvrtcGetNumSupportedArchs, int*);
  TERCET_CUDA_FUNCTION(architectures, nvrtcGetSupportedArchs, int*);
};

const Nvrtc& nvrtc() {
  static const Nvrtc instance;
  return instance;
}

std::pair<int, int> release() {
  std::pair<int, int> numbers;
  nvrtc().version(&numbers.first, &numbers.second);
  return numbers;
}

int newest_architecture_for(int compute_capability) {
  int count = 0;
  nvrtc().architecture_count(&count);
  std::vector<int> known(count);
  nvrtc().architectures(known.data());
  std::erase_if(known, [&](int architecture) { return architecture > compute_capability; });
  if (known.empty()) {
    throw DeviceError(
        fmt::format("this NVRTC does not compile for compute capability {}.{}: install that of CUDA 12, "
                    "or use --device opencl",
                    compute_capability / 10, compute_capability % 10));
  }
  return known.back();
}

}  // namespace

bool has_nvrtc() {
  try {
    nvrtc();
    return true;
  } catch (const DeviceError&) {
    return false;
  }
}

int nvrtc_major_release() { return release().first; }

std::string compile_with_nvrtc(std::string_view name, const std::string& text, int compute_capability) {
  const Nvrtc& compiler = nvrtc();
  const int architecture = newest_architecture_for(compute_capability);
  const bool exact = architecture == compute_capability;

  cuda::Handle program = nullptr;
  if (compiler.create(&program, text.c_str(), std::string(name).c_str(), 0, nullptr, nullptr) != 0) {
    throw DeviceError("NVRTC could not start");
  }
  const std::unique_ptr<cuda::Handle, decltype(compiler.destroy)> owner(&program, compiler.destroy);
  const auto fetch = [&](auto get_size, auto get) {
    std::size_t size = 0;
    get_size(program, &size);
    std::string bytes(size, '\0');
    get(program, bytes.data());
    return bytes;
  };

  const std::string target = fmt::format("--gpu-architecture={}_{}", exact ? "sm" : "compute", architecture);
  std::vector options = {target.c_str(), "--std=c++17", "--fmad=false", "--disable-warnings"};
  // To use the driver's cache it compiles inside the driver, and other threads' launches then stall until it ends.
  if (release() >= std::pair(12, 9)) options.push_back("--no-cache");
  if (compiler.compile(program, static_cast<int>(options.size()), options.data()) != 0) {
    throw DeviceError(fmt::format("NVRTC could not compile {}:\n{}", name, fetch(compiler.log_size, compiler.log)));
  }
  return exact ? fetch(compiler.cubin_size, compiler.cubin) : fetch(compiler.ptx_size, compiler.ptx);
}

}  // namespace tercet
