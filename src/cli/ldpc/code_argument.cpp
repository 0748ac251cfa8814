#include "cli/ldpc/code_argument.hpp"

namespace tercet::cli {

void add_code_argument(Command& command, CodeArgument& code) {
  add_code_argument(command, code.name);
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
  if (!code.file.transposed && !code.file.row_lists_from) return load_code(code.name, link, execution);
  return ldpc::Code::load(
      code.name, [&](std::string_view notice) { execution.say(Severity::notice, notice); }, code.file);
}

}  // namespace tercet::cli
