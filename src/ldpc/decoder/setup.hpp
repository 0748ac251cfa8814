// Turns users' options into what a back end takes. Everything that can be refused is refused here, before any work.
#pragma once

#include <memory>
#include <string>

#include "ldpc/decoder/backend.hpp"
#include "runtime/devices.hpp"
#include "tercet/ldpc/simulation.hpp"

namespace tercet::ldpc {

/// The options with every default that applies written out, and Precision::fastest settled. Throws UsageError.
DecoderOptions resolve_options(const Code& code, DecoderOptions options, bool on_gpu);

/// Needs: resolved options. Where i8 has no llr_scale it takes `fitted_scale`, or else one for LLRs of up to 8.
Arithmetic make_arithmetic(const DecoderOptions& options, std::optional<double> fitted_scale = {});

/// i8: how many steps the LLRs should span.
double input_steps(const DecoderOptions& options);

/// "layered nms (factor 0.75), natural order, i8 (6-bit LLRs, 7-bit messages), at most 20 iterations"
std::string describe(const DecoderOptions& options);

/// For decoding alone, with no link. Needs: resolved options.
std::shared_ptr<const Setup> make_decoder_setup(const Code& code, const DecoderOptions& options);

/// For "auto": about how long this many frames take.
Workload forecast(const Code& code, const DecoderOptions& options, double frames);

/// The `on_gpu` for resolve_options(). Looks for devices only if the precision depends on them.
bool runs_on_gpu(const DecoderOptions& options, const Execution& execution, const Workload& workload);

/// A code, a link and a decoder, ready to simulate.
class Experiment {
 public:
  /// Reads decoder, link, axis, seed and zero_word. Throws UsageError.
  Experiment(const Code& code, const SimulationOptions& options, bool on_gpu = false);

  [[nodiscard]] const std::shared_ptr<const Setup>& setup() const { return setup_; }
  [[nodiscard]] const Conditions& conditions() const { return conditions_; }
  /// Throws UsageError unless the value lies on the axis. So do point() and blank_result().
  void check_value(double value) const;
  [[nodiscard]] Point point(double value) const;
  /// A result with no frames yet.
  [[nodiscard]] PointResult blank_result(double value) const;
  /// A value on the axis at which most frames hold errors and a good code corrects them in a few iterations.
  [[nodiscard]] double easy_value() const;

 private:
  [[nodiscard]] double esn0_db(double value) const;
  [[nodiscard]] ChannelPoint channel(double value) const;

  std::shared_ptr<const Setup> setup_;
  Conditions conditions_;
  std::uint64_t seed_;
};

}  // namespace tercet::ldpc
