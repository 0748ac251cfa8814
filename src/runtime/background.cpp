#include "runtime/background.hpp"

#include <pthread.h>

#include <atomic>
#include <system_error>
#include <thread>
#include <utility>

#include "tercet/error.hpp"

namespace tercet {
namespace {

thread_local std::stop_token scoped_stop;
std::atomic<int> background_count = 0;

// exit() destroys its thread's own objects before it runs any handler. A handler would be too late: the drivers and
// compilers register theirs while they work, and those run first.
struct ExitBarrier {
  ~ExitBarrier() {
    while (has_background_work()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
};

[[maybe_unused]] const bool kHasExitBarrier = [] {
  thread_local const ExitBarrier barrier;
  return pthread_atfork(nullptr, nullptr, [] { background_count = 0; }) == 0;
}();

}  // namespace

StopScope::StopScope(std::stop_token stop) : outer_(std::exchange(scoped_stop, std::move(stop))) {}

StopScope::~StopScope() { scoped_stop = std::move(outer_); }

void StopScope::check() {
  if (scoped_stop.stop_requested()) throw Cancelled();
}

void run_in_background(const std::function<void()>& action) {
  ++background_count;
  try {
    std::thread([own = action]() mutable {
      std::exchange(own, nullptr)();
      --background_count;
    }).detach();
  } catch (const std::system_error&) {
    --background_count;
    action();
  }
}

bool has_background_work() { return background_count > 0; }

}  // namespace tercet
