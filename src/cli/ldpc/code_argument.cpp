#include "cli/ldpc/code_argument.hpp"

#include "ldpc/link/rate_matching.hpp"

namespace tercet::cli {

void add_code_argument(Command& command, CodeArgument& code) {
  command
      .option("CODE", "CODE", code.name,
              "A name from `tercet ldpc list`, a matrix file, or nr (with --info-bits and --sent-bits)")
      .required();
  for (Option option : {
           command.choice<bool>(
               "--transposed", code.file.transposed, {{"yes", true}, {"no", false}},
               "Whether it holds the transpose of H. Default: only an alist whose first size is the smaller"),
           command.choice<int>("--row-lists", code.file.row_lists_from, {{"0", 0}, {"1", 1}},
                               "It has no header, and each line lists a row's columns, counted from this"),
       }) {
    option.group("Matrix file");
  }
}

ldpc::Code load_code(const CodeArgument& code, const ldpc::LinkOptions& link, const Execution& execution) {
  const auto notice = [&](std::string_view text) { execution.say(Severity::notice, text); };
  return equal_ignoring_case(code.name, "nr") ? ldpc::nr_code_for(link, notice)
                                              : ldpc::Code::load(code.name, notice, code.file);
}

}  // namespace tercet::cli
