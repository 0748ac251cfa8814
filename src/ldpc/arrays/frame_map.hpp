// Between a user's frames, which hold what a link sends or carries, and a decoder's, which hold every column.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "tercet/ldpc/link.hpp"

namespace tercet::ldpc {

/// Values `to`, `to` + 1, ... come from the values `from`, `from` + `stride`, ...
struct ValueRun {
  std::uint32_t to = 0;
  std::uint32_t from = 0;
  std::uint32_t count = 0;
  std::uint32_t stride = 1;
};

/// Some of a frame's values, in a new order.
class Selection {
 public:
  static constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();

  Selection() = default;
  /// Value i is the frame's sources[i]; kNone leaves it alone.
  explicit Selection(std::vector<std::uint32_t> sources);
  /// The first so many, as they are.
  static Selection first(std::uint32_t count);

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(sources_.size()); }
  [[nodiscard]] const std::vector<std::uint32_t>& sources() const { return sources_; }
  [[nodiscard]] const std::vector<ValueRun>& runs() const { return runs_; }
  /// How many of the frame's values it looks at.
  [[nodiscard]] std::uint32_t reach() const { return reach_; }
  [[nodiscard]] bool is_prefix() const {
    return runs_.size() == 1 && runs_[0].count == size() && reach_ == size() && runs_[0].stride == 1;
  }

  void pick(const std::uint8_t* from, std::uint8_t* to) const;

 private:
  std::vector<std::uint32_t> sources_;
  std::vector<ValueRun> runs_;
  std::uint32_t reach_ = 0;
};

/// How a Decoder's frames become those of its graph, and back.
struct FrameMap {
  /// n LLRs in and n decisions out.
  explicit FrameMap(std::uint32_t n);
  /// `graph_columns` may be fewer than the code's, if the others are not sent.
  FrameMap(const Code& code, const RateMatcher& matcher, const FrameLayout& layout, std::uint32_t graph_columns);

  /// For the graph [H | I], whose new columns are known to be a given syndrome.
  void add_syndrome(std::uint32_t rows);

  /// Whether input i is column i, for every column.
  [[nodiscard]] bool keeps_columns() const;
  /// Whether float32 inputs are the graph's LLRs already.
  [[nodiscard]] bool passes_floats() const { return input_factor == 1 && keeps_columns(); }
  [[nodiscard]] std::uint32_t bit_bytes() const { return packed ? (outputs.size() + 7) / 8 : outputs.size(); }
  /// How many of the graph's decisions the outputs need.
  [[nodiscard]] std::uint32_t decided_columns() const { return syndrome_bits != 0 ? columns : outputs.reach(); }

  std::uint32_t inputs = 0;   ///< Values a frame.
  std::uint32_t columns = 0;  ///< Of the graph.
  float input_factor = 1;     ///< From a value to an LLR.
  /// A column's LLR is the sum of its inputs. Layer r has each column's r-th, so there are several only for repeats.
  std::vector<Selection> input_layers;
  std::vector<std::uint32_t> known_columns;  ///< They have no input, and are infinite.
  std::uint32_t syndrome_bits = 0;           ///< The last so many columns.
  /// With fewer LLRs than this that are not 0, several codewords fit equally well, and a frame has not converged.
  std::uint32_t least_informed = 0;

  Selection outputs;
  bool packed = false;
  float posterior_sign = 1;
};

/// Adds the inputs' LLRs to those of their columns, or for the first layer stores them. Infinities that cancel give 0.
void gather_llrs(const FrameMap& map, const float* inputs, float* llrs);
void gather_llrs(const FrameMap& map, const std::int8_t* inputs, float* llrs);

struct LlrCensus {
  std::uint32_t not_zero = 0;
  bool has_nan = false;
};
LlrCensus survey_llrs(std::span<const float> llrs);

/// Eight bits to a byte, the first on top, and zeros after the last.
void pack_bits(std::span<const std::uint8_t> bits, std::uint8_t* bytes);
void unpack_bits(const std::uint8_t* bytes, std::span<std::uint8_t> bits);

}  // namespace tercet::ldpc
