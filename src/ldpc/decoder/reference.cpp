// Numbers are held as doubles and rounded to the decoder's precision after each operation. Sum-product is not rounded
// at all, so it is the float64 decoder against which the others are judged.
#include "ldpc/decoder/reference.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "ldpc/link/reference_link.hpp"
#include "runtime/clock.hpp"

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
  PlainDecoder(const Setup& setup, const Arithmetic& arithmetic, std::span<const float> llrs)
      : setup_(setup),
        arithmetic_(arithmetic),
        precision_(setup.options.precision),
        messages_(setup.graph.edges()),
        last_seen_(setup.options.rule == Rule::scms ? setup.graph.edges() : 0) {
    for (const float llr : llrs) inputs_.push_back(quantised(llr));
    posteriors_ = inputs_;
  }

  void iterate() {
    if (setup_.options.schedule == Schedule::layered) {
      for (const std::uint32_t row : setup_.layers.rows) {
        update_check(row);
        update_posteriors_of(row);
      }
    } else {
      for (std::uint32_t row = 0; row < setup_.graph.m(); ++row) update_check(row);
      sum_posteriors();
    }
  }

  [[nodiscard]] const Reals& posteriors() const { return posteriors_; }

 private:
  /// The check rule. Turns the magnitudes of a check's inputs into those of its messages.
  void apply_rule(Reals& magnitudes) {
    const double limit = arithmetic_.message_limit;
    if (setup_.options.rule == Rule::spa) {
      // phi(x) = -ln tanh(x / 2) is its own inverse, and swaps 0 with infinity.
      const auto phi = [](double x) { return std::log1p(2 / std::expm1(x)); };
      for (double& magnitude : magnitudes) magnitude = phi(magnitude);
      fold_others(magnitudes, scratch_, 0, std::plus{});
      for (double& magnitude : magnitudes) magnitude = std::min(phi(magnitude), limit);
    } else {
      fold_others(magnitudes, scratch_, limit, [](double a, double b) { return std::min(a, b); });
      for (double& magnitude : magnitudes) magnitude = corrected(magnitude);
    }
  }

  /// What a min-sum rule makes of the least magnitude.
  [[nodiscard]] double corrected(double least) const {
    if (setup_.options.rule == Rule::oms) return std::max(rounded(least - arithmetic_.offset), 0.0);
    // In f16 the product is left unrounded, which fuses it with the sums that it enters.
    const double product = arithmetic_.factor * least;
    if (precision_ == Precision::i8) return std::nearbyint(product + 1) - 1;  // Ties to odd.
    return precision_ == Precision::f16 ? product : rounded(product);
  }

  [[nodiscard]] double rounded(double value) const {
    if (precision_ == Precision::i8) return std::clamp(value, -128.0, 127.0);
    if (precision_ == Precision::f16) return nearest_half(value);
    return setup_.options.rule == Rule::spa ? value : static_cast<float>(value);
  }

  [[nodiscard]] double quantised(float llr) const {
    if (std::isinf(llr)) return std::copysign(arithmetic_.known, llr);
    const float clamped = std::clamp(llr * arithmetic_.llr_scale, -arithmetic_.llr_limit, arithmetic_.llr_limit);
    return precision_ == Precision::i8 ? std::nearbyint(clamped) : rounded(clamped);
  }

  void update_check(std::uint32_t row) {
    const std::size_t first_edge = setup_.graph.row_starts()[row];
    const std::span<const std::uint32_t> columns = setup_.graph.row(row);
    extrinsics_.clear();
    for (std::size_t edge = 0; edge < columns.size(); ++edge) {
      const double difference = posteriors_[columns[edge]] - messages_[first_edge + edge];
      const bool is_exact = precision_ == Precision::i8 && setup_.options.rule != Rule::nms;
      extrinsics_.push_back(is_exact ? difference : rounded(difference));
    }

    seen_ = extrinsics_;
    if (setup_.options.rule == Rule::scms) {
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
    const std::size_t first_edge = setup_.graph.row_starts()[row];
    const std::span<const std::uint32_t> columns = setup_.graph.row(row);
    for (std::size_t edge = 0; edge < columns.size(); ++edge) {
      double& message = messages_[first_edge + edge];
      posteriors_[columns[edge]] = rounded(extrinsics_[edge] + message);
      if (precision_ == Precision::i8) message = posteriors_[columns[edge]] - extrinsics_[edge];
    }
  }

  void sum_posteriors() {
    posteriors_ = inputs_;
    const std::span<const std::uint32_t> columns = setup_.graph.row_columns();
    for (std::size_t edge = 0; edge < columns.size(); ++edge) {
      double& sum = posteriors_[columns[edge]];
      sum = precision_ == Precision::i8 ? sum + messages_[edge] : rounded(sum + messages_[edge]);
    }
    for (double& sum : posteriors_) sum = rounded(sum);
  }

  const Setup& setup_;
  Arithmetic arithmetic_;
  Precision precision_;
  Reals inputs_, posteriors_;                       // By column.
  Reals messages_, last_seen_;                      // By edge.
  Reals extrinsics_, seen_, magnitudes_, scratch_;  // For the check in hand.
};

