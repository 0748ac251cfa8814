// What finished stages change in a work folder. It is written down before any of it is done, so that a restart can
// complete it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "mersenne/gimps/worktodo.hpp"

namespace tercet::mersenne {

struct Appendix {
  std::uint64_t offset = 0;  ///< The size of the file before any of these lines can have been written.
  std::string lines;

  bool operator==(const Appendix&) const = default;
};

struct Journal {
  Appendix audit;
  Appendix results;
  Appendix legacy_results;
  std::set<std::string> spent_checkpoints;
  std::vector<WorkEdit> edits;

  bool operator==(const Journal&) const = default;
};

std::string format_journal(const Journal& journal);
/// Throws InputError, with the reason.
Journal parse_journal(std::string_view text);

/// 0 if there is no such file.
std::uint64_t size_of_file(const std::filesystem::path& file);

/// Appends those of the lines that do not yet follow the offset, and completes one that a crash cut short. So it does
/// the same however often it is interrupted and repeated, even if other programs append in between.
void append_once(const std::filesystem::path& file, const Appendix& appendix);

/// Appends whole lines, starting a new line if the file does not end with one.
void append_lines(const std::filesystem::path& file, const std::string& lines);

}  // namespace tercet::mersenne
