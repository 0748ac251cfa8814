#include "cli/ldpc/code_argument.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <numeric>

#include "ldpc/link/rate_matching.hpp"
#include "ldpc/link/standards/layout.hpp"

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
  if (ldpc::is_standard_link(code.name)) {
    throw UsageError(fmt::format("{} is a whole link, and this takes a code alone", excerpt(code.name)));
  }
  const auto notice = [&](std::string_view text) { execution.say(Severity::notice, text); };
  return equal_ignoring_case(code.name, "nr") ? ldpc::nr_code_for(link, notice)
                                              : ldpc::Code::load(code.name, notice, code.file);
}

std::optional<ldpc::Link> load_link(const CodeArgument& code, const ldpc::LinkOptions& link) {
  std::error_code ignored;
  // What begins like a link's name, has no extension and names no file is a mistyped one, which Link will say.
  const bool is_meant = !std::filesystem::path(code.name).has_extension() &&
                        !std::filesystem::exists(code.name, ignored) && !ldpc::similar_links(code.name).empty();
  if (!is_meant && !ldpc::is_standard_link(code.name)) return std::nullopt;
  if (code.file.transposed || code.file.row_lists_from)
    throw UsageError("a link takes no options for reading a matrix file");
  return ldpc::Link(code.name, link);
}

ldpc::Modem make_modem(const std::optional<ldpc::Link>& standard, const ldpc::Code& code,
                       const ldpc::LinkOptions& link) {
  if (standard) return ldpc::Modem(*standard);
  const ldpc::LinkOptions resolved = ldpc::resolve_link(code, link);
  const std::vector<std::uint32_t> lengths = ldpc::bits_of_transmissions(resolved);
  return {link.modulation, std::reduce(lengths.begin(), lengths.end()),
          1.0 * resolved.info_bits.value_or(0) / lengths[0]};
}

}  // namespace tercet::cli
