// What finished stages change in a work folder. It is written down before any of it is done, so that a restart can
// complete it.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "mersenne/gimps/checkpoint_formats.hpp"
#include "mersenne/gimps/worktodo.hpp"
#include "mersenne/line_files.hpp"

namespace tercet::mersenne {

struct Journal {
  Appendix audit;
  Appendix results;
  Appendix legacy_results;
  std::set<std::string> spent_checkpoints;
  std::vector<WorkEdit> edits;
  std::optional<SweepPosition> sweep = std::nullopt;

  bool operator==(const Journal&) const = default;
};

std::string format_journal(const Journal& journal);
/// Throws InputError, with the reason.
Journal parse_journal(std::string_view text);

}  // namespace tercet::mersenne
