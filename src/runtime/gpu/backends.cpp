#include "runtime/gpu/backends.hpp"

#include <fmt/core.h>

#include "runtime/bytes.hpp"
#include "runtime/cache.hpp"
#include "runtime/devices.hpp"

namespace tercet {
namespace {

constexpr std::string_view kKernelTopic = "kernels";

std::string specialised_text(const KernelSource& source, std::string_view specialisation) {
  constexpr std::string_view kPreludeEnd = "#endif  // TERCET_PRELUDE_H\n";
  const std::size_t body = source.text.find(kPreludeEnd) + kPreludeEnd.size();
  return fmt::format("{}{}\n{}", source.text.substr(0, body), specialisation, source.text.substr(body));
}

}  // namespace

std::string format_bus_id(unsigned domain, unsigned bus, unsigned device) {
  return fmt::format("{:04x}:{:02x}:{:02x}", domain, bus, device);
}

void check_inside(const Buffer& buffer, std::size_t offset, std::size_t bytes) {
  if (offset > buffer.bytes || bytes > buffer.bytes - offset) {
    throw DeviceError(fmt::format("{} bytes at offset {} do not fit a buffer of {}", bytes, offset, buffer.bytes));
  }
}

Buffer Gpu::upload_bytes(const void* from, std::size_t bytes) {
  Buffer buffer = allocate(bytes);
  const std::unique_ptr<Stream> stream = make_stream();
  stream->upload(buffer, 0, from, bytes);
  stream->wait();
  return buffer;
}

const Program& GpuWithPrograms::load(const KernelSource& source, std::string_view specialisation) {
  Entry& wanted = entry(source, specialisation);
  const std::scoped_lock lock(wanted.building);
  if (const std::string_view code = embedded_code(source, specialisation); !wanted.program && !code.empty()) {
    wanted.program = load_binary(code);
  }
  if (wanted.program) return *wanted.program;

  const std::string text = specialised_text(source, specialisation);
  const std::optional<std::string> cached = cache_read(kKernelTopic, cache_key(text));
  if (cached) wanted.program = load_binary(*cached);
  if (!wanted.program) {
    Compiled compiled = compile(source.name, text);
    if (compiled.binary != cached) cache_write(kKernelTopic, cache_key(text), compiled.binary);
    wanted.program = std::move(compiled.program);
  }
  return *wanted.program;
}

bool GpuWithPrograms::is_built(const KernelSource& source, std::string_view specialisation) {
  Entry& wanted = entry(source, specialisation);
  if (const std::unique_lock lock(wanted.building, std::try_to_lock); lock && wanted.program) return true;
  return !embedded_code(source, specialisation).empty() ||
         cache_read(kKernelTopic, cache_key(specialised_text(source, specialisation)));
}

GpuWithPrograms::Entry& GpuWithPrograms::entry(const KernelSource& source, std::string_view specialisation) {
  const std::scoped_lock lock(mutex_);
  return entries_[{source.text.data(), std::string(specialisation)}];
}

std::string_view GpuWithPrograms::embedded_code(const KernelSource& source, std::string_view specialisation) const {
  return device_.backend == Backend::cuda && specialisation.empty() ? source.cuda_code : std::string_view();
}

std::string GpuWithPrograms::cache_key(std::string_view text) const {
  return pack(device_.backend, device_.name, traits_.driver, text);
}

const Kernel& ProgramWithKernels::kernel(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<Kernel>& kernel = kernels_[name];
  if (!kernel) kernel = make_kernel(name);
  return *kernel;
}

Gpu& open_gpu(const Device& device) {
  if (!runs_kernels(device)) throw DeviceError(fmt::format("{} is not a CUDA or OpenCL device", device.id));
  static std::mutex mutex;
  // Never destroyed: at exit, a driver may have shut down before us.
  static auto& opened = *new std::map<std::string, std::unique_ptr<Gpu>>;
  const std::scoped_lock lock(mutex);
  std::unique_ptr<Gpu>& gpu = opened[device.id];
  if (!gpu) gpu = device.backend == Backend::cuda ? open_cuda(device) : open_opencl(device);
  return *gpu;
}

}  // namespace tercet
