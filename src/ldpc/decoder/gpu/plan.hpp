// How a decoder kernel is laid out for one Setup on one device. Plans are plain data, made without the device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ldpc/decoder/backend.hpp"
#include "runtime/gpu.hpp"
#include "runtime/rounding.hpp"

namespace tercet::ldpc::gpu {

inline constexpr std::uint32_t kWarp = 32;
inline constexpr std::uint32_t kVoteWords = 4;  ///< VOTE_WORDS in kernels/slots.h.
/// Of a multiprocessor, on NVIDIA's GPUs since 2014. Others have at least as many.
inline constexpr std::uint32_t kRegisters = 65536;
/// What the CUDA driver keeps of the shared memory for each group.
inline constexpr std::size_t kReservedSharedBytes = 1024;
/// Above this row degree sum-product must rescale its odds, which only the general kernel does.
inline constexpr std::uint32_t kMaxSpecialisedDegree = 40;

struct Hardware {
  bool is_gpu = true;
  bool is_cuda = true;
  std::uint32_t max_group_size = 0;
  std::size_t shared_bytes = 0;  ///< For one group.

  /// What each of so many groups on one multiprocessor may have.
  [[nodiscard]] std::size_t shared_bytes_each(std::uint32_t groups) const {
    return is_cuda ? (shared_bytes + kReservedSharedBytes) / groups - kReservedSharedBytes : shared_bytes;
  }
};

/// Every decoder kernel is called "decode" and takes the DECODER_PARAMETERS of kernels/slots.h.
struct Plan {
  std::string name;
  const KernelSource* source = nullptr;
  std::string specialisation;
  std::vector<std::uint32_t> tables;
  bool halves = false;  ///< Whether its words hold fp16 values.
  std::uint32_t group_size = 0;
  std::uint32_t group_frames = 0;  ///< Frames that a group decodes at once. The general kernel may take fewer.
  std::uint32_t groups = 1;        ///< That a multiprocessor is meant to hold.
  std::size_t shared_bytes = 0;    ///< For each group.
  std::size_t scratch_bytes = 0;   ///< Global memory for each group.
};

/// Serves every Setup.
Plan general_plan(const Setup& setup, const Hardware& hardware);

/// The specialised kernel for this Setup, if there is one. `soft` says whether it must give posteriors.
std::optional<Plan> specialised_plan(const Setup& setup, const Hardware& hardware, bool soft);

std::optional<Plan> circulant_plan(const Setup& setup, const Hardware& hardware, bool soft);
std::optional<Plan> gather_plan(const Setup& setup, const Hardware& hardware);
std::optional<Plan> dvb_plan(const Setup& setup, const Hardware& hardware);

// For the planners.

inline std::uint32_t ceil_div(std::uint64_t a, std::uint64_t b) { return static_cast<std::uint32_t>(divide_up(a, b)); }
inline std::uint32_t round_up(std::uint32_t a, std::uint32_t b) { return ceil_div(a, b) * b; }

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
std::vector<std::vector<NodeBand>> row_bands_by_layer(const Setup& setup);

/// Writes a plan's specialisation.
class Specialiser {
 public:
  /// Starts with the macros that kernels/slots.h needs. Needs: the plan's shape is settled.
  Specialiser(Plan& plan, const Setup& setup, std::uint32_t lanes, bool soft);

  void define(std::string_view name, std::uint64_t value);
  void define(std::string_view name, std::string_view text);

 private:
  std::string* text_;
};

}  // namespace tercet::ldpc::gpu
