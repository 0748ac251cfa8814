// What every computing command shares: its options, its progress line, its messages and its signals.
#pragma once

#include <string>
#include <string_view>

#include "cli/command.hpp"
#include "tercet/device.hpp"

namespace tercet::cli {

struct CommonOptions {
  std::string device = "auto";
  int threads = 0;
  bool quiet = false;
  bool verbose = false;
  bool json = false;
};

/// --device, --threads, --quiet and --verbose.
void add_device_options(Command& command, CommonOptions& options);
/// --json.
void add_json_option(Command& command, CommonOptions& options);

enum class ShowProgress : std::uint8_t { never, on_terminal, always };

/// The Execution for these options. Its messages go to standard error, and so does a progress line with rate and
/// ETA, unless --quiet.
Execution make_execution(const CommonOptions& options, ShowProgress show = ShowProgress::on_terminal);

/// The devices of --device, for a command that takes them in turn: a card named under both CUDA and OpenCL comes twice.
std::vector<Device> devices_in_turn(const CommonOptions& options);

/// From now on the first SIGINT, SIGTERM or SIGHUP requests a stop through this token, and a second one ends the
/// process. Put it in Execution::stop. A Cancelled that reaches main() gives exit status 128 + the signal.
std::stop_token stop_on_signals();
/// 128 + the signal that requested the stop.
int interrupted_status();

/// Results, to standard output. Both first clear the status line. A failed write throws FileError.
void print(std::string_view text);
void flush_output();
/// Adds the line end, and flushes.
void print_line(std::string_view text);

/// "tercet: TEXT" on standard error, as one line with its control characters escaped.
void print_error(std::string_view text);
/// A line on standard error, as it is.
void print_note(std::string_view text);

/// Replaces the line at the foot of standard error, at most ten times a second; when that is no terminal, prints a
/// whole line at most once a second. For commands that word their own progress.
void show_status(std::string_view text);
void clear_status();
bool status_is_on_terminal();

}  // namespace tercet::cli
