// Finds, opens and closes the devices of both back ends.
#include "runtime/gpu/backends.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>

#include "runtime/devices.hpp"
#include "runtime/gpu/kernels/probe.cl.hpp"

namespace tercet {
namespace {

std::atomic<bool> forked_with_driver = false;

struct OpenGpus {
  std::mutex mutex;
  std::map<std::string, Background<std::shared_ptr<Gpu>>> by_id;
};

// Never destroyed: at exit, a driver may have shut down before us.
OpenGpus& open_gpus() {
  static OpenGpus& instance = *new OpenGpus;
  return instance;
}

// Null while it is opening, and if that failed.
const std::shared_ptr<Gpu>* if_open(const Background<std::shared_ptr<Gpu>>& opening) {
  try {
    return opening.is_done() ? &opening.wait() : nullptr;
  } catch (const std::exception&) {
    return nullptr;
  }
}

template <std::vector<Device> (*find)()>
const std::vector<Device>& found_once() {
  static const auto& found = *new Background<std::vector<Device>>(find);
  return found.wait();
}

}  // namespace

bool is_forked() { return forked_with_driver; }

void check_not_forked() {
  if (!is_forked()) return;
  throw DeviceError(
      "this process was forked after its parent had loaded a GPU driver, which does not work in a child: start it "
      "anew (in Python, with multiprocessing's \"spawn\"), or use the CPU");
}

const std::vector<Device>& devices_of(Backend backend) {
  check_not_forked();
  [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, [] { forked_with_driver = true; });
  return backend == Backend::cuda ? found_once<find_cuda_devices>() : found_once<find_opencl_devices>();
}

std::string format_bus_id(unsigned domain, unsigned bus, unsigned device) {
  return fmt::format("{:04x}:{:02x}:{:02x}", domain, bus, device);
}

void check_inside(const Buffer& buffer, std::size_t offset, std::size_t bytes) {
  check_not_forked();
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

Gpu& open_gpu(const Device& device) {
  if (!runs_kernels(device)) throw DeviceError(fmt::format("{} is not a CUDA or OpenCL device", device.id));
  check_not_forked();
  std::unique_lock lock(open_gpus().mutex);
  auto& by_id = open_gpus().by_id;
  const auto earlier = by_id.find(device.id);
  if (earlier != by_id.end() && earlier->second.is_done() && if_open(earlier->second) == nullptr) by_id.erase(earlier);
  const auto open = [device] { return device.backend == Backend::cuda ? open_cuda(device) : open_opencl(device); };
  const Background<std::shared_ptr<Gpu>> opening = by_id.try_emplace(device.id, open).first->second;
  lock.unlock();
  return *opening.wait();
}

bool has_open_gpu() {
  if (is_forked()) return false;
  const std::scoped_lock lock(open_gpus().mutex);
  return std::ranges::any_of(open_gpus().by_id, [](const auto& entry) {
    const std::shared_ptr<Gpu>* const gpu = if_open(entry.second);
    return gpu != nullptr && (*gpu)->device().is_gpu;
  });
}

void release_gpus() {
  const std::scoped_lock lock(open_gpus().mutex);
  std::erase_if(open_gpus().by_id, [](const auto& entry) {
    const std::shared_ptr<Gpu>* const gpu = if_open(entry.second);
    return gpu != nullptr && gpu->use_count() == 1;
  });
}

void check_gpu(const Device& device) {
  constexpr std::size_t kLeastFreeBytes = 32 << 20;
  constexpr std::uint32_t kValue = 0x12345678;
  Gpu& gpu = open_gpu(device);
  const Kernel& kernel = gpu.load(runtime::kernels::probe).kernel("probe");
  const Buffer out = gpu.allocate(kLeastFreeBytes);
  std::uint32_t answer = 0;
  const std::unique_ptr<Stream> stream = gpu.make_stream();
  stream->launch(kernel, {}, {out, kValue});
  stream->download(&answer, out, 0, sizeof answer);
  stream->wait();
  if (answer != ~kValue) throw DeviceError("the simplest kernel gave a wrong answer");
}

}  // namespace tercet
