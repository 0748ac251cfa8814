// worktodo.txt: finds the Factor lines, and changes them without touching a byte of any other line.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tercet/mersenne.hpp"

namespace tercet::mersenne {

inline constexpr std::uint64_t kMaxWorkFileBytes = 64 << 20;

/// Factor=[ID,]p,bit_lo,bit_hi[,"known factors"]
struct Assignment {
  std::string id;  ///< 32 hex digits in upper case, "N/A", "0", or empty.
  Job job;
  std::vector<std::string> known_factors;  ///< Decimal, and of any size.

  /// The ID, if it is one that a result should carry; else empty.
  [[nodiscard]] std::string aid() const;
  [[nodiscard]] bool knows(Uint128 factor) const;
  /// In the strict form that AutoPrimeNet reads, without a line end.
  [[nodiscard]] std::string to_line() const;
  bool operator==(const Assignment&) const = default;
};

/// Nothing if this is no Factor line. Throws InputError, with the reason, for one that cannot be run.
std::optional<Assignment> parse_work_line(std::string_view line);

struct UnusableLine {
  std::size_t number = 0;  ///< From 1.
  std::string text;
  std::string reason;
};

struct WorkList {
  std::vector<Assignment> assignments;
  std::vector<UnusableLine> unusable;
};

/// Throws InputError, naming the file, if it is UTF-16.
WorkList parse_work_file(std::string_view text, std::string_view name);

/// An assignment has been done up to this bit level. At its bit_hi it is finished.
struct WorkEdit {
  Assignment assignment;
  int done_bits = 0;

  bool operator==(const WorkEdit&) const = default;
};

/// Each edit, in turn, rewrites or removes the first line that holds its assignment, if there is one.
std::string edit_work_file(std::string_view text, const std::vector<WorkEdit>& edits);

/// Appends worktodo.add on a line of its own. Throws InputError, naming it, if it is UTF-16.
std::string join_work_files(std::string_view text, std::string_view addition, std::string_view addition_name);

}  // namespace tercet::mersenne
