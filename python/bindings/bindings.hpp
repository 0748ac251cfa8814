// What the engines' bindings share. The extension is private: the modules in python/tercet are the API.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "tercet/device.hpp"

namespace tercet::python {

namespace nb = nanobind;

/// Releases the GIL for a scope. Unlike nanobind's, it is safe in a daemon thread: the interpreter's exit waits for the
/// scope's end, and the thread then sleeps for good, where CPython would end it with an unwinding that aborts.
class ReleasedGil {
 public:
  ReleasedGil();
  ~ReleasedGil();
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;

 private:
  PyThreadState* state_;
};

/// For atexit: stops the jobs of daemon threads, and waits until they have left the library.
void stop_daemon_calls();

/// An Execution for this device and thread count, whose notices and warnings become Python warnings.
Execution make_execution(const std::string& device, int threads);

/// Runs a job on a thread of its own, with the GIL released. Meanwhile the calling thread lets Python handle signals:
/// if a handler raises, as Ctrl-C does, it requests `stop`, waits for the job and passes the exception on.
void run_interruptibly(const std::stop_source& stop, const std::function<void()>& job);

/// The same for a job that takes an Execution and gives a result.
template <class Job>
auto run_job(const std::string& device, int threads, const Job& job) {
  const std::stop_source stop;
  Execution execution = make_execution(device, threads);
  execution.stop = stop.get_token();
  std::optional<decltype(job(execution))> result;
  run_interruptibly(stop, [&] { result.emplace(job(execution)); });
  return std::move(*result);
}

void bind_md6(nb::module_& module);
void bind_ldpc_codec(nb::module_& module);
void bind_ldpc_floor(nb::module_& module);
void bind_ldpc_links(nb::module_& module);
void bind_ldpc_matrices(nb::module_& module);
void bind_ldpc_sets(nb::module_& module);
void bind_ldpc_simulation(nb::module_& module);
void bind_mersenne(nb::module_& module);

}  // namespace tercet::python
