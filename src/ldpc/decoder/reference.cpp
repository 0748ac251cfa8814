// Numbers are held as doubles and rounded to the decoder's precision after each operation. Only the min-sum rules are
// rounded at all, so sum-product is the float64 decoder against which the others are judged.
#include "ldpc/decoder/reference.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "ldpc/decoder/host_decoder.hpp"

namespace tercet::ldpc {
namespace {

using Reals = std::vector<double>;

/// Replaces each value by the fold of all the others. `before` is scratch.
template <class Fold>
void fold_others(Reals& values, Reals& before, double identity, Fold fold) {
  before.assign(values.size() + 1, identity);
  for (std::size_t edge = 0; edge < values.size(); ++edge) before[edge + 1] = fold(before[edge], values[edge]);
  double after = identity;
  for (std::size_t edge = values.size(); edge-- > 0;) {
    const double own = values[edge];
    values[edge] = fold(before[edge], after);
    after = fold(after, own);
  }
}

class PlainDecoder {
 public:
  PlainDecoder(const DecoderJob& job, const Arithmetic& arithmetic, std::span<const float> llrs)
      : job_(job),
        arithmetic_(arithmetic),
        precision_(job.options.precision),
        messages_(job.graph.edges()),
        last_seen_(job.options.rule == Rule::scms ? job.graph.edges() : 0) {
    for (const float llr : llrs) inputs_.push_back(quantised(llr));
    posteriors_ = inputs_;
  }

  void iterate(Correction correction) {
    correction_ = correction;
    if (job_.options.schedule == Schedule::layered) {
      for (const std::uint32_t row : job_.layers.rows) {
        update_check(row);
        update_posteriors_of(row);
      }
    } else {
      for (std::uint32_t row = 0; row < job_.graph.m(); ++row) update_check(row);
      sum_posteriors();
    }
  }

  [[nodiscard]] const Reals& posteriors() const { return posteriors_; }

 private:
  /// Turns the magnitudes of a check's inputs into those of its messages.
  void apply_rule(Reals& magnitudes) {
    switch (job_.options.rule) {
      case Rule::spa:
        return sum_product(magnitudes);
      case Rule::ms:
      case Rule::nms:
      case Rule::oms:
      case Rule::scms:
        return min_sum(magnitudes);
      case Rule::amin:
        return a_min_star(magnitudes);
    }
    throw_unknown_rule();
  }

  /// -ln tanh(x / 2). It is its own inverse, and swaps 0 with infinity.
  static double phi(double x) { return std::log1p(2 / std::expm1(x)); }

  void sum_product(Reals& magnitudes) {
    for (double& magnitude : magnitudes) magnitude = phi(magnitude);
    fold_others(magnitudes, scratch_, 0, std::plus{});
    for (double& magnitude : magnitudes) magnitude = std::min<double>(phi(magnitude), arithmetic_.message_limit);
  }

  void a_min_star(Reals& magnitudes) {
    const Reals inputs = magnitudes;
    magnitudes.push_back(INFINITY);  // One more edge, which changes no other's message.
    sum_product(magnitudes);
    const double least = inputs.empty() ? 0 : std::ranges::min(inputs);
    for (std::size_t edge = 0; edge < inputs.size(); ++edge) {
      if (inputs[edge] != least) magnitudes[edge] = magnitudes.back();
    }
  }

  void min_sum(Reals& magnitudes) {
    fold_others(magnitudes, scratch_, arithmetic_.message_limit, [](double a, double b) { return std::min(a, b); });
    for (double& magnitude : magnitudes) magnitude = corrected(magnitude);
  }

  /// What a min-sum rule makes of the least magnitude.
  [[nodiscard]] double corrected(double least) const {
    if (job_.options.rule == Rule::oms) return std::max(rounded(least - correction_.offset), 0.0);
    // In f16 the product is left unrounded, which fuses it with the sums that it enters.
    const double product = correction_.factor * least;
    if (precision_ == Precision::i8) return std::nearbyint(product + 1) - 1;  // Ties to odd.
    return precision_ == Precision::f16 ? product : rounded(product);
  }

  [[nodiscard]] double rounded(double value) const {
    if (precision_ == Precision::i8) return std::clamp(value, -128.0, 127.0);
    if (precision_ == Precision::f16) return nearest_half(value);
    return is_min_sum(job_.options.rule) ? static_cast<float>(value) : value;
  }

  [[nodiscard]] double quantised(float llr) const {
    if (std::isinf(llr)) return std::copysign(arithmetic_.known, llr);
    const float clamped = std::clamp(llr * arithmetic_.llr_scale, -arithmetic_.llr_limit, arithmetic_.llr_limit);
    return precision_ == Precision::i8 ? std::nearbyint(clamped) : rounded(clamped);
  }

