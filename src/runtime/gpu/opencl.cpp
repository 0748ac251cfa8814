// Gpu on OpenCL 1.2.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "runtime/clock.hpp"
#include "runtime/gpu/backends.hpp"
#include "runtime/shared_library.hpp"
#include "runtime/text.hpp"

namespace tercet {
namespace opencl {
namespace {

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name
#define TERCET_OPENCL_FUNCTION(name) decltype(&::cl##name) name = library.function<decltype(::cl##name)>("cl" #name)

struct Loader {
  SharedLibrary library{"OpenCL", {"libOpenCL.so.1"}};

  TERCET_OPENCL_FUNCTION(GetPlatformIDs);
  TERCET_OPENCL_FUNCTION(GetPlatformInfo);
  TERCET_OPENCL_FUNCTION(GetDeviceIDs);
  TERCET_OPENCL_FUNCTION(GetDeviceInfo);
  TERCET_OPENCL_FUNCTION(CreateContext);
  TERCET_OPENCL_FUNCTION(ReleaseContext);
  TERCET_OPENCL_FUNCTION(CreateCommandQueue);
  TERCET_OPENCL_FUNCTION(ReleaseCommandQueue);
  TERCET_OPENCL_FUNCTION(CreateBuffer);
  TERCET_OPENCL_FUNCTION(ReleaseMemObject);
  TERCET_OPENCL_FUNCTION(CreateProgramWithSource);
  TERCET_OPENCL_FUNCTION(CreateProgramWithBinary);
  TERCET_OPENCL_FUNCTION(BuildProgram);
  TERCET_OPENCL_FUNCTION(GetProgramInfo);
  TERCET_OPENCL_FUNCTION(GetProgramBuildInfo);
  TERCET_OPENCL_FUNCTION(ReleaseProgram);
  TERCET_OPENCL_FUNCTION(CreateKernel);
  TERCET_OPENCL_FUNCTION(ReleaseKernel);
  TERCET_OPENCL_FUNCTION(GetKernelWorkGroupInfo);
  TERCET_OPENCL_FUNCTION(SetKernelArg);
  TERCET_OPENCL_FUNCTION(EnqueueNDRangeKernel);
  TERCET_OPENCL_FUNCTION(EnqueueWriteBuffer);
  TERCET_OPENCL_FUNCTION(EnqueueReadBuffer);
  TERCET_OPENCL_FUNCTION(EnqueueCopyBuffer);
  TERCET_OPENCL_FUNCTION(EnqueueFillBuffer);
  TERCET_OPENCL_FUNCTION(EnqueueMarkerWithWaitList);
  TERCET_OPENCL_FUNCTION(EnqueueMapBuffer);
  TERCET_OPENCL_FUNCTION(EnqueueUnmapMemObject);
  TERCET_OPENCL_FUNCTION(GetEventProfilingInfo);
  TERCET_OPENCL_FUNCTION(ReleaseEvent);
  TERCET_OPENCL_FUNCTION(Flush);
  TERCET_OPENCL_FUNCTION(Finish);
};

// Queries of the extensions cl_nv_device_attribute_query, cl_amd_device_attribute_query and cl_khr_pci_bus_info.
constexpr cl_device_info kNvidiaCapabilityMajor = 0x4000;
constexpr cl_device_info kNvidiaCapabilityMinor = 0x4001;
constexpr cl_device_info kNvidiaPciBus = 0x4008;
constexpr cl_device_info kNvidiaPciSlot = 0x4009;
constexpr cl_device_info kNvidiaPciDomain = 0x400A;
constexpr cl_device_info kAmdTopology = 0x4037;
constexpr cl_device_info kPciBusInfo = 0x410F;

const Loader& cl() {
  static const Loader& instance = *new Loader;  // buffers may be freed after static destruction has begun
  return instance;
}

void check(cl_int status, std::string_view action) {
  if (status == CL_SUCCESS) return;
  static const std::map<cl_int, std::string_view> causes = {
      {CL_DEVICE_NOT_AVAILABLE, ": the device is busy or switched off"},
      {CL_MEM_OBJECT_ALLOCATION_FAILURE, ": the card is full"},
      {CL_OUT_OF_RESOURCES, ": the card is out of memory or registers, or was reset"},
      {CL_OUT_OF_HOST_MEMORY, ": out of host memory"},
      {CL_INVALID_WORK_GROUP_SIZE, ": the device does not take so many threads in a group"},
      {CL_INVALID_WORK_ITEM_SIZE, ": the device does not take so many threads in a group"},
      {CL_INVALID_BUFFER_SIZE, ": the device does not take so large a buffer"}};
  const auto cause = causes.find(status);
  throw DeviceError(
      fmt::format("OpenCL could not {}{} (error {})", action, cause != causes.end() ? cause->second : "", status));
}

// Zero where the device does not know the query.
template <class T>
T info(cl_device_id device, cl_device_info query) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is a pointer, and that is the size that is meant
  return cl().GetDeviceInfo(device, query, sizeof(T), static_cast<void*>(&value), nullptr) == CL_SUCCESS ? value : T{};
}

std::string text_info(cl_device_id device, cl_device_info query) {
  return std::string(trim(info<std::array<char, 1024>>(device, query).data()));
}

bool is_gpu(cl_device_id device) {
  return (info<cl_device_type>(device, CL_DEVICE_TYPE) & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU)) ==
         CL_DEVICE_TYPE_GPU;
}

int compute_capability(cl_device_id device) {
  return static_cast<int>(10 * info<cl_uint>(device, kNvidiaCapabilityMajor) +
                          info<cl_uint>(device, kNvidiaCapabilityMinor));
}

std::string bus_id(cl_device_id device) {
  using PciAddress = std::array<cl_uint, 4>;  // domain, bus, device, function
  auto address = info<PciAddress>(device, kPciBusInfo);
  if (address == PciAddress{}) {
    address = {info<cl_uint>(device, kNvidiaPciDomain), info<cl_uint>(device, kNvidiaPciBus),
               info<cl_uint>(device, kNvidiaPciSlot)};
  }
  if (address == PciAddress{}) {
    const auto topology = info<std::array<cl_uchar, 24>>(device, kAmdTopology);  // ends in bus, device, function
    address = {0, topology[21], topology[22]};
  }
  return address == PciAddress{} ? "" : format_bus_id(address[0], address[1], address[2]);
}

// GPUs first, so that "opencl" means a GPU where there is one.
std::vector<cl_device_id> find_handles() {
  constexpr cl_uint kMost = 64;
  std::vector<cl_platform_id> platforms(kMost);
  cl_uint count = 0;
  if (cl().GetPlatformIDs(kMost, platforms.data(), &count) != CL_SUCCESS || count == 0) {
    throw NoDevice("no OpenCL platform is installed");
  }
  platforms.resize(std::min(count, kMost));
  std::vector<cl_device_id> found;
  for (cl_platform_id platform : platforms) {
    std::array<cl_device_id, kMost> own{};
    if (cl().GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, kMost, own.data(), &count) != CL_SUCCESS) continue;
    found.insert(found.end(), own.begin(), own.begin() + std::min(count, kMost));
  }
  if (found.empty()) throw NoDevice("no OpenCL platform has a device");
  std::ranges::stable_partition(found, is_gpu);
  return found;
}

