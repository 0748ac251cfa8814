#include "cli/session.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <mutex>

#include "runtime/background.hpp"
#include "runtime/clock.hpp"
#include "runtime/devices.hpp"
#include "runtime/files.hpp"
#include "runtime/process.hpp"
#include "runtime/text.hpp"

namespace tercet::cli {
namespace {

// The line at the foot of standard error, which other output has to clear first.
class StatusLine {
 public:
  void show(std::string_view text) {
    const std::scoped_lock lock(mutex_);
    if (since_shown_.seconds() < (status_is_on_terminal() ? 0.1 : 1.0)) return;
    since_shown_.restart();
    std::fflush(stdout);
    visible_ = status_is_on_terminal();
    // A line that wraps could not be erased.
    write(visible_ ? fmt::format("\r{}\x1b[K", text.substr(0, error_terminal_width() - 1)) : fmt::format("{}\n", text));
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    if (visible_) write("\r\x1b[K");
    visible_ = false;
  }

  static void write(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

 private:
  std::mutex mutex_;
  Stopwatch since_shown_;
  bool visible_ = false;
};

StatusLine status_line;

std::string describe_progress(const Progress& progress) {
  const auto amount = [&](double value) {
    const std::string number = format_si(value);
    return fmt::format("{}{}{}", number, progress.unit.size() > 1 && !number.ends_with(' ') ? " " : "", progress.unit);
  };
  const double rate = progress.seconds > 0 ? progress.done / progress.seconds : 0;
  if (progress.total <= 0) return fmt::format("{}, {}/s", amount(progress.done), amount(rate));
  return fmt::format("{:5.1f}%  {} of {}, {}/s, ETA {}", 100 * progress.done / progress.total, amount(progress.done),
                     amount(progress.total), amount(rate),
                     rate > 0 ? format_duration(std::max(progress.total - progress.done, 0.0) / rate) : "unknown");
}

}  // namespace

void add_device_options(Command& command, CommonOptions& options) {
  const auto parse_device = [&options](const std::string& text) {
    check_device_text(text);
    options.device = text;
  };
  const auto parse_threads = [&options](const std::string& text) {
    parse_value(text, options.threads);
    thread_count({.threads = options.threads});
  };
  const std::string heading = "Devices and messages";
  command.parsed("--device", "DEVICE", parse_device, "auto, all, reference, cpu, cuda[:N], opencl[:N], or a comma list")
      .group(heading);
  command.parsed("--threads", "N", parse_threads, "CPU threads (default: all)").group(heading);
  command.flag("-q,--quiet", options.quiet, "Print no progress or notices").group(heading);
  command.flag("--verbose", options.verbose, "Say which device and kernel were chosen").group(heading);
}

void add_json_option(Command& command, CommonOptions& options) {
  command.flag("--json", options.json, "Print one JSON object per line");
}

Execution make_execution(const CommonOptions& options, ShowProgress show) {
  Execution execution{.device = options.device, .threads = options.threads};
  execution.on_message = [quiet = options.quiet, verbose = options.verbose](Severity severity, std::string_view text) {
    if (severity == Severity::warning) {
      print_error(fmt::format("warning: {}", text));
    } else if (severity == Severity::notice ? !quiet : verbose) {
      print_error(text);
    }
  };
  if (show == ShowProgress::always ||
      (show == ShowProgress::on_terminal && !options.quiet && status_is_on_terminal())) {
    execution.on_progress = [](const Progress& progress) { show_status(describe_progress(progress)); };
  }
  return execution;
}

std::vector<Device> devices_in_turn(const CommonOptions& options) {
  Execution execution = make_execution(options);
  std::vector<Device> found;
  for (const std::string_view item : split(options.device, ',')) {
    execution.device = item;
    for (const Device& device : select_devices(execution)) found.push_back(device);
  }
  return found;
}

std::stop_token stop_on_signals() {
  [[maybe_unused]] static const auto* const kForGood = new StopScope(catch_stop_signals());
  return catch_stop_signals();
}

int interrupted_status() { return 128 + caught_stop_signal(); }

void print(std::string_view text) {
  clear_status();
  if (!text.empty() && std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) {
    throw_file_error("standard output", errno);
  }
}

void flush_output() {
  if (std::fflush(stdout) != 0) throw_file_error("standard output", errno);
}

void print_line(std::string_view text) {
  print(text);
  print("\n");
  flush_output();
}

void print_error(std::string_view text) { print_note(fmt::format("tercet: {}", printable(text))); }

void print_note(std::string_view text) {
  clear_status();
  StatusLine::write(fmt::format("{}\n", text));
}

void show_status(std::string_view text) { status_line.show(text); }

void clear_status() { status_line.clear(); }

bool status_is_on_terminal() {
  static const bool on_terminal = error_terminal_width() > 0;
  return on_terminal;
}

}  // namespace tercet::cli
