// The kinds whose kernel takes a frame from start to end on one multiprocessor: how each is laid out for a job.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ldpc/decoder/device_decoder.hpp"

namespace tercet::ldpc::gpu {

inline constexpr std::uint32_t kVoteWords = 4;  ///< VOTE_WORDS in kernels/slots.h.
/// Of a multiprocessor, on NVIDIA's GPUs since 2014. Others have at least as many.
inline constexpr std::uint32_t kRegisters = 65536;
/// Above this row degree sum-product must rescale its odds, which only the general kernel does.
inline constexpr std::uint32_t kMaxSpecialisedDegree = 40;

/// The kernel is called "decode" and takes the DECODER_PARAMETERS of kernels/slots.h.
struct Plan {
  std::string name;
  const KernelSource* source = nullptr;
  std::string specialisation;
  std::function<std::vector<std::uint32_t>()> make_tables;  ///< Null if there are none.
  bool halves = false;                                      ///< Whether its words hold fp16 values.
  std::uint32_t group_size = 0;
  std::uint32_t group_frames = 0;  ///< Frames that a group decodes at once.
  std::uint32_t groups = 1;        ///< That a multiprocessor is meant to hold.
  std::size_t shared_bytes = 0;    ///< For each group.
  std::size_t scratch_bytes = 0;   ///< Global memory for each group.

  // What it costs, roughly, as measured on an H200.
  double pace = 1;                ///< Edge updates a second of a multiprocessor that is full.
  std::uint32_t barriers = 1;     ///< In an iteration.
  double barrier_seconds = 5e-8;  ///< The least time from one to the next.
};

DeviceOffer offer_of(const DecoderJob& job, const Hardware& hardware, const Plan& plan);

/// The most that a kind may take for the state of its frames: a quarter of the free memory.
std::uint64_t scratch_allowance(const Gpu& gpu);

// For the planners.

/// The registers that a thread may have when so many groups of this size share a multiprocessor.
std::uint32_t registers_each(std::uint32_t group_size, std::uint32_t groups);
/// The registers that a thread needs while it updates a row, besides those that it keeps.
std::uint32_t working_registers(Rule rule, std::uint32_t degree);

/// Nodes of one degree.
struct NodeBand {
  std::uint32_t degree = 0;
  std::vector<std::uint32_t> nodes;
};

/// These rows or columns by falling degree, and otherwise in their order. `starts` is Code::row_starts() or
/// Code::column_starts().
std::vector<NodeBand> bands_by_degree(std::vector<std::uint32_t> nodes, std::span<const std::uint32_t> starts);
std::vector<NodeBand> bands_by_degree(std::span<const std::uint32_t> starts);

/// The rows that have edges, layer by layer. Flooding has one layer.
std::vector<std::vector<NodeBand>> row_bands_by_layer(const DecoderJob& job);

/// Whether fp16 holds every sum of the job's fixed-point values exactly.
bool sums_fit_halves(const DecoderJob& job);

/// Whether a job's values are best kept as fp16, two frames to a word. A device that is really the CPU has no better.
inline bool works_in_halves(const DecoderJob& job, const Hardware& hardware) {
  const Precision precision = job.options.precision;
  return precision == Precision::f16 ||
         (precision == Precision::i8 && (hardware.has_fast_halves() || !hardware.is_gpu) && sums_fit_halves(job));
}

/// Writes a plan's specialisation.
class Specialiser {
 public:
  /// Starts with the macros that kernels/rules.h needs.
  Specialiser(std::string& text, const DecoderJob& job);
  /// And those that kernels/slots.h needs. Needs: the plan's shape is settled.
  Specialiser(Plan& plan, const DecoderJob& job, std::uint32_t lanes, bool soft);

  void define(std::string_view name, std::uint64_t value);
  /// A macro with a statement, or a comment, on each line.
  void define_steps(std::string_view name, const std::vector<std::string>& lines);

 private:
  std::string* text_;
};

}  // namespace tercet::ldpc::gpu
