// The exceptions that Tercet throws. Each message is one sentence fit to show to a user.
#pragma once

#include <stdexcept>

namespace tercet {

/// The base of every exception below.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument is out of range, or options cannot be combined. The command exits with status 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// A file or other data is malformed or past a stated limit.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The system refused to open, read or write a file.
class FileError : public InputError {
 public:
  FileError(const std::string& message, int error_number) : InputError(message), error_number_(error_number) {}

  /// The system's reason, as a value of errno.
  [[nodiscard]] int error_number() const noexcept { return error_number_; }

 private:
  int error_number_;
};

/// A device is missing, failed, or gave a wrong answer.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// A stop was requested through Execution::stop before the job had a result.
class Cancelled : public Error {
 public:
  Cancelled() : Error("interrupted") {}
};

}  // namespace tercet
