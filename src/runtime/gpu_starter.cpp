#include "runtime/gpu_starter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <utility>

#include "runtime/cache.hpp"
#include "runtime/clock.hpp"
#include "runtime/gpu/backends.hpp"
#include "runtime/process.hpp"
#include "runtime/text.hpp"

namespace tercet {
namespace {

constexpr std::string_view kStartTopic = "gpu-start";
// The first ranges are slowed by cold caches and waking threads.
constexpr double kSettlingSeconds = 0.01;
// Buffers, streams and a proof, on a card that is open.
constexpr double kJoinSeconds = 0.05;
// Closing the driver at exit takes 0.11 s on an H200, after a start of 0.26 s.
constexpr double kWithExit = 1.4;
// Until a start has been timed here. A guess that is too low costs a little, once; one too high would stay.
constexpr double kUntimedStartSeconds = 0.3;

std::atomic<int> starters_at_work = 0;

// The machines of a cluster share their users' homes, so each has its own entry.
double timed_start_seconds() {
  static const double seconds =
      parse_number<double>(cache_read(kStartTopic, host_name()).value_or("")).value_or(kUntimedStartSeconds);
  return seconds;
}

// One start from a cold disk must not keep later jobs from trying.
void remember_start(double seconds) {
  cache_write(kStartTopic, host_name(), fmt::format("{:.3f}", std::min(seconds, 3 * timed_start_seconds())));
}

}  // namespace

double gpu_start_seconds() { return has_open_gpu() ? kJoinSeconds : kWithExit * timed_start_seconds() + kJoinSeconds; }

bool gpu_start_pays(double spent, std::optional<double> left) {
  if (spent < kSettlingSeconds) return false;
  // A first range that takes long is a sign of a long job.
  const double at_stake = left ? std::max(spent, *left) : 4 * spent;
  return at_stake > kJoinSeconds && at_stake > gpu_start_seconds();
}

bool is_starting_gpu() { return starters_at_work > 0; }

GpuStarter::GpuStarter(DeviceChoice::Mode mode, int threads, Start start, std::function<bool()> is_due) {
  const auto keep = [this](Severity severity, std::string_view text) {
    const std::scoped_lock lock(mutex_);
    messages_.emplace_back(severity, text);
  };
  try {
    thread_ =
        std::jthread([=, this, start = std::move(start), is_due = std::move(is_due)](const std::stop_token& stop) {
          std::condition_variable_any sleep;
          for (std::unique_lock lock(mutex_); is_due && !stop.stop_requested() && !is_due();) {
            sleep.wait_for(lock, stop, std::chrono::milliseconds(4), [] { return false; });
          }
          if (!stop.stop_requested()) run(mode, {.threads = threads, .stop = stop, .on_message = keep}, start);
        });
  } catch (const std::system_error& error) {
    keep(Severity::detail, fmt::format("cannot start a thread to look for a GPU: {}", error.what()));
    over_ = true;
  }
}

void GpuStarter::run(DeviceChoice::Mode mode, const Execution& execution, const Start& start) {
  const StopScope scope(execution.stop);
  std::optional<Stopwatch> first_start = has_open_gpu() ? std::nullopt : std::optional(Stopwatch());
  const auto time_start = [&] {
    if (first_start) remember_start(std::exchange(first_start, std::nullopt)->seconds());
  };
  ++starters_at_work;
  try {
    start_gpus(mode, execution, [&](const Device& card) {
      open_gpu(card);
      time_start();
      Execution on_card = execution;
      on_card.device = card.id;
      start(card, on_card);
    });
  } catch (const Cancelled&) {
    if (first_start && first_start->seconds() > timed_start_seconds()) time_start();  // it takes at least so long
  } catch (const std::exception& error) {
    execution.say(Severity::detail, fmt::format("a GPU cannot take part: {}", error.what()));
  }
  --starters_at_work;
  const std::scoped_lock lock(mutex_);
  over_ = true;
}

bool GpuStarter::poll(const Execution& execution) {
  std::unique_lock lock(mutex_);
  const auto messages = std::exchange(messages_, {});
  const bool over = over_;
  lock.unlock();
  for (const auto& [severity, text] : messages) execution.say(severity, text);
  return over;
}

}  // namespace tercet
