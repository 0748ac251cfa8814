// tercet ldpc info
#include <fmt/format.h>

#include <algorithm>

#include "cli/json_line.hpp"
#include "cli/ldpc/code_argument.hpp"
#include "cli/ldpc/point_printer.hpp"
#include "cli/session.hpp"
#include "ldpc/link/rate_matching.hpp"
#include "ldpc/names.hpp"
#include "runtime/output_file.hpp"
#include "tercet/ldpc/matrices.hpp"

namespace tercet::cli {
namespace {

struct InfoArguments {
  CodeArgument code;
  std::string svg;
  bool positions = false;
  ldpc::LinkOptions link;
  CommonOptions common;
};

std::string ranges_text(std::span<const std::uint32_t> columns) {
  return ldpc::format_ranges({columns.begin(), columns.end()});
}

double sent_rate(const ldpc::Code& code) {
  return 1.0 * code.k() / static_cast<double>(code.n() - code.punctured().size());
}

void print_info_json(const ldpc::Code& code, const ldpc::GraphSummary& graph) {
  const auto degrees = [](const std::vector<ldpc::DegreeCount>& counts) {
    JsonLine object;
    for (const auto& [degree, count] : counts) object.add(std::to_string(degree), count);
    return object.text();
  };
  const ldpc::QuasiCyclic* blocks = code.quasi_cyclic();
  JsonLine line;
  line.add("name", code.name()).add("n", code.n()).add("m", code.m()).add("k", code.k()).add("edges", code.edges());
  line.add("punctured", code.punctured().size()).add("rate", sent_rate(code)).add("sha256", code.sha256());
  line.add("rank", code.has_encoder() ? std::optional(code.n() - code.k()) : std::nullopt);
  line.add("circulant_size", blocks != nullptr ? std::optional(blocks->z) : std::nullopt);
  line.add("girth", graph.girth).add("cycles4", graph.cycles4);
  line.add_json("column_degrees", degrees(graph.column_degrees)).add_json("row_degrees", degrees(graph.row_degrees));
  line.add("information_positions", ranges_text(code.information_positions()));
  line.add("punctured_positions", ranges_text(code.punctured())).print();
}

void print_info_text(const ldpc::Code& code, const ldpc::GraphSummary& graph) {
  const auto show = [](std::string_view key, const auto& value) { print_line(fmt::format("{:<16}{}", key, value)); };
  const auto degrees = [](const std::vector<ldpc::DegreeCount>& counts) {
    std::vector<std::string> parts;
    parts.reserve(counts.size());
    for (const auto& [degree, count] : counts) parts.push_back(fmt::format("{} of degree {}", count, degree));
    return fmt::format("{}", fmt::join(parts, ", "));
  };
  const auto brief = [](std::span<const std::uint32_t> columns, std::string_view see) {
    constexpr std::size_t kLongest = 60;
    const std::string text = ranges_text(columns);
    return text.size() <= kLongest
               ? text
               : fmt::format("{},... ({} gives all)", text.substr(0, text.rfind(',', kLongest)), see);
  };
  show("code", printable(code.name()));
  show("n", code.n());
  show("m", code.m());
  show("rank", code.has_encoder() ? std::to_string(code.n() - code.k()) : "too large to work out; taken to be full");
  show("k", code.k());
  show("punctured", code.punctured().empty()
                        ? "0"
                        : fmt::format("{} (columns {})", code.punctured().size(), brief(code.punctured(), "--json")));
  show("rate", fmt::format("{:.4f}", sent_rate(code)));
  show("edges", code.edges());
  show("columns", degrees(graph.column_degrees));
  show("rows", degrees(graph.row_degrees));
  show("girth", graph.girth ? std::to_string(*graph.girth) : "no cycles");
  show("4-cycles", graph.cycles4);
  if (const ldpc::QuasiCyclic* blocks = code.quasi_cyclic()) {
    show("circulants", fmt::format("{} x {} blocks of size {}", blocks->block_rows, blocks->block_columns, blocks->z));
  }
  show("information", code.k() == 0 ? "none" : "columns " + brief(code.information_positions(), "--positions"));
  show("sha256", code.sha256());
}

void print_link_info(const ldpc::Link& link, bool json) {
  const std::vector<ldpc::Field> fields = link.summary();
  if (json) {
    JsonLine line;
    add_fields(line, fields);
    return line.print();
  }
  for (ldpc::Field field : fields) {
    std::ranges::replace(field.name, '_', ' ');
    const double* const number = std::get_if<double>(&field.value);
    print_line(fmt::format("{:<21}{}", field.name,
                           number != nullptr ? fmt::format("{:.4g}", *number) : ldpc::option_text(field.value)));
  }
}

int run_info(const InfoArguments& arguments) {
  std::optional<OutputFile> picture;
  if (!arguments.svg.empty()) {
    check_extension(arguments.svg, {".svg"});
    picture = OutputFile(arguments.svg, {arguments.code.name});
  }
  const std::optional<ldpc::Link> link = load_link(arguments.code, arguments.link);
  if (link && arguments.positions) throw UsageError("--positions is for a code alone");
  const ldpc::Code code =
      link ? link->code() : load_code(arguments.code, arguments.link, make_execution(arguments.common));
  if (!link) {
    ldpc::require_code_alone(code, arguments.link);
    const ldpc::LinkOptions& given = arguments.link;
    if (given != ldpc::LinkOptions{.info_bits = given.info_bits,
                                   .sent_bits = given.sent_bits,
                                   .transmission_bits = given.transmission_bits}) {
      throw UsageError("info describes a code as it is; how it is sent is for encode, decode and sim");
    }
  }
  if (picture) picture->commit(ldpc::matrix_svg(code));
  if (link) {
    print_link_info(*link, arguments.common.json);
  } else if (arguments.positions && !arguments.common.json) {
    print_line(fmt::format("{}", fmt::join(code.information_positions(), "\n")));
  } else {
    (arguments.common.json ? print_info_json : print_info_text)(code, ldpc::summarize_graph(code));
  }
  return 0;
}

}  // namespace

void add_info_command(Command& ldpc) {
  const auto arguments = std::make_shared<InfoArguments>();
  Command command =
      ldpc.add_command("info", "Describe a code (sizes, rank, degrees, girth, information positions) or a link");
  add_code_argument(command, arguments->code);
  command.option("--svg", "FILE", arguments->svg, "Also draw H");
  command.flag("--positions", arguments->positions, "Print only the columns of the information bits, from 0");
  add_rate_matching_options(command, arguments->link);
  command.flag("-q,--quiet", arguments->common.quiet, "No notices");
  add_json_option(command, arguments->common);
  command.examples({"tercet ldpc info wifi-648-1/2 --svg h.svg", "tercet ldpc info mine.alist --positions",
                    "tercet ldpc info nr-tb --mcs 16 --prbs 52"});
  command.action([arguments] { return run_info(*arguments); });
}

}  // namespace tercet::cli
