// The steps and tables of the general kernels (kernels/general.h).
#pragma once

#include <cstdint>
#include <vector>

#include "ldpc/decoder/gpu/numbers.hpp"

namespace tercet::ldpc::gpu {

#include "ldpc/decoder/gpu/kernels/general_arguments.h"

/// The most work of one frame in a step, unless a single node has more. A launch can then always be kept short.
inline constexpr std::uint32_t kMostStepEdges = 1 << 20;

class GeneralSteps {
 public:
  /// A chain may have `chain_rows` rows. The job must outlive this.
  GeneralSteps(const DecoderJob& job, std::uint32_t chain_rows, bool may_compress);

  /// For the device.
  [[nodiscard]] std::vector<std::uint32_t> tables() const;

  [[nodiscard]] const GeneralLayout& layout() const { return layout_; }
  [[nodiscard]] const Step& step(std::uint32_t index) const { return steps_[index]; }
  /// How often a thread may have to wait for memory in one node of a step.
  [[nodiscard]] std::uint32_t turns(std::uint32_t index) const { return turns_[index]; }
  /// Whether the rows are updated in chains.
  [[nodiscard]] bool has_chains() const { return steps_[layout_.first_update].kind == kStepChain; }
  /// The steps that update rows or columns, in one iteration.
  [[nodiscard]] std::uint32_t updates() const { return layout_.first_test - layout_.first_update; }
  /// The mean number of nodes in such a step, rounded up.
  [[nodiscard]] std::uint32_t width() const;
  /// The most edges of a span other than a tail; kSpanEdges if a row has several.
  [[nodiscard]] std::uint32_t span_size() const { return span_size_; }
  /// Whether the messages of a span take kCompressedLines lines.
  [[nodiscard]] bool compresses() const { return compresses_; }

 private:
  std::vector<std::uint32_t> order_rows(std::uint32_t chain_rows);
  template <class Degree>
  void add_steps(u32 kind, std::uint32_t first, std::uint32_t end, const Degree& degree);
  void add_transposing_steps(u32 kind);
  [[nodiscard]] std::uint32_t body_edges(std::uint32_t degree) const;
  void lay_out();

  const DecoderJob& job_;
  bool compresses_;
  bool chained_ = false;
  std::uint32_t span_size_ = 1;
  std::vector<std::uint32_t> order_;  ///< The graph's row for each of the kernels'.
  std::vector<Row> rows_;
  std::vector<Step> steps_;
  std::vector<std::uint32_t> turns_;
  GeneralLayout layout_{};
};

}  // namespace tercet::ldpc::gpu