class ReferenceEngine final : public FrameEngine {
 public:
  explicit ReferenceEngine(std::shared_ptr<const Setup> setup) : setup_(std::move(setup)) {}

  [[nodiscard]] BatchSizes batch_sizes() const override { return {.least = 1, .most = 4096}; }
  [[nodiscard]] std::string kernel_name() const override { return "reference"; }

  void decode(const Arithmetic& arithmetic, std::span<const float> llrs, const DecodeOutput& output) override {
    const std::size_t n = setup_->graph.n();
    for (std::size_t frame = 0; frame < llrs.size() / n; ++frame) {
      const DecodedFrame decoded = reference_decode(*setup_, arithmetic, llrs.subspan(frame * n, n), false);
      if (!output.bits.empty()) std::ranges::copy(decoded.bits, &output.bits[frame * n]);
      if (!output.posteriors.empty()) std::ranges::copy(decoded.posteriors, &output.posteriors[frame * n]);
      if (!output.iterations.empty()) output.iterations[frame] = decoded.iterations;
      if (!output.converged.empty()) output.converged[frame] = decoded.converged ? 1 : 0;
    }
  }

  Tally simulate(const Point& point, FrameRange frames) override {
    const LinkPlan& link = setup_->link;
    Tally tally;
    tally.iteration_histogram.resize(setup_->options.iterations + 1);
    double decoder_seconds = 0;
    for (std::uint32_t offset = 0; offset < frames.count; ++offset) {
      const std::vector<std::uint8_t> sent =
          reference_codeword(setup_->code, link, point.channel, frames.first + offset);
      const std::vector<float> llrs = reference_llrs(link, point.channel, frames.first + offset, sent);
      const Stopwatch watch;
      const DecodedFrame decoded = reference_decode(*setup_, point.arithmetic, llrs, link.zero_word);
      decoder_seconds += watch.seconds();
      ++tally.iteration_histogram[decoded.iterations];
      if (const std::uint32_t errors = count_bit_errors(link, sent, decoded.bits); errors != 0) {
        tally.failures.push_back({.offset = offset, .bit_errors = errors, .converged = decoded.converged ? 1U : 0U});
      }
    }
    tally.decoder_seconds = decoder_seconds;
    return tally;
  }

  std::vector<float> receive(const Point& point, FrameRange frames) override {
    std::vector<float> all;
    for (std::uint64_t frame = frames.first; frame < frames.first + frames.count; ++frame) {
      const std::vector<std::uint8_t> sent = reference_codeword(setup_->code, setup_->link, point.channel, frame);
      const std::vector<float> llrs = reference_llrs(setup_->link, point.channel, frame, sent);
      all.insert(all.end(), llrs.begin(), llrs.end());
    }
    return all;
  }

  double time_decoder(const Point& point, FrameRange frames) override {
    return simulate(point, frames).decoder_seconds.value_or(0);
  }

 private:
  std::shared_ptr<const Setup> setup_;
};

}  // namespace

double nearest_half(double value) {
  int exponent = 0;
  std::frexp(value, &exponent);
  const int last_place = std::max(exponent - 11, -24);
  return std::ldexp(std::nearbyint(std::ldexp(value, -last_place)), last_place);
}

DecodedFrame reference_decode(const Setup& setup, const Arithmetic& arithmetic, std::span<const float> llrs,
                              bool ties_decide_one) {
  PlainDecoder decoder(setup, arithmetic, llrs);
  DecodedFrame frame;
  while (static_cast<int>(frame.iterations) < setup.options.iterations &&
         !(frame.converged && setup.options.early_stop)) {
    decoder.iterate();
    ++frame.iterations;
    frame.bits.clear();
    for (const double posterior : decoder.posteriors()) {
      frame.bits.push_back(posterior < 0 || (posterior == 0 && ties_decide_one) ? 1 : 0);
    }
    frame.converged = setup.graph.is_codeword(frame.bits);
  }
  for (const double posterior : decoder.posteriors()) {
    frame.posteriors.push_back(static_cast<float>(posterior) / arithmetic.llr_scale);
  }
  return frame;
}

std::uint32_t count_bit_errors(const LinkPlan& link, std::span<const std::uint8_t> sent,
                               std::span<const std::uint8_t> decided) {
  return static_cast<std::uint32_t>(
      std::ranges::count_if(link.data_columns, [&](std::uint32_t column) { return sent[column] != decided[column]; }));
}

FrameEngines make_reference_engines(const std::shared_ptr<const Setup>& setup, int threads) {
  FrameEngines engines;
  for (int thread = 0; thread < threads; ++thread) engines.push_back(std::make_unique<ReferenceEngine>(setup));
  return engines;
}

}  // namespace tercet::ldpc