const std::vector<cl_device_id>& handles() {
  static const std::vector<cl_device_id> found = find_handles();
  return found;
}

cl_mem memory_of(const Buffer& buffer, std::size_t offset, std::size_t bytes) {
  check_inside(buffer, offset, bytes);
  return static_cast<cl_mem>(buffer.handle.get());
}

class OpenClKernel final : public Kernel {
 public:
  OpenClKernel(cl_device_id device, cl_program program, const std::string& name) : name_(name) {
    cl_int status = 0;
    kernel_ = cl().CreateKernel(program, name.c_str(), &status);
    check(status, "find the kernel " + name);
    const auto query = [&](cl_kernel_work_group_info which, auto& value) {
      check(cl().GetKernelWorkGroupInfo(kernel_, device, which, sizeof value, &value, nullptr), "describe " + name);
    };
    query(CL_KERNEL_WORK_GROUP_SIZE, max_group_size_);
    query(CL_KERNEL_LOCAL_MEM_SIZE, static_shared_bytes_);
    // OpenCL tells only one group's limits. A GPU's multiprocessor is taken to hold 2048 threads and twice that
    // memory; a launch with more groups than are resident is merely queued.
    if (is_gpu(device)) {
      resident_threads_ = 2048;
      resident_shared_bytes_ = 2 * info<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE);
    }
  }

  ~OpenClKernel() override { cl().ReleaseKernel(kernel_); }

  [[nodiscard]] std::uint32_t max_group_size() const override { return static_cast<std::uint32_t>(max_group_size_); }

  [[nodiscard]] std::uint32_t resident_groups(std::uint32_t group_size, std::size_t shared_bytes) const override {
    const std::size_t by_memory =
        resident_shared_bytes_ / std::max<std::size_t>(static_shared_bytes_ + shared_bytes, 1);
    return static_cast<std::uint32_t>(std::max<std::size_t>(std::min(resident_threads_ / group_size, by_memory), 1));
  }

  void launch(cl_command_queue queue, const Grid& grid, std::initializer_list<Argument> arguments,
              cl_event* event) const {
    const std::scoped_lock lock(mutex_);  // the arguments are state of the kernel until it is queued
    cl_uint index = 0;
    const auto set_next = [&](std::size_t size, const void* value) {
      const cl_int status = cl().SetKernelArg(kernel_, index++, size, value);
      if (status != CL_SUCCESS) check(status, fmt::format("set argument {} of {}", index, name_));
    };
    for (const Argument& argument : arguments) set_next(argument.size(), argument.address());
    if (grid.shared_bytes > 0) set_next(grid.shared_bytes, nullptr);
    const std::array<std::size_t, 2> local = {grid.group_size, grid.group_size_y};
    const std::array<std::size_t, 2> global = {local[0] * grid.groups, local[1] * grid.groups_y};
    const cl_int status = cl().EnqueueNDRangeKernel(queue, kernel_, global[1] > 1 ? 2 : 1, nullptr, global.data(),
                                                    local.data(), 0, nullptr, event);
    if (status != CL_SUCCESS) check(status, "launch " + name_);
  }

 private:
  std::string name_;
  cl_kernel kernel_ = nullptr;
  std::size_t max_group_size_ = 0;
  cl_ulong static_shared_bytes_ = 0;
  std::size_t resident_threads_ = 0;
  std::size_t resident_shared_bytes_ = 0;
  mutable std::mutex mutex_;
};

