// What the CUDA and OpenCL implementations of Gpu offer, and what they share.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "runtime/gpu.hpp"

namespace tercet {

/// The devices of `cuda` or `opencl`. Never empty: throws DeviceError, saying what is missing, instead.
const std::vector<Device>& devices_of(Backend backend);

/// Whether an OpenCL GPU is one that an earlier platform offers too.
bool is_opencl_alias(const Device& device);

/// Whether open_gpu() has a card open.
bool has_open_gpu();

/// Throws DeviceError in a child that was forked after a driver was loaded: there its calls would hang.
void check_not_forked();
bool is_forked();

std::vector<Device> find_cuda_devices();
std::vector<Device> find_opencl_devices();
std::shared_ptr<Gpu> open_cuda(const Device& device);
std::shared_ptr<Gpu> open_opencl(const Device& device);

std::string format_bus_id(unsigned domain, unsigned bus, unsigned device);

/// Keeps a device's programs, in memory and on disk. Its buffers, streams and builds each hold a share of it.
class GpuWithPrograms : public Gpu, public std::enable_shared_from_this<GpuWithPrograms> {
 public:
  [[nodiscard]] const Device& device() const final { return device_; }
  [[nodiscard]] const GpuTraits& traits() const final { return traits_; }
  const Program& load(const KernelSource& source, std::string_view specialisation) final;
  std::shared_ptr<Build> build(const KernelSource& source, std::string_view specialisation) final;
  bool is_built(const KernelSource& source, std::string_view specialisation) final;

 protected:
  struct Compiled {
    std::unique_ptr<Program> program;
    std::string binary;  ///< For the disk cache.
  };

  GpuWithPrograms(Device device, GpuTraits traits) : device_(std::move(device)), traits_(std::move(traits)) {}

  /// Null if the driver does not take it.
  virtual std::unique_ptr<Program> load_binary(std::string_view binary) = 0;
  virtual Compiled compile(std::string_view name, const std::string& text) = 0;
  /// For the destructor, before the context goes.
  void unload_programs() { entries_.clear(); }

 private:
  using Key = std::pair<const char*, std::string>;
  struct Entry {
    std::shared_ptr<Build> build;
    std::uint64_t last_use = 0;  // the most for a program that load() has given out for good
  };

  std::shared_ptr<Build> find_or_start(const KernelSource& source, std::string_view specialisation, bool for_good);
  void evict();
  std::unique_ptr<Program> make_program(const KernelSource& source, std::string_view specialisation);
  [[nodiscard]] std::string_view embedded_code(const KernelSource& source, std::string_view specialisation) const;
  [[nodiscard]] std::string cache_key(std::string_view text) const;

  Device device_;
  GpuTraits traits_;
  std::mutex mutex_;
  std::map<Key, Entry> entries_;
  std::uint64_t uses_ = 0;
};

/// Makes each kernel on first use.
class ProgramWithKernels : public Program {
 public:
  [[nodiscard]] const Kernel& kernel(const std::string& name) const final;

 protected:
  [[nodiscard]] virtual std::unique_ptr<Kernel> make_kernel(const std::string& name) const = 0;

 private:
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::unique_ptr<Kernel>> kernels_;
};

/// Throws DeviceError unless the bytes lie inside the buffer.
void check_inside(const Buffer& buffer, std::size_t offset, std::size_t bytes);

}  // namespace tercet