  void update_check(std::uint32_t row) {
    const std::size_t first_edge = job_.graph.row_starts()[row];
    const std::span<const std::uint32_t> columns = job_.graph.row(row);
    extrinsics_.clear();
    for (std::size_t edge = 0; edge < columns.size(); ++edge) {
      const double difference = posteriors_[columns[edge]] - messages_[first_edge + edge];
      const bool is_exact = precision_ == Precision::i8 && job_.options.rule != Rule::nms;
      extrinsics_.push_back(is_exact ? difference : rounded(difference));
    }

    seen_ = extrinsics_;
    if (job_.options.rule == Rule::scms) {
      for (std::size_t edge = 0; edge < columns.size(); ++edge) {
        if (seen_[edge] * last_seen_[first_edge + edge] < 0) seen_[edge] = 0;
        last_seen_[first_edge + edge] = seen_[edge];
      }
    }

    bool odd = false;
    magnitudes_.clear();
    for (const double input : seen_) {
      odd = odd != (input < 0);
      magnitudes_.push_back(std::abs(input));
    }
    apply_rule(magnitudes_);
    for (std::size_t edge = 0; edge < columns.size(); ++edge) {
      messages_[first_edge + edge] = odd != (seen_[edge] < 0) ? -magnitudes_[edge] : magnitudes_[edge];
    }
  }

  /// Needs: update_check(row) has just run.
  void update_posteriors_of(std::uint32_t row) {
    const std::size_t first_edge = job_.graph.row_starts()[row];
    const std::span<const std::uint32_t> columns = job_.graph.row(row);
    for (std::size_t edge = 0; edge < columns.size(); ++edge) {
      double& message = messages_[first_edge + edge];
      posteriors_[columns[edge]] = rounded(extrinsics_[edge] + message);
      if (precision_ == Precision::i8) message = posteriors_[columns[edge]] - extrinsics_[edge];
    }
  }

  void sum_posteriors() {
    posteriors_ = inputs_;
    const std::span<const std::uint32_t> columns = job_.graph.row_columns();
    for (std::size_t edge = 0; edge < columns.size(); ++edge) {
      double& sum = posteriors_[columns[edge]];
      sum = precision_ == Precision::i8 ? sum + messages_[edge] : rounded(sum + messages_[edge]);
    }
    for (double& sum : posteriors_) sum = rounded(sum);
  }

  const DecoderJob& job_;
  const Arithmetic& arithmetic_;
  Correction correction_;
  Precision precision_;
  Reals inputs_, posteriors_;                       // By column.
  Reals messages_, last_seen_;                      // By edge.
  Reals extrinsics_, seen_, magnitudes_, scratch_;  // For the check in hand.
};

DecodedFrame decode_plainly(const DecoderJob& job, const Arithmetic& arithmetic, std::span<const float> llrs,
                            const StopSignal& stop) {
  PlainDecoder decoder(job, arithmetic, llrs);
  DecodedFrame frame;
  while (frame.iterations < arithmetic.iterations && !(frame.converged && job.options.early_stop) && !stop.is_set()) {
    decoder.iterate(arithmetic.correction(frame.iterations++));
    frame.bits.clear();
    for (const double posterior : decoder.posteriors()) {
      frame.bits.push_back(posterior < 0 || (posterior == 0 && job.ties_decide_one) ? 1 : 0);
    }
    frame.converged = job.graph.is_codeword(frame.bits);
  }
  for (const double posterior : decoder.posteriors()) {
    frame.posteriors.push_back(static_cast<float>(posterior) / arithmetic.llr_scale);
  }
  return frame;
}

class ReferenceKind final : public HostDecoder {
 public:
  explicit ReferenceKind(const DecoderJob& job) : job_(job) {}

  void decode(const Arithmetic& arithmetic, const HostBatch& batch) override {
    for (std::uint64_t frame = batch.frames.first; frame < batch.frames.first + batch.frames.count; ++frame) {
      const DecodedFrame done = decode_plainly(job_, arithmetic, batch.source->llrs({frame, 1}), batch.stop);
      if (batch.stop.is_set()) return;
      batch.finish({frame, done.iterations, done.converged, {.bytes = done.bits}, done.posteriors});
    }
  }

 private:
  const DecoderJob& job_;
};

}  // namespace

double nearest_half(double value) {
  int exponent = 0;
  std::frexp(value, &exponent);
  const int last_place = std::max(exponent - 11, -24);
  return std::ldexp(std::nearbyint(std::ldexp(value, -last_place)), last_place);
}

DecodedFrame reference_decode(const DecoderJob& job, const Arithmetic& arithmetic, std::span<const float> llrs) {
  return decode_plainly(job, arithmetic, llrs, {});
}

std::optional<HostOffer> offer_reference(const DecoderJob& job) {
  return HostOffer{
      .name = "reference",
      .bytes = 2 * sizeof(double) * (std::size_t{job.graph.n()} + job.graph.edges()),
      .seconds = [&job](double frames) { return 5e-8 * frames * job.graph.edges() * job.typical_iterations(); },
      .start = [&job] { return std::make_unique<ReferenceKind>(job); }};
}

}  // namespace tercet::ldpc
