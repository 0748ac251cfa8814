#include "ldpc/decoder/gpu/numbers.hpp"

#include <bit>
#include <cmath>
#include <numbers>

namespace tercet::ldpc::gpu {
namespace {

static_assert(kRuleCount == kRules.size(), "the kernels lack a rule");
static_assert(kRuleNms == static_cast<int>(Rule::nms) && kRuleOms == static_cast<int>(Rule::oms) &&
              kRuleScms == static_cast<int>(Rule::scms));
static_assert(kPrecisionF16 == static_cast<int>(Precision::f16) && kPrecisionI8 == static_cast<int>(Precision::i8));

/// Needs, for halves: the value is exact in fp16, or is to be rounded towards 0.
u32 as_word(float value, bool halves) {
  if (!halves) return std::bit_cast<u32>(value);
  // Scaling moves fp16's exponents, subnormal ones too, to the bottom of float's.
  const u32 magnitude = std::bit_cast<u32>(std::ldexp(std::abs(value), -112)) >> 13;
  return 0x10001U * (magnitude | (value < 0 ? 0x8000U : 0));
}

}  // namespace

Numbers numbers_for(const DecoderJob& job, const Arithmetic& arithmetic, bool halves, std::uint32_t iteration) {
  const Correction now = arithmetic.correction(iteration);
  const Correction before = arithmetic.correction(std::max(iteration, 1U) - 1);
  const bool weighs = job.options.precision == Precision::f16;
  const float unit = is_min_sum(job.options.rule) ? 1 : std::numbers::log2e_v<float>;
  return {.rule = static_cast<u32>(job.options.rule),
          .is_min_sum = is_min_sum(job.options.rule) ? 1U : 0U,
          .precision = static_cast<u32>(job.options.precision),
          .zero_decides_one = job.ties_decide_one ? 1U : 0U,
          .last_correction = static_cast<u32>(arithmetic.corrections.size() - 1),
          .input_scale = arithmetic.llr_scale * unit,
          .input_limit = arithmetic.llr_limit * unit,
          .known = arithmetic.known,
          .inverse_scale = 1 / (arithmetic.llr_scale * unit),
          .cap = as_word(arithmetic.message_limit * unit, halves),
          .weight = as_word(weighs ? now.factor : 1, halves),
          .minus_weight = as_word(weighs ? -before.factor : -1, halves),
          .correction = as_word(job.options.rule == Rule::oms ? now.offset : now.factor, halves)};
}

BatchShape shape_of(const DecoderJob& job, const Arithmetic& arithmetic, const DeviceBatch& batch) {
  return {.frames = batch.frames,
          .columns = job.graph.n(),
          .output_columns = batch.output_columns,
          .output_stride = batch.output_stride,
          .iterations = arithmetic.iterations,
          .early_stop = job.options.early_stop ? 1U : 0U,
          .budget = 0,
          .zero = 0};
}

const Buffer& DeviceCorrections::get(Gpu& gpu, const DecoderJob& job, const Arithmetic& arithmetic, bool halves) {
  if (arithmetic.corrections.size() == 1 || (arithmetic.corrections == uploaded_ && halves == halves_)) return words_;
  std::vector<u32> words;
  for (std::uint32_t iteration = 0; iteration < arithmetic.corrections.size(); ++iteration) {
    words.push_back(numbers_for(job, arithmetic, halves, iteration).correction);
  }
  words_ = gpu.upload(words);
  uploaded_ = arithmetic.corrections;
  halves_ = halves;
  return words_;
}

}  // namespace tercet::ldpc::gpu
