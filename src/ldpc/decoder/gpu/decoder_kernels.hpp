// The decoder kernels of one Setup on one device: the general one, until a specialised one has been built.
#pragma once

#include <array>
#include <future>
#include <memory>
#include <mutex>
#include <optional>

#include "ldpc/decoder/gpu/growing_buffer.hpp"
#include "ldpc/decoder/gpu/plan.hpp"

namespace tercet::ldpc::gpu {

enum class KernelChoice : std::uint8_t {
  automatic,    ///< The specialised kernel once it is there. It is built, in the background, when that pays.
  general,      ///< Never a specialised one.
  specialised,  ///< Waits for it, where the Setup has one.
};

/// What the environment variable TERCET_LDPC_KERNEL says. Throws UsageError.
KernelChoice kernel_choice_from_environment();

Hardware hardware_of(const Gpu& gpu);

/// One launch. The outputs may be empty.
struct DecodeJob {
  Arithmetic arithmetic;
  std::uint32_t frames = 0;
  std::uint32_t output_columns = 0;  ///< graph.n(), or what DecoderKernels::output_columns() gave.
  std::uint32_t output_stride = 0;
  Buffer llrs;
  Buffer bits;
  Buffer posteriors;
  Buffer iterations;
  Buffer converged;
};

/// Any number of threads may use it.
class DecoderKernels {
 public:
  DecoderKernels(std::shared_ptr<const Setup> setup, Gpu& gpu, KernelChoice choice, double expected_frames);

  /// Runs the job after the stream's other work, and returns the device's time for it. Jobs take turns: each fills
  /// the device, so they can share their scratch memory and their times add up.
  double decode(Stream& stream, const DecodeJob& job);

  /// The sum of those times so far.
  double busy_seconds();

  /// Stops KernelChoice::automatic from using the general kernel in place of one that is not built yet.
  void wait_for_specialised();

  /// Of the kernel that the next job will get.
  std::string name();
  /// The frames that it decodes at once.
  std::uint32_t slots();
  /// The fewest output columns, from `wanted` up, that every kernel can give.
  [[nodiscard]] std::uint32_t output_columns(std::uint32_t wanted) const;

 private:
  struct Loaded {
    Plan plan;
    const Kernel* kernel = nullptr;
    Buffer tables;
    std::uint32_t most_groups = 0;
  };

  struct Specialised {
    bool planned = false;
    std::optional<Plan> plan;  ///< Until its build starts.
    std::future<std::optional<Loaded>> build;
    std::optional<Loaded> loaded;
  };

  [[nodiscard]] std::optional<Loaded> load(Plan plan) const;
  const Loaded& current();
  const Loaded* specialised();

  std::shared_ptr<const Setup> setup_;
  Gpu& gpu_;
  double expected_seconds_;  ///< Of the whole job on the general kernel; 0 if not known.

  std::mutex launching_;
  GrowingBuffer scratch_;
  GrowingBuffer ticket_;

  std::mutex choosing_;
  KernelChoice choice_;
  bool soft_ = false;  ///< Whether posteriors have been asked for, which takes a kernel that keeps them all.
  double busy_seconds_ = 0;
  std::string build_failure_;
  std::optional<Loaded> general_;
  std::array<Specialised, 2> specialised_;  ///< By soft_. Last, because it waits for a build that uses the rest.
};

}  // namespace tercet::ldpc::gpu
