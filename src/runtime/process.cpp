#include "runtime/process.hpp"

#include <fcntl.h>
#include <semaphore.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <thread>

#include "runtime/output_file.hpp"

namespace tercet {
namespace {

std::atomic<int> stop_signal = 0;
std::atomic<bool> next_signal_kills = false;
sem_t stop_signal_arrived;

void on_fatal_signal(int number) {
  remove_unfinished_outputs();
  raise(number);  // the default action is back, and follows our return
}

// Requesting a stop runs callbacks, which a signal handler must not do; posting a semaphore is allowed.
void on_stop_signal(int number) {
  if (next_signal_kills) {
    remove_unfinished_outputs();
    _exit(128 + number);
  }
  int none = 0;
  if (stop_signal.compare_exchange_strong(none, number)) sem_post(&stop_signal_arrived);
}

std::stop_token start_catching() {
  sem_init(&stop_signal_arrived, 0, 0);
  const std::stop_source source;
  std::thread([own = source]() mutable {
    TEMP_FAILURE_RETRY(sem_wait(&stop_signal_arrived));
    own.request_stop();
    // timeout(1), a closing terminal and systemd each send two signals at once: that is one request.
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    next_signal_kills = true;
  }).detach();

  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action = {};
    sigaction(number, nullptr, &action);
    // A shell ignores SIGINT for its background jobs only to shield them from the keyboard; kill -INT should work.
    if (action.sa_handler == SIG_IGN && number != SIGINT) continue;
    action.sa_handler = on_stop_signal;
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, nullptr);
  }
  return source.get_token();
}

}  // namespace

void guard_process() {
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(number, F_GETFD) < 0) open("/dev/null", number == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXCPU, SIGXFSZ}) {
    struct sigaction action = {};
    sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_handler = on_fatal_signal;
    action.sa_flags = SA_RESETHAND;
    sigaction(number, &action, nullptr);
  }
}

std::stop_token catch_stop_signals() {
  static const std::stop_token token = start_catching();
  return token;
}

int caught_stop_signal() { return stop_signal; }

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

// On Linux each thread has its own, and 0 names the caller.
void lower_thread_priority(int niceness) {
  if (getpriority(PRIO_PROCESS, 0) < niceness) setpriority(PRIO_PROCESS, 0, niceness);
}

int error_terminal_width() {
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) return 0;
  return size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace tercet
