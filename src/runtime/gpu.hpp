// One interface over CUDA and OpenCL. Failures throw DeviceError. A Gpu and its Programs may be used by any number of
// threads at once, a Stream by one at a time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "runtime/background.hpp"
#include "tercet/device.hpp"

namespace tercet {

/// A kernel file as the build embeds it. For src/md6/gpu/kernels/tree.cl (or tree.jit.cl), the generated header
/// "md6/gpu/kernels/tree.cl.hpp" declares `tercet::md6::kernels::tree`.
struct KernelSource {
  std::string_view name;
  std::string_view text;       ///< With the prelude and every #include "..." written out.
  std::string_view cuda_code;  ///< A fat binary; empty for NAME.jit.cl and in a build without nvcc.
};

/// The text that is compiled for a file: the prelude, the specialisation, then the file.
std::string kernel_text(const KernelSource& source, std::string_view specialisation);

/// Memory on the device. Copies share it, and the last one frees it.
struct Buffer {
  std::shared_ptr<void> handle;  ///< A CUDA address or a cl_mem.
  std::size_t bytes = 0;
};

/// Page-locked host memory, which copies at the speed of the bus without blocking the host.
struct PinnedBuffer {
  std::shared_ptr<std::byte> memory;
  std::size_t bytes = 0;

  [[nodiscard]] std::byte* data() const { return memory.get(); }
};

/// A kernel's argument: a Buffer (an empty one is a null pointer), or a number or plain struct by value.
/// It refers to the value, so write it in the call to launch().
class Argument {
 public:
  Argument(const Buffer& buffer) : handle_(buffer.handle.get()) {}  // NOLINT(*-explicit-*)
  template <class T>
    requires(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::is_same_v<T, bool>)
  Argument(const T& value) : value_(&value), size_(sizeof value) {}  // NOLINT(*-explicit-*)

  [[nodiscard]] const void* address() const { return value_ != nullptr ? value_ : static_cast<const void*>(&handle_); }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  void* handle_ = nullptr;
  const void* value_ = nullptr;
  std::size_t size_ = sizeof(void*);
};

struct Grid {
  std::uint32_t groups = 1;
  std::uint32_t group_size = 1;
  /// Dynamic shared memory. Give more than 0 exactly when the kernel is declared with DYNAMIC_SHARED_PARAMETER.
  std::size_t shared_bytes = 0;
  std::uint32_t groups_y = 1;
  std::uint32_t group_size_y = 1;
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  /// The largest group that this kernel can be launched with.
  [[nodiscard]] virtual std::uint32_t max_group_size() const = 0;
  /// How many such groups one multiprocessor holds at once (at least 1; an estimate under OpenCL).
  [[nodiscard]] virtual std::uint32_t resident_groups(std::uint32_t group_size, std::size_t shared_bytes) const = 0;
};

class Program {
 public:
  virtual ~Program() = default;
  /// Valid as long as the program.
  [[nodiscard]] virtual const Kernel& kernel(const std::string& name) const = 0;
};

/// A program that is made in the background.
class Build {
 public:
  explicit Build(std::function<std::unique_ptr<Program>()> make) : program_(std::move(make)) {}

  [[nodiscard]] bool is_done() const { return program_.is_done(); }
  /// Valid as long as the Build. Throws the build's DeviceError, or Cancelled under a StopScope.
  const Program& wait() const { return *program_.wait(); }  // NOLINT(*-nodiscard)

 private:
  Background<std::unique_ptr<Program>> program_;
};

/// A queue. Its commands run in order, and return before they have run: host memory given to upload() or download()
/// must stay as it is until wait(). Destroying a stream waits for it.
class Stream {
 public:
  virtual ~Stream() = default;

