#include "runtime/shared_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "tercet/error.hpp"

namespace tercet {

SharedLibrary::SharedLibrary(std::string what, std::initializer_list<const char*> names, Scope scope)
    : what_(std::move(what)) {
  for (const char* name : names) {
    handle_ = dlopen(name, RTLD_NOW | (scope == Scope::global ? RTLD_GLOBAL : RTLD_LOCAL));
    if (handle_ != nullptr) return;
  }
  throw NoDevice(fmt::format("{} is not installed ({} could not be loaded)", what_, *names.begin()));
}

void* SharedLibrary::address(const char* symbol) const {
  void* const found = dlsym(handle_, symbol);
  if (found == nullptr) throw DeviceError(fmt::format("{} is too old: it lacks {}", what_, symbol));
  return found;
}

}  // namespace tercet
