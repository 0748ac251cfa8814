// A code, a link and a decoder, ready to simulate. All that can be refused is refused here, before any work.
#pragma once

#include <memory>
#include <optional>

#include "ldpc/link/link_plan.hpp"
#include "ldpc/options/decoder_options.hpp"
#include "tercet/ldpc/simulation.hpp"

namespace tercet::ldpc {

struct FramePlan;

struct Point {
  ChannelPoint channel;
  Arithmetic arithmetic;
};

/// Copies share their tables.
class Experiment {
 public:
  /// Reads decoder, link, axis, seed and zero_word. Throws UsageError.
  Experiment(const Code& code, const SimulationOptions& options, bool on_gpu = false);

  [[nodiscard]] const Code& code() const { return code_; }
  [[nodiscard]] const LinkPlan& link() const { return *link_; }
  [[nodiscard]] const std::shared_ptr<const DecoderJob>& job() const { return jobs_.front(); }
  /// Null for a code alone. Otherwise link() and job() are those of its first round.
  [[nodiscard]] const FramePlan* frame_plan() const { return frame_plan_.get(); }
  /// One for each graph that the rounds decode.
  [[nodiscard]] const std::vector<std::shared_ptr<const DecoderJob>>& jobs() const { return jobs_; }
  [[nodiscard]] std::size_t job_of_round(std::size_t round) const { return round_jobs_[round]; }
  [[nodiscard]] const Conditions& conditions() const { return conditions_; }

  /// Throws UsageError unless the value lies on the axis. So do point() and blank_result().
  void check_value(double value) const;
  /// In fixed point, `llr_scale` stands in for the fitted scale: a stored run goes on with the one that it recorded.
  [[nodiscard]] Point point(double value, std::optional<double> llr_scale = {}) const;
  /// A result with no frames yet.
  [[nodiscard]] PointResult blank_result(double value) const;
  /// A value on the axis at which most frames hold errors and a good code corrects them in a few iterations.
  [[nodiscard]] double easy_value() const;
  /// One at which no code can.
  [[nodiscard]] double hopeless_value() const;

 private:
  void plan_standard_link(const SimulationOptions& options, const DecoderOptions& decoder);
  [[nodiscard]] double esn0_db(double value) const;
  [[nodiscard]] ChannelPoint channel(double value) const;

  Code code_;
  std::shared_ptr<const LinkPlan> link_;
  std::shared_ptr<const FramePlan> frame_plan_;
  std::vector<std::shared_ptr<const DecoderJob>> jobs_;
  std::vector<std::size_t> round_jobs_;
  Conditions conditions_;
  std::uint64_t seed_;
};

}  // namespace tercet::ldpc