  virtual void upload(const Buffer& to, std::size_t offset, const void* from, std::size_t bytes) = 0;
  virtual void download(void* to, const Buffer& from, std::size_t offset, std::size_t bytes) = 0;
  virtual void copy(const Buffer& to, std::size_t to_offset, const Buffer& from, std::size_t from_offset,
                    std::size_t bytes) = 0;
  virtual void zero(const Buffer& buffer, std::size_t offset, std::size_t bytes) = 0;
  virtual void launch(const Kernel& kernel, const Grid& grid, std::initializer_list<Argument> arguments) = 0;
  /// Returns when all commands have run. Under CUDA it spins for some microseconds, then sleeps.
  virtual void wait() = 0;

  /// The device's own time for the commands between these two. stop_timer() waits for them.
  virtual void start_timer() = 0;
  virtual double stop_timer() = 0;
};

struct GpuTraits {
  std::string driver;          ///< "CUDA 13.0", or the OpenCL driver's version.
  int compute_capability = 0;  ///< 90 for sm_90, under OpenCL too; 0 for other vendors.
  std::uint32_t max_group_size = 0;
  std::size_t max_shared_bytes = 0;  ///< For one group.
  std::size_t max_buffer_bytes = 0;
  bool has_fp64 = false;
  bool can_specialise = false;  ///< False for CUDA without NVRTC.
  /// For a kernel that states its group size, where that is more than max_group_size: ROCm then allows 1024, not 256.
  std::uint32_t max_required_group_size = 0;
};

class Gpu {
 public:
  virtual ~Gpu() = default;

  [[nodiscard]] virtual const Device& device() const = 0;
  [[nodiscard]] virtual const GpuTraits& traits() const = 0;

  /// What neither this nor another program has taken. OpenCL does not say, so there it is all the device's memory.
  [[nodiscard]] virtual std::uint64_t free_bytes() const { return device().memory_bytes; }
  virtual Buffer allocate(std::size_t bytes) = 0;
  virtual PinnedBuffer allocate_pinned(std::size_t bytes) = 0;
  /// The same memory, for kernels to write across the bus; empty if they cannot.
  virtual Buffer map(const PinnedBuffer& /*pinned*/) { return {}; }
  /// Someone else's CUDA memory, which stays theirs. Waits for the work queued on the default stream.
  virtual Buffer borrow(const void* cuda_address, std::size_t bytes) = 0;
  virtual std::unique_ptr<Stream> make_stream() = 0;

  /// The kernels of a file. `specialisation` is source text (macros, generated code) that goes between the prelude
  /// and the file. With none, CUDA loads embedded machine code; otherwise the text is compiled, once, and cached on
  /// disk. The program stays loaded as long as the device is open, so this is for kernels with few variants.
  /// Throws Cancelled under a StopScope.
  virtual const Program& load(const KernelSource& source, std::string_view specialisation = {}) = 0;
  /// The same for a kernel made for one job: returns at once, and the program may be unloaded once no one holds it.
  virtual std::shared_ptr<Build> build(const KernelSource& source, std::string_view specialisation) = 0;
  /// Whether load() would return without compiling.
  virtual bool is_built(const KernelSource& source, std::string_view specialisation = {}) = 0;

  /// A new buffer that holds these values, ready for any stream.
  template <class T>
  Buffer upload(const std::vector<T>& values) {
    return upload_bytes(values.data(), values.size() * sizeof(T));
  }
  Buffer upload_bytes(const void* from, std::size_t bytes);
};

/// Starts the device on first use, and keeps it open. Throws Cancelled under a StopScope.
Gpu& open_gpu(const Device& device);

/// Throws DeviceError, with the cause, unless the device opens, has some memory free and runs a kernel.
void check_gpu(const Device& device);

/// Closes the devices of which no buffer, stream or build is left, so that they can sleep or serve other programs.
/// Needs: no job is running, on any thread.
void release_gpus();

/// The CUDA device that holds this memory. Throws UsageError if it is not CUDA device memory.
Device cuda_device_holding(const void* cuda_address);

}  // namespace tercet
