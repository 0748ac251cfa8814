// Any text is refused with an InputError, or is a curve of sound error rates.
#include <cstdlib>

#include "tercet/error.hpp"
#include "tercet/ldpc/plot.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tercet::ldpc;
  Curve curve;
  try {
    curve = Curve::from_csv({reinterpret_cast<const char*>(data), size}, "fuzz");
  } catch (const tercet::InputError&) {
    return 0;
  }
  for (const CurvePoint& point : curve.points) {
    for (const Estimate& rate : {point.fer.value_or(Estimate{}), point.ber.value_or(Estimate{})}) {
      if (!(rate.value >= 0 && rate.value <= 1 && rate.low >= 0 && rate.low <= rate.high && rate.high <= 1))
        std::abort();
    }
  }
  return 0;
}
