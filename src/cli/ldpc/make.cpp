// tercet ldpc make regular | peg | copy
#include <fmt/core.h>

#include "cli/ldpc/commands.hpp"
#include "cli/session.hpp"
#include "ldpc/names.hpp"
#include "runtime/files.hpp"
#include "tercet/ldpc/matrices.hpp"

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
  std::string code;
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

int write_made_code(const ldpc::Code& code, const MakeArguments& arguments) {
  using ldpc::MatrixFormat;
  const std::string extension = to_lower(std::filesystem::path(arguments.output).extension().string());
  const MatrixFormat by_name = extension == ".qc"    ? MatrixFormat::qc
                               : extension == ".mtx" ? MatrixFormat::matrix_market
                                                     : MatrixFormat::alist;
  const MatrixFormat format = arguments.format.value_or(by_name);
  const std::string text = ldpc::matrix_text(code, format);
  if (arguments.output == "-") {
    print(text);
  } else {
    replace_file(arguments.output, text);
  }
  if (!code.punctured().empty() && format != MatrixFormat::qc) {
    make_execution(arguments.common)
        .say(Severity::warning,
             fmt::format(
                 "this format does not record the {} punctured columns; give --puncture {} when you use the file",
                 code.punctured().size(), ldpc::format_ranges({code.punctured().begin(), code.punctured().end()})));
  }
  return 0;
}

int write_constructed_code(const ldpc::Code& code, const MakeArguments& arguments) {
  const std::uint64_t cycles4 = ldpc::summarize_graph(code).cycles4;
  if (cycles4 != 0) {
    make_execution(arguments.common).say(Severity::notice, fmt::format("{} cycles of length 4 remain", cycles4));
  }
  return write_made_code(code, arguments);
}

void add_matrix_output_options(Command& command, MakeArguments& arguments) {
  using ldpc::MatrixFormat;
  command.option("-o,--output", "FILE", arguments.output, "Default: standard output");
  command.choice<MatrixFormat>(
      "--format", arguments.format,
      {{"alist", MatrixFormat::alist}, {"qc", MatrixFormat::qc}, {"mtx", MatrixFormat::matrix_market}},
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
    return write_constructed_code(
        ldpc::make_regular(arguments->n, arguments->column_degree, arguments->row_degree, arguments->seed), *arguments);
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
    auto shares = arguments->shares;
    for (auto& [degree, share] : shares) share /= arguments->of_edges && degree != 0 ? degree : 1;
    return write_constructed_code(ldpc::make_peg(arguments->n, arguments->m, shares, arguments->seed), *arguments);
  });

  Command copy = make.add_command("copy", "A built-in code, or one from a file");
  copy.option("CODE", "CODE", arguments->code, "A built-in name or a matrix file").required();
  copy.examples({"tercet ldpc make copy nr-bg1-z384 -o nr.qc", "tercet ldpc make copy dense.csv --format alist"});
  copy.action([arguments] {
    return write_made_code(load_code(arguments->code, {}, make_execution(arguments->common)), *arguments);
  });

  for (Command* command : {&regular, &peg}) command->option("--seed", "S", arguments->seed, "Default: 1");
  for (Command* command : {&regular, &peg, &copy}) add_matrix_output_options(*command, *arguments);
}

}  // namespace tercet::cli
