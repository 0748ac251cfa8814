// The two files of a checkpoint: the one line that mfaktc, mfakto and AutoPrimeNet know, and Tercet's full state. And
// the line that says how far a sweep has come.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mersenne/search/search.hpp"

namespace tercet::mersenne {

struct ClassCheckpoint {
  Job job;
  std::string version;  ///< "0.24", "mfakto 0.16.0", "tercet-1.0.0"
  std::uint32_t class_count = kClassCount;
  std::uint32_t last_class = 0;  ///< The last that was finished.
  std::uint32_t factor_count = 0;
  std::vector<Uint128> factors;  ///< Old versions count their factors, but do not store them.
  std::uint64_t milliseconds = 0;

  bool operator==(const ClassCheckpoint&) const = default;
};

std::string format_class_checkpoint(const ClassCheckpoint& checkpoint);

/// Reads those of mfaktc 0.21 to 0.24, and of mfakto. Throws InputError, with the reason, if the text is damaged or
/// holds a false factor.
ClassCheckpoint parse_class_checkpoint(std::string_view text);

/// Nothing until a class is finished.
std::optional<ClassCheckpoint> class_checkpoint_of(const SearchState& state);

/// The checksum of mfaktc before 0.24.
std::uint32_t old_checkpoint_checksum(std::string_view text);

/// Needs: a job with no k_range.
std::string format_state(const SearchState& state);

/// Throws InputError, with the reason, if the text is damaged or holds a false factor.
SearchState parse_state(std::string_view text);

struct SweepPosition {
  Sweep sweep;             ///< It has no k_range.
  std::uint64_t done = 0;  ///< The exponents up to this one have been reported.

  bool operator==(const SweepPosition&) const = default;
};

std::string format_sweep_position(const SweepPosition& position);
/// Throws InputError, with the reason.
SweepPosition parse_sweep_position(std::string_view line);

}  // namespace tercet::mersenne
