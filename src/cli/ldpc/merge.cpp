// tercet ldpc merge
#include <fmt/core.h>

#include <algorithm>

#include "cli/ldpc/point_printer.hpp"
#include "ldpc/sim/results.hpp"

namespace tercet::cli {
namespace {

struct MergeFlags {
  std::vector<std::string> files;
  std::string output;
  PrintOptions print;
};

/// An existing file may be replaced only by a sum that holds all of its frames.
void check_replaceable(const std::string& path, const ldpc::Results& sum) {
  const std::optional<ldpc::Results> old = ldpc::saved_results(path);
  if (!old) return;
  const auto has_seed = [&](std::uint64_t seed) { return std::ranges::find(sum.seeds, seed) != sum.seeds.end(); };
  const auto has_point = [&](const ldpc::PointResult& point) {
    return std::ranges::any_of(sum.points, [&](const ldpc::PointResult& summed) {
      return ldpc::same_point(summed.value, point.value) && summed.frames >= point.frames;
    });
  };
  if (!ldpc::first_difference(old->conditions, sum.conditions).empty() || !std::ranges::all_of(old->seeds, has_seed) ||
      !std::ranges::all_of(old->points, has_point)) {
    throw InputError(fmt::format("{} holds a run that is not part of this sum, and is left as it is", path));
  }
}

int run_merge(const MergeFlags& flags) {
  std::vector<ldpc::Results> runs;
  runs.reserve(flags.files.size());
  for (const std::string& file : flags.files) runs.push_back(ldpc::Results::load(file));
  const ldpc::Results sum = ldpc::merge(runs);
  if (!flags.output.empty()) {
    check_replaceable(flags.output, sum);
    sum.save(flags.output);
  }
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
