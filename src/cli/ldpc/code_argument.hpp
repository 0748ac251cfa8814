// The argument CODE, with the options that say how to read a matrix file.
#pragma once

#include "cli/ldpc/commands.hpp"

namespace tercet::cli {

struct CodeArgument {
  std::string name;
  ldpc::MatrixReadOptions file;
};

void add_code_argument(Command& command, CodeArgument& code);
/// A built-in code, a matrix file, or "nr", for which the link's sizes choose the code.
ldpc::Code load_code(const CodeArgument& code, const ldpc::LinkOptions& link, const Execution& execution);

}  // namespace tercet::cli
