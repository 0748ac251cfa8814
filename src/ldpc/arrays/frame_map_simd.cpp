#include <cmath>
#include <type_traits>

#include "ldpc/arrays/frame_map.hpp"
#include "runtime/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ldpc/arrays/frame_map_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "ldpc/common/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercet::ldpc::HWY_NAMESPACE {

HWY_INLINE Floats load_inputs(const float* from) { return LoadU(kFloats, from); }
HWY_INLINE Floats load_inputs(const std::int8_t* from) {
  return ConvertTo(kFloats, PromoteTo(kInts, LoadU(hn::Rebind<std::int8_t, hn::ScalableTag<std::int32_t>>(), from)));
}

template <class Input>
void gather_inputs(const FrameMap& map, const Input* inputs, float* llrs) {
  const float factor = map.input_factor;
  for (const Selection& layer : map.input_layers) {
    const bool adds = &layer != map.input_layers.data();
    for (const ValueRun run : layer.runs()) {
      const Input* const from = inputs + run.from;
      float* const to = llrs + run.to;
      std::size_t i = 0;
      if (run.stride == 1 && !adds) {
        for (; i + kFloatLanes <= run.count; i += kFloatLanes)
          StoreU(load_inputs(from + i) * all(factor), kFloats, to + i);
      }
      for (; i < run.count; ++i) {
        const float llr = static_cast<float>(from[i * run.stride]) * factor;
        to[i] = !adds ? llr : to[i] == -llr ? 0 : to[i] + llr;
      }
    }
  }
}

void gather_floats(const FrameMap& map, const float* inputs, float* llrs) { gather_inputs(map, inputs, llrs); }
void gather_bytes(const FrameMap& map, const std::int8_t* inputs, float* llrs) { gather_inputs(map, inputs, llrs); }

LlrCensus take_census(std::span<const float> llrs) {
  Ints zeros = Zero(kInts);  // Negated.
  Ints largest = Zero(kInts);
  std::size_t i = 0;
  for (; i + kFloatLanes <= llrs.size(); i += kFloatLanes) {
    const Ints magnitude = BitCast(kInts, Abs(LoadU(kFloats, &llrs[i])));
    zeros += VecFromMask(kInts, magnitude == Zero(kInts));
    largest = Max(largest, magnitude);
  }
  LlrCensus census{
      .not_zero = static_cast<std::uint32_t>(static_cast<std::int32_t>(i) + GetLane(SumOfLanes(kInts, zeros))),
      .has_nan = GetLane(MaxOfLanes(kInts, largest)) > 0x7F800000};
  for (const float llr : llrs.subspan(i)) {
    census.not_zero += llr != 0 ? 1 : 0;
    census.has_nan = census.has_nan || std::isnan(llr);
  }
  return census;
}

}  // namespace tercet::ldpc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercet::ldpc {

void gather_llrs(const FrameMap& map, const float* inputs, float* llrs) {
  TERCET_SIMD_DISPATCH(gather_floats)(map, inputs, llrs);
}

void gather_llrs(const FrameMap& map, const std::int8_t* inputs, float* llrs) {
  TERCET_SIMD_DISPATCH(gather_bytes)(map, inputs, llrs);
}

LlrCensus survey_llrs(std::span<const float> llrs) { return TERCET_SIMD_DISPATCH(take_census)(llrs); }

}  // namespace tercet::ldpc
#endif