class OpenClProgram final : public ProgramWithKernels {
 public:
  OpenClProgram(cl_device_id device, cl_program program) : device_(device), program_(program) {}
  ~OpenClProgram() override { cl().ReleaseProgram(program_); }

 private:
  [[nodiscard]] std::unique_ptr<Kernel> make_kernel(const std::string& name) const override {
    return std::make_unique<OpenClKernel>(device_, program_, name);
  }

  cl_device_id device_;
  cl_program program_;
};

class OpenClStream final : public Stream {
 public:
  OpenClStream(std::shared_ptr<Gpu> gpu, cl_context context, cl_device_id device) : gpu_(std::move(gpu)) {
    check_not_forked();
    cl_int status = 0;
    queue_ = cl().CreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &status);
    check(status, "make a queue");
  }
  ~OpenClStream() override {
    if (is_forked()) return;
    finish();
    release_events();
    cl().ReleaseCommandQueue(queue_);
  }

  void upload(const Buffer& to, std::size_t offset, const void* from, std::size_t bytes) override {
    if (bytes == 0) return;
    check(cl().EnqueueWriteBuffer(queue_, memory_of(to, offset, bytes), CL_FALSE, offset, bytes, from, 0, nullptr,
                                  next_event()),
          "copy to the device");
  }

  void download(void* to, const Buffer& from, std::size_t offset, std::size_t bytes) override {
    if (bytes == 0) return;
    check(cl().EnqueueReadBuffer(queue_, memory_of(from, offset, bytes), CL_FALSE, offset, bytes, to, 0, nullptr,
                                 next_event()),
          "copy to the host");
  }

  void copy(const Buffer& to, std::size_t to_offset, const Buffer& from, std::size_t from_offset,
            std::size_t bytes) override {
    if (bytes == 0) return;
    check(cl().EnqueueCopyBuffer(queue_, memory_of(from, from_offset, bytes), memory_of(to, to_offset, bytes),
                                 from_offset, to_offset, bytes, 0, nullptr, next_event()),
          "copy");
  }

  void zero(const Buffer& buffer, std::size_t offset, std::size_t bytes) override {
    if (bytes == 0) return;
    const cl_uint pattern = 0;
    const std::size_t width = (offset | bytes) % sizeof pattern == 0 ? sizeof pattern : 1;
    check(cl().EnqueueFillBuffer(queue_, memory_of(buffer, offset, bytes), &pattern, width, offset, bytes, 0, nullptr,
                                 next_event()),
          "clear memory");
  }

  void launch(const Kernel& kernel, const Grid& grid, std::initializer_list<Argument> arguments) override {
    if (grid.groups == 0 || grid.groups_y == 0) return;
    check_not_forked();
    static_cast<const OpenClKernel&>(kernel).launch(queue_, grid, arguments, next_event());
    check(cl().Flush(queue_), "start a kernel");
    is_all_flushed_ = true;
  }

  void wait() override { check(finish(), "finish its work"); }

  void start_timer() override {
    release_events();
    timing_ = true;
    on_host_.restart();
  }

  double stop_timer() override {
    timing_ = false;
    wait();
    if (events_.empty()) return 0;
    cl_ulong start_ns = 0;
    cl_ulong end_ns = 0;
    const auto read = [](cl_event event, cl_profiling_info which, cl_ulong& nanoseconds) {
      const cl_int status = cl().GetEventProfilingInfo(event, which, sizeof nanoseconds, &nanoseconds, nullptr);
      if (status != CL_PROFILING_INFO_NOT_AVAILABLE) check(status, "read a timer");
      return status == CL_SUCCESS;
    };
    // While other threads use the device, NVIDIA's driver may not have the times yet, though the queue has finished.
    if (!read(events_.front(), CL_PROFILING_COMMAND_START, start_ns) ||
        !read(events_.back(), CL_PROFILING_COMMAND_END, end_ns)) {
      return on_host_.seconds();
    }
    return static_cast<double>(end_ns - start_ns) * 1e-9;
  }

 private:
  cl_event* next_event() {
    is_all_flushed_ = false;
    return timing_ ? &events_.emplace_back() : nullptr;
  }

  // Debian 12's Rusticl waits only for the commands that are not flushed yet, so there must be one.
  cl_int finish() {
    const cl_int status = std::exchange(is_all_flushed_, false)
                              ? cl().EnqueueMarkerWithWaitList(queue_, 0, nullptr, nullptr)
                              : CL_SUCCESS;
    const cl_int finished = cl().Finish(queue_);
    return status != CL_SUCCESS ? status : finished;
  }

  void release_events() {
    for (cl_event event : events_) cl().ReleaseEvent(event);
    events_.clear();
  }

  std::shared_ptr<Gpu> gpu_;
  cl_command_queue queue_ = nullptr;
  bool timing_ = false;
  Stopwatch on_host_;
  bool is_all_flushed_ = false;
  std::vector<cl_event> events_;
};

