// Gpu on the CUDA driver.
#include <fmt/core.h>

#include <algorithm>

#include "runtime/clock.hpp"
#include "runtime/gpu/backends.hpp"
#include "runtime/gpu/cuda_driver.hpp"
#include "runtime/gpu/nvrtc.hpp"

namespace tercet {
namespace cuda {
namespace {

const Driver& driver() {
  static const Driver& instance = *new Driver;  // buffers may be freed after static destruction has begun
  return instance;
}

void check(Status status, std::string_view action) {
  if (status == 0) return;
  check_not_forked();
  const char* reason = nullptr;
  driver().error_string(status, &reason);
  if (status == kOutOfMemory) reason = "out of memory: the card is full";
  throw DeviceError(fmt::format("CUDA could not {}: {} (error {})", action, reason != nullptr ? reason : "?", status));
}

int handle_of(int index) {
  int handle = 0;
  check(driver().device_get(&handle, index), "find the device");
  return handle;
}

int attribute(int index, DeviceAttribute which) {
  int value = 0;
  check(driver().device_attribute(&value, which, handle_of(index)), "describe the device");
  return value;
}

Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

Address address_in(const Buffer& buffer, std::size_t offset, std::size_t bytes) {
  check_inside(buffer, offset, bytes);
  return address_of(buffer.handle.get()) + offset;
}

// Makes a context current for a scope, and leaves the caller's own CUDA state as it was.
class Using {
 public:
  explicit Using(Handle context) { driver().context_push(context); }
  ~Using() {
    Handle popped = nullptr;
    driver().context_pop(&popped);
  }
  Using(const Using&) = delete;
  Using& operator=(const Using&) = delete;
};

class CudaKernel final : public Kernel {
 public:
  CudaKernel(Handle context, Handle module, const std::string& name, std::size_t max_shared_bytes)
      : context_(context), name_(name) {
    const Using current(context_);
    check(driver().module_function(&function_, module, name.c_str()), "find the kernel " + name);
    // Dynamic shared memory past 48 KiB has to be asked for.
    const int spare_bytes = static_cast<int>(max_shared_bytes) - property(kFunctionStaticShared);
    check(driver().set_function_attribute(function_, kFunctionMaxDynamicShared, spare_bytes), "prepare " + name);
    max_group_size_ = property(kFunctionMaxThreads);
  }

  [[nodiscard]] std::uint32_t max_group_size() const override { return max_group_size_; }

  [[nodiscard]] std::uint32_t resident_groups(std::uint32_t group_size, std::size_t shared_bytes) const override {
    const Using current(context_);
    int groups = 0;
    check(driver().occupancy(&groups, function_, static_cast<int>(group_size), shared_bytes), "size a launch");
    return std::max(groups, 1);
  }

  void launch(Handle stream, const Grid& grid, const void* const* arguments) const {
    const Status status = driver().launch(function_, grid.groups, grid.groups_y, 1, grid.group_size, grid.group_size_y,
                                          1, static_cast<unsigned>(grid.shared_bytes), stream, arguments, nullptr);
    if (status != 0) check(status, "launch " + name_);
  }

 private:
  [[nodiscard]] int property(int which) const {
    int value = 0;
    check(driver().function_attribute(&value, which, function_), "describe a kernel");
    return value;
  }

  Handle context_;
  std::string name_;
  Handle function_ = nullptr;
  std::uint32_t max_group_size_ = 0;
};

class CudaProgram final : public ProgramWithKernels {
 public:
  CudaProgram(Handle context, Handle module, std::size_t max_shared_bytes)
      : context_(context), module_(module), max_shared_bytes_(max_shared_bytes) {}
  ~CudaProgram() override {
    const Using current(context_);
    driver().module_unload(module_);
  }

 private:
  [[nodiscard]] std::unique_ptr<Kernel> make_kernel(const std::string& name) const override {
    return std::make_unique<CudaKernel>(context_, module_, name, max_shared_bytes_);
  }

  Handle context_;
  Handle module_;
  std::size_t max_shared_bytes_;
};

class CudaStream final : public Stream {
 public:
  CudaStream(std::shared_ptr<Gpu> gpu, Handle context) : gpu_(std::move(gpu)), context_(context) {
    const Using current(context_);
    check(driver().stream_create(&stream_, kStreamNonBlocking), "make a stream");
    check(driver().event_create(&drained_, kEventBlockingSync | kEventDisableTiming), "make an event");
    check(driver().event_create(&timer_start_, 0), "make an event");
    check(driver().event_create(&timer_stop_, 0), "make an event");
  }
  ~CudaStream() override {
    if (is_forked()) return;
    const Using current(context_);
    driver().stream_synchronize(stream_);
    for (Handle event : {drained_, timer_start_, timer_stop_}) driver().event_destroy(event);
    driver().stream_destroy(stream_);
  }

