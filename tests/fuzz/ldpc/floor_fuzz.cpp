// Any text is refused with an InputError, or is a floor whose estimates are sound and which survives being saved.
#include <cstdlib>

#include "ldpc/floor/floor_file.hpp"
#include "tercet/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tercet::ldpc;
  FloorResults results;
  try {
    results = parse_floor({reinterpret_cast<const char*>(data), size}, "fuzz");
  } catch (const tercet::InputError&) {
    return 0;
  }
  for (const FloorPoint& point : results.points) {
    const FloorEstimate estimate = point.estimate();
    if (!(estimate.fer_low <= estimate.fer && estimate.fer <= estimate.fer_high.value_or(1))) std::abort();
  }
  if (parse_floor(format_floor(results), "copy").conditions != results.conditions) std::abort();
  return 0;
}
