// What the CUDA and OpenCL implementations of Gpu offer, and what they share.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "runtime/gpu.hpp"

namespace tercet {

/// Never empty: each throws DeviceError, saying what is missing, instead.
const std::vector<Device>& cuda_devices();
const std::vector<Device>& opencl_devices();

std::unique_ptr<Gpu> open_cuda(const Device& device);
std::unique_ptr<Gpu> open_opencl(const Device& device);

std::string format_bus_id(unsigned domain, unsigned bus, unsigned device);

/// Keeps a device's programs, in memory and on disk.
class GpuWithPrograms : public Gpu {
 public:
  [[nodiscard]] const Device& device() const final { return device_; }
  [[nodiscard]] const GpuTraits& traits() const final { return traits_; }
  const Program& load(const KernelSource& source, std::string_view specialisation) final;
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

 private:
  struct Entry {
    std::mutex building;
    std::unique_ptr<Program> program;
  };

  Entry& entry(const KernelSource& source, std::string_view specialisation);
  [[nodiscard]] std::string_view embedded_code(const KernelSource& source, std::string_view specialisation) const;
  [[nodiscard]] std::string cache_key(std::string_view text) const;

  Device device_;
  GpuTraits traits_;
  std::mutex mutex_;
  std::map<std::pair<const char*, std::string>, Entry> entries_;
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
