// The argument CODE, with the options that say how to read a matrix file.
#pragma once

#include "cli/ldpc/commands.hpp"
#include "tercet/ldpc/standard_link.hpp"

namespace tercet::cli {

struct CodeArgument {
  std::string name;
  ldpc::MatrixReadOptions file;
};

void add_code_argument(Command& command, CodeArgument& code);
/// A built-in code, a matrix file, or "nr", for which the link's sizes choose the code.
ldpc::Code load_code(const CodeArgument& code, const ldpc::LinkOptions& link, const Execution& execution);
/// Nothing unless the argument names a standard link.
std::optional<ldpc::Link> load_link(const CodeArgument& code, const ldpc::LinkOptions& link);
/// For the frames of that link, or else of the code with these options.
ldpc::Modem make_modem(const std::optional<ldpc::Link>& standard, const ldpc::Code& code,
                       const ldpc::LinkOptions& link);

}  // namespace tercet::cli
