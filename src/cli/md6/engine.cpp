// What MD6 gives the command, and `tercet bench md6`.
#include "cli/engine.hpp"

#include "cli/md6/options.hpp"
#include "md6/bench.hpp"
#include "md6/files/file.hpp"
#include "md6/known_answers.hpp"
#include "runtime/output_file.hpp"

namespace tercet::cli {
namespace {

struct Md6BenchState {
  bool sizes = false;
  md6::SizeLimits limits;
  std::string plot_path = "md6-sizes.svg";
  std::optional<OutputFile> plot_file;
  std::optional<std::string> file;
  Plot plot{.title = "MD6-256: rate against message size",
            .x = {.label = "Message size (bytes)", .logarithmic = true},
            .y = {.label = "Rate (GB/s)", .logarithmic = true}};
};

Bench add_md6_bench(Command& command) {
  const auto state = std::make_shared<Md6BenchState>();
  const Option sizes = command.flag("--sizes", state->sizes, "Measure rate against message size, and plot it");
  command.option("--max-bytes", "N", state->limits.max_bytes, "With --sizes: the largest message (default 4 GiB)");
  command.option("--max-seconds", "S", state->limits.max_seconds,
                 "With --sizes: leave out runs longer than this (default 60)");
  command.option("--plot", "FILE", state->plot_path, "With --sizes: where the SVG goes (default md6-sizes.svg)");
  command.option("--file", "FILE", state->file, "Measure this file, from the page cache").excludes(sizes);
  command.examples({"tercet bench md6 --sizes", "tercet bench md6 --file big.iso --device cuda"});

  const auto on_device = [state](const Device& device, const Execution& execution, const Reporter& report) {
    if (state->file) return md6::bench_file(*state->file, execution, report);
    if (!state->sizes) return md6::bench_rates(device, execution, report);
    if (state->limits.max_bytes < 2 || state->limits.max_bytes > std::uint64_t{1} << 40)
      throw UsageError("--max-bytes must be 2 to 2^40");
    if (!state->plot_file) {
      check_extension(state->plot_path, {".svg"});
      state->plot_file.emplace(state->plot_path);
    }
    for (PlotSeries& series : md6::bench_sizes(device, execution, state->limits, report)) {
      state->plot.series.push_back(std::move(series));
    }
  };
  const auto finish = [state] {
    if (!state->plot_file) return;
    state->plot_file->commit(to_svg(state->plot));
    print_note("wrote " + state->plot_file->name());
  };
  return {on_device, finish};
}

}  // namespace

Engine md6_engine() {
  return {.name = "md6",
          .add_commands = add_md6_command,
          .add_bench = add_md6_bench,
          .selftest = md6::selftest,
          .remote_kinds = {md6::remote_file_kind()},
          .rewrite_arguments = rewrite_md6_arguments};
}

}  // namespace tercet::cli
