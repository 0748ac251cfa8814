#include <cstdint>

#include "mersenne/gimps/settings.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    tercet::mersenne::parse_settings({reinterpret_cast<const char*>(data), size}, "mfaktc.ini", {});
  } catch (const tercet::InputError&) {
    return 0;
  }
  return 0;
}
