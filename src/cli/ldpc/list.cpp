// tercet ldpc list
#include <fmt/core.h>

#include "cli/json_line.hpp"
#include "cli/ldpc/commands.hpp"
#include "cli/session.hpp"
#include "tercet/ldpc/standard_link.hpp"

namespace tercet::cli {
namespace {

struct ListArguments {
  std::string pattern;
  bool links = false;
  CommonOptions common;
};

void print_link(const ldpc::StandardLink& link, bool json) {
  const auto size = [](std::uint32_t bits) { return bits != 0 ? std::optional(bits) : std::nullopt; };
  if (json) {
    JsonLine line;
    line.add("name", link.name).add("description", link.description);
    line.add("payload_bits", size(link.payload_bits)).add("sent_bits", size(link.sent_bits)).print();
  } else {
    print_line(
        fmt::format("{:<24} link: {}{}", link.name, link.description,
                    link.sent_bits == 0 ? "" : fmt::format("; {} bits sent as {}", link.payload_bits, link.sent_bits)));
  }
}

int run_list(const ListArguments& arguments) {
  const std::string pattern = to_lower(arguments.pattern);
  bool found = false;
  for (const ldpc::StandardCode& code : ldpc::standard_codes()) {
    if (arguments.links || code.name.find(pattern) == std::string::npos) continue;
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
  // Scripts read a code's fields from each line of JSON, so it has links only when they are asked for.
  const bool shows_links = !arguments.common.json || !found;
  for (const ldpc::StandardLink& link : ldpc::standard_links()) {
    if (!shows_links || link.name.find(pattern) == std::string::npos) continue;
    print_link(link, arguments.common.json);
    found = true;
  }
  if (!found) throw Error(fmt::format("no built-in code or link has {} in its name", excerpt(arguments.pattern)));
  return 0;
}

}  // namespace

void add_list_command(Command& ldpc) {
  const auto arguments = std::make_shared<ListArguments>();
  Command command = ldpc.add_command("list", "List the built-in codes and standard links");
  command.option("TEXT", "TEXT", arguments->pattern, "Only those with this in their name");
  command.flag("--links", arguments->links, "Only the links");
  add_json_option(command, arguments->common);
  command.examples({"tercet ldpc list", "tercet ldpc list dvbs2-64800", "tercet ldpc list --links dvbt2"});
  command.action([arguments] { return run_list(*arguments); });
}

}  // namespace tercet::cli
