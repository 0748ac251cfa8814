// A library opened at run time, so that one binary starts without it. It stays open for the life of the process.
#pragma once

#include <initializer_list>
#include <string>

#include "tercet/error.hpp"

namespace tercet {

/// The machine has no such driver or device, which unlike a broken one deserves no notice.
class NoDevice : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

class SharedLibrary {
 public:
  enum class Scope : bool { local, global };

  /// Opens the first of these that loads. Throws NoDevice, which names `what` is missing, if none does.
  SharedLibrary(std::string what, std::initializer_list<const char*> names, Scope scope = Scope::local);

  /// Throws DeviceError if the library lacks it.
  [[nodiscard]] void* address(const char* symbol) const;

  template <class Function>
  [[nodiscard]] Function* function(const char* symbol) const {
    return reinterpret_cast<Function*>(address(symbol));
  }

 private:
  std::string what_;
  void* handle_ = nullptr;
};

}  // namespace tercet
