// Turns users' options into what a back end takes. Everything that can be refused is refused here, before any work.
#pragma once

#include <memory>
#include <string>

#include "ldpc/decoder/backend.hpp"
#include "tercet/ldpc/simulation.hpp"

namespace tercet::ldpc {

/// The options with every default that applies written out, and Precision::fastest settled. Throws UsageError.
DecoderOptions resolve_options(const Code& code, DecoderOptions options, bool on_gpu);

/// Needs: resolved options. `fitted_scale` serves for i8 where they have no llr_scale.
Arithmetic make_arithmetic(const DecoderOptions& options, double fitted_scale = 4);

/// "layered nms (factor 0.75), natural order, i8 (6-bit LLRs, 7-bit messages), at most 20 iterations"
std::string describe(const DecoderOptions& options);

/// A code, a link and a decoder, ready to simulate.
class Experiment {
 public:
  /// Reads decoder, link, axis, seed and zero_word. Throws UsageError.
  Experiment(const Code& code, const SimulationOptions& options, bool on_gpu = false);

  [[nodiscard]] const std::shared_ptr<const Setup>& setup() const { return setup_; }
  [[nodiscard]] const Conditions& conditions() const { return conditions_; }
  /// For a value on the axis. Throws UsageError if it is out of range.
  [[nodiscard]] Point point(double value) const;
  /// A result with no frames yet.
  [[nodiscard]] PointResult blank_result(double value) const;

 private:
  std::shared_ptr<const Setup> setup_;
  Conditions conditions_;
  std::uint64_t seed_;
};

}  // namespace tercet::ldpc
