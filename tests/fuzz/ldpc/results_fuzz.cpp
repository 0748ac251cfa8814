// Any text is refused with an InputError, or is a run whose statistics are sound and which survives being saved.
#include <cstdlib>

#include "ldpc/sim/results.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tercet::ldpc;
  Results results;
  try {
    results = parse_results({reinterpret_cast<const char*>(data), size}, "fuzz");
  } catch (const tercet::InputError&) {
    return 0;
  }
  for (const PointResult& point : results.points) {
    for (const Estimate& rate : {point.fer(), point.ber()}) {
      if (!(rate.low >= 0 && rate.low <= rate.high && rate.high <= 1)) std::abort();
    }
  }
  if (parse_results(format_results(results), "copy").conditions != results.conditions) std::abort();
  return 0;
}
