// Where and how a job runs: the part of the API that the three engines share.
#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "tercet/error.hpp"

namespace tercet {

/// The release, as "major.minor.patch".
std::string_view version();

enum class Backend : std::uint8_t { reference, cpu, cuda, opencl };

struct Device {
  Backend backend = Backend::cpu;
  int index = 0;                   ///< Among the devices of its back end.
  std::string id;                  ///< "reference", "cpu", "cuda:0", "opencl:1"
  std::string name;                ///< As the vendor gives it.
  bool is_gpu = false;             ///< False for an OpenCL device that is the CPU itself.
  int compute_units = 1;           ///< Hardware threads, or multiprocessors.
  std::uint64_t memory_bytes = 0;  ///< A CUDA or OpenCL device's own memory.
  std::string bus_id;              ///< PCI address; equal for one card seen through CUDA and OpenCL.
};

/// Every device of this machine. The first call loads the GPU drivers, which takes up to a second.
std::vector<Device> devices();

/// How far a job has come.
struct Progress {
  double done = 0;        ///< In `unit`s.
  double total = 0;       ///< 0 when not known.
  std::string_view unit;  ///< "B", "frames", "classes"
  double seconds = 0;     ///< Since the job began.
};

enum class Severity : std::uint8_t {
  detail,   ///< What was chosen and why; the command shows it with --verbose.
  notice,   ///< Worth knowing; the command shows it unless --quiet.
  warning,  ///< Something went wrong, and the job goes on.
};

inline constexpr int kMaxThreads = 4096;

/// Taken by every call that computes. The callbacks run on the calling thread.
struct Execution {
  /// "auto", "all", "reference", "cpu", "cuda[:N]", "opencl[:N]", or a comma list of the last four.
  /// A device that is named is used or refused with the reason, never replaced.
  std::string device = "auto";
  int threads = 0;  ///< 0: one for each hardware thread that the process may use.
  std::stop_token stop;
  std::function<void(const Progress&)> on_progress;
  std::function<void(Severity, std::string_view)> on_message;

  void report(const Progress& progress) const {
    if (on_progress) on_progress(progress);
  }
  void say(Severity severity, std::string_view message) const {
    if (on_message) on_message(severity, message);
  }
};

/// One row of a benchmark.
struct Measurement {
  std::string name;  ///< The case.
  std::string device;
  double value = 0;
  std::string unit;
  std::string conditions;
};

}  // namespace tercet
