// tercet ldpc merge
#include "cli/ldpc/point_printer.hpp"

namespace tercet::cli {
namespace {

struct MergeFlags {
  std::vector<std::string> files;
  std::string output;
  PrintOptions print;
};

int run_merge(const MergeFlags& flags) {
  std::vector<ldpc::Results> runs;
  runs.reserve(flags.files.size());
  for (const std::string& file : flags.files) runs.push_back(ldpc::Results::load(file));
  const ldpc::Results sum = flags.output.empty() ? ldpc::merge(runs) : ldpc::merge(runs, flags.output);
  PointPrinter printer(flags.print, sum.seeds);
  printer.begin(sum.conditions);
  for (const ldpc::PointResult& point : sum.points) printer.print(sum.conditions, point);
  return 0;
}

}  // namespace

void add_merge_command(Command& ldpc) {
  auto flags = std::make_shared<MergeFlags>();
  Command command = ldpc.add_command("merge", "Add up result files made with different seeds, or print one");
  command.list("FILE", "FILE", flags->files, "Files written by sim --output").required();
  command.option("-o,--output", "FILE", flags->output, "Save the sum as a result file");
  add_print_options(command, flags->print);
  command.examples({"tercet ldpc merge seed1.json seed2.json --output both.json", "tercet ldpc merge both.json --csv"});
  command.action([flags] { return run_merge(*flags); });
}

}  // namespace tercet::cli
