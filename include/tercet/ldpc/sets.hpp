// Low-weight codewords and small trapping sets: the error patterns that cause a code's floor.
//
// An (a,b) set is a columns of H that leave b checks odd. Punctured columns count like any other.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tercet/device.hpp"
#include "tercet/ldpc/code.hpp"

namespace tercet::ldpc {

/// The most columns, and the most odd checks, that a search may ask for.
inline constexpr std::uint32_t kMaxSetSize = 1000;

enum class SetKind : std::uint8_t {
  leafless,    ///< Elementary, and each column has at least two even checks.
  elementary,  ///< Connected, and no check touches it more than twice.
  codeword,    ///< Any set with b = 0, sums of lighter ones included.
};

struct SetOptions {
  SetKind kind = SetKind::leafless;
  std::uint32_t max_size = 0;            ///< The largest a. It must be given.
  std::optional<std::uint32_t> max_odd;  ///< The largest b. Default: 4, and 0 for codewords.
  std::optional<double> seconds;         ///< Ends the search early, with what it has.
  /// Finds every codeword by branching, however long that takes. Otherwise the heavier ones are left to Stern's random
  /// search. The other kinds are always found by branching.
  bool exhaustive = false;
  std::uint64_t seed = 1;           ///< Of Stern's search.
  std::uint64_t max_listed = 1000;  ///< The most orbits to list in each class. All are counted.
};

/// A set and its cyclic shifts.
struct SetOrbit {
  std::vector<std::uint32_t> columns;  ///< Rising. Of all the shifts, the first in lexical order.
  std::uint32_t shifts = 1;            ///< Those by 0 .. shifts - 1 are distinct. It divides Sets::circulant_size.

  auto operator<=>(const SetOrbit&) const = default;
};

struct SetClass {
  std::uint32_t a = 0;
  std::uint32_t b = 0;
  std::uint64_t count = 0;  ///< Of sets, with all their shifts.
  std::uint64_t orbits = 0;
  bool exhaustive = false;       ///< Otherwise the counts are lower bounds.
  std::vector<SetOrbit> listed;  ///< Sorted.

  bool operator==(const SetClass&) const = default;
};

enum class SetEnding : std::uint8_t {
  finished,     ///< Branching reached max_size, or Stern's search met its stopping rule.
  seconds,      ///< SetOptions::seconds ran out.
  interrupted,  ///< Execution::stop was requested.
  memory,       ///< Stern's search met more codewords than it can hold.
};

struct Sets {
  std::vector<SetClass> classes;      ///< Those that are not empty, by a and then b.
  std::uint32_t circulant_size = 1;   ///< 1 if H is not quasi-cyclic.
  std::uint32_t exhaustive_size = 0;  ///< No set of up to this many columns was missed.
  std::uint64_t trials = 0;           ///< The information sets that Stern's search tried.
  SetEnding ended_by = SetEnding::finished;
  double seconds = 0;
};

/// Runs on the CPU's threads and across ranks, whose number changes no finished result. A stop request returns what was
/// found until then. Progress starts anew for each size, and for Stern's search. Throws UsageError.
Sets find_sets(const Code& code, const SetOptions& options, const Execution& execution = {});

/// The columns, each moved `shift` places within its block of `circulant_size`, rising.
std::vector<std::uint32_t> shift_set(std::span<const std::uint32_t> columns, std::uint32_t shift,
                                     std::uint32_t circulant_size);

/// The checks that these columns leave odd, rising. Throws UsageError for a column out of range or given twice.
std::vector<std::uint32_t> odd_checks(const Code& code, std::span<const std::uint32_t> columns);

/// A drawing of any columns with their checks. Throws as odd_checks does, and for none, or over 1000 in all.
std::string set_svg(const Code& code, std::span<const std::uint32_t> columns);

}  // namespace tercet::ldpc
