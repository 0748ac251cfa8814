// The demapper of link_plan.hpp, for a symbol in each lane. Compiled once for each target.
#if defined(TERCET_LDPC_CPU_DEMAP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCET_LDPC_CPU_DEMAP_INL_H
#undef TERCET_LDPC_CPU_DEMAP_INL_H
#else
#define TERCET_LDPC_CPU_DEMAP_INL_H
#endif

#include <span>

#include "ldpc/common/math-inl.h"
#include "ldpc/link/link_plan.hpp"

HWY_BEFORE_NAMESPACE();
namespace tercet::ldpc::HWY_NAMESPACE {

using MetricRoom = std::array<Floats, 1U << kMostSymbolBits>;

/// Adds coordinate d to the metric of each label; the first sets them. The metrics leave out -|y|^2, which is the same
/// for all labels and would only cost digits.
HWY_INLINE void add_metrics(const Constellation& shape, std::uint32_t d, float sigma, Floats gain, Floats received,
                            std::span<Floats> metrics) {
  const Floats linear = gain * received * all(1 / (sigma * sigma));
  const Floats quadratic = gain * gain * all(-0.5F / (sigma * sigma));
  const float* const coordinates = shape.points.data() + d;
  for (std::size_t i = 0; i < metrics.size(); ++i) {
    const Floats x = all(coordinates[i * shape.dimensions]);
    metrics[i] = fused(fused(quadratic, x, linear), x, d == 0 ? Zero(kFloats) : metrics[i]);
  }
}

/// The LLR of the label bit `mask`, from the metric of each label.
HWY_INLINE Floats demap_label_bit(std::span<const Floats> metrics, std::uint32_t mask, Demapper demapper) {
  std::array<Floats, 2> best{metrics[0], metrics[mask]};

  for (std::uint32_t label = 0; label < metrics.size(); label = (label + mask + 1) & ~mask) {
    best = {Max(best[0], metrics[label]), Max(best[1], metrics[label | mask])};
  }
  if (demapper == Demapper::max_log) return best[0] - best[1];
  std::array<Floats, 2> sums{Zero(kFloats), Zero(kFloats)};
  for (std::uint32_t label = 0; label < metrics.size(); label = (label + mask + 1) & ~mask) {
    sums = {sums[0] + exp_negative(best[0] - metrics[label]), sums[1] + exp_negative(best[1] - metrics[label | mask])};
  }
  return (best[0] - best[1]) + log_ratio(sums[0], sums[1]);
}

/// The exact LLRs of a large constellation, in half the time: once the top bit is done, the labels that differ only in
/// it are joined, which halves the table.
inline HWY_NOINLINE void demap_by_halving(std::span<Floats> metrics, std::span<Floats> llrs) {
  for (Floats& llr : llrs) {
    const auto half = static_cast<std::uint32_t>(metrics.size() / 2);
    llr = demap_label_bit(metrics, half, Demapper::exact);
    for (std::uint32_t label = 0; label < half; ++label) {
      const Floats smaller_share = exp_negative(Abs(metrics[label] - metrics[half + label]));
      metrics[label] = Max(metrics[label], metrics[half + label]) + log_ratio(all(1) + smaller_share, all(1));
    }
    metrics = metrics.first(half);
  }
}

/// An LLR for each bit of the label, from the top one down. The metrics may be overwritten.
HWY_INLINE void demap(std::span<Floats> metrics, Demapper demapper, std::span<Floats> llrs) {
  if (llrs.size() > 5 && demapper == Demapper::exact) return demap_by_halving(metrics, llrs);
  for (std::size_t bit = 0; bit < llrs.size(); ++bit) {
    llrs[bit] = demap_label_bit(metrics, 1U << (llrs.size() - 1 - bit), demapper);
  }
}

}  // namespace tercet::ldpc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