std::uint32_t max_required_group_size(cl_device_id device) {
  constexpr cl_device_info kMaxWorkGroupSizeAmd = 0x4031;  // of cl_amd_device_attribute_query
  std::size_t size = 0;
  const bool known = cl().GetDeviceInfo(device, kMaxWorkGroupSizeAmd, sizeof size, &size, nullptr) == CL_SUCCESS;
  return known ? static_cast<std::uint32_t>(size) : 0;
}

bool is_rusticl(cl_device_id device) {
  std::array<char, 64> name{};
  cl().GetPlatformInfo(info<cl_platform_id>(device, CL_DEVICE_PLATFORM), CL_PLATFORM_NAME, name.size() - 1, name.data(),
                       nullptr);
  return equal_ignoring_case(name.data(), "rusticl");
}

GpuTraits traits_of(cl_device_id device) {
  return {.driver = "OpenCL " + text_info(device, CL_DRIVER_VERSION),
          .compute_capability = compute_capability(device),
          .max_group_size = static_cast<std::uint32_t>(info<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE)),
          .max_shared_bytes = info<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE),
          .max_buffer_bytes = info<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
          .has_fp64 = info<cl_device_fp_config>(device, CL_DEVICE_DOUBLE_FP_CONFIG) != 0,
          // Mesa 22.3 and 25.0 get some generated kernels wrong, and the former aborts the process on others.
          .can_specialise = !is_rusticl(device),
          .max_required_group_size = max_required_group_size(device)};
}

