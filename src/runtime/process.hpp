// The process's signals, terminal and machine. The library itself handles no signal and has no terminal.
#pragma once

#include <stop_token>
#include <string>

namespace tercet {

/// Call first. A closed standard stream gets a descriptor on which every use fails, so that no file takes its number,
/// and a signal that ends the process first removes the unfinished outputs.
void guard_process();

/// From now on the first SIGINT, SIGTERM or SIGHUP requests a stop through the token, and a later one ends the process.
/// Under nohup, SIGHUP stays ignored.
std::stop_token catch_stop_signals();

/// The signal that requested the stop, or 0.
int caught_stop_signal();

/// Raises the calling thread's nice value to this one, unless it is as high already. The library calls it when asked
/// to.
void lower_thread_priority(int niceness);

/// The columns of the terminal on standard error; 0 if that is not a terminal.
int error_terminal_width();

std::string host_name();

}  // namespace tercet
