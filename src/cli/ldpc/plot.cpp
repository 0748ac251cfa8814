// tercet ldpc plot
#include "tercet/ldpc/plot.hpp"

#include "cli/ldpc/commands.hpp"
#include "cli/session.hpp"
#include "runtime/output_file.hpp"

namespace tercet::cli {
namespace {

struct PlotArguments {
  std::vector<std::string> files;
  std::string output = "-";
  ldpc::PlotOptions options;
  std::pair<bool, bool> fer_and_ber{true, true};
  bool no_uncoded = false;
  bool no_capacity = false;
};

int run_plot(const PlotArguments& arguments) {
  check_extension(arguments.output, {".svg"});
  OutputFile output(arguments.output, {arguments.files.begin(), arguments.files.end()});
  std::vector<ldpc::PlotSource> sources;
  for (const std::string& file : arguments.files) sources.push_back(ldpc::load_plot_source(file));
  ldpc::PlotOptions options = arguments.options;
  std::tie(options.fer, options.ber) = arguments.fer_and_ber;
  options.uncoded = !arguments.no_uncoded;
  options.capacity = !arguments.no_capacity;
  output.commit(ldpc::plot_sources_svg(sources, options));
  return 0;
}

}  // namespace

void add_plot_command(Command& ldpc) {
  const auto arguments = std::make_shared<PlotArguments>();
  ldpc::PlotOptions& options = arguments->options;
  Command command = ldpc.add_command("plot", "Draw result files as error-rate curves, in SVG");
  command.list("RESULTS", "RESULTS", arguments->files, "Files from sim, floor or merge, or CSV tables of other curves")
      .required();
  command.option("-o,--output", "FILE", arguments->output, "Default: standard output");
  command.choice<std::pair<bool, bool>>("--show", arguments->fer_and_ber,
                                        {{"both", {true, true}}, {"fer", {true, false}}, {"ber", {false, true}}},
                                        "Default: both");
  command.option("--title", "TEXT", options.title, "Default: what the runs have in common");
  command.list("--label", "TEXT", options.labels, "Once for each file. Default: how the runs differ");
  command.flag("--no-uncoded", arguments->no_uncoded, "Leave out the BER without a code");
  command.flag("--no-capacity", arguments->no_capacity, "Leave out the capacity limit");
  command.option("--x-min", "X", options.x_min, "The ends of the axes. Default: to fit the curves");
  command.option("--x-max", "X", options.x_max, "");
  command.option("--y-min", "RATE", options.y_min, "");
  command.option("--y-max", "RATE", options.y_max, "");
  command.examples({"tercet ldpc plot spa.json nms.json -o curves.svg",
                    "tercet ldpc plot mine.json paper.csv --show fer -o comparison.svg"});
  command.action([arguments] { return run_plot(*arguments); });
}

}  // namespace tercet::cli