class OpenClGpu final : public GpuWithPrograms {
 public:
  OpenClGpu(const Device& device, cl_device_id handle) : GpuWithPrograms(device, traits_of(handle)), handle_(handle) {
    cl_int status = 0;
    context_ = cl().CreateContext(nullptr, 1, &handle_, nullptr, nullptr, &status);
    check(status, "open " + device.id);
    mapping_queue_ = cl().CreateCommandQueue(context_, handle_, 0, &status);
    check(status, "make a queue");
  }
  ~OpenClGpu() override {
    unload_programs();
    cl().ReleaseCommandQueue(mapping_queue_);
    cl().ReleaseContext(context_);
  }

  Buffer allocate(std::size_t bytes) override { return create_buffer(bytes, CL_MEM_READ_WRITE); }

  PinnedBuffer allocate_pinned(std::size_t bytes) override {
    const Buffer backing = create_buffer(std::max<std::size_t>(bytes, 1), CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR);
    cl_int status = 0;
    void* const mapped =
        cl().EnqueueMapBuffer(mapping_queue_, memory_of(backing, 0, 0), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                              backing.bytes, 0, nullptr, nullptr, &status);
    check(status, fmt::format("pin {} bytes", bytes));
    const auto release = [queue = mapping_queue_, backing](std::byte* memory) {
      if (is_forked()) return;
      cl().EnqueueUnmapMemObject(queue, static_cast<cl_mem>(backing.handle.get()), memory, 0, nullptr, nullptr);
      cl().Finish(queue);
    };
    return {{static_cast<std::byte*>(mapped), release}, bytes};
  }

  Buffer borrow(const void* /*cuda_address*/, std::size_t /*bytes*/) override {
    throw UsageError("CUDA memory cannot be used through OpenCL");
  }

  std::unique_ptr<Stream> make_stream() override {
    return std::make_unique<OpenClStream>(shared_from_this(), context_, handle_);
  }

 private:
  Buffer create_buffer(std::size_t bytes, cl_mem_flags flags) {
    check_not_forked();
    cl_int status = 0;
    cl_mem memory = cl().CreateBuffer(context_, flags, std::max<std::size_t>(bytes, 1), nullptr, &status);
    check(status, fmt::format("allocate {} bytes", bytes));
    const auto release = [gpu = shared_from_this()](cl_mem own) {
      if (!is_forked()) cl().ReleaseMemObject(own);
    };
    return {std::shared_ptr<void>(memory, release), bytes};
  }