  void upload(const Buffer& to, std::size_t offset, const void* from, std::size_t bytes) override {
    const Using current(context_);
    if (bytes > 0) check(driver().upload(address_in(to, offset, bytes), from, bytes, stream_), "copy to the device");
  }

  void download(void* to, const Buffer& from, std::size_t offset, std::size_t bytes) override {
    const Using current(context_);
    if (bytes > 0) check(driver().download(to, address_in(from, offset, bytes), bytes, stream_), "copy to the host");
  }

  void copy(const Buffer& to, std::size_t to_offset, const Buffer& from, std::size_t from_offset,
            std::size_t bytes) override {
    if (bytes == 0) return;
    const Using current(context_);
    check(driver().copy(address_in(to, to_offset, bytes), address_in(from, from_offset, bytes), bytes, stream_),
          "copy");
  }

  void zero(const Buffer& buffer, std::size_t offset, std::size_t bytes) override {
    const Using current(context_);
    if (bytes > 0) check(driver().fill(address_in(buffer, offset, bytes), 0, bytes, stream_), "clear memory");
  }

  void launch(const Kernel& kernel, const Grid& grid, std::initializer_list<Argument> arguments) override {
    if (grid.groups == 0 || grid.groups_y == 0) return;
    addresses_.clear();
    for (const Argument& argument : arguments) addresses_.push_back(argument.address());
    const Using current(context_);
    static_cast<const CudaKernel&>(kernel).launch(stream_, grid, addresses_.data());
  }

  void wait() override {
    // Waking from a sleep takes some tens of microseconds, so short work is better waited for by polling.
    constexpr double kSpinSeconds = 200e-6;
    const Using current(context_);
    Status status = kNotReady;
    for (const Stopwatch spun; status == kNotReady && spun.seconds() < kSpinSeconds;) {
      status = driver().stream_query(stream_);
    }
    if (status == kNotReady) {
      check(driver().event_record(drained_, stream_), "finish its work");
      status = driver().event_synchronize(drained_);
    }
    check(status, "finish its work");
  }

  void start_timer() override {
    const Using current(context_);
    check(driver().event_record(timer_start_, stream_), "start a timer");
  }

  double stop_timer() override {
    const Using current(context_);
    check(driver().event_record(timer_stop_, stream_), "stop a timer");
    wait();
    float milliseconds = 0;
    check(driver().event_milliseconds(&milliseconds, timer_start_, timer_stop_), "read a timer");
    return milliseconds * 1e-3;
  }

 private:
  std::shared_ptr<Gpu> gpu_;
  Handle context_;
  Handle stream_ = nullptr;
  Handle drained_ = nullptr;
  Handle timer_start_ = nullptr;
  Handle timer_stop_ = nullptr;
  std::vector<const void*> addresses_;
};

// As 13000 for 13.0.
int driver_release() {
  int release = 0;
  check(driver().version(&release), "tell its version");
  return release;
}

GpuTraits traits_of(const Device& device) {
  const int release = driver_release();
  return {
      .driver = fmt::format("CUDA {}.{}", release / 1000, release % 1000 / 10),
      .compute_capability = 10 * attribute(device.index, kCapabilityMajor) + attribute(device.index, kCapabilityMinor),
      .max_group_size = static_cast<std::uint32_t>(attribute(device.index, kMaxThreadsPerBlock)),
      .max_shared_bytes = static_cast<std::size_t>(attribute(device.index, kMaxSharedMemoryOptIn)),
      .max_buffer_bytes = device.memory_bytes,
      .has_fp64 = true,
      .can_specialise = has_nvrtc()};
}

class CudaGpu final : public GpuWithPrograms {
 public:
  explicit CudaGpu(const Device& device) : GpuWithPrograms(device, traits_of(device)) {
    // The primary context is the one that PyTorch, CuPy and the CUDA runtime use, so their memory is valid here.
    check(driver().context_retain(&context_, handle_of(device.index)), "open " + device.id);
  }
  ~CudaGpu() override {
    unload_programs();
    int handle = 0;
    if (driver().device_get(&handle, device().index) == 0) driver().context_release(handle);
  }

  [[nodiscard]] std::uint64_t free_bytes() const override {
    const Using current(context_);
    std::size_t unused = 0;
    std::size_t total = 0;
    check(driver().memory_info(&unused, &total), "tell its free memory");
    return unused;
  }

  Buffer allocate(std::size_t bytes) override {
    const Using current(context_);
    Address address = 0;
    check(driver().allocate(&address, std::max<std::size_t>(bytes, 1)), fmt::format("allocate {} bytes", bytes));
    const auto release = [gpu = shared_from_this(), context = context_](void* memory) {
      const Using owner(context);
      driver().free(address_of(memory));
    };
    return {{reinterpret_cast<void*>(address), release}, bytes};  // NOLINT(performance-no-int-to-ptr)
  }

