// The row kernels, which both kinds of CPU decoder call: one for each rule, schedule and precision.
#include <type_traits>

#include "ldpc/decoder/cpu/lane_graph.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ldpc/decoder/cpu/rows_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "ldpc/decoder/cpu/rules-inl.h"
#include "ldpc/decoder/cpu/sum_product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercet::ldpc::HWY_NAMESPACE {
namespace {

template <class Format, Schedule kSchedule>
RowUpdate<Format> choose_kernel(Rule rule, const Arithmetic& arithmetic) {
  constexpr bool kSingle = std::is_same_v<Format, SingleFormat>;
  // A product of bytes costs a tenth of the decoder's time.
  constexpr bool kAvoidsProducts = std::is_same_v<Format, ByteFormat> && kSchedule == Schedule::layered;
  switch (rule) {
    case Rule::spa:
      if constexpr (kSingle) return &SumProductKernel<kSchedule>::update;
      break;
    case Rule::ms:
    case Rule::oms:
      return &RowKernel<Format, MinSum<kAvoidsProducts ? Correcting::offset : Correcting::factor_and_offset>,
                        kSchedule>::update;
    case Rule::nms:
      if constexpr (kAvoidsProducts) {
        if (arithmetic.corrections == std::vector{Correction{.factor = 0.75F}}) {
          return &RowKernel<Format, MinSum<Correcting::three_quarters>, kSchedule>::update;
        }
      }
      return &RowKernel<Format, MinSum<>, kSchedule>::update;
    case Rule::scms:
      return &RowKernel<Format, MinSum<Correcting::offset>, kSchedule, true>::update;
    case Rule::amin:
      if constexpr (kSingle) return &RowKernel<Format, AMinStar, kSchedule>::update;
      break;
  }
  throw_unknown_rule();
}

}  // namespace

template <class Format>
RowUpdate<Format> choose_row_kernel(const DecoderOptions& options, const Arithmetic& arithmetic) {
  return options.schedule == Schedule::flooding ? choose_kernel<Format, Schedule::flooding>(options.rule, arithmetic)
                                                : choose_kernel<Format, Schedule::layered>(options.rule, arithmetic);
}
template RowUpdate<SingleFormat> choose_row_kernel<SingleFormat>(const DecoderOptions&, const Arithmetic&);
template RowUpdate<HalfFormat> choose_row_kernel<HalfFormat>(const DecoderOptions&, const Arithmetic&);
template RowUpdate<ByteFormat> choose_row_kernel<ByteFormat>(const DecoderOptions&, const Arithmetic&);

std::size_t row_room(std::uint32_t max_degree) {
  return AnyRow::kArrays * max_degree +
         sizeof(OddsEdge) / sizeof(Floats) * (std::max(max_degree, kSumProductRunEdges) + kSumProductBundle);
}

}  // namespace tercet::ldpc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
