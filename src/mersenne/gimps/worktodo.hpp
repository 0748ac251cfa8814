// worktodo.txt: finds the Factor lines, and changes them without touching a byte of any other line.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tercet/mersenne.hpp"

namespace tercet::mersenne {

inline constexpr std::uint64_t kMaxWorkFileBytes = 256 << 20;

/// Factor=[ID,]p,bit_lo,bit_hi[,"known factors"], or MMFactor= with n in place of p = 2^n - 1.
struct Assignment {
  std::string id;  ///< 32 hex digits in upper case, "N/A", any other text, or empty.
  Job job;
  std::vector<std::string> known_factors;  ///< Decimal, and of any size.
  bool is_double_mersenne = false;

  /// The ID, if it is one that a result should carry; else empty.
  [[nodiscard]] std::string aid() const;
  [[nodiscard]] bool knows(Uint128 factor) const;
  /// In the strict form that AutoPrimeNet reads, without a line end.
  [[nodiscard]] std::string to_line() const;
  bool operator==(const Assignment&) const = default;
};

/// Nothing if this is no Factor line. Throws InputError, with the reason, for one that cannot be run.
std::optional<Assignment> parse_work_line(std::string_view line, Form form = Form::mersenne);

/// The same in a tenth of the time, for a line that is only to be recognised: it never throws, and gives a job that
/// may be impossible.
std::optional<Assignment> skim_work_line(std::string_view line, Form form);

/// Takes the next line that has a '=' off the front of the text, and returns it without its line end: LF, CRLF or CR.
std::optional<std::string_view> take_work_line(std::string_view& text);

/// An assignment has been done up to this bit level. At its bit_hi it is finished.
struct WorkEdit {
  Assignment assignment;
  int done_bits = 0;

  bool operator==(const WorkEdit&) const = default;
};

/// Each edit, in turn, is for the first line with its exponent and bit levels. The rest of that line may have changed
/// since it was read, above all its ID. These are the lines as they stand; nothing for one that is gone.
std::vector<std::optional<Assignment>> edited_lines(std::string_view text, const std::vector<WorkEdit>& edits,
                                                    Form form);

/// Rewrites or removes those lines. It reads no further than the last of them.
std::string edit_work_file(std::string text, const std::vector<WorkEdit>& edits, Form form = Form::mersenne);

/// Appends worktodo.add on a line of its own. Throws InputError, naming it, if it is UTF-16.
std::string join_work_files(std::string text, std::string_view addition, std::string_view addition_name);

}  // namespace tercet::mersenne
