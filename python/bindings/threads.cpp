// How calls run without the GIL, and end when Ctrl-C is pressed or the interpreter exits.
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <thread>

#include "bindings.hpp"
#include "runtime/background.hpp"

namespace tercet::python {
namespace {

std::atomic<int> threads_without_gil = 0;
std::stop_source& exit_stop = *new std::stop_source;
thread_local bool runs_the_exit = false;

bool is_daemon_at_exit() { return exit_stop.stop_requested() && !runs_the_exit; }

// A job's own thread.
struct Counted {
  Counted() { ++threads_without_gil; }
  ~Counted() { --threads_without_gil; }
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
};

[[noreturn]] void sleep_for_good() {
  --threads_without_gil;
  for (;;) pause();
}

}  // namespace

ReleasedGil::ReleasedGil() {
  [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, [] { threads_without_gil = 0; });
  ++threads_without_gil;
  state_ = PyEval_SaveThread();
  if (is_daemon_at_exit()) sleep_for_good();
}

ReleasedGil::~ReleasedGil() {
  if (is_daemon_at_exit()) sleep_for_good();
  PyEval_RestoreThread(state_);
  --threads_without_gil;
}

void stop_daemon_calls() {
  runs_the_exit = true;
  exit_stop.request_stop();
  const nb::gil_scoped_release released;
  while (threads_without_gil > 0 || has_background_work()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void run_interruptibly(const std::stop_source& stop, const std::function<void()>& job) {
  if (is_daemon_at_exit()) const ReleasedGil never_taken_back;
  const std::stop_callback at_exit(runs_the_exit ? std::stop_token() : exit_stop.get_token(),
                                   [&] { std::stop_source(stop).request_stop(); });
  std::future<void> done = std::async(std::launch::async, [&, running = std::make_unique<Counted>()]() mutable {
    const std::unique_ptr<Counted> until_the_end = std::move(running);
    const StopScope scope(stop.get_token());
    job();
  });
  const auto finishes_soon = [&] {
    const ReleasedGil released;
    return done.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready;
  };
  while (!finishes_soon()) {
    if (PyErr_CheckSignals() == 0) continue;
    const std::exception_ptr raised = std::make_exception_ptr(nb::python_error());
    std::stop_source(stop).request_stop();
    while (!finishes_soon()) {
    }
    std::rethrow_exception(raised);
  }
  done.get();
}

}  // namespace tercet::python