  bool build_program(cl_program program) {
    const std::string options = fmt::format("-cl-std=CL1.2 -w -DTERCET_SM={}", traits().compute_capability);
    return cl().BuildProgram(program, 1, &handle_, options.c_str(), nullptr, nullptr) == CL_SUCCESS;
  }

  std::unique_ptr<Program> load_binary(std::string_view binary) override {
    if (binary.empty()) return nullptr;
    const std::size_t size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    cl_program program = cl().CreateProgramWithBinary(context_, 1, &handle_, &size, &bytes, nullptr, nullptr);
    if (program == nullptr) return nullptr;
    auto owner = std::make_unique<OpenClProgram>(handle_, program);
    return build_program(program) ? std::move(owner) : nullptr;
  }

  Compiled compile(std::string_view name, const std::string& text) override {
    const char* source = text.c_str();
    cl_int status = 0;
    cl_program program = cl().CreateProgramWithSource(context_, 1, &source, nullptr, &status);
    check(status, fmt::format("read {}", name));
    Compiled compiled{.program = std::make_unique<OpenClProgram>(handle_, program)};
    std::size_t size = 0;
    if (!build_program(program)) {
      cl().GetProgramBuildInfo(program, handle_, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
      std::string log(size, '\0');
      cl().GetProgramBuildInfo(program, handle_, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr);
      throw DeviceError(fmt::format("OpenCL could not compile {}:\n{}", name, log));
    }
    // PoCL has a cache of its own, and would answer this by compiling every kernel once more.
    if (device().is_gpu && cl().GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr) == 0) {
      compiled.binary.resize(size);
      char* bytes = compiled.binary.data();
      check(cl().GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, static_cast<void*>(&bytes), nullptr),
            "save a program");
    }
    return compiled;
  }

  cl_device_id handle_;
  cl_context context_ = nullptr;
  cl_command_queue mapping_queue_ = nullptr;
};

std::vector<Device> find_devices() {
  std::vector<Device> found;
  for (cl_device_id handle : handles()) {
    found.push_back({.backend = Backend::opencl,
                     .index = static_cast<int>(found.size()),
                     .id = fmt::format("opencl:{}", found.size()),
                     .name = text_info(handle, CL_DEVICE_NAME),
                     .is_gpu = is_gpu(handle),
                     .compute_units = static_cast<int>(info<cl_uint>(handle, CL_DEVICE_MAX_COMPUTE_UNITS)),
                     .memory_bytes = info<cl_ulong>(handle, CL_DEVICE_GLOBAL_MEM_SIZE),
                     .bus_id = bus_id(handle)});
  }
  return found;
}

}  // namespace
}  // namespace opencl

std::vector<Device> find_opencl_devices() { return opencl::find_devices(); }

// Where a driver tells no address, one vendor's cards under two platforms are taken to be the same ones.
bool is_opencl_alias(const Device& device) {
  using opencl::info;
  cl_device_id own = opencl::handles().at(device.index);
  return std::ranges::any_of(std::span(opencl::handles()).first(device.index), [&](cl_device_id earlier) {
    const std::string address = opencl::bus_id(earlier);
    return info<cl_platform_id>(earlier, CL_DEVICE_PLATFORM) != info<cl_platform_id>(own, CL_DEVICE_PLATFORM) &&
           info<cl_uint>(earlier, CL_DEVICE_VENDOR_ID) == info<cl_uint>(own, CL_DEVICE_VENDOR_ID) &&
           (address.empty() || device.bus_id.empty() || address == device.bus_id);
  });
}

std::shared_ptr<Gpu> open_opencl(const Device& device) {
  return std::make_shared<opencl::OpenClGpu>(device, opencl::handles().at(device.index));
}

}  // namespace tercet
