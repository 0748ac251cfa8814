#include "runtime/pool/protocol.hpp"

#include <fmt/core.h>

namespace tercet {
namespace {

enum class ErrorFamily : std::uint8_t { device, usage, input };

}  // namespace

Bytes pack_error(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const DeviceError& fault) {
    return pack(ErrorFamily::device, std::string_view(fault.what()));
  } catch (const UsageError& fault) {
    return pack(ErrorFamily::usage, std::string_view(fault.what()));
  } catch (const std::exception& fault) {
    return pack(ErrorFamily::input, std::string_view(fault.what()));
  }
}

std::exception_ptr unpack_error(std::string_view bytes, int rank) {
  ErrorFamily family{};
  std::string text;
  unpack(bytes, family, text);
  text = fmt::format("on rank {}: {}", rank, text);
  if (family == ErrorFamily::device) return std::make_exception_ptr(DeviceError(text));
  if (family == ErrorFamily::usage) return std::make_exception_ptr(UsageError(text));
  return std::make_exception_ptr(InputError(text));
}

}  // namespace tercet
