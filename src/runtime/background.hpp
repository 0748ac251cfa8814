// Slow calls that cannot be interrupted, such as starting a driver or compiling a kernel. They run on a thread of their
// own, so that whoever no longer needs the result can walk away.
#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <stop_token>

namespace tercet {

/// While it lives, this thread's waits for background work throw Cancelled once `stop` is requested.
class StopScope {
 public:
  explicit StopScope(std::stop_token stop);
  ~StopScope();
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;

  /// Throws Cancelled if a stop is requested in this thread's innermost scope.
  static void check();

 private:
  std::stop_token outer_;
};

/// Runs it at once, on the calling thread, if no other thread can be had. `action` must not throw.
void run_in_background(const std::function<void()>& action);

/// exit() waits for such work, which would not survive the destruction of statics. A program may prefer _Exit().
bool has_background_work();

/// Copies share the result. `make` must own all that it uses.
template <class T>
class Background {
 public:
  explicit Background(std::function<T()> make) {
    const auto promise = std::make_shared<std::promise<T>>();
    result_ = promise->get_future();
    run_in_background([promise, make = std::move(make)] {
      try {
        promise->set_value(make());
      } catch (...) {
        promise->set_exception(std::current_exception());
      }
    });
  }

  [[nodiscard]] bool is_done() const { return is_done_within(std::chrono::milliseconds(0)); }

  /// Throws what `make` threw, or Cancelled.
  const T& wait() const {  // NOLINT(*-nodiscard)
    while (!is_done_within(std::chrono::milliseconds(2))) StopScope::check();
    return result_.get();
  }

 private:
  [[nodiscard]] bool is_done_within(std::chrono::milliseconds time) const {
    return result_.wait_for(time) == std::future_status::ready;
  }

  std::shared_future<T> result_;
};

}  // namespace tercet