  PinnedBuffer allocate_pinned(std::size_t bytes) override {
    const Using current(context_);
    void* memory = nullptr;
    check(driver().allocate_host(&memory, std::max<std::size_t>(bytes, 1), kHostAllocPortable),
          fmt::format("pin {} bytes", bytes));
    const auto release = [gpu = shared_from_this(), context = context_](std::byte* pinned) {
      const Using owner(context);
      driver().free_host(pinned);
    };
    return {{static_cast<std::byte*>(memory), release}, bytes};
  }

  // In a 64-bit process, pinned memory has the same address on the device.
  Buffer map(const PinnedBuffer& pinned) override { return {pinned.memory, pinned.bytes}; }

  Buffer borrow(const void* cuda_address, std::size_t bytes) override {
    const Using current(context_);
    check(driver().stream_synchronize(nullptr), "finish the default stream");
    return {{const_cast<void*>(cuda_address), [](void* /*theirs*/) {}}, bytes};
  }

  std::unique_ptr<Stream> make_stream() override { return std::make_unique<CudaStream>(shared_from_this(), context_); }

 private:
  Status load_module(std::string_view binary, std::unique_ptr<Program>& program) {
    const Using current(context_);
    Handle module = nullptr;
    const Status status = driver().module_load(&module, binary.begin());  // an image knows its own length
    if (status == 0) program = std::make_unique<CudaProgram>(context_, module, traits().max_shared_bytes);
    return status;
  }

  std::unique_ptr<Program> load_binary(std::string_view binary) override {
    std::unique_ptr<Program> program;
    if (const Status status = load_module(binary, program); status == kOutOfMemory) check(status, "load a kernel");
    return program;
  }

  // Machine code runs under any driver of its toolkit's major release, or a later one.
  [[nodiscard]] std::string why_no_machine_code() const {
    constexpr int kToolkit = TERCET_NVCC_MAJOR;
    if (kToolkit == 0) return "this build has no CUDA machine code";
    if (driver_release() / 1000 < kToolkit) {
      return fmt::format("the NVIDIA driver is too old for this build (it runs {}, not {})", traits().driver, kToolkit);
    }
    return fmt::format("this build has no machine code for compute capability {}.{}", traits().compute_capability / 10,
                       traits().compute_capability % 10);
  }

  Compiled compile(std::string_view name, const std::string& text) override {
    if (!traits().can_specialise) throw DeviceError(why_no_machine_code() + ", and NVRTC is not installed");
    if (driver_release() / 1000 < nvrtc_major_release()) {
      throw DeviceError(fmt::format("the NVIDIA driver is too old for the installed NVRTC (it runs {}, not {})",
                                    traits().driver, nvrtc_major_release()));
    }
    Compiled compiled{.binary = compile_with_nvrtc(name, text, traits().compute_capability)};
    check(load_module(compiled.binary, compiled.program), fmt::format("load {}", name));
    return compiled;
  }

  Handle context_ = nullptr;
};

std::vector<Device> find_devices() {
  int count = 0;
  if (const Status status = driver().init(0); status != kNoDevice && status != kStubLibrary) {
    check(status, "start");
    check(driver().device_count(&count), "count its devices");
  }
  if (count == 0) throw NoDevice("the NVIDIA driver sees no GPU");
  std::vector<Device> found;
  for (int index = 0; index < count; ++index) {
    std::array<char, 256> name{};
    std::size_t memory_bytes = 0;
    check(driver().device_name(name.data(), name.size(), handle_of(index)), "name the device");
    check(driver().device_memory(&memory_bytes, handle_of(index)), "describe the device");
    found.push_back({.backend = Backend::cuda,
                     .index = index,
                     .id = fmt::format("cuda:{}", index),
                     .name = name.data(),
                     .is_gpu = true,
                     .compute_units = attribute(index, kMultiprocessorCount),
                     .memory_bytes = memory_bytes,
                     .bus_id = format_bus_id(attribute(index, kPciDomain), attribute(index, kPciBus),
                                             attribute(index, kPciDevice))});
  }
  return found;
}

}  // namespace
}  // namespace cuda

std::vector<Device> find_cuda_devices() { return cuda::find_devices(); }

std::shared_ptr<Gpu> open_cuda(const Device& device) { return std::make_shared<cuda::CudaGpu>(device); }

Device cuda_device_holding(const void* cuda_address) {
  const std::vector<Device>& known = devices_of(Backend::cuda);
  int index = -1;
  if (cuda::driver().pointer_attribute(&index, cuda::kPointerDeviceOrdinal, cuda::address_of(cuda_address)) != 0 ||
      index < 0) {
    throw UsageError("the address is not memory of a CUDA device");
  }
  return known.at(index);
}

}  // namespace tercet
