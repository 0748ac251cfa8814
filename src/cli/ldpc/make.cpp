// tercet ldpc make regular | peg | copy
#include <fmt/core.h>

#include "cli/ldpc/code_argument.hpp"
#include "cli/session.hpp"
#include "ldpc/code/matrix_output.hpp"
#include "ldpc/names.hpp"

namespace tercet::cli {
namespace {

struct MakeArguments {
  std::uint32_t n = 0;
  std::uint32_t m = 0;
  std::uint32_t column_degree = 0;
  std::uint32_t row_degree = 0;
  std::vector<ldpc::DegreeShare> shares;
  bool of_edges = false;
  std::uint64_t seed = 1;
  CodeArgument code;
  std::string output = "-";
  std::optional<ldpc::MatrixFormat> format;
  CommonOptions common;
};

std::vector<ldpc::DegreeShare> parse_degree_shares(const std::string& text) {
  std::vector<ldpc::DegreeShare> shares;
  for (const std::string_view item : split(text, ',')) {
    const auto parts = split(item, ':');
    const auto degree = parse_number<std::uint32_t>(trim(parts[0]));
    const auto share = parts.size() == 1 ? 1.0 : parse_number<double>(trim(parts[1]));
    if (!degree || !share || parts.size() > 2) throw UsageError(fmt::format("{} is not DEGREE:SHARE", excerpt(item)));
    shares.push_back({*degree, *share});
  }
  return shares;
}

// The output is opened before `make` runs.
int write_made_code(const MakeArguments& arguments, const std::function<ldpc::Code(const Execution&)>& make) {
  const Execution execution = make_execution(arguments.common);
  ldpc::MatrixOutput output(arguments.output, arguments.format, {arguments.code.name});
  output.commit(make(execution), [&](std::string_view text) { execution.say(Severity::warning, text); });
  return 0;
}

int write_constructed_code(const MakeArguments& arguments, const std::function<ldpc::Code()>& construct) {
  return write_made_code(arguments, [&](const Execution& execution) {
    ldpc::Code code = construct();
    const std::uint64_t cycles4 = ldpc::summarize_graph(code).cycles4;
    if (cycles4 != 0) execution.say(Severity::notice, fmt::format("{} cycles of length 4 remain", cycles4));
    return code;
  });
}

void add_matrix_output_options(Command& command, MakeArguments& arguments) {
  command.option("-o,--output", "FILE", arguments.output, "Default: standard output");
  command.choice("--format", arguments.format, ldpc::named_values<ldpc::MatrixFormat>(),
                 "Default: by the file's extension, else alist");
  command.flag("-q,--quiet", arguments.common.quiet, "No notices");
}

}  // namespace

void add_make_command(Command& ldpc) {
  const auto arguments = std::make_shared<MakeArguments>();
  Command make = ldpc.add_command("make", "Construct a code, or write one in another format");
  make.examples({"tercet ldpc make regular 1008 3 6 -o regular.alist",
                 "tercet ldpc make peg 1024 512 --degrees 2:0.48,3:0.28,8:0.24 -o peg.alist",
                 "tercet ldpc make copy wifi-648-1/2 -o wifi.qc"});

  Command regular = make.add_command("regular", "A random regular (N, J, K) code");
  regular.option("N", "N", arguments->n, "Columns").required();
  regular.option("J", "J", arguments->column_degree, "Ones in each column").required();
  regular.option("K", "K", arguments->row_degree, "Ones in each row").required();
  regular.examples({"tercet ldpc make regular 1008 3 6 --seed 7 -o regular.alist"});
  regular.action([arguments] {
    return write_constructed_code(*arguments, [&] {
      return ldpc::make_regular(arguments->n, arguments->column_degree, arguments->row_degree, arguments->seed);
    });
  });

  Command peg = make.add_command("peg", "A code by progressive edge growth");
  peg.option("N", "N", arguments->n, "Columns").required();
  peg.option("M", "M", arguments->m, "Rows").required();
  peg.parsed(
         "--degrees", "D:SHARE,...",
         [arguments](const std::string& text) { arguments->shares = parse_degree_shares(text); },
         "The share of the columns that has each degree, or one degree for all")
      .required();
  peg.flag("--edge-perspective", arguments->of_edges, "The shares are of the edges: the coefficients of lambda(x)");
  peg.examples({"tercet ldpc make peg 1008 504 --degrees 3",
                "tercet ldpc make peg 1024 512 --degrees 2:0.3,3:0.3,8:0.4 --edge-perspective -o peg.mtx"});
  peg.action([arguments] {
    const auto shares = arguments->of_edges ? ldpc::from_edge_perspective(arguments->shares) : arguments->shares;
    return write_constructed_code(*arguments,
                                  [&] { return ldpc::make_peg(arguments->n, arguments->m, shares, arguments->seed); });
  });

  Command copy = make.add_command("copy", "A built-in code, or one from a file");
  add_code_argument(copy, arguments->code);
  copy.examples({"tercet ldpc make copy nr-bg1-z384 -o nr.qc", "tercet ldpc make copy dense.csv --format alist"});
  copy.action([arguments] {
    return write_made_code(*arguments,
                           [&](const Execution& execution) { return load_code(arguments->code, {}, execution); });
  });

  for (Command* command : {&regular, &peg}) command->option("--seed", "S", arguments->seed, "Default: 1");
  for (Command* command : {&regular, &peg, &copy}) add_matrix_output_options(*command, *arguments);
}

}  // namespace tercet::cli
