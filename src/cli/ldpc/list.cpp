// tercet ldpc list
#include <fmt/core.h>

#include "cli/json_line.hpp"
#include "cli/ldpc/commands.hpp"
#include "cli/session.hpp"
#include "tercet/ldpc/code.hpp"

namespace tercet::cli {
namespace {

struct ListArguments {
  std::string pattern;
  CommonOptions common;
};

int run_list(const ListArguments& arguments) {
  const std::string pattern = to_lower(arguments.pattern);
  bool found = false;
  for (const ldpc::StandardCode& code : ldpc::standard_codes()) {
    if (code.name.find(pattern) == std::string::npos) continue;
    const double rate = static_cast<double>(code.k) / (code.n - code.punctured);
    if (arguments.common.json) {
      JsonLine line;
      line.add("name", code.name).add("n", code.n).add("m", code.m).add("k", code.k).add("edges", code.edges);
      line.add("punctured", code.punctured).add("rate", rate).add("sha256", code.sha256).print();
    } else {
      print_line(fmt::format("{:<24} n {:<6} k {:<6} rate {:.3f}{}", code.name, code.n, code.k, rate,
                             code.punctured == 0 ? "" : fmt::format("  ({} punctured)", code.punctured)));
    }
    found = true;
  }
  if (!found) throw Error(fmt::format("no built-in code has {} in its name", excerpt(arguments.pattern)));
  return 0;
}

}  // namespace

void add_list_command(Command& ldpc) {
  const auto arguments = std::make_shared<ListArguments>();
  Command command = ldpc.add_command("list", "List the built-in codes");
  command.option("TEXT", "TEXT", arguments->pattern, "Only those with this in their name");
  add_json_option(command, arguments->common);
  command.examples({"tercet ldpc list", "tercet ldpc list dvbs2-64800"});
  command.action([arguments] { return run_list(*arguments); });
}

}  // namespace tercet::cli
