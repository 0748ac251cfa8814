#include <cstdint>
#include <cstdlib>

#include "mersenne/gimps/worktodo.hpp"

// Whatever can be run reads back from its strict form, and finishing it all leaves only the rest.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tercet::mersenne;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  WorkList list;
  try {
    list = parse_work_file(text, "fuzz");
  } catch (const tercet::InputError&) {
    return 0;
  }
  std::vector<WorkEdit> edits;
  for (const Assignment& assignment : list.assignments) {
    if (parse_work_line(assignment.to_line()) != assignment) std::abort();
    edits.push_back({assignment, assignment.job.bit_hi});
  }
  if (edit_work_file(text, {}) != text) std::abort();
  const WorkList rest = parse_work_file("\n" + edit_work_file(text, edits), "fuzz");
  if (!rest.assignments.empty() || rest.unusable.size() != list.unusable.size()) std::abort();
  return 0;
}
