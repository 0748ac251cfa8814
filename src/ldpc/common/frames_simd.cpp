// Between frames that follow one another in memory, and frames that lie side by side.
#include <algorithm>
#include <cassert>

#include "ldpc/common/frames.hpp"
#include "runtime/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ldpc/common/frames_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "ldpc/common/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercet::ldpc::HWY_NAMESPACE {

void interleave(std::span<const float> frames, std::size_t n, std::size_t first_column, std::span<LlrRow> rows) {
  transpose(&frames[first_column], n, reinterpret_cast<float*>(rows.data()), kGroupFrames, frames.size() / n,
            rows.size());
}

void unpack(std::span<const LaneMask> decisions, std::uint32_t lane, std::uint8_t* bits) {
  std::size_t column = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<LaneMask> masks;
  const hn::ScalableTag<std::uint32_t> words;
  const hn::Rebind<std::uint8_t, decltype(words)> bytes;
  for (; column + Lanes(words) <= decisions.size(); column += Lanes(words)) {
    const auto lower = ShiftRightSame(LoadU(masks, &decisions[column]), static_cast<int>(lane));
    const auto upper = ShiftRightSame(LoadU(masks, &decisions[column + Lanes(masks)]), static_cast<int>(lane));
    const auto both = ConcatEven(words, BitCast(words, upper), BitCast(words, lower));
    StoreU(TruncateTo(bytes, And(both, Set(words, 1))), bytes, bits + column);
  }
#endif
  for (; column < decisions.size(); ++column) bits[column] = (decisions[column] >> lane) & 1U;
}

}  // namespace tercet::ldpc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercet::ldpc {

void FrameSource::side_by_side(FrameRange frames, const LlrSink& sink) {
  assert(frames.first % kGroupFrames == 0 && frames.count <= kGroupFrames);
  const std::span<const float> values = llrs(frames);
  const auto n = static_cast<std::uint32_t>(values.size() / frames.count);
  std::array<LlrRow, kChunkRows> room{};
  for (std::uint32_t first = 0; first < n; first += kChunkRows) {
    const std::span<LlrRow> rows = std::span(room).first(std::min(kChunkRows, n - first));
    TERCET_SIMD_DISPATCH(interleave)(values, n, first, rows);
    sink(first, rows);
  }
}

void Decisions::copy_to(std::span<std::uint8_t> bits) const {
  if (masks.empty()) {
    std::copy_n(bytes.data(), bits.size(), bits.data());
  } else {
    TERCET_SIMD_DISPATCH(unpack)(masks.first(bits.size()), lane, bits.data());
  }
}

}  // namespace tercet::ldpc
#endif
