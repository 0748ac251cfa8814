// One iteration on one frame, with the rows of a block across the SIMD lanes, as a list of steps.
//
// Values lie in slots. A slot holds the z values of a block and then the first of them again, so that a vector may be
// loaded at any rotation. Lanes past z repeat the first rows and get their results, so nothing needs a mask.
//
// Layered: a row kernel loads a column's posteriors rotated, and stores them aligned into another slot, where they stay
// in that rotation until the next row wants them. Each column ends an iteration in its home slot.
// Flooding: posteriors stay at home, and messages have slots too, from which the columns are summed.
//
// A place counts values from the start of their array.
#pragma once

#include <array>
#include <cstdint>
#include <variant>
#include <vector>

#include "ldpc/decoder/cpu/circulant_graph.hpp"
#include "ldpc/decoder/cpu/lane_graph.hpp"

namespace tercet::ldpc {

/// Calls the row kernel, and then repeats the start of some of the slots that it wrote.
struct RowsStep {
  std::uint32_t first_run = 0;
  std::uint32_t runs = 0;
  std::uint32_t first_edge = 0;  ///< In `sources` and `targets`.
  std::uint32_t messages = 0;    ///< The place of the first edge's; under flooding, of what self-correction saw.
  std::uint32_t first_repeated = 0;
  std::uint32_t repeated = 0;
};

/// Stores a vector: that at `from` in the lanes of the mask, and that at `otherwise` in the rest.
struct Blend {
  std::uint32_t to = 0;
  std::uint32_t from = 0;
  std::uint32_t otherwise = 0;
  std::array<std::uint8_t, sizeof(LaneMask)> mask{};
};

using BlendStep = std::vector<Blend>;

/// Min-sum: notes the two least magnitudes and the sign of a block row's edges after the first `shared`.
struct SummaryStep {
  RowsStep rows;
  std::uint32_t shared = 0;
};

/// Updates some vectors of a block row whose edges share columns. A trial changes no message.
struct TurnStep {
  RowsStep rows;  ///< Its edges are those of `vectors`, in turn.
  std::vector<std::uint32_t> vectors;
  std::uint32_t shared = 0;  ///< If not 0, a summary stands for the other edges, and a trial has only these.
  bool is_trial = false;
};

/// Makes one posterior so certain that a check takes no account of it; or puts it back.
struct HideStep {
  std::uint32_t slot = 0;
  std::uint32_t index = 0;
  bool restores = false;
};

/// Flooding: sums some vectors of a column, each from `terms` messages, whose places are next in `terms`.
struct SumStep {
  std::uint32_t place = 0;
  std::uint32_t vectors = 0;
  std::uint32_t terms = 0;
  std::uint32_t first_term = 0;
  bool ends_slot = false;
};

using CirculantStep = std::variant<RowsStep, BlendStep, SummaryStep, TurnStep, HideStep, SumStep>;

struct CirculantPlan {
  CirculantPlan(const DecoderJob& job, const CirculantGraph& graph, std::uint32_t vector_lanes);

  std::uint32_t z;
  std::uint32_t lanes;
  std::uint32_t vectors;  ///< That cover z values.
  std::uint32_t slot_size;
  std::uint32_t dealt_columns;
  /// Block column c has slot c as its home, whose value i is then its element (i + home_rotations[c]) mod z.
  std::vector<std::uint32_t> home_rotations;

  std::vector<CirculantStep> steps;
  std::vector<RowRun> runs;
  std::vector<std::uint32_t> sources;
  std::vector<std::uint32_t> targets;
  std::vector<std::uint32_t> repeated;
  std::vector<std::uint32_t> terms;

  /// For the syndrome: each block row's degree, and the places of its inputs between iterations.
  std::vector<std::uint32_t> check_degrees;
  std::vector<std::uint32_t> check_sources;
  std::optional<HideStep> hidden_from_first_check;

  std::uint32_t max_degree = 0;
  std::size_t posterior_count = 0;
  std::size_t message_count = 0;
  double edge_vectors = 0;  ///< The work of an iteration, counted in the time of one of them.
};

}  // namespace tercet::ldpc
