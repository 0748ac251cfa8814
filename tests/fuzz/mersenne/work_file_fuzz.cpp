#include <cstdint>
#include <cstdlib>

#include "mersenne/gimps/assignment_queue.hpp"

// Whatever can be run reads back from its strict form, and finishing it all leaves no work.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tercet::mersenne;
  const std::string text(reinterpret_cast<const char*>(data), size);
  const tercet::Execution execution;
  for (const Form form : {Form::mersenne, Form::wagstaff}) {
    AssignmentQueue queue("fuzz", form, execution);
    try {
      queue.load(text);
    } catch (const tercet::InputError&) {
      return 0;
    }
    std::vector<WorkEdit> edits;
    while (const auto assignment = queue.take()) {
      if (parse_work_line(assignment->to_line(), form) != assignment) std::abort();
      edits.push_back({*assignment, assignment->job.bit_hi});
    }
    if (edit_work_file(text, {}, form) != text) std::abort();
    queue.load("\n" + edit_work_file(text, edits, form));
    if (!queue.is_empty()) std::abort();
  }
  return 0;
}
