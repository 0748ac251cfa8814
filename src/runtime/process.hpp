// The process's signals and terminal, for a program's main(). The library itself never calls these.
#pragma once

#include <stop_token>

namespace tercet {

/// Call first. A closed standard stream gets a descriptor on which every use fails, so that no file takes its number,
/// and a signal that ends the process first removes the unfinished outputs.
void guard_process();

/// From now on the first SIGINT, SIGTERM or SIGHUP requests a stop through the token, and a later one ends the process.
/// Under nohup, SIGHUP stays ignored.
std::stop_token catch_stop_signals();

/// The signal that requested the stop, or 0.
int caught_stop_signal();

/// The columns of the terminal on standard error; 0 if that is not a terminal.
int error_terminal_width();

}  // namespace tercet
