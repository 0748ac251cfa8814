// What each engine gives the command. src/cli/NAME/engine.cpp defines NAME_engine().
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "runtime/pool.hpp"
#include "tercet/device.hpp"

namespace tercet::cli {

/// Prints one row of `tercet bench`, as text or JSON.
using Reporter = std::function<void(const Measurement&)>;

/// Measures on one device. `execution.device` is that device's id.
using DeviceBench = std::function<void(const Device& device, const Execution& execution, const Reporter& report)>;

struct Bench {
  /// Called for each selected device in turn (by default the CPU and every GPU back end).
  DeviceBench on_device;
  /// Optional, and called once at the end: for a plot over all devices.
  std::function<void()> finish;
};

struct Engine {
  std::string name;

  /// Adds `tercet NAME ...`.
  std::function<void(Command& root)> add_commands;

  /// Adds the engine's own options to `tercet bench NAME`, and returns the benchmark that reads them. Plain
  /// `tercet bench` runs it with no option given, which should take a few seconds a device.
  std::function<Bench(Command& command)> add_bench;

  /// Checks known answers on the one device of `execution`, in about a second. Returns what it checked ("12 digests"),
  /// or throws.
  std::function<std::string(const Execution& execution)> selftest;

  /// What MPI ranks other than 0 need to join this engine's pools.
  std::vector<RemoteKind> remote_kinds;

  /// Optional: rewrites the arguments after NAME before they are parsed, to accept another tool's spelling.
  std::function<void(std::vector<std::string>& arguments)> rewrite_arguments;
};

Engine md6_engine();
Engine ldpc_engine();
Engine mersenne_engine();

/// Adds `devices`, `selftest` and `bench`.
void add_devices_command(Command& root);
void add_selftest_command(Command& root, const std::vector<Engine>& engines);
void add_bench_command(Command& root, const std::vector<Engine>& engines);

}  // namespace tercet::cli
